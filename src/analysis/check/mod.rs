//! Finds a program's mistakes in its calls. It is fed the same way live and from a recording.
//!
//! This file gives each call to the model and to the checks. `state.rs` has their data, and `rules.rs` lists them.

mod activity;
mod arguments;
mod callbacks;
mod contents;
mod deferred;
mod failure;
mod finding;
mod footprint;
mod hazards;
mod history;
mod host_memory;
mod launches;
mod leaks;
mod lifetimes;
mod platforms;
mod pointers;
pub mod progress;
mod region;
mod report;
mod rules;
mod shards;
mod state;
mod suspected;
mod unwritten;
mod waits;

pub use activity::{Counts, Work};
pub use failure::Facts;
pub use finding::{Excerpt, Finding, Problem, Site, counted};
pub use launches::{
    Bytes, Evidence, EvidenceSlot, FirstReads, LaunchFacts, Reach, Seen, describe_bytes, hull, intersection,
};
pub use report::{Place, Report};
pub use rules::Live;
pub use shards::can_run_in_shard;
pub use state::{Advice, Checker, QUARANTINE_BYTES};

use self::activity::{Activity, OpenCall};
use self::hazards::Queued;
use self::state::Current;
use crate::api::{Class, Effect, cl, id, notices, param};
use crate::model::{Command, PendingCommands};
use crate::trace::{Call, Value};

/// Labels a call that clshim fails so that the program builds its kernels from source. That is no finding.
pub const COLD_CACHE: &str = "cold cache";

impl Checker {
    /// For a recording that lacks some calls.
    pub fn with_missing_calls() -> Self {
        let mut checker = Self::default();
        checker.conditions.has_missing_calls = true;
        checker
    }

    /// Takes a call that the driver has not seen yet.
    pub fn entered(&mut self, call: &Call<'_>, live: Option<&Live<'_>>) -> Advice {
        self.entered_if_plain(call, live).unwrap_or_else(|| self.enter(call, live, false))
    }

    /// As [`Self::entered`], but only for a [plain](Self::is_plain) call.
    pub fn entered_if_plain(&mut self, call: &Call<'_>, live: Option<&Live<'_>>) -> Option<Advice> {
        (!self.conditions.has_missing_calls && self.is_plain(call)).then(|| self.enter(call, live, true))
    }

    #[inline(always)]
    fn enter(&mut self, call: &Call<'_>, live: Option<&Live<'_>>, is_plain: bool) -> Advice {
        let site = Site { function: call.function, stack: live.map_or(0, |live| live.stack), time: call.unix_start() };
        let current = &Current { call, site, subject: call.subject(), launched: call.launched() };
        let (known, mut advice, mut refusal) = (self.findings.len(), Advice::Proceed, None);
        self.conditions.is_live = live.is_some();
        if is_plain {
            self.check_plain_call(current);
        } else if call.function.id == notices::CHANGED.id {
            self.take_label(call);
        } else if self.conditions.has_missing_calls {
        } else if call.function.is(Class::Callback) {
            self.model.entered(call);
            self.enter_callback(current);
        } else {
            let bad = self.check_handles(current);
            refusal = bad.destroyed.or_else(|| self.check_on_entry(current, live));
            if refusal.is_none() && !can_run_in_shard(call.function) {
                advice = self.begin(current).unwrap_or_default();
            }
            // A missing handle is reported like any other failure, when the call returns.
            advice = bad.missing.or(refusal).map_or(advice, Advice::Refuse);
        }
        self.activity.begin_call(OpenCall {
            thread: call.thread,
            work: Work { site, kernel: current.launched.and_then(|kernel| self.signature(kernel).cloned()) },
            subject: current.subject,
            launched: current.launched,
            latest_command: self.model.pending().latest(),
            is_refused: refusal.is_some(),
            is_explained: self.explains_failure(known),
            failed_by: None,
        });
        advice
    }

    /// A label lies inside the call that an experiment has changed. Only some fail calls on purpose.
    fn take_label(&mut self, label: &Call<'_>) -> Option<()> {
        let by = label.input(param::by).text().filter(|_| label.labels_a_failure())?;
        let flag = ["--inject", "--memory-limit", COLD_CACHE].into_iter().find(|flag| flag.as_bytes() == by)?;
        // Format 1 also set `failed` on the label of a delay, if the driver then refused the call.
        let is_old_delay = String::from_utf8_lossy(label.input(param::text).text()?).contains(" is delayed by ");
        let outer = self.activity.open.iter_mut().rfind(|outer| outer.thread == label.thread)?;
        outer.is_explained |= flag == COLD_CACHE;
        (!is_old_delay).then(|| outer.failed_by = Some(flag))
    }

    /// Applies the effects that other threads and callbacks can see before the call returns.
    fn begin(&mut self, current: &Current<'_>) -> Option<Advice> {
        let call = current.call;
        self.model.entered(call);
        self.expect_callback(current);
        match (call.function.effect, call.function.id) {
            (Effect::Release, _) => self.begin_release(current.subject?, current.site),
            (Effect::Free(_), _) => self.begin_free(current),
            (_, id::clSetUserEventStatus) => {
                let (event, is_error) = (current.subject?, call.input(param::execution_status) != Value::NULL);
                self.check_queued_frees(event, is_error);
                let races = self.deferred_races.resolve(event, is_error, self.model.pending());
                self.findings.extend(races.into_iter().filter(|_| !self.conditions.has_unknown_function));
                None
            }
            (_, id::clGetContextInfo) => (call.number(param::param_name) == u64::from(cl::CL_CONTEXT_REFERENCE_COUNT))
                .then_some(Advice::EmptyQuarantine),
            _ => self.asks_about_quarantined(call).then_some(Advice::EmptyQuarantine),
        }
    }

