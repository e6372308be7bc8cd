//! The one way to learn that a command has ended: hold its event, and poll it wherever the program could learn the same.
//!
//! A feature implements [`Awaited`] for what it keeps of a command, [adds](Tracker::add) commands to a [`Tracker`], and
//! shows the tracker the program's calls and callbacks. A tracker never waits for a command, and holds no lock while it
//! calls the driver. It uses event callbacks only on request, and polls in the [`background`] for a driver that must get none.

pub mod background;
mod backlog;
mod event;

use std::collections::{BTreeMap, VecDeque};
use std::mem::{swap, take};
use std::time::Duration;

use smallvec::SmallVec;

use self::backlog::{Backlog, Key};
use self::event::is_loaded;
pub use self::event::{Event, WeakEvent};
use super::{Callback, EncodedCall, Invocation, Tracer, callback_kind};
use crate::api::{Effect, Function, cl, id, param};
use crate::driver::{address, client};
use crate::model::Completion;
use crate::os::lock::PerProcess;
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::{NumberMap, Writer};

/// A queue is polled whenever it gains this many commands, in case the program never waits.
const LONG_BACKLOG: usize = 2048;
/// How long to let another thread finish its report. The process may exit as soon as this thread goes on.
const REPORT_TIMEOUT_NS: u64 = 50_000_000;

/// What a feature keeps of a command until it ends.
pub trait Awaited: Send + Sized + 'static {
    /// Whether a command must be reported before the program can learn of its end, because the program may then change
    /// its results. Reports then come one at a time and in order, and must not call the driver. Otherwise a tracker
    /// puts a report off where that is faster or safer, and a command whose report is due at exit may be lost.
    const IS_STRICT: bool;

    /// Each command is reported once. Dropping it releases its event, which the tracker does with those that are left.
    fn report(ended: &mut VecDeque<Command<Self>>, tracer: &'static dyn Tracer, memory: &Memory);
}

pub struct Command<T> {
    /// The handle of its queue.
    pub queue: u64,
    pub event: Event,
    /// When the call that queued it began and returned, on any clock that the feature keeps to.
    pub sent: u64,
    pub returned: u64,
    /// The last execution status that was seen. In a report it is `CL_COMPLETE` or an error.
    pub status: i32,
    pub data: T,
}

/// What the tracker must know of a command's queue.
#[derive(Clone, Copy)]
pub struct QueueTraits {
    pub is_in_order: bool,
    /// See [`client::Client::locks_events_in_callbacks`]. A strict tracker needs it only to [watch](Tracker::watch).
    pub locks_events: bool,
    /// See [`client::Client::shuns_callbacks`].
    pub shuns_callbacks: bool,
}

impl QueueTraits {
    pub fn of(client: client::Client<'_>, device: u64, is_in_order: bool) -> Self {
        let (locks_events, shuns_callbacks) =
            (client.locks_events_in_callbacks(device), client.shuns_callbacks(device));
        Self { is_in_order, locks_events, shuns_callbacks }
    }
}

/// Which of a queue's unfinished commands get a callback.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watch {
    Latest,
    /// If no callback could ask about them, they are dropped, so that they keep none of the program's objects alive.
    All,
}

pub struct Tracker<T: 'static> {
    /// A forked child's events belong to its parent, which reports and releases them.
    state: PerProcess<State<T>>,
    poller: background::Poller,
    tracer: &'static dyn Tracer,
}

struct State<T> {
    /// By queue. None is empty.
    backlogs: BTreeMap<u64, Backlog<T>>,
    /// If strict: each event's queue, and when its command was sent.
    by_event: NumberMap<u64, (u64, u64)>,
    /// The number of each report that is under way, with each queue that it is about.
    reports: Vec<(u64, u64)>,
    latest_report: u64,
    /// Empty. Its capacity serves the next backlog.
    spare: VecDeque<Command<T>>,
}

