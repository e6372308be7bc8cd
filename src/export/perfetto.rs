//! Perfetto's own format: a `Trace` of `TrackDescriptor` and `TrackEvent` packets.

use std::io::{self, Write};

use OpenCL::api::Class;
use OpenCL::trace::Call;
use twox_hash::XxHash64;

use super::protobuf::Message;
use super::timeline::{Item, Slice, Subject, Timeline, Track, TrackKind};

// The numbers of fields and constants in Perfetto's schema, by message.
mod trace {
    pub const PACKET: u32 = 1;
}

mod packet {
    pub const TIMESTAMP: u32 = 8;
    pub const TRUSTED_PACKET_SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const TRACK_DESCRIPTOR: u32 = 60;
}

mod descriptor {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT_UUID: u32 = 5;
    pub const COUNTER: u32 = 8;
}

/// `ProcessDescriptor` and `ThreadDescriptor`.
mod task {
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const THREAD_NAME: u32 = 5;
    pub const PROCESS_NAME: u32 = 6;
}

mod counter {
    pub const UNIT: u32 = 3;
    pub const UNIT_SIZE_BYTES: u64 = 3;
}

mod event {
    pub const DEBUG_ANNOTATIONS: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const TRACK_UUID: u32 = 11;
    pub const CATEGORIES: u32 = 22;
    pub const NAME: u32 = 23;
    pub const COUNTER_VALUE: u32 = 30;
    pub const FLOW_IDS: u32 = 47;
    pub const TERMINATING_FLOW_IDS: u32 = 48;

    pub const TYPE_SLICE_BEGIN: u64 = 1;
    pub const TYPE_SLICE_END: u64 = 2;
    pub const TYPE_INSTANT: u64 = 3;
    pub const TYPE_COUNTER: u64 = 4;
}

mod annotation {
    pub const UINT_VALUE: u32 = 3;
    pub const STRING_VALUE: u32 = 6;
    pub const NAME: u32 = 10;
}

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    let (mut packets, mut line) = (Message::default(), String::new());
    timeline.read(|item| {
        packets.0.clear();
        match item {
            Item::Track { track, parent, kind, name } => add_packet(&mut packets, |packet| {
                packet.nested(packet::TRACK_DESCRIPTOR, |descriptor| describe(descriptor, track, parent, kind, name));
            }),
            Item::Slice(slice) => add_slice(&mut packets, slice, slice.line(&mut line)),
        }
        out.write_all(&packets.0)
    })?;
    packets.0.clear();
    add_caveats(&mut packets, &timeline.recording.caveats());
    out.write_all(&packets.0)
}

/// A trace is looked at without the command's messages, so it gets a track that says what it lacks.
fn add_caveats(packets: &mut Message, caveats: &[String]) {
    const UUID: u64 = u64::MAX;
    if !caveats.is_empty() {
        add_packet(packets, |packet| {
            packet.nested(packet::TRACK_DESCRIPTOR, |descriptor| {
                descriptor.number(descriptor::UUID, UUID);
                descriptor.text(descriptor::NAME, "Calls may be missing");
            });
        });
    }
    for caveat in caveats {
        add_packet(packets, |packet| {
            packet.number(packet::TIMESTAMP, 0);
            packet.nested(packet::TRACK_EVENT, |event| {
                event.number(event::TYPE, event::TYPE_INSTANT);
                event.number(event::TRACK_UUID, UUID);
                event.text(event::NAME, caveat);
            });
        });
    }
}

fn add_packet(packets: &mut Message, fill: impl FnOnce(&mut Message)) {
    packets.nested(trace::PACKET, |packet| {
        packet.number(packet::TRUSTED_PACKET_SEQUENCE_ID, 1);
        fill(packet);
    });
}

/// 0 would mean no track.
fn uuid(track: Track) -> u64 {
    track.index as u64 + 1
}

fn describe(descriptor: &mut Message, track: Track, parent: Option<Track>, kind: TrackKind, name: &str) {
    descriptor.number(descriptor::UUID, uuid(track));
    if let Some(parent) = parent {
        descriptor.number(descriptor::PARENT_UUID, uuid(parent));
    }
    match kind {
        TrackKind::Process => descriptor.nested(descriptor::PROCESS, |process| {
            process.number(task::PID, track.pid.into());
            process.text(task::PROCESS_NAME, name);
        }),
        TrackKind::Thread => descriptor.nested(descriptor::THREAD, |thread| {
            thread.number(task::PID, track.pid.into());
            thread.number(task::TID, track.tid.into());
            thread.text(task::THREAD_NAME, name);
        }),
        TrackKind::Ranges | TrackKind::Queue => descriptor.text(descriptor::NAME, name),
        TrackKind::Memory => {
            descriptor.text(descriptor::NAME, name);
            descriptor.nested(descriptor::COUNTER, |counter| counter.number(counter::UNIT, counter::UNIT_SIZE_BYTES));
        }
    }
}

fn add_slice(packets: &mut Message, slice: &Slice<'_>, line: &str) {
    let mut add_event = |time, kind, fill: &dyn Fn(&mut Message)| {
        add_packet(packets, |packet| {
            packet.number(packet::TIMESTAMP, time);
            packet.nested(packet::TRACK_EVENT, |event| {
                event.number(event::TYPE, kind);
                event.number(event::TRACK_UUID, uuid(slice.track));
                fill(event);
            });
        });
    };
    match slice.subject {
        Subject::Memory(bytes) => add_event(slice.start, event::TYPE_COUNTER, &|event| {
            event.number(event::COUNTER_VALUE, bytes.min(i64::MAX as u64));
        }),
        Subject::Marker(_) => add_event(slice.start, event::TYPE_INSTANT, &|event| explain(event, slice, line)),
        _ => {
            add_event(slice.start, event::TYPE_SLICE_BEGIN, &|event| explain(event, slice, line));
            add_event(slice.end, event::TYPE_SLICE_END, &|_| {});
        }
    }
}

fn explain(event: &mut Message, slice: &Slice<'_>, line: &str) {
    event.text(event::CATEGORIES, slice.category());
    event.text(event::NAME, &slice.name());
    if !line.is_empty() {
        event.nested(event::DEBUG_ANNOTATIONS, |annotation| {
            annotation.text(annotation::NAME, "call");
            annotation.text(annotation::STRING_VALUE, line);
        });
    }
    for (name, number) in slice.figures() {
        event.nested(event::DEBUG_ANNOTATIONS, |annotation| {
            annotation.text(annotation::NAME, name);
            annotation.number(annotation::UINT_VALUE, number);
        });
    }
    match slice.subject {
        // Whether its command was timed shows only later. A flow with one end draws nothing.
        Subject::Call(call) if call.function.classes.contains(&Class::Enqueue) => {
            event.fixed64(event::FLOW_IDS, flow(slice.track, call));
        }
        Subject::Command { command, origin: Some((track, _)), .. } => {
            event.fixed64(event::TERMINATING_FLOW_IDS, flow(track, &command.call));
        }
        _ => {}
    }
}

fn flow(thread: Track, enqueue: &Call<'_>) -> u64 {
    XxHash64::oneshot(0, [uuid(thread), enqueue.start].map(u64::to_le_bytes).as_flattened())
}
