//! What a process is waiting for, as far as its [`Backlog`] proves it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::backlog::{Awaited, Backlog, Place, Queued};
use crate::api::{Class, FUNCTIONS, Function, id};
use crate::trace::{NumberMap, Object};

/// Only this many threads are explained: those that have waited longest.
const MAX_THREADS: usize = 16;
/// A thread counts as polling for this long after its last query.
const POLL_NS: u64 = 2_000_000_000;

#[derive(Default)]
pub struct Hang<'a> {
    /// The oldest first.
    pub pending: Vec<Pending<'a>>,
    /// `None` if nothing shows that any command is unfinished.
    pub oldest: Option<Suspects<'a>>,
    pub threads: Vec<BlockedThread<'a>>,
    pub more_threads: usize,
    /// The queues with pending commands that are only assumed to be in order.
    pub assumed_in_order: Vec<Object>,
}

#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub command: &'a Queued,
    pub state: CommandState,
    /// Whether its queue is known not to have been flushed since it was queued.
    pub is_unflushed: bool,
    /// Whether it is unfinished, and follows a command that is not known to have ended.
    pub may_await_command: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandState {
    /// It cannot start before this user event is set.
    AwaitsUserEvent(Object),
    /// It cannot start, because a command that it waits for has not ended.
    AwaitsCommand,
    /// It has not ended, and nothing is known to hold it back.
    Unfinished,
    /// Nothing tells whether it has ended.
    Unknown,
}

/// One of these has not ended, and holds up a wait.
#[derive(Clone, Default)]
pub struct Suspects<'a> {
    /// The oldest first. Markers and barriers are left out unless there is nothing else.
    pub commands: Vec<Pending<'a>>,
    /// Commands that the wait does not depend on, but that may keep its device busy. The oldest first.
    pub rivals: Vec<Pending<'a>>,
    /// The events that are waited for, and whose state the recording lacks.
    pub events: Vec<Object>,
    /// Whether a command that the recording lacks may be the one.
    pub may_be_missing: bool,
}

pub struct BlockedThread<'a> {
    pub thread: u32,
    /// Its innermost call or callback, and that one's first argument.
    pub function: &'static Function,
    pub subject: Option<Object>,
    pub since: u64,
    /// Whether it asks for an event's status again and again, and is not inside a call.
    pub is_polling: bool,
    /// The callback that it made the call in.
    pub callback: Option<&'static Function>,
    /// The commands between the call and the cause. Each waits for the next.
    pub chain: Vec<&'a Queued>,
    /// `None` for a call that waits for no command, or only for commands that have ended.
    pub cause: Option<Cause<'a>>,
}

pub enum Cause<'a> {
    UserEvent { event: Object, created: u64, is_released: bool },
    Commands(Suspects<'a>),
}

/// The unfinished commands, and what is sure about each.
struct Graph<'a> {
    backlog: &'a Backlog,
    /// The oldest first, so each comes after all that it waits for.
    nodes: Vec<Pending<'a>>,
    by_place: NumberMap<Place, usize>,
    by_queue: BTreeMap<Object, Vec<usize>>,
}

/// All that one wait depends on.
#[derive(Default)]
struct Reach {
    /// Each node, with the one through which it was first reached.
    nodes: BTreeMap<usize, Option<usize>>,
    events: Vec<(Object, Option<usize>)>,
    may_be_missing: bool,
}

impl Backlog {
    /// Explains the calls that began before `blocked_by`. Both times are on the process's clock.
    pub fn explain(&self, now: u64, blocked_by: u64) -> Hang<'_> {
        let polls = || self.polls.iter().filter(|(_, poll)| now.saturating_sub(poll.last) < POLL_NS);
        let polled: Vec<_> = polls().filter_map(|(_, poll)| place_of(poll.awaited)).collect();
        let graph = Graph::new(self, &polled);

