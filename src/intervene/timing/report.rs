//! Reads the device times of commands that have ended, and records them on the host's clock.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::alignment::Sample;
use super::queues;
use crate::api::{cl, id};
use crate::driver::client::Client;
use crate::intervene::Tracer;
use crate::intervene::pending::{Awaited, Command, Event};
use crate::os::memory::Memory;
use crate::trace::{DeviceTimes, Enqueue};

/// How many commands narrow down the clocks' offset before they are placed. They stay in the processor's cache.
const BATCH: usize = 32;

/// What timing keeps of a command.
pub struct Timed {
    pub enqueue: Enqueue,
    /// How many commands it stands for.
    pub weight: u32,
    pub device: u64,
    /// The nanoseconds in a tick of the device's clock.
    pub tick: f64,
}

impl Awaited for Timed {
    const IS_STRICT: bool = false;

    fn report(ended: &mut VecDeque<Command<Self>>, tracer: &'static dyn Tracer, _: &Memory) {
        while let Some(&Command { queue, data: Timed { device, .. }, .. }) = ended.front() {
            let count = ended.iter().take(BATCH).take_while(|command| command.queue == queue).count();
            let mut samples: SmallVec<[_; BATCH]> = SmallVec::new();
            for (index, command) in ended.range(..count).enumerate().filter(|(_, it)| it.status == cl::CL_COMPLETE) {
                let sample = |device| Sample { device, called: command.sent, returned: command.returned, seen: 0 };
                samples.extend(device_times(&command.event, command.data.tick).map(|times| (index, sample(times))));
            }
            let seen = tracer.now();
            samples.retain(|(_, sample)| {
                sample.seen = seen;
                sample.is_possible()
            });
            queues::with(|queues| {
                let alignment = queues.alignments.entry(device).or_default();
                let mut unknown = None;
                let last_end = queues.by_handle.get_mut(&queue).map_or(&mut unknown, |queue| &mut queue.last_end);
                samples.iter().for_each(|(_, sample)| alignment.learn(sample));
                for (_, sample) in &mut samples {
                    let on_host = alignment.place(sample, *last_end);
                    (*last_end, sample.device) = (Some((sample.device.end, on_host.end)), on_host);
                }
            });
            for (index, Sample { device: on_host, .. }) in &samples {
                let Timed { enqueue, weight, .. } = &ended[*index].data;
                tracer.command(enqueue, *on_host, (*weight).into());
            }
            ended.drain(..count);
        }
    }
}

fn device_times(event: &Event, tick: f64) -> Option<DeviceTimes> {
    // SAFETY: the event is alive, and only a driver with profiling has its commands timed.
    let client = unsafe { Client::unchecked(event.driver) };
    // The clock's origin is arbitrary, so the high bits may go.
    let scaled = |ticks: u64| ((u128::from(ticks) * (tick * (1_u64 << 32) as f64) as u64 as u128) >> 32) as u64;
    let time =
        |query: u32| client.number::<u64>(id::clGetEventProfilingInfo, &[event.handle, query.into()]).map(scaled);
    let (start, end) = (time(cl::CL_PROFILING_COMMAND_START)?, time(cl::CL_PROFILING_COMMAND_END)?);
    let [queued, submitted] = [cl::CL_PROFILING_COMMAND_QUEUED, cl::CL_PROFILING_COMMAND_SUBMIT].map(time);
    Some(DeviceTimes { queued: queued.unwrap_or(0), submitted: submitted.unwrap_or(0), start, end })
}
