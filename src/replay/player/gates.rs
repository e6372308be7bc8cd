//! Which commands wait for a user event that is not set yet. Replay has one thread, and must never wait for those.

use std::collections::{HashMap, HashSet};

use OpenCL::api::id;
use OpenCL::trace::{Call, Object, Value};

/// The user events that something waits for, directly or not.
pub type Gate = Vec<Object>;

#[derive(Default)]
pub struct Gates {
    unset: HashSet<Object>,
    /// For an event, its command's. For a queue, those of all its commands.
    gates: HashMap<Object, Gate>,
    /// For a queue that is out of order, those that its barriers put before every later command.
    barriers: HashMap<Object, Gate>,
}

impl Gates {
    pub fn add(&mut self, user_event: Object) {
        self.unset.insert(user_event);
        self.gates.insert(user_event, vec![user_event]);
    }

    pub fn set(&mut self, user_event: Object) {
        self.unset.remove(&user_event);
        for gates in [&mut self.gates, &mut self.barriers] {
            gates.retain(|_, gate| gate.iter().any(|event| self.unset.contains(event)));
        }
    }

    pub fn are_all_open(&self) -> bool {
        self.unset.is_empty()
    }

    pub fn is_shut(&self, gate: &[Object]) -> bool {
        gate.iter().any(|event| self.unset.contains(event))
    }

    /// Of an event or a queue.
    pub fn of(&self, object: Object) -> &[Object] {
        self.gates.get(&object).map_or(&[], Vec::as_slice)
    }

    /// Of a command that is about to be queued.
    pub fn of_command(&self, call: &Call<'_>, queue: Object, is_ordered: bool) -> Gate {
        let awaited: Vec<_> = awaited(call).collect();
        let awaits_all =
            is_ordered || awaited.is_empty() && ["Marker", "Barrier"].iter().any(|it| call.function.name.contains(it));
        let earlier = if awaits_all { self.gates.get(&queue) } else { self.barriers.get(&queue) };
        let mut gate = earlier.cloned().unwrap_or_default();
        awaited.into_iter().for_each(|event| join(&mut gate, self.of(event)));
        gate.retain(|event| self.unset.contains(event));
        gate
    }

    pub fn queued(&mut self, call: &Call<'_>, queue: Object, gate: &[Object]) {
        if gate.is_empty() {
            return;
        }
        let event = call.function.param("event").and_then(|event| call.output(event).object());
        event.into_iter().chain([queue]).for_each(|object| join(self.gates.entry(object).or_default(), gate));
        if matches!(
            call.function.id,
            id::clEnqueueBarrier | id::clEnqueueBarrierWithWaitList | id::clEnqueueWaitForEvents
        ) {
            join(self.barriers.entry(queue).or_default(), gate);
        }
    }
}

/// The events in a call's wait list.
pub fn awaited<'a>(call: &Call<'a>) -> impl Iterator<Item = Object> + use<'a> {
    ["event_wait_list", "event_list"]
        .map(|name| call.input(name).items())
        .into_iter()
        .flatten()
        .filter_map(Value::object)
}

fn join(gate: &mut Gate, more: &[Object]) {
    gate.extend(more);
    gate.sort_unstable();
    gate.dedup();
}