        let mut waits: BTreeMap<u32, (BlockedThread<'_>, &[Awaited])> = BTreeMap::new();
        let thread = |thread, function, subject, since| {
            let (callback, chain, cause) = Default::default();
            BlockedThread { thread, function, subject, since, is_polling: false, callback, chain, cause }
        };
        for open in self.open.iter().filter(|open| open.start <= blocked_by) {
            let callback = waits.get(&open.thread).map(|(outer, _)| outer.function).filter(|it| it.is(Class::Callback));
            let blocked = BlockedThread { callback, ..thread(open.thread, open.function, open.subject, open.start) };
            waits.insert(open.thread, (blocked, &open.awaited));
        }
        for (&id, poll) in polls().filter(|(_, poll)| poll.first <= blocked_by && poll.first < poll.last) {
            let query = &FUNCTIONS[usize::from(id::clGetEventInfo)];
            let blocked = BlockedThread { is_polling: true, ..thread(id, query, Some(poll.event), poll.first) };
            if waits.get(&id).is_none_or(|(open, _)| open.function.id == query.id) && graph.is_open(poll.awaited) {
                waits.insert(id, (blocked, std::slice::from_ref(&poll.awaited)));
            }
        }
        let mut waits: Vec<_> = waits.into_values().collect();
        waits.sort_by_key(|(blocked, _)| blocked.since);
        let more_threads = waits.len().saturating_sub(MAX_THREADS);

        let mut is_awaited = vec![false; graph.nodes.len()];
        let mut threads = Vec::new();
        for (mut blocked, awaited) in waits.into_iter().take(MAX_THREADS) {
            let reach = graph.reach(awaited);
            reach.nodes.keys().for_each(|&node| is_awaited[node] = true);
            (blocked.chain, blocked.cause) = graph.cause(&reach);
            threads.push(blocked);
        }
        let oldest = graph.oldest(&threads);
        // The end of a command from before a gap may be among the missing calls.
        let is_listed = |(node, is_awaited): &(&Pending<'_>, bool)| {
            *is_awaited || node.state != CommandState::Unknown || node.command.start >= self.whole_since
        };
        let pending: Vec<_> = graph.nodes.iter().zip(is_awaited).filter(is_listed).map(|(node, _)| *node).collect();
        let assumed = self.queues.iter().filter(|(_, queue)| queue.is_in_order.is_none()).map(|(&queue, _)| queue);
        let assumed_in_order = assumed.filter(|&queue| pending.iter().any(|it| it.command.queue == queue)).collect();
        Hang { pending, oldest, threads, more_threads, assumed_in_order }
    }

    /// Whether this is a user event that is sure not to have been set.
    fn is_surely_unset(&self, event: Object) -> bool {
        self.model.is_unset(event) && self.model.state(event).is_some_and(|origin| origin.created >= self.whole_since)
    }

    /// Whether the recording lacks the state of an event that something waits for.
    fn is_in_doubt(&self, event: Object) -> bool {
        let is_known = self.model.get(event).is_some() && !self.model.is_unset(event);
        self.whole_since > 0 && !is_known && !self.complete.contains_key(&event)
    }
}

fn place_of(awaited: Awaited) -> Option<Place> {
    if let Awaited::Command(place) = awaited { Some(place) } else { None }
}

impl CommandState {
    /// The state that it gives a command that waits for it.
    fn passed_on(self) -> Self {
        if self == Self::Unfinished { Self::AwaitsCommand } else { self }
    }

    /// A user event explains most.
    fn rank(self) -> u8 {
        match self {
            Self::AwaitsUserEvent(_) => 3,
            Self::AwaitsCommand => 2,
            Self::Unfinished => 1,
            Self::Unknown => 0,
        }
    }

    fn may_be_running(self) -> bool {
        matches!(self, Self::Unfinished | Self::Unknown)
    }
}

