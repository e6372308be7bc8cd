//! Decides which lines a call gives. The live log and `clshim show` both print through it.

use super::line::{LineOptions, Phase};
use super::{json, text};
use crate::api::{Class, Function};
use crate::trace::{Call, Command};

#[derive(Clone, Copy, Debug)]
pub struct Printer(pub LineOptions);

impl Printer {
    /// For the lines of the launch that has this number, if there is one.
    #[must_use]
    pub fn numbered(self, launch: Option<u64>) -> Self {
        Self(LineOptions { launch, ..self.0 })
    }

    /// Appends the line, if any, for a call that has just begun.
    pub fn entered(&self, out: &mut String, call: &Call<'_>) {
        match single_phase(call.function) {
            _ if self.0.failures && !call.labels_a_failure() && call.build_logs().next().is_none() => {}
            Some(phase) => self.line(out, call, phase),
            None if self.0.entries => self.line(out, call, Phase::Entry),
            None => {}
        }
    }

    /// Appends the lines, if any, for a call that has returned.
    pub fn returned(&self, out: &mut String, call: &Call<'_>) {
        if single_phase(call.function).is_none() && (!self.0.failures || call.failed()) {
            self.line(out, call, Phase::Return);
        }
    }

    /// Appends the line for a call that never returned.
    pub fn unfinished(&self, out: &mut String, call: &Call<'_>) {
        self.line(out, call, Phase::Unfinished);
    }

    /// Appends the line, if any, for a command whose times are known.
    pub fn command(&self, out: &mut String, &Command { call, queue, times, weight }: &Command<'_>) {
        if !self.0.failures {
            self.line(out, &call, Phase::Command { times, queue, weight });
        }
    }

    fn line(&self, out: &mut String, call: &Call<'_>, phase: Phase) {
        if self.0.json { json::line(out, call, phase, self.0.launch) } else { text::line(out, call, phase, &self.0) }
    }
}

/// Callbacks and markers have no result to wait for, so they get one line, when they begin.
fn single_phase(function: &Function) -> Option<Phase> {
    match function.classes {
        [Class::Callback, ..] => Some(Phase::Callback),
        [Class::Marker, ..] => Some(Phase::Marker),
        _ => None,
    }
}
