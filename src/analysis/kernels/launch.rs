//! What a launch gives its kernel, as far as the checks depend on it.

use borsh::{BorshDeserialize, BorshSerialize};
use smallvec::SmallVec;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub size: WorkSize,
    pub arguments: SmallVec<[Argument; 8]>,
}

/// Dimensions that the launch does not use have one work-item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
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

impl WorkSize {
    pub fn work_items(&self) -> u64 {
        self.global.into_iter().fold(1, u64::saturating_mul)
    }

    /// As in `(3, 0)`, with as many numbers as the launch has dimensions.
    pub fn tuple(&self, numbers: [u64; 3]) -> String {
        tuple(&numbers[..self.dimensions])
    }

    /// The line of a finding that says how many work-items it is about.
    pub fn culprits(&self, count: u64, example: [u64; 3]) -> String {
        let (id, size) = (self.tuple(example), self.tuple(self.global));
        match count {
            1 => format!("1 work-item did so: {id} of a global size of {size}\n"),
            _ => format!("{count} work-items did so, such as {id} of a global size of {size}\n"),
        }
    }
}

pub fn tuple(numbers: &[impl ToString]) -> String {
    format!("({})", numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}
