//! Runs a program in a clean environment and an empty folder, and never for ever.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::build::mock_driver;
use super::log::Log;
use super::places::{Scratch, cache, command, libdir, library};
use super::tier::{is_quick, needs_full_tier};

/// Only a hang takes this long, however busy the machine.
const TIMEOUT: Duration = Duration::from_secs(180);

/// Prefixes of the variables that would change a run from outside. Cargo itself sets `LD_LIBRARY_PATH`.
const REMOVED_VARIABLES: &[&str] = &[
    "EXPECT_",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "_CLSHIM_",
    "CLSHIM_",
    "OCL_",
    "OPENCL_",
    "LD_",
    "POCL_",
    "PYOPENCL_",
    "RUSTICL_",
    "MOCK_",
    "NO_COLOR",
    "CLICOLOR",
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Driver {
    Pocl,
    /// Mesa's driver, on the processor. Version 22.3 locks an event during its callbacks, and has no device clock.
    Rusticl,
    /// See `c-tests/mock/mock.h` for the variables that steer it.
    Mock,
}

/// A way for clshim to get into a program. The fourth is to build the program with `Link::Clshim`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Way {
    Preload,
    DropIn,
    Layer,
}

impl Way {
    pub const ALL: [Way; 3] = [Way::Preload, Way::DropIn, Way::Layer];
}

/// A run in preparation. It starts without clshim, and with PoCL as the only driver, or none in the quick tier.
pub struct Run {
    command: Command,
    /// The working folder.
    folder: Scratch,
    /// The harness's own files, out of the program's sight.
    private: Scratch,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let name = program.as_ref();
        if !is_built_or_basic(name) {
            needs_full_tier(name);
        }
        let mut run = Self { command: Command::new(program), folder: Scratch::new(), private: Scratch::new() };
        for (name, _) in std::env::vars_os() {
            if REMOVED_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
                run.command.env_remove(name);
            }
        }
        run.command.current_dir(run.folder.path()).stdin(Stdio::null()).process_group(0);
        run.command.stdout(File::create(run.private.join("stdout")).unwrap());
        run.command.stderr(File::create(run.private.join("stderr")).unwrap());
        let default = (!is_quick()).then(|| Driver::Pocl.library());
        run.env("POCL_CACHE_DIR", cache("pocl")).env("XDG_CACHE_HOME", cache("xdg")).drivers(default)
    }

    /// The `clshim` command.
    pub fn clshim(args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        Self::new(command()).args(args)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn envs<'a>(self, variables: impl IntoIterator<Item = &'a (&'a str, &'a str)>) -> Self {
        variables.into_iter().fold(self, |run, (name, value)| run.env(name, value))
    }

    /// Anything else that `Command` can do: another folder, other streams, a variable removed.
    pub fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    pub fn stdin(self, text: &str) -> Self {
        let file = File::open(self.private.write("stdin", text)).unwrap();
        self.with(|command| command.stdin(file))
    }

    /// The working folder, to put files into.
    pub fn folder(&self) -> &Scratch {
        &self.folder
    }

    pub fn driver(self, driver: Driver) -> Self {
        // Rusticl offers the processor as a device only on request.
        let variables = (driver == Driver::Rusticl).then_some(&[("RUSTICL_ENABLE", "llvmpipe"), ("LP_CL", "1")]);
        self.drivers([driver.library()]).envs(variables.into_iter().flatten())
    }

    /// Gives the loader a vendors folder that names these libraries and no others.
    pub fn drivers(self, libraries: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let vendors = tempfile::tempdir_in(self.private.path()).unwrap().keep();
        for (index, library) in libraries.into_iter().enumerate() {
            fs::write(vendors.join(format!("{index}.icd")), format!("{}\n", library.as_ref().display())).unwrap();
        }
        // Some loaders join folder and file without a separator.
        self.env("OCL_ICD_VENDORS", vendors.join(""))
    }

    /// Brings clshim in. Several ways can be combined.
    pub fn way(self, way: Way) -> Self {
        match way {
            Way::Preload => self.env("LD_PRELOAD", library()),
            Way::DropIn => self.env("LD_LIBRARY_PATH", libdir()),
            Way::Layer => self.env("OPENCL_LAYERS", library()),
        }
    }

    /// Turns the log on, for `Outcome::log`.
    pub fn logged(self) -> Self {
        let path = self.private.join("log");
        self.env("CLSHIM_LOG", path)
    }

    pub fn start(mut self) -> Running {
        let child = self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command));
        Running {
            child: Group(child),
            description: format!("{:?}", self.command),
            folder: self.folder,
            private: self.private,
        }
    }

    pub fn finish(self) -> Outcome {
        self.start().finish()
    }

    /// Runs, and demands exit status 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        let outcome = self.finish();
        assert!(outcome.status.success(), "{outcome}");
        outcome
    }
}

