//! What a process is waiting for, in words and as JSON. `top` and `check` share it.

use std::collections::BTreeSet;

use OpenCL::api::Class;
use OpenCL::model::{Backlog, BlockedThread, Cause, CommandState, Hang, Pending, Queued, Suspects};
use serde::Serialize;

use crate::display::printable::shortened;
use crate::display::units::{self, counted};
use crate::recording::{EventKind, RecordedProcess};

/// A list has this many entries, and counts the rest.
const LISTED: usize = 8;
const NAME_WIDTH: usize = 64;
/// A shorter time before the last sign of life tells nothing about a hang, and would read as if there had been none.
const TELLING_NS: u64 = 1_000_000_000;

/// Gives an event to the backlog of its process. A call that never returned stays open.
#[inline(always)]
pub fn follow(backlog: &mut Backlog, what: &EventKind<'_>) {
    match what {
        EventKind::Entered(call) => backlog.entered(call),
        EventKind::Returned(call) => backlog.returned(call),
        EventKind::Command(command) => backlog.ran(command),
        EventKind::Status(status) => backlog.take_status(status),
        _ => {}
    }
}

/// The moment that an explanation is about.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub process: &'a RecordedProcess,
    /// On the process's clock.
    pub now: u64,
    /// Whether that is only the last sign of its life, after which it may have gone on waiting.
    pub is_past: bool,
}

#[derive(Clone, Serialize)]
pub struct PendingCommand {
    pub pid: u32,
    pub queue: String,
    pub function: &'static str,
    pub kernel: Option<String>,
    pub age_ns: u64,
    pub state: &'static str,
    pub user_event: Option<String>,
    pub is_unflushed: bool,
    pub may_await_command: bool,
}

#[derive(Clone, Serialize)]
pub struct Explanation {
    pub pid: u32,
    /// One of these is the oldest unfinished command.
    oldest: Vec<PendingCommand>,
    threads: Vec<WaitingThread>,
    pub text: Vec<String>,
}

#[derive(Clone, Serialize)]
struct WaitingThread {
    tid: u32,
    function: &'static str,
    waited_ns: u64,
    user_event: Option<String>,
    /// It waits for one of these.
    commands: Vec<PendingCommand>,
}

