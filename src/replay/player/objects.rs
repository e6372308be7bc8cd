//! The replay's own handle for each of the capture's objects. Only a live one is ever given to the driver.

use OpenCL::api::{Effect, Kind, Role, cl, id, param};
use OpenCL::model::{Entry, Key, reference_function};
use OpenCL::trace::{Object, Value};

use super::marshal::Arguments;
use super::memory::{Handle, ReplayModel, StorageRef};
use super::{Player, Prepared};
use crate::replay::captured_call::CapturedCall;

/// The handle of an object that is passed as one of this kind.
pub fn handle(model: &ReplayModel, object: Object, kind: Kind) -> Result<u64, String> {
    match model.state(object) {
        _ if object.kind.family() != kind.family() => Err(format!("it passes {object} as a {}", kind.noun())),
        Some(Handle { raw: 0, .. }) => Err(format!("it uses {object}, which a failed call returned")),
        Some(handle) => Ok(handle.raw),
        None => Err(format!("it uses {object}, which was released, or was not created by a successful captured call")),
    }
}

impl Player<'_> {
    pub(super) fn handle(&self, object: Object) -> Result<u64, String> {
        handle(&self.model, object, object.kind)
    }

    pub(super) fn platform_of(&self, object: Object) -> Option<u64> {
        self.platforms.get(&self.model.get(object)?.context.unwrap_or(object)).copied()
    }

    /// The driver does not get these calls. The replay has one reference to each object, until the model removes it.
    pub(super) fn count_reference(&mut self, captured: &CapturedCall, object: Object) -> Result<(), String> {
        let is_release = captured.function.effect == Effect::Release;
        match self.model.get(object).map(|entry| entry.references) {
            None if self.failed_results.contains(&object) => return Ok(()),
            None | Some(0) if is_release => return Err(format!("it releases {object} once too often")),
            None => return self.handle(object).map(drop),
            // Nothing can wait for a queue's commands once it is gone.
            Some(1) if is_release && object.kind == Kind::Queue && !self.finish(object) => _ = self.model.hold(object),
            Some(_) => {}
        }
        let removed = self.model.apply(&captured.call()).removed;
        self.release(removed);
        Ok(())
    }

    /// Gives up the replay's references to what the model has removed.
    pub(super) fn release(&mut self, removed: Vec<(Key, Entry<Handle>)>) {
        for (key, entry) in removed {
            let object = match key {
                Key::Object(object) => object,
                Key::Allocation(start) => {
                    self.addresses.remove(start);
                    continue;
                }
            };
            self.platforms.remove(&object);
            if let Some(release) = reference_function(Effect::Release, object.kind).filter(|_| entry.state.raw != 0) {
                // SAFETY: the reference is the replay's own, and the handle is forgotten.
                unsafe { self.setup.driver.call(release.id, &[entry.state.raw]) };
            }
        }
    }

    /// Gives the model a call that the driver has had, and the handles of what it created. Gives the storage among those.
    pub(super) fn update_model(&mut self, prepared: &Prepared, result: u64) -> Option<StorageRef> {
        let Prepared { captured, arguments, .. } = prepared;
        let call = captured.call();
        let changes = self.model.apply(&call);
        self.release(changes.removed);

        let (mut outputs, mut storage) = (self.created_outputs(arguments, result), None);
        for key in changes.created {
            let raw = match key.object().filter(|&object| call.result() != Value::Object(object)) {
                Some(object) => {
                    // Drivers list a program's kernels in different orders.
                    let wanted = call.describe(object).map(|kernel| &kernel.name);
                    let at = outputs.iter().position(|&it| wanted.is_none() || self.kernel_name(it).as_ref() == wanted);
                    at.map_or(0, |at| outputs.remove(at))
                }
                None => result,
            };
            self.model.state_mut(key)?.raw = raw;
            storage = self.model.add_storage(key, raw, arguments.get(param::context), captured.number);
            match (key, &storage) {
                (Key::Allocation(start), Some(storage)) => self.addresses.add(start, raw, storage.size),
                (Key::Object(object @ Object { kind: Kind::Context | Kind::Device, .. }), _) => {
                    self.platforms.insert(object, prepared.platform);
                }
                _ => {}
            }
        }
        storage
    }

    /// The new handles that the driver has written to the call's outputs.
    fn created_outputs(&self, arguments: &Arguments, result: u64) -> Vec<u64> {
        let written = arguments.function.params.iter().filter_map(|param| match param.role {
            Role::Out { creates: true, .. } => arguments.words(param.id, 1),
            Role::OutArray { creates: true, len, .. } => arguments.words(param.id, arguments.count(len)),
            _ => None,
        });
        written.flatten().filter(|&handle| handle != 0 && arguments.succeeded(result)).collect()
    }

    fn kernel_name(&self, kernel: u64) -> Option<String> {
        self.client.string(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_FUNCTION_NAME.into()])
    }
}
