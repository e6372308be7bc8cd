//! A finding with the frames of its stacks, written as text or as JSON.

use std::borrow::Cow;
use std::fmt::Write;

use super::finding::{Excerpt, Finding, Problem, Site};
use crate::analysis::escape;
use crate::trace::Frame;

/// The most frames of one stack that the text shows. JSON has them all.
const FRAMES_SHOWN: usize = 8;

#[derive(Clone, Debug)]
pub struct Report {
    pub id: u64,
    pub problem: Problem,
    pub is_note: bool,
    pub message: String,
    pub process: u32,
    pub places: Vec<Place>,
    pub excerpts: Vec<Excerpt>,
    pub details: String,
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub label: String,
    /// The OpenCL function.
    pub call: String,
    /// In a recording: nanoseconds since the run began.
    pub time: Option<u64>,
    /// The innermost first.
    pub frames: Vec<Frame>,
    /// The frames of installed libraries that the stack has beyond those. The text leaves them out.
    pub hidden: Vec<Frame>,
}

impl Report {
    /// `locate` gives a place its frames or its time.
    pub fn new(finding: Finding, process: u32, locate: impl Fn(Site) -> Place) -> Self {
        let id = finding.id();
        let Finding { problem, is_note, message, places, excerpts, details } = finding;
        let place = |(label, site): (Cow<'_, str>, Site)| Place {
            label: label.into(),
            call: site.function.name.into(),
            ..locate(site)
        };
        Self {
            id,
            problem,
            is_note,
            message,
            process,
            places: places.into_iter().map(place).collect(),
            excerpts,
            details,
        }
    }

    fn severity(&self) -> &'static str {
        if self.is_note { "note" } else { "error" }
    }

    pub fn write(&self, out: &mut String, json: bool, color: bool) {
        if json { self.json(out) } else { self.text(out, color) }
    }

    /// Writes how often the finding has occurred in total.
    pub fn write_repeats(&self, out: &mut String, json: bool, count: u64) {
        if json {
            let Self { id, process, .. } = self;
            _ = writeln!(out, r#"{{"type":"repeat","id":"{id:016x}","pid":{process},"count":{count}}}"#);
        } else {
            _ = write!(out, "{count} times: {}[{}]: ", self.severity(), self.problem.name());
            escape::plain(out, self.message.as_bytes());
            out.push('\n');
        }
    }

    fn text(&self, out: &mut String, color: bool) {
        let (paint, reset) = match (color, self.is_note) {
            (false, _) => ("", ""),
            (true, false) => ("\x1b[1;31m", "\x1b[0m"),
            (true, true) => ("\x1b[1;36m", "\x1b[0m"),
        };
        _ = write!(out, "{paint}{}[{}]{reset}: ", self.severity(), self.problem.name());
        escape::plain(out, self.message.as_bytes());
        out.push('\n');
        if self.excerpts.is_empty() {
            let width = self.places.iter().map(|place| place.label.len()).max().unwrap_or(0) + " at ".len();
            self.places.iter().for_each(|place| place.write_text(out, width));
            return self.write_details(out);
        }
        self.excerpts.iter().for_each(|excerpt| excerpt.write_text(out, paint, reset));
        self.write_details(out);
        self.places.iter().for_each(|place| place.write_text(out, place.label.len() + " at ".len()));
    }

    fn write_details(&self, out: &mut String) {
        for line in self.details.lines() {
            out.push_str("  ");
            escape::plain(out, line.as_bytes());
            out.push('\n');
        }
    }

    fn json(&self, out: &mut String) {
        let Self { id, process, .. } = self;
        let (severity, kind) = (self.severity(), self.problem.name());
        _ = write!(out, r#"{{"type":"{severity}","kind":"{kind}","id":"{id:016x}","pid":{process}"#);
        member(out, ",\"message\":", Some(&self.message));
        out.push_str(",\"places\":[");
        for (index, place) in self.places.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            place.write_json(out);
        }
        out.push(']');
        for (index, excerpt) in self.excerpts.iter().enumerate() {
            out.push_str(if index == 0 { ",\"source\":[" } else { "," });
            excerpt.write_json(out);
        }
        out.push_str(if self.excerpts.is_empty() { "" } else { "]" });
        member(out, ",\"details\":", Some(&self.details).filter(|details| !details.is_empty()));
        out.push_str("}\n");
    }
}

