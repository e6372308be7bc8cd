//! `--build-options`: appends options to every build and compilation. A linker would refuse most of them.

use super::Labeller;
use super::programs::{self, Form};
use crate::api::{Function, id};
use crate::config::matches::Target;
use crate::driver;
use crate::intervene::{Intervention, Invocation, Next};

/// The place of the options among the arguments of both functions.
const OPTIONS: usize = 3;

pub struct BuildOptions {
    options: String,
    by: Labeller,
}

/// A program's `own` options and then the `extra` ones, with a terminator.
pub fn with_build_options(own: &[u8], extra: &str) -> Vec<u8> {
    let space: &[u8] = if own.is_empty() { b"" } else { b" " };
    [own, space, extra.as_bytes(), b"\0"].concat()
}

impl BuildOptions {
    pub(super) fn new(options: String, by: Labeller) -> Self {
        Self { options, by }
    }
}

impl Intervention for BuildOptions {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        matches!(function.id, id::clBuildProgram | id::clCompileProgram) || takes_source(function)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        if takes_source(call.function) {
            Target::Source.mark_matched();
            // SAFETY: the program's own arguments.
            return unsafe { next.run(call.args) };
        }
        let mut args = *call.args;
        let own = if args[OPTIONS] == 0 { Some(&[][..]) } else { call.memory.string(args[OPTIONS]) };
        // SAFETY: the program's own arguments.
        let Some(own) = own else { return unsafe { next.run(&args) } };
        let options = with_build_options(own, &self.options);
        args[OPTIONS] = driver::address(options.as_ptr());
        Target::Build.mark_matched();
        // SAFETY: the options outlive the call.
        self.by.label(call, unsafe { next.run(&args) }, format_args!("appended {}", self.options))
    }
}

fn takes_source(function: &Function) -> bool {
    programs::form(function).is_some_and(|form| form != Form::Binary)
}
