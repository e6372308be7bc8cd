//! `--fill-buffers`: gives new memory known contents.
//!
//! A buffer or an image is made as a copy of host memory. That needs no queue and no wait, and suits every access flag.

use crate::api::{AllocationKind, Effect, Function, Kind, cl, id, param};
use crate::driver::{self, Word, address};
use crate::encode::objects;
use crate::intervene::{EncodedCall, Intervention, Invocation, LiveModel, Next};
use crate::model::{Form, Key, Memory};

const FLAG: &str = "--fill-buffers";

pub struct Fill {
    byte: u8,
    /// Each object's state is whether clshim added `CL_MEM_COPY_HOST_PTR` to its flags.
    model: LiveModel<bool>,
}

impl Intervention for Fill {
    fn wants(&self, function: &Function) -> bool {
        self.model.follows(function) || function.id == id::clGetMemObjectInfo
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        if call.function.id == id::clGetMemObjectInfo {
            return self.memory_info(call, next);
        }
        let encoded = EncodedCall::new(call);
        let memory = self.model.with(|model| model.describe_memory(&encoded.as_call(), Key::Allocation(0)));
        let is_uninitialized = call.arg(param::host_ptr) == Some(0)
            && memory.flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR) == 0
            && memory.view_of.is_none();
        let contents = is_uninitialized.then(|| self.contents(call, &memory)).flatten();
        let args = contents.as_ref().map_or(*call.args, |contents| {
            let flags = call.get(param::flags) | cl::CL_MEM_COPY_HOST_PTR;
            call.args_with([(param::flags, flags), (param::host_ptr, address(contents.as_ptr()))])
        });
        // SAFETY: the contents have the object's size, and outlive the call.
        let (made, _) = unsafe {
            self.model.send(call, &args, next, |model, changes| {
                model.state_mut(*changes.created.first()?).map(|is_copied| *is_copied = contents.is_some())
            })
        };
        let is_filled = match call.function.effect {
            _ if made == 0 => return made,
            // SAFETY: the driver has just allocated this memory.
            Effect::Allocate(kind) => unsafe { self.fill_allocation(call, kind, made, &memory) }.is_some(),
            _ if is_uninitialized => contents.is_some(),
            _ => return made,
        };
        if !is_filled {
            log::warn!("--fill-buffers could not fill the memory that {} made", call.function.name);
            return made;
        }
        call.label(FLAG, made, format_args!("filled with {:#04x}", self.byte))
    }
}

impl Fill {
    pub(super) fn new(byte: u8) -> Self {
        Self { byte, model: LiveModel::new(&[Kind::Memory]) }
    }

    /// `None` for a size that the driver will refuse or the host has no room for, and for an image that packed pixels
    /// cannot describe. With properties, the memory may be another API's.
    fn contents(&self, call: &Invocation<'_>, memory: &Memory) -> Option<Vec<u8>> {
        call.property_list(call.get(param::properties)).filter(|list| list.len() <= 1)?;
        if memory.form != Form::Buffer {
            memory.image().filter(|image| image.pitches == [0, 0])?;
        }
        // SAFETY: the driver would get the same context in the program's own call.
        let (client, size) = (unsafe { call.client() }, memory.size);
        let most =
            |device| client.number::<u64>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE.into()]);
        client
            .context_devices(call.get(param::context))
            .into_iter()
            .filter_map(most)
            .find(|&it| (1..=it).contains(&size))?;
        let mut contents = Vec::new();
        contents.try_reserve_exact(size as usize).ok()?;
        contents.resize(size as usize, self.byte);
        Some(contents)
    }

    /// Memory that the host cannot write is filled through a new queue, where none of the program's commands is ahead.
    ///
    /// # Safety
    /// The call must have just allocated `memory` at `start`.
    unsafe fn fill_allocation(
        &self,
        call: &Invocation<'_>,
        kind: AllocationKind,
        start: u64,
        memory: &Memory,
    ) -> Option<()> {
        // SAFETY: the program has not seen the memory yet, and the driver has just accepted the context and the
        // device. Both fill functions have the same signature.
        unsafe {
            if memory.is_host_accessible() && kind != AllocationKind::UnifiedSvm {
                (start as usize as *mut u8).write_bytes(self.byte, memory.size as usize);
                return Some(());
            }
            let (client, context) = (call.client(), call.get(param::context));
            let device = call.arg(param::device).or_else(|| client.context_devices(context).first().copied())?;
            let fill = match call.function.id {
                _ if call.is_in_callback() => None,
                id::clSVMAlloc => call.driver.get(id::clEnqueueSVMMemFill),
                id::clDeviceMemAllocINTEL => client
                    .number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()])
                    .and_then(|platform| call.driver.extension(platform, id::clEnqueueMemFillINTEL)),
                _ => None,
            }?;
            let queue = Some(call.driver.call(id::clCreateCommandQueue, &[context, device])).filter(|&it| it != 0)?;
            let args = driver::pad(&[queue, start, address(&raw const self.byte), 1, memory.size]);
            let queued = i32::from_word(driver::invoke(id::clEnqueueSVMMemFill, fill, &args)) == cl::CL_SUCCESS;
            let is_filled = queued && call.driver.call(id::clFinish, &[queue]) == 0;
            call.driver.call(id::clReleaseCommandQueue, &[queue]);
            is_filled.then_some(())
        }
    }

    /// Hides the added flag, which a sub-buffer or an image inherits from its buffer.
    fn memory_info(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (result, object) = (next.forward(), objects::name(call.subject()));
        if call.query().name == cl::CL_MEM_FLAGS
            && !call.has_failed(result)
            && self.model.with(|model| model.state(model.memory(object?)?.root).copied()) == Some(true)
        {
            // SAFETY: the driver has just written there.
            unsafe { call.edit_flags(call.query().value, |flags| flags & !cl::CL_MEM_COPY_HOST_PTR) };
        }
        result
    }
}
