//! What commands have done to one allocation: the pending accesses and the open mappings.

use std::ops::Range;
use std::sync::Arc;

use super::finding::Site;
use super::launches::EvidenceSlot;
use super::region::{Ranges, Region};
use crate::model::{Command, CommandId, Key, PendingCommands};
use crate::trace::{Kernel, Object};

/// How many pending accesses, and how many open mappings, are kept for one allocation. The oldest are dropped.
pub const MAX_KEPT: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writes {
    No,
    Maybe,
    Yes,
}

/// One command's use of one piece of memory. In `named` and `root`, `None` stands for ordinary host memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What the program passed to the call. It may be a view of `root`, which begins at `offset`.
    pub named: Option<Key>,
    pub root: Option<Key>,
    pub offset: u64,
    /// Counted from the start of `root`.
    pub region: Region,
    /// Whether the command uses the whole region. A kernel uses an unknown part of it.
    pub is_exact: bool,
    pub writes: Writes,
    /// Drivers do not stop a kernel from writing to a read-only buffer, so only a `const` argument rules this out.
    pub can_write: bool,
    /// The kernel, and the index of its argument.
    pub argument: Option<(Object, usize)>,
}

#[derive(Default)]
pub struct History {
    pub accesses: Vec<PendingAccess>,
    pub dropped: Vec<DroppedAccesses>,
    pub mappings: Vec<Mapping>,
}

pub struct PendingAccess {
    pub access: Access,
    pub command: CommandId,
    /// The user events that the command waits for.
    pub user_events: Vec<Object>,
    pub site: Site,
    /// Of the launched kernel, which may be released before a finding names it.
    pub signature: Option<Arc<Kernel>>,
    pub evidence: Option<EvidenceSlot>,
}

/// A summary of the dropped accesses of one chain of commands.
pub struct DroppedAccesses {
    pub latest: CommandId,
    pub read: Ranges,
    pub written: Ranges,
}

pub struct Mapping {
    pub access: Access,
    pub pointer: u64,
    /// The mapping is not open until these user events are set.
    pub user_events: Vec<Object>,
    pub site: Site,
}

impl Access {
    /// `None` if the two cannot conflict, and otherwise whether they certainly do.
    pub fn conflict(&self, other: &Self) -> Option<bool> {
        let writes = Some(self.writes.max(other.writes)).filter(|&writes| writes != Writes::No)?;
        let overlaps = self.region.overlaps(&other.region);
        let must_overlap = match (self.is_exact, other.is_exact) {
            _ if overlaps == Some(false) => return None,
            (true, true) => overlaps == Some(true),
            (true, false) => self.region.covers(&other.region),
            (false, true) => other.region.covers(&self.region),
            (false, false) => false,
        };
        Some(must_overlap && writes == Writes::Yes)
    }

    /// The part of its region at these offsets from the start of what the program has named.
    #[inline]
    pub fn within(&self, offsets: Range<u64>) -> Range<u64> {
        let end = self.region.span().end;
        self.offset.saturating_add(offsets.start).min(end)..self.offset.saturating_add(offsets.end).min(end)
    }

    /// Whether everything that conflicts with `earlier` conflicts with this access too.
    fn subsumes(&self, earlier: &Self) -> bool {
        let is_as_wide = if self.is_exact {
            self.region.covers(&earlier.region)
        } else {
            !earlier.is_exact && self.region == earlier.region
        };
        is_as_wide && self.writes >= earlier.writes
    }
}

impl PendingAccess {
    /// An earlier launch that it replaces races with the same commands, and may have been logged where this one is not.
    #[inline]
    fn inherit_evidence(&mut self, old: &mut Self) {
        if self.evidence.is_none() && self.access.argument == old.access.argument && self.site.stack == old.site.stack {
            self.evidence = old.evidence.take();
        }
    }
}

impl History {
    #[inline]
    pub fn add_access(&mut self, mut new: PendingAccess, command: &Command, pending: &PendingCommands) {
        let access = new.access;
        let is_replaced =
            |old: &PendingAccess| access.subsumes(&old.access) && command.dependencies.include(old.command);
        // A command usually takes the place of the one before it.
        if let ([old], []) = (&mut self.accesses[..], &self.dropped[..])
            && is_replaced(old)
        {
            new.inherit_evidence(old);
            return *old = new;
        }
        self.accesses.retain(|old| !is_replaced(old) && !pending.has_ended(old.command));
        self.dropped.retain(|dropped| !pending.has_ended(dropped.latest));
        if self.accesses.len() >= MAX_KEPT {
            self.drop_oldest_access();
        }
        self.accesses.push(new);
    }

    fn drop_oldest_access(&mut self) {
        let PendingAccess { access, command, .. } = self.accesses.remove(0);
        let place = self.dropped.iter().position(|it| it.latest.shares_chain(command)).unwrap_or_else(|| {
            self.dropped.push(DroppedAccesses { latest: command, read: Ranges::default(), written: Ranges::default() });
            self.dropped.len() - 1
        });
        let DroppedAccesses { latest, read, written } = &mut self.dropped[place];
        *latest = command;
        if access.writes == Writes::No { read } else { written }.add(access.region.span());
    }

    pub fn add_mapping(&mut self, mapping: Mapping) {
        self.mappings.drain(..self.mappings.len().saturating_sub(MAX_KEPT - 1));
        self.mappings.push(mapping);
    }
}
