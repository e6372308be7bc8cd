//! Turns a call's arguments and results into values, as the API's description says.

use super::{details, objects};
use crate::api::{Args, Function, Kind, Len, ParamIndex, PropertyList, Returns, Role, Type, cl, id, param};
use crate::driver::client::Client;
use crate::os::memory::{self, Memory};
use crate::trace::{Object, Writer};

pub const POINTER: usize = size_of::<usize>();
/// The maximum number of array items, or of words in a property list, that is stored.
const MAX_ITEMS: usize = 4096;
/// The maximum number of bytes that is stored of data with no known structure.
const MAX_BYTES: usize = 1024;

/// Where a handle among a call's values comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The program passed it, and it may be anything.
    Passed,
    /// The driver gave it, and it existed before.
    Given,
    Created,
}

/// Where values go.
pub struct Encoder<'a> {
    pub out: &'a mut Writer,
    /// The handle and serial of each kernel among the values.
    pub kernels: &'a mut Vec<(u64, u64)>,
    pub memory: &'a Memory,
    /// The length of `out` past which texts and arrays are cut.
    pub limit: usize,
    /// Whether the call's results will be encoded again, when it returns to the program.
    pub is_early: bool,
}

impl Encoder<'_> {
    #[inline(always)]
    pub fn inputs(&mut self, function: &Function, args: &Args) {
        (0..function.params.len()).for_each(|index| self.input(function, args, index));
    }

    /// The status, the result and the outputs. `is_wanted` says whether the program asked for the output at an index.
    #[inline(always)]
    pub fn exit(
        &mut self,
        function: &Function,
        args: &Args,
        result: u64,
        status: i32,
        is_wanted: impl Fn(usize) -> bool,
    ) {
        self.out.number(i64::from(status) as u64);
        match function.returns {
            Returns::Object(kind) => self.handle(result, kind, Origin::Created),
            Returns::Address => self.out.number(result),
            Returns::Status | Returns::Nothing => {}
        }
        // The outputs of this one failure say which binary is invalid.
        let has_outputs =
            status == 0 || (function.id, status) == (id::clCreateProgramWithBinary, cl::CL_INVALID_BINARY);
        for (index, _) in function.params.iter().enumerate().filter(|(_, param)| param.role.is_output()) {
            if has_outputs && is_wanted(index) { self.output(function, args, index) } else { self.out.absent() }
        }
    }

    /// Each device of the program whose build log is not empty, followed by that log.
    #[cold]
    pub fn build_logs(&mut self, client: Client<'_>, program: u64) {
        let logs = details::build_logs(client, program);
        self.out.list(2 * logs.len());
        for (device, log) in logs {
            self.handle(device, Kind::Device, Origin::Given);
            self.text(&log);
        }
    }

    #[inline(always)]
    fn input(&mut self, function: &Function, args: &Args, index: usize) {
        let (value, arg) = (args[index], |index: ParamIndex| args[usize::from(index)]);
        match &function.params[index].role {
            Role::Value(Type::Handle(kind)) => self.handle(value, *kind, Origin::Passed),
            Role::Value(_) | Role::Count | Role::Callback { .. } => self.out.number(value),
            Role::Out { .. } | Role::OutArray { .. } | Role::Answer { .. } | Role::Errcode => {
                self.out.number((value != 0).into());
            }
            _ if value == 0 => self.out.number(0),
            Role::Array { of, len } => match length(*len, args) {
                Some(count) => self.array(of, value, count, Origin::Passed),
                None => self.out.number(value),
            },
            Role::Argument { size } => self.argument(value, arg(*size), function, args),
            Role::One(of) => self.one(of, value, Origin::Passed),
            Role::Text => self.string(value, 0),
            Role::Strings { count, lengths } => self.strings(value, arg(*count), lengths.map_or(0, arg)),
            Role::Properties(list) => self.properties(list, value, u64::MAX, Origin::Passed),
            Role::Bytes { size } => self.blob(value, arg(*size)),
            // Only the first component is sure to be there: a depth image has no more.
            Role::Colour => self.blob(value, if self.memory.bytes(value, 16).is_some() { 16 } else { 4 }),
            Role::Keyed { key, size } => match (function.type_selected_by(*key, arg(*key)), size) {
                (Some(of), None) => self.one(of, value, Origin::Passed),
                (of, Some(size)) => self.sized_value(of, value, arg(*size), Origin::Passed),
                (None, None) => self.out.number(value),
            },
        }
    }

    /// What the driver wrote to the output at `index`, in a call that succeeded.
    #[inline(always)]
    fn output(&mut self, function: &Function, args: &Args, index: usize) {
        let (address, arg) = (args[index], |index: ParamIndex| args[usize::from(index)]);
        let origin = |creates: bool| if creates { Origin::Created } else { Origin::Given };
        match &function.params[index].role {
            _ if address == 0 => self.out.absent(),
            Role::Out { of, creates } => self.one(of, address, origin(*creates)),
            Role::OutArray { of, len, count, creates } => {
                let room = length(*len, args).unwrap_or(0);
                let there_are = count.and_then(|count| self.memory.number(arg(count), 4));
                self.array(of, address, room.min(there_are.unwrap_or(room)), origin(*creates));
            }
            Role::Answer { key, size, size_ret } => {
                let of = key.and_then(|key| function.type_selected_by(key, arg(key)));
                let size = arg(*size).min(self.memory.number(arg(*size_ret), POINTER).unwrap_or(u64::MAX));
                self.sized_value(of, address, size, Origin::Given);
            }
            _ => self.out.absent(),
        }
    }

    pub fn text(&mut self, text: &[u8]) {
        self.out.text_within(text, self.room());
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.limit.saturating_sub(self.out.len())
    }

    /// An intervention's model gets every value whole.
    #[inline(always)]
    fn most(&self, in_a_record: usize) -> usize {
        if self.is_early { usize::MAX } else { in_a_record }
    }

    #[inline(always)]
    fn handle(&mut self, handle: u64, kind: Kind, origin: Origin) {
        let object = match origin {
            _ if handle == 0 => None,
            Origin::Passed => objects::find(handle).map(|known| known.object),
            Origin::Given => Some(objects::find_or_name(handle, kind)),
            Origin::Created => Some(objects::create(handle, kind, self.is_early)),
        };
        match object {
            Some(object) => self.object(handle, object),
            None => self.out.number(handle),
        }
    }

    #[inline(always)]
    fn object(&mut self, handle: u64, object: Object) {
        if object.kind == Kind::Kernel {
            self.kernels.push((handle, object.serial));
        }
        self.out.object(object);
    }

    /// The bytes of a kernel argument are a handle if they match one that a kernel can take.
    #[inline(always)]
    fn argument(&mut self, address: u64, size: u64, function: &Function, args: &Args) {
        if size > POINTER as u64 {
            return self.blob(address, size);
        }
        let Some(bytes) = self.memory.bytes(address, size as usize) else { return self.out.unreadable(address) };
        let handle = memory::unsigned(bytes);
        if bytes.len() == POINTER
            && objects::may_be_handle(handle)
            && let Some(known) = objects::find(handle)
            && fits_a_kernel(known.object.kind)
            && (!known.released || takes_object(function, args))
        {
            return self.out.object(known.object);
        }
        self.out.bytes(bytes);
    }

    #[inline(always)]
    fn one(&mut self, of: &Type, address: u64, origin: Origin) {
        match of.size().and_then(|size| self.memory.bytes(address, size)) {
            Some(bytes) => self.value(of, bytes, origin),
            None => self.out.unreadable(address),
        }
    }

    #[inline(always)]
    fn array(&mut self, of: &Type, address: u64, count: u64, origin: Origin) {
        let size = of.size().unwrap_or(1).max(1);
        // A number takes at most one byte more than in memory, and an object two.
        let kept = if count <= 4 {
            count
        } else {
            count.min(self.most(MAX_ITEMS).min(self.room() / (size + size / 2 + 2)) as u64)
        };
        let Some(bytes) = self.memory.bytes(address, kept as usize * size) else { return self.out.unreadable(address) };
        if kept < count {
            self.out.cut(count, 0);
        }
        self.out.list(kept as usize);
        for item in bytes.chunks_exact(size) {
            self.value(of, item, origin);
        }
    }

    /// A value of a type that has a size, from exactly that many bytes.
    #[inline(always)]
    fn value(&mut self, of: &Type, bytes: &[u8], origin: Origin) {
        match of {
            Type::Struct(_) | Type::Chars(_) | Type::Octets(_) => self.compound(of, bytes, origin),
            _ => self.word(of, memory::unsigned(bytes), bytes.len(), origin),
        }
    }

    #[inline(always)]
    fn word(&mut self, of: &Type, word: u64, bytes: usize, origin: Origin) {
        let spare_bits = 64 - 8 * bytes.clamp(1, 8);
        match of {
            Type::Handle(kind) => self.handle(word, *kind, origin),
            Type::Signed(_) | Type::Named(crate::api::Group { signed: true, .. }) => {
                self.out.number(((word << spare_bits) as i64 >> spare_bits) as u64);
            }
            _ => self.out.number(word),
        }
    }

    fn compound(&mut self, of: &Type, bytes: &[u8], origin: Origin) {
        match of {
            Type::Struct(layout) => {
                self.out.list(layout.fields.len());
                for (offset, field) in layout.fields_at() {
                    self.value(&field.of, &bytes[offset..][..field.of.size().unwrap_or(0)], origin);
                }
            }
            Type::Chars(_) => self.out.text(before_terminator(bytes)),
            _ => self.out.bytes(bytes),
        }
    }

    /// A value that takes all of `size` bytes. One that cannot be of its type stays bytes.
    fn sized_value(&mut self, of: Option<&Type>, address: u64, size: u64, origin: Origin) {
        let whole = |of: &Type| of.size().map(|each| each as u64).filter(|&each| size.is_multiple_of(each));
        match of {
            Some(Type::Text) => match self.memory.bytes(address, size.min(memory::MAX_READ as u64) as usize) {
                Some(bytes) => self.text(before_terminator(bytes)),
                None => self.out.unreadable(address),
            },
            Some(Type::Properties(list)) => self.properties(list, address, size, origin),
            Some(Type::Array(of)) if whole(of).is_some() => {
                self.array(of, address, size / whole(of).unwrap_or(1).max(1), origin);
            }
            Some(of) if whole(of) == Some(size) => self.one(of, address, origin),
            // Some drivers answer with flags of half the width.
            Some(of @ Type::Named(_)) if size == 4 => match self.memory.number(address, 4) {
                Some(word) => self.word(of, word, 4, origin),
                None => self.out.unreadable(address),
            },
            _ => self.blob(address, size),
        }
    }

    fn blob(&mut self, address: u64, size: u64) {
        let kept = size.min(self.most(MAX_BYTES).min(self.room()) as u64);
        let Some(bytes) = self.memory.bytes(address, kept as usize) else { return self.out.unreadable(address) };
        if kept < size {
            self.out.cut(size, 0);
        }
        self.out.bytes(bytes);
    }

    /// A string of `length` bytes or, if that is zero, a terminated one.
    fn string(&mut self, address: u64, length: u64) {
        let text = if length == 0 { self.memory.string(address) } else { self.memory.bytes(address, length as usize) };
        match text {
            Some(text) => self.text(text),
            None if address == 0 => self.out.number(0),
            None => self.out.unreadable(address),
        }
    }

    fn strings(&mut self, address: u64, count: u64, lengths: u64) {
        // Each string that is cut still takes about thirty bytes.
        let kept = count.min(self.most(MAX_ITEMS).min(1 + self.room() / 64) as u64);
        let memory = self.memory;
        let Some(pointers) = memory.bytes(address, kept as usize * POINTER) else {
            return self.out.unreadable(address);
        };
        let lengths = memory.bytes(lengths, pointers.len());
        if kept < count {
            self.out.cut(count, 0);
        }
        self.out.list(kept as usize);
        for (index, pointer) in pointers.chunks_exact(POINTER).enumerate() {
            let length = lengths.map_or(0, |lengths| memory::unsigned(&lengths[index * POINTER..][..POINTER]));
            self.string(memory::unsigned(pointer), length);
        }
    }

    /// Keys and their values. Reading stops at a key that is unknown: it may not have one value, or the program may
    /// have forgotten to end the list.
    fn properties(&mut self, list: &PropertyList, address: u64, max_size: u64, origin: Origin) {
        let (memory, width) = (self.memory, usize::from(list.bytes));
        let max_words = max_size.min(memory::MAX_READ as u64) as usize / width;
        if max_words > 0 && memory.bytes(address, width).is_none() {
            return self.out.unreadable(address);
        }
        let mut words = (0..max_words).map_while(|at| memory.number(address + (at * width) as u64, width));
        // A word takes at most ten bytes, and a key may be followed by two more.
        let (mut pairs, mut total, room) = (Vec::new(), 0, self.most(MAX_ITEMS).min(self.room() / 12));
        while let Some(key) = words.next().filter(|&key| key != 0) {
            let constant = list.keys.find(key);
            let holds = constant.map_or(Some(&Type::Blob), |constant| constant.holds.as_ref());
            let values: Vec<u64> = match holds {
                None => Vec::new(),
                Some(Type::Array(_)) => words.by_ref().take_while(|&word| word != 0).collect(),
                Some(_) => words.next().into_iter().collect(),
            };
            total += 1 + values.len();
            pairs.extend((total <= room).then_some((key, holds, values)));
            if matches!(holds, Some(Type::Blob)) {
                break;
            }
        }
        if total > room {
            self.out.cut(total as u64, 0);
        }
        self.out.list(2 * pairs.len());
        for (key, holds, values) in pairs {
            self.out.number(key);
            match (holds, &values[..]) {
                (Some(Type::Array(of)), _) => {
                    self.out.list(values.len());
                    values.iter().for_each(|&value| self.word(of, value, width, origin));
                }
                (Some(of), &[value]) => self.word(of, value, width, origin),
                _ => self.out.absent(),
            }
        }
    }
}