impl<'a> Graph<'a> {
    fn new(backlog: &'a Backlog, polled: &[Place]) -> Self {
        let mut commands: Vec<_> = backlog.queues.values().flat_map(|queue| &queue.commands).collect();
        commands.retain(|command| !command.has_ended);
        commands.sort_by_key(|command| command.place());
        // A callback of the program's that does not return may hold up those that record the ends of commands.
        let sees_ends = !backlog.open.iter().any(|open| open.function.is(Class::Callback));
        let mut graph = Self { backlog, nodes: Vec::new(), by_place: NumberMap::default(), by_queue: BTreeMap::new() };
        // For each queue, its first command that holds up the most.
        let mut heads = BTreeMap::<Object, Pending<'_>>::new();
        for command in commands {
            let state_from = |awaited| match awaited {
                Awaited::Event(event) => backlog.is_surely_unset(event).then_some(CommandState::AwaitsUserEvent(event)),
                Awaited::Command(place) => Some(graph.nodes[*graph.by_place.get(&place)?].state.passed_on()),
                Awaited::Queue(queue, time) => {
                    heads.get(&queue).filter(|head| head.command.was_accepted_by(time)).map(|it| it.state.passed_on())
                }
            };
            let is_whole = command.start >= backlog.whole_since;
            let is_unfinished = command.is_watched && sees_ends && is_whole
                || command.returned.is_none()
                || polled.contains(&command.place());
            let own = if is_unfinished { CommandState::Unfinished } else { CommandState::Unknown };
            let inherited = command.all_awaited().filter_map(state_from).max_by_key(|it| it.rank());
            let state = inherited.filter(|it| it.rank() > own.rank()).unwrap_or(own);
            let may_await_command = state == CommandState::Unfinished && inherited.is_some();
            let is_unflushed = is_whole && backlog.queues[&command.queue].flushed < command.start;
            let node = Pending { command, state, is_unflushed, may_await_command };
            let head = heads.entry(command.queue).or_insert(node);
            if node.state.passed_on().rank() > head.state.passed_on().rank() {
                *head = node;
            }
            graph.by_place.insert(command.place(), graph.nodes.len());
            graph.by_queue.entry(command.queue).or_default().push(graph.nodes.len());
            graph.nodes.push(node);
        }
        graph
    }

