//! Says which checks run on which calls. A new check is a function, and a line here.

use super::failure::{self, properties};
use super::finding::{Finding, Problem};
use super::state::{Checker, Current};
use super::{footprint, platforms};
use crate::api::{Class, Effect, cl};
use crate::os::host_memory::Sanitizer;

/// What is known about a call only while the program runs.
pub struct Live<'a> {
    pub stack: u64,
    /// Whether the calling thread is certainly the only thread of the program.
    pub is_only_thread: &'a dyn Fn() -> bool,
}

impl Checker {
    /// Checks a call whose handles are valid, before the driver gets it. Returns a status to refuse it with.
    #[inline]
    pub(super) fn check_on_entry(&mut self, current: &Current<'_>, live: Option<&Live<'_>>) -> Option<i32> {
        let function = current.call.function;
        self.report(platforms::unsupported_call(self, current));
        match function.effect {
            Effect::SetArgument => {
                self.begin_setting(current);
                self.check_handle_argument(current);
                None
            }
            Effect::SetPointerArgument => {
                self.check_use_after_free(current).or_else(|| self.begin_setting(current).and(None))
            }
            Effect::Launch => self.check_arguments(current),
            Effect::Free(_) => self.check_double_free(current),
            _ => {
                self.report(properties::unreadable_list(current));
                if function.is(Class::Transfer)
                    && let Some(status) =
                        self.check_use_after_free(current).or_else(|| self.check_pointer_bounds(current))
                {
                    return Some(status);
                }
                self.report(self.blocking_in_callback(current));
                let live = live?;
                if function.is(Class::Memory) {
                    self.report(self.check_host_memory(current));
                }
                if let Some(sanitizer) = Sanitizer::get().filter(|_| current.call.blocks()) {
                    self.check_pending_transfers(sanitizer, current);
                }
                self.check_wait(current, live)
            }
        }
    }

    /// For a [plain](Self::is_plain) call, this stands for the check of its handles and for [`Self::check_on_entry`].
    #[inline(always)]
    pub(super) fn check_plain_call(&mut self, current: &Current<'_>) {
        if current.call.function.effect == Effect::SetArgument {
            self.begin_setting(current);
        }
    }

    fn check_wait(&mut self, &Current { call, site, .. }: &Current<'_>, live: &Live<'_>) -> Option<i32> {
        if !self.model.has_unset_user_events() || !call.blocks() {
            return None;
        }
        let can_others_run = self.pending_callbacks > 0 || self.conditions.has_unknown_function;
        let reason = "cannot be set, because the program has no other thread and no pending callback";
        let finding =
            self.endless_wait(call, site, || (!can_others_run && (live.is_only_thread)()).then_some(reason))?;
        self.findings.push(finding);
        Some(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    /// Checks a call that has succeeded, before the model takes it. The accesses of commands are checked after that.
    #[inline]
    pub(super) fn check_on_success(&mut self, current: &Current<'_>) {
        let race = self.check_launcher(current);
        self.report(race);
        self.report(failure::mixed_contexts(self, current));
        self.report(footprint::empty_transfer(current));
        let unknown = platforms::unknown_function(current);
        self.conditions.has_unknown_function |= unknown.is_some();
        self.report(unknown);
    }

    /// Whether one of the findings from `first` on is the reason why its call will fail.
    #[inline]
    pub(super) fn explains_failure(&self, first: usize) -> bool {
        self.findings[first..].iter().any(|it| matches!(it.problem, Problem::WrongArgument | Problem::UnsupportedCall))
    }

    #[inline(always)]
    fn report(&mut self, finding: Option<Finding>) {
        if let Some(finding) = finding {
            self.findings.push(finding);
        }
    }
}
