//! The replay's own handle for each of the capture's objects. Only a live one is ever given out.

use std::collections::HashMap;

use OpenCL::api::{FunctionId, Kind, id};
use OpenCL::trace::Object;

#[derive(Default)]
pub struct Objects(HashMap<Object, Live>);

struct Live {
    handle: u64,
    platform: u64,
    /// The program's. The replay has one of the driver's for them all.
    references: u64,
    /// Children and awaited callbacks. A program can get a released object back from those, so it is kept for them.
    holds: u64,
    parents: Vec<Object>,
}

/// An object that nothing needs any more, with the function that releases it.
pub struct Dead {
    pub handle: u64,
    pub release: FunctionId,
}

impl Objects {
    /// The handle of an object that is passed as one of this kind.
    pub fn handle(&self, object: Object, kind: Kind) -> Result<u64, String> {
        match self.0.get(&object) {
            _ if object.kind != kind && release(object.kind) != release(kind) => {
                Err(format!("it passes {object} as a {}", kind.noun()))
            }
            Some(Live { handle: 0, .. }) => Err(format!("it uses {object}, which came of a call that failed")),
            Some(live) => Ok(live.handle),
            None => Err(format!("it uses {object}, which was released, or was not made by a captured call")),
        }
    }

    pub fn platform(&self, object: Object) -> Option<u64> {
        Some(self.0.get(&object)?.platform)
    }

    pub fn find(&self, handle: u64) -> Option<Object> {
        self.0.iter().find(|(_, live)| live.handle == handle).map(|(object, _)| *object)
    }

    pub fn add(&mut self, object: Object, handle: u64, platform: u64, mut parents: Vec<Object>) {
        // The default device queue can be made again.
        if self.retain(object).is_err() {
            parents.retain(|&parent| self.hold(parent));
            self.0.insert(object, Live { handle, platform, references: 1, holds: 0, parents });
        }
    }

    /// A call can fail and still give an object. If replay leaves it out, the object can only be retained and released.
    pub fn add_unmade(&mut self, object: Object) {
        self.add(object, 0, 0, Vec::new());
    }

    /// The nearest of its ancestors that is of this kind.
    pub fn ancestor(&self, object: Object, kind: Kind) -> Option<Object> {
        let parents = || self.0.get(&object).into_iter().flat_map(|live| &live.parents);
        Some(object).filter(|object| object.kind == kind).or_else(|| parents().find_map(|&it| self.ancestor(it, kind)))
    }

    pub fn retain(&mut self, object: Object) -> Result<(), String> {
        if !self.0.contains_key(&object) {
            self.handle(object, object.kind)?;
        }
        self.0.entry(object).and_modify(|live| live.references += 1);
        Ok(())
    }

    pub fn is_last_reference(&self, object: Object) -> bool {
        self.0.get(&object).is_some_and(|live| live.references == 1)
    }

    /// Gives those that are now to be released, children first.
    pub fn release(&mut self, object: Object) -> Result<Vec<Dead>, String> {
        let live = self.0.get_mut(&object).filter(|live| live.references > 0);
        live.ok_or_else(|| format!("it releases {object} once too often"))?.references -= 1;
        Ok(self.sweep(object))
    }

    pub fn hold(&mut self, object: Object) -> bool {
        self.0.get_mut(&object).map(|live| live.holds += 1).is_some()
    }

    /// As [`Self::release`], for a hold.
    pub fn let_go(&mut self, object: Object) -> Vec<Dead> {
        self.0.entry(object).and_modify(|live| live.holds = live.holds.saturating_sub(1));
        self.sweep(object)
    }

    fn sweep(&mut self, object: Object) -> Vec<Dead> {
        let is_dead = self.0.get(&object).is_some_and(|live| live.references + live.holds == 0);
        let Some(Live { handle, parents, .. }) = is_dead.then(|| self.0.remove(&object)).flatten() else {
            return vec![];
        };
        let own = release(object.kind).filter(|_| handle != 0).map(|release| Dead { handle, release });
        own.into_iter().chain(parents.into_iter().flat_map(|parent| self.let_go(parent))).collect()
    }
}

fn release(kind: Kind) -> Option<FunctionId> {
    Some(match kind {
        Kind::Context => id::clReleaseContext,
        Kind::Queue => id::clReleaseCommandQueue,
        Kind::Memory | Kind::Buffer | Kind::Image | Kind::Pipe => id::clReleaseMemObject,
        Kind::Program => id::clReleaseProgram,
        Kind::Kernel => id::clReleaseKernel,
        Kind::Event => id::clReleaseEvent,
        Kind::Sampler => id::clReleaseSampler,
        Kind::Device => id::clReleaseDevice,
        _ => return None,
    })
}
