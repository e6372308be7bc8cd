//! What a launch gives its kernel, as far as the checks depend on it.

use smallvec::SmallVec;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub size: WorkSize,
    pub arguments: SmallVec<[Argument; 8]>,
}

/// Dimensions that the launch does not use have one work-item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkSize {
    pub dimensions: usize,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` if the driver chooses it.
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A value that no access depends on, or a pointer into memory that clshim knows nothing of.
    Unknown,
    /// The bits of an integer.
    Number(u64),
    Null,
    Memory(Extent),
}

/// The memory that a pointer argument may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: u64,
    /// How far into the memory the argument points.
    pub offset: u64,
    /// The memory's start is a multiple of this on the device.
    pub alignment: u64,
    pub is_read_only: bool,
}
