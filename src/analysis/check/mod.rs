//! Finds a program's mistakes in its calls. It is fed the same way live and from a recording.
//!
//! This file keeps the model of the program up to date, and runs the checks that `rules.rs` lists.

mod activity;
mod arguments;
mod callbacks;
mod clocks;
mod deferred;
mod failure;
mod finding;
mod footprint;
mod hazards;
mod leaks;
mod lifetimes;
mod model;
mod ordering;
mod platforms;
mod pointers;
pub mod progress;
mod region;
mod report;
mod rules;
mod traits;

use std::collections::VecDeque;

pub use activity::{Counts, MAX_LAUNCHES, Work};
pub use failure::Facts;
pub use finding::{Finding, Site, counted};
pub use report::{Frame, Place, Report, file_name};
pub use rules::Problem;

use self::clocks::{Stamp, Timeline};
use self::deferred::DeferredRace;
use self::model::{Model, State};
use self::ordering::Gate;
use self::pointers::QueuedFree;
use super::recent::Recent;
use crate::api::{Class, Effect, cl, id, notices};
use crate::trace::{Call, NumberMap, Object, Value};

/// The most memory that is kept from the driver after its release.
pub const QUARANTINE_BYTES: u64 = 64 << 20;
/// More calls than this are under way only if exceptions have left callbacks, which then never return.
const MAX_UNDER_WAY: usize = 4096;

/// What should happen to a call that has not reached the driver yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Advice {
    #[default]
    Proceed,
    /// It would crash or hang the driver, and should fail with this status.
    Refuse(i32),
    /// It frees this many bytes, and can be put off, so that nothing new gets the same handle or address.
    Quarantine(u64),
    /// It would show the program that frees were put off.
    EmptyQuarantine,
}

/// What is known of a call only while the program runs.
pub struct Live<'a> {
    pub stack: u64,
    /// Whether the calling thread is surely the only one that the program has.
    pub is_alone: &'a dyn Fn() -> bool,
}

/// A call that the driver has not seen yet.
struct Arrival<'a> {
    call: &'a Call<'a>,
    site: Site,
    live: Option<&'a Live<'a>>,
}

/// Checks one process.
#[derive(Default)]
pub struct Checker {
    /// The caller takes them from here.
    pub findings: Vec<Finding>,
    pub counts: Counts,
    model: Model,
    timeline: Timeline,
    gates: NumberMap<Object, Gate>,
    under_way: Vec<UnderWay>,
    launches: Vec<(Stamp, Work)>,
    /// Frees that user events hold back.
    queued_frees: Vec<QueuedFree>,
    deferred_races: Vec<DeferredRace>,
    early_references: Recent<Object, i32, 64>,
    freed_lately: VecDeque<u64>,
    pending_callbacks: u64,
    is_live: bool,
    /// Calls are missing, so that only those that failed can be judged.
    has_gaps: bool,
    /// The program has a function that clshim does not know, and whose calls it does not see.
    is_partly_blind: bool,
    /// The program has learnt that kernels may use any memory of the host.
    may_share_any_memory: bool,
    /// Kernels may reach SVM that is none of their arguments.
    has_indirect_pointers: bool,
    /// A command may wait for one that is queued later.
    has_semaphores: bool,
    contexts_made: u64,
    /// Of the platforms in use.
    oldest_version: Option<u16>,
}

struct UnderWay {
    thread: u32,
    work: Work,
    tick: u64,
    /// It was found wrong as it began, which explains a failure.
    is_condemned: bool,
    /// Likewise, but it was left to the driver.
    is_explained: bool,
    /// The flag of the experiment that has made it fail.
    failed_by: Option<&'static str>,
}

impl Checker {
    /// For a recording that lacks some calls.
    pub fn with_gaps() -> Self {
        Self { has_gaps: true, ..Self::default() }
    }

