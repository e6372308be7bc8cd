//! The program's objects, as its calls have made them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Site;
use super::arguments::Arguments;
use super::clocks::Clock;
use super::hazards::Storage;
use crate::analysis::recent::Recent;
use crate::analysis::{escape, image};
use crate::api::{Class, Kind, cl, id};
use crate::trace::{Call, Kernel, Kernels, NumberMap, Object, Value};

pub const KERNEL_ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
pub const HOST_ACCESS: u64 = cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;

#[derive(Default)]
pub struct Model {
    /// What the program holds, and what is kept alive by that.
    pub objects: NumberMap<Object, Record>,
    pub graves: Recent<Object, Grave, 16_384>,
    /// SVM and USM, by address.
    pub allocations: BTreeMap<u64, Allocation>,
    /// The program's own memory, by address.
    pub host: Storage,
    /// Of platforms, devices and contexts: the OpenCL version of the platform, where 120 is 1.2.
    pub versions: NumberMap<Object, u16>,
}

pub struct Record {
    pub created: Site,
    pub retained: Option<Site>,
    pub released: Option<Site>,
    /// The program's own.
    pub references: u32,
    /// Children and pending callbacks, for which the driver keeps it.
    pub holders: u32,
    pub parent: Option<Object>,
    pub context: Option<Object>,
    /// A query or a callback has given it to the program, which may use it for as long as it lasts.
    pub is_lent: bool,
    /// It was made before a `fork`, and is the parent's to release.
    pub is_inherited: bool,
    pub state: State,
}

#[derive(Clone, Copy)]
pub struct Grave {
    pub created: Site,
    pub released: Option<Site>,
}

pub enum State {
    None,
    Queue(Queue),
    Memory(Box<Memory>),
    Program { is_built: bool },
    Kernel(Box<Arguments>),
    Event(Clock),
}

#[derive(Default)]
pub struct Queue {
    pub is_out_of_order: bool,
    /// What its next command waits for.
    pub barrier: Clock,
    /// All its commands, if it is out of order.
    pub all: Clock,
}

pub struct Memory {
    pub flags: u64,
    /// Zero if it is not known.
    pub size: u64,
    /// The object that owns its bytes, and where among them it begins.
    pub root: Object,
    pub offset: u64,
    /// Of an image: its pixels in each direction, and the bytes of one.
    pub image: Option<([u64; 3], u64)>,
    /// Nothing tells the program when the driver frees it.
    pub may_linger: bool,
    pub storage: Storage,
}

pub struct Allocation {
    pub size: u64,
    pub context: Option<Object>,
    pub created: Site,
    pub freed: Option<Site>,
    /// It was freed, and nothing else can have its addresses.
    pub is_quarantined: bool,
    /// The host may use it without a map.
    pub is_fine_grained: bool,
    pub is_inherited: bool,
    pub storage: Storage,
}

impl Model {
    pub fn memory(&self, object: Object) -> Option<&Memory> {
        if let State::Memory(memory) = &self.objects.get(&object)?.state { Some(memory) } else { None }
    }

    pub fn memory_mut(&mut self, object: Object) -> Option<&mut Memory> {
        if let State::Memory(memory) = &mut self.objects.get_mut(&object)?.state { Some(memory) } else { None }
    }

    pub fn arguments(&self, kernel: Object) -> Option<&Arguments> {
        if let State::Kernel(arguments) = &self.objects.get(&kernel)?.state { Some(arguments) } else { None }
    }

    pub fn arguments_mut(&mut self, kernel: Object) -> Option<&mut Arguments> {
        if let State::Kernel(arguments) = &mut self.objects.get_mut(&kernel)?.state { Some(arguments) } else { None }
    }

    pub fn queue_mut(&mut self, queue: Object) -> Option<&mut Queue> {
        if let State::Queue(queue) = &mut self.objects.get_mut(&queue)?.state { Some(queue) } else { None }
    }

    pub fn event(&self, event: Object) -> Option<&Clock> {
        if let State::Event(clock) = &self.objects.get(&event)?.state { Some(clock) } else { None }
    }

    pub fn created(&self, object: Object) -> Option<Site> {
        Some(self.objects.get(&object)?.created)
    }