    fn is_open(&self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::Event(event) => self.backlog.model.is_unset(event) || self.backlog.is_in_doubt(event),
            _ => place_of(awaited).is_some_and(|place| self.by_place.contains_key(&place)),
        }
    }

    /// Searches breadth first, so that each chain is as short as it can be.
    fn reach(&self, awaited: &[Awaited]) -> Reach {
        let (mut reach, mut taken) = (Reach::default(), BTreeMap::<Object, usize>::new());
        let mut next: VecDeque<_> = awaited.iter().map(|&awaited| (awaited, None)).collect();
        while let Some((awaited, through)) = next.pop_front() {
            let found = match awaited {
                Awaited::Command(place) => self.by_place.get(&place).map_or(&[][..], std::slice::from_ref),
                Awaited::Queue(queue, time) => {
                    let drained = self.backlog.queues.get(&queue).map_or(0, |queue| queue.drained);
                    reach.may_be_missing |= drained < self.backlog.whole_since;
                    let nodes = self.by_queue.get(&queue).map_or(&[][..], Vec::as_slice);
                    let from = taken.entry(queue).or_default();
                    let to = nodes.partition_point(|&node| self.nodes[node].command.start < time).max(*from);
                    &nodes[std::mem::replace(from, to)..to]
                }
                Awaited::Event(event) => {
                    reach.events.push((event, through));
                    &[]
                }
            };
            for &node in found {
                reach.nodes.entry(node).or_insert_with(|| {
                    next.extend(self.nodes[node].command.all_awaited().map(|awaited| (awaited, Some(node))));
                    through
                });
            }
        }
        reach
    }

    /// The cause of a wait, and the commands that lead to it.
    fn cause(&self, reach: &Reach) -> (Vec<&'a Queued>, Option<Cause<'a>>) {
        let chain_to = |last: Option<usize>| {
            let nodes = std::iter::successors(last, |node| reach.nodes[node]).map(|node| self.nodes[node]);
            let mut chain: Vec<_> = nodes.filter(|it| !it.state.may_be_running()).map(|it| it.command).collect();
            chain.reverse();
            chain
        };
        if let Some(&(event, through)) = reach.events.iter().find(|it| self.backlog.is_surely_unset(it.0))
            && let Some(entry) = self.backlog.model.get(event)
        {
            let cause = Cause::UserEvent { event, created: entry.state.created, is_released: entry.references == 0 };
            return (chain_to(through), Some(cause));
        }
        let suspects = self.suspects(reach);
        let first = suspects.commands.first().map(|first| self.by_place[&first.command.place()]);
        let has_any = first.is_some() || !suspects.events.is_empty() || suspects.may_be_missing;
        (chain_to(first.and_then(|first| reach.nodes[&first])), has_any.then_some(Cause::Commands(suspects)))
    }

    fn suspects(&self, reach: &Reach) -> Suspects<'a> {
        let mut commands: Vec<_> = reach.nodes.keys().map(|&node| self.nodes[node]).collect();
        commands.retain(|node| node.state.may_be_running());
        if commands.iter().any(|node| !node.command.is_marker()) {
            commands.retain(|node| !node.command.is_marker());
        }
        let mut events: Vec<_> =
            reach.events.iter().map(|it| it.0).filter(|&it| self.backlog.is_in_doubt(it)).collect();
        events.sort_unstable();
        events.dedup();
        Suspects { rivals: self.rivals(&commands, reach), commands, events, may_be_missing: reach.may_be_missing }
    }

    /// A queue whose device is not recorded may be on any.
    fn rivals(&self, suspects: &[Pending<'a>], reach: &Reach) -> Vec<Pending<'a>> {
        let device = |queue| self.backlog.model.queue(queue).and_then(|queue| queue.device);
        let working = suspects.iter().filter(|it| !it.command.is_marker());
        let queues: BTreeSet<_> = working.map(|it| it.command.queue).collect();
        let devices: BTreeSet<_> = queues.iter().map(|&queue| device(queue)).collect();
        let shares_device = |queue| match device(queue) {
            None => !devices.is_empty(),
            known => devices.contains(&known) || devices.contains(&None),
        };
        let is_rival = |&(index, &Pending { command, state, .. }): &(usize, &Pending<'_>)| {
            let follows_a_suspect = command.follows_all && queues.contains(&command.queue);
            let may_work = state.may_be_running() && !command.is_marker() && command.start >= self.backlog.whole_since;
            may_work && !follows_a_suspect && !reach.nodes.contains_key(&index) && shares_device(command.queue)
        };
        self.nodes.iter().enumerate().filter(is_rival).map(|(_, node)| *node).collect()
    }

    /// Of all the sets in which one command is sure to be unfinished, the one that goes back furthest.
    fn oldest(&self, threads: &[BlockedThread<'a>]) -> Option<Suspects<'a>> {
        let first_sure =
            self.nodes.iter().find(|node| node.state != CommandState::Unknown).map(|&node| match node.state {
                CommandState::AwaitsUserEvent(_) => Suspects { commands: vec![node], ..Suspects::default() },
                _ => self.suspects(&self.reach(&[Awaited::Command(node.command.place())])),
            });
        let awaited = threads.iter().filter_map(|thread| match &thread.cause {
            Some(Cause::Commands(suspects)) => Some(suspects.clone()),
            _ => None,
        });
        let sets = first_sure.into_iter().chain(awaited).filter(|set| !set.commands.is_empty());
        let mut oldest = sets.min_by_key(|set| (set.commands[0].command.start, set.commands.len()))?;
        // A command that is sure to be unfinished is older than all that follow it, whichever of them is running.
        let sure = oldest.commands.iter().position(|node| node.state != CommandState::Unknown);
        oldest.commands.truncate(sure.map_or(usize::MAX, |index| index + 1));
        // An older command that nothing waits for may be unfinished too, and the others may only wait for its device.
        let last = oldest.commands.last()?.command.place();
        oldest.rivals.retain(|rival| rival.command.place() < last);
        oldest.commands.extend(&oldest.rivals);
        oldest.commands.sort_by_key(|node| node.command.place());
        Some(oldest)
    }
}
