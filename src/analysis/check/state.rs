//! What the checks know about one process: the model of its objects, and what they add to it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::activity::Activity;
use super::deferred::DeferredRaces;
use super::finding::{Finding, Site, counted, quoted};
use super::history::History;
use super::suspected::SuspectedRaces;
use super::unwritten::Unwritten;
use crate::analysis::recent::Recent;
use crate::api::AllocationKind;
use crate::model::{self, Form, Key, Memory};
use crate::trace::{Call, Kernel, NumberMap, Object};

/// The most released memory that the quarantine keeps from the driver.
pub const QUARANTINE_BYTES: u64 = 64 << 20;

pub type Model = model::Model<Tracked>;

/// Checks one process.
#[derive(Default)]
pub struct Checker {
    /// The caller takes them from here.
    pub findings: Vec<Finding>,
    pub activity: Activity,
    pub(super) model: Model,
    pub(super) conditions: Conditions,
    pub(super) released: Recent<Object, ReleasedObject, 16_384>,
    /// By address, and their addresses in the order in which they were freed.
    pub(super) freed: BTreeMap<u64, FreedAllocation>,
    pub(super) freed_order: VecDeque<u64>,
    /// For ordinary host memory, by address.
    pub(super) host: History,
    pub(super) deferred_races: DeferredRaces,
    pub(super) suspected_races: SuspectedRaces,
    /// A shard has none.
    pub(super) unwritten: Unwritten,
    pub(super) pending_callbacks: u64,
    /// The OpenCL version of each platform, device and context, where 120 is 1.2.
    pub(super) versions: NumberMap<Object, u16>,
}

/// Facts about the whole process that turn checks on or off.
#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub is_live: bool,
    /// The recording lacks calls, so only those that failed can be checked.
    pub has_missing_calls: bool,
    /// The program has a function that clshim does not know, and whose calls it does not see.
    pub has_unknown_function: bool,
    /// The program has learnt that kernels may use any host memory.
    pub has_system_svm: bool,
    /// Kernels may reach SVM that is not among their arguments.
    pub has_indirect_pointers: bool,
    /// A command may wait for one that is queued later.
    pub has_semaphores: bool,
    pub contexts_created: u64,
    /// The oldest OpenCL version among the platforms in use.
    pub oldest_version: Option<u16>,
}

/// How much work a process has queued.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub commands: u64,
    pub launches: u64,
}

/// What the checks keep with each object and allocation of the model.
#[derive(Default)]
pub struct Tracked {
    pub created: Option<Site>,
    pub created_after: Progress,
    pub retained: Option<Site>,
    /// The release of the last reference, or the free.
    pub released: Option<Site>,
    /// A query or a callback has given the program the handle, which it may use for as long as the object exists.
    pub is_borrowed: bool,
    /// It was created before a `fork`, so the parent process has to release it.
    pub is_inherited: bool,
    /// For a memory object: the program cannot tell when the driver frees it.
    pub can_be_quarantined: bool,
    /// For an allocation that is being freed.
    pub is_quarantined: bool,
    /// For memory that is not a view.
    pub history: Option<Box<History>>,
    pub kernel: Option<Box<KernelUse>>,
}

#[derive(Clone, Copy)]
pub struct ReleasedObject {
    pub created: Option<Site>,
    pub released: Option<Site>,
}

pub struct FreedAllocation {
    pub memory: Memory,
    pub sites: ReleasedObject,
    /// The driver has not got it back yet, so nothing else can have its addresses.
    pub is_quarantined: bool,
}

/// Which threads set a kernel's arguments and launch it.
#[derive(Default)]
pub struct KernelUse {
    /// By argument index, as in the model.
    pub settings: Vec<Option<Setting>>,
    /// A call that is setting an argument right now.
    pub setter: Option<Caller>,
    pub launchers: Vec<u32>,
    /// What to report if this thread launches the kernel too.
    pub possible_race: Option<(u32, Finding)>,
}

