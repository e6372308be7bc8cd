//! Each command that is not known to have ended, and each call that has not returned, in a process's recording.
//!
//! [`PendingCommands`](super::PendingCommands) takes a command as ended when in doubt, so that no race is invented.
//! This takes one as ended only on evidence, so that the cause of a hang is not overlooked.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Completion, Model, Scope};
use crate::api::{Class, Effect, Function, Kind, cl, id, param};
use crate::trace::{Call, Command, CommandStatus, Kernel, NumberMap, Object, StatusChange};

/// Past this many, commands from the middle of the longest queue are only counted.
const MAX_COMMANDS: usize = 1 << 16;
/// Of queues, of open calls, of polling threads, and of events whose commands were not recorded.
const MAX_OTHERS: usize = 4096;

/// Tells a command from all others, by the call that queued it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    pub start: u64,
    pub thread: u32,
    pub queue: Object,
}

/// Something that a command or a call waits for.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    Command(Place),
    /// All commands that the queue had accepted by this time.
    Queue(Object, u64),
    /// A user event, or an event whose origin the recording lacks.
    Event(Object),
}

/// A command. Times are on its process's clock.
pub struct Queued {
    pub function: &'static Function,
    pub kernel: Option<Arc<Kernel>>,
    pub queue: Object,
    pub thread: u32,
    /// When the call that queued it began.
    pub start: u64,
    /// How many commands just before it in its queue were only counted. They end with it.
    pub omitted: u64,
    /// When that call returned.
    pub(super) returned: Option<u64>,
    pub(super) awaited: Vec<Awaited>,
    /// Whether it waits for all earlier commands of its queue.
    pub(super) follows_all: bool,
    /// Whether its end would have been recorded.
    pub(super) is_watched: bool,
    pub(super) has_ended: bool,
    event: Option<Object>,
}

#[derive(Default)]
pub(super) struct QueueState {
    /// Sorted by their start. Some have ended, but not the first.
    pub commands: VecDeque<Queued>,
    /// `None` if the recording does not tell. It is then taken to be in order, as most queues are.
    pub is_in_order: Option<bool>,
    /// When it was last flushed, by any call that does so.
    pub flushed: u64,
    /// All commands from before this time have ended, even those that the recording lacks.
    pub drained: u64,
    barrier: Option<Place>,
}

/// A call or a callback that has not returned.
pub(super) struct OpenCall {
    pub function: &'static Function,
    pub thread: u32,
    pub start: u64,
    pub subject: Option<Object>,
    /// Empty unless it blocks.
    pub awaited: Vec<Awaited>,
    queued: Option<Place>,
}

/// A thread's latest run of queries for the status of one command that had not ended.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    pub event: Object,
    pub awaited: Awaited,
    pub first: u64,
    pub last: u64,
}

/// What the model keeps with an object.
#[derive(Default)]
pub(super) struct Origin {
    pub created: u64,
    /// A command buffer's.
    queue: Option<Object>,
    /// Whether a user event is kept because something waits for it.
    is_held: bool,
}

pub struct Backlog {
    /// Of queues, user events and command buffers. It is given no command, so it holds no other event.
    pub(super) model: Model<Origin>,
    pub(super) queues: BTreeMap<Object, QueueState>,
    /// The earliest first.
    pub(super) open: Vec<OpenCall>,
    pub(super) polls: NumberMap<u32, Poll>,
    /// Calls from before this time may be missing.
    pub(super) whole_since: u64,
    /// The events whose origin the recording lacks, and which are known to be complete.
    pub(super) complete: NumberMap<Object, ()>,
    /// The serial of the first event that was made since `whole_since`.
    first_event: Option<u64>,
    by_event: NumberMap<Object, Place>,
    len: usize,
}

impl Default for Backlog {
    fn default() -> Self {
        let model = Model::new(Scope::of(&[Kind::Queue, Kind::Event, Kind::CommandBuffer]));
        let (queues, open, polls, complete, by_event) = Default::default();
        Self { model, queues, open, polls, whole_since: 0, complete, first_event: None, by_event, len: 0 }
    }
}

