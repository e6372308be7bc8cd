//! Queues, events and user events: what each command waits for, and when the program learns that it has ended.

use super::{Changes, CommandId, Dependencies, Detail, Model, PendingCommands};
use crate::api::{Class, Effect, Function, Kind, cl, id, notices, param};
use crate::trace::{Call, Object, Value};

pub struct Queue {
    pub device: Option<Object>,
    /// Its `cl_command_queue_properties`, as the program asked for them.
    pub properties: u64,
    /// What its next command waits for.
    barrier: Dependencies,
    /// All its commands, if it is out of order.
    all: Dependencies,
}

/// A command that has just been queued.
pub struct Command {
    pub id: CommandId,
    /// They include the command itself.
    pub dependencies: Dependencies,
}

/// A user event that has not been set.
#[derive(Default)]
pub(super) struct UserEvent {
    /// The driver keeps an event alive for the commands that wait for it.
    is_awaited: bool,
    is_being_set: bool,
}

/// What a call or a callback tells the program about the end of its commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// The call has waited for all that it depends on, and for its own command if it has one.
    Waited,
    /// The command of this event has ended, well or not.
    Event(Object),
    /// Commands have ended, and it is not known which.
    Unknown,
}

impl Completion {
    /// Whether a call of the function can report that a command has ended, without queueing a command. See also `Function::blocking`.
    #[inline]
    pub fn may_be_reported_by(function: &Function) -> bool {
        function.effect == Effect::Wait
            || matches!(function.id, id::clGetEventInfo | id::clGetEventProfilingInfo | id::clMemBlockingFreeINTEL)
    }

    /// Takes a call that has returned, or a callback that has begun.
    pub fn reported_by(call: &Call<'_>) -> Option<Self> {
        let is_final = |status: Value<'_>| status.number().is_some_and(|status| status as i32 <= cl::CL_COMPLETE);
        let of_event = |has_ended: bool| has_ended.then(|| call.subject().map_or(Self::Unknown, Self::Event));
        match call.function.id {
            _ if call.blocks() => Some(if call.failed() { Self::Unknown } else { Self::Waited }),
            _ if call.failed() => None,
            id::clGetEventInfo => of_event(
                call.number(param::param_name) == u64::from(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
                    && is_final(call.written_to(param::param_value)),
            ),
            id::clGetEventProfilingInfo => of_event(true),
            id::clMemBlockingFreeINTEL => Some(Self::Unknown),
            id if id == notices::EVENT_STATUS.id => of_event(is_final(call.input(param::event_command_status))),
            id => [notices::DESTRUCTOR.id, notices::SVM_FREE.id].contains(&id).then_some(Self::Unknown),
        }
    }
}

impl Queue {
    pub(super) fn made_by(call: &Call<'_>) -> Self {
        let given = call.input(param::properties);
        let mut list = given.items();
        let mut pairs = std::iter::from_fn(|| Some((list.number()?, list.next()?)));
        let flags = pairs.find(|&(key, _)| key == u64::from(cl::CL_QUEUE_PROPERTIES)).map_or(given, |(_, flags)| flags);
        let (device, properties) = (call.object(param::device), flags.number().unwrap_or(0));
        Self { device, properties, barrier: Dependencies::default(), all: Dependencies::default() }
    }