    pub fn entered(&mut self, call: &Call<'_>, live: Option<&Live<'_>>) -> Advice {
        let site = Site { function: call.function, stack: live.map_or(0, |live| live.stack), time: call.unix_start() };
        self.is_live = live.is_some();
        let known = self.findings.len();
        let advice = match call.function.classes {
            _ if call.function.id == notices::CHANGED.id => {
                self.take_label(call);
                Advice::Proceed
            }
            _ if self.has_gaps => Advice::Proceed,
            [Class::Callback, ..] => {
                self.enter_callback(call, site);
                Advice::Proceed
            }
            _ => self.judge(call, site, live),
        };
        if self.under_way.len() >= MAX_UNDER_WAY {
            self.under_way.remove(0);
        }
        let is_condemned = matches!(advice, Advice::Refuse(_));
        let explains = |finding: &Finding| matches!(finding.problem, Problem::WrongArgument | Problem::UnsupportedCall);
        let is_explained = self.findings[known..].iter().any(explains);
        let (thread, tick, work) = (call.thread, self.timeline.now(), self.begin_work(call, site));
        self.under_way.push(UnderWay { thread, work, tick, is_condemned, is_explained, failed_by: None });
        // The failure is explained like any other.
        lifetimes::missing_handle(call).map_or(advice, Advice::Refuse)
    }

    /// A label lies inside the call that an experiment has changed.
    fn take_label(&mut self, label: &Call<'_>) -> Option<()> {
        let flag = match label.input("by").text()? {
            b"--memory-limit" => "--memory-limit",
            b"--inject" if label.input("text").text()?.windows(5).any(|word| word == b"fails") => "--inject",
            _ => return None,
        };
        self.under_way.iter_mut().rfind(|outer| outer.thread == label.thread)?.failed_by = Some(flag);
        Some(())
    }

    fn judge(&mut self, call: &Call<'_>, site: Site, live: Option<&Live<'_>>) -> Advice {
        let arrival = Arrival { call, site, live };
        if let Some(status) = rules::ON_ARRIVAL.iter().find_map(|check| check(self, &arrival)) {
            return Advice::Refuse(status);
        }
        if arguments::sets_argument(call.function) {
            return Advice::Proceed;
        }
        self.expect_callback(call);

        match (call.function.id, call.inputs.at(0).object()) {
            (_, Some(object)) if call.function.effect == Effect::Release => return self.release(object, site),
            _ if freed_param(call.function).is_some() => return self.free(call, site),
            (id::clSetUserEventStatus, Some(event)) => {
                self.gates.remove(&event);
                let is_complete = call.inputs.at(1) == Value::NULL;
                self.resume_frees(event, is_complete);
                self.judge_deferred_races(event, is_complete);
            }
            (id::clGetContextInfo, _) if call.inputs.at(1) == Value::Number(cl::CL_CONTEXT_REFERENCE_COUNT.into()) => {
                return Advice::EmptyQuarantine;
            }
            (id::clGetMemAllocInfoINTEL | id::clGetSVMPointerInfoKHR, _) => {
                let asked = call.input("ptr").number().and_then(|address| self.model.allocation(address));
                if asked.is_some_and(|(_, allocation)| allocation.is_quarantined) {
                    return Advice::EmptyQuarantine;
                }
            }
            _ => {}
        }
        Advice::Proceed
    }

    /// `facts` are the driver's answers to clshim's own questions about the call.
    pub fn returned(&mut self, call: &Call<'_>, facts: &Facts) {
        let Some(UnderWay { work, tick, is_condemned, is_explained, failed_by, .. }) = self.end_call(call) else {
            return;
        };
        let (function, has_failed, site) = (call.function, call.failed(), work.site);
        if failed_by.is_none() && platforms::found_none(call) {
            self.findings.push(platforms::no_platform(site));
        } else if has_failed && !is_condemned && !is_explained && !traits::of(function).is_query {
            self.findings.push(failure::explain(call, site, &self.model, facts, failed_by));
        }
        if self.has_gaps || (is_condemned && (has_failed || self.is_live)) {
            return;
        }
        if function.classes.first() == Some(&Class::Callback) {
            return self.leave_callback(call);
        }
        for check in rules::ON_SUCCESS.iter().filter(|_| !has_failed) {
            check(self, call, site).into_iter().for_each(|finding| self.findings.push(finding));
        }
        if arguments::sets_argument(function) {
            self.end_setting(call, site, has_failed);
            return;
        }
        self.take_results(call, site);
        if has_failed {
            return self.take_failure(call, site);
        }
        self.assume_written(call);
        match call.inputs.at(0).object() {
            _ if traits::of(function).is_command => self.enqueue(call, work, tick),
            Some(object) if function.effect == Effect::Retain => self.retain(object, site),
            _ => {
                self.allocate(call, site);
                self.synchronise(call, site);
                self.learn(call);
                self.learn_version(call, facts);
            }
        }
    }

