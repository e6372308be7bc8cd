//! `--replace-programs`: gives the driver edited files in place of the program's code.

use std::path::PathBuf;

use super::programs::{self, ProgramCode};
use crate::api::{CodeForm, Function, param};
use crate::config::matches::Target;
use crate::driver::address;
use crate::intervene::{Intervention, Invocation, Next};

const FLAG: &str = "--replace-programs";

/// Holds the folder of the edited files.
pub struct Replace(pub PathBuf);

impl Intervention for Replace {
    fn wants(&self, function: &Function) -> bool {
        programs::takes_code(function)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let Some(ProgramCode { form, mut pieces }) = ProgramCode::read(call) else { return next.forward() };
        let mut paths = Vec::new();
        for piece in &mut pieces {
            match programs::replacement(&self.0, form, piece) {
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
        let (all_pointers, all_lengths) = (address(pointers.as_ptr()), (param::lengths, address(lengths.as_ptr())));
        let args = match form {
            _ if paths.is_empty() => *call.args,
            CodeForm::Source => call.args_with([(param::count, 1), (param::strings, all_pointers), all_lengths]),
            CodeForm::Il => call.args_with([(param::il, address(pointers[0])), (param::length, lengths[0] as u64)]),
            _ => call.args_with([(param::binaries, all_pointers), all_lengths]),
        };
        // SAFETY: the code and both lists outlive the call. A source is never empty, so it needs no terminator.
        let result = unsafe { next.run(&args) };
        paths.iter().fold(result, |result, path| call.label(FLAG, result, format_args!("uses {}", path.display())))
    }
}
