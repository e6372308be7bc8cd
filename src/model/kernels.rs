//! Each kernel's program, its arguments, and the memory that a launch of it can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Detail, Entry, Key, Model, Program};
use crate::api::{Effect, Kind, cl, param};
use crate::trace::{self, AddressSpace, Call, KernelArgument, Kernels, Object, Value};

/// More than any device's parameter space can hold.
const MAX_ARGUMENTS: u64 = 4096;

#[derive(Clone, Default)]
pub struct Kernel {
    /// Its name and the declarations of its arguments, if the driver reports them.
    pub signature: Option<Arc<trace::Kernel>>,
    pub program: Option<Arc<Program>>,
    /// By index. Those after the last that was set are missing.
    pub arguments: Vec<Option<Argument>>,
    /// By the `clSetKernelExecInfo` key that gave them: the addresses that it may follow, or `None` for any.
    indirect: BTreeMap<u32, Option<Vec<u64>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A kernel does not keep the object alive.
    Object(Object),
    Pointer(u64),
    Bytes(SmallVec<[u8; 16]>),
    /// Local memory of this size, or a NULL memory object.
    Empty(u64),
    /// A value whose bytes the call's record does not hold.
    Unknown,
}

/// Memory that a launch can reach.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// `None` for an allocation that the kernel reaches through a pointer in other memory.
    pub argument: Option<usize>,
    pub memory: Key,
    /// How far into an allocation the argument points.
    pub offset: u64,
}

impl Kernel {
    pub fn declared(&self, index: usize) -> Option<&KernelArgument> {
        self.signature.as_ref()?.arguments.get(index)
    }

    /// Whether the argument's declaration forbids the kernel to write through it.
    pub fn is_constant(&self, index: usize) -> bool {
        self.declared(index).is_some_and(|declared| declared.constant || declared.space == AddressSpace::Constant)
    }

    /// The arguments that have been set, each with its index.
    pub fn set_arguments(&self) -> impl Iterator<Item = (usize, &Argument)> {
        self.arguments.iter().enumerate().filter_map(|(index, value)| Some((index, value.as_ref()?)))
    }

    /// The index and the value that a call of this kernel's sets.
    #[inline(always)]
    fn argument_in(&self, call: &Call<'_>) -> Option<(usize, Argument)> {
        let (index, third, fourth) = call.argument_set()?;
        let index = (index < MAX_ARGUMENTS).then_some(index as usize)?;
        // A number may happen to equal a handle.
        let is_number =
            || self.declared(index).is_some_and(|declared| matches!(&*declared.type_name, "long" | "ulong"));
        let argument = match (fourth, third) {
            (None, address) if call.function.effect == Effect::SetPointerArgument => Argument::Pointer(address),
            (Some(Value::Object(object)), _) if !is_number() => Argument::Object(object),
            (Some(Value::Bytes(bytes)), _) => Argument::Bytes(SmallVec::from_slice(bytes)),
            (Some(Value::NULL), size) => Argument::Empty(size),
            _ => Argument::Unknown,
        };
        Some((index, argument))
    }
}

impl<T> Model<T> {
    #[inline]
    pub fn kernel(&self, kernel: Object) -> Option<&Kernel> {
        if let Detail::Kernel(kernel) = &self.get(kernel)?.detail { Some(kernel) } else { None }
    }

    #[inline]
    fn kernel_mut(&mut self, kernel: Object) -> Option<&mut Kernel> {
        if let Detail::Kernel(kernel) = &mut self.get_mut(kernel)?.detail { Some(kernel) } else { None }
    }

    /// The live memory in a kernel's arguments, in their order.
    pub fn direct_operands<'a>(&'a self, kernel: &'a Kernel) -> impl Iterator<Item = Operand> {
        kernel.set_arguments().filter_map(|(index, argument)| {
            let (memory, offset) = match *argument {
                Argument::Object(object) => self.memory(object).map(|_| (object.into(), 0))?,
                Argument::Pointer(at) => {
                    self.allocation_reached_by(at).map(|(start, _)| (Key::Allocation(start), at - start))?
                }
                _ => return None,
            };
            Some(Operand { argument: Some(index), memory, offset })
        })
    }

    /// All that the kernel would reach if it were launched now: its arguments, then other allocations by address.
    pub fn operands(&self, kernel: Object) -> Vec<Operand> {
        let Some(kernel) = self.kernel(kernel) else { return Vec::new() };
        let (mut operands, mut others): (Vec<_>, _) = (self.direct_operands(kernel).collect(), BTreeSet::new());
        for addresses in kernel.indirect.values() {
            match addresses {
                Some(addresses) => {
                    others.extend(addresses.iter().filter_map(|&at| Some(self.allocation_reached_by(at)?.0)))
                }
                None => others.extend(self.allocations.keys()),
            }
        }
        let indirect = |start| Operand { argument: None, memory: Key::Allocation(start), offset: 0 };
        others.retain(|&start| operands.iter().all(|operand| operand.memory != Key::Allocation(start)));
        operands.extend(others.into_iter().map(indirect));
        operands
    }

    /// A clone starts with the program and the arguments of its source.
    pub(super) fn new_kernel(&self, kernel: Object, call: &Call<'_>) -> Detail {
        let source = call.subject().and_then(|source| self.kernel(source)).cloned().unwrap_or_default();
        let program = call.subject().and_then(|program| self.program(program)).cloned().or(source.program);
        Detail::Kernel(Kernel { signature: call.describe(kernel).cloned(), program, ..source }.into())
    }

    /// All that [`Self::returned`] does for a call that has set an argument. Gives the index, and the kernel's state.
    #[inline(always)]
    pub fn set_argument(&mut self, call: &Call<'_>) -> Option<(usize, &mut T)> {
        let Entry { detail: Detail::Kernel(kernel), state, .. } = self.get_mut(call.subject()?)? else { return None };
        let (index, argument) = kernel.argument_in(call)?;
        if kernel.arguments.len() <= index {
            kernel.arguments.resize(index + 1, None);
        }
        kernel.arguments[index] = Some(argument);
        Some((index, state))
    }

    pub(super) fn set_exec_info(&mut self, call: &Call<'_>) -> Option<()> {
        let (key, value) = (call.number(param::param_name) as u32, call.input(param::param_value));
        let addresses = match key {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS
            | cl::CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM
            | cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => match value {
                Value::Cut { .. } => None,
                _ => Some(value.items().filter_map(Value::number).collect()),
            },
            cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL
            | cl::CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => (value == Value::NULL).then(Vec::new),
            _ => return None,
        };
        self.kernel_mut(call.subject()?).map(|kernel| _ = kernel.indirect.insert(key, addresses))
    }
}

impl<T> Kernels for Model<T> {
    fn find(&self, serial: u64) -> Option<&Arc<trace::Kernel>> {
        self.kernel(Object { kind: Kind::Kernel, serial })?.signature.as_ref()
    }
}
