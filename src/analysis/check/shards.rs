//! Lets threads check their kernel launches in parallel.
//!
//! Setting an argument, or launching a kernel on an in-order queue without events, involves only that kernel, its
//! arguments and the queue. Those objects can be moved to a shard: a second [`Checker`], with its own lock, that runs
//! the same checks. Before any other call is checked, every shard must be [merged](Checker::merge) back.

use super::arguments::expected_handle;
use super::state::{Checker, Tracked};
use crate::api::{Effect, Function};
use crate::model::{Argument, Detail, Entry};
use crate::trace::{Call, Object, Value};

pub fn can_run_in_shard(function: &Function) -> bool {
    matches!(function.effect, Effect::SetArgument | Effect::Launch)
}

/// Calls `find` for each object that checking the call involves. `None` if one is missing, or if it involves more.
#[inline]
fn find_objects<'a>(call: &Call<'_>, mut find: impl FnMut(Object) -> Option<&'a Entry<Tracked>>) -> Option<()> {
    let subject = find(call.subject()?)?;
    let kernel = call.launched().map(&mut find);
    let mut find_with_root = |object: Object| match &find(object)?.detail {
        Detail::Memory(memory) if memory.view_of.is_some() => find(memory.root.object()?).map(drop),
        _ => Some(()),
    };
    match (call.function.effect, &subject.detail) {
        (Effect::SetArgument, Detail::Kernel(kernel)) => match call.argument_set()? {
            (.., Some(Value::Object(object))) => find_with_root(object),
            // Bytes in place of a handle may be the address of SVM.
            (index, _, Some(Value::Bytes(_))) if expected_handle(kernel, index as usize).is_some() => None,
            _ => Some(()),
        },
        (Effect::Launch, Detail::Queue(queue)) if queue.is_in_order() => {
            let has_events = call.inputs.skip(call.function.wait_list?.into()).any(|it| !matches!(it, Value::NULL));
            let Detail::Kernel(kernel) = &kernel.filter(|_| !has_events)??.detail else { return None };
            kernel.set_arguments().try_for_each(|(_, argument)| match *argument {
                Argument::Object(object) => find_with_root(object),
                Argument::Pointer(_) => None,
                _ => Some(()),
            })
        }
        _ => None,
    }
}

impl Checker {
    /// Whether this checker can check the call without the objects that other checkers hold.
    #[inline]
    pub fn has_objects_of(&self, call: &Call<'_>) -> bool {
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
        self.model.move_to(&mut shard.model, &objects);
        shard.conditions = self.conditions;
        !shard.model.pending().is_full()
    }

    /// Takes back all that a shard holds.
    pub fn merge(&mut self, shard: &mut Self) {
        self.model.merge(&mut shard.model);
        self.activity.counts += std::mem::take(&mut shard.activity.counts);
        self.activity.open.append(&mut shard.activity.open);
        for (command, work) in shard.activity.launches.drain(..) {
            self.activity.add_launch(command, work, self.model.pending());
        }
    }
}
