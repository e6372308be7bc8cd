//! One captured process as a single sequence of steps, whatever threads it had.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};

use OpenCL::analysis::{LineOptions, Printer};
use OpenCL::api::{COUNT, Class, Function, id, notices};
use OpenCL::trace::note::{self, Note};
use OpenCL::trace::{Call, Exit, Kernel, Object, Process, Value, Values};

use crate::display::printable::plain;
use crate::recording::{Recording, What};

/// A longer line is cut in messages.
const MAX_LINE: usize = 300;

/// A call that the program made.
pub struct Made {
    pub number: u64,
    /// How many launches there were up to and with this one, if it is one.
    pub launch: Option<u64>,
    pub function: &'static Function,
    pub notes: Vec<Note>,
    inputs: Vec<u8>,
    exit: Option<Vec<u8>>,
    kernels: Vec<Arc<Kernel>>,
}

pub enum Step {
    /// Where the call went to the driver.
    Call(Made),
    /// Where a call came back that had waited.
    Returned(u64),
    Note(Note),
    /// A callback told the program of this event, and whether its command had ended.
    Told {
        event: Object,
        ended: bool,
    },
    /// A callback told the program that some memory is no longer in use.
    Freed,
    /// No call from here on takes bytes from a read that has been noted as finished. Until now, one may have: it looked
    /// at its source while the read was under way, and went to the driver later.
    Lull,
}

impl Made {
    pub fn call(&self) -> Call<'_> {
        let exit = self.exit.as_ref().map(|values| Exit { end: 0, values: Values::new(values) });
        let (process, inputs) = (Process::default(), Values::new(&self.inputs));
        Call { function: self.function, process, thread: 0, start: 0, inputs, exit, kernels: &self.kernels }
    }

    pub fn input(&self, name: &str) -> Value<'_> {
        self.call().input(name)
    }

    pub fn has_failed(&self) -> bool {
        self.call().failed()
    }

    /// The process ended during the call.
    pub fn is_unfinished(&self) -> bool {
        self.exit.is_none()
    }

    pub fn kernel(&self) -> Option<&Arc<Kernel>> {
        self.kernels.first()
    }

    pub fn kernel_name(&self) -> &str {
        self.kernel().map_or("?", |kernel| &kernel.name)
    }

    /// The SVM or USM that it frees. A callback does that with calls of its own.
    pub fn freed(&self) -> Vec<u64> {
        match self.function.id {
            id::clSVMFree | id::clMemFreeINTEL | id::clMemBlockingFreeINTEL => {
                Vec::from_iter(self.call().inputs.at(1).number())
            }
            id::clEnqueueSVMFree if self.input("pfn_free_func") == Value::NULL => {
                self.input("svm_pointers").items().filter_map(Value::number).collect()
            }
            _ => Vec::new(),
        }
    }

    /// As in `call 12 (clFinish)` or `launch 3 (saxpy), call 12`.
    pub fn title(&self) -> String {
        match self.launch {
            Some(launch) => format!("launch {launch} ({}), call {}", plain(self.kernel_name()), self.number),
            None => format!("call {} ({})", self.number, self.function.name),
        }
    }

    /// As the log shows it, indented.
    pub fn line(&self) -> String {
        let (printer, mut line) = (Printer(LineOptions::default()), String::new());
        match self.is_unfinished() {
            true => printer.unfinished(&mut line, &self.call()),
            false => printer.returned(&mut line, &self.call()),
        }
        let first = line.lines().next().unwrap_or_default();
        let kept = &first[..first.floor_char_boundary(MAX_LINE)];
        format!("  {kept}{}", if kept.len() < first.len() { "…" } else { "" })
    }

    /// Such a call only learns something, so its place is where it returned.
    fn only_learns(&self) -> bool {
        self.function.classes.contains(&Class::Query) || self.function.id == id::clWaitForEvents
    }
}

#[derive(Default)]
struct Reader {
    /// A recording without data has no notes, and each of its calls counts as sent when it was entered.
    is_plain: bool,
    /// Each thread's calls that have not returned, with the place among the steps of those that were sent.
    open: HashMap<u32, Vec<(Made, Option<u64>)>>,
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
    awaits_lull: bool,
}