impl Queued {
    /// Markers and barriers do no work of their own.
    pub fn is_marker(&self) -> bool {
        matches!(self.function.effect, Effect::Marker | Effect::Barrier)
    }

    pub(super) fn place(&self) -> Place {
        Place { start: self.start, thread: self.thread, queue: self.queue }
    }

    /// Of two calls that overlapped, only the driver knows which came first.
    pub(super) fn was_accepted_by(&self, time: u64) -> bool {
        self.returned.is_some_and(|returned| returned <= time)
    }

    pub(super) fn all_awaited(&self) -> impl Iterator<Item = Awaited> {
        self.awaited.iter().copied().chain(self.follows_all.then_some(Awaited::Queue(self.queue, self.start)))
    }
}

impl QueueState {
    #[inline]
    fn search(&self, Place { start, thread, .. }: Place) -> Result<usize, usize> {
        let (key, wanted) = (|command: &Queued| (command.start, command.thread), (start, thread));
        match (self.commands.front().map(key), self.commands.back().map(key)) {
            (_, Some(last)) if last < wanted => Err(self.commands.len()),
            (_, Some(last)) if last == wanted => Ok(self.commands.len() - 1),
            (Some(first), _) if first == wanted => Ok(0),
            _ => self.commands.binary_search_by_key(&wanted, key),
        }
    }
}

impl Backlog {
    /// Says that calls from before this time may be missing.
    pub fn allow_for_gaps(&mut self, whole_since: u64) {
        if whole_since > self.whole_since {
            (self.whole_since, self.first_event) = (whole_since, None);
        }
    }

    /// Whether the command that was queued at this time is not known to have ended.
    pub fn has(&self, start: u64) -> bool {
        let has = |queue: &QueueState| {
            let from = queue.commands.partition_point(|command| command.start < start);
            queue.commands.range(from..).take_while(|it| it.start == start).any(|it| !it.has_ended)
        };
        self.queues.values().any(has)
    }

    #[inline]
    pub fn entered(&mut self, call: &Call<'_>) {
        // These are most of all calls, and never wait.
        if call.function.effect != Effect::SetArgument && !call.function.is(Class::Marker) {
            self.enter(call);
        }
    }

    fn enter(&mut self, call: &Call<'_>) {
        let Call { function, thread, start, .. } = *call;
        // A call can only be inside a callback, so the return of any other is missing.
        let outer = self.open.iter().rposition(|open| open.thread == thread);
        if let Some(outer) = outer.filter(|&at| !self.open[at].function.is(Class::Callback))
            && !function.is(Class::Callback)
        {
            self.close(outer, start);
        } else if self.open.len() >= MAX_OTHERS {
            self.close(0, start);
        }
        let mut open = OpenCall { function, thread, start, subject: call.subject(), awaited: Vec::new(), queued: None };
        if function.is(Class::Enqueue) {
            open.queued = self.enqueue(call);
            open.awaited.extend(open.queued.filter(|_| call.blocks()).map(Awaited::Command));
        } else if function.effect == Effect::Wait {
            open.awaited = self.wait_list(call);
            open.awaited.extend(open.subject.map(|queue| Awaited::Queue(queue, start)));
        } else if function.is(Class::Callback) {
            self.learn_from(call);
        } else {
            self.model.entered(call);
        }
        let flushes = matches!(function.id, id::clFlush | id::clReleaseCommandQueue);
        let named = open.subject.filter(|_| flushes).map(|queue| Awaited::Queue(queue, start));
        for awaited in open.awaited.iter().chain(&named) {
            if let Awaited::Command(Place { queue, .. }) | Awaited::Queue(queue, _) = awaited {
                self.queues.get_mut(queue).into_iter().for_each(|queue| queue.flushed = start);
            }
        }
        self.open.push(open);
    }

    #[inline]
    pub fn returned(&mut self, call: &Call<'_>) {
        if call.function.effect != Effect::SetArgument {
            self.leave(call);
        }
    }

