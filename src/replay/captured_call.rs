//! One call of a capture, with its notes.

use std::sync::Arc;

use OpenCL::analysis::{LineOptions, Printer};
use OpenCL::api::{Function, ParamName};
use OpenCL::trace::note::Note;
use OpenCL::trace::{Call, Exit, Kernel, KernelArgument, Process, Value, Values};

use crate::display::printable::plain;
use crate::recording::Data;

/// A longer line is cut in messages.
const MAX_LINE: usize = 300;

pub struct CapturedCall {
    pub number: u64,
    /// How many launches the process had made up to and with this one, if it is one.
    pub launch: Option<u64>,
    /// Whether clshim has written it into a window, to make an older object as it was.
    pub is_earlier_state: bool,
    pub function: &'static Function,
    pub notes: Vec<Note>,
    pub(super) inputs: Vec<u8>,
    /// The same, with the values that the record lacks or has cut.
    whole_inputs: Option<Vec<u8>>,
    exit: Option<Vec<u8>>,
    kernels: Vec<Arc<Kernel>>,
}

impl CapturedCall {
    pub(super) fn entered(call: &Call<'_>, is_earlier_state: bool) -> Self {
        let (function, inputs) = (call.function, call.inputs.as_bytes().into());
        let kernels = Vec::from_iter(call.kernel().cloned());
        Self {
            number: 0,
            launch: None,
            is_earlier_state,
            function,
            notes: Vec::new(),
            inputs,
            whole_inputs: None,
            exit: None,
            kernels,
        }
    }

    pub(super) fn set_exit(&mut self, call: &Call<'_>) {
        self.exit = call.exit.map(|exit| exit.values.as_bytes().into());
        self.kernels.extend(call.created().filter_map(|kernel| call.describe(kernel).cloned()));
    }

    /// Reads the inputs that are in the data file, so that [`Self::call`] has them.
    pub fn load_long_inputs(&mut self, data: &Data) -> Result<(), String> {
        let noted = |index: usize| {
            self.notes.iter().find_map(|note| match note {
                Note::Input { param, value } if *param == index as u64 => Some(value),
                _ => None,
            })
        };
        if self.notes.iter().any(|note| matches!(note, Note::Input { .. })) {
            let mut inputs = Values::new(&self.inputs);
            let values = std::iter::from_fn(|| inputs.next_encoded()).enumerate();
            let whole =
                values.map(|(index, (_, recorded))| noted(index).map_or(Ok(recorded.into()), |it| data.whole(it)));
            self.whole_inputs = Some(whole.collect::<Result<Vec<_>, _>>()?.concat());
        }
        Ok(())
    }

    pub fn call(&self) -> Call<'_> {
        let exit = self.exit.as_ref().map(|values| Exit { end: 0, values: Values::new(values) });
        let (process, inputs) = (Process::default(), Values::new(self.whole_inputs.as_ref().unwrap_or(&self.inputs)));
        Call { function: self.function, process, thread: 0, start: 0, inputs, exit, kernels: &self.kernels }
    }

    pub fn input(&self, name: ParamName) -> Value<'_> {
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

    /// The declaration of an argument of its kernel, if the driver told it.
    pub fn argument(&self, index: u64) -> Option<&KernelArgument> {
        self.kernel()?.arguments.get(usize::try_from(index).ok()?)
    }

    /// Empty if it is not known.
    pub fn argument_type(&self, index: u64) -> &str {
        self.argument(index).map_or("", |declared| &declared.type_name)
    }

    /// Whether a note will say when its command has finished.
    pub fn is_awaited(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, Note::Awaited { .. }))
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
        let call = Call { inputs: Values::new(&self.inputs), ..self.call() };
        match self.is_unfinished() {
            true => printer.unfinished(&mut line, &call),
            false => printer.returned(&mut line, &call),
        }
        let first = line.lines().next().unwrap_or_default();
        let kept = &first[..first.floor_char_boundary(MAX_LINE)];
        format!("  {kept}{}", if kept.len() < first.len() { "…" } else { "" })
    }
}