    pub fn is_in_order(&self) -> bool {
        self.properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

impl<T> Model<T> {
    #[inline]
    pub fn queue(&self, queue: Object) -> Option<&Queue> {
        if let Detail::Queue(queue) = &self.get(queue)?.detail { Some(queue) } else { None }
    }

    /// What must have ended for the event to be complete.
    #[inline]
    pub fn event(&self, event: Object) -> Option<&Dependencies> {
        if let Detail::Event(dependencies) = &self.get(event)?.detail { Some(dependencies) } else { None }
    }

    pub fn pending(&self) -> &PendingCommands {
        &self.pending
    }

    /// Whether this is a user event that the program has not set.
    #[inline]
    pub fn is_unset(&self, event: Object) -> bool {
        self.user_events.get(&event).is_some_and(|user_event| !user_event.is_being_set)
    }

    pub fn has_unset_user_events(&self) -> bool {
        self.user_events.values().any(|user_event| !user_event.is_being_set)
    }

    /// Whether something with these dependencies cannot end until the program sets a user event.
    pub fn is_blocked(&self, dependencies: &Dependencies) -> bool {
        dependencies.user_events().iter().any(|&event| self.is_unset(event))
    }

    /// Whether a wait for this event, or for all commands of this queue, cannot end until a user event is set.
    pub fn waits_for_user_event(&self, object: Object) -> bool {
        self.event(object).is_some_and(|dependencies| self.is_blocked(dependencies))
            || self.queue(object).is_some_and(|queue| self.is_blocked(&queue.barrier) || self.is_blocked(&queue.all))
    }

    /// What a command or a wait that is about to be made comes after, and whether that is all of it.
    #[inline]
    pub fn dependencies_of(&self, call: &Call<'_>) -> (Dependencies, bool) {
        let (mut dependencies, mut is_complete, awaited) = (Dependencies::default(), true, call.wait_list());
        match call.subject().and_then(|queue| self.queue(queue)) {
            Some(queue) => {
                dependencies.join(&queue.barrier);
                if matches!(call.function.effect, Effect::Wait | Effect::Marker | Effect::Barrier) && awaited.is_empty()
                {
                    dependencies.join(&queue.all);
                }
            }
            None => is_complete = call.function.id == id::clWaitForEvents,
        }
        for event in awaited {
            match event.object().and_then(|event| self.event(event)) {
                Some(earlier) => dependencies.join(earlier),
                None => is_complete = false,
            }
        }
        dependencies.retain_user_events(|&event| self.is_unset(event));
        (dependencies, is_complete)
    }

    pub(super) fn new_event(&mut self, event: Object, call: &Call<'_>) -> Detail {
        if call.function.id != id::clCreateUserEvent {
            return Detail::None;
        }
        self.user_events.insert(event, UserEvent::default());
        Detail::Event(Dependencies::on_user_event(event))
    }

    pub(super) fn begin_setting_user_event(&mut self, call: &Call<'_>) {
        if let Some(user_event) = call.subject().and_then(|event| self.user_events.get_mut(&event)) {
            user_event.is_being_set = true;
        }
    }

    pub(super) fn end_setting_user_event(&mut self, call: &Call<'_>, changes: &mut Changes<T>) -> Option<()> {
        let event = call.subject()?;
        if call.failed() {
            return self.user_events.get_mut(&event).map(|user_event| user_event.is_being_set = false);
        }
        if self.user_events.remove(&event)?.is_awaited {
            self.resume_frees(changes);
            self.drop_holder(event, changes);
        }
        Some(())
    }

    #[inline]
    pub(super) fn follow_commands(&mut self, call: &Call<'_>, changes: &mut Changes<T>) {
        if call.function.id == id::clSetCommandQueueProperty && !call.failed() {
            self.set_queue_property(call);
        } else if !self.scope.has(Kind::Event) {
        } else if call.function.is(Class::Enqueue) && !call.failed() {
            let event = changes.created.first().and_then(|event| event.object());
            changes.queued = Some(self.enqueue(call, event));
        } else {
            self.learn_from(call);
        }
    }

    /// The function waits for the queue's commands when it changes their order.
    fn set_queue_property(&mut self, call: &Call<'_>) {
        let (flags, is_enabled) = (call.number(param::properties), call.number(param::enable) != 0);
        if let Some(Detail::Queue(queue)) = call.subject().and_then(|queue| Some(&mut self.get_mut(queue)?.detail)) {
            queue.properties = if is_enabled { queue.properties | flags } else { queue.properties & !flags };
            queue.barrier.join(&std::mem::take(&mut queue.all));
        }
    }

    #[inline]
    fn enqueue(&mut self, call: &Call<'_>, event: Option<Object>) -> Command {
        let (mut dependencies, is_complete) = self.dependencies_of(call);
        // What it waits for is not known, so it is taken to follow everything.
        if !is_complete || call.function.id == id::clEnqueueWaitSemaphoresKHR {
            self.pending.end_all();
        }
        for &awaited in dependencies.user_events() {
            if self.user_events.get_mut(&awaited).is_some_and(|it| !std::mem::replace(&mut it.is_awaited, true)) {
                self.hold(awaited);
            }
        }
        let subject = call.subject();
        let queue = subject.and_then(|queue| match &mut self.objects.get_mut(&queue)?.detail {
            Detail::Queue(queue) => Some(queue),
            _ => None,
        });
        let in_order = subject.filter(|_| queue.as_ref().is_some_and(|queue| queue.is_in_order()));
        let id = self.pending.add(&mut dependencies, in_order.map(|queue| queue.serial));
        if call.blocks() || !is_complete {
            self.pending.end(&dependencies);
        }
        if let Some(queue) = queue {
            if !queue.is_in_order() {
                self.pending.prune(&mut queue.all);
                queue.all.retain_user_events(|event| self.user_events.contains_key(event));
                queue.all.join(&dependencies);
            }
            if queue.is_in_order() || call.function.effect == Effect::Barrier {
                queue.barrier.clone_from(&dependencies);
            }
        }
        if let Some(entry) = event.and_then(|event| self.get_mut(event)) {
            entry.detail = Detail::Event(dependencies.clone());
        }
        Command { id, dependencies }
    }

    /// Takes what a call that queued no command, or a callback, tells about the end of commands.
    pub(super) fn learn_from(&mut self, call: &Call<'_>) {
        let ended = match Completion::reported_by(call) {
            None => return,
            Some(Completion::Waited) => Some(self.dependencies_of(call)).filter(|known| known.1).map(|known| known.0),
            Some(Completion::Event(event)) => self.event(event).cloned(),
            Some(Completion::Unknown) => None,
        };
        match ended {
            Some(ended) => self.pending.end(&ended),
            None => self.pending.end_all(),
        }
    }
}
