//! Each replay runs in a process of its own, where a driver may crash, or conflict with another driver.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::path::{self, Path};
use std::process::{Child, Command, ExitCode, Stdio};
use std::{env, io};

use OpenCL::api::FUNCTIONS;
use OpenCL::config::SETTINGS;
use OpenCL::driver::client::Client;
use OpenCL::driver::loader::discover;
use OpenCL::driver::{self, Table};
use OpenCL::intervene::experiments::programs::edited_and_unedited_files;
use OpenCL::os::library::Library;
use clap::ArgMatches;
use serde::{Deserialize, Serialize};

use super::flags::{CHECK, NO_VERIFY, rules};
use crate::launcher::Matches;
use crate::outputs::TemporaryFolder;
use crate::recording::{Recording, Selection};
use crate::replay::cut::{Cut, Cutter};
use crate::replay::ending::{Ending, Verification};
use crate::replay::player::Setup;
use crate::replay::player::devices::Devices;
use crate::replay::player::inspector::Inspector;
use crate::replay::survey::Survey;
use crate::{Failure, flags, reading, replay, say, unpack};

/// The child has the parent's command line, and its task in this variable.
const TASK: &str = "_CLSHIM_REPLAY";
/// The exit status of a probe that finds the device, and of one that finds it though not by its platform's name.
const FOUND: u8 = 0;
const FOUND_BY_DEVICE_NAME: u8 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    library: OsString,
    pub folder: OsString,
    process: usize,
    device: Option<String>,
    /// Whether it runs other code than the capture has.
    pub is_changed: bool,
    /// For `extract`: the number of the call.
    pub extracted_call: u64,
    /// For `pack --launches`.
    pub cut: Option<Cut>,
    /// The folder of a window that was cut, to replay in place of the capture.
    window: Option<OsString>,
    possible_cause: Option<String>,
    /// Only find out whether the device is there. This is the capture's, and its platform.
    probe: Option<(String, String)>,
}

/// A replay that can be started any number of times.
#[derive(Clone)]
pub struct Replay {
    pub task: Task,
    variables: Vec<(&'static str, OsString)>,
}

pub struct Running {
    pub child: Child,
    pub folder: TemporaryFolder,
    process: usize,
}

impl Replay {
    pub fn new(matches: &ArgMatches, survey: &Survey, device: Option<&String>) -> Result<Self, Failure> {
        let library = unpack::folder()?.join(unpack::LIBRARY_NAME).into();
        let settings = flags::settings(matches)?;
        let is_changed = settings.experiments.build_options.is_some()
            || settings.experiments.replace_programs.is_some_and(|it| !edited_and_unedited_files(&it).0.is_empty());
        let (process, possible_cause) = (survey.process, survey.possible_cause());
        let task = Task { library, process, device: device.cloned(), is_changed, possible_cause, ..Task::default() };
        // With the same options as in the capture, a driver finds the programs in its cache.
        let as_captured = [("CLSHIM_ARGUMENT_INFO", "1"), ("CLSHIM_RESULTS", ""), ("CLSHIM_RECORD", "")];
        let capturing = SETTINGS.iter().map(|setting| setting.variable).filter(|it| it.starts_with("CLSHIM_CAPTURE"));
        let as_captured = as_captured.into_iter().chain(capturing.map(|name| (name, "")));
        let given = flags::given(matches).map(|(setting, text)| (setting.variable, text));
        let variables = as_captured.map(|(name, text)| (name, text.into())).chain(given).collect();
        let mut replay = Self { task, variables };

        // A driver that is missing beside the others may start if it is loaded first.
        let drivers: Vec<_> = discover::drivers().into_iter().filter_map(|entry| entry.library.ok()).collect();
        if let Some(captured) = survey.device.as_ref().filter(|_| drivers.len() > 1) {
            let first = |driver| vec![("CLSHIM_LIBRARY", driver::BUILTIN.into()), ("OCL_ICD_FILENAMES", driver)];
            let may_reorder = settings.library.is_none();
            let ways = [Vec::new()].into_iter().chain(drivers.into_iter().filter(|_| may_reorder).map(first));
            let probe = Task { probe: Some(captured.clone()), ..replay.task.clone() };
            let mut best = None;
            for way in ways {
                let status =
                    replay.command(&probe).and_then(|mut it| it.envs(way.clone()).stderr(Stdio::null()).status());
                match status.ok().and_then(|status| u8::try_from(status.code()?).ok()) {
                    Some(FOUND) => {
                        best = Some(way);
                        break;
                    }
                    Some(FOUND_BY_DEVICE_NAME) => _ = best.get_or_insert(way),
                    _ => {}
                }
            }
            replay.variables.extend(best.unwrap_or_default());
        }
        Ok(replay)
    }

    /// A plain replay of the window that this one has cut.
    pub fn of_window(mut self, folder: &Path, survey: &Survey) -> Self {
        let (window, possible_cause) = (Some(folder.into()), survey.possible_cause());
        self.task = Task { cut: None, window, process: survey.process, possible_cause, ..self.task };
        self
    }

    pub fn reporting_to(mut self, expected: &Matches) -> Self {
        self.variables.extend(expected.variable());
        self
    }