    fn end_call(&mut self, call: &Call<'_>) -> Option<UnderWay> {
        let is_it = |it: &UnderWay| it.thread == call.thread && it.work.site.time == call.unix_start();
        let place = self.under_way.iter().rposition(|it| is_it(it) && it.work.site.function.id == call.function.id)?;
        if place + 1 == self.under_way.len() {
            return self.under_way.pop();
        }
        let ended = self.under_way.remove(place);
        self.under_way.retain(|inner| inner.thread != call.thread || inner.work.site.time <= ended.work.site.time);
        Some(ended)
    }

    fn take_failure(&mut self, call: &Call<'_>, site: Site) {
        self.cancel_callback(call);
        if let Some(object) = call.inputs.at(0).object().filter(|_| call.function.effect == Effect::Release) {
            self.retain(object, site);
            self.lend(object);
        }
        if freed_param(call.function).is_some() {
            self.undo_free(site);
        }
        // Commands have ended in an error, and it is not known which.
        if ordering::blocks(call) {
            self.timeline.finish_all();
        }
    }

    /// Notes what limits the checks from here on.
    fn learn(&mut self, call: &Call<'_>) {
        match call.function.id {
            id::clGetDeviceInfo => {
                let answer = call.output(3).number().unwrap_or(0);
                self.may_share_any_memory |= match call.inputs.at(1).number().unwrap_or(0) as u32 {
                    cl::CL_DEVICE_SVM_CAPABILITIES => answer & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0,
                    cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => answer != 0,
                    _ => false,
                };
            }
            id::clCreateContext | id::clCreateContextFromType => self.contexts_made += 1,
            id::clSetKernelExecInfo | id::clSetKernelExecInfoARM => self.has_indirect_pointers = true,
            id::clBuildProgram => {
                if let Some(record) =
                    call.inputs.at(0).object().and_then(|program| self.model.objects.get_mut(&program))
                {
                    record.state = State::Program { is_built: true };
                }
            }
            _ => {}
        }
    }

    /// A recording ends inside this call. Unless the process `has_ended` for certain, a wait may yet end.
    pub fn unfinished(&mut self, call: &Call<'_>, has_ended: bool) {
        if let Some(UnderWay { work, .. }) = self.end_call(call).filter(|_| ordering::blocks(call)) {
            let known = self.findings.len();
            let reason = if has_ended {
                "had not been set when the process ended"
            } else {
                "is not set where the recording ends"
            };
            self.check_wait(call, work.site, &|| Some(reason));
            self.findings[known..].iter_mut().for_each(|finding| finding.is_note = !has_ended);
        }
    }

    /// The process has ended of its own accord.
    pub fn ended(&mut self) {
        self.findings.extend(rules::AT_EXIT.iter().flat_map(|check| check(&self.model)));
    }

    /// This is now the child of a `fork`.
    pub fn forked(&mut self) {
        self.model.objects.values_mut().for_each(|record| record.is_inherited = true);
        self.model.allocations.values_mut().for_each(|allocation| allocation.is_inherited = true);
        self.under_way.clear();
        self.launches.clear();
        self.counts = Counts::default();
    }
}

fn freed_param(function: &crate::api::Function) -> Option<usize> {
    if let Effect::Free(pointers) = function.effect { function.param(pointers) } else { None }
}
