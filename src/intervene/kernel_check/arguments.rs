//! The calls that have set a kernel's arguments, kept so that they can be repeated on its twin.

use smallvec::SmallVec;

use super::owned::Owned;
use crate::analysis::kernels::descriptor::{SAMPLER_DOES_NOT_CLAMP, SAMPLER_IS_NORMALIZED};
use crate::api::{Effect, Function, FunctionId, Kind, cl, id};
use crate::driver::address;
use crate::encode::objects;
use crate::intervene::Invocation;
use crate::os::memory;
use crate::trace::Object;

#[derive(Clone, Default)]
pub struct Settings {
    /// By index.
    pub arguments: Vec<Option<Setting>>,
    exec_infos: Vec<Setting>,
    /// Whether a call could not be kept.
    pub has_gap: bool,
}

/// A call of `clSetKernelArg`, of `clSetKernelExecInfo`, or of one of their kind.
#[derive(Clone, PartialEq)]
pub struct Setting {
    function: FunctionId,
    /// An extension's function is not in the driver's table.
    target: Option<usize>,
    is_exec_info: bool,
    /// The index of the argument, or the name of the information.
    key: u64,
    pub value: Value,
}

#[derive(Clone, PartialEq)]
pub enum Value {
    /// With the object that has them for its handle, which tells a new object from an old one at the same address.
    Bytes(SmallVec<[u8; 16]>, Option<Object>),
    /// A sampler's handle, and the bits that describe it.
    Sampler(usize, Object, u64),
    /// A size without a value, as for local memory.
    Empty(u64),
    Pointer(u64),
}

impl Settings {
    pub fn keep(&mut self, setting: Option<Setting>) {
        match setting {
            None => self.has_gap = true,
            Some(setting) if setting.is_exec_info => {
                self.exec_infos.retain(|old| old.key != setting.key);
                self.exec_infos.push(setting);
            }
            Some(setting) => {
                let index = setting.key as usize;
                if self.arguments.len() <= index {
                    self.arguments.resize(index + 1, None);
                }
                self.arguments[index] = Some(setting);
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Setting> {
        self.arguments.iter().flatten().chain(&self.exec_infos)
    }

    pub fn has(&self, setting: &Setting) -> bool {
        self.arguments.get(setting.key as usize).is_some_and(|own| own.as_ref() == Some(setting))
    }
}

impl Setting {
    /// No device's parameters have room for more.
    const MAX_ARGUMENTS: u64 = 4096;

    /// `None` if the value cannot be read.
    ///
    /// # Safety
    /// The driver must have just accepted the call.
    pub unsafe fn made_by(call: &Invocation<'_>) -> Option<Self> {
        let &Function { id: function, effect, .. } = call.function;
        let is_exec_info = effect == Effect::SetExecInfo;
        // All take the kernel, the key, the size and the value. One that sets a pointer has that in place of the size.
        let [_, key, size, value, ..] = *call.args;
        let value = match value {
            _ if call.function.params.len() < 4 => Value::Pointer(size),
            0 => Value::Empty(size),
            // SAFETY: as the caller vouches.
            _ => unsafe { Value::of_bytes(call, call.memory.bytes(value, usize::try_from(size).ok()?)?) },
        };
        (is_exec_info || key < Self::MAX_ARGUMENTS).then_some(Self {
            function,
            target: call.target,
            is_exec_info,
            key,
            value,
        })
    }

    /// A driver may look a pointer's allocation up when it is set, and a new allocation can have an old address.
    pub fn can_be_kept(&self) -> bool {
        !self.is_exec_info && !matches!(self.value, Value::Pointer(_))
    }

    /// # Safety
    /// An object in the value must be alive.
    pub unsafe fn repeat_on(&self, kernel: &Owned) -> bool {
        let rest = match &self.value {
            Value::Bytes(bytes, _) => [bytes.len() as u64, address(bytes.as_ptr())],
            Value::Sampler(handle, ..) => [size_of::<usize>() as u64, address(handle)],
            Value::Empty(size) => [*size, 0],
            Value::Pointer(pointer) => [*pointer, 0],
        };
        // SAFETY: the driver has accepted the same call for the kernel that this is a twin of.
        unsafe { kernel.client().at(self.target).call(self.function, &[kernel.handle, self.key, rest[0], rest[1]]) }
    }
}

impl Value {
    /// # Safety
    /// A sampler that the bytes name must be alive, as it is if it has a name.
    unsafe fn of_bytes(call: &Invocation<'_>, bytes: &[u8]) -> Self {
        let handle = (bytes.len() == size_of::<usize>()).then(|| memory::unsigned(bytes));
        match handle.zip(handle.and_then(objects::name)) {
            Some((handle, sampler)) if sampler.kind == Kind::Sampler => {
                // SAFETY: as the caller vouches.
                let ask =
                    |query: u32| unsafe { call.client() }.number::<u32>(id::clGetSamplerInfo, &[handle, query.into()]);
                let bit = |query, value: u32, bit| if ask(query) == Some(value.into()) { bit } else { 0 };
                let clamps = bit(cl::CL_SAMPLER_ADDRESSING_MODE, cl::CL_ADDRESS_NONE, SAMPLER_DOES_NOT_CLAMP);
                Self::Sampler(
                    handle as usize,
                    sampler,
                    clamps | bit(cl::CL_SAMPLER_NORMALIZED_COORDS, 1, SAMPLER_IS_NORMALIZED),
                )
            }
            named => Self::Bytes(SmallVec::from_slice(bytes), named.map(|(_, object)| object)),
        }
    }
}
