//! `--fill-buffers`: gives new memory known contents.
//!
//! A buffer or an image is made as a copy of host memory. That needs no queue and no wait, and suits every access flag.

use std::collections::BTreeSet;

use super::{Labeller, edit_flags};
use crate::api::{self, Function, FunctionId, Kind, Returns, cl, id};
use crate::driver::{self, Word, address};
use crate::intervene::ask::Asker;
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::lock::Lock;

pub struct Fill {
    pub byte: u8,
    pub(super) by: Labeller,
}

/// The objects that have `CL_MEM_COPY_HOST_PTR` only because of us. A new object takes the place of a released one.
static COPIED: Lock<BTreeSet<u64>> = Lock::new(BTreeSet::new());

impl Intervention for Fill {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        matches!(function.returns, Returns::Object(Kind::Memory | Kind::Buffer | Kind::Image | Kind::Pipe))
            || matches!(
                function.id,
                id::clGetMemObjectInfo
                    | id::clSVMAlloc
                    | id::clHostMemAllocINTEL
                    | id::clSharedMemAllocINTEL
                    | id::clDeviceMemAllocINTEL
            )
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: the program is making this call.
        unsafe {
            match call.function.returns {
                Returns::Status => memory_info(call, next),
                Returns::Address => self.allocate(call, next),
                _ => self.create(call, next),
            }
        }
    }
}

impl Fill {
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn create(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let mut args = *call.args;
        // SAFETY: the driver would get the same context in the program's own call.
        let contents = has_no_contents(call).then(|| self.contents(unsafe { call.asker() }, call));
        let places = call.function.param("flags").zip(call.function.param("host_ptr"));
        if let Some((Some(contents), (flags, host_ptr))) = contents.as_ref().zip(places) {
            args[flags] |= cl::CL_MEM_COPY_HOST_PTR;
            args[host_ptr] = address(contents.as_ptr());
        }
        // SAFETY: the contents have the object's size, and outlive the call.
        let made = unsafe { next.run(&args) };
        let is_copied = matches!(contents, Some(Some(_)));
        COPIED.with(|copied| if is_copied { copied.insert(made) } else { copied.remove(&made) });
        if contents.is_some() && made != 0 { self.tell(call, made, is_copied) } else { made }
    }

    /// `None` for a size that the driver is to refuse, or that the host has no room for. With properties, the
    /// memory may be another API's.
    fn contents(&self, asker: Asker<'_>, call: &Invocation<'_>) -> Option<Vec<u8>> {
        let is_empty = |index| call.property_list(index).is_some_and(|list| list.len() <= 1);
        let has_no_properties = call.function.param("properties").is_none_or(is_empty);
        let size = call.arg("size").or_else(|| image_size(call)).filter(|_| has_no_properties)?;
        let most =
            |device| asker.number::<u64>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE.into()]);
        devices(asker, call.args[0]).into_iter().filter_map(most).find(|&most| (1..=most).contains(&size))?;
        let mut contents = Vec::new();
        contents.try_reserve_exact(size as usize).ok()?;
        contents.resize(size as usize, self.byte);
        Some(contents)
    }

    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn allocate(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let size = call.arg("size").unwrap_or(0);
        let is_fine_grained = call.arg("flags").is_some_and(|flags| flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0);
        let host_may_write =
            is_fine_grained || matches!(call.function.id, id::clHostMemAllocINTEL | id::clSharedMemAllocINTEL);
        // SAFETY: the program's own arguments, and `size` bytes that nobody else has seen yet.
        unsafe {
            let made = next.run(call.args);
            if made == 0 {
                return made;
            } else if host_may_write {
                (made as usize as *mut u8).write_bytes(self.byte, size as usize);
            }
            self.tell(
                call,
                made,
                host_may_write || !call.is_in_callback() && self.on_device(call, made, size).is_some(),
            )
        }
    }

    /// Fills through a queue of its own, where none of the program's commands can hold it up.
    ///
    /// # Safety
    /// The call must have just allocated `size` bytes at `start`.
    unsafe fn on_device(&self, call: &Invocation<'_>, start: u64, size: u64) -> Option<()> {
        // SAFETY: the driver has just accepted the context and the device. Both fills have one signature.
        unsafe {
            let (asker, context) = (call.asker(), call.args[0]);
            let device = call.arg("device").or_else(|| devices(asker, context).first().copied())?;
            let fill = match call.function.id {
                id::clSVMAlloc => call.driver.get(id::clEnqueueSVMMemFill)?,
                _ => extension(call, device, id::clEnqueueMemFillINTEL)?,
            };
            let queue = Some(call.driver.call(id::clCreateCommandQueue, &[context, device])).filter(|&it| it != 0)?;
            let args = driver::pad(&[queue, start, address(&raw const self.byte), 1, size]);
            let queued = i32::from_word(driver::invoke(id::clEnqueueSVMMemFill, fill, &args)) == cl::CL_SUCCESS;
            let is_filled = queued && call.driver.call(id::clFinish, &[queue]) == 0;
            call.driver.call(id::clReleaseCommandQueue, &[queue]);
            is_filled.then_some(())
        }
    }

    fn tell(&self, call: &Invocation<'_>, made: u64, is_filled: bool) -> u64 {
        if !is_filled {
            log::warn!("--fill-buffers could not fill the memory from a call of {}", call.function.name);
            return made;
        }
        self.by.label(call, made, format_args!("filled with {:#04x}", self.byte))
    }
}

