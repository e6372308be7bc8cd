//! Explains why building a program, or creating a kernel, failed.

use super::Failure;
use crate::analysis::check::finding::{Finding, Problem, counted, quoted};
use crate::api::{Effect, cl, param};

pub fn build(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, status, .. } = *failure;
    let (action, program) = match call.function.effect {
        Effect::Build => ("build", call.subject()),
        Effect::Compile => ("compile", call.subject()),
        Effect::Link => ("link", call.result().object()),
        _ => return None,
    };
    let name = program.map_or("the program".into(), |program| program.to_string());
    let message = match status {
        cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_COMPILE_PROGRAM_FAILURE | cl::CL_LINK_PROGRAM_FAILURE => {
            format!("{name} failed to {action}")
        }
        cl::CL_INVALID_BUILD_OPTIONS | cl::CL_INVALID_COMPILER_OPTIONS | cl::CL_INVALID_LINKER_OPTIONS => {
            let options = quoted(call.input(param::options).text()?);
            format!("{name} failed to {action}: the driver refuses the options {options}")
        }
        cl::CL_INVALID_OPERATION => {
            let kernels = counted(model.get(program?).filter(|entry| entry.holders > 0)?.holders.into(), "kernel");
            return Some(failure.because(format!("{name} cannot be built again while it has {kernels}")));
        }
        _ => return None,
    };
    let created = program.and_then(|program| failure.checker.created(program));
    Some(Finding::new(Problem::BuildFailure, message).at("created", created))
}

pub fn kernel_creation(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, facts, status, .. } = *failure;
    let program = call.subject()?;
    let reason = match (status, model.program(program)?.is_built()) {
        (cl::CL_INVALID_PROGRAM_EXECUTABLE, false) => {
            format!("{program} has not been built successfully")
        }
        (cl::CL_INVALID_KERNEL_NAME, _) => {
            let known = facts.kernel_names.as_ref().filter(|names| !names.is_empty());
            let known =
                known.map(|names| format!("; its kernels are {}", names.replace(';', ", "))).unwrap_or_default();
            format!("{program} has no kernel {}{known}", quoted(call.input(param::kernel_name).text()?))
        }
        _ => return None,
    };
    Some(failure.because(reason).at("created", failure.checker.created(program)))
}