impl Moment<'_> {
    pub fn describe(
        &self,
        &Pending { command, state, is_unflushed, may_await_command }: &Pending<'_>,
    ) -> PendingCommand {
        let (state, user_event) = match state {
            CommandState::AwaitsUserEvent(event) => ("awaits_user_event", Some(event.to_string())),
            CommandState::AwaitsCommand => ("awaits_command", None),
            CommandState::Unfinished => ("unfinished", None),
            CommandState::Unknown => ("unknown", None),
        };
        PendingCommand {
            pid: self.process.description.pid,
            queue: command.queue.to_string(),
            function: command.function.name,
            kernel: command.kernel.as_ref().map(|kernel| kernel.name.clone()),
            age_ns: self.now.saturating_sub(command.start),
            state,
            user_event,
            is_unflushed,
            may_await_command,
        }
    }

    /// `None` if there is nothing to explain. A process that is gone is explained only if it was waiting for something.
    pub fn explain(&self, hang: &Hang<'_>) -> Option<Explanation> {
        let is_waiting = hang.threads.iter().any(|thread| thread.cause.is_some());
        if !is_waiting && (self.is_past || hang.threads.is_empty() && hang.pending.is_empty()) {
            return None;
        }
        let mut text = self.oldest(hang);
        hang.threads.iter().for_each(|thread| self.thread(thread, hang, &mut text));
        text.extend(
            (hang.more_threads > 0).then(|| format!("{} inside OpenCL", are(hang.more_threads, "more thread"))),
        );
        text.extend(hang.assumed_in_order.iter().take(LISTED).map(|queue| {
            format!("the recording lacks the call that made {queue}, so that queue is taken to be in order")
        }));
        text.extend(self.is_past.then(|| "the recording cannot tell how long the process went on waiting".into()));
        let described = |set: &Suspects<'_>| set.commands.iter().take(100).map(|it| self.describe(it)).collect();
        let thread = |it: &BlockedThread<'_>| WaitingThread {
            tid: it.thread,
            function: it.function.name,
            waited_ns: self.now.saturating_sub(it.since),
            user_event: if let Some(Cause::UserEvent { event, .. }) = it.cause {
                Some(event.to_string())
            } else {
                None
            },
            commands: if let Some(Cause::Commands(suspects)) = &it.cause { described(suspects) } else { Vec::new() },
        };
        let (oldest, threads) = (hang.oldest.as_ref().map_or(Vec::new(), described), hang.threads.iter().map(thread));
        Some(Explanation { pid: self.process.description.pid, oldest, threads: threads.collect(), text })
    }

    fn since(&self, time: u64) -> String {
        match self.now.saturating_sub(time) {
            age if !self.is_past => units::time(age),
            ..TELLING_NS => "an unknown time".into(),
            age => format!("at least {}", units::time(age)),
        }
    }

    fn with_age(&self, command: &Queued) -> String {
        format!("{} on {}, pending for {}", name(command), command.queue, self.since(command.start))
    }

    fn oldest(&self, hang: &Hang<'_>) -> Vec<String> {
        let Some(suspects) = &hang.oldest else {
            let line = |it: &Pending<'_>| {
                let start = "the oldest command that is not known to have finished is";
                format!("{start} {}; nothing waits for it, so it may have finished unseen", self.with_age(it.command))
            };
            let first = hang.pending.first();
            return first.map(line).into_iter().chain(first.and_then(unflushed)).collect();
        };
        let (start, first) = ("the oldest unfinished command is", suspects.commands[0]);
        let mut lines = match sole_kernel(suspects) {
            _ if is_single(suspects) => {
                let reason = match first.state {
                    CommandState::AwaitsUserEvent(event) => format!("; it waits for the user event {event}"),
                    _ => String::new(),
                };
                vec![format!("{start} {}{reason}", self.with_age(first.command))]
            }
            Some((kernel, others)) => vec![
                format!("{start} {}, unless a transfer takes that long", self.with_age(kernel)),
                format!("  the recording cannot tell whether that kernel or {others} is running"),
            ],
            None => {
                let head = format!("{start} {}; the recording cannot tell which is running", alternatives(suspects));
                let groups = groups(suspects);
                let details = groups.iter().take(LISTED).map(|&(command, count)| {
                    let more = (count > 1).then(|| format!(", and {} more like it", units::count(count - 1)));
                    format!("  {}{}", self.with_age(command), more.unwrap_or_default())
                });
                let is_timed = self.process.description.timing == 1;
                let unseen = suspects.commands.iter().find(|it| it.is_unflushed && it.state == CommandState::Unknown);
                let advice = match unseen {
                    _ if !is_timed => Some("  record with --timing, without a number, to tell them apart".into()),
                    Some(it) => Some(format!(
                        "  --timing sees commands end only in a queue that is flushed, so call clFlush on {} to tell them apart",
                        it.command.queue
                    )),
                    None => None,
                };
                [head].into_iter().chain(details).chain(advice).collect()
            }
        };
        lines.extend(
            rivals(suspects).map(|it| format!("  nothing shows whether {it} has finished or keeps the device busy")),
        );
        if let earlier @ 1.. = hang.pending.iter().take_while(|it| it.command.start < first.command.start).count() {
            lines.push(format!("  {} was never waited for, and may have finished", one_or_more(earlier)));
        }
        let is_explained = hang.threads.iter().any(|thread| thread.cause.is_some());
        lines.extend(suspects.commands.iter().find_map(unflushed).filter(|_| !is_explained));
        lines
    }

    fn thread(&self, blocked: &BlockedThread<'_>, hang: &Hang<'_>, lines: &mut Vec<String>) {
        let (id, since, function) = (blocked.thread, self.since(blocked.since), blocked.function.name);
        let call = blocked.subject.map_or(function.into(), |subject| format!("{function}({subject})"));
        let place = blocked.callback.map(|callback| format!(", inside {}", callback.name)).unwrap_or_default();
        lines.push(match &blocked.cause {
            Some(_) if self.is_past && !blocked.is_polling => {
                format!("thread {id} was blocked in {call}{place}, waiting")
            }
            _ if blocked.is_polling => format!("thread {id} has polled with {call} for {since}, waiting"),
            Some(_) => format!("thread {id} has been blocked in {call}{place} for {since}, waiting"),
            None if blocked.function.is(Class::Callback) => {
                format!("thread {id} has been in the program's own {call} for {since}")
            }
            None => format!("thread {id} has been in {call}{place} for {since}"),
        });
        let is_own = |command: &Queued| (command.thread, command.start) == (id, blocked.since);
        let chain: Vec<_> = blocked.chain.iter().filter(|command| !is_own(command)).collect();
        for (index, command) in chain.iter().enumerate() {
            match index {
                _ if index < LISTED - 1 || index + 1 == chain.len() => {
                    lines.push(format!("  for {} on {}, which waits", name(command), command.queue));
                }
                _ if index == LISTED - 1 => {
                    lines.push(format!("  for {}, which wait", counted((chain.len() - LISTED) as u64, "more command")));
                }
                _ => {}
            }
        }
        match &blocked.cause {
            None => {}
            Some(Cause::UserEvent { event, created, is_released }) => {
                let fate = if *is_released { "was released without being set" } else { "nobody has set" };
                let time = units::time(created.saturating_sub(self.process.description.start));
                lines.push(format!(
                    "  for the user event {event}, which {fate}; it was created {time} into the process"
                ));
            }
            Some(Cause::Commands(suspects)) => {
                lines.push(format!("  for {}", self.awaited(suspects, hang)));
                lines.extend(rivals(suspects).map(|it| format!("  the same device may be busy with {it}")));
                let mut queues = BTreeSet::new();
                let firsts = suspects.commands.iter().filter(|it| it.is_unflushed && queues.insert(it.command.queue));
                lines.extend(firsts.take(LISTED).filter_map(unflushed));
            }
        }
    }

    fn awaited(&self, suspects: &Suspects<'_>, hang: &Hang<'_>) -> String {
        let on_queue = |command: &Queued| format!("{} on {}", name(command), command.queue);
        let has_rivals = !suspects.rivals.is_empty();
        match (&suspects.commands[..], sole_kernel(suspects)) {
            ([only], _) if is_single(suspects) => {
                let fate = match has_rivals {
                    _ if only.is_unflushed || only.command.kernel.is_none() || self.is_past => "has not finished",
                    true => "is still running, or waits for its device",
                    false => "is still running",
                };
                format!("{}, which {fate}", on_queue(only.command))
            }
            (_, Some((kernel, others))) if has_rivals && !self.is_past => {
                format!("{}, which runs or waits for its device, or else for {others}", on_queue(kernel))
            }
            (_, Some((kernel, others))) => format!("{}, or else for {others}", on_queue(kernel)),
            ([], _) => alternatives(suspects),
            (all, _) if all.iter().all(|it| it.state == CommandState::Unfinished) && !has_doubts(suspects) => {
                format!("{}, none of which has finished", join(names(suspects), "and"))
            }
            _ if hang.oldest.as_ref().is_some_and(|oldest| alternatives(oldest) == alternatives(suspects)) => {
                "one of those".into()
            }
            _ => format!("{}; the recording cannot tell which is running", alternatives(suspects)),
        }
    }
}

