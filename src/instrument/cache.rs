//! Keeps answers for later runs, each under the digest of its request.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use OpenCL::analysis::kernels::protocol::{Answer, Refusal};
use borsh::{BorshDeserialize, BorshSerialize};
use twox_hash::XxHash3_128;

/// The entries that were used least recently are deleted to keep to this size.
const MAX_BYTES: u64 = 256 << 20;

pub struct Cache {
    folder: PathBuf,
    /// Tells this build of clshim from others, whose answers may differ.
    build: Vec<u8>,
}

/// The files that an answer depends on, each with the digest of its content if it exists.
pub type Dependencies = Vec<(String, Option<u128>)>;

#[derive(BorshSerialize, BorshDeserialize)]
struct Entry {
    dependencies: Dependencies,
    answer: Vec<u8>,
}

pub fn digest_of_file(path: &Path) -> Option<u128> {
    path.is_file().then(|| fs::read(path).ok()).flatten().map(|content| XxHash3_128::oneshot(&content))
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        let command = std::env::current_exe().and_then(fs::metadata).map(|it| (it.len(), it.modified().ok()));
        Self { folder, build: format!("{:?}", command.ok()).into_bytes() }
    }

    /// The encoded answer to a request. `work` makes it if the cache lacks it, and notes the files that it reads.
    pub fn answer(
        &self,
        request: &[u8],
        work: impl FnOnce(&mut Dependencies) -> Result<Answer, Refusal>,
    ) -> Result<Vec<u8>, Refusal> {
        if let Some(answer) = self.read(request) {
            return Ok(answer);
        }
        let mut dependencies = Vec::new();
        let entry = Entry { answer: super::encode(&work(&mut dependencies)?), dependencies };
        self.write(request, &entry);
        Ok(entry.answer)
    }

    pub fn remember(&self, binary: u128, answer: &[u8]) {
        self.write(&binary.to_le_bytes(), &Entry { dependencies: Vec::new(), answer: answer.into() });
    }

    pub fn recall(&self, binary: u128) -> Option<Vec<u8>> {
        self.read(&binary.to_le_bytes())
    }

    fn path(&self, key: &[u8]) -> PathBuf {
        self.folder.join(format!("{:032x}", XxHash3_128::oneshot(&[&self.build, key].concat())))
    }

    fn read(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (path, content) = Some(self.path(key)).and_then(|path| fs::read(&path).ok().map(|it| (path, it)))?;
        let (digest, encoded) = content.split_first_chunk()?;
        let is_intact = u128::from_le_bytes(*digest) == XxHash3_128::oneshot(encoded);
        let entry: Entry = is_intact.then(|| borsh::from_slice(encoded).ok())??;
        _ = File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        entry.dependencies.iter().all(|(path, digest)| digest_of_file(path.as_ref()) == *digest).then_some(entry.answer)
    }

    /// A cache that cannot be written only costs time.
    fn write(&self, key: &[u8], entry: &Entry) -> Option<()> {
        let (encoded, mut file) = (borsh::to_vec(entry).ok()?, tempfile::NamedTempFile::new_in(&self.folder).ok()?);
        file.write_all(&[&XxHash3_128::oneshot(&encoded).to_le_bytes(), &encoded[..]].concat()).ok()?;
        file.persist(self.path(key)).ok()?;
        self.trim()
    }

    fn trim(&self) -> Option<()> {
        let described = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let (mut entries, mut total): (Vec<_>, _) =
            (fs::read_dir(&self.folder).ok()?.flatten().filter_map(described).collect(), 0);
        entries.sort();
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > MAX_BYTES {
                _ = fs::remove_file(path);
            }
        }
        Some(())
    }
}
