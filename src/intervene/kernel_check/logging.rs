//! Runs some launches on a twin that logs, and passes on what their logs show.

use std::sync::Arc;

use super::KernelCheck;
use super::copies::Copies;
use super::log_buffer::LogBuffer;
use super::plan::Plan;
use super::prepare::{MemoryArgument, Prepared, Queue};
use super::twin::Instance;
use crate::analysis::check::{Evidence, EvidenceSlot, Reach, Site};
use crate::analysis::kernels::log::layout::Sample;
use crate::analysis::kernels::log::watched::Watched;
use crate::analysis::kernels::log::{self, Analysis, Outcome, Setting};
use crate::analysis::kernels::memory_access::MemoryModel;
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::sampling::Sampler;
use crate::analysis::kernels::{ParameterKind, Space};
use crate::api::{Args, cl, id, param};
use crate::driver::address;
use crate::intervene::pending::Event;
use crate::intervene::{CheckHooks, Invocation, callback_kind};

/// A launch that is logged.
pub struct Logged {
    check: &'static KernelCheck,
    pub plan: Arc<Plan>,
    pub setting: Setting,
    pub buffer: LogBuffer,
    copies: Option<Copies>,
    pub evidence: PromisedEvidence,
    /// For a profile: the device's name, and the model of its memory.
    pub modelled: Option<(String, MemoryModel)>,
}

/// The checks of commands wait for it. If no log comes, they get empty evidence.
pub struct PromisedEvidence {
    hooks: &'static dyn CheckHooks,
    pub slot: EvidenceSlot,
}

impl KernelCheck {
    /// `None` unless this launch is to be logged.
    pub(super) fn start_log(
        &'static self,
        call: &Invocation<'_>,
        prepared: &Prepared,
        reach: Option<&[Option<Reach>]>,
    ) -> Option<Box<Logged>> {
        let Prepared { plan, launch, .. } = prepared;
        let fits = (1..u32::MAX.into()).contains(&launch.size.work_items());
        let number = (self.logs && plan.can_log() && fits).then(|| plan.sampler().count(&launch.size))?;
        if !(self.is_thorough || Sampler::is_due(number)) || !self.has_room_for_a_log(call) {
            return None;
        }

        let is_pocl = plan.rewritten.device.is_pocl();
        let needs_copies = is_pocl || launch.size.local.is_none() && plan.uses_groups;
        let copies = match needs_copies.then(|| Copies::new(self, call, prepared, reach)) {
            Some(Err(Refusal { reason, remedy })) if is_pocl && plan.has_barriers => {
                let reason = format!("it has barriers, runs on PoCL, and {reason}");
                self.report_unlogged(call, plan, Refusal::new(reason, remedy + " Or check it on another driver."));
                return None;
            }
            copies => copies.and_then(Result::ok),
        };

        let (mut arguments, mut can_wait) = (self.logged_arguments(prepared, reach), false);
        self.hooks.with_checker(&mut |checker| {
            arguments.iter_mut().for_each(|argument| argument.unwritten = checker.unwritten_bytes(argument.root));
            can_wait = checker.can_wait() && callback_kind().is_none();
        });
        let mut sample = match self.is_thorough && can_wait {
            true => plan.sampler().thorough(&launch.size),
            false => plan.sampler().sample(&launch.size, number),
        };
        (sample.first_object, sample.needs_one) = objects_that_need_one_record(plan, &arguments);

        let (device, launched) = (plan.rewritten.device, self.site(call));
        let (is_watched, is_gpu) = (plan.has_conditions && Sampler::is_among_first(number), device.is_gpu());
        let watched = |mirror| self.watched(prepared, sample, launched, mirror);
        let file = (is_watched && !is_gpu).then(|| self.server.watched_log(&watched(None))).flatten();
        // SAFETY: the file has been made for this sample.
        let mut buffer = unsafe { self.log_buffer(prepared, sample, file) }?;
        // Each part of a launch would need an empty mirror.
        if is_watched && is_gpu && sample.count == 0 && !call.is_in_callback() {
            // SAFETY: the program's queue keeps the context alive.
            unsafe { buffer.add_mirror(device, |address| self.server.describe(&watched(Some(address)))) };
        }
        Some(self.logged(call, prepared, arguments, buffer, copies))
    }