fn member(out: &mut String, start: &str, text: Option<&String>) {
    if let Some(text) = text {
        out.push_str(start);
        escape::json(out, text.as_bytes());
    }
}

impl Excerpt {
    fn write_text(&self, out: &mut String, paint: &str, reset: &str) {
        let [file, before, marked, after] = [&self.file, &self.before, &self.marked, &self.after].map(|text| {
            let mut plain = String::new();
            escape::plain(&mut plain, text.replace('\t', "    ").as_bytes());
            plain
        });
        let (Self { line, column, .. }, margin) = (self, " ".repeat(self.line.to_string().len()));
        let (indent, carets) = (" ".repeat(before.chars().count()), "^".repeat(marked.chars().count()));
        _ = writeln!(out, " {margin}--> {file}:{line}:{column}\n {margin} |\n {line} | {before}{marked}{after}");
        _ = writeln!(out, " {margin} | {indent}{paint}{carets}{reset}");
    }

    fn write_json(&self, out: &mut String) {
        member(out, "{\"file\":", Some(&self.file));
        _ = write!(out, ",\"line\":{},\"column\":{}", self.line, self.column);
        member(out, ",\"before\":", Some(&self.before));
        member(out, ",\"text\":", Some(&self.marked));
        member(out, ",\"after\":", Some(&self.after));
        out.push('}');
    }
}

impl Place {
    /// Its label takes `width` columns.
    pub fn write_text(&self, out: &mut String, width: usize) {
        let mut label = format!("{} at", self.label);
        for line in self.lines() {
            escape::plain(out, format!("  {:width$} {line}", std::mem::take(&mut label)).as_bytes());
            out.push('\n');
        }
    }

    pub fn write_json(&self, out: &mut String) {
        member(out, "{\"label\":", Some(&self.label));
        member(out, ",\"call\":", Some(&self.call));
        self.time.inspect(|time| _ = write!(out, ",\"time_ns\":{time}"));
        write_frames(out, "stack", &self.frames);
        if !self.hidden.is_empty() {
            write_frames(out, "hidden", &self.hidden);
        }
        out.push('}');
    }

    fn lines(&self) -> Vec<String> {
        match self.time {
            Some(time) => vec![format!("{}, {:.6} s into the run", self.call, time as f64 / 1e9)],
            None if self.frames.is_empty() => vec![self.call.clone()],
            None => {
                let first = self.frames.iter().position(Frame::is_script).unwrap_or(0);
                // Native frames must leave room for the script's. Without the command, they have no names.
                let named = self.frames[..first].iter().filter(|frame| frame.function.is_some());
                let mut lines: Vec<_> = named.map(Frame::line).take(FRAMES_SHOWN / 2 + 1).collect();
                lines.iter_mut().skip(FRAMES_SHOWN / 2).for_each(|line| *line = "...".into());
                lines.into_iter().chain(self.frames[first..].iter().map(Frame::line)).take(FRAMES_SHOWN).collect()
            }
        }
    }
}

fn write_frames(out: &mut String, key: &str, frames: &[Frame]) {
    _ = write!(out, ",\"{key}\":[");
    for (index, frame) in frames.iter().enumerate() {
        member(out, if index == 0 { "{\"module\":" } else { ",{\"module\":" }, Some(&frame.module));
        _ = write!(out, ",\"offset\":{}", frame.offset);
        member(out, ",\"function\":", frame.function.as_ref());
        member(out, ",\"file\":", frame.file.as_ref());
        frame.line.inspect(|line| _ = write!(out, ",\"line\":{line}"));
        out.push('}');
    }
    out.push(']');
}
