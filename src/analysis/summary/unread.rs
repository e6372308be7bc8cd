//! Finds one process's buffers and images that were written, and that nothing read.
//!
//! Whatever else names an object counts as a read, so a kernel's argument does, and so does a view.

use super::evidence::{AvoidableCalls, Case};
use crate::analysis::recent::Recent;
use crate::analysis::transfer::{Direction, Transfer};
use crate::api::{Class, Effect, Kind, Returns, cl, param};
use crate::model::Model;
use crate::trace::{Call, Command, NumberMap, Object, Value};

#[derive(Default)]
pub struct Unread {
    /// The live objects that nothing has read so far.
    live: NumberMap<Object, Cost>,
    /// Those that have been reported. The times of their commands may still come.
    reported: Recent<Object, (), 16_384>,
}

#[derive(Default)]
struct Cost {
    bytes: u64,
    is_written: bool,
    calls: AvoidableCalls,
}

impl Unread {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    /// Takes a call that has allocated device memory, after `model` has. `case` has its time.
    pub fn created(&mut self, call: &Call<'_>, case: Case, model: &Model) -> Option<()> {
        let object = call.result().object().filter(|_| matches!(call.function.returns, Returns::Object(_)))?;
        let memory = model.memory(object)?;
        // Properties can share it with another API.
        call.input(param::properties).items().all(|key| key == Value::NULL).then(|| {
            let is_written = memory.flags & cl::CL_MEM_COPY_HOST_PTR != 0;
            let cost = self.live.entry(object).or_insert(Cost { bytes: memory.size, is_written, ..Cost::default() });
            cost.calls.add_time(Case { object: Some(object), ..case });
        })
    }

    /// Takes any call, after `model` has. `case` gives its own time.
    pub fn used(
        &mut self,
        call: &Call<'_>,
        case: impl Fn() -> Case,
        written: Option<Object>,
        model: &Model,
        to: &mut AvoidableCalls,
    ) {
        if call.function.is(Class::Query) || call.function.effect == Effect::Retain {
            return;
        }
        let named = call.inputs.flat_map(Value::flatten).filter_map(Value::object);
        for object in named.filter(|object| object.kind.family() == Kind::Memory) {
            let Some(cost) = self.live.get_mut(&object) else { continue };
            if written != Some(object) && call.function.effect != Effect::Release {
                self.live.remove(&object);
                continue;
            }
            cost.calls.add_time(Case { object: Some(object), ..case() });
            cost.is_written |= written.is_some();
            if model.get(object).is_none() {
                self.report(object, to);
            }
        }
    }

    pub fn ran(&mut self, process: usize, command: &Command<'_>, written: Object, to: &mut AvoidableCalls) {
        let case = Case::of(process, &command.call, Some(written), command.duration().saturating_mul(command.weight));
        match self.live.get_mut(&written) {
            _ if command.call.blocks() => {}
            Some(cost) => cost.calls.add_time(case),
            None => self.reported.get(&written).into_iter().for_each(|()| to.add_time(case)),
        }
    }

    pub fn exited(&mut self, to: &mut AvoidableCalls) {
        let mut objects = Vec::from_iter(self.live.keys().copied());
        objects.sort_unstable();
        objects.into_iter().for_each(|object| self.report(object, to));
    }

    fn report(&mut self, object: Object, to: &mut AvoidableCalls) {
        if let Some(cost) = self.live.remove(&object).filter(|cost| cost.is_written) {
            to.add_all(&cost.calls, cost.bytes);
            self.reported.insert(object, ());
        }
    }
}

/// The memory object that a transfer writes, unless it reads that too.
pub fn destination(call: &Call<'_>, transfer: Transfer) -> Option<Object> {
    let first = |names: [_; 2]| names.into_iter().find_map(|name| call.object(name));
    match transfer.direction {
        Direction::HostToDevice | Direction::Fill => first([param::buffer, param::image]),
        Direction::DeviceToDevice => first([param::dst_buffer, param::dst_image])
            .filter(|&written| Some(written) != first([param::src_buffer, param::src_image])),
        _ => None,
    }
}
