//! One of two runs that are compared: its calls in order, and its results as they come.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;

use OpenCL::api::Class;
use OpenCL::model::Key;
use OpenCL::trace::Object;
use OpenCL::trace::note::{Content, Note};

use crate::recording::{Data, Recording};
use crate::replay::captured_call::CapturedCall;
use crate::replay::script::{self, Step};

/// One process's steps.
#[derive(Default)]
pub struct Side {
    steps: Option<Receiver<Result<Step, String>>>,
    pub data: Option<Data>,
    /// For each of its calls whose results may still come, its place among the calls that are compared.
    pub places: HashMap<u64, u64>,
    /// Results that the other run has not reached yet, by place and by which of the call's results they are.
    pub waiting: HashMap<(u64, u64), (Option<Content>, Option<Key>)>,
    pub arrived: Vec<(u64, u64)>,
    /// The place of the latest result, and how many that call has had.
    latest: (u64, u64, u64),
    /// What memory has come to hold since the previous call, and whether the host wrote that.
    pub changes: Vec<(Target, Content, bool)>,
    /// What the memory that the host shares is known to hold, by the first run's keys.
    pub shared: HashMap<Key, Content>,
    /// What the outputs of a window's last launch held as the window closed. An allocation has no object.
    pub last_outputs: Vec<(Option<Object>, Content)>,
}

/// What the host can write to without a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Shared(Key),
    /// The source of the unfinished write at this place.
    Source(u64),
}

impl Side {
    pub fn start<'a>(scope: &'a Scope<'a, '_>, recording: &'a mut Recording, process: usize) -> Result<Self, String> {
        let (data, (sender, steps)) = (recording.data(process)?, mpsc::sync_channel(256));
        scope.spawn(move || {
            let read = script::read(recording, process, |step| sender.send(Ok(step)).map_err(|_| None::<String>));
            read.err().flatten().map(|problem| sender.send(Err(problem)).is_ok())
        });
        Ok(Self { steps: Some(steps), data, ..Self::default() })
    }

    pub fn next_call(&mut self) -> Result<Option<CapturedCall>, String> {
        while let Some(step) = self.steps.iter().flatten().next() {
            let step = step?;
            self.changes.extend(self.change_in(&step));
            let (place, which, content) = match step {
                Step::Call(captured) if !captured.function.is(Class::Query) => return Ok(Some(captured)),
                Step::Note(Note::Finished { number, seen }) => {
                    self.latest = (number, self.places.remove(&number).unwrap_or(0), 0);
                    (self.latest.1, 0, (seen, None))
                }
                // These follow their call's own result.
                Step::Note(Note::Settled { number, content, address }) if number == self.latest.0 => {
                    self.latest.2 += 1;
                    (self.latest.1, self.latest.2, (Some(content), Some(Key::Allocation(address))))
                }
                Step::Note(Note::HostSettled { object, number, content }) if number == self.latest.0 => {
                    (self.latest.1, u64::MAX - object.serial, (Some(content), Some(object.into())))
                }
                Step::Note(Note::LastOutputs { outputs, .. }) => {
                    self.last_outputs = outputs.into_iter().map(|((object, _), content)| (object, content)).collect();
                    continue;
                }
                _ => continue,
            };
            self.waiting.insert((place, which), content);
            self.arrived.push((place, which));
        }
        Ok(None)
    }

    fn change_in(&self, step: &Step) -> Option<(Target, Content, bool)> {
        let Step::Note(note) = step else { return None };
        let (target, content) = match note {
            Note::HostWrote { object, content } | Note::HostSettled { object, content, .. } => {
                (Target::Shared((*object).into()), content)
            }
            Note::Changed { address, content } | Note::Settled { address, content, .. } => {
                (Target::Shared(Key::Allocation(*address)), content)
            }
            Note::Resupplied { number, content } => (Target::Source(*self.places.get(number)?), content),
            _ => return None,
        };
        Some((target, content.clone(), !matches!(note, Note::HostSettled { .. } | Note::Settled { .. })))
    }
}
