//! The code that the model does not hold: IL, binaries and included files. The data file has their bytes.

use std::collections::HashMap;

use OpenCL::api::param;
use OpenCL::model::{Build, Program};
use OpenCL::trace::note::{Content, Note};
use OpenCL::trace::{Object, Value, Values};

use crate::recording::Data;
use crate::replay::captured_call::CapturedCall;

#[derive(Default)]
pub struct CodeFiles {
    code: HashMap<Object, Content>,
    /// By the program and the options of the build.
    includes: HashMap<(Object, Vec<u8>), Note>,
}

impl CodeFiles {
    pub fn add(&mut self, captured: &CapturedCall) {
        let call = captured.call();
        let is_code =
            |index: u64| [param::il, param::binaries].iter().any(|&it| call.function.param(it) == Some(index as usize));
        for note in captured.notes.iter().filter(|_| !call.failed()) {
            match note {
                Note::Input { param, value } if is_code(*param) => {
                    self.code.extend(call.result().object().map(|program| (program, value.clone())));
                }
                Note::Includes { .. } => {
                    let options = call.input(param::options).text().unwrap_or_default();
                    self.includes.extend(call.subject().map(|program| ((program, options.into()), note.clone())));
                }
                _ => {}
            }
        }
    }

    /// A program's IL, or its binary for the first of its devices.
    pub fn code(&self, program: &Program, data: &Data) -> Result<Option<Vec<u8>>, String> {
        let Some(content) = self.code.get(&program.object) else { return Ok(None) };
        Ok(Values::new(&data.whole(content)?).at(0).flatten().find_map(Value::bytes).map(<[u8]>::to_vec))
    }

    pub fn includes(&self, program: &Program, build: &Build) -> &[Note] {
        let key = (program.object, build.options.clone().unwrap_or_default());
        self.includes.get(&key).map_or(&[], std::slice::from_ref)
    }
}
