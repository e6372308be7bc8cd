//! Finding things in the tables, and the names that people know them by.

use super::generated::{BY_NAME, PARAM_NAMES};
use super::{Args, Class, Constant, FUNCTIONS, Function, Group, Kind, ParamIndex, ParamName, Role, Type, cl};

pub fn by_name(name: &[u8]) -> Option<&'static Function> {
    let function = |id| &FUNCTIONS[usize::from(id)];
    let place = BY_NAME.binary_search_by_key(&name, |&id| function(id).name.as_bytes()).ok()?;
    Some(function(BY_NAME[place]))
}

impl ParamName {
    pub const fn as_str(self) -> &'static str {
        PARAM_NAMES[self.0 as usize]
    }
}

impl Function {
    #[inline]
    pub fn is(&self, class: Class) -> bool {
        self.classes.contains(&class)
    }

    /// The index of the parameter with this name.
    #[inline]
    pub fn param(&self, name: ParamName) -> Option<usize> {
        self.params.iter().position(|param| param.id == name)
    }

    /// The argument of the parameter with this name, if the function has one.
    #[inline]
    pub fn argument(&self, args: &Args, name: ParamName) -> Option<u64> {
        Some(args[self.param(name)?])
    }

    /// The index of the flag that makes the call wait for its command.
    pub fn blocking_param(&self) -> Option<usize> {
        self.blocking.map(usize::from)
    }

    /// Whether it registers a callback for the destruction of a memory object.
    pub fn sets_memory_destructor(&self) -> bool {
        matches!(self.id, super::id::clSetMemObjectDestructorCallback | super::id::clSetMemObjectDestructorAPPLE)
    }

    /// The type of the value that goes with `constant`, as the argument of the parameter at `key`.
    pub fn type_selected_by(&self, key: ParamIndex, constant: u64) -> Option<&'static Type> {
        let Role::Value(Type::Named(group)) = self.params[usize::from(key)].role else { return None };
        group.find(constant)?.holds.as_ref()
    }
}

impl Group {
    /// The preferred constant with this value, which is extended to 64 bits as `signed` says.
    pub fn find(&self, value: u64) -> Option<&'static Constant> {
        self.constants.iter().find(|constant| constant.value == value)
    }
}

impl Kind {
    /// Indexed by number.
    pub const ALL: [Kind; 16] = [
        Kind::Platform,
        Kind::Device,
        Kind::Context,
        Kind::Queue,
        Kind::Memory,
        Kind::Buffer,
        Kind::Image,
        Kind::Pipe,
        Kind::Program,
        Kind::Kernel,
        Kind::Event,
        Kind::Sampler,
        Kind::Semaphore,
        Kind::CommandBuffer,
        Kind::Command,
        Kind::Accelerator,
    ];

    /// The kind that stands for all whose handles have one C type.
    #[inline(always)]
    pub const fn family(self) -> Kind {
        if matches!(self, Kind::Buffer | Kind::Image | Kind::Pipe) { Kind::Memory } else { self }
    }

    /// The word before the `#` in an object's name.
    pub const fn noun(self) -> &'static str {
        match self {
            Kind::Platform => "platform",
            Kind::Device => "device",
            Kind::Context => "context",
            Kind::Queue => "queue",
            Kind::Memory => "mem",
            Kind::Buffer => "buffer",
            Kind::Image => "image",
            Kind::Pipe => "pipe",
            Kind::Program => "program",
            Kind::Kernel => "kernel",
            Kind::Event => "event",
            Kind::Sampler => "sampler",
            Kind::Semaphore => "semaphore",
            Kind::CommandBuffer => "command_buffer",
            Kind::Command => "command",
            Kind::Accelerator => "accelerator",
        }
    }

    /// The status with which a call refuses a bad handle of this kind.
    pub const fn invalid_status(self) -> i32 {
        match self {
            Kind::Platform => cl::CL_INVALID_PLATFORM,
            Kind::Device => cl::CL_INVALID_DEVICE,
            Kind::Context => cl::CL_INVALID_CONTEXT,
            Kind::Queue => cl::CL_INVALID_COMMAND_QUEUE,
            Kind::Memory | Kind::Buffer | Kind::Image | Kind::Pipe => cl::CL_INVALID_MEM_OBJECT,
            Kind::Program => cl::CL_INVALID_PROGRAM,
            Kind::Kernel => cl::CL_INVALID_KERNEL,
            Kind::Event => cl::CL_INVALID_EVENT,
            Kind::Sampler => cl::CL_INVALID_SAMPLER,
            Kind::Semaphore => cl::CL_INVALID_SEMAPHORE_KHR,
            Kind::CommandBuffer => cl::CL_INVALID_COMMAND_BUFFER_KHR,
            Kind::Command => cl::CL_INVALID_MUTABLE_COMMAND_KHR,
            Kind::Accelerator => cl::CL_INVALID_ACCELERATOR_INTEL,
        }
    }
}
