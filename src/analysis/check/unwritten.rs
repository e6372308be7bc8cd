//! Follows the bytes of device memory that nothing has written, and reports reads of them.
//!
//! What a logged launch has read and written is known only once it has ended. So each command is a [`Step`], and steps
//! wait in the order of their calls until the launches before them have their evidence. Whatever may have been written
//! counts as written. Memory that is wholly written is no longer followed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::finding::Finding;
use super::launches::{Bytes, EvidenceSlot, describe_bytes, intersection};
use super::region::Region;
use crate::model::Key;

/// Past this many waiting steps, the first does without its evidence.
const MAX_WAITING: usize = 4096;
/// Memory with more separate unwritten ranges counts as written.
const MAX_RANGES: usize = 1 << 17;
/// A type is not padded by this many bytes.
const MAX_PADDING: u64 = 128;

#[derive(Default)]
pub struct Unwritten {
    memories: BTreeMap<Key, Contents>,
    waiting: VecDeque<Step>,
    /// The size of each memory whose creation is among the waiting steps.
    created: BTreeMap<Key, u64>,
}

#[derive(Default)]
struct Contents {
    unwritten: Bytes,
    /// Whether a kernel has written some of it, and whether such a kernel may have appended to it.
    is_from_kernel: bool,
    may_be_appended_to: bool,
}

pub enum Step {
    /// With its size.
    Create(Key, u64),
    Forget(Key),
    Write(Key, Region),
    Read(Box<Read>),
    /// The source and its bytes, and the destination and its first byte.
    Copy(Key, Range<u64>, Key, u64),
    /// What it may write, in case its evidence is not complete.
    Launch {
        writes: Vec<(Key, Range<u64>)>,
        may_append: bool,
        evidence: Option<EvidenceSlot>,
    },
}

/// A read by something other than a logged kernel.
pub struct Read {
    pub root: Key,
    pub region: Region,
    /// Its message says who reads what, and it is a note if even a read of only unwritten bytes may be harmless.
    pub finding: Finding,
    /// If the host gets the bytes: where the object that it has named begins, and whether it gets them by a map.
    pub for_host: Option<(u64, bool)>,
}

impl Unwritten {
    /// Whether steps about this memory can matter.
    #[inline]
    pub fn follows(&self, root: Key) -> bool {
        self.memories.contains_key(&root) || self.created.contains_key(&root)
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.memories.is_empty() && self.created.is_empty()
    }

    /// At least the bytes that are unwritten once the commands so far have run, but for those that a waiting copy brings.
    pub fn at_most(&self, root: Key) -> Option<Bytes> {
        let created = self.created.get(&root).map(|&size| std::iter::once(0..size).collect());
        created.or_else(|| Some(self.memories.get(&root)?.unwritten.clone()))
    }

    pub fn add(&mut self, step: Step, findings: &mut Vec<Finding>) {
        if let Step::Create(root, size) = step {
            self.created.insert(root, size);
        }
        self.waiting.push_back(step);
        self.advance(MAX_WAITING, findings);
    }

    /// Takes the steps that can be taken, and further ones until no more than `most` wait.
    pub fn advance(&mut self, most: usize, findings: &mut Vec<Finding>) {
        let is_ready = |step: &Step| !matches!(step, Step::Launch { evidence: Some(slot), .. } if slot.get().is_none());
        while self.waiting.front().is_some_and(|step| is_ready(step) || self.waiting.len() > most) {
            self.waiting.pop_front().into_iter().for_each(|step| self.take(step, findings));
        }
    }