    fn leave(&mut self, call: &Call<'_>) {
        let Some(index) = self.find_open(call) else { return };
        let end = call.start.saturating_add(call.duration().unwrap_or(0));
        let OpenCall { awaited, queued, .. } = self.close(index, end);
        match queued {
            Some(place) if call.failed() => self.withdraw(place),
            Some(place) => self.accept(place, call),
            None if call.function.is(Class::Enqueue) || call.function.is(Class::Callback) => {}
            None => self.update_objects(call),
        }
        // A wait for events that fails for this reason has still waited.
        if !awaited.is_empty()
            && (!call.failed()
                || call.status() == Some(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) && queued.is_none())
        {
            self.end(awaited);
        }
    }

    /// Takes a call that has returned, although the recording lacks its return.
    pub fn abandoned(&mut self, call: &Call<'_>) {
        self.find_open(call).map(|index| self.close(index, call.start));
    }

    /// Takes a command that has device times.
    #[inline]
    pub fn ran(&mut self, command: &Command<'_>) {
        self.end([Awaited::Command(Place {
            start: command.call.start,
            thread: command.call.thread,
            queue: command.queue,
        })]);
    }

    pub fn take_status(&mut self, &CommandStatus { queue, is_in_order, thread, start, change }: &CommandStatus) {
        let place = Place { start, thread, queue };
        if let Some(state) = self.queues.get_mut(&queue).filter(|state| state.is_in_order.is_none()) {
            state.is_in_order = Some(is_in_order);
            state.commands.iter_mut().for_each(|it| it.follows_all &= is_in_order || it.is_marker());
        }
        match self.find(place) {
            Some(_) if change == StatusChange::Ended => self.end([Awaited::Command(place)]),
            Some(command) => command.is_watched = change == StatusChange::Watched,
            None => {}
        }
    }

    fn find_open(&self, call: &Call<'_>) -> Option<usize> {
        let key = (call.thread, call.start, call.function.id);
        self.open.iter().rposition(|open| (open.thread, open.start, open.function.id) == key)
    }

    #[inline]
    fn find(&mut self, place: Place) -> Option<&mut Queued> {
        let queue = self.queues.get_mut(&place.queue)?;
        let index = queue.search(place).ok()?;
        Some(&mut queue.commands[index]).filter(|command| !command.has_ended)
    }

    fn close(&mut self, index: usize, time: u64) -> OpenCall {
        let open = self.open.remove(index);
        if let Some(command) = open.queued.and_then(|place| self.find(place)) {
            command.returned = Some(time);
        }
        open
    }

    fn enqueue(&mut self, call: &Call<'_>) -> Option<Place> {
        let queue = call.subject().or_else(|| self.queue_of_command_buffer(call))?;
        let (place, mut awaited) = (Place { start: call.start, thread: call.thread, queue }, self.wait_list(call));
        if self.len >= MAX_COMMANDS {
            self.make_room();
        }
        if self.queues.len() >= MAX_OTHERS && !self.queues.contains_key(&queue) {
            self.forget_old_queues();
        }
        let known = self.model.queue(queue).map(|queue| queue.is_in_order());
        let created = || self.model.state(queue).map_or(0, |origin| origin.created);
        let state = self.queues.entry(queue).or_insert_with(|| QueueState { drained: created(), ..Default::default() });
        state.is_in_order = known.or(state.is_in_order);
        let follows_all = state.is_in_order != Some(false) || !call.does_work() && call.wait_list().is_empty();
        awaited.extend(state.barrier.filter(|_| !follows_all).map(Awaited::Command));
        if call.function.effect == Effect::Barrier {
            state.barrier = Some(place);
        }
        let command = Queued {
            function: call.function,
            kernel: call.launched().and_then(|kernel| call.describe(kernel).cloned()),
            queue,
            thread: call.thread,
            start: call.start,
            omitted: 0,
            returned: None,
            awaited,
            follows_all,
            is_watched: false,
            has_ended: false,
            event: None,
        };
        match state.search(place).err()? {
            index if index == state.commands.len() => state.commands.push_back(command),
            index => state.commands.insert(index, command),
        }
        self.len += 1;
        Some(place)
    }

