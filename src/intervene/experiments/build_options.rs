//! `--build-options`: appends options to every build and compilation. A linker would refuse most of them.

use crate::api::{CodeForm, Effect, Function, param};
use crate::config::matches::Target;
use crate::driver;
use crate::intervene::{Intervention, Invocation, Next};

const FLAG: &str = "--build-options";

pub struct BuildOptions(pub String);

/// A program's `own` options and then the `extra` ones, with a terminator.
pub fn with_build_options(own: &[u8], extra: &str) -> Vec<u8> {
    let space: &[u8] = if own.is_empty() { b"" } else { b" " };
    [own, space, extra.as_bytes(), b"\0"].concat()
}

impl Intervention for BuildOptions {
    fn wants(&self, function: &Function) -> bool {
        matches!(function.effect, Effect::Build | Effect::Compile | Effect::Load(CodeForm::Source | CodeForm::Il))
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        if matches!(call.function.effect, Effect::Load(_)) {
            Target::Source.mark_matched();
        }
        let Some(own) = call.options() else { return next.forward() };
        let options = with_build_options(own, &self.0);
        let args = call.args_with([(param::options, driver::address(options.as_ptr()))]);
        Target::Build.mark_matched();
        // SAFETY: the options outlive the call.
        call.label(FLAG, unsafe { next.run(&args) }, format_args!("appended {}", self.0))
    }
}
