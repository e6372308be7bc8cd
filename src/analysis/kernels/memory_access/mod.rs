//! How well each access of a kernel uses memory: a [`MemoryModel`] of the device, and the figures that a recording keeps.
//!
//! `log/requests.rs` gets the figures from a twin's log. `docs/format.md` describes how an [`Entry`] is stored.

mod model;

use borsh::{BorshDeserialize, BorshSerialize};

pub use self::model::{Cost, Lane, MemoryModel};
use super::refusal::Refusal;
use super::{SourceLine, Space, WorkSize};
use crate::analysis::check::Excerpt;
use crate::trace::{Values, Writer};

/// What a recording says about the kernel with some name.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Entry {
    /// A twin has been queued, whose log may never arrive.
    Queued,
    Refused(Refusal),
    Sampled(Box<SampledLaunch>),
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct SampledLaunch {
    /// A digest of the program, which tells kernels of one name apart.
    pub code: u64,
    pub device: String,
    pub model: MemoryModel,
    /// Whether the user has given the model, in place of the device's.
    pub is_model_given: bool,
    pub size: WorkSize,
    /// The twin's, which is known even if the driver has chosen it.
    pub local: [u64; 3],
    pub groups: u64,
    pub logged_groups: u64,
    /// Those whose log was full before they ended.
    pub cut_groups: u64,
    /// Whether it has made accesses that have no figures.
    pub has_other_accesses: bool,
    pub accesses: Vec<AccessFigures>,
    /// The files and lines whose accesses none of the logged work-groups has made.
    pub unreached: Vec<(String, u32)>,
    /// Only a kernel's first sampled launch has it.
    pub source: Vec<SourceLine>,
}

/// The accesses at one place in the source to one array, estimated for the whole launch.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct AccessFigures {
    /// With the array's name, it identifies the access in all launches of its kernel.
    pub site: u32,
    pub excerpt: Excerpt,
    pub array: String,
    pub space: Space,
    pub operation: Operation,
    /// What one work-item accesses at once.
    pub bytes: u64,
    /// Of the array's elements, or 0 if that is not known.
    pub element_bytes: u64,
    /// For an array of arrays: the length of its last dimension.
    pub row_length: Option<u64>,
    /// How often a warp has made the access.
    pub requests: u64,
    pub cost: Cost,
    /// The distance to the next work-item of a row of the work-group.
    pub stride: Stride,
    /// The distance to the work-item in the next row.
    pub row_stride: Stride,
    /// The distance between a work-item's first two accesses here.
    pub step: Stride,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Operation {
    Read,
    Write,
    /// Such as `+=`. It counts as two requests.
    Update,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Stride {
    /// There were no two accesses to compare.
    Unknown,
    Irregular,
    Bytes(i64),
}

impl Entry {
    /// `number` counts the entries of a process.
    pub fn encode(&self, number: u64, kernel: &str) -> Writer {
        let mut out = Writer::default();
        out.number(number);
        out.text(kernel.as_bytes());
        out.bytes(&borsh::to_vec(self).expect("a vector takes any number of bytes"));
        out
    }

    /// Gives the kernel's name too. `None` if it is damaged.
    pub fn decode(values: Values<'_>) -> Option<(String, Self)> {
        Some((String::from_utf8_lossy(values.at(1).text()?).into(), borsh::from_slice(values.at(2).bytes()?).ok()?))
    }
}
