//! How many calls a process has made, and which calls and launches have not ended. A crash report is made from this.

use std::sync::Arc;

use super::finding::Site;
use crate::api::Class;
use crate::model::{CommandId, PendingCommands};
use crate::trace::{Call, Kernel, Object, digest, mix_bits};

/// Only the latest of the pending launches are kept.
pub const MAX_LAUNCHES: usize = 16;
/// More calls than this are open only if exceptions have left callbacks, which then never return.
const MAX_OPEN_CALLS: usize = 4096;

#[derive(Default)]
pub struct Activity {
    pub counts: Counts,
    /// The calls and callbacks of all threads that have not returned, the earliest first.
    pub(super) open: Vec<OpenCall>,
    pub(super) launches: Vec<(CommandId, Work)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub calls: u64,
    /// Those that the driver has accepted.
    pub launches: u64,
    /// Of the launches: those whose accesses were checked, and those that ran unchecked for a reason that was told.
    pub checked_inside: u64,
    pub left_out: u64,
    /// The launches that were logged, and their work-groups: all, the logged ones, and those of which a part is missing.
    pub logged_launches: u64,
    pub groups: u64,
    pub logged_groups: u64,
    pub cut_groups: u64,
}

impl Counts {
    /// Those that the checks inside kernels give.
    pub fn of_kernels(&mut self) -> [&mut u64; 6] {
        let Self { checked_inside, left_out, logged_launches, groups, logged_groups, cut_groups, .. } = self;
        [checked_inside, left_out, logged_launches, groups, logged_groups, cut_groups]
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, mut other: Self) {
        self.calls += other.calls;
        self.launches += other.launches;
        self.of_kernels().into_iter().zip(other.of_kernels()).for_each(|(ours, theirs)| *ours += *theirs);
    }
}

/// A call that has not returned, or a kernel launch that is not known to have finished.
#[derive(Clone)]
pub struct Work {
    pub site: Site,
    /// The kernel that it launches.
    pub kernel: Option<Arc<Kernel>>,
}

pub struct OpenCall {
    pub thread: u32,
    pub work: Work,
    pub subject: Option<Object>,
    pub launched: Option<Object>,
    /// The number of the latest command as the call began.
    pub latest_command: u64,
    /// A check has reported the call and refused it.
    pub is_refused: bool,
    /// A check has reported the call, so its failure needs no second finding.
    pub is_explained: bool,
    /// The flag of the experiment that made it fail.
    pub failed_by: Option<&'static str>,
}

impl Work {
    /// The same for all calls of one function that have the same stack and kernel name. It is never zero.
    pub fn key(&self) -> u64 {
        let name = self.kernel.as_ref().map_or(0, |kernel| digest(kernel.name.as_bytes()));
        (self.site.stack ^ name ^ mix_bits(self.site.function.id.into())).max(1)
    }

    fn is_repeat_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| (it.site.stack, it.site.function.id, it.kernel_name()));
        ours == theirs
    }

    pub fn kernel_name(&self) -> Option<&str> {
        Some(&self.kernel.as_ref()?.name)
    }
}

impl OpenCall {
    #[inline]
    pub fn is(&self, call: &Call<'_>) -> bool {
        let site = self.work.site;
        self.thread == call.thread && site.time == call.unix_start() && site.function.id == call.function.id
    }
}

impl Activity {
    #[inline(always)]
    pub(super) fn begin_call(&mut self, call: OpenCall) {
        self.counts.calls +=
            u64::from(!matches!(call.work.site.function.classes, [Class::Callback | Class::Marker, ..]));
        if self.open.len() >= MAX_OPEN_CALLS {
            self.open.remove(0);
        }
        self.open.push(call);
    }

    /// It also forgets the calls inside this one that an exception has left.
    #[inline(always)]
    pub(super) fn end_call(&mut self, call: &Call<'_>) -> Option<OpenCall> {
        let place = self.open.iter().rposition(|open| open.is(call))?;
        if place + 1 == self.open.len() {
            return self.open.pop();
        }
        let ended = self.open.remove(place);
        self.open.retain(|inner| inner.thread != call.thread || inner.work.site.time <= ended.work.site.time);
        Some(ended)
    }

    pub fn is_open(&self, call: &Call<'_>) -> bool {
        self.open.iter().rev().any(|open| open.is(call))
    }

    /// A launch replaces an earlier one from the same place that must finish before it.
    pub(super) fn add_launch(&mut self, command: CommandId, work: Work, pending: &PendingCommands) {
        let is_replaced = |earlier: CommandId, old: &Work| earlier.shares_chain(command) && work.is_repeat_of(old);
        self.launches.retain(|(earlier, old)| !is_replaced(*earlier, old) && !pending.has_ended(*earlier));
        if self.launches.len() >= MAX_LAUNCHES {
            self.launches.remove(0);
        }
        self.launches.push((command, work));
    }

    /// The latest first.
    pub fn open_calls(&self) -> impl Iterator<Item = &Work> {
        let open = self.open.iter().rev().map(|call| &call.work);
        open.filter(|work| work.site.function.classes.first() != Some(&Class::Marker))
    }
}
