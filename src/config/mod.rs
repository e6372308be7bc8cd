//! clshim's settings. [`SETTINGS`] declares each one once, for its variable, its flag and the manual.

mod answer;
mod experiments;
mod filter;
mod injection;
pub mod matches;
mod run;
mod selector;
mod setting;
mod table;
pub mod text;
mod value;
mod window;

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::PathBuf;

pub use experiments::{Experiments, Override};
pub use filter::{CLASSES, Filter, KernelFilter, glob_matches};
pub use injection::Injection;
pub use run::{job_id, mpi_rank, mpi_size, run_id};
pub use selector::{Candidate, DEVICE_TYPES, Selector};
pub use setting::{Setting, Value};
pub use table::SETTINGS;
pub use value::{DEFAULT_FOLDER, absolute, duration, problems, switch};
pub use window::{WindowChoice, numbers};

use crate::analysis::check::Problem;
use crate::analysis::kernels::memory_access::MemoryModel;
use crate::os;
pub use crate::os::output::Destination;

const PREFIX: &str = "CLSHIM_";

/// The value of `CLSHIM_LIBRARY` that names clshim's own loader.
pub const BUILTIN: &str = "builtin";

/// Names a file that the library creates at the first call. The launcher checks for it when the program has ended.
pub const FIRST_CALL_VARIABLE: &str = "_CLSHIM_FIRST_CALL";

/// Names the file from which `clshim check` reads findings as JSON, to symbolise and print them.
pub const FINDINGS_VARIABLE: &str = "_CLSHIM_FINDINGS";

/// Set by a verb that reports on the devices' clocks itself, so that the library does not warn about them too.
pub const REPORTS_CLOCKS_VARIABLE: &str = "_CLSHIM_REPORTS_CLOCKS";

/// Set to a number by a verb that reads the status of each window, and then removes its file.
pub const WINDOW_OWNER_VARIABLE: &str = "_CLSHIM_WINDOW_OWNER";

/// Makes twins check even the accesses that could be proved good. Tests and benchmarks of the twins set it.
const NO_PROOFS_VARIABLE: &str = "_CLSHIM_NO_PROOFS";

/// Gives every device the form of twin that suits a GPU, so that it can be tested without one.
const GPU_TWINS_VARIABLE: &str = "_CLSHIM_GPU_TWINS";
/// Treats every driver as one that must get no callbacks, for the same reason.
const POLLING_VARIABLE: &str = "_CLSHIM_POLLING";

/// The value of every setting. The default has everything off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// An absolute path, or a bare name.
    pub library: Option<OsString>,
    /// Parts of the names of drivers that the built-in loader leaves out.
    pub skip_drivers: Vec<String>,
    pub platforms: Selector,
    pub devices: Selector,
    pub log: Option<Destination>,
    pub format: Format,
    pub filter: Filter,
    pub failures: bool,
    pub times: bool,
    pub threads: bool,
    pub entries: bool,
    pub color: Color,
    pub debug: bool,
    /// An absolute path.
    pub record: Option<PathBuf>,
    /// In bytes.
    pub ring: Option<u64>,
    pub run: Option<String>,
    /// Whether the recording also holds the data that a replay needs.
    pub capture: bool,
    pub results: bool,
    pub keep_unwritten: bool,
    pub window: WindowChoice,
    /// One in this many commands is timed on its device.
    pub timing: Option<u32>,
    pub stacks: bool,
    /// Whether to record what only the advice of a summary needs.
    pub advice: bool,
    pub argument_info: bool,
    pub experiments: Experiments,
    /// Where findings go. The checks are off without it.
    pub check: Option<Destination>,
    pub ignore: Vec<Problem>,
    pub traps: bool,
    pub denies_notes: bool,
    /// Whether the checks stay out of kernels.
    pub no_kernels: bool,
    /// Whether all launches are logged, and whether none is.
    pub thorough: bool,
    pub bounds_only: bool,
    pub kernels: KernelFilter,
    /// Whether the recording says how kernels use memory, and by which model if not by the device's.
    pub memory_access: bool,
    pub memory_model: Option<MemoryModel>,
    /// An absolute path, or a bare name.
    pub clang: Option<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Jsonl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    #[default]
    Auto,
    Always,
    Never,
}

impl Color {
    pub fn is_on(self, terminal: bool) -> bool {
        self == Self::Always || (self == Self::Auto && terminal)
    }
}

impl Settings {
    /// Returns this process's settings, and a message for each invalid variable. Such a setting keeps its default.
    pub fn from_environment() -> (Self, Vec<String>) {
        let privileged = os::is_privileged();
        let (accepted, ignored): (Vec<_>, Vec<_>) =
            env::vars_os().partition(|(name, text)| !privileged || is_safe_when_privileged(name, text));
        let (mut settings, mut problems) = Self::from_variables(accepted);
        problems.extend(settings.resolve_capture_conflicts());
        if cfg!(windows) {
            let message = |name: &OsStr| format!("{} is ignored, because the process is elevated", name.display());
            problems.extend(ignored.iter().map(|(name, _)| message(name)));
        }
        (settings, problems)
    }

