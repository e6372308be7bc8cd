//! What a profile records besides calls and device times: stacks, and [observations](Observation) for its advice.
//!
//! All of it is found out between calls, so that it adds to the duration of none.

mod devices;
mod digests;
mod stacks;

use super::recorder::{Recorder, ThreadWriter};
use crate::api::{Args, Function, Kind, Returns, param};
use crate::config::Settings;
use crate::driver::client::Client;
use crate::os::clock::Clock;
use crate::os::memory::Memory;
use crate::trace::{Fact, Observation, record};

#[derive(Clone, Copy)]
pub struct Profile {
    stacks: bool,
    advice: bool,
    /// A user who has chosen the devices needs no advice on that.
    surveys_devices: bool,
}

#[derive(Default)]
pub struct ProfileThread {
    stacks: stacks::RecordedStacks,
    /// For the upload that the thread is in: its digest, when work on that began, and how long that took.
    upload: Option<(u64, u64, u64)>,
    reads: digests::Reads,
}

/// The parts of a thread's state that recording needs.
pub struct Output<'a> {
    pub recorder: &'a Recorder,
    pub writer: &'a mut ThreadWriter,
    pub clock: &'a mut Clock,
    pub memory: &'a Memory,
}

impl Profile {
    pub fn new(settings: &Settings) -> Option<Self> {
        let surveys_devices = settings.platforms == Default::default() && settings.devices == Default::default();
        let profile = Self { stacks: settings.stacks, advice: settings.advice, surveys_devices };
        (settings.record.is_some() && (profile.stacks || profile.advice)).then_some(profile)
    }

    /// Gives the id of the call's stack.
    #[inline(never)]
    pub fn before(self, thread: &mut ProfileThread, out: Output<'_>, function: &Function, args: &Args) -> Option<u64> {
        thread.upload = None;
        if let Some(source) = self.advice.then(|| digests::uploaded(function, args, out.memory)).flatten() {
            let start = out.clock.now();
            let digest = digests::of_upload(source, &thread.reads, out.memory);
            thread.upload = digest.map(|digest| (digest, start, out.clock.now().saturating_sub(start)));
        }
        self.stacks.then(|| thread.stacks.current(out, function.id))
    }

    /// Takes a call that began at the time `call`, and has succeeded.
    #[inline(never)]
    pub fn after(
        self,
        thread: &mut ProfileThread,
        mut out: Output<'_>,
        client: Client<'_>,
        (function, args, call): (&Function, &Args, u64),
    ) {
        if !self.advice {
            return;
        }
        if let Some((digest, start, duration)) = thread.upload.take() {
            out.append(Observation { thread: 0, call, start, duration, fact: Fact::Digest(digest) });
        }
        let memory = out.memory;
        for read in thread.reads.ended_by(function, args, call, memory) {
            out.observe(read.call, || digests::of_read(read.target, memory).map(Fact::Digest));
        }
        if self.surveys_devices
            && function.returns == Returns::Object(Kind::Queue)
            && let Some(device) = function.param(param::device)
        {
            out.observe(call, || devices::if_slow(client, args[device]).map(Fact::SlowDevice));
        }
    }
}

impl Output<'_> {
    fn observe(&mut self, call: u64, find_out: impl FnOnce() -> Option<Fact>) {
        let start = self.clock.now();
        if let Some(fact) = find_out() {
            let duration = self.clock.now().saturating_sub(start);
            self.append(Observation { thread: 0, call, start, duration, fact });
        }
    }

    fn append(&mut self, observation: Observation) {
        let now = self.clock.now();
        self.writer.append(self.recorder, record::OBSERVATION, now, observation.encode(now).since(0), &[]);
    }
}
