//! A [`Model`] that an intervention keeps up to date with the calls that pass it.

use std::sync::Arc;

use super::{Invocation, Next};
use crate::api::{Args, Function, Kind};
use crate::encode::{self, Encoder, details, objects};
use crate::model::{Changes, Model, Scope};
use crate::os::lock::Lock;
use crate::trace::{Call, Exit, Kernel, Process, Values, Writer};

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
    pub fn new(call: &Invocation<'_>) -> Self {
        let (function, mut inputs) = (call.function, Writer::default());
        encoder(&mut inputs, &mut Vec::new(), call).inputs(function, call.args);
        Self { function, inputs, exit: None, kernels: Vec::new() }
    }

    /// Names the objects that the call has made. An event that only clshim asked for is left out.
    ///
    /// # Safety
    /// The driver must have just returned `result` for this call.
    pub unsafe fn add_exit(&mut self, call: &Invocation<'_>, result: u64) {
        let (status, mut kernels) = (encode::status(call.function, call.args, result, call.memory), Vec::new());
        let mut encoder = encoder(self.exit.insert(Writer::default()), &mut kernels, call);
        encoder.exit(call.function, call.args, result, status, |index| call.program_args[index] != 0);
        if details::makes_kernels(call.function) {
            // SAFETY: the driver has just made the kernels.
            details::describe_kernels(unsafe { call.client() }, &kernels);
            self.kernels.extend(kernels.iter().filter_map(|&(handle, _)| objects::kernel(handle)));
        }
    }

    pub fn as_call(&self) -> Call<'_> {
        let exit = self.exit.as_ref().map(|exit| Exit { end: 0, values: Values::new(exit.since(0)) });
        let (function, inputs, kernels) = (self.function, Values::new(self.inputs.since(0)), &self.kernels);
        Call { function, process: Process::default(), thread: 0, start: 0, inputs, exit, kernels }
    }
}

fn encoder<'a>(out: &'a mut Writer, kernels: &'a mut Vec<(u64, u64)>, call: &Invocation<'a>) -> Encoder<'a> {
    Encoder { out, kernels, memory: call.memory, limit: usize::MAX, is_early: true }
}

pub struct LiveModel<T: 'static = ()> {
    model: &'static Lock<Model<T>>,
    scope: Scope,
}

impl<T: Default + Send> LiveModel<T> {
    /// It lasts as long as the process. The intervention must want every function that it [follows](Self::follows).
    pub fn new(kinds: &[Kind]) -> Self {
        let scope = Scope::of(kinds);
        Self { model: Box::leak(Box::new(Lock::new(Model::new(scope.clone())))), scope }
    }

    pub fn follows(&self, function: &Function) -> bool {
        self.scope.includes(function)
    }

    /// `work` runs under a [`Lock`], so it must not call the driver .
    pub fn with<R>(&self, work: impl FnOnce(&mut Model<T>) -> R) -> R {
        self.model.with(work)
    }

    /// Runs `work` on the state of the object with this handle, if the model has it.
    pub fn with_state<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let object = objects::name(handle)?;
        self.with(|model| model.state_mut(object).map(work))
    }

    /// Passes the call on unchanged, and tells the model of it.
    pub fn forward(&self, next: Next<'_>) -> u64 {
        let call = next.call;
        // SAFETY: the call is that of `next`.
        unsafe { self.send(call, call.args, next, |_, _| ()).0 }
    }

    /// Passes the call on with `args`, and tells the model of it with its own arguments.
    /// `then` sees the model just after that, under the same lock.
    ///
    /// # Safety
    /// As [`Next::run`].
    pub unsafe fn send<R>(
        &self,
        call: &Invocation<'_>,
        args: &Args,
        next: Next<'_>,
        then: impl FnOnce(&mut Model<T>, Changes<T>) -> R,
    ) -> (u64, R) {
        let mut encoded = EncodedCall::new(call);
        self.with(|model| model.entered(&encoded.as_call()));
        // SAFETY: the caller vouches for the arguments, and the driver has just returned the result.
        let result = unsafe {
            let result = next.run(args);
            encoded.add_exit(&Invocation { args, ..*call }, result);
            result
        };
        let outcome = self.with(|model| {
            let changes = model.returned(&encoded.as_call());
            then(model, changes)
        });
        (result, outcome)
    }
}