    fn take(&mut self, step: Step, findings: &mut Vec<Finding>) {
        match step {
            Step::Create(root, size) => {
                // The address of an allocation can come again.
                if !self.waiting.iter().any(|later| matches!(*later, Step::Create(same, _) if same == root)) {
                    self.created.remove(&root);
                }
                self.memories
                    .insert(root, Contents { unwritten: std::iter::once(0..size).collect(), ..Contents::default() });
            }
            Step::Forget(root) => _ = self.memories.remove(&root),
            Step::Write(root, region) => match region.rows() {
                Some(rows) => self.write(root, rows, None),
                None => self.write(root, [region.span()], None),
            },
            Step::Read(read) => findings.extend(self.memories.get(&read.root).and_then(|it| it.judge(*read))),
            Step::Copy(from, bytes, to, start) => self.copy(from, bytes, to, start),
            Step::Launch { writes, may_append, evidence } => {
                let evidence = evidence.as_deref().and_then(|slot| slot.get());
                for reads in evidence.iter().flat_map(|evidence| &evidence.first_reads) {
                    findings.extend(self.memories.get(&reads.root).and_then(|it| (reads.judge)(&it.unwritten)));
                }
                for (root, reach) in writes {
                    match evidence.and_then(|it| it.of(root)).filter(|seen| seen.has_all_writes) {
                        Some(seen) => self.write(root, seen.writes.iter().cloned(), Some(may_append)),
                        None => self.write(root, [reach], Some(may_append)),
                    }
                }
            }
        }
    }

    fn change(&mut self, root: Key, change: impl FnOnce(&mut Contents)) {
        let Some(mut contents) = self.memories.remove(&root) else { return };
        change(&mut contents);
        if (1..=MAX_RANGES).contains(&contents.unwritten.len()) {
            self.memories.insert(root, contents);
        }
    }

    /// `kernel_may_append` is `None` for a transfer.
    fn write(&mut self, root: Key, ranges: impl IntoIterator<Item = Range<u64>>, kernel_may_append: Option<bool>) {
        self.change(root, |contents| {
            for range in ranges.into_iter().filter(|range| !range.is_empty()) {
                contents.unwritten.remove(range);
                contents.is_from_kernel |= kernel_may_append.is_some();
                contents.may_be_appended_to |= kernel_may_append == Some(true);
            }
        });
    }

    /// A copy of nothing but unwritten bytes has been reported, so it passes none on. Neither does a copy to memory that
    /// is no longer followed.
    fn copy(&mut self, from: Key, bytes: Range<u64>, to: Key, start: u64) {
        let moved = |range: Range<u64>| range.start - bytes.start + start..range.end - bytes.start + start;
        let source = self.memories.get(&from);
        let gaps = source.into_iter().flat_map(|it| intersection(&it.unwritten, &bytes)).filter(|gap| *gap != bytes);
        let (gaps, flags): (Vec<_>, _) =
            (gaps.map(moved).collect(), source.map(|it| (it.is_from_kernel, it.may_be_appended_to)));
        self.change(to, |contents| {
            contents.unwritten.remove(moved(bytes.clone()));
            contents.unwritten.extend(gaps);
            contents.is_from_kernel |= flags.is_some_and(|it| it.0);
            contents.may_be_appended_to |= flags.is_some_and(|it| it.1);
        });
    }
}

impl Contents {
    fn judge(&self, Read { region, finding, for_host, .. }: Read) -> Option<Finding> {
        let span = region.span();
        if intersection(&self.unwritten, &span).next().as_ref() == Some(&span) {
            return Some(Finding { message: format!("{}, which is uninitialized", finding.message), ..finding });
        }
        let (start, is_map) = for_host.filter(|_| self.is_from_kernel)?;
        let gaps: Bytes =
            region.rows()?.flat_map(|row| intersection(&self.unwritten, &row).collect::<Vec<_>>()).collect();
        let (first, others) = describe_bytes(&gaps, start)?;
        let doubt = match gaps.first().filter(|_| gaps.len() == 1) {
            _ if is_map => "that is harmless if the host does not use those bytes\n",
            _ if self.may_be_appended_to => "that is harmless if they are the unused end of a list\n",
            Some(gap) if gap.end - gap.start >= MAX_PADDING => "",
            _ => "that is harmless if they are padding\n",
        };
        let message = format!("{}, but the kernels have left its {first} unwritten", finding.message);
        let finding = Finding { message, details: others + doubt, ..finding };
        Some(finding.note_unless(doubt.is_empty()))
    }
}