/// Whether the call makes a buffer or an image from neither host memory nor another object.
fn has_no_contents(call: &Invocation<'_>) -> bool {
    call.arg("host_ptr") == Some(0)
        && call.arg("flags").is_some_and(|flags| flags & (cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR) == 0)
        && call.image_field("mem_object").is_none_or(|parent| parent == 0)
}

/// The bytes of the image that the call makes, if a copy of packed host memory can stand for it.
fn image_size(call: &Invocation<'_>) -> Option<u64> {
    let format = call.arg("image_format")?;
    let [order, data_type] = [0, 4].map(|offset| call.memory.number(format.checked_add(offset)?, 4));
    let pixel = api::pixel_bytes(order? as u32, data_type? as u32)?;
    // `clCreateImage2D` and `clCreateImage3D` have parameters of the same names as the fields.
    let field = |name: &str| call.image_field(name).or_else(|| call.arg(name));
    let sides: &[&str] = match field("image_type").map(|kind| kind as u32) {
        Some(cl::CL_MEM_OBJECT_IMAGE1D) => &["image_width"],
        Some(cl::CL_MEM_OBJECT_IMAGE1D_ARRAY) => &["image_width", "image_array_size"],
        Some(cl::CL_MEM_OBJECT_IMAGE2D_ARRAY) => &["image_width", "image_height", "image_array_size"],
        Some(cl::CL_MEM_OBJECT_IMAGE3D) => &["image_width", "image_height", "image_depth"],
        Some(cl::CL_MEM_OBJECT_IMAGE2D) => &["image_width", "image_height"],
        None if call.arg("image_depth").is_some() => &["image_width", "image_height", "image_depth"],
        None => &["image_width", "image_height"],
        Some(_) => return None,
    };
    let extras = ["image_row_pitch", "image_slice_pitch", "num_mip_levels", "num_samples"];
    let is_packed = extras.into_iter().filter_map(field).all(|extra| extra == 0);
    sides.iter().try_fold(pixel, |bytes, side| bytes.checked_mul(field(side)?)).filter(|_| is_packed)
}

fn devices(asker: Asker<'_>, context: u64) -> Vec<u64> {
    asker.handles(id::clGetContextInfo, &[context, cl::CL_CONTEXT_DEVICES.into()])
}

/// # Safety
/// `device` must be alive.
unsafe fn extension(call: &Invocation<'_>, device: u64, function: FunctionId) -> Option<usize> {
    let name = format!("{}\0", crate::api::FUNCTIONS[usize::from(function)].name);
    // SAFETY: as the caller vouches; the name is terminated.
    unsafe {
        let platform = call.asker().number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()])?;
        let found = call.driver.call(id::clGetExtensionFunctionAddressForPlatform, &[platform, address(name.as_ptr())]);
        Some(found as usize).filter(|&found| found != 0)
    }
}

/// Hides our flag, which a sub-buffer or an image inherits from its buffer.
///
/// # Safety
/// As [`Intervention::around`].
unsafe fn memory_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [object, query, _, value, ..] = *call.args;
    // SAFETY: the program's own arguments, an object that the driver has accepted, and an answer that it has written.
    unsafe {
        let (result, asker) = (next.run(call.args), call.asker());
        let parent = |&object: &u64| {
            let parent =
                asker.number::<usize>(id::clGetMemObjectInfo, &[object, cl::CL_MEM_ASSOCIATED_MEMOBJECT.into()]);
            parent.filter(|&parent| parent != 0)
        };
        if query == u64::from(cl::CL_MEM_FLAGS)
            && !call.has_failed(result)
            && std::iter::successors(Some(object), parent).any(|it| COPIED.with(|copied| copied.contains(&it)))
        {
            edit_flags(call, value, |flags| flags & !cl::CL_MEM_COPY_HOST_PTR);
        }
        result
    }
}
