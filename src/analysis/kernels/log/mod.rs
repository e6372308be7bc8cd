//! Reads the log in which a twin has noted the accesses and barriers of some work-groups.
//!
//! [`layout`] turns the log into `events`, one work-group at a time. Each check is a listener to those: `barriers`,
//! `races`, `copies`, `first_reads` and `touched`. `wording` makes findings of their results. For a profile,
//! [`requests`] is the only listener.

mod barriers;
mod copies;
mod events;
mod first_reads;
pub mod layout;
#[cfg(test)]
mod oracle;
mod races;
pub mod requests;
mod shadow;
mod touched;
pub mod watched;
mod wording;

use std::collections::BTreeMap;

pub use layout::CONSTANTS;

use self::barriers::Divergence;
use self::copies::Copies;
use self::events::{Access, Event, Group};
use self::first_reads::{Before, FirstReads};
use self::layout::{Grid, Log, RawAccess};
use self::races::Races;
use self::touched::Touched;
use super::descriptor::MAX_OBJECTS;
use super::{Instrumented, Part, PointKind, Space, WorkSize};
use crate::analysis::check::{self, Bytes, Counts, Evidence, Finding, Seen};
use crate::model::Key;

/// What the host knows about a launch that is logged.
pub struct Setting {
    pub kernel: u32,
    pub size: WorkSize,
    pub launched: check::Site,
    /// How many work-items the device runs in lockstep.
    pub lockstep: u64,
    pub is_on_gpu: bool,
    /// Whether the kernel can use memory in ways that no log shows.
    pub has_hidden_accesses: bool,
    /// Whether it has an atomic whose result it uses.
    pub can_acquire: bool,
    /// Whether the twin runs on copies, so that the program's own launch may take other ways than the log shows.
    pub is_on_copies: bool,
    /// Whether the driver chooses the local size, and the kernel asks for it.
    pub depends_on_chosen_groups: bool,
    pub arguments: Vec<Argument>,
}

/// An argument that is a buffer, SVM or USM.
pub struct Argument {
    pub object: u32,
    /// The owner of its bytes, and where it begins in that.
    pub root: Key,
    pub offset: u64,
    /// As in `y is argument 1, buffer#2, created`, and that place.
    pub origin: (String, Option<check::Site>),
    pub is_write_only: bool,
    /// Whether the launch may write to its root.
    pub may_be_written: bool,
    /// The bytes of the root that may be unwritten as the launch begins.
    pub unwritten: Option<Bytes>,
}

/// The checks of one launch. Its log may come in several parts.
pub struct Analysis<'a> {
    program: &'a Instrumented,
    setting: &'a Setting,
    memories: Memories<'a>,
    grid: Option<Grid>,
    /// By the point.
    divergences: BTreeMap<u32, Divergence>,
    races: Races<'a>,
    copies: Copies,
    first_reads: FirstReads,
    /// For each argument: what was read, and what was written.
    touched: Vec<[Touched; 2]>,
    /// By site: a read of a write-only buffer, and its work-item.
    forbidden_reads: BTreeMap<u32, (Access, u64)>,
    /// Whether some access went where the log cannot say.
    has_unknown_accesses: bool,
    groups: u64,
    cut_groups: u64,
    /// The most records that the work-items of a group have had on average.
    pub records_per_item: u64,
}

/// Numbers the memories of a launch: first the arguments, and then the local objects as they come up.
struct Memories<'a> {
    arguments: &'a [Argument],
    /// By object: its memory, and where it begins in that.
    places: Vec<Option<(u16, u64)>>,
    count: u16,
    everything: Bytes,
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    pub evidence: Evidence,
    pub counts: Counts,
}

impl Before for Memories<'_> {
    fn unwritten(&self, memory: u16) -> Option<&Bytes> {
        self.arguments.get(usize::from(memory)).map_or(Some(&self.everything), |it| it.unwritten.as_ref())
    }

    fn may_be_written_by_launch(&self, memory: u16) -> bool {
        self.arguments.get(usize::from(memory)).is_some_and(|argument| argument.may_be_written)
    }
}

impl<'a> Memories<'a> {
    fn new(program: &Instrumented, arguments: &'a [Argument]) -> Self {
        let mut places = vec![None; program.objects.len()];
        for argument in arguments {
            let first = arguments.iter().position(|other| other.root == argument.root).unwrap_or(0);
            places[argument.object as usize] = Some((first as u16, argument.offset));
        }
        let everything = std::iter::once(0..u64::MAX).collect();
        Self { arguments, places, count: arguments.len() as u16, everything }
    }

