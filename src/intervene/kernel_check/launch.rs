//! Runs a launch as it is if its accesses are proved good and it is not logged, and otherwise on a twin.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::batches::Launched;
use super::logging::{Logged, has_global_variables};
use super::plan::{Choice, Plan};
use super::prepare::{LEAVE_OUT, Prepared, builds_of, kernel_name};
use super::twin::{Extra, Instance, Twin};
use super::{KernelCheck, State};
use crate::analysis::check::{Counts, Excerpt, Facts, Finding, LaunchFacts, Problem};
use crate::analysis::kernels::memory_access::Entry;
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::twin::Checks;
use crate::analysis::kernels::{ParameterKind, descriptor};
use crate::api::{cl, param};
use crate::driver::Word;
use crate::encode::objects;
use crate::intervene::{Invocation, Next};

impl KernelCheck {
    pub(super) fn launch(&'static self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let prepared = &match self.prepare(call) {
            Ok(prepared) => prepared,
            Err(Choice::Refused(refused)) => return self.leave_out(call, next, Some((&refused.0, &refused.1))),
            Err(_) => return self.leave_out(call, next, None),
        };
        let (plan, known) = (&prepared.plan, prepared.plan.prove(&prepared.launch));
        let logged = self.start_log(call, prepared, known.reach.as_deref());
        let is_on_copies = logged.as_ref().is_some_and(|logged| logged.buffer.sample.is_on_copies);
        let logged = logged.map(|logged| {
            let evidence = logged.evidence.slot.clone();
            self.launch_on_a_twin(call, &next, prepared, &Checks { logs: true, ..known.checks.clone() }, Some(logged))
                .map(|()| evidence)
        });
        let result = match logged {
            Some(Ok(_)) if !is_on_copies => cl::CL_SUCCESS.to_word(),
            _ => self.launch_unlogged(call, next, prepared, &known.checks),
        };
        if call.has_failed(result) {
            return result;
        }
        let evidence = logged.and_then(|it| {
            it.map_err(|refusal| {
                plan.has_failed_to_log.store(true, Relaxed);
                self.report_unlogged(call, plan, refusal)
            })
            .ok()
        });
        if plan.is_chosen && !plan.has_been_launched.load(Relaxed) && !plan.has_been_launched.swap(true, Relaxed) {
            self.report_uninitialized_variables(call, plan);
            if self.logs && plan.rewritten.program.has_global_variables {
                self.report_unlogged(call, plan, has_global_variables());
            }
        }
        let (reach, is_sampled) = (known.reach.clone(), self.logs && plan.can_log());
        let launch = Some(LaunchFacts { reach, is_sampled, may_append: plan.can_acquire, evidence });
        self.hooks.give_facts(Facts { launch, ..Facts::default() });
        result
    }

    pub(super) fn report_unlogged(&self, call: &Invocation<'_>, plan: &Plan, Refusal { reason, remedy }: Refusal) {
        if !plan.has_reported_log.swap(true, Relaxed) && !plan.has_reported.load(Relaxed) {
            let checks = "races, barriers and uninitialized reads";
            let message = format!("kernel \"{}\" was not fully checked for {checks}, because {reason}", plan.name());
            let finding = Finding { details: remedy, ..Finding::new(Problem::KernelNotChecked, message) };
            self.hooks.report(vec![finding.note().at("launched", self.site(call))]);
        }
    }

    fn report_uninitialized_variables(&self, call: &Invocation<'_>, plan: &Plan) {
        let program = &plan.rewritten.program;
        let uses = program.reached_from([plan.kernel]).into_iter().flat_map(|it| &program.function(it).uninitialized);
        let finding = |excerpt: &Excerpt| {
            let message = format!("kernel \"{}\" uses a private variable that has no value", plan.name());
            let finding =
                Finding { excerpts: vec![excerpt.clone()], ..Finding::new(Problem::KernelUninitializedRead, message) };
            finding.at("launched", self.site(call))
        };
        self.hooks.report(uses.map(finding).collect());
    }

    fn launch_unlogged(
        &'static self,
        call: &Invocation<'_>,
        next: Next<'_>,
        prepared: &Prepared,
        checks: &Checks,
    ) -> u64 {
        let (plan, uses_twin) = (&prepared.plan, &prepared.plan.rewritten.uses_twin);
        let is_bound = plan.rewritten.program.has_global_variables;
        if checks.sites.is_empty() && !is_bound {
            let result = next.forward();
            self.hooks
                .count_launches(Counts { checked_inside: (!call.has_failed(result)).into(), ..Counts::default() });
            return result;
        }
        let outcome = match uses_twin.get() {
            Some(false) => Err(Refusal::new(
                "its program has global variables, and an earlier launch has used the program's own",
                LEAVE_OUT,
            )),
            _ => self.launch_on_a_twin(call, &next, prepared, checks, None),
        };
        let Err(refusal) = outcome else {
            uses_twin.get_or_init(|| true.into());
            return cl::CL_SUCCESS.to_word();
        };
        // The program's own kernel would not see what earlier launches have written to the variables.
        if is_bound && uses_twin.get() == Some(&true) {
            let reason = "the driver refuses its twin, which holds its program's global variables, so the launch fails";
            self.report_refusal(call, &Refusal::new(reason, "Leave all kernels of its program out with --kernels."));
            return next.refuse(cl::CL_OUT_OF_RESOURCES);
        }
        let result = self.leave_out(call, next, Some((&refusal, &plan.has_reported)).filter(|_| plan.is_chosen));
        if is_bound && !call.has_failed(result) {
            uses_twin.get_or_init(|| false.into());
        }
        result
    }

    /// If a GPU refuses the usual twin, a lean one takes its place.
    pub(super) fn launch_on_a_twin(
        &'static self,
        call: &Invocation<'_>,
        next: &Next<'_>,
        prepared: &Prepared,
        checks: &Checks,
        mut logged: Option<Box<Logged>>,
    ) -> Result<(), Refusal> {
        let (plan, rewritten) = (&prepared.plan, &prepared.plan.rewritten);
        let needs_lean_twin = &plan.needs_lean_twin[usize::from(checks.logs)];
        let mut is_lean = needs_lean_twin.load(Relaxed);
        loop {
            let twin = plan.twin(checks, is_lean, &self.filter, &self.server);
            twin.program.as_ref().map_err(Refusal::clone)?;
            if self.launch_twin(call, next, prepared, &twin, &mut logged).is_some() {
                is_lean.then(|| needs_lean_twin.store(true, Relaxed));
                return Ok(());
            }
            twin.mark_tried();
            if is_lean || rewritten.program.has_global_variables || !rewritten.device.is_gpu() {
                return Err(Refusal::new(
                    "its twin does not fit the device with this work-group size, local memory and number of arguments",
                    "Launch it with smaller work-groups, or leave it out with --kernels.",
                ));
            }
            is_lean = true;
        }
    }

    /// Runs the program's own kernel, and says once why.
    fn leave_out(&self, call: &Invocation<'_>, next: Next<'_>, why: Option<(&Refusal, &AtomicBool)>) -> u64 {
        let result = next.forward();
        if !call.has_failed(result) {
            self.hooks.count_launches(Counts { left_out: 1, ..Counts::default() });
            if let Some((refusal, _)) = why.filter(|(_, has_reported)| !has_reported.swap(true, Relaxed)) {
                self.report_refusal(call, refusal);
            }
        }
        result
    }

    fn report_refusal(&self, call: &Invocation<'_>, Refusal { reason, remedy }: &Refusal) {
        if let Some(access) = &self.memory_access {
            return access.record_once(kernel_name(call), &Entry::Refused(Refusal::new(reason, remedy)));
        }
        let message = format!("kernel \"{}\" was not checked inside, because {reason}", kernel_name(call));
        let finding = Finding { details: remedy.clone(), ..Finding::new(Problem::KernelNotChecked, message) };
        self.hooks.report(vec![finding.note().at("launched", self.site(call))]);
    }

    /// A command buffer runs the program's own kernel.
    pub(super) fn record_command(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let result = next.forward();
        if !call.has_failed(result) && self.filter.admits(&kernel_name(call)) {
            let program =
                objects::name(call.get(param::kernel)).and_then(|it| self.model.with(|model| builds_of(model, it)));
            for build in program.into_iter().flatten() {
                if let Choice::Checked(plan) = build.choice(&kernel_name(call), &self.filter, &self.server) {
                    plan.rewritten.uses_twin.get_or_init(|| (!plan.rewritten.program.has_global_variables).into());
                }
            }
            self.report_refusal(call, &Refusal::new("it is in a command buffer", "Launch it on a queue."));
        }
        result
    }

    /// `None` if the driver refuses the twin's launch.
    fn launch_twin(
        &'static self,
        call: &Invocation<'_>,
        next: &Next<'_>,
        prepared: &Prepared,
        twin: &Arc<Twin>,
        logged: &mut Option<Box<Logged>>,
    ) -> Option<()> {
        let Prepared { plan, kernel, queue, launch, memories, .. } = prepared;
        let (kernel, queue, plan, launch, memories) = (*kernel, *queue, plan.clone(), launch.clone(), memories.clone());
        let take = |state: &mut State| (state.kernel.settings.clone(), state.kernel.instance.take());
        let (settings, instance) = self.model.with(|model| model.state_mut(kernel).map(take))?;
        let mut instance =
            instance.filter(|it| Arc::ptr_eq(&it.twin, twin)).or_else(|| Instance::new(twin, plan.name()))?;
        let allocations = if plan.loads_pointers { Some(self.allocations(call, queue)?) } else { None };
        let mut batch = self.open_batch(plan.rewritten.device, queue)?;
        let is_on_copies = logged.as_ref().is_some_and(|logged| logged.buffer.sample.is_on_copies);
        let launched =
            Launched { plan, twin: twin.clone(), launch, memories, site: self.site(call), logged: None, is_on_copies };

        let parameters = launched.plan.rewritten.program.function(launched.plan.kernel).parameters.iter();
        let descriptors =
            parameters.zip(&launched.launch.arguments).filter_map(|(parameter, &argument)| match parameter.kind {
                ParameterKind::Pointer(_, object) | ParameterKind::Image(object) => {
                    Some(descriptor::of(object, argument))
                }
                ParameterKind::Sampler => Some(descriptor::of(0, argument)),
                ParameterKind::Value => None,
            });
        let table = allocations.as_deref().unwrap_or(batch.report());
        let fixed = [Extra::Buffer(batch.report()), Extra::Number(batch.argument_for(&launched)), Extra::Buffer(table)];
        let args = call.args_with([
            (param::kernel, instance.kernel.handle),
            (param::event, if is_on_copies { 0 } else { call.get(param::event) }),
        ]);
        // SAFETY: the model has just shown the arguments to be alive, and the launch's other arguments are the program's.
        let has_run = unsafe {
            let of_log = logged.iter().map(|logged| &logged.buffer).flat_map(|log| {
                [Extra::Buffer(&log.buffer), Extra::Sample, Extra::Buffer(log.mirror().unwrap_or(&log.buffer))]
            });
            instance.set(&settings, fixed.into_iter().chain(of_log).chain(descriptors.map(Extra::Descriptor)))
                && logged.as_mut().is_none_or(|logged| logged.prepare(call, args, queue, &mut instance))
                && instance.kernel.client().at(call.target).call(call.function.id, &args)
        };
        if has_run {
            (!is_on_copies).then(|| next.mark_done(cl::CL_SUCCESS.to_word()));
            let mut logged = logged.take().filter(|logged| logged.evidence.slot.get().is_none());
            logged.iter_mut().for_each(|logged| logged.mark_queued());
            batch.add(Launched { logged, ..launched });
        }
        self.put_back(batch, call);
        let mut spare = Some(instance);
        self.model
            .with(|model| model.state_mut(kernel).map(|state| std::mem::swap(&mut state.kernel.instance, &mut spare)));
        has_run.then_some(())
    }
}