    /// Whether a program's cache of kernel binaries must be kept out of the way. It would hide the source, and keep a
    /// changed kernel for later runs.
    pub fn needs_source(&self) -> bool {
        let Experiments { dump_programs, replace_programs, build_options, .. } = &self.experiments;
        let is_experiment = dump_programs.is_some() || replace_programs.is_some() || build_options.is_some();
        is_experiment || self.check.is_some() || self.capture || self.results || self.memory_access
    }

    /// Turns off settings that conflict with a capture, and returns a message if there were any.
    fn resolve_capture_conflicts(&mut self) -> Option<String> {
        self.capture |= self.results || self.window.is_chosen();
        if self.capture && self.record.is_none() {
            (self.capture, self.window) = Default::default();
            return Some("CLSHIM_CAPTURE does nothing without CLSHIM_RECORD; set that to a folder".into());
        }
        let drops_calls = self.capture && (self.ring.is_some() || self.filter != Filter::default());
        let dropping = drops_calls.then(|| {
            (self.ring, self.filter) = (None, Filter::default());
            "a capture needs every call, so CLSHIM_RING and CLSHIM_FILTER have no effect".into()
        });
        let profiling = (self.capture && (self.stacks || self.advice)).then(|| {
            (self.stacks, self.advice) = (false, false);
            "a capture is not a profile, so CLSHIM_STACKS and CLSHIM_ADVICE have no effect".into()
        });
        profiling.into_iter().chain(dropping).reduce(|first: String, second| format!("{first}; {second}"))
    }

    /// As [`Self::from_environment`], for any environment.
    pub fn from_variables(variables: impl IntoIterator<Item = (OsString, OsString)>) -> (Self, Vec<String>) {
        let mut settings = Self::default();
        let mut problems = Vec::new();
        let mut plain = false;
        for (name, text) in variables {
            plain |= (name == "NO_COLOR" && !text.is_empty()) || (name == "TERM" && text == "dumb");
            if let Some(setting) = setting_of(&name) {
                problems.extend(setting.apply(&mut settings, &text, setting.variable).err());
            } else if has_prefix(&name) && !value::clean(&text).is_empty() {
                problems.push(unknown_variable(&name.to_string_lossy()));
            }
        }
        if plain && settings.color == Color::Auto {
            settings.color = Color::Never;
        }
        (settings, problems)
    }
}

fn setting_of(name: &OsStr) -> Option<&'static Setting> {
    SETTINGS.iter().find(|it| name == it.variable || (cfg!(windows) && name.eq_ignore_ascii_case(it.variable)))
}

/// Reads a variable that can name code to load. Returns `None` if it is empty or the process is privileged.
pub fn secure_var(name: &str) -> Option<OsString> {
    let text = env::var_os(name).filter(|text| !text.is_empty())?;
    if os::is_privileged() {
        log::info!("{name} is ignored, because the process is privileged");
        return None;
    }
    Some(text)
}

/// The file of [`FINDINGS_VARIABLE`], if `clshim check` is reading one.
pub fn findings_file() -> Option<PathBuf> {
    env::var_os(FINDINGS_VARIABLE).map(PathBuf::from).filter(|path| path.is_file())
}

pub fn proves_accesses() -> bool {
    static PROVES: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
    PROVES.get_or_init(|| env::var_os(NO_PROOFS_VARIABLE).is_none())
}

pub fn forces_polling() -> bool {
    env::var_os(POLLING_VARIABLE).is_some()
}

pub fn forces_gpu_twins() -> bool {
    env::var_os(GPU_TWINS_VARIABLE).is_some()
}

/// Tells the launcher, if there is one, that OpenCL is in use. The runtime calls it once, as it starts.
pub fn announce_first_call() {
    matches::folders();
    if let Some(path) = env::var_os(FIRST_CALL_VARIABLE).filter(|_| !(cfg!(unix) && os::is_privileged())) {
        // This fails harmlessly if another process created the file first, or the launcher has exited.
        let _ = File::create_new(path);
    }
}

/// A set-id process trusts no variable. An elevated process on Windows distrusts only those that can load code.
fn is_safe_when_privileged(name: &OsStr, text: &OsStr) -> bool {
    let names_a_library = || !["", BUILTIN].iter().any(|word| value::clean(text).eq_ignore_ascii_case(word));
    cfg!(windows) && !setting_of(name).is_some_and(|setting| setting.loads_code && names_a_library())
}

fn has_prefix(name: &OsStr) -> bool {
    name.as_encoded_bytes().get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX.as_bytes()))
}

fn unknown_variable(name: &str) -> String {
    let stems = SETTINGS.iter().map(|setting| &setting.variable[PREFIX.len()..]);
    match closest(&name[PREFIX.len()..], stems) {
        Some(stem) => format!("{name} is not a setting; did you mean {PREFIX}{stem}?"),
        None => format!("{name} is not a setting; `clshim help VERB` lists the settings of each verb"),
    }
}

/// The known word that `typed` is most likely a typo of.
fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .map(|word| (word, word.to_lowercase()))
        .map(|(word, lower)| (strsim::osa_distance(&typed, &lower), word, lower))
        .filter(|(distance, _, lower)| *distance <= lower.len().div_ceil(3) || typed.starts_with(lower.as_str()))
        .min_by_key(|(distance, ..)| *distance)
        .map(|(_, word, _)| word)
}
