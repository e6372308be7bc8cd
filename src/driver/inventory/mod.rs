//! The live memory and the kernels' arguments, by raw handles. Capture keeps one of the program's calls, and replay
//! one of its own, so both take a call to mean the same bytes.

mod courier;
mod request;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

pub use super::storage::Region;
pub use courier::Courier;
pub use request::{Flow, Pointer, Request};

use crate::api::{Class, Kind, Returns, Role, Type, cl, id};
use crate::os::memory;
use crate::trace::NumberMap;

const POINTER: usize = size_of::<usize>();
/// Operands that a kernel reaches through no argument have places from here on.
pub const INDIRECT: u64 = 1 << 32;

/// A memory object, or an allocation of SVM or USM. `state` is for the inventory's owner.
pub struct Storage<T> {
    /// An allocation's is its address.
    pub handle: u64,
    pub context: u64,
    pub form: Form,
    /// An image's is that of its pixels, without padding.
    pub size: u64,
    pub flags: u64,
    /// What it is a view of, and from which byte on.
    pub parent: Option<(Arc<Storage<T>>, u64)>,
    /// Counts the storages in the order in which they were made.
    serial: u64,
    pub state: T,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Buffer,
    Image(Image),
    /// A pipe, or an image whose layout is not known.
    Opaque,
    /// With `open`, the host reaches it without a map.
    Svm {
        open: bool,
    },
    Usm {
        open: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub kind: u32,
    /// The channel order and the data type.
    pub format: [u32; 2],
    /// In bytes.
    pub pixel: u64,
    /// The region that covers it all.
    pub extent: [u64; 3],
}

pub enum Argument<T> {
    /// With the offset of a pointer into an allocation.
    Memory(Weak<Storage<T>>, u64),
    Bytes(Vec<u8>),
    /// Local memory of this size, or a NULL pointer.
    Empty(u64),
}

/// Memory that a launch can reach.
pub struct Operand<T> {
    /// The argument's index, or a number from [`INDIRECT`] on.
    pub place: u64,
    pub storage: Arc<Storage<T>>,
    pub offset: u64,
}

struct Settings<T> {
    references: u64,
    arguments: BTreeMap<u64, Argument<T>>,
    /// By the key that set them: the addresses that it may follow, or `None` for every allocation.
    indirect: BTreeMap<u32, Option<Vec<u64>>>,
}

pub struct Inventory<T> {
    /// With the count of references. Each view has one, since a program can get a released object back from its views.
    objects: NumberMap<u64, (Arc<Storage<T>>, u64)>,
    allocations: BTreeMap<u64, Arc<Storage<T>>>,
    kernels: NumberMap<u64, Settings<T>>,
    made: u64,
}

impl Image {
    /// `pixels` of it in host memory, with the pitches as a call gives them.
    pub fn region(&self, address: u64, pixels: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Option<Region> {
        // The layers of a 1D array are counted as rows, and are a slice apart.
        let is_layered = self.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch != 0;
        let pitches = if is_layered { [slice_pitch, 0] } else { [row_pitch, slice_pitch] };
        Region::new(address, [pixels[0].checked_mul(self.pixel)?, pixels[1], pixels[2]], pitches)
    }
}

impl<T> Storage<T> {
    /// The one that owns the bytes.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, |(parent, _)| parent.root())
    }

    pub fn image(&self) -> Option<Image> {
        if let Form::Image(image) = self.form { Some(image) } else { None }
    }

    pub fn is_allocation(&self) -> bool {
        matches!(self.form, Form::Svm { .. } | Form::Usm { .. })
    }

    pub fn is_open(&self) -> bool {
        matches!(self.form, Form::Svm { open: true } | Form::Usm { open: true })
    }
}

impl<T> Operand<T> {
    /// Whether the launch can change it, and clshim can read it.
    pub fn is_output(&self, kernel: Option<&crate::trace::Kernel>) -> bool {
        let declared = kernel.and_then(|kernel| kernel.arguments.get(usize::try_from(self.place).ok()?));
        let is_constant = declared.is_some_and(|it| it.constant || it.space == crate::trace::AddressSpace::Constant);
        !is_constant && self.storage.flags & cl::CL_MEM_READ_ONLY == 0 && self.storage.form != Form::Opaque
    }
}

impl<T> Clone for Argument<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Memory(storage, offset) => Self::Memory(storage.clone(), *offset),
            Self::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Self::Empty(size) => Self::Empty(*size),
        }
    }
}

impl<T> Default for Inventory<T> {
    fn default() -> Self {
        Self { objects: NumberMap::default(), allocations: BTreeMap::new(), kernels: NumberMap::default(), made: 0 }
    }
}

