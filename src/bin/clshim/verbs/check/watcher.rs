//! Looks into the logs of launches that do not end, for the divergent barrier that may be the cause.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use OpenCL::analysis::kernels::log::watched::{self, Watched};
use twox_hash::XxHash3_128;

pub struct Watcher {
    /// The file that the processes append their findings to.
    findings: PathBuf,
    /// By the path of its description: the digest of each log at the last look, if it was there at the one before too.
    digests: HashMap<PathBuf, Option<u128>>,
}

impl Watcher {
    pub fn new(findings: PathBuf) -> Self {
        Self { findings, digests: HashMap::new() }
    }

    /// A log is judged once it has stopped changing, since the kernel writes it while it is read.
    pub fn look(&mut self, descriptions: impl Iterator<Item = PathBuf>) {
        let earlier = std::mem::take(&mut self.digests);
        for path in descriptions {
            let log = earlier.get(&path).and_then(|_| fs::read(path.with_extension(watched::LOG)).ok());
            let digest = log.as_deref().map(XxHash3_128::oneshot);
            log.filter(|_| earlier.get(&path) == Some(&digest)).and_then(|log| self.judge(&path, &log));
            self.digests.insert(path, digest);
        }
    }

    fn judge(&self, description: &Path, log: &[u8]) -> Option<()> {
        let watched: Watched = borsh::from_slice(&fs::read(description).ok()?).ok()?;
        let mut line = String::new();
        watched.divergence(log)?.write(&mut line, true, false);
        File::options().append(true).open(&self.findings).ok()?.write_all(line.as_bytes()).ok()?;
        fs::remove_file(description).ok()
    }
}
