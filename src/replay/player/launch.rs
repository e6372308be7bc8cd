//! Looks at a launch's memory before and after it runs.

use std::rc::Rc;

use OpenCL::api::{cl, id};
use OpenCL::driver::ask::Asker;
use OpenCL::driver::inventory::{Argument, Courier, Form, INDIRECT};
use OpenCL::trace::Object;
use OpenCL::trace::note::Note;

use super::calls::Prepared;
use super::{Mark, Player, Stop, Stored, Unwritten, gates, name, set_element};
use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::Data;
use crate::replay::Ending;
use crate::replay::script::Made;
use crate::replay::values::Element;

/// Looks at a replay's launches, to answer a question about them.
pub trait Inspector {
    /// Whether it has an answer even if the replay crashes where the program did not.
    fn can_use_a_crash(&self) -> bool {
        false
    }

    /// Takes every call, once it is made.
    fn called(&mut self, _made: &Rc<Made>) {}

    /// Whether to look at this launch. One that `is_gated` cannot be: its queue has a command that waits for a user event.
    fn wants(&mut self, made: &Made, is_gated: bool) -> Result<bool, Stop>;

    fn before(&mut self, _launch: &Launch<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop>;

    fn read(&mut self, _reading: &Reading<'_>) {}

    /// Gives the answer for a capture that has been replayed to its end.
    fn end(&mut self, devices: &str) -> Ending;
}

/// A search that found nothing, but could not look at every launch, has no answer. This line says so.
pub fn unseen_launches(gated: u64) -> Option<String> {
    let launches = counted(gated, "launch");
    (gated > 0).then(|| format!("  {launches} could not be looked at, since the queue waited for a user event"))
}

/// Bytes of a known type that the program gets to see.
pub struct Reading<'a> {
    /// The call that gives them, and the name of their storage.
    pub title: String,
    pub source: String,
    pub element: Element,
    /// Whether the storage was used before all of it had been written.
    pub was_unwritten: bool,
    pub bytes: &'a dyn Fn() -> Vec<u8>,
}

/// Nothing that could change its operands is running.
pub struct Launch<'a> {
    pub made: &'a Made,
    pub operands: Vec<Operand>,
    pub data: &'a Data,
    /// For the handles among its arguments.
    pub asker: Asker<'a>,
    queue: u64,
    kernel: u64,
    player: &'a Player<'a>,
    courier: Option<Courier<'a>>,
}

pub struct Operand {
    pub place: u64,
    pub storage: Stored,
    pub offset: u64,
    pub is_output: bool,
    /// `None` where the driver did not tell the type, or it is one of the kernel's own.
    pub element: Option<Element>,
    /// As in `argument 2 (global float *y), buffer#3`.
    pub title: String,
    pub type_name: String,
}

impl Launch<'_> {
    pub fn read(&self, storage: &Stored) -> Result<Vec<u8>, String> {
        let load = |(offset, len)| self.courier.as_ref()?.read(storage, offset, len);
        let loads = Courier::loads(storage).map(load).collect::<Option<Vec<_>>>();
        Ok(loads.ok_or_else(|| format!("{} cannot be read at {}", name(storage), self.made.title()))?.concat())
    }

    /// As [`Self::read`], with the capture's addresses in place of the replay's.
    pub fn read_as_captured(&self, storage: &Stored) -> Result<Vec<u8>, String> {
        let mut bytes = self.read(storage)?;
        self.player.addresses.restore(&mut bytes);
        Ok(bytes)
    }

    /// What the storage held before anything wrote to it, if it was ever used in that state.
    pub fn unwritten(&self, storage: &Stored) -> Result<Option<Vec<u8>>, String> {
        let Some((parent, offset)) = &storage.parent else {
            return match &*storage.state.unwritten.borrow() {
                Some(Unwritten::Filled(byte)) => Ok(Some(vec![*byte; storage.size as usize])),
                Some(Unwritten::Kept(content)) => self.data.whole(content).map(Some),
                None => Ok(None),
            };
        };
        let part = |whole: Vec<u8>| Some(whole.get(*offset as usize..)?.get(..storage.size as usize)?.to_vec());
        Ok(self.unwritten(parent)?.and_then(part))
    }

    pub fn holds_pointers(&self, bytes: &[u8]) -> bool {
        self.player.addresses.is_among(bytes)
    }

    pub fn arguments(&self) -> impl Iterator<Item = (u64, &Argument<Mark>)> {
        self.player.inventory.arguments(self.kernel)
    }

    /// What an argument is made of, or points to.
    pub fn element(&self, index: u64) -> Option<Element> {
        self.player.rules.element(type_name(self.made, index), None)
    }

    /// The capture's name for a live handle.
    pub fn object(&self, handle: u64) -> Option<Object> {
        self.player.objects.find(handle)
    }

    fn device(&self) -> Option<u64> {
        self.asker.number::<usize>(id::clGetCommandQueueInfo, &[self.queue, cl::CL_QUEUE_DEVICE.into()])
    }

    pub fn device_name(&self) -> String {
        let name =
            self.device().and_then(|it| self.asker.string(id::clGetDeviceInfo, &[it, cl::CL_DEVICE_NAME.into()]));
        name.unwrap_or_default()
    }

    /// Whether the kernel's program has variables that last from one launch to the next, as far as the driver tells.
    pub fn has_global_variables(&self) -> bool {
        let size = || {
            let program =
                self.asker.number::<usize>(id::clGetKernelInfo, &[self.kernel, cl::CL_KERNEL_PROGRAM.into()])?;
            let question = [program, self.device()?, cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE.into()];
            self.asker.number::<usize>(id::clGetProgramBuildInfo, &question)
        };
        size().is_some_and(|size| size > 0)
    }

    pub fn device_titles(&self) -> String {
        self.player.device_titles()
    }
}