    /// Takes a call that has returned. `facts` are the driver's answers to clshim's own queries about it.
    pub fn returned(&mut self, call: &Call<'_>, facts: &Facts) {
        let Some(open) = self.activity.end_call(call) else { return };
        let current = &Current { call, site: open.work.site, subject: open.subject, launched: open.launched };
        let (function, has_failed) = (call.function, call.failed());
        if open.failed_by.is_none() && platforms::found_none(call) {
            self.findings.push(platforms::no_platform(current.site));
        } else if has_failed && !open.is_refused && !open.is_explained && !function.is(Class::Query) {
            self.findings.push(failure::explain(self, current, facts, open.failed_by));
        }
        // In a recording, the driver may have accepted a call that a live check would have refused.
        let is_void =
            || has_failed || self.conditions.is_live || matches!(function.effect, Effect::Release | Effect::Free(_));
        if self.conditions.has_missing_calls || open.is_refused && is_void() {
            return;
        }
        match function.effect {
            Effect::SetArgument | Effect::SetPointerArgument => _ = self.end_setting(current, has_failed),
            _ if function.is(Class::Callback) => self.leave_callback(current),
            _ if has_failed => {
                let mut changes = self.model.returned(call);
                self.track(&mut changes, current);
                self.cancel_callback(current);
                self.cancel_free(call);
            }
            _ => self.succeeded(current, open, facts),
        }
    }

    #[inline(never)]
    fn succeeded(&mut self, current: &Current<'_>, open: OpenCall, facts: &Facts) {
        let (call, was_full) = (current.call, self.model.pending().is_full());
        self.check_on_success(current);
        let mut changes = self.model.returned(call);
        self.track(&mut changes, current);
        self.assume_written(call);
        match &changes.queued {
            Some(command) => self.queued(current, command, open, was_full, facts),
            None => self.learn(current, changes.created.is_empty(), facts),
        }
    }

    fn queued(&mut self, current: &Current<'_>, command: &Command, open: OpenCall, was_full: bool, facts: &Facts) {
        let OpenCall { work, latest_command, .. } = open;
        self.conditions.has_semaphores |= current.call.function.id == id::clEnqueueWaitSemaphoresKHR;
        // The model has then taken all commands as ended, which can hide a race but never invents one.
        if was_full {
            let reason = format!("more than {} independent commands are pending", PendingCommands::MAX_CHAINS);
            self.findings.push(hazards::too_many_commands(&reason, work.site));
        }
        self.check_memory(
            current,
            &Queued {
                command,
                site: work.site,
                signature: work.kernel.as_ref(),
                latest_command,
                launch: facts.launch.as_ref(),
            },
        );
        if current.launched.is_some() {
            self.activity.counts.launches += 1;
            self.activity.add_launch(command.id, work, self.model.pending());
        }
    }

    /// Notes what a successful call that queued no command means for later checks.
    fn learn(&mut self, &Current { call, site, subject, .. }: &Current<'_>, created_nothing: bool, facts: &Facts) {
        match (call.function.effect, call.function.id, subject.and_then(|it| self.model.state_mut(it))) {
            (Effect::Retain, _, Some(state)) => state.retained = Some(site),
            (.., Some(state)) if call.function.sets_memory_destructor() => state.can_be_quarantined = false,
            (Effect::SetExecInfo, ..) => self.conditions.has_indirect_pointers = true,
            (_, id::clCreateContext | id::clCreateContextFromType, _) => self.conditions.contexts_created += 1,
            (_, id::clGetDeviceInfo, _) => self.conditions.has_system_svm |= platforms::reports_system_svm(call),
            _ => {}
        }
        if created_nothing {
            self.borrow_outputs(call);
        }
        self.learn_version(call, facts.platform_version);
    }

    /// A recording ends inside this call. Unless the process `has_ended` for certain, a wait may yet end.
    pub fn unfinished(&mut self, call: &Call<'_>, has_ended: bool) {
        if let Some(open) = self.activity.end_call(call).filter(|_| call.blocks()) {
            let reason = if has_ended {
                "had not been set when the process ended"
            } else {
                "is not set where the recording ends"
            };
            let finding = self.endless_wait(call, open.work.site, || Some(reason));
            self.findings.extend(finding.map(|finding| finding.note_unless(has_ended)));
        }
    }

    /// The process has exited normally. With `lists_places`, what it still holds gets a note for each place.
    pub fn exited(&mut self, lists_places: bool) {
        self.take_evidence(true);
        self.findings.extend(leaks::find(self, lists_places));
    }

    /// This process is now the child of a `fork`.
    pub fn forked(&mut self) {
        self.model.states_mut().for_each(|state| state.is_inherited = true);
        self.activity = Activity::default();
        (self.unwritten, self.suspected_races) = Default::default();
    }

    /// The launches that are not known to have finished, the latest first.
    pub fn pending_launches(&self) -> impl DoubleEndedIterator<Item = &Work> {
        let launches = self.activity.launches.iter().rev();
        launches.filter(|(command, _)| !self.model.pending().has_ended(*command)).map(|(_, work)| work)
    }

    /// A number that changes whenever [`Self::pending_launches`] may have changed.
    pub fn launches_revision(&self) -> u64 {
        self.model.pending().revision()
    }
}
