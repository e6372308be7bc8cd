//! The probe's side, where drivers run. It writes down all it knows before each step, since any may be its last.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use OpenCL::api::{cl, id};
use OpenCL::config::Settings;
use OpenCL::driver::ask::Asker;
use OpenCL::driver::loader::{self, icd};
use OpenCL::driver::{self, Real, Table};
use OpenCL::intervene::selection::View;
use OpenCL::os::{library, search};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use serde::{Deserialize, Serialize};

use super::findings::{Device, Fault, Loader, Platform};
use super::{kernel, loading};

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub step: Step,
    pub loaders: Vec<Loader>,
    pub platforms: Vec<Platform>,
    /// The first thing that went wrong, other than on a device.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Step {
    #[default]
    Starting,
    Listing,
    /// On this device, counted across all platforms.
    Kernel(usize),
    Ending,
}

impl Survey {
    pub fn devices_mut(&mut self) -> impl Iterator<Item = &mut Device> {
        self.platforms.iter_mut().flat_map(|platform| &mut platform.devices)
    }
}

pub struct Task {
    /// The file that gets a [`Survey`] a line.
    pub notes: PathBuf,
    /// Started in this order. With none, the library that programs use is probed.
    pub drivers: Vec<OsString>,
    /// The devices before this one were tried by an earlier probe.
    pub first_device: usize,
    /// Whether [`CXX_RUNTIME`] is loaded before the drivers, as it is in a C++ program.
    pub as_cxx: bool,
}

pub const CXX_RUNTIME: &str = "libstdc++.so.6";

pub fn arguments() -> [Arg; 4] {
    let hidden = |name: &'static str| Arg::new(name).long(name).hide(true);
    [
        hidden("probe").value_parser(value_parser!(PathBuf)),
        hidden("probe-driver").value_parser(value_parser!(OsString)).action(ArgAction::Append).requires("probe"),
        hidden("probe-from").value_parser(value_parser!(usize)).requires("probe"),
        hidden("probe-as-cxx").action(ArgAction::SetTrue).requires("probe"),
    ]
}

impl Task {
    pub fn of(matches: &ArgMatches) -> Option<Self> {
        Some(Self {
            notes: matches.get_one("probe").cloned()?,
            drivers: matches.get_many("probe-driver").into_iter().flatten().cloned().collect(),
            first_device: matches.get_one("probe-from").copied().unwrap_or(0),
            as_cxx: matches.get_flag("probe-as-cxx"),
        })
    }

    pub fn to_arguments(&self) -> Vec<OsString> {
        let flag = |name: &str, value: OsString| [name.into(), value].into_iter().collect();
        let mut words = vec![flag("--probe=", self.notes.clone().into())];
        words.push(flag("--probe-from=", self.first_device.to_string().into()));
        words.extend(self.drivers.iter().map(|driver| flag("--probe-driver=", driver.clone())));
        words.extend(self.as_cxx.then(|| "--probe-as-cxx".into()));
        words
    }

    pub fn perform(&self, settings: &Settings) -> io::Result<()> {
        prepare_to_die();
        OpenCL::diagnostics::start(false);
        let mut probe = Probe { notes: File::options().append(true).open(&self.notes)?, survey: Survey::default() };
        if self.as_cxx {
            // SAFETY: this is a probe, and the library is the system's own.
            _ = unsafe { library::Library::open(CXX_RUNTIME.as_ref()) };
        }
        let (tables, shown) = if self.drivers.is_empty() {
            probe.through_library(settings)?
        } else {
            (probe.start_drivers(&self.drivers)?, None)
        };

        let mut devices = Vec::new();
        for (table, handle) in &tables {
            probe.begin(Step::Listing)?;
            // SAFETY: the table holds the functions of the library that gave out the platform.
            let library = unsafe { Asker::insistent(table) };
            let handles = library.every_device(*handle);
            let is_hidden = |device| shown.as_ref().is_some_and(|shown: &Vec<u64>| !shown.contains(&device));
            let text = |key: u32| library.string(id::clGetPlatformInfo, &[*handle, key.into()]).unwrap_or_default();
            let code = table.get(id::clGetPlatformInfo).filter(|_| !self.drivers.is_empty());
            probe.survey.platforms.push(Platform {
                name: text(cl::CL_PLATFORM_NAME),
                version: text(cl::CL_PLATFORM_VERSION),
                file: code.and_then(library::path_of).map(|file| real_path(&file)),
                devices: handles.iter().map(|&device| describe(library, device, is_hidden(device))).collect(),
            });
            devices.extend(handles.into_iter().map(|device| (table, *handle, device)));
        }
        for (index, (table, platform, device)) in devices.into_iter().enumerate().skip(self.first_device) {
            probe.begin(Step::Kernel(index))?;
            // SAFETY: the table holds the functions of the library that gave out these handles.
            let fault = unsafe { kernel::run(table, platform, device) }.err();
            let device = probe.survey.devices_mut().nth(index).expect("each device was listed");
            (device.works, device.fault) = (fault.is_none(), fault);
        }
        probe.begin(Step::Ending)
    }
}

