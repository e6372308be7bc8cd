//! Rebuilds a call's arguments from its values, as the API's description says. It is the reverse of recording, and
//! trusts nothing: every length is that of memory made here, and every handle is a live one.

use OpenCL::api::{Args, Function, Kind, Len, ParamIndex, ParamName, PropertyList, Returns, Role, Type, cl, param};
use OpenCL::os::memory;
use OpenCL::trace::{Object, Value};

use super::host::Addresses;

const POINTER: usize = size_of::<usize>();
/// More outputs than a call has room for in any real program.
const MAX_OUTPUTS: u64 = 1 << 20;

/// A call's arguments, and the memory that they point to.
pub struct Arguments {
    pub function: &'static Function,
    pub args: Args,
    /// Parameters that still hold the capture's address. The call must not be made while there are any.
    pub untranslated: Vec<usize>,
    blocks: Vec<Vec<u128>>,
}

pub struct Marshal<'a> {
    pub handle: &'a dyn Fn(Object, Kind) -> Result<u64, String>,
    pub addresses: &'a mut Addresses,
}

type Outcome<T> = Result<T, String>;

impl Arguments {
    /// The address of a copy, which is terminated and aligned, and lives as long as the arguments.
    pub fn keep(&mut self, bytes: &[u8]) -> u64 {
        let word = |piece: &[u8]| u128::from_ne_bytes(std::array::from_fn(|at| piece.get(at).copied().unwrap_or(0)));
        let mut block: Vec<_> = bytes.chunks(16).map(word).chain([0]).collect();
        let address = block.as_mut_ptr() as u64;
        self.blocks.push(block);
        address
    }

    pub fn keep_words(&mut self, words: &[u64]) -> u64 {
        self.keep(&words.iter().flat_map(|&word| (word as usize).to_ne_bytes()).collect::<Vec<_>>())
    }

    /// Gives a parameter a value of the replay's own, if the function has it.
    pub fn set(&mut self, name: ParamName, value: u64) {
        if let Some(index) = self.function.param(name) {
            self.args[index] = value;
            self.untranslated.retain(|&other| other != index);
        }
    }

    /// Zero if the function has no such parameter.
    pub fn get(&self, name: ParamName) -> u64 {
        self.function.param(name).map_or(0, |index| self.args[index])
    }

    /// The first `count` handles or sizes in the memory that was kept for a parameter.
    pub fn words(&self, name: ParamName, count: u64) -> Option<Vec<u64>> {
        let bytes = self.kept(name, usize::try_from(count).ok()?.checked_mul(POINTER)?)?;
        Some(bytes.chunks_exact(POINTER).map(memory::unsigned).collect())
    }

    /// The status, once the call has returned `result`.
    pub fn status(&self, result: u64) -> i32 {
        match self.function.errcode.map(|index| self.function.params[usize::from(index)].id) {
            Some(errcode) => self.kept(errcode, 4).map_or(0, |bytes| memory::unsigned(&bytes)) as i32,
            None if self.function.returns == Returns::Status => result as i32,
            None => cl::CL_SUCCESS,
        }
    }

    pub fn succeeded(&self, result: u64) -> bool {
        let has_result = matches!(self.function.returns, Returns::Object(_) | Returns::Address);
        self.status(result) == cl::CL_SUCCESS && !(has_result && result == 0)
    }

    fn kept(&self, name: ParamName, len: usize) -> Option<Vec<u8>> {
        let block = self.blocks.iter().find(|block| block.as_ptr() as u64 == self.get(name))?;
        (len <= size_of_val(&block[..])).then(|| block.iter().flat_map(|word| word.to_ne_bytes()).take(len).collect())
    }

    pub fn count(&self, len: Len) -> u64 {
        match len {
            Len::Fixed(count) => count.into(),
            Len::Param { index, .. } => self.at(index),
            Len::SizesIn(index) => self.at(index) / POINTER as u64,
        }
    }

    fn at(&self, index: ParamIndex) -> u64 {
        self.args[usize::from(index)]
    }