/// The call that gave a kernel argument its value.
#[derive(Clone, Copy)]
pub struct Setting {
    pub by: Caller,
    pub checksum: u64,
    pub is_launched: bool,
    /// Another thread's call, whose different value this one replaced before any launch had used it.
    pub replaced: Option<Caller>,
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub thread: u32,
    pub site: Site,
}

/// The call that is being checked.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub call: &'a Call<'a>,
    pub site: Site,
    /// Its first argument, and the kernel that it launches. They are decoded once, for speed.
    pub subject: Option<Object>,
    pub launched: Option<Object>,
}

/// What should happen to a call that has not reached the driver yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Advice {
    #[default]
    Proceed,
    /// It would crash or hang the driver, and should fail with this status.
    Refuse(i32),
    /// It frees this many bytes, and can be delayed so that no new object gets the same handle or address.
    Quarantine(u64),
    /// It would let the program notice the delayed frees.
    EmptyQuarantine,
}

impl Tracked {
    pub fn sites(&self) -> ReleasedObject {
        ReleasedObject { created: self.created, released: self.released }
    }
}

impl KernelUse {
    /// A clone starts with the arguments of its source.
    pub fn new(source: Option<&Self>) -> Self {
        let copy = |setting: &Option<Setting>| setting.map(|it| Setting { is_launched: true, replaced: None, ..it });
        Self { settings: source.iter().flat_map(|source| &source.settings).map(copy).collect(), ..Self::default() }
    }
}

impl Checker {
    pub(super) fn progress(&self) -> Progress {
        Progress { commands: self.model.pending().latest(), launches: self.activity.counts.launches }
    }

    pub(super) fn created(&self, key: impl Into<Key>) -> Option<Site> {
        self.model.state(key)?.created
    }

    #[inline]
    pub(super) fn signature(&self, kernel: Object) -> Option<&Arc<Kernel>> {
        self.model.kernel(kernel)?.signature.as_ref()
    }

    /// As in `buffer#3` or `kernel "saxpy"`.
    pub(super) fn name(&self, object: Object) -> String {
        object_name(object, self.signature(object))
    }

    pub(super) fn argument_name(&self, kernel: Object, index: usize) -> String {
        argument_name(index, self.signature(kernel))
    }

    /// `None` stands for ordinary host memory.
    #[inline]
    pub(super) fn history(&self, root: Option<Key>) -> Option<&History> {
        root.map_or(Some(&self.host), |root| self.model.state(root)?.history.as_deref())
    }

    pub(super) fn history_mut(&mut self, root: Option<Key>) -> Option<&mut History> {
        root.map_or(Some(&mut self.host), |root| self.model.state_mut(root)?.history.as_deref_mut())
    }

    /// Quarantined memory keeps its context alive, which the program could notice once it has released the context.
    pub(super) fn may_quarantine(&self, size: u64, context: Option<Object>) -> bool {
        let is_held = context.and_then(|context| self.model.get(context)).is_some_and(|it| it.references > 0);
        self.conditions.is_live && (1..=QUARANTINE_BYTES).contains(&size) && is_held
    }
}

/// Zero if the size is not known exactly.
pub fn known_size(memory: &Memory) -> u64 {
    if memory.is_opaque() { 0 } else { memory.size }
}

pub fn object_name(object: Object, signature: Option<&Arc<Kernel>>) -> String {
    signature.map_or_else(|| object.to_string(), |kernel| format!("kernel {}", quoted(kernel.name.as_bytes())))
}

/// As in `argument 2 (global float *y)`.
pub fn argument_name(index: usize, signature: Option<&Arc<Kernel>>) -> String {
    let declared = signature.and_then(|kernel| kernel.arguments.get(index));
    format!("argument {index}{}", declared.map(|it| format!(" ({})", it.declaration())).unwrap_or_default())
}

pub fn allocation_name(start: u64, memory: &Memory) -> String {
    let is_svm = matches!(memory.form, Form::Allocation(AllocationKind::Svm | AllocationKind::UnifiedSvm));
    format!("the {} at {start:#x} ({})", if is_svm { "SVM" } else { "USM" }, counted(memory.size, "byte"))
}
