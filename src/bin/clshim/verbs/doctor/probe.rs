//! Runs probes in child processes, so that a driver's crash or hang is a finding like any other.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::child::{Step, Survey, Task};
use super::findings::{Fault, Kind};
use crate::outputs::TemporaryFolder;

const POLL: Duration = Duration::from_millis(5);
/// A process that is stuck in a kernel driver may not die at all.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

pub struct Prober {
    /// For each step.
    pub patience: Duration,
    /// The settings that came as flags.
    pub variables: Vec<(&'static str, OsString)>,
}

pub struct Probed {
    pub survey: Survey,
    /// clshim's own messages about the settings.
    pub warnings: Vec<String>,
}

impl Prober {
    /// Probes these drivers in one process or, if there are none, the library that programs use. After a device
    /// that ends the process, a new one goes on with the next.
    pub fn survey(&self, drivers: &[OsString]) -> io::Result<Probed> {
        let mut tried = Vec::new();
        loop {
            let (mut probed, death) = self.run(drivers, tried.len(), false)?;
            let survey = &mut probed.survey;
            let first_device = tried.len();
            survey.devices_mut().zip(tried).for_each(|(device, earlier)| *device = earlier);
            match (death, survey.step) {
                (Some(fault), Step::Kernel(index)) if index >= first_device => {
                    tried = survey.devices_mut().take(index + 1).map(|device| device.clone()).collect();
                    tried[index].fault = Some(fault);
                }
                (death, _) => {
                    survey.fault = death.or(survey.fault.take());
                    return Ok(probed);
                }
            }
        }
    }

    /// Why a driver does not start after the system's C++ runtime, which then takes the place of the driver's own.
    pub fn fault_in_cxx(&self, driver: &OsString) -> io::Result<Option<Fault>> {
        let (probed, death) = self.run(std::slice::from_ref(driver), usize::MAX, true)?;
        Ok(death.or(probed.survey.fault))
    }

    fn run(&self, drivers: &[OsString], first_device: usize, as_cxx: bool) -> io::Result<(Probed, Option<Fault>)> {
        // Files, since a process that a driver starts could keep a pipe open.
        let folder = TemporaryFolder::new("clshim-doctor-")?;
        let (notes, output) = (folder.path().join("notes"), folder.path().join("output"));
        let notes_file = File::create_new(&notes)?;
        let task = Task { notes: notes.clone(), drivers: drivers.to_vec(), first_device, as_cxx };
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("doctor").args(task.to_arguments()).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create_new(&output)?);
        let status = self.watch(&mut command.spawn()?, &notes_file)?;

        let text = |file: &Path| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (notes, output) = (text(&notes)?, text(&output)?);
        let survey: Survey = notes.lines().rev().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default();
        let warnings = output.lines().filter_map(|line| line.strip_prefix("clshim: "));
        let warnings = warnings.filter(|warning| warning.starts_with("CLSHIM_")).map(str::to_owned).collect();
        let last_words = output.lines().rev().map(str::trim).find(|line| !line.is_empty());
        let death = self.death(status, survey.step, last_words.filter(|line| !line.starts_with("clshim: ")));
        Ok((Probed { survey, warnings }, death))
    }

    /// `None` if a step took too long, and the child was killed.
    fn watch(&self, child: &mut Child, notes: &File) -> io::Result<Option<ExitStatus>> {
        let (mut written, mut since) = (0, Instant::now());
        while since.elapsed() < self.patience {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            let length = notes.metadata()?.len();
            if length != written {
                (written, since) = (length, Instant::now());
            }
            std::thread::sleep(POLL);
        }
        child.kill()?;
        let killed = Instant::now();
        while child.try_wait()?.is_none() && killed.elapsed() < TIME_TO_DIE {
            std::thread::sleep(POLL);
        }
        Ok(None)
    }

    fn death(&self, status: Option<ExitStatus>, step: Step, last_words: Option<&str>) -> Option<Fault> {
        let when = match step {
            Step::Starting => "as it starts",
            Step::Listing => "when it is asked for its devices",
            Step::Kernel(_) => "when it builds and runs a kernel",
            Step::Ending => "as the process ends",
        };
        let (kind, what) = match status {
            Some(status) if status.success() && step == Step::Ending => return None,
            Some(status) => (Kind::Crash, format!("crashes {when} ({status})")),
            None => (Kind::Hang, format!("hangs {when} (no answer in {} s)", self.patience.as_secs_f64())),
        };
        Some(Fault::new(kind, what + &last_words.map(|line| format!(", after printing {line:?}")).unwrap_or_default()))
    }
}