impl Player<'_> {
    /// Gives whether an inspector looks at this call.
    pub(super) fn before_launch(&mut self, made: &Made, prepared: &Prepared) -> Result<bool, Stop> {
        let is_a_launch = made.launch.is_some() && !made.has_failed();
        let Some(inspector) = self.inspector.as_mut().filter(|_| is_a_launch) else { return Ok(false) };
        // An out-of-order queue cannot be waited for while any of its commands is held back.
        let is_queue_shut = prepared.queue.is_some_and(|queue| self.gates.is_shut(self.gates.of(queue)));
        if !inspector.wants(made, !prepared.gate.is_empty() || is_queue_shut)? {
            return Ok(false);
        }
        gates::awaited(&made.call()).for_each(|event| self.wait_for(event));
        self.inspect(made, prepared, |inspector, launch| inspector.before(launch)).map(|()| true)
    }

    pub(super) fn after_launch(
        &mut self,
        made: &Rc<Made>,
        prepared: &Prepared,
        is_inspected: bool,
    ) -> Result<(), Stop> {
        if made.launch.is_none() {
            return Ok(());
        }
        for operand in self.inventory.operands(prepared.arguments.args[1]) {
            if operand.is_output(made.kernel().map(|kernel| &**kernel)) {
                let element = self.rules.element(type_name(made, operand.place), operand.storage.image());
                operand.storage.root().state.writer.replace(Some(made.clone()));
                set_element(&operand.storage, element);
            }
        }
        let has_outputs = made.notes.iter().any(|note| matches!(note, Note::Output { .. }));
        if has_outputs && self.compares() && prepared.queue.is_some_and(|queue| self.finish(queue)) {
            self.check_outputs(&self.launch(made, prepared))?;
            self.tally.outputs += 1;
        }
        if is_inspected { self.inspect(made, prepared, |inspector, launch| inspector.after(launch)) } else { Ok(()) }
    }

    fn check_outputs(&self, launch: &Launch<'_>) -> Result<(), Stop> {
        for note in &launch.made.notes {
            let Note::Output { place, content } = note else { continue };
            let operand = launch.operands.iter().find(|it| it.place == *place && it.storage.size == content.len);
            let operand =
                operand.ok_or_else(|| format!("the captured outputs of {} do not fit it", launch.made.title()))?;
            let bytes = launch.read(&operand.storage)?;
            let details = self.compare(content, operand.element, |offset, len| Ok(bytes[offset..][..len].into()))?;
            if !details.is_empty() {
                let head =
                    format!("{} leaves other values than in the capture in {}", launch.made.title(), operand.title);
                return Err(Stop::Differs([vec![head, launch.made.line()], details].concat()));
            }
        }
        Ok(())
    }

    fn inspect(
        &mut self,
        made: &Made,
        prepared: &Prepared,
        look: impl FnOnce(&mut dyn Inspector, &Launch<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.settle();
        let Some(mut inspector) = self.inspector.take() else { return Ok(()) };
        let outcome = look(inspector.as_mut(), &self.launch(made, prepared));
        self.inspector = Some(inspector);
        outcome
    }

    fn launch<'b>(&'b self, made: &'b Made, prepared: &Prepared) -> Launch<'b> {
        let [queue, kernel, ..] = prepared.arguments.args;
        let described = made.kernel().map(|kernel| &**kernel);
        let operands =
            self.inventory.operands(kernel).into_iter().filter(|operand| operand.storage.form != Form::Opaque);
        let operand = |it: OpenCL::driver::inventory::Operand<Mark>| {
            let declared =
                described.and_then(|kernel| kernel.arguments.get(it.place as usize).filter(|_| it.place < INDIRECT));
            let title = match declared {
                Some(declared) => {
                    format!("argument {} ({}), {}", it.place, plain(&declared.declaration()), name(&it.storage))
                }
                None if it.place < INDIRECT => format!("argument {}, {}", it.place, name(&it.storage)),
                None => name(&it.storage),
            };
            let (type_name, is_output) = (type_name(made, it.place).to_owned(), it.is_output(described));
            let element = self.rules.element(&type_name, it.storage.image());
            Operand { place: it.place, storage: it.storage, offset: it.offset, is_output, element, title, type_name }
        };
        let operands: Vec<_> = operands.map(operand).collect();
        // SAFETY: the queue is alive, and so are the operands and their context.
        let courier = operands
            .first()
            .and_then(|it| unsafe { Courier::new(self.driver, self.memory, (it.storage.context, queue), None) });
        Launch { made, operands, data: self.data, asker: self.asker, queue, kernel, player: self, courier }
    }
}

fn type_name(made: &Made, place: u64) -> &str {
    let declared = made.kernel().and_then(|kernel| kernel.arguments.get(usize::try_from(place).ok()?));
    declared.map_or("", |declared| &declared.type_name)
}
