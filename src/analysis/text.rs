//! The text log's lines.

use std::fmt::{self, Write};

use super::escape;
use super::line::{LineOptions, Phase};
use super::render::{self, Style};
use crate::api::{Len, ParamIndex, Returns, Role, Type, param};
use crate::trace::{Call, Object, Value};

/// How much of each source string a line shows.
const SOURCE_BYTES: usize = 200;

const BOLD: &str = "\x1b[1m";
const DIM: &str = "\x1b[2m";
const RED: &str = "\x1b[1;31m";
const GREEN: &str = "\x1b[32m";
const CYAN: &str = "\x1b[36m";
const RESET: &str = "\x1b[0m";

struct Line<'a> {
    out: &'a mut String,
    call: &'a Call<'a>,
    color: bool,
}

pub fn line(out: &mut String, call: &Call<'_>, phase: Phase, options: &LineOptions) {
    let mut line = Line { out, call, color: options.color };
    if options.times {
        line.colored(DIM, |line| time_of_day(line.out, call.unix_start()));
    }
    if options.threads {
        line.colored(DIM, |line| _ = write!(line.out, "[{}:{}] ", call.process.id, call.thread));
    }
    if let Some(number) = options.launch {
        line.colored(DIM, |line| _ = write!(line.out, "launch {number}: "));
    }
    if let Phase::Command { .. } = phase {
        line.colored(DIM, |line| line.out.push_str("device: "));
    }
    line.colored(BOLD, |line| line.out.push_str(call.function.name));
    line.inputs();
    match phase {
        Phase::Entry => line.out.push_str(" ..."),
        Phase::Unfinished => line.colored(RED, |line| line.out.push_str(" = ? (did not return)")),
        Phase::Callback => line.build_logs(),
        Phase::Marker => {}
        Phase::Command { times, .. } => {
            let (waited, ran) = (Micros(times.start - times.queued), Micros(times.end - times.start));
            _ = write!(line.out, " waited {waited}, ran {ran}");
        }
        Phase::Return => {
            line.outputs();
            line.result();
            if let Some(ns) = call.duration().filter(|_| options.times) {
                line.colored(DIM, |line| _ = write!(line.out, " <{}>", Micros(ns)));
            }
            line.build_logs();
        }
    }
    line.out.push('\n');
}

struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03} us", self.0 / 1000, self.0 % 1000)
    }
}

