//! Chrome's trace event format, in its form of one JSON object.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use super::timeline::{Item, Subject, Timeline, Track, TrackKind};

#[derive(Serialize)]
struct Event<'a> {
    ph: char,
    pid: u32,
    tid: u32,
    ts: Box<RawValue>,
    name: &'a str,
    #[serde(flatten)]
    details: Details<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'a> {
    Metadata { args: BTreeMap<&'static str, &'a str> },
    Counter { cat: &'a str, args: BTreeMap<&'static str, u64> },
    Instant { s: char, cat: &'a str, args: Args<'a> },
    Complete { dur: Box<RawValue>, cat: &'a str, args: Args<'a> },
    FlowStart { cat: &'a str, id: u64 },
    FlowEnd { cat: &'a str, id: u64, bp: char },
}

#[derive(Serialize)]
struct Args<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    call: &'a str,
    #[serde(flatten)]
    figures: BTreeMap<&'static str, u64>,
}

/// The format counts microseconds. As floating-point numbers they would be rounded, and slices would no longer nest.
fn micros(nanoseconds: u64) -> Box<RawValue> {
    RawValue::from_string(format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000)).expect("it is a number")
}

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    let (mut text, mut line, mut flows) = (br#"{"displayTimeUnit":"ns","traceEvents":["#.to_vec(), String::new(), 0);
    let mut separator = "\n";
    let mut write = |ph, Track { pid, tid, .. }, time, name: &str, details: Details<'_>| {
        text.extend(std::mem::replace(&mut separator, ",\n").bytes());
        serde_json::to_writer(&mut text, &Event { ph, pid, tid, ts: micros(time), name, details })?;
        out.write_all(&text).map(|()| text.clear())
    };
    timeline.read(|item| match item {
        Item::Track { kind: TrackKind::Memory, .. } => Ok(()),
        Item::Track { track, kind, name, .. } => {
            let key = if kind == TrackKind::Process { "process_name" } else { "thread_name" };
            write('M', track, 0, key, Details::Metadata { args: [("name", name)].into() })
        }
        Item::Slice(slice) => {
            let (cat, args) =
                (slice.category(), Args { call: slice.line(&mut line), figures: slice.figures().collect() });
            let (phase, details) = match slice.subject {
                Subject::Memory(bytes) => ('C', Details::Counter { cat, args: [("bytes", bytes)].into() }),
                Subject::Marker(_) => ('i', Details::Instant { s: 't', cat, args }),
                _ => ('X', Details::Complete { dur: micros(slice.end - slice.start), cat, args }),
            };
            write(phase, slice.track, slice.start, &slice.name(), details)?;
            let Subject::Command { origin: Some((thread, queued)), .. } = slice.subject else { return Ok(()) };
            flows += 1;
            write('s', thread, queued, "enqueue", Details::FlowStart { cat: "flow", id: flows })?;
            write('f', slice.track, slice.start, "enqueue", Details::FlowEnd { cat: "flow", id: flows, bp: 'e' })
        }
    })?;
    out.write_all(&text)?;
    writeln!(out, "\n],\"otherData\":{}}}", serde_json::json!({ "gaps": timeline.recording.caveats() }))
}
