//! Looks into the logs of launches that do not end, for the divergent barrier that may be the cause.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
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
            let launch = earlier.get(&path).and_then(|_| read(&path).ok());
            let digest = launch.as_ref().map(|(_, log)| XxHash3_128::oneshot(log));
            // Once the description is gone, the memory may serve another launch.
            let is_ready = earlier.get(&path) == Some(&digest) && path.exists();
            launch.filter(|_| is_ready).and_then(|(watched, log)| self.judge(&path, &watched, &log));
            self.digests.insert(path, digest);
        }
    }

    fn judge(&self, description: &Path, watched: &Watched, log: &[u8]) -> Option<()> {
        let mut line = String::new();
        watched.divergence(log)?.write(&mut line, true, false);
        File::options().append(true).open(&self.findings).ok()?.write_all(line.as_bytes()).ok()?;
        fs::remove_file(description).ok()
    }
}

/// Gives the launch with its log.
fn read(description: &Path) -> io::Result<(Watched, Vec<u8>)> {
    let (watched, mut log): (Watched, _) = (borsh::from_slice(&fs::read(description)?)?, Vec::new());
    let (path, start) = match watched.mirror {
        Some(address) => (format!("/proc/{}/mem", watched.process).into(), address),
        None => (description.with_extension(watched::LOG), 0),
    };
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    file.take(watched.sample.bytes() as u64).read_to_end(&mut log)?;
    Ok((watched, log))
}