impl<T: Default> Inventory<T> {
    pub fn object(&self, handle: u64) -> Option<&Arc<Storage<T>>> {
        self.objects.get(&handle).map(|(storage, _)| storage)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Storage<T>>> {
        self.objects.values().map(|(storage, _)| storage)
    }

    /// Whether the storage has not been released or freed.
    pub fn holds(&self, storage: &Arc<Storage<T>>) -> bool {
        let found = self.object(storage.handle).or_else(|| self.allocation(storage.handle, 0));
        found.is_some_and(|found| Arc::ptr_eq(found, storage))
    }

    /// The one that holds all `len` bytes from `address` on.
    pub fn allocation(&self, address: u64, len: u64) -> Option<&Arc<Storage<T>>> {
        let (_, storage) = self.allocations.range(..=address).next_back()?;
        (address.checked_add(len)? <= storage.handle + storage.size).then_some(storage)
    }

    /// The image that a call reads, writes or maps.
    pub fn image(&self, request: &Request<'_>) -> Option<Image> {
        self.object(request.find(&["image"])?)?.image()
    }

    pub fn arguments(&self, kernel: u64) -> impl Iterator<Item = (u64, &Argument<T>)> {
        self.kernels.get(&kernel).into_iter().flat_map(|it| it.arguments.iter().map(|(index, value)| (*index, value)))
    }

    /// What the kernel would reach if it were launched now.
    pub fn operands(&self, kernel: u64) -> Vec<Operand<T>> {
        let direct = self.arguments(kernel).filter_map(|(place, argument)| match argument {
            Argument::Memory(storage, offset) => Some(Operand { place, storage: storage.upgrade()?, offset: *offset }),
            _ => None,
        });
        let mut operands: Vec<_> = direct.collect();
        let mut others: Vec<_> = Vec::new();
        for addresses in self.kernels.get(&kernel).into_iter().flat_map(|settings| settings.indirect.values()) {
            match addresses {
                Some(addresses) => others.extend(addresses.iter().filter_map(|&address| self.allocation(address, 0))),
                None => others.extend(self.allocations.values()),
            }
        }
        others.sort_by_key(|storage| storage.serial);
        others.dedup_by_key(|storage| storage.serial);
        others.retain(|storage| !operands.iter().any(|operand| Arc::ptr_eq(&operand.storage, storage)));
        let indirect =
            |(place, storage): (u64, &Arc<Storage<T>>)| Operand { place, storage: storage.clone(), offset: 0 };
        operands.extend((INDIRECT..).zip(others).map(indirect));
        operands
    }

    /// The memory objects that a command names, and a launch's operands, each with the name of its parameter.
    pub fn named(&self, request: &Request<'_>) -> Vec<(&'static str, Arc<Storage<T>>)> {
        if request.is_launch() {
            return self.operands(request.args[1]).into_iter().map(|operand| ("kernel", operand.storage)).collect();
        }
        let params = request.function.params.iter().zip(request.args);
        let objects = params.filter(|(param, _)| matches!(param.role, Role::Value(Type::Handle(Kind::Memory))));
        objects.filter_map(|(param, &handle)| Some((param.name, self.object(handle)?.clone()))).collect()
    }

    /// Must come before the driver's call, after which another thread may be given the same address.
    pub fn sending(&mut self, request: &Request<'_>) {
        let args = request.args;
        match request.function.id {
            id::clReleaseMemObject => self.release(args[0]),
            id::clReleaseKernel if self.kernels.get_mut(&args[0]).is_some_and(|it| is_last(&mut it.references)) => {
                self.kernels.remove(&args[0]);
            }
            id::clSVMFree | id::clMemFreeINTEL | id::clMemBlockingFreeINTEL => _ = self.allocations.remove(&args[1]),
            _ => {}
        }
    }

    fn release(&mut self, handle: u64) {
        if self.objects.get_mut(&handle).is_some_and(|it| is_last(&mut it.1))
            && let Some((storage, _)) = self.objects.remove(&handle)
            && let Some((whole, _)) = &storage.parent
        {
            self.release(whole.handle);
        }
    }

    /// Takes a call that has succeeded. Gives the storage that it made.
    pub fn succeeded(&mut self, request: &Request<'_>, result: u64) -> Option<Arc<Storage<T>>> {
        let args = request.args;
        match request.function.id {
            id::clRetainMemObject => self.objects.get_mut(&args[0])?.1 += 1,
            id::clRetainKernel => self.kernels.get_mut(&args[0])?.references += 1,
            id::clCreateKernel => self.add_kernel(result),
            id::clCreateKernelsInProgram => {
                let count = request.memory.number(args[3], 4)?.min(args[1]);
                request.words(args[2], count)?.into_iter().for_each(|kernel| self.add_kernel(kernel));
            }
            id::clCloneKernel => {
                let Settings { arguments, indirect, .. } = self.kernels.get(&args[0])?;
                let clone = Settings { references: 1, arguments: arguments.clone(), indirect: indirect.clone() };
                self.kernels.insert(result, clone);
            }
            id::clSetKernelArg | id::clSetKernelArgSVMPointer | id::clSetKernelArgMemPointerINTEL => {
                let argument = self.argument(request)?;
                self.kernels.get_mut(&args[0])?.arguments.insert(args[1], argument);
            }
            id::clSetKernelExecInfo => {
                let addresses = match args[1] as u32 {
                    cl::CL_KERNEL_EXEC_INFO_SVM_PTRS | cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                        Some(request.words(args[3], args[2] / POINTER as u64).unwrap_or_default())
                    }
                    cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                        ..=cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL
                    | cl::CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => {
                        (request.memory.number(args[3], 4)? == 0).then(Vec::new)
                    }
                    _ => return None,
                };
                self.kernels.get_mut(&args[0])?.indirect.insert(args[1] as u32, addresses);
            }
            // With a callback, freeing is the callback's work.
            id::clEnqueueSVMFree if args[3] == 0 => {
                request.words(args[2], args[1])?.iter().for_each(|address| _ = self.allocations.remove(address));
            }
            _ if request.function.classes.contains(&Class::Memory) => return self.add_storage(request, result),
            _ => {}
        }
        None
    }

