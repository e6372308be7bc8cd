//! Runs a program with clshim's library loaded into it, for every verb that takes `-- PROGRAM…`.

mod lists;
mod matches;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode, ExitStatus};
use std::{env, io};

use OpenCL::config::{self, FIRST_CALL_VARIABLE, SETTINGS, Setting, Settings, Value};
use clap::{Arg, ArgMatches, Command, value_parser};

pub use matches::Matches;
#[cfg(target_os = "linux")]
pub use system::log_writer::LogWriter;
#[cfg(unix)]
pub use system::{die_of, handler_of};
pub use system::{end_program, streams};

use crate::{Failure, flags, say, unpack};

pub const PROGRAM: &str = "PROGRAM";

/// The exit statuses that a shell gives for a program that it cannot run.
const NOT_RUNNABLE: u8 = 126;
pub const NOT_FOUND: u8 = 127;

const NO_KERNEL_CACHE: [(&str, &str); 2] = [("PYOPENCL_NO_CACHE", "1"), ("OPENCV_OPENCL_CACHE_ENABLE", "0")];

const NO_CALLS: &[&str] = &[
    "no OpenCL call was seen. If the program does use OpenCL, these are the usual causes:",
    "  the program clears its environment, or hands the work to sudo, a container or a service",
    if cfg!(windows) {
        "  the program's folder has an OpenCL.dll without layer support, or it is built for another architecture"
    } else if cfg!(target_os = "macos") {
        "  the program is hardened or part of macOS, or is started by such a program, as a shell script is"
    } else {
        "  the program is set-id, statically linked, or built for another architecture"
    },
    "  the program opens a driver directly, or opens a loader without layer support by its full path",
    #[cfg(target_os = "linux")]
    "  a wrapper preloads a driver; put the wrapper first, as in `oclgrind clshim trace -- PROGRAM`",
];

/// A verb with its flags from the table of settings, and the program after them.
pub fn verb(name: &'static str) -> Command {
    let program = program().required(true).trailing_var_arg(true);
    flags::verb(name).arg(program).override_usage(format!("clshim {name} [OPTIONS] -- <PROGRAM>..."))
}

pub fn program() -> Arg {
    Arg::new(PROGRAM).help("The program and its arguments").num_args(1..).value_parser(value_parser!(OsString))
}

/// A program that is about to run.
pub struct Launch {
    /// The settings that the program will get. A verb may change paths here; for other settings it sets a variable.
    pub settings: Settings,
    pub program: process::Command,
    /// Whether the command goes on using its standard input and output.
    pub keeps_streams: bool,
    library_folder: PathBuf,
}

/// How the program ended.
#[must_use]
pub struct Ended {
    pub status: ExitStatus,
    /// Whether it is known to have called OpenCL.
    pub made_calls: bool,
    /// Whether a setting that must match something did not.
    pub has_unmatched: bool,
}

impl Launch {
    /// Fails if a flag or variable is invalid or the program is missing. Call it before touching any file.
    pub fn new(matches: &ArgMatches) -> Result<Self, Failure> {
        let settings = flags::settings(matches)?;
        flags::check_library(&settings)?;
        refuse_value_without_equals(matches)?;
        let mut words = matches.get_raw(PROGRAM).into_iter().flatten();
        let mut program = process::Command::new(words.next().expect("clap requires a program"));
        program.args(words).envs(flags::given(matches).map(|(setting, text)| (setting.variable, text)));
        let launch = Self { settings, program, keeps_streams: false, library_folder: unpack::folder()? };
        #[cfg(unix)]
        system::find(launch.program.get_program()).map_err(|error| launch.cannot_run(&error))?;
        Ok(launch)
    }

