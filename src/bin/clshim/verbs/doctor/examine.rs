//! Tests the drivers alone, together and through the loader, and works out the problems.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use OpenCL::analysis::kernels::protocol::Refusal;
use OpenCL::config::Settings;
use OpenCL::driver::BUILTIN;
use OpenCL::driver::loader::default_index;
use OpenCL::driver::loader::discover::{self, Entry};

use super::advice::{self, how_to_skip, name, short_name};
use super::child::{CXX_RUNTIME, ProbeResult};
use super::environments::{self, Environment};
use super::findings::{Clang, Driver, Fault, Kind, Loader, Platform, Problem, Registration, Report, devices};
use super::hardware;
use super::probe::Prober;
use crate::instrument;

/// Prefixes of the variables that affect which drivers and devices a program finds.
const VARIABLES: [&str; 16] = [
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CLSHIM_",
    "OCL_ICD_",
    "OPENCL_",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "DYLD_",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "POCL_DEVICES",
    "RUSTICL_",
    "ZE_AFFINITY_MASK",
];

/// Drivers that are often installed without their `.icd` file, as in a container, and that file's usual name.
const OFTEN_UNREGISTERED: [(&str, &str); 2] =
    [("libnvidia-opencl.so.1", "nvidia.icd"), ("libamdocl64.so", "amdocl64.icd")];

/// A driver that initializes when it is loaded alone, and neither crashes nor hangs.
struct WorkingDriver {
    entry: Entry,
    library: OsString,
    platforms: Vec<Platform>,
}

struct Examination<'a> {
    prober: &'a Prober,
    problems: Vec<Problem>,
    working: Vec<WorkingDriver>,
}

pub fn examine(settings: &Settings, prober: &Prober) -> io::Result<Report> {
    let mut examination = Examination { prober, problems: Vec::new(), working: Vec::new() };
    let mut drivers = Vec::new();
    let entries = discover::drivers();
    for entry in &entries {
        let skipped = entry.is_skipped(&settings.skip_drivers, &entries);
        let platforms = if skipped { Vec::new() } else { examination.alone(entry)? };
        drivers.push(Driver { registration: registration(entry), skipped, platforms });
    }
    examination.together()?;
    let survey = prober.survey(&[])?;
    examination.through_loader(&survey, &drivers);
    examination.default_platform(settings, &survey.platforms);
    let mut unregistered = examination.unregistered(&entries, &survey.platforms)?;
    for environment in environments::active() {
        unregistered.extend(examination.drivers_of(&environment, &entries, &survey.platforms)?);
        // With either setting, programs do not use the environment's loaders.
        if settings.library.is_none() && settings.skip_drivers.is_empty() {
            examination.loaders_of(&environment, &survey)?;
        }
    }

    let mut problems = examination.problems;
    let found = drivers.iter().map(|driver| &driver.platforms).chain([&survey.platforms, &unregistered]);
    problems.extend(hardware::unused_gpus(&found.flat_map(|platforms| devices(platforms)).collect::<Vec<_>>()));
    let lossy = |text: &OsString| text.to_string_lossy().into_owned();
    let environment = std::env::vars_os().map(|(name, text)| (lossy(&name), lossy(&text)));
    let flags = prober.variables.iter().map(|(name, text)| ((*name).to_owned(), lossy(text)));
    let affects_opencl = |(name, _): &(String, String)| VARIABLES.iter().any(|start| name.starts_with(start));
    let works = devices(&survey.platforms).any(|device| device.works && !device.hidden);
    Ok(Report {
        works,
        loaders: survey.loaders,
        variables: environment.filter(affects_opencl).chain(flags).collect(),
        drivers,
        layers: discover::layers().iter().map(registration).collect(),
        platforms: survey.platforms,
        clang: clang(settings),
        problems,
    })
}

fn clang(settings: &Settings) -> Clang {
    match instrument::Clang::new(settings.clang.as_deref()).find() {
        Ok((path, version)) => {
            Clang { path: Some(path.display().to_string()), version: Some(*version), unusable: None }
        }
        Err(Refusal { reason, remedy }) => {
            let unusable = Some(format!("`check` cannot look inside kernels, because {reason}. {remedy}"));
            Clang { path: None, version: None, unusable }
        }
    }
}

fn registration(entry: &Entry) -> Registration {
    let library = entry.library.as_ref().ok().map(|library| library.display().to_string());
    Registration { source: entry.source.display().to_string(), library }
}