/// Gives `visit` each step of a process. `refuse` makes an error of what is wrong with the capture.
pub fn read<E>(
    recording: &mut Recording,
    process: usize,
    refuse: impl Fn(String) -> E,
    mut visit: impl FnMut(Step) -> Result<(), E>,
) -> Result<(), E> {
    let (sender, notes) = mpsc::channel();
    let mut reader = Reader { is_plain: recording.data(process).map_err(&refuse)?.is_none(), ..Reader::default() };
    let title = recording.processes[process].title();
    let damaged = |why: &str| refuse(format!("the capture of {title} is damaged or incomplete: {why}"));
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

impl Reader {
    fn note(&mut self, thread: u32, note: Option<Note>) -> Result<(), String> {
        self.place(thread, note.ok_or_else(|| format!("a note after call {} cannot be read", self.highest))?)?;
        if self.entering == 0 && std::mem::take(&mut self.awaits_lull) {
            self.steps.push_back(Some(Step::Lull));
        }
        Ok(())
    }

    fn place(&mut self, thread: u32, note: Note) -> Result<(), String> {
        if !note.is_of_a_call() {
            self.awaits_lull |= matches!(note, Note::Finished { .. });
            self.steps.push_back(Some(Step::Note(note)));
            return Ok(());
        }
        let open = self.open.get_mut(&thread).and_then(|open| open.last_mut());
        let (made, place) = open.ok_or_else(|| format!("a call after call {} is missing", self.highest))?;
        let Note::Sent { number, seal } = note else {
            made.notes.push(note);
            return Ok(());
        };
        if seal != note::seal(made.function.id, &made.inputs) || made.number != 0 || number == 0 {
            return Err(format!("call {number} is not as it was written"));
        }
        (made.number, self.sent, self.highest) = (number, self.sent + 1, self.highest.max(number));
        self.entering -= 1;
        if matches!(made.function.id, id::clEnqueueNDRangeKernel | id::clEnqueueTask) {
            self.launches += 1;
            made.launch = Some(self.launches);
        }
        if !made.only_learns() {
            *place = Some(self.given + self.steps.len() as u64);
            self.steps.push_back(None);
        }
        Ok(())
    }

    fn event(&mut self, what: What<'_>) -> Result<(), String> {
        match what {
            What::Entered(call) if call.function.id == notices::CHANGED.id => {
                let by = String::from_utf8_lossy(call.input("by").text().unwrap_or_default());
                let open = self.open.get(&call.thread).and_then(|open| open.last());
                let is_query = open.is_some_and(|(made, _)| made.function.classes.contains(&Class::Query));
                // A query is not made again, and the capture has what memory was filled with.
                if !is_query && by != "--fill-buffers" {
                    let reason = format!("{by} changed it, and the capture holds it as the program made it");
                    self.note(call.thread, Some(Note::Unfaithful { reason, fatal: false }))?;
                }
            }
            What::Entered(call) | What::Returned(call) | What::Unfinished(call) if is_notice(call.function) => {
                self.steps.extend(told(call).filter(|_| matches!(what, What::Entered(_))).map(Some));
            }
            What::Entered(call) => {
                let (function, inputs) = (call.function, call.inputs.as_bytes().into());
                let kernels = Vec::from_iter(call.kernel().cloned());
                let made = Made { number: 0, launch: None, function, notes: Vec::new(), inputs, exit: None, kernels };
                self.open.entry(call.thread).or_default().push((made, None));
                self.entering += 1;
                if self.is_plain {
                    let seal = note::seal(function.id, call.inputs.as_bytes());
                    self.note(call.thread, Some(Note::Sent { number: self.sent + 1, seal }))?;
                }
            }
            What::Returned(call) | What::Unfinished(call) => self.close(call)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, call: &Call<'_>) -> Result<(), String> {
        let open = self.open.get_mut(&call.thread).and_then(Vec::pop);
        let Some((mut made, place)) = open else { return Ok(()) };
        if self.open[&call.thread].is_empty() {
            self.open.remove(&call.thread);
        }
        made.exit = call.exit.map(|exit| exit.values.as_bytes().into());
        if made.number == 0 {
            self.unsent += 1;
            let stops = || Err(format!("it has no data from call {} ({}) on", self.highest + 1, call.function.name));
            return if made.is_unfinished() { Ok(()) } else { stops() };
        }
        let has_waited = made.function.id == id::clFinish || made.function.blocking_param().is_some();
        let returned = has_waited.then_some(Step::Returned(made.number));
        match place {
            Some(place) => self.steps[(place - self.given) as usize] = Some(Step::Call(made)),
            None => self.steps.push_back(Some(Step::Call(made))),
        }
        self.steps.extend(returned.map(Some));
        Ok(())
    }
}

fn is_notice(function: &Function) -> bool {
    usize::from(function.id) >= COUNT && notices::by_id(function.id.into()).is_some()
}

fn told(call: &Call<'_>) -> Option<Step> {
    if call.function.id == notices::EVENT_STATUS.id {
        let (event, status) = (call.inputs.at(0).object()?, call.inputs.at(1).number()?);
        return Some(Step::Told { event, ended: status as i32 <= 0 });
    }
    [notices::DESTRUCTOR.id, notices::SVM_FREE.id].contains(&call.function.id).then_some(Step::Freed)
}