impl Driver {
    /// The library's name, as an `.icd` file gives it.
    pub fn library(self) -> PathBuf {
        let icd = match self {
            Driver::Mock => return mock_driver().into(),
            Driver::Pocl => "/etc/OpenCL/vendors/pocl.icd",
            Driver::Rusticl => "/etc/OpenCL/vendors/rusticl.icd",
        };
        needs_full_tier(self);
        let text = fs::read_to_string(icd);
        text.unwrap_or_else(|_| panic!("{self:?} is not installed; scripts/test installs it")).trim().into()
    }
}

/// Whether the program is one that was built here, or one that every Linux system has.
fn is_built_or_basic(program: &OsStr) -> bool {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    Path::new(program).starts_with(target) || ["sh", "bash", "cp", "env", "id"].iter().any(|basic| program == *basic)
}

/// A group other than `own` that a file can be given to: one of the user's, or for root any.
pub fn another_group(own: u32) -> u32 {
    const NOBODY: u32 = 65534;
    let groups = Run::new("id").arg("-G").succeeds().stdout;
    groups.split_whitespace().map(|group| group.parse().unwrap()).find(|&group| group != own).unwrap_or(NOBODY)
}

/// A process that leads a group, which is killed if the test ends before the process does.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            send("KILL", &format!("-{}", self.0.id()));
            let _ = self.0.wait();
        }
    }
}

fn send(signal: &str, target: &str) {
    Command::new("sh").args(["-c", r#"kill -s "$0" -- "$1""#, signal, target]).status().unwrap();
}

pub struct Running {
    child: Group,
    description: String,
    folder: Scratch,
    private: Scratch,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.0.id()
    }

    /// Sends a signal by name, such as `TERM`.
    pub fn signal(&self, name: &str) {
        send(name, &self.id().to_string());
    }

    /// Waits until the program has printed `text` on standard output.
    pub fn await_output(&mut self, text: &str) {
        self.await_that(|running| {
            let ended = running.child.0.try_wait().unwrap().is_some();
            let printed = running.stream("stdout").contains(text);
            assert!(printed || !ended, "{} ended without {text:?}:\n{}", running.description, running.stream("stderr"));
            printed.then_some(())
        })
    }

    /// Waits until the program has printed `text` on standard error.
    pub fn await_error(&mut self, text: &str) {
        self.await_that(|running| running.stream("stderr").contains(text).then_some(()))
    }

    /// Waits until a file holds `text`. The program need not be running any more.
    pub fn await_file(&mut self, name: &str, text: &str) {
        let path = self.folder.join(name);
        self.await_that(|_| fs::read_to_string(&path).is_ok_and(|found| found.contains(text)).then_some(()))
    }

    /// The working folder.
    pub fn folder(&self) -> &Scratch {
        &self.folder
    }

    pub fn await_exit(&mut self) -> ExitStatus {
        self.await_that(|running| running.child.0.try_wait().unwrap())
    }

    pub fn finish(mut self) -> Outcome {
        let status = self.await_exit();
        let (stdout, stderr) = (self.stream("stdout"), self.stream("stderr"));
        Outcome {
            status,
            stdout,
            stderr,
            pid: self.id(),
            folder: self.folder,
            description: self.description,
            private: self.private,
        }
    }

    fn await_that<T>(&mut self, mut happened: impl FnMut(&mut Self) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(result) = happened(self) {
                return result;
            }
            assert!(start.elapsed() < TIMEOUT, "{} hangs:\n{}", self.description, self.stream("stderr"));
            // Most programs end within a few milliseconds.
            std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(20)));
        }
    }

    fn stream(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.private.join(name)).unwrap()).into_owned()
    }
}

/// A finished run. Displays as the command, its status and its output, for an assertion's message.
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub pid: u32,
    /// The working folder, with whatever the program left there.
    pub folder: Scratch,
    description: String,
    private: Scratch,
}

impl Outcome {
    pub fn has_log(&self) -> bool {
        self.private.join("log").exists()
    }

    /// What `Run::logged` asked for. Fails without one, since clshim was then not in the path.
    #[track_caller]
    pub fn log(&self) -> Log {
        assert!(self.has_log(), "no log from {self}");
        Log::new(self.private.read("log"))
    }

    /// Demands that standard error holds one message of clshim's and nothing else, and that it mentions `cause`.
    #[track_caller]
    pub fn assert_one_message(&self, cause: &str) {
        let is_one = self.stderr.lines().count() == 1 && self.stderr.starts_with("clshim: ");
        assert!(is_one && self.stderr.contains(cause), "expected one message about {cause:?}: {self}");
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}\n{}\n--- stdout\n{}--- stderr\n{}", self.description, self.status, self.stdout, self.stderr)
    }
}