/// A crash leaves no core file, and a probe that hangs does not outlive the doctor.
#[cfg(unix)]
fn prepare_to_die() {
    // SAFETY: the limit is readable, and the other call takes no pointer.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// A crash that waits in a dialog would pass for a hang.
#[cfg(windows)]
fn prepare_to_die() {
    use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode};
    // SAFETY: it takes no pointer.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

struct Probe {
    notes: File,
    survey: Survey,
}

/// Each platform, after the functions that reach it.
type Platforms = Vec<(Table, u64)>;

impl Probe {
    fn begin(&mut self, step: Step) -> io::Result<()> {
        self.survey.step = step;
        self.notes.write_all(&[serde_json::to_vec(&self.survey)?, b"\n".into()].concat())
    }

    fn start_drivers(&mut self, drivers: &[OsString]) -> io::Result<Platforms> {
        let mut platforms = Vec::new();
        for name in drivers {
            self.begin(Step::Starting)?;
            if let Err(failure) = icd::start(name, &mut platforms) {
                self.survey.fault.get_or_insert(loading::explain(Path::new(name), &failure));
            }
        }
        Ok(platforms.into_iter().map(|platform| (*platform.functions, platform.handle as u64)).collect())
    }

    /// Also gives the devices that the settings leave to be seen.
    fn through_library(&mut self, settings: &Settings) -> io::Result<(Platforms, Option<Vec<u64>>)> {
        let (used, table) = match driver::choose(settings) {
            Real::Library { path, table } => (real_path(&path), *table),
            Real::Builtin => (driver::BUILTIN.to_owned(), loader::table(settings)),
        };
        self.survey.loaders = loaders(used);
        self.begin(Step::Starting)?;
        // SAFETY: the table holds the real library's functions.
        let library = unsafe { Asker::insistent(&table) };
        let all = library.platforms().unwrap_or_default();
        self.begin(Step::Listing)?;
        let shown = (!all.is_empty()).then(|| {
            let view = View::new(library, &all, &settings.platforms, &settings.devices);
            view.slips.iter().for_each(|slip| log::warn!("{slip}"));
            view.shown
                .into_iter()
                .flat_map(|one| one.devices.unwrap_or_else(|| library.every_device(one.platform)))
                .collect()
        });
        Ok((all.into_iter().map(|platform| (table.clone(), platform)).collect(), shown))
    }
}

fn real_path(path: &Path) -> String {
    let path = fs::canonicalize(path).as_deref().unwrap_or(path).display().to_string();
    // Windows puts this before a drive's letter, where nobody writes it.
    path.strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(&path).to_owned()
}

/// The one in use, the others in the order of the system's search, and clshim's own.
fn loaders(used: String) -> Vec<Loader> {
    let mut loaders = vec![Loader { path: used, used: true, unusable: None }];
    for path in search::on_disk().map(|path| real_path(&path)).chain([driver::BUILTIN.to_owned()]) {
        if loaders.iter().all(|known| known.path != path) {
            let unusable = (path != driver::BUILTIN).then(|| driver::try_library(path.as_ref()).err()).flatten();
            loaders.push(Loader { path, used: false, unusable: unusable.map(|reason| reason.to_string()) });
        }
    }
    loaders
}

fn describe(library: Asker, device: u64, hidden: bool) -> Device {
    let bits = library.device_type(device);
    let kind = OpenCL::config::DEVICE_TYPES.iter().find(|(_, bit)| bits & bit != 0);
    let question = |key: u32| [device, key.into()];
    Device {
        name: library.string(id::clGetDeviceInfo, &question(cl::CL_DEVICE_NAME)).unwrap_or_default(),
        r#type: kind.map_or("unknown", |(name, _)| name).to_owned(),
        vendor_id: library.number::<u32>(id::clGetDeviceInfo, &question(cl::CL_DEVICE_VENDOR_ID)).unwrap_or(0) as u32,
        hidden,
        works: false,
        fault: None,
    }
}
