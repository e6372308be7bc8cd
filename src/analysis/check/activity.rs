//! How much a process has done, and what it is in the middle of. This is what is left to tell if it crashes.

use std::sync::Arc;

use super::clocks::Stamp;
use super::{Checker, Site, arguments};
use crate::api::Class;
use crate::trace::{Call, Kernel, digest, scatter};

/// Only the latest of the unfinished launches are kept.
pub const MAX_LAUNCHES: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub calls: u64,
    pub launches: u64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.launches += other.launches;
    }
}

/// A call that has not returned, or a kernel launch that is not known to have finished.
#[derive(Clone)]
pub struct Work {
    pub site: Site,
    /// The kernel that it launches.
    pub kernel: Option<Arc<Kernel>>,
    /// The same for all calls of one function, at one place, with one kernel name. It is never zero.
    pub key: u64,
}

impl Checker {
    /// Counts a call as it begins.
    pub(super) fn begin_work(&mut self, call: &Call<'_>, site: Site) -> Work {
        let launched = arguments::launched(call);
        self.counts.calls += u64::from(!matches!(call.function.classes, [Class::Callback | Class::Marker, ..]));
        self.counts.launches += u64::from(launched.is_some());
        let kernel = launched.and_then(|kernel| self.model.arguments(kernel)?.kernel.clone());
        let name = kernel.as_ref().map_or(0, |kernel| digest(kernel.name.as_bytes()));
        Work { site, kernel, key: (site.stack ^ name ^ scatter(call.function.id.into())).max(1) }
    }

    /// A launch replaces an earlier one from the same place that must finish first.
    pub(super) fn add_launch(&mut self, stamp: Stamp, work: Work) {
        let is_replaced = |earlier: &Stamp, old: &Work| old.key == work.key && earlier.shares_lane(stamp);
        self.launches.retain(|(earlier, old)| !is_replaced(earlier, old) && !self.timeline.has_finished(*earlier));
        self.launches.drain(..self.launches.len().saturating_sub(MAX_LAUNCHES - 1));
        self.launches.push((stamp, work));
    }

    /// The calls and callbacks of all threads that have not returned, the latest first.
    pub fn open_calls(&self) -> impl Iterator<Item = &Work> {
        let open = self.under_way.iter().rev().map(|call| &call.work);
        open.filter(|work| work.site.function.classes.first() != Some(&Class::Marker))
    }

    /// The latest first.
    pub fn unfinished_launches(&self) -> impl DoubleEndedIterator<Item = &Work> {
        self.launches.iter().rev().filter(|(stamp, _)| !self.timeline.has_finished(*stamp)).map(|(_, work)| work)
    }

    /// A number that changes whenever [`Self::unfinished_launches`] may have.
    pub fn launches_revision(&self) -> u64 {
        self.timeline.revision()
    }
}
