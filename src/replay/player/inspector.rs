//! What `--find-nan`, `diff` and `extract` get to see of a replay.

use OpenCL::driver::client::Client;
use OpenCL::driver::storage::transfer_queue::TransferQueue;
use OpenCL::model::Kernel;

use super::host::Addresses;
use super::memory::{ReplayModel, StorageRef, Unwritten, name};
use crate::recording::Data;
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::{Ending, Stop};
use crate::replay::values::{Element, Rules};

/// Looks at a replay's launches, to answer a question about them.
pub trait Inspector {
    /// Whether memory that the capture has zeroed stays as the driver gives it, so that checks see it as unwritten.
    fn leaves_memory_unwritten(&self) -> bool {
        false
    }

    /// Whether it has an answer even if the replay crashes where the program did not.
    fn can_use_a_crash(&self) -> bool {
        false
    }

    /// Called before each call is replayed. It can have the replay wait for the commands so far.
    fn before_call(&mut self, _captured: &CapturedCall, _finish_commands: &mut dyn FnMut()) -> Result<(), Stop> {
        Ok(())
    }

    /// Called after each call has been replayed.
    fn called(&mut self, _captured: &CapturedCall, _model: &ReplayModel) {}

    /// Whether to look at this launch.
    fn wants(&self, _captured: &CapturedCall) -> bool {
        true
    }

    fn before(&mut self, _launch: &Launch<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop>;

    fn read(&mut self, _reading: &ReadBack<'_>) {}

    /// Gives the answer for a capture that has been replayed to its end. A search that found nothing has no
    /// answer if it has `missed` a launch.
    fn end(&mut self, devices: &str, missed: bool) -> Ending;
}

/// Bytes of a known type that the program gets to see.
pub struct ReadBack<'a> {
    /// The call that gives them, and the name of their storage.
    pub title: String,
    pub source: String,
    pub element: Element,
    /// Whether the storage held anything but zeros before it was written.
    pub was_unwritten: bool,
    pub bytes: &'a dyn Fn() -> Vec<u8>,
}

/// A launch that is about to run, or has just finished. Nothing that could change its operands is running.
pub struct Launch<'a> {
    pub captured: &'a CapturedCall,
    pub kernel: &'a Kernel,
    pub operands: Vec<Operand>,
    pub data: &'a Data,
    /// For the handles among its arguments.
    pub client: Client<'a>,
    pub model: &'a ReplayModel,
    pub addresses: &'a Addresses,
    pub rules: &'a Rules,
    /// The one that runs it, and the titles of all that the replay uses.
    pub device: u64,
    pub devices: String,
    pub(super) transfer_queue: Option<TransferQueue<'a>>,
}

pub struct Operand {
    pub place: u64,
    pub storage: StorageRef,
    pub offset: u64,
    pub is_output: bool,
    /// `None` where the driver did not tell the type, or it is one of the kernel's own.
    pub element: Option<Element>,
    /// As in `argument 2 (global float *y), buffer#3`.
    pub title: String,
    pub type_name: String,
}

impl Launch<'_> {
    pub fn read(&self, storage: &StorageRef) -> Result<Vec<u8>, String> {
        let load = |(offset, len)| self.transfer_queue.as_ref()?.read(storage, offset, len);
        let loads = TransferQueue::chunks(storage).map(load).collect::<Option<Vec<_>>>();
        Ok(loads.ok_or_else(|| format!("{} cannot be read at {}", name(storage), self.captured.title()))?.concat())
    }

    /// What the storage held before anything wrote to it, if it was ever used in that state.
    pub fn unwritten(&self, storage: &StorageRef) -> Result<Option<Vec<u8>>, String> {
        let root = storage.root();
        let whole = match &*root.state.unwritten.borrow() {
            Some(Unwritten::Filled(byte)) => return Ok(Some(vec![*byte; storage.size as usize])),
            Some(Unwritten::Kept(content)) => self.data.whole(content)?,
            None => return Ok(None),
        };
        Ok(whole.get(storage.offset as usize..).and_then(|rest| rest.get(..storage.size as usize)).map(<[u8]>::to_vec))
    }

    /// Whether the operand's declaration leaves open what its bytes are.
    pub fn is_untyped(&self, operand: &Operand) -> bool {
        operand.element.is_none() || self.rules.is_plain_bytes(&operand.type_name)
    }

    /// What an argument is made of, or points to.
    pub fn element(&self, index: usize) -> Option<Element> {
        self.rules.element(self.captured.argument_type(index as u64), None)
    }

    /// Whether the kernel's program has variables that last from one launch to the next, as far as the driver tells.
    pub fn has_global_variables(&self) -> bool {
        let program = self.kernel.program.as_ref().and_then(|it| self.model.state(it.object));
        program.is_some_and(|program| self.client.has_global_variables(program.raw, self.device))
    }
}
