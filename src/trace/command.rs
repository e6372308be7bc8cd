//! A command's times on its device.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Call, Kernel, Kernels, Object, Process, Values, Writer};
use crate::api::{FunctionId, notices};

/// Nanoseconds on the process's monotonic clock, each no earlier than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceTimes {
    pub queued: u64,
    pub submitted: u64,
    pub start: u64,
    pub end: u64,
}

/// What a device's clock was found to be, or why it gives no times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceClock {
    #[default]
    Nanoseconds,
    /// It counts ticks of this length, which were converted.
    Ticks {
        femtoseconds: u64,
    },
    NoEvents,
    NoProfiling,
    Stopped,
    Unsteady,
}

impl DeviceClock {
    /// The nanoseconds in one tick. `None` if the device's commands are not timed.
    pub fn tick(self) -> Option<f64> {
        match self {
            Self::Nanoseconds => Some(1.0),
            Self::Ticks { femtoseconds } => Some(femtoseconds as f64 / 1e6),
            _ => None,
        }
    }

    /// The warning about the clock of the device of this name, if it needs one.
    pub fn remark(self, device: &str) -> Option<String> {
        let reason = match self {
            Self::Nanoseconds => return None,
            Self::Ticks { .. } => {
                let tick = self.tick()?;
                return Some(format!(
                    "The clock of \"{device}\" counts ticks of {tick:.3} ns, so its times were converted to nanoseconds."
                ));
            }
            Self::NoEvents => "its driver has no events",
            Self::NoProfiling => "it does not support profiling",
            Self::Stopped => "its driver reports the same time for every command",
            Self::Unsteady => "its clock does not advance at a steady rate",
        };
        Some(format!("The device \"{device}\" gives no times, because {reason}."))
    }

    /// The values of the record of a device that has this clock.
    pub fn encode(self, device: Object, name: &str) -> Writer {
        let mut out = Writer::default();
        out.object(device);
        out.text(name.as_bytes());
        let numbers = match self {
            Self::Nanoseconds => [0, 0],
            Self::Ticks { femtoseconds } => [1, femtoseconds],
            Self::NoEvents => [2, 0],
            Self::NoProfiling => [3, 0],
            Self::Stopped => [4, 0],
            Self::Unsteady => [5, 0],
        };
        numbers.into_iter().for_each(|number| out.number(number));
        out
    }

    /// Takes the values of a device's record. Format 1 has none for the clock.
    pub fn decode(record: Values<'_>) -> Self {
        match [2, 3].map(|index| record.at(index).number()) {
            [Some(1), Some(femtoseconds)] => Self::Ticks { femtoseconds },
            [Some(2), _] => Self::NoEvents,
            [Some(3), _] => Self::NoProfiling,
            [Some(4), _] => Self::Stopped,
            [Some(5), _] => Self::Unsteady,
            _ => Self::Nanoseconds,
        }
    }
}

/// A command with its device times. Its record repeats the call that queued it, which a ring may have dropped by then.
#[derive(Clone, Copy)]
pub struct Command<'a> {
    /// The call that queued it, without its exit. `thread` and `start` tell it from every other call.
    pub call: Call<'a>,
    pub queue: Object,
    pub times: DeviceTimes,
    /// How many commands it stands for: 1, unless timing was sampled.
    pub weight: u64,
}

/// A call's encoded values. Allocating for each command would slow down the driver's own allocations too.
pub type Inputs = SmallVec<[u8; 32]>;

/// The call that queued a command, kept until the command's times are known.
#[derive(Clone, Debug)]
pub struct Enqueue {
    pub function: FunctionId,
    pub thread: u32,
    pub start: u64,
    pub queue: Object,
    pub inputs: Inputs,
    /// The kernel that it launches, which may be released before it has run.
    pub kernel: Option<Arc<Kernel>>,
}

impl Enqueue {
    /// The values of a command's record that is made at `now`.
    pub fn encode(&self, out: &mut Writer, now: u64, times: DeviceTimes, weight: u64) {
        out.number(self.function.into());
        out.number(self.thread.into());
        out.object(self.queue);
        out.number(weight);
        out.number(now.wrapping_sub(self.start));
        let moments = [self.start, times.queued, times.submitted, times.start, times.end];
        moments.windows(2).for_each(|pair| out.number(pair[1].saturating_sub(pair[0])));
        out.bytes(&self.inputs);
    }
}

impl<'a> Command<'a> {
    pub fn decode(mut values: Values<'a>, now: u64, process: Process, kernels: &'a dyn Kernels) -> Option<Self> {
        let (function, thread) = (notices::by_id(values.number()?)?, values.number()?.try_into().ok()?);
        let (queue, weight) = (values.next()?.object()?, values.number()?);
        let start = now.checked_sub(values.number()?)?;
        let mut time = start;
        let mut later = || time.checked_add(values.number()?).inspect(|&next| time = next);
        let times = DeviceTimes { queued: later()?, submitted: later()?, start: later()?, end: later()? };
        let inputs = Values::new(values.next()?.bytes()?);
        let call = Call { function, process, thread, start, inputs, exit: None, kernels };
        (times.end <= now && (1..=u32::MAX.into()).contains(&weight)).then_some(Self { call, queue, times, weight })
    }

    /// How long it ran.
    #[inline]
    pub fn duration(&self) -> u64 {
        self.times.end - self.times.start
    }
}