    /// `None` for an access to private or constant variables.
    #[inline]
    fn resolve(&mut self, program: &Instrumented, raw: &RawAccess) -> Option<Access> {
        let place = self.places.get_mut(raw.object as usize)?;
        if place.is_none() && program.objects[raw.object as usize].space == Space::Local {
            (*place, self.count) = (Some((self.count, 0)), self.count + 1);
        }
        let (place, usage) = ((*place)?, program.sites.get(raw.site as usize)?.usage);
        Some(raw.resolved(usage.part, place, usize::from(place.0) >= self.arguments.len()))
    }
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Instrumented, setting: &'a Setting) -> Self {
        Self {
            program,
            setting,
            memories: Memories::new(program, &setting.arguments),
            grid: None,
            divergences: BTreeMap::new(),
            races: Races::new(&program.sites, &program.points, setting.lockstep),
            copies: Copies::default(),
            first_reads: FirstReads::default(),
            touched: setting.arguments.iter().map(|_| Default::default()).collect(),
            forbidden_reads: BTreeMap::new(),
            has_unknown_accesses: setting.has_hidden_accesses,
            groups: 0,
            cut_groups: 0,
            records_per_item: 0,
        }
    }

    /// It is known once a log has had the first work-group.
    pub fn grid(&self) -> Option<Grid> {
        self.grid
    }

    pub fn is_cut(&self) -> bool {
        self.cut_groups > 0
    }

    pub fn read(&mut self, log: &Log<'_>) {
        self.grid = self.grid.or_else(|| log.grid(self.setting.size));
        let Some(grid) = self.grid else { return };
        let (program, analysis) = (self.program, std::cell::RefCell::new(self));
        let resolve = |raw: RawAccess| {
            let mut analysis = analysis.borrow_mut();
            let is_exact = |site: &super::Site| site.usage.part != Part::Unknown;
            analysis.has_unknown_accesses |=
                raw.object >= MAX_OBJECTS || !program.sites.get(raw.site as usize).is_some_and(is_exact);
            analysis.memories.resolve(program, &raw).map(Event::Access)
        };
        log.for_each_group(&grid, program.points.len(), false, resolve, |group| {
            analysis.borrow_mut().check(group, &grid)
        });
    }

    fn check(&mut self, group: &mut Group, grid: &Grid) {
        let Instrumented { sites, points, .. } = self.program;
        let (mut is_cut, mut has_copies) = (false, false);
        for event in group.events() {
            match *event {
                Event::Access(access) => self.touch(&access),
                Event::Point { point, .. } => {
                    has_copies |= matches!(points[point as usize].kind, PointKind::Copy | PointKind::Wait)
                }
                Event::Cut => is_cut = true,
            }
        }
        (self.groups, self.cut_groups) = (self.groups + 1, self.cut_groups + u64::from(is_cut));
        self.records_per_item = self.records_per_item.max((group.records as u64).div_ceil(grid.group_size()));

        if let Some(divergence) = barriers::check(group, points, !self.setting.is_on_gpu) {
            self.divergences.entry(divergence.point).or_insert(divergence);
            // Which barriers order what is no longer defined.
            return;
        }
        if self.setting.can_acquire {
            races::mark_orderings(group, sites, points);
        }
        self.races.check(group, grid.groups() > 1);
        self.first_reads.check(group, sites, points, &self.memories);
        if has_copies {
            self.copies.check(group, sites, points);
        }
        self.find_forbidden_reads(group);
    }

    #[inline]
    fn touch(&mut self, access: &Access) {
        let site = &self.program.sites[access.site as usize];
        if let Some([reads, writes]) = self.touched.get_mut(usize::from(access.memory)) {
            site.usage.reads.then(|| reads.add(access.range()));
            (site.access == super::Access::Write).then(|| writes.add(access.range()));
        }
    }

    fn find_forbidden_reads(&mut self, group: &Group) {
        for argument in self.setting.arguments.iter().filter(|argument| argument.is_write_only) {
            let is_read = |access: &Access| {
                let usage = self.program.sites[access.site as usize].usage;
                u32::from(access.object) == argument.object && usage.reads && usage.part != Part::Unknown
            };
            for (item, access) in events::accesses(group.first_item, &group.items()).filter(|(_, it)| is_read(it)) {
                self.forbidden_reads.entry(access.site).or_insert((*access, item));
            }
        }
    }

    pub fn finish(mut self) -> Outcome {
        let Some(grid) = self.grid else {
            return Outcome { findings: Vec::new(), evidence: Evidence::default(), counts: Counts::default() };
        };
        if self.has_unknown_accesses {
            self.first_reads.found.clear();
        }
        let (findings, first_reads) = self.findings(&grid);
        let Setting { is_on_copies, can_acquire, depends_on_chosen_groups, .. } = *self.setting;
        let may_differ = is_on_copies && (can_acquire || depends_on_chosen_groups || !self.races.found.is_empty());
        let is_whole =
            self.groups == grid.groups() && self.cut_groups == 0 && !self.has_unknown_accesses && !may_differ;
        let seen = |(argument, [reads, writes]): (&Argument, [Touched; 2])| {
            let [(reads, has_all_reads), (writes, has_all_writes)] = [reads, writes].map(Touched::finish);
            let has_all_reads = is_whole && has_all_reads && !argument.needs_one_record();
            Seen { root: argument.root, reads, writes, has_all_reads, has_all_writes: is_whole && has_all_writes }
        };
        let seen = self.setting.arguments.iter().zip(self.touched).map(seen).collect();
        let counts = Counts {
            logged_launches: 1,
            groups: grid.groups(),
            logged_groups: self.groups,
            cut_groups: if self.races.has_forgotten { self.groups } else { self.cut_groups },
            ..Counts::default()
        };
        Outcome { findings, evidence: Evidence { seen, first_reads }, counts }
    }
}

impl Argument {
    /// Memory that is wholly written and that the launch only reads can have no race and no bad read.
    pub fn needs_one_record(&self) -> bool {
        !self.may_be_written && self.unwritten.is_none()
    }
}