    pub(super) fn has_room_for_a_log(&self, call: &Invocation<'_>) -> bool {
        if !LogBuffer::has_room() {
            self.batches.poll(call.memory);
        }
        LogBuffer::has_room()
    }

    pub(super) fn logged(
        &'static self,
        call: &Invocation<'_>,
        Prepared { plan, launch, .. }: &Prepared,
        arguments: Vec<log::Argument>,
        mut buffer: LogBuffer,
        copies: Option<Copies>,
    ) -> Box<Logged> {
        let device = plan.rewritten.device;
        let evidence = PromisedEvidence { hooks: self.hooks, slot: EvidenceSlot::default() };
        buffer.sample.is_on_copies = copies.is_some();
        let setting = Setting {
            kernel: plan.kernel,
            size: launch.size,
            launched: self.site(call),
            lockstep: device.lockstep(call.get(param::kernel)),
            is_on_gpu: device.is_gpu(),
            has_hidden_accesses: plan.has_hidden_accesses,
            can_acquire: plan.can_acquire,
            is_on_copies: copies.is_some(),
            depends_on_chosen_groups: launch.size.local.is_none() && plan.uses_groups,
            arguments,
        };
        Logged { check: self, plan: plan.clone(), setting, buffer, copies, evidence, modelled: None }.into()
    }

    fn conclude(&self, analysis: Analysis<'_>, slot: &EvidenceSlot) {
        let Outcome { findings, evidence, counts } = analysis.finish();
        self.hooks.count_launches(counts);
        self.hooks.report(findings);
        _ = slot.set(evidence);
    }

    pub(super) fn logged_arguments(&self, prepared: &Prepared, reach: Option<&[Option<Reach>]>) -> Vec<log::Argument> {
        let program = &prepared.plan.rewritten.program;
        let writes =
            |it: &MemoryArgument| reach.and_then(|all| all[it.index].as_ref()).is_none_or(|it| !it.writes.is_empty());
        let argument = |it: &MemoryArgument| {
            let ParameterKind::Pointer(_, object) = program.function(prepared.plan.kernel).parameters[it.index].kind
            else {
                return None;
            };
            let label =
                format!("{} is argument {}, {}, created", program.objects[object as usize].name, it.index, it.name());
            Some(log::Argument {
                object,
                root: it.root,
                offset: it.offset,
                origin: (label, it.created),
                is_write_only: it.is_write_only,
                may_be_written: prepared.memories.iter().any(|other| other.root == it.root && writes(other)),
                unwritten: None,
            })
        };
        prepared.memories.iter().filter_map(argument).collect()
    }

    fn watched(
        &self,
        Prepared { plan, launch, .. }: &Prepared,
        sample: Sample,
        launched: Site,
        mirror: Option<u64>,
    ) -> Watched {
        Watched {
            mirror,
            kernel: plan.name().into(),
            size: launch.size,
            sample,
            points: plan.rewritten.program.points.clone(),
            process: std::process::id(),
            function: launched.function.id,
            stack: launched.stack,
            frames: self.hooks.frames(launched.stack),
        }
    }
}

/// Why no launch of such a program is logged.
pub fn has_global_variables() -> Refusal {
    Refusal::new("its program has variables at program scope", "Keep those in a buffer.")
}

/// The first of the kernel's objects, and a bit for it and for each of the next ones.
fn objects_that_need_one_record(plan: &Plan, arguments: &[log::Argument]) -> (u32, u64) {
    let (objects, first) = (&plan.rewritten.program.objects, arguments.first().map_or(0, |argument| argument.object));
    let needs_one = |object: u32| match arguments.iter().find(|argument| argument.object == object) {
        Some(argument) => argument.needs_one_record(),
        None => objects.get(object as usize).is_some_and(|it| matches!(it.space, Space::Constant | Space::Private)),
    };
    (first, (0..u64::BITS).filter(|bit| needs_one(first + bit)).map(|bit| 1 << bit).sum())
}

impl Logged {
    /// Gives the instance its sample, so that it can be launched with the program's event. If the launch is logged in
    /// parts, those run first, and that launch has nothing left to do.
    ///
    /// # Safety
    /// `args` must be those of the program's launch, with the instance's kernel, whose other arguments are set.
    pub unsafe fn prepare(&mut self, call: &Invocation<'_>, args: Args, queue: Queue, instance: &mut Instance) -> bool {
        // SAFETY: as the caller vouches.
        if self.copies.as_ref().is_some_and(|copies| !unsafe { copies.fill(call, instance) }) {
            return false;
        }
        let sample = match self.buffer.sample.count {
            0 => Some(self.buffer.sample),
            // SAFETY: as the caller vouches.
            _ => unsafe { self.run_in_parts(call, args, queue, instance) },
        };
        sample.is_some_and(|sample| instance.set_sample(&sample))
    }