    fn queue_of_command_buffer(&self, call: &Call<'_>) -> Option<Object> {
        first_queue(call).or_else(|| self.model.state(call.object(param::command_buffer)?)?.queue)
    }

    #[inline]
    fn wait_list(&mut self, call: &Call<'_>) -> Vec<Awaited> {
        call.wait_list().filter_map(|event| self.awaited_through(event.object()?)).collect()
    }

    /// `None` if the event is complete.
    fn awaited_through(&mut self, event: Object) -> Option<Awaited> {
        if let Some(&place) = self.by_event.get(&event) {
            return Some(Awaited::Command(place));
        }
        if !self.model.is_unset(event) {
            let is_missing = self.whole_since > 0 && self.first_event.is_none_or(|first| event.serial < first);
            return (is_missing && self.model.get(event).is_none()).then_some(Awaited::Event(event));
        }
        if !std::mem::replace(&mut self.model.state_mut(event)?.is_held, true) {
            self.model.hold(event);
        }
        Some(Awaited::Event(event))
    }

    #[inline]
    fn accept(&mut self, place: Place, call: &Call<'_>) {
        // Most commands return nothing but their status, and a byte for the event that was not asked for.
        let has_outputs = call.exit.is_some_and(|exit| exit.values.as_bytes().len() > 2);
        let Some(event) = has_outputs.then(|| call.written_to(param::event).object()).flatten() else { return };
        self.note_event(event, call.start);
        if let Some(command) = self.find(place) {
            command.event = Some(event);
            self.by_event.insert(event, place);
        }
    }

    fn note_event(&mut self, event: Object, time: u64) {
        if time >= self.whole_since {
            self.first_event.get_or_insert(event.serial);
        }
    }

    /// The driver has refused the command.
    fn withdraw(&mut self, place: Place) {
        self.find(place).into_iter().for_each(|command| command.has_ended = true);
        self.drop_ended(place.queue);
    }

    fn update_objects(&mut self, call: &Call<'_>) {
        if call.function.effect == Effect::Wait || call.function.is(Class::Query) {
            return self.learn_from(call);
        }
        let changes = self.model.returned(call);
        for object in changes.created.iter().filter_map(|key| key.object()) {
            let origin = Origin { created: call.start, queue: first_queue(call), is_held: false };
            if let Some(state) = self.model.state_mut(object) {
                *state = origin;
            }
            (object.kind == Kind::Event).then(|| self.note_event(object, call.start));
        }
        for queue in changes.removed.iter().filter_map(|(key, _)| key.object()) {
            self.drop_ended(queue);
        }
        if let Some(event) = call.subject().filter(|_| call.function.id == id::clSetUserEventStatus && !call.failed()) {
            self.end([Awaited::Event(event)]);
            if self.model.state(event).is_some_and(|origin| origin.is_held) {
                self.model.unhold(event);
            }
            // An error ends the commands that wait for the event, and drivers may then call no callback.
            if call.number(param::execution_status) != 0 {
                self.queues.values_mut().flat_map(|it| &mut it.commands).for_each(|it| it.is_watched = false);
            }
        }
    }

