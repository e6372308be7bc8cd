//! Cuts a window out of a capture. The capture is replayed as a program, under a capture that has this window.

use std::ops::RangeInclusive;

use OpenCL::model::Model;
use serde::{Deserialize, Serialize};

use super::captured_call::CapturedCall;
use super::ending::{Ending, Stop};
use super::player::inspector::{Inspector, Launch};
use super::script;
use super::survey::Survey;
use crate::recording::Recording;

/// The numbers of the calls before which the window opens, and before which it has closed at the latest.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cut {
    first_call: u64,
    end_call: Option<u64>,
}

pub struct Cutter {
    pub cut: Cut,
    /// `clshim_capture_begin` and `clshim_capture_end`.
    pub begin: extern "system" fn(),
    pub end: extern "system" fn(),
}

impl Cut {
    /// A window cannot open or close while a user event blocks a command, so this one grows to where none does.
    pub fn around(recording: &mut Recording, survey: &Survey, launches: &RangeInclusive<u64>) -> Result<Self, String> {
        if !survey.launch_numbers().contains(launches.start()) {
            return Err(format!("there is no launch {}: the capture has {}", launches.start(), survey.launches()));
        }
        let (mut model, mut cut, mut launch) = (Model::<()>::default(), Self::default(), 0);
        script::for_each_call(recording, survey.process, |captured| {
            let is_before = launch < *launches.start();
            launch = captured.launch.unwrap_or(launch);
            if model.has_blocked_commands() {
            } else if is_before {
                cut.first_call = captured.number;
            } else if launch > *launches.end() {
                cut.end_call.get_or_insert(captured.number);
            }
            model.apply(&captured.call());
        })?;
        Ok(cut)
    }
}

impl Inspector for Cutter {
    fn can_use_a_crash(&self) -> bool {
        true
    }

    fn before_call(&mut self, captured: &CapturedCall, finish_commands: &mut dyn FnMut()) -> Result<(), Stop> {
        if captured.number == self.cut.first_call {
            finish_commands();
            (self.begin)();
        } else if Some(captured.number) == self.cut.end_call {
            finish_commands();
            (self.end)();
            return Err(Stop::Answered(answer()));
        }
        Ok(())
    }

    fn wants(&self, _: &CapturedCall) -> bool {
        false
    }

    fn after(&mut self, _: &Launch<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn end(&mut self, _: &str, _: bool) -> Ending {
        (self.end)();
        answer()
    }
}

fn answer() -> Ending {
    Ending { status: Ending::AGREES, lines: vec!["the window's data comes from a replay".into()] }
}
