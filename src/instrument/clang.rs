//! Finds the `clang` program, and runs it within limits of time and memory.
#![allow(unsafe_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use OpenCL::analysis::kernels::protocol::Refusal;

const OLDEST_VERSION: u32 = 14;
const TIME_LIMIT: Duration = Duration::from_secs(60);
#[cfg(unix)]
const MEMORY_LIMIT: libc::rlim_t = 4095 << 20;
const OUTPUT_LIMIT: u64 = 2 << 30;
const MESSAGE_LIMIT: u64 = 64 << 10;

/// These would add folders or options that the driver's compiler does not have.
const VARIABLES_TO_REMOVE: [&str; 4] = ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "LD_PRELOAD"];

pub struct Clang {
    chosen: Option<OsString>,
    /// It is looked for only when it is needed, since a run whose answers are cached starts no clang.
    found: OnceLock<Result<(PathBuf, u32), Refusal>>,
}

pub struct Run<T> {
    pub output: T,
    pub has_succeeded: bool,
    pub messages: String,
}

impl Clang {
    pub fn new(chosen: Option<&OsStr>) -> Self {
        Self { chosen: chosen.map(OsStr::to_owned), found: OnceLock::new() }
    }

    /// The program, and its major version.
    pub fn find(&self) -> Result<&(PathBuf, u32), Refusal> {
        let find = || {
            let candidates = self.chosen.as_ref().map_or_else(on_path, |chosen| vec![chosen.into()]);
            let usable =
                |path: PathBuf| version(&path).filter(|&it| it >= OLDEST_VERSION).map(|version| (path, version));
            let reason = match &self.chosen {
                Some(chosen) => format!("{} is not clang {OLDEST_VERSION} or later", chosen.display()),
                None => format!("clang {OLDEST_VERSION} or later is not on PATH"),
            };
            let remedy = "Install clang, as with `apt install clang`, or give its path with --clang.";
            candidates.into_iter().find_map(usable).ok_or_else(|| Refusal::new(reason, remedy))
        };
        self.found.get_or_init(find).as_ref().map_err(Refusal::clone)
    }

    /// Runs it on OpenCL C. `read` takes its standard output.
    pub fn run<T>(
        &self,
        adjust: impl FnOnce(&mut Command),
        input: &[u8],
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<Run<T>, Refusal> {
        let mut command = Command::new(&self.find()?.0);
        command.args(["-x", "cl", "-Wno-everything", "-fno-color-diagnostics", "-fno-crash-diagnostics"]);
        adjust(&mut command);
        run(command.arg("-"), input, read).map_err(|error| {
            Refusal::new(format!("clang could not read its source: {error}"), "Leave the kernel out with --kernels.")
        })
    }
}

/// `clang`, and then those with a version in their names, the latest first.
fn on_path() -> Vec<PathBuf> {
    let folders = env::var_os("PATH").map(|path| env::split_paths(&path).collect::<Vec<_>>()).unwrap_or_default();
    let rank = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let suffix = name.strip_prefix("clang")?.strip_suffix(env::consts::EXE_SUFFIX)?;
        let version = if suffix.is_empty() { u32::MAX } else { suffix.strip_prefix('-')?.parse().ok()? };
        Some((std::cmp::Reverse(version), entry.path()))
    };
    let folders = folders.iter().filter(|folder| folder.is_absolute());
    let mut found: Vec<_> = folders.flat_map(std::fs::read_dir).flatten().flatten().filter_map(rank).collect();
    found.sort_by_key(|(rank, _)| *rank);
    found.into_iter().map(|(_, path)| path).collect()
}

fn version(program: &PathBuf) -> Option<u32> {
    let read = |output: &mut dyn Read| io::read_to_string(output).ok();
    let text = run(Command::new(program).arg("--version"), &[], read).ok()?.output?;
    text.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

fn run<T>(command: &mut Command, input: &[u8], read: impl FnOnce(&mut dyn Read) -> T) -> io::Result<Run<T>> {
    VARIABLES_TO_REMOVE.iter().for_each(|name| _ = command.env_remove(name));
    #[cfg(unix)]
    limit_memory(command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, stdout), mut stderr) = pipes.expect("all three are pipes");
    let (reading, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        let messages = scope.spawn(move || {
            let mut messages = Vec::new();
            _ = (&mut stderr).take(MESSAGE_LIMIT).read_to_end(&mut messages);
            _ = io::copy(&mut stderr, &mut io::sink());
            String::from_utf8_lossy(&messages).into_owned()
        });
        let status = scope.spawn(move || {
            if done.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout) {
                kill(&mut child);
                return Err(io::Error::other(format!("it took more than {} s", TIME_LIMIT.as_secs())));
            }
            child.wait()
        });
        let mut stdout = stdout.take(OUTPUT_LIMIT);
        let output = read(&mut stdout);
        _ = io::copy(&mut stdout, &mut io::sink());
        let is_cut = stdout.limit() == 0;
        drop((stdout, reading));
        let status = status.join().expect("waiting does not panic")?;
        let messages = messages.join().expect("reading does not panic");
        match status.code() {
            _ if is_cut => Err(io::Error::other(format!("it printed more than {} GiB", OUTPUT_LIMIT >> 30))),
            Some(0 | 1) => Ok(Run { output, has_succeeded: status.success(), messages }),
            _ => Err(io::Error::other(format!("it crashed or ran out of memory ({status})"))),
        }
    })
}

#[cfg(unix)]
fn limit_memory(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    let limit = || {
        // SAFETY: the pointer is to a valid limit. If the limit is lower already, the call fails and it stays so.
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: MEMORY_LIMIT, rlim_max: MEMORY_LIMIT }) };
        Ok(())
    };
    // SAFETY: `setrlimit` is safe to call between `fork` and `exec`.
    unsafe { command.process_group(0).pre_exec(limit) };
}

/// The program may be a script, whose children would keep the pipes open.
fn kill(child: &mut std::process::Child) {
    #[cfg(unix)]
    // SAFETY: the child leads its own process group, and has not been waited for.
    unsafe {
        libc::kill(-(child.id() as libc::pid_t), libc::SIGKILL)
    };
    _ = child.kill();
    _ = child.wait();
}
