//! The library's half of the checks inside kernels, as far as it needs no driver.
//!
//! The command rewrites a program's source, and sends back its [`Instrumented`] form. For each launch, [`proof`] finds
//! the accesses that may be bad. [`twin`] puts together a kernel that checks those, and [`faults`] reads its report.
//! Some launches get a twin that also writes a [`log`] of its accesses, as [`sampling`] decides. A profile
//! uses such logs for its figures of [`memory_access`].

pub mod descriptor;
pub mod faults;
mod instrumented;
pub mod ir;
mod launch;
pub mod log;
pub mod memory_access;
pub mod options;
pub mod proof;
pub mod protocol;
mod range;
mod refusal;
pub mod sampling;
pub mod twin;

pub use instrumented::{
    Access, Branch, Function, Instrumented, Object, Parameter, ParameterKind, Part, Piece, Point, PointKind, Site,
    SourceLine, Space, Usage,
};
pub use launch::{Argument, Extent, Launch, WorkSize};

/// Sorts the ranges, and joins those that overlap or touch.
fn merge_ranges(ranges: &mut Vec<std::ops::Range<u64>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins { kept.end.max(next.end) } else { kept.end };
        joins
    });
}
