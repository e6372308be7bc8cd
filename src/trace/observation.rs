//! What a profile records for its advice, because the calls alone do not tell it.

use super::{Object, Value, Values, Writer};
use crate::api::Kind;

/// A transfer of at most this many bytes costs about as much as an empty one.
pub const TINY_TRANSFER: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    pub thread: u32,
    /// When the call that it is about began. That call has returned.
    pub call: u64,
    /// When clshim began to find it out, and how long that took. The time lies in no call.
    pub start: u64,
    pub duration: u64,
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Of the bytes that a transfer moved, or of a program's binary. Only one process's digests can be compared.
    Digest(u64),
    SlowDevice(SlowDevice),
    /// Of a new queue.
    TimingCost(Object, TimingCost),
}

/// The nanoseconds by which timing delays a command that is waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimingCost {
    pub without_event: u64,
    /// If the program asks for an event, it pays for that without clshim too.
    pub with_event: u64,
}

/// A queue's device, if it is a simulator, or a CPU in a machine that has a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlowDevice {
    pub device: Object,
    pub name: String,
    pub is_simulator: bool,
    /// The name of the best other device. It is empty if a simulator is all there is.
    pub better: String,
}

impl Observation {
    /// The values of a record that is made at `now`.
    pub fn encode(&self, now: u64) -> Writer {
        let mut out = Writer::default();
        [now.wrapping_sub(self.call), now.wrapping_sub(self.start), self.duration]
            .into_iter()
            .for_each(|number| out.number(number));
        match &self.fact {
            Fact::Digest(digest) => out.number(*digest),
            Fact::TimingCost(queue, cost) => {
                out.object(*queue);
                [cost.without_event, cost.with_event].into_iter().for_each(|number| out.number(number));
            }
            Fact::SlowDevice(slow) => {
                out.object(slow.device);
                out.number(slow.is_simulator.into());
                [&slow.name, &slow.better].into_iter().for_each(|name| out.text(name.as_bytes()));
            }
        }
        out
    }

    pub fn decode(mut values: Values<'_>, thread: u32, now: u64) -> Option<Self> {
        let mut earlier = || now.checked_sub(values.number()?);
        let (call, start, duration) = (earlier()?, earlier()?, values.number()?);
        let fact = match values.next()? {
            Value::Object(queue) if queue.kind == Kind::Queue => {
                Fact::TimingCost(queue, TimingCost { without_event: values.number()?, with_event: values.number()? })
            }
            Value::Object(device) => {
                let is_simulator = values.number()? != 0;
                let mut name = || Some(String::from_utf8_lossy(values.next()?.text()?).into_owned());
                Fact::SlowDevice(SlowDevice { device, is_simulator, name: name()?, better: name()? })
            }
            other => Fact::Digest(other.number()?),
        };
        Some(Self { thread, call, start, duration, fact })
    }
}