/// As in `kernel "saxpy"` or `clEnqueueReadBuffer`.
fn name(command: &Queued) -> String {
    match &command.kernel {
        Some(kernel) => format!("kernel \"{}\"", shortened(&kernel.name, NAME_WIDTH)),
        None => command.function.name.into(),
    }
}

fn has_doubts(suspects: &Suspects<'_>) -> bool {
    suspects.may_be_missing || !suspects.events.is_empty() || suspects.commands.iter().any(|it| it.command.omitted > 0)
}

fn is_single(suspects: &Suspects<'_>) -> bool {
    suspects.commands.len() == 1 && !has_doubts(suspects)
}

/// The only suspect that is no transfer, if it is a kernel, and the others in words.
fn sole_kernel<'a>(suspects: &Suspects<'a>) -> Option<(&'a Queued, String)> {
    let (transfers, others): (Vec<_>, Vec<_>) =
        suspects.commands.iter().copied().partition(|it| it.command.function.is(Class::Transfer));
    let [Pending { command: kernel @ Queued { kernel: Some(_), .. }, .. }] = others[..] else { return None };
    let transfers = names(&Suspects { commands: transfers, ..Suspects::default() });
    (!has_doubts(suspects) && !transfers.is_empty()).then(|| (kernel, join(transfers, "or")))
}