    /// Runs the program until it ends, and warns if it made no OpenCL call or a setting matched nothing. The command
    /// gives up its standard input and output to the program, unless it [keeps them](Self::keeps_streams).
    pub fn run(mut self) -> Result<Ended, Failure> {
        for setting in SETTINGS {
            if let Value::Path { get, .. } = setting.value {
                self.program.envs(get(&self.settings).map(|absolute| (setting.variable, absolute)));
            }
        }
        system::inject_library(&mut self.program, &self.library_folder);
        self.turn_off_kernel_caches();
        let matches = Matches::new(&self.settings);
        self.program.envs(matches.variable());

        // Without a temporary folder the program is still traced.
        let folder = system::make_run_folder(&mut self.program);
        let first_call = folder.as_ref().map(|folder| folder.path().join("called"));
        self.program.envs(first_call.iter().map(|path| (FIRST_CALL_VARIABLE, path)));

        let status = system::run(&mut self.program, &self.library_folder, self.keeps_streams)
            .map_err(|error| self.cannot_run(&error))?;
        // A program may have emptied the temporary folder.
        let saw_calls = first_call.filter(|path| path.parent().is_some_and(Path::exists)).map(|path| path.exists());
        match saw_calls {
            // This command may itself run under another.
            Some(true) => config::announce_first_call(),
            Some(false) => NO_CALLS.iter().for_each(|line| say(line)),
            None => {}
        }
        let verdict = matches.judge();
        verdict.messages.iter().for_each(|message| say(message));
        Ok(Ended { status, made_calls: saw_calls == Some(true), has_unmatched: verdict.has_failed })
    }

    fn turn_off_kernel_caches(&mut self) {
        if self.settings.needs_source() {
            self.program.envs(NO_KERNEL_CACHE.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        }
    }

    fn cannot_run(&self, error: &io::Error) -> Failure {
        let program = Path::new(self.program.get_program());
        let here = Path::new(".").join(program);
        let (status, reason) = match error.kind() {
            io::ErrorKind::NotFound if here.is_file() && program.file_name() == Some(program.as_os_str()) => {
                (NOT_FOUND, format!("it is not on PATH; did you mean {}?", here.display()))
            }
            io::ErrorKind::NotFound if here.is_file() => (
                NOT_FOUND,
                "its interpreter is missing; check the script's first line, which must not end in CRLF".to_owned(),
            ),
            io::ErrorKind::NotFound if is_shell_syntax(program) => {
                (NOT_FOUND, format!("{error}; to use shell syntax, run sh -c '...'"))
            }
            io::ErrorKind::NotFound => (NOT_FOUND, error.to_string()),
            _ if program.is_dir() => (NOT_RUNNABLE, "it is a folder".to_owned()),
            _ => (NOT_RUNNABLE, error.to_string()),
        };
        Failure { messages: vec![format!("cannot run {}: {reason}", program.display())], status }
    }
}

/// `--failures yes -- ./app` would run `yes`.
fn refuse_value_without_equals(matches: &ArgMatches) -> Result<(), String> {
    let words: Vec<_> = env::args_os().collect();
    let first = words.len().saturating_sub(matches.get_raw(PROGRAM).map_or(0, Iterator::count));
    let Some([before, word]) = words.get(first.saturating_sub(1)..=first) else { return Ok(()) };
    let flag = before.to_str().and_then(|before| before.strip_prefix("--"));
    let takes_it = |setting: &&Setting| {
        matches!(setting.value, Value::Switch(_) | Value::Rate(_))
            && Some(setting.flag) == flag
            && setting.apply(&mut Settings::default(), word, "").is_ok()
    };
    SETTINGS.iter().find(takes_it).map_or(Ok(()), |Setting { flag, .. }| {
        let word = word.display();
        Err(format!(
            "an optional value needs `=`, as in --{flag}={word}; to run a program named {word}, put -- before it"
        ))
    })
}

/// Whether the first word is an assignment, or a whole command line in quotes.
fn is_shell_syntax(program: &Path) -> bool {
    program.to_string_lossy().contains(['=', ' ']) && cfg!(unix)
}

impl Ended {
    /// Whether the program's status is 0, and every setting matched what it must.
    pub fn succeeded(&self) -> bool {
        self.status.success() && !self.has_unmatched
    }

    /// Whether the program died of a fault such as SIGSEGV, as opposed to being killed.
    pub fn crashed(&self) -> bool {
        system::is_crash(self.status)
    }

    /// The exit status for `main`: the program's if it failed, else 2 if a setting matched nothing. If a signal killed
    /// the program, this kills the command with the same signal.
    pub fn pass_on(self) -> ExitCode {
        if self.status.success() && self.has_unmatched { Failure::REFUSED.into() } else { system::pass_on(self.status) }
    }
}
