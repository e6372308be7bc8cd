//! Lets threads check their kernel launches in parallel.
//!
//! Setting an argument, or launching a kernel on an in-order queue without events, involves only that kernel, its
//! arguments and the queue. Those objects can be moved to a shard: a second [`Checker`], with its own lock, that runs
//! the same checks. Before any other call is checked, every shard must be [merged](Checker::merge) back.

use super::arguments::{expected_handle, fits};
use super::state::{Checker, Tracked};
use crate::api::{Effect, Function};
use crate::model::{Argument, Detail, Entry};
use crate::trace::{Call, Object, Value};

pub fn can_run_in_shard(function: &Function) -> bool {
    matches!(function.effect, Effect::SetArgument | Effect::Launch)
}

/// Calls `find` for each object that checking the call involves. `None` if one is missing, or the call is not plain.
#[inline(always)]
fn find_objects<'a>(call: &Call<'_>, mut find: impl FnMut(Object) -> Option<&'a Entry<Tracked>>) -> Option<()> {
    let is_held = |entry: &&Entry<Tracked>| entry.references > 0;
    let subject = find(call.subject().filter(|_| can_run_in_shard(call.function))?).filter(is_held)?;
    let kernel = call.launched().and_then(&mut find).filter(is_held);
    let mut find_with_root = |object: Object| match &find(object).filter(is_held)?.detail {
        Detail::Memory(memory) if memory.view_of.is_some() => find(memory.root.object()?).map(drop),
        _ => Some(()),
    };
    match (call.function.effect, &subject.detail) {
        (Effect::SetArgument, Detail::Kernel(kernel)) => {
            let (index, _, value) = call.argument_set()?;
            match (value, expected_handle(kernel, index as usize)) {
                (Some(Value::Object(it)), wanted) if wanted.is_none_or(|kind| fits(it, kind)) => find_with_root(it),
                // Bytes in place of a handle may be the address of SVM.
                (Some(Value::Object(_) | Value::Bytes(_)), Some(_)) => None,
                _ => Some(()),
            }
        }
        (Effect::Launch, Detail::Queue(queue)) if queue.is_in_order() => {
            // The length of the wait list, the list, and the place for an event.
            let mut events = call.inputs;
            events.pass(usize::from(call.function.wait_list?) - 1)?;
            let has_events = events.as_bytes() != [0; 3];
            let Detail::Kernel(kernel) = &kernel.filter(|_| !has_events)?.detail else { return None };
            for argument in kernel.arguments.iter().flatten() {
                match *argument {
                    Argument::Object(object) => find_with_root(object)?,
                    Argument::Pointer(_) => return None,
                    _ => {}
                }
            }
            Some(())
        }
        _ => None,
    }
}

impl Checker {
    /// Whether the call is one that a shard can check, this checker has all its objects, the program holds them, and
    /// they are of the right kinds. Most calls are.
    #[inline(always)]
    pub fn is_plain(&self, call: &Call<'_>) -> bool {
        !self.model.pending().is_full() && find_objects(call, |object| self.model.get(object)).is_some()
    }

    /// Moves the objects of a call to `shard`. Returns whether the shard can check the call now.
    pub fn move_objects_of(&mut self, call: &Call<'_>, shard: &mut Self) -> bool {
        let mut objects = Vec::new();
        let find =
            |object| shard.model.get(object).or_else(|| self.model.get(object).inspect(|_| objects.push(object)));
        // A shard does not know which user events hold back its queues.
        if self.model.has_unset_user_events() || find_objects(call, find).is_none() {
            return false;
        }
        if objects.iter().any(|&object| self.unwritten.follows(object.into())) {
            return false;
        }
        self.model.move_to(&mut shard.model, &objects);
        shard.conditions = self.conditions;
        !shard.model.pending().is_full()
    }

    /// Takes back all that a shard holds.
    pub fn merge(&mut self, shard: &mut Self) {
        self.model.merge(&mut shard.model);
        self.suspected_races.merge(&mut shard.suspected_races);
        self.activity.counts += std::mem::take(&mut shard.activity.counts);
        self.activity.open.append(&mut shard.activity.open);
        for (command, work) in shard.activity.launches.drain(..) {
            self.activity.add_launch(command, work, self.model.pending());
        }
    }
}
