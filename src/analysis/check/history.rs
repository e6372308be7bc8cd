//! What commands have done to one allocation: the bytes written so far, the pending accesses and the open mappings.

use std::sync::Arc;

use super::finding::Site;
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
    /// The bytes that may have been written.
    pub written: Ranges,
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

impl History {
    pub fn assume_written(&mut self) {
        self.written.add(0..u64::MAX);
    }

    #[inline]
    pub fn add_access(&mut self, new: PendingAccess, command: &Command, pending: &PendingCommands) {
        // A kernel can cast `const` away.
        if new.access.can_write || new.access.argument.is_some() {
            self.written.add(new.access.region.span());
        }
        let is_replaced =
            |old: &PendingAccess| new.access.subsumes(&old.access) && command.dependencies.include(old.command);
        // A command usually takes the place of the one before it.
        if let ([old], []) = (&mut self.accesses[..], &self.dropped[..])
            && is_replaced(old)
        {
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
        if mapping.access.writes == Writes::Yes {
            self.written.add(mapping.access.region.span());
        }
        self.mappings.drain(..self.mappings.len().saturating_sub(MAX_KEPT - 1));
        self.mappings.push(mapping);
    }
}