    /// Takes what a query or a callback tells about one event.
    fn learn_from(&mut self, call: &Call<'_>) {
        if let Some(Completion::Event(event)) = Completion::reported_by(call) {
            let awaited = self.by_event.get(&event).map_or(Awaited::Event(event), |&place| Awaited::Command(place));
            return self.end([awaited]);
        }
        let asks_status = call.function.id == id::clGetEventInfo
            && call.number(param::param_name) == u64::from(cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
        let status = asks_status.then(|| call.written_to(param::param_value).number()).flatten();
        if let Some((event, status)) = call.subject().zip(status) {
            self.take_poll(call, event, status as i32);
        }
    }

    fn take_poll(&mut self, call: &Call<'_>, event: Object, status: i32) -> Option<()> {
        let awaited = self.awaited_through(event)?;
        if self.polls.len() >= MAX_OTHERS {
            self.polls.clear();
        }
        let first = self.polls.get(&call.thread).filter(|poll| poll.event == event).map_or(call.start, |it| it.first);
        self.polls.insert(call.thread, Poll { event, awaited, first, last: call.start });
        let Awaited::Command(place) = awaited else { return None };
        if status < cl::CL_QUEUED {
            let queue = self.queues.get_mut(&place.queue)?;
            queue.flushed = queue.flushed.max(place.start.saturating_add(1));
        }
        let earlier: Vec<_> = self.find(place).filter(|_| status == cl::CL_RUNNING)?.all_awaited().collect();
        self.end(earlier);
        Some(())
    }

    /// Ends these, and all that they have waited for.
    fn end(&mut self, ended: impl IntoIterator<Item = Awaited>) {
        let mut ended: SmallVec<[Awaited; 4]> = ended.into_iter().collect();
        while let Some(next) = ended.pop() {
            match next {
                Awaited::Command(place) => {
                    let Some(command) = self.find(place) else { continue };
                    command.has_ended = true;
                    ended.extend(command.all_awaited());
                    self.drop_ended(place.queue);
                }
                Awaited::Queue(queue, time) => {
                    let Some(state) = self.queues.get_mut(&queue) else { continue };
                    state.drained = state.drained.max(time);
                    for command in state.commands.iter_mut().take_while(|command| command.start < time) {
                        if command.was_accepted_by(time) && !std::mem::replace(&mut command.has_ended, true) {
                            ended.extend(command.awaited.drain(..));
                        }
                    }
                    self.drop_ended(queue);
                }
                Awaited::Event(event) if self.whole_since > 0 => {
                    let is_missing = self.first_event.is_none_or(|first| event.serial < first);
                    if is_missing && self.complete.len() < MAX_OTHERS {
                        self.complete.insert(event, ());
                    }
                }
                Awaited::Event(_) => {}
            }
        }
    }

    /// Drops the ended commands at the front of a queue, and the queue if it is empty and has been released.
    fn drop_ended(&mut self, queue: Object) {
        let Some(state) = self.queues.get_mut(&queue) else { return };
        while let Some(command) = state.commands.pop_front_if(|command| command.has_ended) {
            command.event.map(|event| self.by_event.remove(&event));
            self.len -= 1;
        }
        if state.commands.is_empty() && self.whole_since == 0 && self.model.get(queue).is_none() {
            self.queues.remove(&queue);
        }
    }

    /// The oldest commands matter most to a hang, and the newest are those that the program will wait for.
    #[cold]
    fn make_room(&mut self) {
        self.queues.values_mut().for_each(|queue| queue.commands.retain(|command| !command.has_ended));
        let count = |queues: &BTreeMap<_, QueueState>| queues.values().map(|it| it.commands.len()).sum::<usize>();
        while count(&self.queues) > MAX_COMMANDS * 3 / 4 {
            let Some(QueueState { commands, .. }) = self.queues.values_mut().max_by_key(|it| it.commands.len()) else {
                return;
            };
            let middle = commands.len() / 4..commands.len() * 3 / 4;
            let omitted: u64 = commands.drain(middle.clone()).map(|command| 1 + command.omitted).sum();
            commands[middle.start].omitted += omitted;
        }
        self.reindex();
    }

    /// Forgets the queues that were used longest ago.
    #[cold]
    fn forget_old_queues(&mut self) {
        let last_use = |queue: &QueueState| queue.commands.back().map_or(0, |command| command.start);
        let mut uses: Vec<_> = self.queues.values().map(last_use).collect();
        let limit = *uses.select_nth_unstable(MAX_OTHERS / 4).1;
        self.queues.retain(|_, queue| last_use(queue) > limit);
        self.allow_for_gaps(limit);
        self.reindex();
    }

    fn reindex(&mut self) {
        let commands = || self.queues.values().flat_map(|queue| &queue.commands);
        self.by_event = commands().filter_map(|command| Some((command.event?, command.place()))).collect();
        self.len = commands().count();
    }
}

/// In a call that makes or queues a command buffer.
fn first_queue(call: &Call<'_>) -> Option<Object> {
    call.input(param::queues).items().next()?.object()
}