fn time_of_day(out: &mut String, unix_ns: u64) {
    let (seconds, micros) = (unix_ns / 1_000_000_000, unix_ns / 1000 % 1_000_000);
    _ = write!(out, "{:02}:{:02}:{:02}.{micros:06} ", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

impl Line<'_> {
    fn colored(&mut self, color: &str, write: impl FnOnce(&mut Self)) {
        if !self.color {
            return write(self);
        }
        self.out.push_str(color);
        write(self);
        self.out.push_str(RESET);
    }

    fn label(&mut self, index: usize) {
        let label = self.call.function.params[index].label;
        if !label.is_empty() {
            self.out.extend([label, "="]);
        }
    }

    fn inputs(&mut self) {
        let call = self.call;
        let params = call.function.params.iter().zip(call.inputs).enumerate();
        let shown = params.filter(|(index, (param, value))| match param.role {
            Role::Count => *value != Value::NULL && !is_count_redundant(call, *index),
            Role::Errcode => false,
            _ => !(param.role.is_output() || param.optional && *value == Value::NULL || is_lengths(call, *index)),
        });
        self.list(['(', ')'], shown, |line, (index, (param, value))| {
            line.label(index);
            render::input(line, call, index, value);
            if let Some(argument) = Some(call).filter(|_| param.id == param::arg_index).and_then(Call::kernel_argument)
            {
                line.out.push(' ');
                line.text(argument.declaration().as_bytes());
            }
        });
    }

    fn outputs(&mut self) {
        let call = self.call;
        let mut separator = " -> ";
        for (index, _, value) in call.outputs() {
            if value != Value::Absent && !is_total_redundant(call, index, value) {
                self.out.push_str(std::mem::replace(&mut separator, ", "));
                self.label(index);
                render::output(self, call, index, value);
            }
        }
    }

    fn result(&mut self) {
        let (result, status) = (self.call.result(), self.call.status().unwrap_or(0));
        if self.call.function.returns == Returns::Nothing {
            return;
        }
        self.out.push_str(" =");
        if result != Value::Absent && (result != Value::NULL || status == 0) {
            self.out.push(' ');
            render::typed(self, &Type::Address, result);
        }
        if result == Value::Absent || status != 0 {
            self.out.push(' ');
            self.colored(if status == 0 { GREEN } else { RED }, |line| render::status(line.out, status));
        }
    }

    /// Every line of a log starts with a bar, so that none can be mistaken for a call.
    fn build_logs(&mut self) {
        for (device, log) in self.call.build_logs() {
            self.out.push_str("\n  build log of ");
            render::typed(self, &Type::Address, device);
            self.out.push(':');
            for row in log.text().unwrap_or_default().trim_ascii_end().split(|&byte| byte == b'\n') {
                self.out.push_str("\n  | ");
                escape::plain(self.out, row.trim_ascii_end());
            }
            if let Value::Cut { total, .. } = log {
                _ = write!(self.out, "\n  ... ({total} bytes)");
            }
        }
    }
}

/// Whether the line shows the count at `index` anyway, as the length of what it counts.
fn is_count_redundant(call: &Call<'_>, index: usize) -> bool {
    let is_it = |count: ParamIndex| usize::from(count) == index;
    call.function.params.iter().zip(call.inputs).any(|(param, value)| match param.role {
        Role::Array { len: Len::Param { index: count, .. }, .. } | Role::Strings { count, .. } => {
            is_it(count) && matches!(value.kept(), Value::List(_))
        }
        Role::Array { len: Len::SizesIn(size), .. } => is_it(size) && call.status() == Some(0),
        Role::Bytes { size } | Role::Argument { size } | Role::Keyed { size: Some(size), .. } => {
            is_it(size) && value != Value::NULL
        }
        // The size of an output buffer matters only when it may be why the call failed.
        Role::OutArray { len: Len::Param { index: size, .. }, .. } | Role::Answer { size, .. } => {
            is_it(size) && call.status() != Some(crate::api::cl::CL_INVALID_VALUE)
        }
        _ => false,
    })
}

/// Whether the parameter at `index` holds the lengths of strings that the line shows.
fn is_lengths(call: &Call<'_>, index: usize) -> bool {
    let gives = |role: &Role| matches!(role, Role::Strings { lengths: Some(at), .. } if usize::from(*at) == index);
    call.function.params.iter().any(|param| gives(&param.role))
}

/// Whether the output at `index` is only the size of another one that the line shows whole.
fn is_total_redundant(call: &Call<'_>, index: usize, total: Value<'_>) -> bool {
    call.outputs().any(|(_, param, value)| match param.role {
        _ if value == Value::Absent => false,
        Role::Answer { size_ret, .. } => usize::from(size_ret) == index,
        Role::OutArray { count: Some(count), .. } => {
            usize::from(count) == index && total == Value::Number(value.items().count() as u64)
        }
        _ => false,
    })
}

impl Style for Line<'_> {
    const NULL: &'static str = "NULL";
    const COMMA: &'static str = ", ";
    const QUOTE: &'static str = "";

    fn out(&mut self) -> &mut String {
        self.out
    }

    fn object(&mut self, object: Object) {
        self.colored(CYAN, |line| _ = write!(line.out, "{object}"));
        if let Some(kernel) = self.call.describe(object) {
            self.out.push(' ');
            self.text(kernel.name.as_bytes());
        }
    }

    fn text(&mut self, text: &[u8]) {
        escape::quoted(self.out, text);
    }

    fn key(&mut self, key: impl FnOnce(&mut String)) {
        key(self.out);
        self.out.push('=');
    }

    fn truncated(&mut self, total: u64, unit: &str, start: impl FnOnce(&mut Self)) {
        start(self);
        _ = write!(self.out, "... ({total} {unit})");
    }

    fn source(&mut self, source: Value<'_>) {
        let Some(text) = source.text().filter(|text| text.len() > SOURCE_BYTES) else {
            return render::typed(self, &Type::Text, source);
        };
        let total = if let Value::Cut { total, .. } = source { total } else { text.len() as u64 };
        let is_continuation = |&end: &usize| text[end] & 0xC0 == 0x80;
        let end = (SOURCE_BYTES - 3..=SOURCE_BYTES).rfind(|end| !is_continuation(end)).unwrap_or(SOURCE_BYTES);
        self.truncated(total, "bytes", |line| line.text(&text[..end]));
    }
}
