//! Says why a call failed. Each explanation is tried in turn, and the meaning of the error code is the last resort.

pub mod handles;
pub mod kernels;
mod meaning;
pub mod memory;
pub mod programs;
pub mod properties;

use super::model::Model;
use super::{Checker, Finding, Problem, Site, arguments, rules, traits};
use crate::analysis::{LineOptions, Printer, render};
use crate::api::{cl, id};
use crate::trace::{Call, Object};

/// What the driver has answered to clshim's own questions about a call. A recording has none.
#[derive(Debug, Default)]
pub struct Facts {
    /// Each query's constant, with its answer.
    pub numbers: Vec<(u32, Vec<u64>)>,
    /// With semicolons between.
    pub kernel_names: Option<String>,
    /// For a call that has listed devices or made a context: the version of their platform, where 120 is 1.2.
    pub platform_version: Option<u16>,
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
    model: &'a Model,
    facts: &'a Facts,
}

/// `failed_by` is the flag of an experiment that made the call fail.
pub fn explain(call: &Call<'_>, site: Site, model: &Model, facts: &Facts, failed_by: Option<&str>) -> Finding {
    let call = &Call { kernels: model, ..*call };
    let failure = Failure { call, status: call.status().unwrap_or(0), model, facts };
    let on_purpose = failed_by.map(|flag| failure.because(format!("{flag} made it fail")).note_unless(false));
    let explained = on_purpose.or_else(|| rules::ON_FAILURE.iter().find_map(|explanation| explanation(&failure)));
    let mut finding = explained.unwrap_or_else(|| {
        let meaning = meaning::of(call.function.id, failure.status);
        // This is how a program asks whether there is a device of some type.
        let is_a_question =
            (call.function.id, failure.status) == (id::clCreateContextFromType, cl::CL_DEVICE_NOT_FOUND);
        failure.because(meaning).note_unless(!is_a_question)
    });
    finding.places.insert(0, (if arguments::launched(call).is_some() { "launched" } else { "called" }, site));
    Printer(LineOptions::default()).returned(&mut finding.details, call);
    finding
}

/// Some drivers accept a command that mixes contexts.
pub fn mixed_contexts(checker: &mut Checker, call: &Call<'_>, site: Site) -> Option<Finding> {
    if checker.contexts_made < 2 || !traits::of(call.function).is_command {
        return None;
    }
    let mut finding = handles::contexts(&Failure { call, status: 0, model: &checker.model, facts: &Facts::default() })?;
    finding.places.insert(0, ("queued", site));
    Some(finding)
}

/// For the callback of a build that has failed after its call returned.
pub fn failed_later(callback: &Call<'_>, model: &Model) -> Option<Finding> {
    let program = callback.inputs.at(0).object()?;
    let mut finding = Finding::new(Problem::BuildFailure, format!("{program} did not build"));
    Printer(LineOptions::default()).entered(&mut finding.details, callback);
    Some(finding.at("created", model.created(program)))
}

impl Failure<'_> {
    fn number(&self, param: &str) -> Option<u64> {
        self.call.input(param).number()
    }

    /// A finding about an object, which says where that was made.
    fn about(&self, object: Object, problem: Problem, message: String) -> Finding {
        Finding::new(problem, message).at("created", self.model.created(object))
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