    /// The SVM or USM that an address lies in, and its start. It may have been freed.
    pub fn allocation(&self, address: u64) -> Option<(u64, &Allocation)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start < allocation.size).then_some((start, allocation))
    }

    /// As in `buffer#3` or `kernel "saxpy"`.
    pub fn name(&self, object: Object) -> String {
        match self.arguments(object).and_then(|arguments| arguments.kernel.as_ref()) {
            Some(kernel) => format!("kernel {}", quoted(kernel.name.as_bytes())),
            None => object.to_string(),
        }
    }

    /// Takes in an object that `call` has made.
    pub fn create(&mut self, object: Object, call: &Call<'_>, site: Site) {
        // A recorded command is its command buffer's, and no function releases it.
        if object.kind == Kind::Command {
            return;
        }
        // Making the default device queue again gives the same one.
        if let Some(record) = self.objects.get_mut(&object) {
            record.references = record.references.saturating_add(1);
            return;
        }
        let first = call.inputs.at(0).object().filter(|first| self.objects.contains_key(first));
        let context =
            if object.kind == Kind::Context { Some(object) } else { first.and_then(|o| self.objects[&o].context) };
        let parent = match object.kind {
            Kind::Context | Kind::Device => None,
            Kind::Kernel if call.function.id == id::clCloneKernel => {
                first.and_then(|source| self.objects[&source].parent)
            }
            Kind::Kernel => first,
            _ if call.function.id == id::clCreateSubBuffer => first,
            Kind::Image => call.input("image_desc").items().last().and_then(Value::object).or(context),
            _ => context,
        };
        let state = match object.kind {
            Kind::Queue => State::Queue(Queue { is_out_of_order: is_out_of_order(call), ..Queue::default() }),
            Kind::Buffer | Kind::Image => State::Memory(self.new_memory(object, parent, call).into()),
            Kind::Program => State::Program { is_built: call.function.id == id::clLinkProgram && !call.failed() },
            Kind::Kernel => {
                let source = first.and_then(|source| self.arguments(source));
                State::Kernel(Arguments::new(call.describe(object).cloned(), source).into())
            }
            Kind::Event => State::Event(Clock::default()),
            _ => State::None,
        };
        let parent = parent.filter(|&parent| self.hold(parent));
        let (retained, released, is_lent, is_inherited) = (None, None, false, false);
        let record = Record {
            created: site,
            retained,
            released,
            references: 1,
            holders: 0,
            parent,
            context,
            is_lent,
            is_inherited,
            state,
        };
        self.objects.insert(object, record);
    }

    fn new_memory(&self, object: Object, parent: Option<Object>, call: &Call<'_>) -> Memory {
        let (number, parent) = (|name| call.input(name).number().unwrap_or(0), parent.and_then(|it| self.memory(it)));
        let mut flags = number("flags");
        for group in [KERNEL_ACCESS, HOST_ACCESS] {
            flags |= parent.filter(|_| flags & group == 0).map_or(0, |parent| parent.flags & group);
        }
        let is_plain = !call.function.classes.contains(&Class::Interop)
            && call.input("host_ptr") != Value::Absent
            && call.input("properties").items().is_empty();
        let has_levels = call.input("image_desc").items().at(7).number().is_some_and(|levels| levels > 1);
        let pixel = image::pixel_bytes(call.input("image_format")).filter(|_| !has_levels);
        let image = pixel.map(|pixel| (image::extent(call), pixel));
        let [origin, part] = [0, 1].map(|field| call.input("buffer_create_info").items().at(field).number());
        let size = match image {
            Some((extent, pixel)) => image::product(extent).saturating_mul(pixel),
            None if is_plain => number("size"),
            None => part.unwrap_or(0),
        };
        let mut storage = Storage::default();
        if !is_plain || number("host_ptr") != 0 {
            storage.written.add(0..u64::MAX);
        }
        let (root, offset) = parent.map_or((object, 0), |parent| (parent.root, parent.offset));
        let offset = offset.saturating_add(origin.unwrap_or(0));
        let may_linger = is_plain && root == object && flags & cl::CL_MEM_USE_HOST_PTR == 0;
        Memory { flags, size, root, offset, image, may_linger, storage }
    }

    /// Gives whether the object is known.
    pub fn hold(&mut self, object: Object) -> bool {
        self.objects.get_mut(&object).map(|record| record.holders = record.holders.saturating_add(1)).is_some()
    }

    pub fn let_go(&mut self, object: Object) {
        if let Some(record) = self.objects.get_mut(&object) {
            record.holders = record.holders.saturating_sub(1);
            self.bury_if_unused(object);
        }
    }

    pub fn bury_if_unused(&mut self, object: Object) {
        if self.objects.get(&object).is_some_and(|record| record.references == 0 && record.holders == 0)
            && let Some(Record { created, released, parent, .. }) = self.objects.remove(&object)
        {
            self.graves.insert(object, Grave { created, released });
            if object.kind == Kind::Context {
                self.versions.remove(&object);
            }
            parent.inspect(|&parent| self.let_go(parent));
        }
    }
}

impl Kernels for Model {
    fn find(&self, serial: u64) -> Option<&Arc<Kernel>> {
        self.arguments(Object { kind: Kind::Kernel, serial })?.kernel.as_ref()
    }
}

fn is_out_of_order(call: &Call<'_>) -> bool {
    let properties = call.input("properties");
    let mut list = properties.items();
    let mut pairs = std::iter::from_fn(|| Some((list.number()?, list.next()?)));
    let flags = pairs.find(|&(key, _)| key == u64::from(cl::CL_QUEUE_PROPERTIES)).map_or(properties, |pair| pair.1);
    flags.number().is_some_and(|flags| flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0)
}

pub fn quoted(text: &[u8]) -> String {
    let mut out = String::new();
    escape::quoted(&mut out, text);
    out
}