/// The tests can use the built-in loader, but a program that runs without clshim needs an installed one.
fn missing_loader(loaders: &[Loader]) -> Option<Problem> {
    matches!(loaders, [only] if only.path == BUILTIN).then(|| Problem {
        kind: Kind::NoLoader,
        subject: "loaders".into(),
        message: "no ICD loader is installed, so programs find OpenCL only when clshim starts them".into(),
        advice: "Install an ICD loader. To use clshim's, copy it from the folder that `clshim libdir` prints to the \
            system's library folder."
            .into(),
    })
}

fn count_working(platforms: &[Platform]) -> usize {
    devices(platforms).filter(|device| device.works).count()
}

impl Examination<'_> {
    fn note(&mut self, kind: Kind, subject: impl ToString, message: String, advice: impl ToString) {
        self.problems.push(Problem { kind, subject: subject.to_string(), message, advice: advice.to_string() });
    }

    fn note_setting(&mut self, message: String) {
        self.note(Kind::Setting, "settings", message, "Correct the setting.");
    }

    /// Checks `OCL_ICD_DEFAULT_PLATFORM`. It has no effect when the settings choose platforms or devices.
    fn default_platform(&mut self, settings: &Settings, platforms: &[Platform]) {
        let Some(text) = std::env::var_os("OCL_ICD_DEFAULT_PLATFORM") else { return };
        let is_used = settings.platforms.is_empty() && settings.devices.is_empty() && !platforms.is_empty();
        if is_used && default_index().is_none_or(|index| index >= platforms.len()) {
            self.note_setting(format!(
                "OCL_ICD_DEFAULT_PLATFORM={text:?} is not a valid index, so calls with a NULL platform may fail"
            ));
        }
    }

    fn has_noted(&self, kinds: &[Kind]) -> bool {
        self.problems.iter().any(|problem| kinds.contains(&problem.kind))
    }

    fn report_fault(&mut self, entry: &Entry, what: &str, fault: &Fault) {
        let message = format!("{what} {}", fault.message);
        self.note(fault.kind, entry.source.display(), message, advice::for_fault(fault, entry));
    }

    fn alone(&mut self, entry: &Entry) -> io::Result<Vec<Platform>> {
        let library = match &entry.library {
            Ok(library) => library,
            Err(reason) => {
                self.report_fault(entry, "this entry", &Fault::new(Kind::BadEntry, reason));
                return Ok(Vec::new());
            }
        };
        let survey = self.prober.survey(std::slice::from_ref(library))?;
        let file = |platforms: &[Platform]| platforms.first().and_then(|platform| platform.file.clone());
        let own_file = file(&survey.platforms);
        let duplicate = self.working.iter().find(|other| own_file.is_some() && file(&other.platforms) == own_file);
        // Naming a driver again in this variable is the usual way to load it first, so it is not a problem.
        if duplicate.is_some_and(|other| other.entry.source == Path::new("OCL_ICD_FILENAMES")) {
            return Ok(survey.platforms);
        }
        let duplicate = duplicate.map(|other| format!("is also registered by {}", other.entry.source.display()));

        let fault = survey.fault.or(duplicate.map(|message| Fault::new(Kind::Twin, message)));
        let mut is_working = fault.is_none();
        if let Some(fault) = fault {
            self.report_fault(entry, &library.display().to_string(), &fault);
        }
        for platform in &survey.platforms {
            if platform.devices.is_empty() {
                self.report_fault(entry, &platform.name, &Fault::new(Kind::NoDevice, "has no device"));
            }
            for (name, fault) in platform.devices.iter().filter_map(|one| Some((&one.name, one.fault.as_ref()?))) {
                is_working &= fault.kind == Kind::KernelFailed;
                self.report_fault(entry, name, fault);
            }
        }
        if is_working {
            self.in_cxx(entry, library)?;
            let (entry, library) = (entry.clone(), library.clone());
            self.working.push(WorkingDriver { entry, library, platforms: survey.platforms.clone() });
        }
        Ok(survey.platforms)
    }

    /// A driver from Conda or a vendor's archive often brings a newer C++ runtime than the system has.
    fn in_cxx(&mut self, entry: &Entry, library: &OsString) -> io::Result<()> {
        if cfg!(target_os = "linux")
            && let Some(fault) = self.prober.fault_in_cxx(library)?
        {
            let message =
                format!("the driver works alone, but in a C++ program {} {}", library.display(), fault.message);
            let advice = format!(
                "Update the system's {CXX_RUNTIME}, or add the copy that came with the driver to the program's LD_PRELOAD."
            );
            self.note(fault.kind, entry.source.display(), message, advice);
        }
        Ok(())
    }

    /// Finds drivers that are installed and have a device, but are not registered. Returns their platforms.
    fn unregistered(&mut self, entries: &[Entry], seen: &[Platform]) -> io::Result<Vec<Platform>> {
        let mut found = Vec::new();
        for (library, file) in OFTEN_UNREGISTERED.into_iter().filter(|_| cfg!(target_os = "linux")) {
            if entries.iter().any(|entry| entry.is_named_by(&[library.into()])) {
                continue;
            }
            let mut platforms = self.prober.survey(&[library.into()])?.platforms;
            platforms.retain(|one| !one.devices.is_empty() && seen.iter().all(|seen| seen.name != one.name));
            if let Some(device) = devices(&platforms).next() {
                let message = format!("this driver provides {}, but no .icd file registers it", device.name);
                let advice = format!("Write {library} into {}/{file}.", discover::VENDORS);
                self.note(Kind::Unregistered, library, message, advice::mention_hidden_drivers(&advice));
            }
            found.extend(platforms);
        }
        Ok(found)
    }

    /// Finds an environment's drivers that the loader in use does not load. Returns their platforms.
    fn drivers_of(
        &mut self,
        environment: &Environment,
        used: &[Entry],
        seen: &[Platform],
    ) -> io::Result<Vec<Platform>> {
        let mut found = Vec::new();
        for Entry { source, library } in environment.drivers() {
            let is_used = used.iter().any(|entry| entry.library == library);
            let Some(named) = library.ok().filter(|_| !is_used) else { continue };
            let library = environment.locate(&source, &named);
            let survey = self.prober.survey(std::slice::from_ref(&library))?;
            let mut platforms = survey.platforms;
            platforms.retain(|one| seen.iter().all(|seen| seen.name != one.name));
            let unread = "this file is in the active environment, where the system's loader does not look";
            if let Some(device) = devices(&platforms).find(|device| device.works) {
                let message = format!("{unread}, and its driver provides {}", device.name);
                let advice = advice::for_unread_file(&source, &named, &library);
                self.note(Kind::Unregistered, source.display(), message, advice);
            } else if seen.is_empty() {
                let fault = survey.fault.or_else(|| devices(&platforms).find_map(|device| device.fault.clone()));
                let fault = fault.map_or("has no device".into(), |fault| fault.message);
                let message = format!("{unread}, and its driver {} {fault}", library.display());
                let advice = "Reinstall the environment's driver, or install one for the whole system.";
                self.note(Kind::Unregistered, source.display(), message, advice);
            }
            found.extend(platforms);
        }
        Ok(found)
    }

    /// Conda's loader reads only the environment's own folder, so its programs lack the system's drivers.
    fn loaders_of(&mut self, environment: &Environment, usual: &ProbeResult) -> io::Result<()> {
        let Some(usual_loader) = usual.loaders.first() else { return Ok(()) };
        let working: Vec<_> = usual.platforms.iter().filter(|one| one.devices.iter().any(|it| it.works)).collect();
        for loader in environment.loaders().into_iter().filter(|_| !working.is_empty()) {
            let variables = [&self.prober.variables[..], &[("CLSHIM_LIBRARY", loader.clone().into())]].concat();
            let listed = Prober { variables, timeout: self.prober.timeout }.survey(&[])?.platforms;
            let missed = working.iter().filter(|one| listed.iter().all(|listed| listed.name != one.name));
            let missed = missed.map(|platform| platform.name.as_str()).collect::<Vec<_>>().join(", ");
            if !missed.is_empty() {
                let message = format!("the active environment has this loader, which does not list {missed}");
                let advice = advice::for_own_loader(&environment.prefix, &usual_loader.path);
                self.note(Kind::NotSeen, loader.display(), message, advice);
            }
        }
        Ok(())
    }

    /// Looks for conflicts between drivers. A conflict can depend on the load order, so both orders are tested.
    fn together(&mut self) -> io::Result<()> {
        let all: Vec<usize> = (0..self.working.len()).collect();
        let mut of_all = None;
        if all.len() > 2 {
            let reversed: Vec<_> = all.iter().rev().copied().collect();
            of_all = self.conflict(&all)?.map_or_else(|| self.conflict(&reversed), |problem| Ok(Some(problem)))?;
            if of_all.is_none() {
                return Ok(());
            }
        }
        let mut problems = BTreeMap::new();
        for pair in all.iter().flat_map(|&first| all.iter().map(move |&second| [first, second])) {
            if pair[0] != pair[1] {
                problems.extend(self.conflict(&pair)?.map(|problem| (pair, problem)));
            }
        }
        for (&[first, second], problem) in &problems {
            let other_order_works = !problems.contains_key(&[second, first]);
            let (first, second) = (&self.working[first], &self.working[second]);
            let message = format!(
                "the driver works alone, but when it is loaded after {}, {problem}",
                name(&first.entry).display()
            );
            let mut advice =
                format!("Keep one of the two drivers: {} or {}.", how_to_skip(&first.entry), short_name(&second.entry));
            if other_order_works {
                let library = second.library.display();
                advice += &format!(" Or load it first, with CLSHIM_LIBRARY={BUILTIN} and OCL_ICD_FILENAMES={library}.");
            }
            self.note(Kind::Conflict, name(&second.entry).display().to_string(), message, advice);
        }
        if let Some(problem) = of_all.filter(|_| !self.has_noted(&[Kind::Conflict])) {
            let advice = "Skip the drivers that you do not need with CLSHIM_SKIP_DRIVERS.";
            self.note(
                Kind::Conflict,
                "drivers",
                format!("each pair works, but when all are loaded, {problem}"),
                advice,
            );
        }
        Ok(())
    }

    /// What goes wrong when these drivers start in one process, in this order.
    fn conflict(&self, order: &[usize]) -> io::Result<Option<String>> {
        let drivers: Vec<_> = order.iter().map(|&index| &self.working[index]).collect();
        let survey = self.prober.survey(&drivers.iter().map(|one| one.library.clone()).collect::<Vec<_>>())?;
        let alone: usize = drivers.iter().map(|one| count_working(&one.platforms)).sum();
        let on_a_device = || {
            let failing = devices(&survey.platforms).find_map(|device| Some((&device.name, device.fault.as_ref()?)));
            failing.map_or("a device is missing".to_owned(), |(name, fault)| format!("{name} {}", fault.message))
        };
        let is_worse = count_working(&survey.platforms) < alone;
        Ok(survey.fault.as_ref().map(|fault| format!("it {}", fault.message)).or_else(|| is_worse.then(on_a_device)))
    }

    fn through_loader(&mut self, survey: &ProbeResult, drivers: &[Driver]) {
        let loader = survey.loaders.first().map_or("the loader", |loader| &loader.path);
        for warning in &survey.warnings {
            self.note_setting(warning.clone());
        }
        self.problems.extend(missing_loader(&survey.loaders));
        if drivers.is_empty() && survey.platforms.is_empty() {
            self.note(Kind::NoDriver, "drivers", "no OpenCL driver is registered".into(), advice::for_no_driver());
        } else if drivers.iter().all(|driver| driver.skipped) && survey.platforms.is_empty() {
            self.note_setting("CLSHIM_SKIP_DRIVERS skips every driver".into());
        }
        let is_explained = self.has_noted(&[Kind::Crash, Kind::Hang, Kind::Conflict]);
        let advice = if is_explained {
            "Fix or skip the driver that is named above."
        } else {
            "Try without the layers, if there are any, or with another loader in CLSHIM_LIBRARY."
        };
        if let Some(fault) = &survey.fault {
            return self.note(fault.kind, loader, format!("a program that uses this loader {}", fault.message), advice);
        }
        let fails_alone = |name: &str| {
            drivers.iter().flat_map(|driver| devices(&driver.platforms)).any(|one| one.name == name && !one.works)
        };
        for device in devices(&survey.platforms).filter(|device| !fails_alone(&device.name)) {
            if let Some(fault) = &device.fault {
                self.note(fault.kind, loader, format!("with this loader, {} {}", device.name, fault.message), advice);
            }
        }

        let is_seen = |platform: &Platform| survey.platforms.iter().any(|seen| seen.name == platform.name);
        let alone: usize = self.working.iter().map(|one| count_working(&one.platforms)).sum();
        if count_working(&survey.platforms) >= alone {
            for conflict in self.problems.iter_mut().filter(|one| one.kind == Kind::Conflict) {
                conflict.advice =
                    "The current load order avoids this conflict, but another loader may use another order.".into();
            }
        }
        for WorkingDriver { entry, platforms, .. } in std::mem::take(&mut self.working) {
            let source = name(&entry).display().to_string();
            let is_in_conflict = self.problems.iter().any(|one| one.kind == Kind::Conflict && one.subject == source);
            if !platforms.iter().all(is_seen) && !is_in_conflict {
                let advice = advice::for_not_seen(&entry, loader);
                self.note(Kind::NotSeen, source, format!("the driver loads, but {loader} does not list it"), advice);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loader_is_missing_unless_one_is_installed_even_if_that_is_clshim() {
        let builtin = Loader { path: BUILTIN.into(), used: true, unusable: None };
        let installed = Loader { path: "libOpenCL.so.1".into(), used: false, unusable: Some("is clshim".into()) };
        assert!(missing_loader(std::slice::from_ref(&builtin)).is_some());
        assert!(missing_loader(&[builtin, installed]).is_none());
    }
}
