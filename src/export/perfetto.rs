//! Perfetto's own format: a `Trace` of `TrackDescriptor` and `TrackEvent` packets.

use std::io::{self, Write};

use OpenCL::api::Class;
use OpenCL::trace::Call;
use prost::Message;
use twox_hash::XxHash64;

use super::perfetto_schema::{self as schema, Annotation, Descriptor, Event, EventType, Packet};
use super::timeline::{Item, Slice, Subject, Timeline, Track, TrackKind};

/// The track that says what the trace lacks, since a trace is looked at without the command's messages.
const CAVEATS: u64 = u64::MAX;

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    let (mut bytes, mut line) = (Vec::new(), String::new());
    // Messages that follow each other merge, so a trace can be written one packet at a time.
    let mut write = |packet: Packet| {
        bytes.clear();
        schema::Trace { packet: Some(Packet { trusted_packet_sequence_id: 1, ..packet }) }.encode(&mut bytes)?;
        out.write_all(&bytes)
    };
    timeline.read(|item| match item {
        Item::Track { track, parent, kind, name } => write(descriptor(track, parent, kind, name).into()),
        Item::Slice(slice) => {
            let first = first_event(slice, slice.line(&mut line));
            let has_end = first.r#type() == EventType::SliceBegin;
            write(first.at(slice.start))?;
            if has_end { write(Event::new(EventType::SliceEnd, uuid(slice.track)).at(slice.end)) } else { Ok(()) }
        }
    })?;
    let caveats = timeline.recording.caveats();
    if !caveats.is_empty() {
        write(Descriptor { uuid: CAVEATS, name: "Calls may be missing".into(), ..Descriptor::default() }.into())?;
    }
    caveats.into_iter().try_for_each(|name| write(Event { name, ..Event::new(EventType::Instant, CAVEATS) }.at(0)))
}

/// Zero would mean no track.
fn uuid(track: Track) -> u64 {
    track.index as u64 + 1
}

fn descriptor(track: Track, parent: Option<Track>, kind: TrackKind, name: &str) -> Descriptor {
    let (Track { pid, tid, .. }, name) = (track, name.to_owned());
    let bare = Descriptor { uuid: uuid(track), parent_uuid: parent.map(uuid), ..Descriptor::default() };
    match kind {
        TrackKind::Process => Descriptor { process: Some(schema::Process { pid, process_name: name }), ..bare },
        TrackKind::Thread => Descriptor { thread: Some(schema::Thread { pid, tid, thread_name: name }), ..bare },
        TrackKind::Ranges | TrackKind::Queue => Descriptor { name, ..bare },
        TrackKind::Memory => Descriptor { name, counter: Some(schema::Counter::BYTES), ..bare },
    }
}

fn first_event(slice: &Slice<'_>, line: &str) -> Event {
    let new = |kind| Event::new(kind, uuid(slice.track));
    let mut event = match slice.subject {
        Subject::Memory(bytes) => {
            return Event { counter_value: Some(bytes.min(i64::MAX as u64)), ..new(EventType::Counter) };
        }
        Subject::Marker(_) => new(EventType::Instant),
        _ => new(EventType::SliceBegin),
    };
    (event.category, event.name) = (slice.category().into(), slice.name().into());
    let call =
        (!line.is_empty()).then(|| Annotation { name: "call".into(), string_value: line.into(), uint_value: None });
    let figure =
        |(name, number): (&str, _)| Annotation { name: name.into(), uint_value: Some(number), ..Default::default() };
    event.debug_annotations = call.into_iter().chain(slice.figures().map(figure)).collect();
    match slice.subject {
        // Whether its command was timed shows only later. A flow with one end draws nothing.
        Subject::Call(call) if call.function.is(Class::Enqueue) => event.flow_id = Some(flow(slice.track, call)),
        Subject::Command { command, origin: Some((track, _)), .. } => {
            event.terminating_flow_id = Some(flow(track, &command.call));
        }
        _ => {}
    }
    event
}

fn flow(thread: Track, enqueue: &Call<'_>) -> u64 {
    XxHash64::oneshot(0, [uuid(thread), enqueue.start].map(u64::to_le_bytes).as_flattened())
}