    /// The driver keeps the copies for as long as the launch that has been queued needs them.
    pub fn mark_queued(&mut self) {
        self.buffer.set_in_use(true);
        self.copies = None;
    }

    /// Takes the log once it has been read to the host, and gives it back for another launch.
    pub fn finish(mut self) -> LogBuffer {
        self.buffer.set_in_use(false);
        self.analyse();
        self.buffer
    }

    fn analyse(&mut self) {
        if let Some((access, (device, model))) = self.check.memory_access.as_ref().zip(self.modelled.take()) {
            let (plan, setting) = (&self.plan, &self.setting);
            return self
                .buffer
                .log()
                .and_then(|log| access.finish(plan, setting, &log, device, model))
                .unwrap_or_default();
        }
        let mut analysis = Analysis::new(&self.plan.rewritten.program, &self.setting);
        self.buffer.log().inspect(|log| analysis.read(log));
        self.plan.sampler().learn(analysis.records_per_item, analysis.is_cut());
        self.check.conclude(analysis, &self.evidence.slot);
    }

    /// Runs the launch in parts that each fit the log, and waits for each. Gives the sample for the work-groups that
    /// are left, which are none unless a part has failed. `None` if the driver refuses the first part.
    ///
    /// # Safety
    /// As for [`Self::prepare`].
    unsafe fn run_in_parts(
        &mut self,
        call: &Invocation<'_>,
        mut args: Args,
        queue: Queue,
        instance: &mut Instance,
    ) -> Option<Sample> {
        let Self { plan, setting, buffer, .. } = self;
        let (mut analysis, mut event) = (Analysis::new(&plan.rewritten.program, setting), 0usize);
        args[call.function.param(param::event)?] = address(&raw mut event);
        let known = setting.size.local.map(|local| log::layout::Grid { size: setting.size, local });
        loop {
            let (grid, sample) = (analysis.grid().or(known), &mut buffer.sample);
            let left = grid.map_or(1, |grid| grid.groups()).saturating_sub(sample.first.into());
            sample.count = grid.map_or(1, |it| plan.sampler().groups_in_part(sample, it.group_size())).min(left) as u32;
            // SAFETY: as the caller vouches. The read blocks until the launch has ended.
            unsafe {
                let client = instance.kernel.client();
                let is_ready = left > 0 && (sample.first == 0 || buffer.clear(queue.handle));
                if !is_ready
                    || !instance.set_sample(&buffer.sample)
                    || !client.at(call.target).call(call.function.id, &args)
                {
                    break;
                }
                let _launch = Event::new(call.driver, event as u64);
                buffer.sample.first += buffer.sample.count;
                let [offset, size, to] = buffer.transfer(0..buffer.sample.bytes());
                let read = [
                    queue.handle,
                    buffer.buffer.handle,
                    cl::CL_TRUE.into(),
                    offset,
                    size,
                    to,
                    1,
                    address(&raw const event),
                ];
                buffer.set_in_use(!client.call(id::clEnqueueReadBuffer, &read));
            }
            let Some(log) = buffer.log() else { break };
            analysis.read(&log);
            plan.sampler().learn(analysis.records_per_item, analysis.is_cut());
            if analysis.grid().is_none() {
                break;
            }
        }
        let first = Some(buffer.sample.first).filter(|&first| first > 0)?;
        if analysis.is_cut() {
            let reason = "a work-group makes more accesses than a log holds";
            self.check.report_unlogged(
                call,
                plan,
                Refusal::new(reason, "Give the kernel less work for each work-group."),
            );
        }
        self.check.conclude(analysis, &self.evidence.slot);
        Some(Sample { first, count: u32::MAX, capacity: 0, ..buffer.sample })
    }
}

impl Drop for PromisedEvidence {
    fn drop(&mut self) {
        self.slot.get_or_init(Evidence::default);
        self.hooks.with_checker(&mut |checker| checker.take_evidence(false));
    }
}
