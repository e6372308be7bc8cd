//! Follows callbacks, and finds blocking calls inside them.

use super::failure;
use super::finding::{Finding, Problem};
use super::state::{Checker, Current};
use crate::api::{CallbackShape, Effect, Role, id, notices};
use crate::trace::{Call, Object, Value};

/// Whether the call gives the driver a function to call once.
fn registers_callback(call: &Call<'_>) -> bool {
    let fires_once =
        |role: &Role| matches!(role, Role::Callback { shape, .. } if *shape != CallbackShape::ContextError);
    let callback = call.function.params.iter().position(|param| fires_once(&param.role));
    callback.is_some_and(|index| call.inputs.at(index) != Value::NULL) || call.function.id == id::clEnqueueNativeKernel
}

impl Checker {
    /// A callback may run before the call that registers it has returned. The driver keeps an event until then.
    pub(super) fn expect_callback(&mut self, &Current { call, subject, .. }: &Current<'_>) {
        if registers_callback(call) {
            self.pending_callbacks += 1;
            subject.filter(|_| call.function.id == id::clSetEventCallback).map(|event| self.model.hold(event));
        }
    }

    /// The driver has refused the call.
    pub(super) fn cancel_callback(&mut self, &Current { call, subject, .. }: &Current<'_>) {
        if call.function.id == id::clSetEventCallback && registers_callback(call) {
            self.end_callback(subject);
        }
    }

    pub(super) fn enter_callback(&mut self, &Current { call, subject, .. }: &Current<'_>) {
        // A destructor callback gets a handle that is no longer valid.
        if let Some(object) = subject.filter(|_| call.function.id != notices::DESTRUCTOR.id) {
            self.borrow(object);
        }
        // If the callback runs inside the build's call, that call fails too and is reported.
        if call.build_logs().next().is_some() && self.activity.open.iter().all(|outer| outer.thread != call.thread) {
            self.findings.extend(failure::failed_later(call, self));
        }
    }

    pub(super) fn leave_callback(&mut self, &Current { call, subject, .. }: &Current<'_>) {
        if call.function.id != notices::CONTEXT_ERROR.id {
            self.end_callback(subject.filter(|_| call.function.id == notices::EVENT_STATUS.id));
        }
    }

    fn end_callback(&mut self, event: Option<Object>) {
        self.pending_callbacks = self.pending_callbacks.saturating_sub(1);
        let removed = event.map(|event| self.model.unhold(event)).unwrap_or_default();
        self.remember_removed(removed);
    }

    pub(super) fn blocking_in_callback(&self, &Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
        let outer_calls = self.activity.open.iter().rev().filter(|outer| outer.thread == call.thread);
        let callback = outer_calls.map(|outer| outer.work.site.function.id).find_map(|id| match id {
            _ if id == notices::EVENT_STATUS.id => Some("an event"),
            _ => (id == notices::DESTRUCTOR.id).then_some("a destructor"),
        })?;
        let builds = matches!(call.function.effect, Effect::Build | Effect::Compile | Effect::Link);
        (call.blocks() || builds && !registers_callback(call)).then(|| {
            let message =
                format!("{} blocks inside {callback} callback, which can deadlock the driver", site.function.name);
            Finding::new(Problem::BlockingInCallback, message).at("called", site)
        })
    }
}
