//! One captured process as a single sequence of steps, whatever threads it had.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::mpsc;

use OpenCL::analysis::check::COLD_CACHE;
use OpenCL::api::{COUNT, Class, Effect, Function, id, notices, param};
use OpenCL::model::Completion;
use OpenCL::trace::note::{self, Note};
use OpenCL::trace::{Call, Object};

use super::captured_call::CapturedCall;
use crate::recording::{EventKind, Recording};

pub enum Step {
    /// Where the call went to the driver.
    Call(CapturedCall),
    /// Where the blocking call with this number returned.
    Returned(u64),
    Note(Note),
    /// The driver called the program back, about this event if there is one.
    Callback {
        event: Option<Object>,
        completion: Option<Completion>,
    },
    /// No later call takes its bytes from a read that has been noted as finished. An earlier one may have, if its source
    /// was captured while the read was pending.
    DropFinishedReads,
}

#[derive(Default)]
struct Reader {
    /// A recording without data has no notes, and each of its calls counts as sent when it was entered.
    is_plain: bool,
    /// Each thread's calls that have not returned, with the place among the steps of those that were sent.
    open: HashMap<u32, Vec<(CapturedCall, Option<u64>)>>,
    /// The threads that are in a range of [`note::EARLIER_STATE`].
    in_earlier_state: HashSet<u32>,
    /// A call leaves a gap until it returns, since its step needs its results.
    steps: VecDeque<Option<Step>>,
    /// How many steps have been given out.
    given: u64,
    launches: u64,
    sent: u64,
    highest: u64,
    /// Calls that were entered as the process ended, and may have taken a number with them.
    unsent: u64,
    /// Calls that have been entered and not yet sent, and whether a command has finished since there was none.
    entering: u64,
    has_finished_reads: bool,
}

