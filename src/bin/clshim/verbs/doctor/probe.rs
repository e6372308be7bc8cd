//! Tests drivers in child processes, so that a crash or a hang can be reported like any other problem.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::child::{ProbeResult, Step, Task};
use super::findings::{Fault, Kind};
use crate::outputs::TemporaryFolder;

const POLL: Duration = Duration::from_millis(5);
/// A process that is stuck in a kernel driver may not die at all.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

pub struct Prober {
    /// The time limit for each step.
    pub timeout: Duration,
    /// The settings that came as flags.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Prober {
    /// Tests these drivers in one process or, if there are none, the library that programs use. If a device crashes or
    /// hangs, a new process continues with the next device.
    pub fn survey(&self, drivers: &[OsString]) -> io::Result<ProbeResult> {
        let mut tried = Vec::new();
        loop {
            let (mut survey, crash_or_hang) = self.run(drivers, tried.len(), false)?;
            let first_device = tried.len();
            survey.devices_mut().zip(tried).for_each(|(device, earlier)| *device = earlier);
            match (crash_or_hang, survey.step) {
                (Some(fault), Step::Kernel(index)) if index >= first_device => {
                    tried = survey.devices_mut().take(index + 1).map(|device| device.clone()).collect();
                    tried[index].fault = Some(fault);
                }
                (crash_or_hang, _) => {
                    survey.fault = crash_or_hang.or(survey.fault.take());
                    return Ok(survey);
                }
            }
        }
    }

    /// Tests a driver with the system's C++ runtime loaded first, which then replaces any that the driver ships.
    pub fn fault_in_cxx(&self, driver: &OsString) -> io::Result<Option<Fault>> {
        let (probed, crash_or_hang) = self.run(std::slice::from_ref(driver), usize::MAX, true)?;
        Ok(crash_or_hang.or(probed.fault))
    }

    fn run(&self, drivers: &[OsString], first_device: usize, as_cxx: bool) -> io::Result<(ProbeResult, Option<Fault>)> {
        // Files are used instead of pipes, because a process that a driver starts could keep a pipe open.
        let folder = TemporaryFolder::new("clshim-doctor-")?;
        let (results, output) = (folder.path().join("results"), folder.path().join("output"));
        let results_file = File::create_new(&results)?;
        let task = Task { results: results.clone().into(), drivers: drivers.to_vec(), first_device, as_cxx };
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["doctor", "--probe", &serde_json::to_string(&task)?]).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create_new(&output)?);
        let status = self.watch(&mut command.spawn()?, &results_file)?;

        let text = |file: &Path| fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (results, output) = (text(&results)?, text(&output)?);
        let survey: ProbeResult =
            results.lines().rev().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default();
        let warnings = output.lines().filter_map(|line| line.strip_prefix("clshim: "));
        let warnings = warnings.filter(|warning| warning.starts_with("CLSHIM_")).map(str::to_owned).collect();
        let last_line = output.lines().rev().map(str::trim).find(|line| !line.is_empty());
        let crash_or_hang =
            self.crash_or_hang(status, survey.step, last_line.filter(|line| !line.starts_with("clshim: ")));
        Ok((ProbeResult { warnings, ..survey }, crash_or_hang))
    }

    /// `None` if a step took too long, and the child was killed.
    fn watch(&self, child: &mut Child, results: &File) -> io::Result<Option<ExitStatus>> {
        let (mut written, mut since) = (0, Instant::now());
        while since.elapsed() < self.timeout {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            let length = results.metadata()?.len();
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

    fn crash_or_hang(&self, status: Option<ExitStatus>, step: Step, last_line: Option<&str>) -> Option<Fault> {
        let when = match step {
            Step::Starting => "while it initializes",
            Step::Listing => "when it is asked for its devices",
            Step::Kernel(_) => "when it builds and runs a kernel",
            Step::Ending => "when the process exits",
        };
        let (kind, what) = match status {
            Some(status) if status.success() && step == Step::Ending => return None,
            Some(status) => (Kind::Crash, format!("crashes {when} ({status})")),
            None => (Kind::Hang, format!("hangs {when} (no answer in {} s)", self.timeout.as_secs_f64())),
        };
        Some(Fault::new(kind, what + &last_line.map(|line| format!(", after printing {line:?}")).unwrap_or_default()))
    }
}
