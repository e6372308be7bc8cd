//! Says why a call failed. Each explanation is tried in turn, and the meaning of the error code is the last resort.

mod handles;
mod kernels;
mod meaning;
mod memory;
mod programs;
pub mod properties;

use super::finding::{Finding, Problem};
use super::launches::LaunchFacts;
use super::state::{Checker, Current, Model};
use crate::analysis::{LineOptions, Printer, render};
use crate::api::{Class, ParamName, cl, id};
use crate::trace::{Call, Object};

/// The first of these that can explain a failed call does.
const EXPLANATIONS: &[fn(&Failure<'_>) -> Option<Finding>] = &[
    handles::bad_handle,
    handles::wait_list,
    handles::contexts,
    properties::unknown_name,
    kernels::unset_argument,
    kernels::wrong_argument,
    kernels::work_size,
    kernels::local_memory,
    memory::forbidden_access,
    memory::bounds,
    memory::transfer,
    memory::creation,
    programs::build,
    programs::kernel_creation,
];

/// What clshim has found out about a call, mostly by asking the driver. A recording has none.
#[derive(Default)]
pub struct Facts {
    /// Each query's constant, with its answer.
    pub numbers: Vec<(u32, Vec<u64>)>,
    /// With semicolons between.
    pub kernel_names: Option<String>,
    /// For a call that has listed devices or made a context: the version of their platform, where 120 is 1.2.
    pub platform_version: Option<u16>,
    pub launch: Option<LaunchFacts>,
}

impl Facts {
    fn list(&self, query: u32) -> &[u64] {
        self.numbers.iter().find(|(known, _)| *known == query).map_or(&[], |(_, answer)| answer)
    }

    fn number(&self, query: u32) -> Option<u64> {
        self.list(query).first().copied()
    }
}

pub struct Failure<'a> {
    call: &'a Call<'a>,
    status: i32,
    checker: &'a Checker,
    model: &'a Model,
    facts: &'a Facts,
}

/// `failed_by` is the flag of an experiment that made the call fail.
pub fn explain(checker: &Checker, current: &Current<'_>, facts: &Facts, failed_by: Option<&str>) -> Finding {
    let (model, site) = (&checker.model, current.site);
    let call = &Call { kernels: model, ..*current.call };
    let failure = Failure { call, status: call.status().unwrap_or(0), checker, model, facts };
    let on_purpose = failed_by.map(|flag| failure.because(format!("{flag} made it fail")).note());
    let explained = on_purpose.or_else(|| EXPLANATIONS.iter().find_map(|explanation| explanation(&failure)));
    let mut finding = explained.unwrap_or_else(|| {
        let meaning = meaning::of(call.function.id, failure.status);
        // This is how a program asks whether there is a device of some type.
        let is_a_query = (call.function.id, failure.status) == (id::clCreateContextFromType, cl::CL_DEVICE_NOT_FOUND);
        failure.because(meaning).note_unless(!is_a_query)
    });
    finding.places.insert(0, (if call.launched().is_some() { "launched" } else { "called" }.into(), site));
    Printer(LineOptions::default()).returned(&mut finding.details, call);
    finding
}

/// Some drivers accept a command that mixes contexts.
#[inline]
pub fn mixed_contexts(checker: &Checker, &Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
    if checker.conditions.contexts_created < 2 || !call.function.is(Class::Enqueue) {
        return None;
    }
    let mut finding =
        handles::contexts(&Failure { call, status: 0, checker, model: &checker.model, facts: &Facts::default() })?;
    finding.places.insert(0, ("queued".into(), site));
    Some(finding)
}

/// For the callback of a build that has failed after its call returned.
pub fn failed_later(callback: &Call<'_>, checker: &Checker) -> Option<Finding> {
    let program = callback.subject()?;
    let mut finding = Finding::new(Problem::BuildFailure, format!("{program} failed to build"));
    Printer(LineOptions::default()).entered(&mut finding.details, callback);
    Some(finding.at("created", checker.created(program)))
}

impl Failure<'_> {
    fn number(&self, param: ParamName) -> Option<u64> {
        self.call.input(param).number()
    }

    /// A finding about an object, which says where it was created.
    fn about(&self, object: Object, problem: Problem, message: String) -> Finding {
        Finding::new(problem, message).at("created", self.checker.created(object))
    }

    /// A finding of no special kind.
    fn because(&self, reason: impl AsRef<str>) -> Finding {
        let mut message = format!("{} failed", self.call.function.name);
        if self.status != 0 {
            message.push_str(" with ");
            render::status(&mut message, self.status);
        }
        Finding::new(Problem::FailedCall, format!("{message}: {}", reason.as_ref()))
    }
}

/// As in `16 x 8`.
fn sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ")
}
