//! Chrome's trace event format, in its form of one JSON object.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use OpenCL::analysis::escape;

use super::timeline::{Item, Slice, Subject, Timeline, Track, TrackKind};

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    let (mut events, mut line) = (Events::default(), String::new());
    out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    timeline.read(|item| {
        events.text.clear();
        match item {
            Item::Track { track, kind: TrackKind::Process, name, .. } => events.name("process_name", track, name),
            Item::Track { kind: TrackKind::Memory, .. } => {}
            Item::Track { track, name, .. } => events.name("thread_name", track, name),
            Item::Slice(slice) => events.slice(slice, slice.line(&mut line)),
        }
        out.write_all(events.text.as_bytes())
    })?;
    let gaps = timeline.recording.caveats();
    writeln!(out, "\n],\"otherData\":{}}}", serde_json::json!({ "gaps": gaps }))
}

#[derive(Default)]
struct Events {
    /// Those that are not yet written.
    text: String,
    count: u64,
}

struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Events {
    /// Starts an event, and leaves its object open.
    fn begin(&mut self, phase: char, Track { pid, tid, .. }: Track, time: u64, name: &str) -> &mut String {
        let comma = if self.count > 0 { "," } else { "" };
        self.count += 1;
        _ = write!(self.text, "{comma}\n{{\"ph\":\"{phase}\",\"pid\":{pid},\"tid\":{tid},\"ts\":{}", Micros(time));
        self.text.push_str(r#","name":"#);
        escape::json(&mut self.text, name.as_bytes());
        &mut self.text
    }

    fn name(&mut self, key: &str, track: Track, name: &str) {
        let out = self.begin('M', track, 0, key);
        out.push_str(r#","args":{"name":"#);
        escape::json(out, name.as_bytes());
        out.push_str("}}");
    }

    fn slice(&mut self, slice: &Slice<'_>, line: &str) {
        let &Slice { track, start, end, subject, .. } = slice;
        let name = slice.name();
        _ = match subject {
            Subject::Memory(bytes) => write!(self.begin('C', track, start, &name), r#","args":{{"bytes":{bytes}}}"#),
            Subject::Marker(_) => write!(self.begin('i', track, start, &name), r#","s":"t""#),
            _ => write!(self.begin('X', track, start, &name), r#","dur":{}"#, Micros(end - start)),
        };
        _ = write!(self.text, r#","cat":"{}""#, slice.category());
        if !line.is_empty() {
            self.text.push_str(r#","args":{"call":"#);
            escape::json(&mut self.text, line.as_bytes());
            slice.figures().for_each(|(name, number)| _ = write!(self.text, r#","{name}":{number}"#));
            self.text.push('}');
        }
        self.text.push('}');

        if let Subject::Command { origin: Some((thread, queued)), .. } = subject {
            let id = self.count;
            _ = write!(self.begin('s', thread, queued, "enqueue"), r#","cat":"flow","id":{id}}}"#);
            _ = write!(self.begin('f', track, start, "enqueue"), r#","cat":"flow","id":{id},"bp":"e"}}"#);
        }
    }
}
