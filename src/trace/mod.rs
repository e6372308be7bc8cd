//! A call's one representation: its values, encoded. The live log and every reader work on the same bytes.

#![forbid(unsafe_code)]

mod call;
mod command;
mod command_status;
mod frame;
mod hash;
mod in_place;
mod kernel;
pub mod note;
mod number;
mod observation;
pub mod record;
mod stack;
mod value;
mod writer;

pub use call::{Call, Exit, Process};
pub use command::{Command, DeviceClock, DeviceTimes, Enqueue, Inputs};
pub use command_status::{CommandStatus, StatusChange};
pub use frame::{Frame, file_name};
pub use hash::{NumberHasher, NumberMap, mix_bits};
pub use in_place::InPlaceWriter;
pub use kernel::{AddressSpace, Kernel, KernelArgument, Kernels};
pub use number::put_number;
pub use observation::{Fact, Observation, SlowDevice, TINY_TRANSFER, TimingCost};
pub use stack::{Stack, file_version};
pub use value::{Object, Value, Values};
pub use writer::{Writer, digest};

/// The first byte of each encoded value. Below `WIDE`, the byte is itself the number.
mod tag {
    /// Plus the count of little-endian bytes that follow, less one.
    pub const WIDE: u8 = 0x80;
    /// As `WIDE`, for a number stored with every bit flipped: small negative ones stay short.
    pub const FLIPPED: u8 = 0x88;
    pub const ABSENT: u8 = 0x90;
    pub const TEXT: u8 = 0x91;
    pub const BYTES: u8 = 0x92;
    pub const LIST: u8 = 0x93;
    pub const UNREADABLE: u8 = 0x94;
    pub const CUT: u8 = 0x95;
    /// Plus the kind.
    pub const OBJECT: u8 = 0xA0;
    /// Plus a length below `SHORT`.
    pub const SHORT_LIST: u8 = 0xC0;
    pub const SHORT_BYTES: u8 = 0xE0;
    pub const SHORT: usize = 32;
}