    fn add_kernel(&mut self, kernel: u64) {
        self.kernels.insert(kernel, Settings { references: 1, arguments: BTreeMap::new(), indirect: BTreeMap::new() });
    }

    fn argument(&self, request: &Request<'_>) -> Option<Argument<T>> {
        let (size, value) = (request.find(&["arg_size"]), request.get("arg_value"));
        let pointing = |storage: &Arc<_>, offset| Argument::Memory(Arc::downgrade(storage), offset);
        let Some(size) = size else {
            let within = self.allocation(value, 0).map(|storage| pointing(storage, value - storage.handle));
            return Some(within.unwrap_or(Argument::Empty(POINTER as u64)));
        };
        if value == 0 {
            return Some(Argument::Empty(size));
        }
        let bytes = request.memory.bytes(value, size as usize)?;
        let object = self.object(memory::unsigned(bytes)).filter(|_| bytes.len() == POINTER);
        Some(object.map_or_else(|| Argument::Bytes(bytes.into()), |storage| pointing(storage, 0)))
    }

    fn add_storage(&mut self, request: &Request<'_>, handle: u64) -> Option<Arc<Storage<T>>> {
        let (mut context, mut size, flags) = (request.get("context"), request.get("size"), request.get("flags"));
        let host = Some(request.get("host_ptr")).filter(|_| flags & cl::CL_MEM_USE_HOST_PTR != 0);
        let mut parent = host.and_then(|host| self.allocation(host, size).map(|it| (it.clone(), host - it.handle)));
        let form = match (request.function.id, request.function.returns) {
            (id::clSVMAlloc, _) => Form::Svm { open: flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 },
            (id::clDeviceMemAllocINTEL, _) => Form::Usm { open: false },
            (id::clHostMemAllocINTEL | id::clSharedMemAllocINTEL, _) => Form::Usm { open: true },
            (id::clCreateSubBuffer, _) => {
                let (whole, part) = (self.object(request.args[0])?, request.words(request.args[3], 2)?);
                (context, size, parent) = (whole.context, part[1], Some((whole.clone(), part[0])));
                Form::Buffer
            }
            (_, Returns::Object(Kind::Buffer)) => Form::Buffer,
            (_, Returns::Object(Kind::Pipe)) => Form::Opaque,
            (_, Returns::Object(Kind::Image)) => {
                let behind = request.fields::<10>("image_desc").and_then(|fields| self.object(fields[9]));
                parent = behind.map(|whole| (whole.clone(), 0)).or(parent);
                let image = request.new_image().map(|(image, _)| image);
                size = image.map_or(0, |image| image.extent.into_iter().fold(image.pixel, u64::saturating_mul));
                image.map_or(Form::Opaque, Form::Image)
            }
            _ => return None,
        };
        // A view has the limits on access of what it is a view of.
        let limits = cl::CL_MEM_READ_ONLY | courier::HOST_LIMITS;
        let flags = flags | parent.as_ref().map_or(0, |(whole, _)| whole.flags & limits);
        if let Some((_, references)) = parent.as_ref().and_then(|(whole, _)| self.objects.get_mut(&whole.handle)) {
            *references += 1;
        }
        self.made += 1;
        let (serial, state) = (self.made, T::default());
        let storage = Arc::new(Storage { handle, context, form, size, flags, parent, serial, state });
        if storage.is_allocation() {
            self.allocations.insert(handle, storage.clone());
        } else {
            self.objects.insert(handle, (storage.clone(), 1));
        }
        Some(storage)
    }
}

fn is_last(references: &mut u64) -> bool {
    *references -= 1;
    *references == 0
}
