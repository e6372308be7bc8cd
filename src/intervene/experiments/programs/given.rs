//! The code that a call makes a program from.

use super::Form;
use crate::api::{Function, id};
use crate::intervene::Invocation;

pub struct Given {
    pub form: Form,
    /// One source or IL, or a binary for each device.
    pub pieces: Vec<Vec<u8>>,
}

pub fn makes_a_program(function: &Function) -> bool {
    form(function).is_some()
}

pub fn form(function: &Function) -> Option<Form> {
    match function.id {
        id::clCreateProgramWithSource => Some(Form::Source),
        id::clCreateProgramWithIL | id::clCreateProgramWithILKHR => Some(Form::Il),
        id::clCreateProgramWithBinary => Some(Form::Binary),
        _ => None,
    }
}

impl Given {
    /// `None` if the arguments are wrong, or too large to read.
    pub fn read(call: &Invocation<'_>) -> Option<Self> {
        let (form, args) = (form(call.function)?, call.args);
        let bytes = |address, length: u64| call.memory.bytes(address, length.try_into().ok()?);
        let pieces = match form {
            _ if args[1] == 0 => return None,
            Form::Source => {
                let strings = call.words(args[2], args[1])?;
                let lengths = if args[3] == 0 { vec![0; strings.len()] } else { call.words(args[3], args[1])? };
                let string = |(at, length)| if length == 0 { call.memory.string(at) } else { bytes(at, length) };
                vec![super::source(strings.into_iter().zip(lengths).map(string).collect::<Option<Vec<_>>>()?)]
            }
            Form::Il => vec![bytes(args[1], args[2])?.to_vec()],
            Form::Binary => {
                let binaries = call.words(args[4], args[1])?.into_iter().zip(call.words(args[3], args[1])?);
                binaries.map(|(at, length)| bytes(at, length).map(<[u8]>::to_vec)).collect::<Option<_>>()?
            }
        };
        Some(Self { form, pieces })
    }
}