/// What is known before a poll.
#[derive(Clone, Copy, Default)]
struct PollHints<'a> {
    /// The events that the program names, and their status if that is known. If strict, they are looked at out of turn:
    /// NVIDIA's driver ends a map that copies nothing before the earlier reads of its queue.
    events: &'a [u64],
    status: Option<i32>,
    /// The queue that the program has waited for, if it is only one.
    queue: Option<u64>,
    /// Every command that this queue had accepted before this time has ended.
    drained: u64,
    /// Whether the program has learnt nothing, so that another thread's report need not be waited for.
    is_routine: bool,
    callback: Option<Callback>,
}

impl<T> Default for State<T> {
    fn default() -> Self {
        let (backlogs, by_event, reports, latest_report, spare) = Default::default();
        Self { backlogs, by_event, reports, latest_report, spare }
    }
}

impl<T> State<T> {
    fn is_polled(&self) -> bool {
        self.backlogs.values().any(|backlog| backlog.is_polled)
    }
}

impl<T: Awaited> Tracker<T> {
    /// It lasts as long as the process.
    pub fn new(tracer: &'static dyn Tracer) -> &'static Self {
        Box::leak(Box::new(Self { state: PerProcess::new(), poller: background::Poller::new(), tracer }))
    }

    pub fn add(&'static self, command: Command<T>, traits: QueueTraits, memory: &Memory) {
        let count = self.state.with(|state| {
            if T::IS_STRICT {
                state.by_event.insert(command.event.handle, (command.queue, command.sent));
            }
            let new = || Backlog {
                traits,
                commands: take(&mut state.spare),
                credit: 0,
                watch: None,
                fresh: (0, 0),
                is_polled: false,
            };
            let backlog = state.backlogs.entry(command.queue).or_insert_with(new);
            backlog.traits.is_in_order &= traits.is_in_order;
            backlog.commands.insert(backlog.place((command.sent, command.event.handle)), command);
            backlog.commands.len()
        });
        if count.is_multiple_of(LONG_BACKLOG) && !T::IS_STRICT {
            self.poll_on(PollHints { is_routine: true, ..PollHints::now() }, memory);
        }
    }

    /// What `pick` gives for the commands that have not been reported. It runs under a lock.
    pub fn select<R>(&'static self, pick: impl FnMut(&Command<T>) -> Option<R>) -> Vec<R> {
        self.state
            .with(|state| state.backlogs.values().flat_map(|backlog| &backlog.commands).filter_map(pick).collect())
    }

    /// Offers each command once for a callback: those of `queue`, and of the queues that have one of `events` among their latest.
    /// `admits` gets the count of a queue's fresh commands. Gives their events, with what `pick` makes under a lock.
    pub fn take_fresh<R>(
        &'static self,
        (queue, events): (Option<u64>, &[u64]),
        admits: impl Fn(usize) -> bool,
        pick: impl Fn(&T, QueueTraits) -> R,
    ) -> Vec<(Event, R)> {
        let mut taken = Vec::new();
        self.state.with(|state| {
            for (&handle, backlog) in state.backlogs.iter_mut().filter(|it| queue.is_none_or(|queue| queue == *it.0)) {
                let (first, traits) = (backlog.place(backlog.fresh), backlog.traits);
                let mut latest = backlog.commands.range(first..).rev().take(LONG_BACKLOG);
                if traits.shuns_callbacks
                    || queue != Some(handle) && !latest.any(|command| events.contains(&command.event.handle))
                {
                    continue;
                }
                let fresh = backlog.take_fresh();
                if admits(fresh.len()) {
                    taken.extend(fresh.map(|command| (command.event.share(), pick(&command.data, traits))));
                }
            }
        });
        taken
    }

    /// As [`Self::take_fresh`], for the queues that shun callbacks and have a command that was queued before this time.
    /// `None` if no such queue has a fresh command.
    pub fn take_overdue<R>(
        &'static self,
        before: u64,
        limit: usize,
        pick: impl Fn(&T, QueueTraits) -> R,
    ) -> Option<Vec<(WeakEvent, R)>> {
        let mut taken = None;
        self.state.with(|state| {
            let has_fresh = |it: &Backlog<T>| it.place(it.fresh) < it.commands.len();
            for backlog in state.backlogs.values_mut().filter(|it| it.traits.shuns_callbacks && has_fresh(it)) {
                let taken = taken.get_or_insert_with(Vec::new);
                if backlog.commands[0].returned < before {
                    let (traits, fresh) = (backlog.traits, backlog.take_fresh());
                    let admitted = Some(fresh).filter(|fresh| fresh.len() <= limit).into_iter().flatten();
                    taken.extend(admitted.map(|command| (command.event.downgrade(), pick(&command.data, traits))));
                }
            }
        });
        taken
    }

    /// Reports each command that has ended. `events` are those that the caller is most interested in.
    pub fn poll(&'static self, events: &[u64], memory: &Memory) {
        self.poll_on(PollHints { events, ..PollHints::now() }, memory);
    }

    /// As [`Self::poll`], for when the program is making no call, as when a thread ends.
    pub fn poll_outside_a_call(&'static self) {
        // A signal handler may call `exit` while the driver holds its locks.
        if self.tracer.is_inside() {
            return;
        }
        self.tracer.in_callback(&|memory| {
            if self.select(|command| Some(command.event.driver)).into_iter().all(|driver| is_loaded(driver, memory)) {
                self.poll(&[], memory);
            }
        });
    }

    /// Polls, and asks for callbacks on one queue or on all, for when the program may make no further call.
    pub fn watch(&'static self, queue: Option<u64>, watch: Watch, memory: &Memory) {
        self.state.with(|state| {
            let chosen = state.backlogs.iter_mut().filter(|(handle, _)| queue.is_none_or(|queue| queue == **handle));
            chosen.for_each(|(_, backlog)| backlog.watch = backlog.watch.max(Some(watch)));
        });
        self.poll_on(PollHints { queue, is_routine: watch == Watch::Latest, ..PollHints::now() }, memory);
    }

    /// Polls if the call may have told the program that a command has ended. It began at the time `sent`.
    ///
    /// # Safety
    /// The driver must have just returned `result` for this call.
    #[inline]
    pub unsafe fn after_call(&'static self, call: &Invocation<'_>, result: u64, sent: u64) {
        let (function, memory) = (call.function, call.memory);
        // Some drivers wait in these, and some programs rely on it.
        if T::IS_STRICT && matches!(function.id, id::clReleaseCommandQueue | id::clEnqueueWaitForEvents) {
            return self.poll(&[], memory);
        }
        let blocks = function.blocking.is_some_and(|flag| call.args[usize::from(flag)] != 0);
        if !(blocks || Completion::may_be_reported_by(function))
            || self.state.with(|it| it.backlogs.is_empty() && it.reports.is_empty())
        {
            return;
        }
        let mut encoded = EncodedCall::new(call);
        // SAFETY: as the caller vouches.
        unsafe { encoded.add_exit(call, result) };
        let (events, now) = (call.words(call.get(param::event_list), call.get(param::num_events)), PollHints::now());
        // Through a wait list, the program has waited for other queues too.
        let queue = call.arg(param::command_queue).filter(|_| call.get(param::num_events_in_wait_list) == 0);
        let hints = match Completion::reported_by(&encoded.as_call()) {
            None => return,
            Some(Completion::Event(_)) => PollHints { events: &[call.subject()], ..now },
            Some(Completion::Waited) if function.effect == Effect::Wait => {
                let events = events.as_deref().unwrap_or_default();
                PollHints { events, status: Some(cl::CL_COMPLETE), queue, drained: sent, ..now }
            }
            Some(_) => PollHints { queue, ..now },
        };
        self.poll_on(hints, memory);
    }

    /// Polls if the callback will tell the program that a command has ended.
    pub fn before_callback(&'static self, notice: &'static Function, args: &[u64], memory: &Memory) {
        let mut inputs = Writer::default();
        args.iter().for_each(|&arg| inputs.number(arg));
        let encoded = EncodedCall { function: notice, inputs, exit: None, kernels: Vec::new() };
        let arg = |name| notice.param(name).map(|index| args[index]);
        let (event, status) = (arg(param::event), arg(param::event_command_status).map(|status| status as i32));
        // Releasing an event of ours can set off a destructor's callback.
        if Completion::reported_by(&encoded.as_call()).is_some() && (event.is_some() || !client::is_in_own_call()) {
            self.poll_on(PollHints { events: event.as_slice(), status, ..PollHints::in_callback() }, memory);
        }
    }

    fn poll_on(&'static self, hints: PollHints<'_>, memory: &Memory) {
        let found = self.find_ended(hints, memory);
        let (mut ended, mut dropped, mut watched) = (VecDeque::new(), Vec::new(), Vec::new());
        let (report, has_other_reports, is_polled) = self.state.with(|state| {
            let has_other_reports = !state.reports.is_empty();
            state.latest_report += 1;
            let report = state.latest_report;
            if let Some(backlog) = hints.drained_queue::<T>().and_then(|queue| state.backlogs.get_mut(&queue))
                && !backlog.is_locked(hints.callback)
            {
                let is_drained = |command: &&mut Command<T>| command.returned < hints.drained;
                let count = backlog.commands.iter_mut().take_while(is_drained).map(|it| it.status = cl::CL_COMPLETE);
                match count.count() {
                    count if count == backlog.commands.len() => swap(&mut ended, &mut backlog.commands),
                    count => ended.extend(backlog.commands.drain(..count)),
                }
            }
            // Another thread may have taken some since.
            ended.extend(found.into_iter().filter_map(|(queue, key, status)| {
                let backlog = state.backlogs.get_mut(&queue)?;
                Some(Command { status, ..backlog.commands.remove(backlog.find(key)?)? })
            }));
            for command in &ended {
                if T::IS_STRICT {
                    state.by_event.remove(&command.event.handle);
                }
                let entry = (report, command.queue);
                state.reports.extend((state.reports.last() != Some(&entry)).then_some(entry));
            }
            state.backlogs.retain(|_, backlog| {
                if !backlog.is_locked(hints.callback) {
                    watched.extend(backlog.start_watching(&mut dropped));
                }
                !backlog.commands.is_empty()
            });
            (report, has_other_reports, state.is_polled())
        });
        if is_polled {
            self.poller
                .wake(|| self.state.with(|state| state.is_polled()).then(|| self.poll_outside_a_call()).is_some());
        }

        if T::IS_STRICT {
            ended.make_contiguous().sort_by_key(|command| command.sent);
            has_other_reports.then(|| self.wait_for_reports(report, None, u64::MAX));
        }
        if !ended.is_empty() {
            self.report(report, ended, memory);
        }
        for event in watched {
            let args = [event.handle, cl::CL_COMPLETE as u64, on_completion::<T> as *const () as u64, address(self)];
            // SAFETY: the function has the callback's signature, and the tracker is never freed.
            unsafe { event.client(memory).call(id::clSetEventCallback, &args) };
        }
        // A callback that our own call triggered must not wait: this thread may be writing the unfinished report.
        if has_other_reports && !T::IS_STRICT && !hints.is_routine && !client::is_in_own_call() {
            self.wait_for_reports(report, hints.queue, sys::monotonic_ns() + REPORT_TIMEOUT_NS);
        }
    }

    /// Gives the queue, the key and the status of each command that has ended.
    fn find_ended(&'static self, hints: PollHints<'_>, memory: &Memory) -> Vec<(u64, Key, i32)> {
        let (mut found, mut named, mut queues) = (Vec::new(), NumberMap::default(), SmallVec::<[_; 4]>::new());
        let mut shared = Vec::new();
        self.state.with(|state| {
            for &event in hints.events.iter().take_while(|_| T::IS_STRICT) {
                let Some(&(queue, sent)) = state.by_event.get(&event) else { continue };
                let command =
                    state.backlogs.get_mut(&queue).and_then(|it| it.find((sent, event)).map(|at| &mut it.commands[at]));
                shared.extend(command.map(|command| (queue, sent, command.event.share())));
            }
            for (&queue, backlog) in state.backlogs.iter_mut().filter(|(_, it)| !it.is_locked(hints.callback)) {
                let drained = if hints.drained_queue::<T>() == Some(queue) { hints.drained } else { 0 };
                let first =
                    backlog.commands.iter().find(|it| it.returned >= drained).map(|it| (it.sent, it.event.handle));
                let last = backlog.commands.back().map_or(0, |command| command.sent);
                queues.extend(first.map(|first| (queue, first, last, backlog.is_due_in_full())));
            }
        });
        // A driver that cannot answer, as at exit, must not make events pile up.
        let unanswered = if T::IS_STRICT { cl::CL_QUEUED } else { cl::CL_INVALID_EVENT };
        let ask = |event: &Event| event.client(memory).event_status(event.handle).unwrap_or(unanswered);
        for (queue, sent, event) in shared {
            let status = hints.status.unwrap_or_else(|| ask(&event));
            named.insert(event.handle, status);
            found.extend((status <= cl::CL_COMPLETE).then_some((queue, (sent, event.handle), status)));
        }
        for (queue, mut from, mut last, is_in_full) in queues {
            // Most polls stop at the first command, and some go through thousands.
            for count in [1, 8].into_iter().chain(std::iter::repeat(64)) {
                let next = self.share(queue, from, last, count);
                for (sent, returned, event) in &next {
                    from = (*sent, event.handle + 1);
                    match (*sent <= last).then(|| named.get(&event.handle).copied().unwrap_or_else(|| ask(event))) {
                        Some(status @ ..=cl::CL_COMPLETE) => found.push((queue, (*sent, event.handle), status)),
                        // Of two calls that overlapped, only the driver knows which came first.
                        Some(_) if !is_in_full => last = last.min(*returned),
                        _ => {}
                    }
                }
                if next.len() < count {
                    break;
                }
            }
        }
        found
    }

    /// Up to `count` of a queue's commands, from a key up to the time `last`: each one's times, and its event.
    fn share(&'static self, queue: u64, from: Key, last: u64, count: usize) -> SmallVec<[(u64, u64, Event); 8]> {
        self.state.with(|state| {
            let Some(backlog) = state.backlogs.get_mut(&queue) else { return SmallVec::new() };
            let commands = backlog.commands.range_mut(backlog.place(from)..).take(count);
            commands.take_while(|it| it.sent <= last).map(|it| (it.sent, it.returned, it.event.share())).collect()
        })
    }

    fn report(&'static self, number: u64, mut ended: VecDeque<Command<T>>, memory: &Memory) {
        /// Lets other threads go on, even after a panic.
        struct UnderWay<T: Awaited>(&'static Tracker<T>, u64, VecDeque<Command<T>>);
        impl<T: Awaited> Drop for UnderWay<T> {
            fn drop(&mut self) {
                self.0.state.with(|state| {
                    state.reports.retain(|report| report.0 != self.1);
                    if self.2.capacity() > state.spare.capacity() {
                        swap(&mut self.2, &mut state.spare);
                    }
                });
            }
        }
        let mut under_way = UnderWay(self, number, VecDeque::new());
        T::report(&mut ended, self.tracer, memory);
        if ended.is_empty() {
            swap(&mut under_way.2, &mut ended);
        }
    }

    /// Waits for the earlier reports about one queue, or about all.
    fn wait_for_reports(&'static self, before: u64, queue: Option<u64>, deadline: u64) {
        let is_awaited = |&(number, about): &(u64, u64)| number < before && queue.is_none_or(|queue| queue == about);
        while self.state.with(|state| state.reports.iter().any(is_awaited)) && sys::monotonic_ns() < deadline {
            sys::sleep(Duration::from_micros(10));
        }
    }
}

impl PollHints<'_> {
    fn now() -> Self {
        Self { callback: callback_kind(), ..Self::default() }
    }

    fn in_callback() -> Self {
        Self { callback: callback_kind().max(Some(Callback::Other)), ..Self::default() }
    }

    /// The queue whose older commands need not be asked about. That would hide which of them have failed.
    fn drained_queue<T: Awaited>(&self) -> Option<u64> {
        self.queue.filter(|_| self.drained > 0 && !T::IS_STRICT)
    }
}

extern "system" fn on_completion<T: Awaited>(_event: usize, _status: i32, tracker: &'static Tracker<T>) {
    tracker.tracer.in_callback(&|memory| tracker.poll_on(PollHints::in_callback(), memory));
}
