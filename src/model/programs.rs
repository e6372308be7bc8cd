//! What each program was made from, and how it was built.

use std::sync::Arc;

use super::{Detail, Model};
use crate::api::{CodeForm, Effect, ParamName, cl, param};
use crate::trace::{Call, Object, Value};

/// A program at one moment. Kernels and linked programs keep the one that they were made from.
#[derive(Clone, Debug)]
pub struct Program {
    pub object: Object,
    pub code: Code,
    /// Its latest build, compilation or link, unless the driver refused to try.
    pub build: Option<Build>,
    pub has_specialization_constants: bool,
}

#[derive(Clone, Debug)]
pub enum Code {
    /// All its strings as one. `None` if the call's record does not hold all of them.
    Source(Option<Arc<[u8]>>),
    /// A call's record holds no IL and no binaries.
    Other(CodeForm),
    Linked(Vec<Arc<Program>>),
}

#[derive(Clone, Debug)]
pub struct Build {
    /// `None` if the call's record does not hold all of them.
    pub options: Option<Vec<u8>>,
    /// Whether the program was only compiled, and is still to be linked.
    pub is_compilation: bool,
    /// Those that a compilation was given, each with the name that includes it.
    pub headers: Vec<(Vec<u8>, Arc<Program>)>,
    /// A build with a callback can still fail after its call has succeeded.
    pub has_succeeded: bool,
}

/// The one text that the strings of `clCreateProgramWithSource` make. Some programs count a terminator in a length.
pub fn join_source<'a>(strings: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let unterminated = |string: &'a [u8]| &string[..string.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)];
    strings.into_iter().flat_map(unterminated).copied().collect()
}

/// The source that a call gives. `None` if the call's record does not hold all of it.
pub fn source_in(call: &Call<'_>) -> Option<Vec<u8>> {
    let Value::List(strings) = call.input(param::strings) else { return None };
    strings.map(whole_text).collect::<Option<Vec<_>>>().map(join_source)
}

fn whole_text(value: Value<'_>) -> Option<&[u8]> {
    match value {
        Value::Text(text) => Some(text),
        Value::NULL => Some(&[]),
        _ => None,
    }
}

impl Program {
    pub(super) fn made_by<T>(object: Object, call: &Call<'_>, model: &Model<T>) -> Self {
        let (code, build) = match call.function.effect {
            Effect::Load(CodeForm::Source) => (Code::Source(source_in(call).map(Arc::from)), None),
            Effect::Load(form) => (Code::Other(form), None),
            _ => {
                let inputs = model.programs_in(call, param::input_programs).flatten().collect();
                (Code::Linked(inputs), Some(Build::made_by(call, model)))
            }
        };
        Self { object, code, build, has_specialization_constants: false }
    }

    pub fn source(&self) -> Option<&Arc<[u8]>> {
        if let Code::Source(source) = &self.code { source.as_ref() } else { None }
    }

    /// Whether kernels can be made from it, as far as the calls tell.
    pub fn is_built(&self) -> bool {
        self.build.as_ref().is_some_and(|build| build.has_succeeded && !build.is_compilation)
    }
}

impl Build {
    fn made_by<T>(call: &Call<'_>, model: &Model<T>) -> Self {
        let headers =
            call.input(param::header_include_names).items().zip(model.programs_in(call, param::input_headers));
        Self {
            options: whole_text(call.input(param::options)).map(<[u8]>::to_vec),
            is_compilation: call.function.effect == Effect::Compile,
            headers: headers.filter_map(|(name, header)| Some((name.text()?.to_vec(), header?))).collect(),
            has_succeeded: !call.failed(),
        }
    }
}

impl<T> Model<T> {
    pub fn program(&self, program: Object) -> Option<&Arc<Program>> {
        if let Detail::Program(program) = &self.get(program)?.detail { Some(program) } else { None }
    }

    fn programs_in(&self, call: &Call<'_>, name: ParamName) -> impl Iterator<Item = Option<Arc<Program>>> {
        call.input(name).items().map(|program| self.program(program.object()?).cloned())
    }

    fn program_mut(&mut self, program: Object) -> Option<&mut Program> {
        if let Detail::Program(program) = &mut self.get_mut(program)?.detail {
            Some(Arc::make_mut(program))
        } else {
            None
        }
    }

    pub(super) fn build(&mut self, call: &Call<'_>) -> Option<()> {
        let has_tried = [cl::CL_SUCCESS, cl::CL_BUILD_PROGRAM_FAILURE, cl::CL_COMPILE_PROGRAM_FAILURE];
        let build = has_tried.contains(&call.status()?).then(|| Build::made_by(call, self))?;
        self.program_mut(call.subject()?).map(|program| program.build = Some(build))
    }

    pub(super) fn specialise(&mut self, call: &Call<'_>) -> Option<()> {
        self.program_mut(call.subject()?).map(|program| program.has_specialization_constants = true)
    }
}
