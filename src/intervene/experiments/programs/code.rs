//! The code that a call makes a program from.

use crate::api::{CodeForm, Effect, Function, param};
use crate::intervene::{EncodedCall, Invocation};
use crate::model;

pub struct ProgramCode {
    pub form: CodeForm,
    /// One source or IL, or a binary for each device.
    pub pieces: Vec<Vec<u8>>,
}

pub fn takes_code(function: &Function) -> bool {
    matches!(function.effect, Effect::Load(form) if form != CodeForm::BuiltIn)
}

impl ProgramCode {
    /// `None` if the arguments are wrong, or too large to read. An encoded call holds sources, but no IL or binaries.
    pub fn read(call: &Invocation<'_>) -> Option<Self> {
        let Effect::Load(form) = call.function.effect else { return None };
        let bytes = |(address, length): (u64, u64)| Some(call.memory.bytes(address, length.try_into().ok()?)?.to_vec());
        let list = |name| call.words(call.get(name), call.get(param::num_devices));
        let pieces: Vec<_> = match form {
            CodeForm::Source if call.get(param::count) > 0 => {
                vec![model::source_in(&EncodedCall::new(call).as_call())?]
            }
            CodeForm::Il => vec![bytes((call.get(param::il), call.get(param::length)))?],
            CodeForm::Binary => {
                list(param::binaries)?.into_iter().zip(list(param::lengths)?).map(bytes).collect::<Option<_>>()?
            }
            _ => return None,
        };
        (!pieces.is_empty()).then_some(Self { form, pieces })
    }
}