    fn keep_exactly(&mut self, bytes: &[u8], size: u64) -> Outcome<u64> {
        if bytes.len() as u64 == size { Ok(self.keep(bytes)) } else { Err(incomplete()) }
    }
}

impl Marshal<'_> {
    pub fn call(&mut self, function: &'static Function, values: &[Value<'_>]) -> Outcome<Arguments> {
        let mut out = Arguments { function, args: [0; _], untranslated: Vec::new(), blocks: Vec::new() };
        if values.len() != function.params.len() {
            return Err(incomplete());
        }
        // Lengths first: one may follow the pointer that it belongs to.
        for lengths in [true, false] {
            for (index, (param, &value)) in function.params.iter().zip(values).enumerate() {
                let is_number = matches!(param.role, Role::Count | Role::Value(_)) && !matches!(value, Value::Bytes(_));
                if is_number == lengths {
                    out.args[index] =
                        self.param(&mut out, index, value).map_err(|why| why.replace("{}", param.name))?;
                }
            }
        }
        // The recording holds each string already cut to the length that the program gave.
        if let Some(strings) = function.param(param::strings).filter(|_| function.param(param::lengths).is_some()) {
            let lengths: Vec<_> = values[strings].items().map(|it| it.text().map_or(0, <[u8]>::len) as u64).collect();
            let lengths = out.keep_words(&lengths);
            out.set(param::lengths, lengths);
        }
        Ok(out)
    }

    fn param(&mut self, out: &mut Arguments, index: usize, value: Value<'_>) -> Outcome<u64> {
        let (function, param) = (out.function, &out.function.params[index]);
        Ok(match (&param.role, value) {
            (Role::Errcode, _) => out.keep(&[]),
            (Role::Callback { .. }, _) | (_, Value::NULL) => 0,
            (Role::Value(Type::Address), _) if param.id == param::user_data => 0,
            (Role::Value(Type::Address), Value::Bytes(il)) => out.keep_exactly(il, out.get(param::length))?,
            (Role::Value(Type::Address), Value::Number(address)) => {
                out.untranslated.push(index);
                address
            }
            (Role::Value(of), _) => self.word(of, value)?,
            (Role::Count, Value::Number(count)) => count,
            (Role::Array { len, .. }, Value::List(binaries)) if param.id == param::binaries => {
                let binaries: Vec<_> = binaries.map(Value::bytes).collect::<Option<_>>().ok_or_else(incomplete)?;
                Some(()).filter(|()| binaries.len() as u64 == out.count(*len)).ok_or_else(incomplete)?;
                let lengths = out.keep_words(&binaries.iter().map(|binary| binary.len() as u64).collect::<Vec<_>>());
                out.set(param::lengths, lengths);
                let addresses: Vec<_> = binaries.into_iter().map(|binary| out.keep(binary)).collect();
                out.keep_words(&addresses)
            }
            (Role::Array { of, len }, Value::List(_)) => {
                let size = out.count(*len).saturating_mul(of.size().unwrap_or(0) as u64);
                out.keep_exactly(&self.items(of, value)?, size)?
            }
            (Role::One(of), _) => out.keep(&self.bytes(of, value)?),
            (Role::Text, Value::Text(text)) => out.keep(text),
            (Role::Strings { count, .. }, Value::List(texts)) if texts.count() as u64 == out.at(*count) => {
                let address = |text| if let Value::Text(text) = text { Ok(out.keep(text)) } else { Err(incomplete()) };
                let addresses = texts.map(address).collect::<Outcome<Vec<_>>>()?;
                out.keep_words(&addresses)
            }
            (Role::Properties(list), Value::List(_)) => out.keep(&self.properties(list, value)?),
            (Role::Argument { size }, Value::Object(object)) => {
                let handle = (self.handle)(object, object.kind)? as usize;
                out.keep_exactly(&handle.to_ne_bytes(), out.at(*size))?
            }
            (Role::Argument { size } | Role::Bytes { size }, Value::Bytes(bytes)) => {
                let mut bytes = bytes.to_vec();
                self.addresses.relocate(&mut bytes);
                out.keep_exactly(&bytes, out.at(*size))?
            }
            (Role::Colour, Value::Bytes(bytes)) => out.keep(&[bytes, &[0; 16]].concat()),
            (Role::Keyed { key, size }, _) => {
                let bytes = match function.type_selected_by(*key, out.at(*key)) {
                    Some(Type::Array(of)) => self.items(of, value)?,
                    Some(of) => self.bytes(of, value)?,
                    None => return Err("the meaning of its {} is not known".into()),
                };
                out.keep_exactly(&bytes, size.map_or(bytes.len() as u64, |size| out.at(size)))?
            }
            (Role::Out { of, .. }, _) => out.keep(&vec![0; of.size().unwrap_or(0)]),
            (Role::OutArray { of, len, .. }, _) if out.count(*len) <= MAX_OUTPUTS => {
                out.keep(&vec![0; of.size().unwrap_or(0) * out.count(*len) as usize])
            }
            (_, Value::Unreadable(address)) => {
                return Err(format!("its {{}} is {address:#x}, where nothing could be read"));
            }
            _ => return Err(incomplete()),
        })
    }

    fn word(&self, of: &Type, value: Value<'_>) -> Outcome<u64> {
        match (of, value) {
            (_, Value::NULL) => Ok(0),
            (Type::Handle(kind), Value::Object(object)) => (self.handle)(object, *kind),
            (Type::Handle(kind), Value::Number(number)) => {
                Err(format!("{number:#x} in its {{}} is not a {}", kind.noun()))
            }
            (Type::Address, Value::Number(address)) => self.addresses.translate(address, 0),
            (_, Value::Number(number)) => Ok(number),
            _ => Err(incomplete()),
        }
    }

    fn bytes(&self, of: &Type, value: Value<'_>) -> Outcome<Vec<u8>> {
        let size = of.size().ok_or_else(incomplete)?;
        let Type::Struct(layout) = of else { return narrowed(self.word(of, value)?, size) };
        let (mut bytes, mut values) = (vec![0; size], value.items());
        for (offset, field) in layout.fields_at() {
            let field = self.bytes(&field.of, values.next().ok_or_else(incomplete)?)?;
            bytes[offset..][..field.len()].copy_from_slice(&field);
        }
        Ok(bytes)
    }

    fn items(&self, of: &Type, value: Value<'_>) -> Outcome<Vec<u8>> {
        Ok(value.items().map(|item| self.bytes(of, item)).collect::<Outcome<Vec<_>>>()?.concat())
    }

    fn properties(&self, list: &PropertyList, value: Value<'_>) -> Outcome<Vec<u8>> {
        let (mut items, mut words) = (value.items(), Vec::new());
        while let Some((key, value)) = items.number().zip(items.next()) {
            words.push(key);
            match &list.keys.find(key).ok_or_else(|| format!("its property {key:#x} is not known"))?.holds {
                None => {}
                Some(Type::Array(of)) => {
                    value.items().try_for_each(|item| self.word(of, item).map(|word| words.push(word)))?;
                    words.push(0);
                }
                Some(of) => words.push(self.word(of, value)?),
            }
        }
        let words = words.into_iter().chain([0]).map(|word| narrowed(word, list.bytes.into()));
        Ok(words.collect::<Outcome<Vec<_>>>()?.concat())
    }
}

fn narrowed(word: u64, size: usize) -> Outcome<Vec<u8>> {
    Ok(match size {
        1 => vec![word as u8],
        2 => (word as u16).to_ne_bytes().into(),
        4 => (word as u32).to_ne_bytes().into(),
        8 => word.to_ne_bytes().into(),
        _ => return Err(incomplete()),
    })
}

/// The braces stand for the parameter's name.
fn incomplete() -> String {
    "the capture does not hold all of its {}".into()
}