    pub fn start(&self, adjust: impl FnOnce((&mut Command, &TemporaryFolder))) -> Result<Running, Failure> {
        let start = || {
            let folder = TemporaryFolder::new("clshim-replay-")?;
            let mut command = self.command(&Task { folder: folder.path().into(), ..self.task.clone() })?;
            adjust((&mut command, &folder));
            io::Result::Ok(Running { child: command.spawn()?, folder, process: self.task.process })
        };
        start().map_err(|error| format!("cannot start the replay: {error}").into())
    }

    fn command(&self, task: &Task) -> io::Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.args(env::args_os().skip(1)).envs(self.variables.clone()).env(TASK, serde_json::to_string(task)?);
        Ok(command)
    }

    /// The same replay, of the code as it was captured.
    pub fn unchanged(&self) -> Self {
        let mut replay = self.clone();
        replay.variables.extend(["CLSHIM_REPLACE_PROGRAMS", "CLSHIM_BUILD_OPTIONS"].map(|name| (name, "".into())));
        replay.task.is_changed = false;
        replay
    }
}

impl Running {
    pub fn finish(&mut self, recording: &mut Recording) -> Result<Ending, String> {
        let status = self.child.wait().map_err(|error| format!("cannot wait for the replay: {error}"))?;
        Ok(replay::ending_in(self.folder.path(), recording, self.process, status))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Task {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&env::var(TASK).ok()?).ok()
    }

    pub fn perform(self, matches: &ArgMatches, inspector: Option<Box<dyn Inspector>>) -> Result<ExitCode, Failure> {
        if let Some((name, platform)) = &self.probe {
            // SAFETY: it asks only about the platforms and devices that the library lists.
            let devices = Devices::new(unsafe { Client::even_at_exit(self.library()?) }, self.device.as_deref())?;
            let found = if devices.is_chosen_by_device_name { FOUND_BY_DEVICE_NAME } else { FOUND };
            return Ok(if devices.fitting(name, platform).count() > 0 { found.into() } else { ExitCode::FAILURE });
        }
        // If a driver raises the signal itself, Rust's handler lets it run on, where a C program would die.
        #[cfg(unix)]
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            // SAFETY: the default action is valid for any signal.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        let refusal = |failure: Failure| Ending { status: Ending::REFUSED, lines: failure.messages };
        let ending = self.replay(matches, inspector).unwrap_or_else(refusal);
        let left = replay::leave(self.folder.as_ref(), &ending);
        left.map(|()| ExitCode::SUCCESS).map_err(|error| format!("cannot write the replay's ending: {error}").into())
    }

    fn replay(&self, matches: &ArgMatches, inspector: Option<Box<dyn Inspector>>) -> Result<Ending, Failure> {
        let settings = flags::settings(matches)?;
        let selection = reading::selection(matches, &settings)?;
        let path =
            path::absolute(reading::path(matches)).map_err(|error| format!("cannot find the capture: {error}"))?;
        let mut recording = match &self.window {
            Some(window) => Recording::open(window.as_ref(), Selection::default())?,
            None => Recording::open(&path, selection)?,
        };
        let data = (self.process < recording.processes.len()).then(|| recording.data(self.process)).transpose()?;
        let data = data.flatten().ok_or_else(|| "the capture has changed since the replay began".to_owned())?;
        let (driver, rules, device) = (self.library()?, rules(matches), self.device.as_deref());
        let is_checked = matches.try_get_one(CHECK).is_ok_and(|given| given == Some(&true));
        let verification = match (matches.get_flag(NO_VERIFY) || is_checked, self.is_changed) {
            (true, _) => Verification::Disabled,
            (_, true) => Verification::Changed,
            _ => Verification::Compared,
        };
        let (process, folder) = (self.process, Path::new(&self.folder));
        let uncaptured = self.cut.map(|_| &*Box::leak(Box::new(driver::open(&settings))));
        let setup = Setup {
            process,
            driver,
            uncaptured,
            data: &data,
            rules: &rules,
            device,
            folder,
            verification,
            warn: say,
            possible_cause: self.possible_cause.as_deref(),
        };
        Ok(replay::play(&mut recording, setup, inspector)?)
    }

    /// What opens and closes the window, if the task is to cut one.
    pub fn cutter(&self) -> Result<Option<Box<dyn Inspector>>, String> {
        let (Some(cut), library) = (self.cut, self.open_library()?) else { return Ok(None) };
        let function = |name| {
            let address = library.symbol(name).ok_or_else(|| format!("clshim's library lacks {name}"))?;
            // SAFETY: `clshim.h` declares it so.
            Ok::<_, String>(unsafe { std::mem::transmute::<usize, extern "system" fn()>(address) })
        };
        Ok(Some(Box::new(Cutter {
            cut,
            begin: function("clshim_capture_begin")?,
            end: function("clshim_capture_end")?,
        })))
    }

    /// clshim's own, so that its settings apply to a replay as they do to a program.
    fn open_library(&self) -> Result<Library, String> {
        // SAFETY: it is the library that this command carries.
        unsafe { Library::open(&self.library) }.map_err(|why| format!("cannot load clshim's library: {why}"))
    }

    fn library(&self) -> Result<&'static Table, String> {
        let (library, table) = (self.open_library()?, Box::leak(Box::new(Table::empty())));
        let exported = FUNCTIONS.iter().filter(|function| function.exported);
        exported.for_each(|function| table.set(function.id, library.symbol(function.name).unwrap_or(0)));
        Ok(table)
    }
}
