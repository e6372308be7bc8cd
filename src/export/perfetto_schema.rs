//! The few messages and fields of Perfetto's schema that clshim writes. A repeated field that gets one value at most is
//! declared as optional, which is the same in a file.

use prost::{Enumeration, Message};

#[derive(Message)]
pub struct Trace {
    #[prost(message, tag = "1")]
    pub packet: Option<Packet>,
}

#[derive(Message)]
pub struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, tag = "11")]
    pub track_event: Option<Event>,
    #[prost(message, tag = "60")]
    pub track_descriptor: Option<Descriptor>,
}

#[derive(Message)]
pub struct Descriptor {
    #[prost(uint64, tag = "1")]
    pub uuid: u64,
    #[prost(string)]
    pub name: String,
    #[prost(message)]
    pub process: Option<Process>,
    #[prost(message)]
    pub thread: Option<Thread>,
    #[prost(uint64, optional)]
    pub parent_uuid: Option<u64>,
    #[prost(message, tag = "8")]
    pub counter: Option<Counter>,
}

#[derive(Message)]
pub struct Process {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(string, tag = "6")]
    pub process_name: String,
}

#[derive(Message)]
pub struct Thread {
    #[prost(uint32, tag = "1")]
    pub pid: u32,
    #[prost(uint32)]
    pub tid: u32,
    #[prost(string, tag = "5")]
    pub thread_name: String,
}

#[derive(Message)]
pub struct Counter {
    #[prost(uint32, tag = "3")]
    unit: u32,
}

#[derive(Message)]
pub struct Event {
    #[prost(message, repeated, tag = "4")]
    pub debug_annotations: Vec<Annotation>,
    #[prost(enumeration = "EventType", tag = "9")]
    pub r#type: i32,
    #[prost(uint64, tag = "11")]
    pub track_uuid: u64,
    #[prost(string, tag = "22")]
    pub category: String,
    #[prost(string)]
    pub name: String,
    #[prost(uint64, optional, tag = "30")]
    pub counter_value: Option<u64>,
    #[prost(fixed64, optional, tag = "47")]
    pub flow_id: Option<u64>,
    #[prost(fixed64, optional)]
    pub terminating_flow_id: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum EventType {
    Unspecified = 0,
    SliceBegin = 1,
    SliceEnd = 2,
    Instant = 3,
    Counter = 4,
}

#[derive(Message)]
pub struct Annotation {
    #[prost(uint64, optional, tag = "3")]
    pub uint_value: Option<u64>,
    #[prost(string, tag = "6")]
    pub string_value: String,
    #[prost(string, tag = "10")]
    pub name: String,
}

impl Counter {
    pub const BYTES: Self = Self { unit: 3 };
}

impl Event {
    pub fn new(kind: EventType, track_uuid: u64) -> Self {
        Self { r#type: kind.into(), track_uuid, ..Self::default() }
    }

    pub fn at(self, timestamp: u64) -> Packet {
        Packet { timestamp: Some(timestamp), track_event: Some(self), ..Packet::default() }
    }
}

impl From<Descriptor> for Packet {
    fn from(descriptor: Descriptor) -> Self {
        Self { track_descriptor: Some(descriptor), ..Self::default() }
    }
}
