//! The kinds of OpenCL objects.

use super::cl;

macro_rules! kinds {
    ($($(#[$doc:meta])* $number:literal $kind:ident $noun:literal $status:ident,)*) => {
        /// What a handle stands for. Recordings hold these numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Kind { $($(#[$doc])* $kind = $number,)* }

        impl Kind {
            /// Indexed by number.
            pub const ALL: [Kind; [$($number),*].len()] = [$(Kind::$kind),*];

            /// The word before the `#` in an object's name.
            pub const fn noun(self) -> &'static str {
                match self { $(Kind::$kind => $noun,)* }
            }

            /// The status with which a call refuses a bad handle of this kind.
            pub const fn invalid_status(self) -> i32 {
                match self { $(Kind::$kind => cl::$status,)* }
            }
        }
    };
}

kinds! {
    0 Platform "platform" CL_INVALID_PLATFORM,
    1 Device "device" CL_INVALID_DEVICE,
    2 Context "context" CL_INVALID_CONTEXT,
    3 Queue "queue" CL_INVALID_COMMAND_QUEUE,
    /// Any `cl_mem`. The functions that make one say which of the next three it is.
    4 Memory "mem" CL_INVALID_MEM_OBJECT,
    5 Buffer "buffer" CL_INVALID_MEM_OBJECT,
    6 Image "image" CL_INVALID_MEM_OBJECT,
    7 Pipe "pipe" CL_INVALID_MEM_OBJECT,
    8 Program "program" CL_INVALID_PROGRAM,
    9 Kernel "kernel" CL_INVALID_KERNEL,
    10 Event "event" CL_INVALID_EVENT,
    11 Sampler "sampler" CL_INVALID_SAMPLER,
    12 Semaphore "semaphore" CL_INVALID_SEMAPHORE_KHR,
    13 CommandBuffer "command_buffer" CL_INVALID_COMMAND_BUFFER_KHR,
    14 Command "command" CL_INVALID_MUTABLE_COMMAND_KHR,
    15 Accelerator "accelerator" CL_INVALID_ACCELERATOR_INTEL,
}

impl Kind {
    /// The kind that stands for all whose handles have one C type.
    #[inline(always)]
    pub const fn family(self) -> Kind {
        if matches!(self, Kind::Buffer | Kind::Image | Kind::Pipe) { Kind::Memory } else { self }
    }
}
