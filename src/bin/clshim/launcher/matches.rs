//! Finds the settings that matched nothing in any process of a run.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{env, io};

use OpenCL::config::matches::{self, MATCHES_VARIABLE};
use OpenCL::config::{self, Settings};
use OpenCL::intervene::experiments::expectations::{self, Condition, Expectation};
use OpenCL::os::mapping;
use OpenCL::trace::digest;

use crate::{private, say};

const PREFIX: &str = "clshim-matches-";
const RANK_PREFIX: &str = "rank-";

/// Tracks what the settings must match. Create it before the run, give each child process its
/// [`variable`](Self::variable), and call [`judge`](Self::judge) when they have all ended.
pub struct Matches {
    expectations: Vec<Expectation>,
    /// `None` if nothing is expected.
    folder: Option<Folder>,
}

struct Folder {
    path: PathBuf,
    /// Under `mpirun clshim …` the ranks on one host share the folder, and each holds this file locked while it runs.
    job_lock: Option<File>,
    /// Set by [`Self::leave`].
    is_last_user: Option<bool>,
}

#[derive(Default)]
pub struct Verdict {
    pub messages: Vec<String>,
    /// Whether a setting that must match did not. The exit status is then 2.
    pub has_failed: bool,
}

impl Matches {
    pub fn new(settings: &Settings) -> Self {
        let mut expectations = expectations::of(&settings.experiments);
        expectations.retain(|conditions| !conditions[0].key.is_judged_by_a_parent());
        let make = |parent: &Path| Folder::new(&path::absolute(parent)?, &expectations);
        let folder = (!expectations.is_empty()).then(|| private::in_temp_dir(make));
        match folder.transpose() {
            Ok(folder) => Self { expectations, folder },
            Err(error) => {
                say(&format!(
                    "cannot create a temporary folder, so each process warns of unused settings itself: {error}"
                ));
                Self { expectations: Vec::new(), folder: None }
            }
        }
    }

    /// For `Command::envs`.
    pub fn variable(&self) -> Option<(&'static str, OsString)> {
        let folders = matches::folders().iter().chain([&self.folder.as_ref()?.path]);
        Some((MATCHES_VARIABLE, env::join_paths(folders).ok()?))
    }

    pub fn judge(self) -> Verdict {
        let Some(mut folder) = self.folder else { return Verdict::default() };
        if !folder.leave() {
            return Verdict::default();
        }
        let is_unmet = |condition: &&Condition| condition.key.is_matched_in(&folder.path) == Some(false);
        let unmet: Vec<_> = self.expectations.iter().filter_map(|all| all.iter().find(is_unmet)).collect();
        let mut verdict = Verdict {
            messages: unmet.iter().map(|condition| condition.message.clone()).collect(),
            has_failed: unmet.iter().any(|condition| condition.is_required),
        };
        if let Some(seen) = folder.part_of_job().filter(|_| !unmet.is_empty()) {
            verdict
                .messages
                .push(format!("this applies to {seen} of the MPI job's ranks; clshim cannot see the others"));
            verdict.has_failed = false;
        }
        verdict
    }
}

impl Folder {
    fn new(parent: &Path, expectations: &[Expectation]) -> io::Result<Self> {
        let keys: Vec<_> = expectations.iter().flatten().map(|condition| condition.key).collect();
        let folder = match config::job_id().zip(config::mpi_rank()) {
            Some((job, rank)) => {
                let name = format!("{PREFIX}{:016x}", digest(format!("{job} {keys:?}").as_bytes()));
                Self::join_job(parent.join(name), rank)?
            }
            None => Self { path: private::folder_in(parent, PREFIX)?.keep(), job_lock: None, is_last_user: None },
        };
        env::join_paths([&folder.path]).map_err(io::Error::other)?;
        keys.iter().try_for_each(|key| key.wait_in(&folder.path))?;
        Ok(folder)
    }

    fn join_job(path: PathBuf, rank: u64) -> io::Result<Self> {
        mapping::create_folder(&path)?;
        #[cfg(unix)]
        if !crate::unpack::is_writable_only_by_us(&path)? {
            return Err(io::Error::other(format!("another user can change {}", path.display())));
        }
        let lock = File::options().read(true).append(true).create(true).open(path.join("lock"))?;
        lock.lock_shared()?;
        File::create(path.join(format!("{RANK_PREFIX}{rank}")))?;
        Ok(Self { path, job_lock: Some(lock), is_last_user: None })
    }

    /// Returns whether this command is the folder's last user, which reports for all ranks and removes the folder.
    fn leave(&mut self) -> bool {
        let is_free = |lock: &File| lock.unlock().is_ok() && lock.try_lock().is_ok();
        *self.is_last_user.get_or_insert_with(|| self.job_lock.as_ref().is_none_or(is_free))
    }

    /// How many ranks have used the folder, or `None` if all have.
    fn part_of_job(&self) -> Option<u64> {
        self.job_lock.as_ref()?;
        let names = fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let seen = names.filter(|name| name.to_string_lossy().starts_with(RANK_PREFIX)).count() as u64;
        (config::mpi_size() != Some(seen)).then_some(seen)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.leave() {
            _ = fs::remove_dir_all(&self.path);
        }
    }
}
