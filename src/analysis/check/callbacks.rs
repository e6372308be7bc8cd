//! Callbacks: what they lend the program, and what it may not do inside them.

use super::{Arrival, Checker, Finding, Problem, Site, failure, ordering, traits};
use crate::api::{id, notices};
use crate::trace::{Call, Value};

/// Whether the call gives the driver a function of the program's to run once.
fn registers(call: &Call<'_>) -> bool {
    let callback = traits::of(call.function).callback;
    callback.is_some_and(|index| call.inputs.at(index) != Value::NULL) || call.function.id == id::clEnqueueNativeKernel
}

impl Checker {
    /// A callback may run before the call that registers it has returned.
    pub(super) fn expect_callback(&mut self, call: &Call<'_>) {
        if registers(call) {
            self.pending_callbacks += 1;
            call.inputs
                .at(0)
                .object()
                .filter(|_| call.function.id == id::clSetEventCallback)
                .map(|it| self.model.hold(it));
        }
    }

    pub(super) fn cancel_callback(&mut self, call: &Call<'_>) {
        if call.function.id == id::clSetEventCallback && registers(call) {
            self.pending_callbacks = self.pending_callbacks.saturating_sub(1);
            call.inputs.at(0).object().inspect(|&event| self.model.let_go(event));
        }
    }

    pub(super) fn enter_callback(&mut self, call: &Call<'_>, site: Site) {
        // A destructor is told only which object has gone.
        if call.function.id != notices::DESTRUCTOR.id {
            call.inputs.at(0).object().inspect(|&object| self.lend(object));
        }
        self.synchronise(call, site);
        // A build that runs inside its call fails there too.
        if call.build_logs().next().is_some() && self.under_way.iter().all(|outer| outer.thread != call.thread) {
            self.findings.extend(failure::failed_later(call, &self.model));
        }
    }

    pub(super) fn leave_callback(&mut self, call: &Call<'_>) {
        if call.function.id != notices::CONTEXT_ERROR.id {
            self.pending_callbacks = self.pending_callbacks.saturating_sub(1);
        }
        if call.function.id == notices::EVENT_STATUS.id {
            call.inputs.at(0).object().inspect(|&event| self.model.let_go(event));
        }
    }

    pub(super) fn check_blocking(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let is_strict = |id| id == notices::EVENT_STATUS.id || id == notices::DESTRUCTOR.id;
        let mut calls =
            self.under_way.iter().filter(|outer| outer.thread == call.thread).map(|outer| outer.work.site.function);
        let builds = || matches!(call.function.id, id::clBuildProgram | id::clCompileProgram | id::clLinkProgram);
        if let Some(callback) = calls.rfind(|function| is_strict(function.id))
            && (ordering::blocks(call) || builds() && !registers(call))
        {
            let callback = if callback.id == notices::DESTRUCTOR.id { "a destructor" } else { "an event's" };
            let message =
                format!("{} blocks inside {callback} callback, which can deadlock the driver", call.function.name);
            self.findings.push(Finding::new(Problem::BlockingInCallback, message).at("called", site));
        }
        None
    }
}
