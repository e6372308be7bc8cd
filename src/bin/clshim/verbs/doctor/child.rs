//! The child process in which drivers are tested. It saves its results before each step, since any step may crash.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use OpenCL::api::{cl, id};
use OpenCL::config::Settings;
use OpenCL::driver::client::Client;
use OpenCL::driver::loader;
use OpenCL::driver::{self, RealLibrary, Table};
use OpenCL::intervene::selection::View;
use OpenCL::os::{library, search};
use serde::{Deserialize, Serialize};

use super::findings::{Device, Fault, Loader, Platform};
use super::{kernel, loading};

#[derive(Default, Serialize, Deserialize)]
pub struct ProbeResult {
    pub step: Step,
    pub loaders: Vec<Loader>,
    pub platforms: Vec<Platform>,
    /// The first thing that went wrong, other than on a device.
    pub fault: Option<Fault>,
    /// clshim's messages about the settings. The parent takes them from the child's standard error.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Step {
    #[default]
    Starting,
    Listing,
    /// Running the test kernel on the device with this index, counted across all platforms.
    Kernel(usize),
    Ending,
}

impl ProbeResult {
    pub fn devices_mut(&mut self) -> impl Iterator<Item = &mut Device> {
        self.platforms.iter_mut().flat_map(|platform| &mut platform.devices)
    }
}

/// What the child process is to test. It gets this as JSON, in the hidden flag `--probe`.
#[derive(Serialize, Deserialize)]
pub struct Task {
    /// The file to which the child appends one [`ProbeResult`] per line.
    pub results: OsString,
    /// The drivers to load, in order. If there are none, the OpenCL library that programs use is tested.
    pub drivers: Vec<OsString>,
    /// The devices before this one were tried by an earlier probe.
    pub first_device: usize,
    /// Whether [`CXX_RUNTIME`] is loaded before the drivers, as it is in a C++ program.
    pub as_cxx: bool,
}

pub const CXX_RUNTIME: &str = "libstdc++.so.6";

impl Task {
    pub fn perform(&self, settings: &Settings) -> io::Result<()> {
        prepare_for_crashes();
        OpenCL::diagnostics::start(false);
        let mut probe =
            Probe { results: File::options().append(true).open(&self.results)?, survey: ProbeResult::default() };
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
            let library = unsafe { Client::even_at_exit(table) };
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

/// Turns off core dumps, and makes sure that a hanging child dies with its parent.
#[cfg(unix)]
fn prepare_for_crashes() {
    // SAFETY: the limit is readable, and the other call takes no pointer.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
}

/// Turns off crash dialogs, which would make a crash look like a hang.
#[cfg(windows)]
fn prepare_for_crashes() {
    use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode};
    // SAFETY: it takes no pointer.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

struct Probe {
    results: File,
    survey: ProbeResult,
}

/// The function table and the handle of each platform.
type Platforms = Vec<(Table, u64)>;

impl Probe {
    fn begin(&mut self, step: Step) -> io::Result<()> {
        self.survey.step = step;
        self.results.write_all(&[serde_json::to_vec(&self.survey)?, b"\n".into()].concat())
    }

    fn start_drivers(&mut self, drivers: &[OsString]) -> io::Result<Platforms> {
        let mut platforms = Vec::new();
        for name in drivers {
            self.begin(Step::Starting)?;
            if let Err(failure) = loader::start_driver(name, &mut platforms) {
                self.survey.fault.get_or_insert(loading::explain(Path::new(name), &failure));
            }
        }
        Ok(platforms.into_iter().map(|platform| (*platform.functions, platform.handle as u64)).collect())
    }

    /// Lists the platforms of the library that programs use. Also returns the devices that the settings do not hide.
    fn through_library(&mut self, settings: &Settings) -> io::Result<(Platforms, Option<Vec<u64>>)> {
        let (used, table) = match driver::choose(settings) {
            RealLibrary::Library { path, table } => (real_path(&path), *table),
            RealLibrary::Builtin => (driver::BUILTIN.to_owned(), loader::table(settings)),
        };
        self.survey.loaders = loaders(used);
        self.begin(Step::Starting)?;
        // SAFETY: the table holds the real library's functions.
        let library = unsafe { Client::even_at_exit(&table) };
        let all = library.platforms().unwrap_or_default();
        self.begin(Step::Listing)?;
        let shown = (!all.is_empty()).then(|| {
            let view = View::new(library, &all, &settings.platforms, &settings.devices);
            view.warnings.iter().for_each(|warning| log::warn!("{warning}"));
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
    // Removes the `\\?\` that Windows puts before a canonical path.
    path.strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(&path).to_owned()
}

/// Lists the loaders: the one in use, the others in the system's search order, and the built-in one.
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

fn describe(library: Client, device: u64, hidden: bool) -> Device {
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