/// `None` for a length that the driver will refuse without reading the array.
#[inline(always)]
pub fn length(len: Len, args: &[u64]) -> Option<u64> {
    match len {
        Len::Fixed(count) => Some(count.into()),
        Len::Param { index, max } => Some(args[usize::from(index)]).filter(|&count| count <= max.into()),
        Len::SizesIn(bytes) => Some(args[usize::from(bytes)] / POINTER as u64),
    }
}

#[inline(always)]
pub fn fits_a_kernel(kind: Kind) -> bool {
    matches!(kind.family(), Kind::Memory | Kind::Sampler | Kind::Queue)
}

fn before_terminator(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len())]
}

/// Whether the kernel argument is known to take an object. If not, a released object's address may be just a number.
#[cold]
fn takes_object(function: &Function, args: &Args) -> bool {
    let kernel = function.argument(args, param::kernel).and_then(objects::kernel);
    let argument = kernel.as_ref().zip(function.argument(args, param::arg_index));
    let argument = argument.and_then(|(kernel, index)| kernel.arguments.get(index as usize));
    argument.is_some_and(|argument| crate::analysis::handle_kind(&argument.type_name).is_some())
}

/// The error code, wherever the function puts it.
#[inline(always)]
pub fn status(function: &Function, args: &Args, result: u64, memory: &Memory) -> i32 {
    match function.errcode {
        // A call can fail and still give an object: a link does, and so does PoCL's context without a device.
        Some(errcode) => memory.number(args[usize::from(errcode)], 4).unwrap_or(0) as i32,
        None if function.returns == Returns::Status => result as i32,
        None => 0,
    }
}