/// Gives `visit` each step of a process. What is wrong with the capture becomes an error too.
pub fn read<E: From<String>>(
    recording: &mut Recording,
    process: usize,
    mut visit: impl FnMut(Step) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, notes) = mpsc::channel();
    let launches = recording.processes[process].description.launches_before.unwrap_or(0);
    let mut reader = Reader { is_plain: recording.data(process)?.is_none(), launches, ..Reader::default() };
    let title = recording.processes[process].title();
    let damaged = |why: &str| E::from(format!("the capture of {title} is damaged or incomplete: {why}"));
    let stopped = recording.read_alone(process, sender, |what| {
        let read = notes.try_iter().try_for_each(|(thread, note)| reader.note(thread, note));
        let mut outcome = read.and_then(|()| reader.event(what)).map_err(|why| damaged(&why));
        while let Some(step) = outcome.as_ref().ok().and_then(|()| reader.steps.pop_front_if(|step| step.is_some())) {
            reader.given += 1;
            outcome = step.map_or(Ok(()), &mut visit);
        }
        outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    match (stopped, recording.gaps_of(process).next()) {
        (_, Some(gap)) => Err(damaged(gap)),
        (ControlFlow::Break(error), None) => Err(error),
        _ if reader.highest > reader.sent + reader.unsent => Err(damaged("some of its calls are missing")),
        // Its files are made by its first call.
        _ if !reader.is_plain && reader.sent + reader.unsent == 0 => Err(damaged("it has no call")),
        _ => Ok(()),
    }
}

pub fn for_each_call(
    recording: &mut Recording,
    process: usize,
    mut visit: impl FnMut(CapturedCall),
) -> Result<(), String> {
    read(recording, process, |step| {
        if let Step::Call(captured) = step {
            visit(captured);
        }
        Ok(())
    })
}

impl Reader {
    fn note(&mut self, thread: u32, note: Option<Note>) -> Result<(), String> {
        self.place(thread, note.ok_or_else(|| format!("a note after call {} cannot be read", self.highest))?)?;
        if self.entering == 0 && std::mem::take(&mut self.has_finished_reads) {
            self.steps.push_back(Some(Step::DropFinishedReads));
        }
        Ok(())
    }

    fn place(&mut self, thread: u32, note: Note) -> Result<(), String> {
        if !note.is_of_a_call() {
            self.has_finished_reads |= matches!(note, Note::Finished { .. });
            self.steps.push_back(Some(Step::Note(note)));
            return Ok(());
        }
        let open = self.open.get_mut(&thread).and_then(|open| open.last_mut());
        let (captured, place) = open.ok_or_else(|| format!("a call after call {} is missing", self.highest))?;
        let Note::Sent { number, checksum } = note else {
            captured.notes.push(note);
            return Ok(());
        };
        let is_intact = checksum == note::entry_checksum(captured.function.id, &captured.inputs);
        if !is_intact || captured.number != 0 || number == 0 {
            return Err(format!("call {number} does not match its checksum"));
        }
        (captured.number, self.sent, self.highest) = (number, self.sent + 1, self.highest.max(number));
        self.entering -= 1;
        if captured.function.effect == Effect::Launch {
            self.launches = self.launches.saturating_add(1);
            captured.launch = Some(self.launches);
        }
        // A query or a wait for events only learns something, so its place is where it returned.
        if !captured.function.is(Class::Query) && captured.function.id != id::clWaitForEvents {
            *place = Some(self.given + self.steps.len() as u64);
            self.steps.push_back(None);
        }
        Ok(())
    }

    fn event(&mut self, what: EventKind<'_>) -> Result<(), String> {
        match what {
            EventKind::Entered(call) if call.function.id == notices::CHANGED.id => {
                let by = String::from_utf8_lossy(call.input(param::by).text().unwrap_or_default());
                let open = self.open.get(&call.thread).and_then(|open| open.last());
                let is_query = open.is_some_and(|(captured, _)| captured.function.is(Class::Query));
                // A query is not made again, and the capture has what memory was filled with.
                if !is_query && by != "--fill-buffers" && by != COLD_CACHE {
                    let reason = format!("{by} changed the call, but the capture holds it unchanged");
                    self.note(call.thread, Some(Note::Unfaithful { reason, fatal: false }))?;
                }
            }
            EventKind::Entered(call) if call.function.id == notices::RANGE_BEGIN.id => {
                self.in_earlier_state
                    .extend((call.inputs.at(0).text() == Some(note::EARLIER_STATE)).then_some(call.thread));
            }
            EventKind::Entered(call) if call.function.id == notices::RANGE_END.id => {
                self.in_earlier_state.remove(&call.thread);
            }
            EventKind::Entered(call) | EventKind::Returned(call) | EventKind::Unfinished(call)
                if is_notice(call.function) =>
            {
                self.steps.extend(callback(call).filter(|_| matches!(what, EventKind::Entered(_))).map(Some));
            }
            EventKind::Entered(call) => {
                self.open
                    .entry(call.thread)
                    .or_default()
                    .push((CapturedCall::entered(call, self.in_earlier_state.contains(&call.thread)), None));
                self.entering += 1;
                if self.is_plain {
                    let checksum = note::entry_checksum(call.function.id, call.inputs.as_bytes());
                    self.note(call.thread, Some(Note::Sent { number: self.sent + 1, checksum }))?;
                }
            }
            EventKind::Returned(call) | EventKind::Unfinished(call) => self.close(call)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, call: &Call<'_>) -> Result<(), String> {
        let open = self.open.get_mut(&call.thread).and_then(Vec::pop);
        let Some((mut captured, place)) = open else { return Ok(()) };
        if self.open[&call.thread].is_empty() {
            self.open.remove(&call.thread);
        }
        captured.set_exit(call);
        if captured.number == 0 {
            self.unsent += 1;
            let stops = || Err(format!("it has no data from call {} ({}) on", self.highest + 1, call.function.name));
            return if captured.is_unfinished() { Ok(()) } else { stops() };
        }
        let returned = call.blocks().then_some(Step::Returned(captured.number));
        match place {
            Some(place) => self.steps[(place - self.given) as usize] = Some(Step::Call(captured)),
            None => self.steps.push_back(Some(Step::Call(captured))),
        }
        self.steps.extend(returned.map(Some));
        Ok(())
    }
}

fn is_notice(function: &Function) -> bool {
    usize::from(function.id) >= COUNT && notices::by_id(function.id.into()).is_some()
}

fn callback(call: &Call<'_>) -> Option<Step> {
    let (event, completion) = (call.object(param::event), Completion::reported_by(call));
    (event.is_some() || completion.is_some()).then_some(Step::Callback { event, completion })
}
