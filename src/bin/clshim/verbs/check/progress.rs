//! Reads the files in which the checked processes say how far they have got.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use OpenCL::analysis::check::{Counts, progress};
use OpenCL::os::sys;
use serde_json::Value;

/// One process's file.
pub struct Progress {
    pub path: PathBuf,
    bytes: Vec<u8>,
}

fn sections() -> impl DoubleEndedIterator<Item = usize> {
    (0..=progress::SHARDS).map(progress::section)
}

impl Progress {
    /// A process that could not write its file has deleted [`progress::COMPLETE`], and is left out here.
    pub fn all_in(folder: &Path) -> impl Iterator<Item = Self> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == progress::EXTENSION));
        let files = paths.filter_map(|path| Some(Self { bytes: fs::read(&path).ok()?, path }));
        files.filter(|file| file.bytes.len() >= progress::DESCRIPTIONS && file.pid() != 0)
    }

    pub fn pid(&self) -> u32 {
        self.word(progress::PID) as u32
    }

    pub fn has_exited(&self) -> bool {
        self.word(progress::EXITED) != 0
    }

    pub fn is_running(&self) -> bool {
        !self.has_exited() && sys::is_running(self.pid())
    }

    pub fn counts(&self) -> Counts {
        let sum = |offset| sections().map(|start| self.word(start + offset)).sum();
        let mut counts = Counts { calls: sum(progress::CALLS), launches: sum(progress::LAUNCHES), ..Counts::default() };
        (progress::OF_KERNELS..).step_by(8).zip(counts.of_kernels()).for_each(|(at, count)| *count = self.word(at));
        counts
    }

    /// The description of each different key in this list of all sections, the earliest first. A missing one is `Null`.
    pub fn described(&self, list: Range<usize>) -> Vec<Value> {
        let lines = self.bytes[progress::DESCRIPTIONS..].split(|&byte| byte == b'\n');
        let records = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let known: HashMap<_, _> = records.filter_map(|record| Some((record["key"].as_u64()?, record))).collect();
        let keys_in = |start| list.clone().step_by(8).map(move |at| self.word(start + at)).take_while(|&key| key != 0);
        let mut seen = HashSet::new();
        let keys: Vec<_> =
            sections().rev().flat_map(keys_in).filter(|&key| seen.insert(key)).take(list.len() / 8).collect();
        keys.iter().rev().map(|key| known.get(key).cloned().unwrap_or_default()).collect()
    }

    fn word(&self, offset: usize) -> u64 {
        self.bytes[offset..].first_chunk().copied().map_or(0, u64::from_ne_bytes)
    }
}
