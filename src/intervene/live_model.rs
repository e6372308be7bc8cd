//! A [`Model`] that an intervention keeps up to date with the calls that pass it.

use std::sync::Arc;

use super::{Invocation, Next, Tracer};
use crate::api::{Args, Function, Kind};
use crate::model::{Changes, Model, Scope};
use crate::os::lock::Lock;
use crate::trace::{Call, Exit, Kernel, Object, Process, Values, Writer};

/// A call as a recording would hold it, with the arguments that one intervention sees. No value is cut.
pub struct EncodedCall {
    pub function: &'static Function,
    pub inputs: Writer,
    /// `None` until the call returns.
    pub exit: Option<Writer>,
    /// Those that it has made.
    pub kernels: Vec<Arc<Kernel>>,
}

impl EncodedCall {
    pub fn as_call(&self) -> Call<'_> {
        let exit = self.exit.as_ref().map(|exit| Exit { end: 0, values: Values::new(exit.since(0)) });
        let (function, inputs, kernels) = (self.function, Values::new(self.inputs.since(0)), &self.kernels);
        Call { function, process: Process::default(), thread: 0, start: 0, inputs, exit, kernels }
    }
}

pub struct LiveModel<T: 'static = ()> {
    model: &'static Lock<Model<T>>,
    scope: Scope,
    tracer: &'static dyn Tracer,
}

impl<T: Default + Send> LiveModel<T> {
    /// It lasts as long as the process. The intervention must want every function that it [follows](Self::follows).
    pub fn new(kinds: &[Kind], tracer: &'static dyn Tracer) -> Self {
        let scope = Scope::of(kinds);
        Self { model: Box::leak(Box::new(Lock::new(Model::new(scope.clone())))), scope, tracer }
    }

    pub fn follows(&self, function: &Function) -> bool {
        self.scope.includes(function)
    }

    /// `work` runs under a [`Lock`], so it must not call the driver or the tracer.
    pub fn with<R>(&self, work: impl FnOnce(&mut Model<T>) -> R) -> R {
        self.model.with(work)
    }

    /// The name by which the model knows a handle.
    pub fn object(&self, handle: u64) -> Option<Object> {
        self.tracer.object(handle)
    }

    /// Runs `work` on the state of the object with this handle, if the model has it.
    pub fn with_state<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let object = self.object(handle)?;
        self.with(|model| model.state_mut(object).map(work))
    }

    /// As [`Self::run`], but the driver gets `args`. The model still sees the call's own arguments.
    ///
    /// # Safety
    /// As there, and as [`Next::run`].
    pub unsafe fn send<R>(
        &self,
        call: &Invocation<'_>,
        args: &Args,
        next: Next<'_>,
        then: impl FnOnce(&mut Model<T>, Changes<T>) -> R,
    ) -> (u64, R) {
        // SAFETY: as the caller vouches.
        unsafe { self.run(&Invocation { args, ..*call }, self.encode(call), next, then) }
    }

    /// Encodes the call, without telling the model of it yet.
    pub fn encode(&self, call: &Invocation<'_>) -> EncodedCall {
        self.tracer.encode_entry(call)
    }

    /// Sends the call on, and tells the model of it. `then` sees the model just after that, under the same lock.
    ///
    /// # Safety
    /// As [`super::Intervention::around`].
    pub unsafe fn run<R>(
        &self,
        call: &Invocation<'_>,
        mut encoded: EncodedCall,
        next: Next<'_>,
        then: impl FnOnce(&mut Model<T>, Changes<T>) -> R,
    ) -> (u64, R) {
        self.with(|model| model.entered(&encoded.as_call()));
        // SAFETY: the program's own arguments, and what the driver has just returned for them.
        let result = unsafe {
            let result = next.run(call.args);
            self.tracer.encode_exit(call, result, &mut encoded);
            result
        };
        let outcome = self.with(|model| {
            let changes = model.returned(&encoded.as_call());
            then(model, changes)
        });
        (result, outcome)
    }
}