/// The first of each function, kernel and queue, with their count. It stops adding groups one past those listed.
fn groups<'a>(suspects: &Suspects<'a>) -> Vec<(&'a Queued, u64)> {
    let key = |command: &'a Queued| (command.function.id, command.kernel.as_ref().map(|it| &it.name), command.queue);
    let mut groups: Vec<(&Queued, u64)> = Vec::new();
    for &Pending { command, .. } in &suspects.commands {
        match groups.iter().position(|group| key(group.0) == key(command)) {
            Some(index) => groups[index].1 += 1,
            None => groups.extend((groups.len() <= LISTED).then_some((command, 1))),
        }
    }
    groups
}

fn rivals(suspects: &Suspects<'_>) -> Option<String> {
    let rivals = Suspects { commands: suspects.rivals.clone(), ..Suspects::default() };
    (!rivals.commands.is_empty()).then(|| join(names_and_queues(&rivals, true), "or"))
}

fn names(suspects: &Suspects<'_>) -> Vec<String> {
    names_and_queues(suspects, false)
}

/// Queues are named if they differ, or `always`.
fn names_and_queues(suspects: &Suspects<'_>, always: bool) -> Vec<String> {
    let groups = &groups(suspects)[..];
    let groups = &groups[..groups.len().min(LISTED)];
    let has_many_queues = groups.iter().any(|group| group.0.queue != groups[0].0.queue);
    let named = |&(command, count): &(&Queued, u64)| {
        let queue = if always || has_many_queues { format!(" on {}", command.queue) } else { String::new() };
        let times = if count > 1 { format!(" ({} times)", units::count(count)) } else { String::new() };
        format!("{}{queue}{times}", name(command))
    };
    let all: u64 = suspects.commands.iter().map(|it| 1 + it.command.omitted).sum();
    let rest = all - groups.iter().map(|group| group.1).sum::<u64>();
    groups.iter().map(named).chain((rest > 0).then(|| counted(rest, "other command"))).collect()
}

fn alternatives(suspects: &Suspects<'_>) -> String {
    let events = suspects.events.iter().take(LISTED).map(|event| format!("{event}, whose state is not recorded"));
    let missing = suspects.may_be_missing.then(|| "a command that the recording lacks".into());
    join(names(suspects).into_iter().chain(events).chain(missing).collect(), "or")
}

fn join(mut parts: Vec<String>, conjunction: &str) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} {conjunction} {last}", parts.join(", ")) }
}

fn unflushed(pending: &Pending<'_>) -> Option<String> {
    let (queue, name) = (pending.command.queue, name(pending.command));
    let line = format!("  {queue} was never flushed after {name} was queued, so the driver may not have started it");
    pending.is_unflushed.then_some(line)
}

fn are(count: usize, noun: &str) -> String {
    format!("{} {}", counted(count as u64, noun), if count == 1 { "is" } else { "are" })
}

fn one_or_more(count: usize) -> String {
    if count == 1 {
        "an earlier command".into()
    } else {
        format!("each of {} earlier commands", units::count(count as u64))
    }
}
