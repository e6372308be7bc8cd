//! Building programs, and taking kernels from them.

use super::Failure;
use crate::analysis::check::model::{State, quoted};
use crate::analysis::check::{Finding, Problem, counted};
use crate::api::{cl, id};

pub fn build(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, status, .. } = *failure;
    let (deed, program) = match call.function.id {
        id::clBuildProgram => ("build", call.inputs.at(0).object()),
        id::clCompileProgram => ("compile", call.inputs.at(0).object()),
        id::clLinkProgram => ("link", call.result().object()),
        _ => return None,
    };
    let name = program.map_or("the program".into(), |program| program.to_string());
    let message = match status {
        cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_COMPILE_PROGRAM_FAILURE | cl::CL_LINK_PROGRAM_FAILURE => {
            format!("{name} did not {deed}")
        }
        cl::CL_INVALID_BUILD_OPTIONS | cl::CL_INVALID_COMPILER_OPTIONS | cl::CL_INVALID_LINKER_OPTIONS => {
            format!("{name} did not {deed}: the driver refuses the options {}", quoted(call.input("options").text()?))
        }
        cl::CL_INVALID_OPERATION => {
            let kernels = model.objects.get(&program?).map(|record| record.holders).filter(|&count| count > 0)?;
            return Some(failure.because(format!("{name} still has {}", counted(kernels.into(), "kernel"))));
        }
        _ => return None,
    };
    Some(Finding::new(Problem::BuildFailure, message).at("created", program.and_then(|program| model.created(program))))
}

pub fn kernel_creation(failure: &Failure<'_>) -> Option<Finding> {
    let Failure { call, model, facts, status } = *failure;
    let program = call.inputs.at(0).object()?;
    let reason = match (status, &model.objects.get(&program)?.state) {
        (cl::CL_INVALID_PROGRAM_EXECUTABLE, State::Program { is_built: false }) => {
            format!("no call has built {program} with success")
        }
        (cl::CL_INVALID_KERNEL_NAME, _) => {
            let known = facts.kernel_names.as_ref().filter(|names| !names.is_empty());
            let known = known.map(|names| format!("; it has {}", names.replace(';', ", "))).unwrap_or_default();
            format!("{program} has no kernel {}{known}", quoted(call.input("kernel_name").text()?))
        }
        _ => return None,
    };
    Some(failure.because(reason).at("created", model.created(program)))
}
