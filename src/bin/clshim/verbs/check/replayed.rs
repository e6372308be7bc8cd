//! `clshim replay --check`: checks a capture's calls as a recording, and the inside of its kernels on a device.

use std::process::ExitCode;

use OpenCL::config::{FINDINGS_VARIABLE, Settings};
use clap::ArgMatches;

use super::live::Session;
use super::{Stream, VARIABLE, recorded};
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::{Ending, Stop};
use crate::replay::player::inspector::{Inspector, Launch};
use crate::replaying::{self, Replay};
use crate::{Failure, reading};

/// Lets a replay run to its end. Its results cannot be compared, since its bad accesses are not carried out.
pub struct RunToEnd;

impl Inspector for RunToEnd {
    fn leaves_memory_unwritten(&self) -> bool {
        true
    }

    fn wants(&self, _: &CapturedCall) -> bool {
        false
    }

    fn after(&mut self, _: &Launch<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn end(&mut self, devices: &str, _: bool) -> Ending {
        Ending { status: Ending::AGREES, lines: vec![format!("the kernels ran on {devices}")] }
    }
}

pub fn check(matches: &ArgMatches, settings: &Settings) -> Result<ExitCode, Failure> {
    let (mut recording, surveys) = replaying::open(matches, reading::path(matches))?;
    let mut reporter = super::reporter(matches, settings, super::suppressions(matches)?, Stream::Output)?;
    let calls = reading::open(reading::path(matches), reading::selection(matches, settings)?)?;
    recorded::check(calls, u64::MAX, &mut reporter);
    for survey in surveys.iter().filter(|survey| survey.launches > 0) {
        let replay = Replay::new(matches, survey, matches.get_one("device"))?;
        let session = Session::start(settings, reporter, true)?;
        let mut running = replay.start(|(command, _)| {
            command.env(VARIABLE, "stderr").env(FINDINGS_VARIABLE, session.findings()).env_remove("CLSHIM_NO_KERNELS");
        })?;
        let ending = running.finish(&mut recording)?;
        reporter = session.finish(|| ())?;
        match ending.status {
            Ending::AGREES => ending.lines.iter().take(1).for_each(|line| reporter.remark(line)),
            _ => reporter.mark_incomplete(format!("the replay stopped early: {}", ending.lines.join("; "))),
        }
    }
    Ok(reporter.finish())
}
