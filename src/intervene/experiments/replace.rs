//! `--replace-programs`: gives the driver edited files in place of the program's code.

use std::path::PathBuf;

use super::Labeller;
use super::programs::{self, Form, Given};
use crate::api::Function;
use crate::config::matches::Target;
use crate::driver::address;
use crate::intervene::{Intervention, Invocation, Next};

pub struct Replace {
    pub folder: PathBuf,
    pub(super) by: Labeller,
}

impl Intervention for Replace {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        programs::makes_a_program(function)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: the program's own arguments.
        let Some(Given { form, mut pieces }) = Given::read(call) else { return unsafe { next.run(call.args) } };
        let mut paths = Vec::new();
        for piece in &mut pieces {
            match programs::replacement(&self.folder, form, piece) {
                Ok(Some(replacement)) => {
                    Target::Replacement.mark_matched();
                    Target::EditedFile(&replacement.path).mark_matched();
                    *piece = replacement.code;
                    paths.push(replacement.path);
                }
                Ok(None) => {}
                Err(reason) => log::error!("--replace-programs {reason}"),
            }
        }

        let pointers: Vec<_> = pieces.iter().map(Vec::as_ptr).collect();
        let lengths: Vec<_> = pieces.iter().map(Vec::len).collect();
        let mut args = *call.args;
        match form {
            _ if paths.is_empty() => {}
            Form::Source => args[1..4].copy_from_slice(&[1, address(pointers.as_ptr()), address(lengths.as_ptr())]),
            Form::Il => args[1..3].copy_from_slice(&[address(pointers[0]), lengths[0] as u64]),
            Form::Binary => args[3..5].copy_from_slice(&[address(lengths.as_ptr()), address(pointers.as_ptr())]),
        }
        // SAFETY: the code and both lists outlive the call. A source is never empty, so it needs no terminator.
        let result = unsafe { next.run(&args) };
        paths.iter().fold(result, |result, path| self.by.label(call, result, format_args!("uses {}", path.display())))
    }
}
