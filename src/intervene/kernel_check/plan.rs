//! Decides how each kernel is checked, and for each launch which of its accesses a twin must check.
//!
//! The mutexes here guard only objects of the driver's, which a forked child cannot use anyway. None is held across a
//! call into the driver.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use once_cell::race::OnceBox;

use super::server::Server;
use super::twin::{Device, Twin};
use crate::analysis::check::Reach;
use crate::analysis::kernels::log::layout::MAX_SITES;
use crate::analysis::kernels::protocol::{Answer, Code, Refusal, Request};
use crate::analysis::kernels::sampling::Sampler;
use crate::analysis::kernels::twin::Checks;
use crate::analysis::kernels::{Instrumented, Launch, PointKind, proof};
use crate::config::{self, KernelFilter};
use crate::os::stack;

/// How many different launches of a kernel have their proofs kept.
const KEPT_PROOFS: usize = 32;
/// After this many twins that check only what was needed so far, a kernel gets one that checks everything.
const PARTIAL_TWINS: usize = 2;

/// A program as it is built for one device.
pub struct Build {
    pub device: Device,
    pub code: Result<Arc<Code>, Refusal>,
    rewritten: OnceBox<Result<Arc<Rewritten>, Refusal>>,
    /// By the kernel's name.
    choices: Mutex<BTreeMap<String, Choice>>,
}

pub struct Rewritten {
    pub device: Device,
    pub code: Arc<Code>,
    pub program: Instrumented,
    /// Each with its kernel, or with `None` if it has all kernels.
    twins: Mutex<Vec<(Option<u32>, Arc<Twin>)>>,
    /// For a program with global variables: whether its launches go to its twin, once the first has decided that.
    pub uses_twin: OnceBox<bool>,
}

#[derive(Clone)]
pub enum Choice {
    Checked(Arc<Plan>),
    /// The user has left the kernel out.
    Filtered,
    /// With whether that has been reported.
    Refused(Arc<(Refusal, AtomicBool)>),
}

pub struct Plan {
    pub rewritten: Arc<Rewritten>,
    pub kernel: u32,
    /// A kernel that the user has left out may still have to run in its program's twin.
    pub is_chosen: bool,
    pub loads_pointers: bool,
    /// Whether it has been reported that some launch could not run a twin.
    pub has_reported: AtomicBool,
    /// Whether some launch has fitted only a lean twin: without a log, and with one.
    pub needs_lean_twin: [AtomicBool; 2],
    pub has_been_launched: AtomicBool,
    /// Whether the driver has refused a twin that logs.
    pub has_failed_to_log: AtomicBool,
    /// Whether it has been reported that some launch could not be logged.
    pub has_reported_log: AtomicBool,
    pub has_hidden_accesses: bool,
    pub has_other_effects: bool,
    pub has_barriers: bool,
    pub uses_groups: bool,
    /// Whether it has conditions that lead to barriers, and atomics whose results it uses.
    pub has_conditions: bool,
    pub can_acquire: bool,
    /// All that the twins of this kernel may have to check.
    everything: Checks,
    proofs: Mutex<VecDeque<(Launch, Arc<Known>)>>,
    sampler: Mutex<Sampler>,
}

/// What is known about a launch before it runs.
pub struct Known {
    /// What must be checked while it runs.
    pub checks: Checks,
    pub reach: Option<Arc<[Option<Reach>]>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Choice {
    pub fn refused(refusal: Refusal) -> Self {
        Self::Refused((refusal, false.into()).into())
    }
}

impl Build {
    pub fn new(device: Device, code: Result<Code, Refusal>) -> Self {
        Self { device, code: code.map(Arc::new), rewritten: OnceBox::new(), choices: Mutex::default() }
    }

    pub fn choice(&self, kernel: &str, filter: &KernelFilter, server: &Server) -> Choice {
        let known = locked(&self.choices).get(kernel).cloned();
        known.unwrap_or_else(|| {
            let choice = match self.plan(kernel, filter, server) {
                Ok(plan) if plan.is_chosen || plan.rewritten.needs_one_twin(filter) => Choice::Checked(plan.into()),
                Err(refusal) if filter.admits(kernel) => Choice::refused(refusal),
                _ => Choice::Filtered,
            };
            locked(&self.choices).entry(kernel.into()).or_insert(choice.clone()).clone()
        })
    }

    fn plan(&self, name: &str, filter: &KernelFilter, server: &Server) -> Result<Plan, Refusal> {
        let rewritten = self.rewritten.get_or_init(|| self.rewrite(server).into()).clone()?;
        let program = &rewritten.program;
        let missing = || Refusal::new("clang did not find it in its source", "Leave the kernel out with --kernels.");
        let kernel = program.kernel(name).ok_or_else(missing)?;
        let needed = program.reached_from(program.kernels().filter(|&it| it == kernel || program.has_global_variables));
        needed.iter().find_map(|&function| program.function(function).refusal.clone()).map_or(Ok(()), Err)?;
        let functions = program.reached_from([kernel]);
        let (loads_pointers, sites) =
            (functions.iter().any(|&it| program.function(it).loads_pointers), program.sites_in(&functions));
        let (has_reported, has_been_launched, has_failed_to_log, proofs, sampler) = Default::default();
        let mut points = program.points.iter().filter(|point| functions.contains(&point.function));
        Ok(Plan {
            kernel,
            is_chosen: filter.admits(name),
            loads_pointers,
            has_reported,
            needs_lean_twin: Default::default(),
            has_been_launched,
            has_failed_to_log,
            has_reported_log: false.into(),
            has_hidden_accesses: functions.iter().any(|&it| program.function(it).has_hidden_accesses),
            has_other_effects: functions.iter().any(|&it| program.function(it).has_other_effects),
            uses_groups: functions.iter().any(|&it| program.function(it).uses_groups),
            has_barriers: points.clone().next().is_some(),
            has_conditions: points.any(|point| matches!(point.kind, PointKind::Condition(_))),
            can_acquire: sites.iter().any(|&site| program.sites[site as usize].usage.can_acquire),
            everything: Checks { sites, alignment: true, logs: false },
            proofs,
            sampler,
            rewritten,
        })
    }

    fn rewrite(&self, server: &Server) -> Result<Arc<Rewritten>, Refusal> {
        let code = self.code.clone()?;
        let units = code.units.iter().map(|unit| unit.preprocessed.clone()).collect();
        let Answer::Instrumented(mut program) = server.ask(&Request::Instrument(units))? else {
            return Err(Refusal::new(
                "the clshim command gave a wrong answer",
                "This is a bug in clshim; please report it.",
            ));
        };
        program.name_units(|unit| format!("<{}>", code.units[unit as usize].program));
        Ok(Rewritten { device: self.device, code, program, twins: Mutex::default(), uses_twin: OnceBox::new() }.into())
    }

    /// They are built again when they are next needed. One that holds the program's variables must stay.
    pub fn release_twins(&self) {
        if let Some(Ok(rewritten)) =
            self.rewritten.get().filter(|it| it.as_ref().is_ok_and(|it| !it.program.has_global_variables))
        {
            let twins = std::mem::take(&mut *locked(&rewritten.twins));
            drop(twins);
        }
    }
}

impl Rewritten {
    fn needs_one_twin(&self, filter: &KernelFilter) -> bool {
        self.program.has_global_variables && self.chosen_kernels(filter).next().is_some()
    }

    fn chosen_kernels(&self, filter: &KernelFilter) -> impl Iterator<Item = u32> {
        self.program.kernels().filter(|&kernel| filter.admits(&self.program.function(kernel).name))
    }
}

impl Plan {
    pub fn name(&self) -> &str {
        &self.rewritten.program.function(self.kernel).name
    }

    pub fn prove(&self, launch: &Launch) -> Arc<Known> {
        if let Some((_, known)) = locked(&self.proofs).iter().find(|(same, _)| same == launch) {
            return known.clone();
        }
        let proof = stack::with_room(|| proof::prove(&self.rewritten.program, self.kernel, launch));
        let (mut checks, reach) = proof.map_or((self.everything.clone(), None), |it| (it.checks, Some(it.reach)));
        if !config::proves_accesses() {
            checks.sites.clone_from(&self.everything.sites);
        }
        let (known, mut proofs) = (Arc::new(Known { checks, reach }), locked(&self.proofs));
        proofs.truncate(KEPT_PROOFS - 1);
        proofs.push_front((launch.clone(), known.clone()));
        known
    }

    /// A program with global variables has only one twin, which does not log.
    pub fn can_log(&self) -> bool {
        let program = &self.rewritten.program;
        let fits = program.sites.len().max(program.points.len()) <= MAX_SITES;
        fits && !program.has_global_variables && !self.has_failed_to_log.load(Relaxed)
    }

    pub fn sampler(&self) -> MutexGuard<'_, Sampler> {
        locked(&self.sampler)
    }

    /// A twin that makes at least these checks.
    pub fn twin(&self, needed: &Checks, is_lean: bool, filter: &KernelFilter, server: &Server) -> Arc<Twin> {
        let (rewritten, program) = (&*self.rewritten, &self.rewritten.program);
        let owner = Some(self.kernel).filter(|_| !program.has_global_variables);
        let find = |twins: &[(Option<u32>, Arc<Twin>)]| {
            let mut own = twins.iter().filter(|(kernel, twin)| *kernel == owner && twin.is_lean == is_lean);
            own.find(|(_, twin)| owner.is_none() || twin.checks.includes(needed)).map(|(_, twin)| twin.clone())
        };
        if let Some(twin) = find(&locked(&rewritten.twins)) {
            return twin;
        }
        let twins = locked(&rewritten.twins).clone();
        let (earlier, mut checks): (Vec<_>, _) = (
            twins.iter().filter(|(kernel, twin)| *kernel == owner && twin.checks.logs == needed.logs).collect(),
            needed.clone(),
        );
        earlier.iter().for_each(|(_, twin)| checks.add(&twin.checks));
        if owner.is_none() {
            checks = Checks {
                sites: program.sites_in(&program.reached_from(rewritten.chosen_kernels(filter))),
                alignment: true,
                logs: false,
            };
        } else if earlier.len() >= PARTIAL_TWINS {
            checks.add(&self.everything);
        }
        let functions = program.reached_from(program.kernels().filter(|&kernel| owner.is_none_or(|it| it == kernel)));
        let lines: Vec<_> = checks.sites.iter().map(|&site| program.sites[site as usize].excerpt.line).collect();
        let verb = if checks.logs { "logs" } else { "checks" };
        log::debug!("kernel {:?} gets a twin, which {verb} the accesses on the lines {lines:?}", self.name());
        let untried = server.note_untried_twin(self.name());
        let built =
            Arc::new(Twin::build(rewritten.device, &rewritten.code, program, &functions, checks, is_lean, untried));
        // Another thread may have built one meanwhile.
        let mut twins = locked(&rewritten.twins);
        find(&twins).unwrap_or_else(|| {
            twins.push((owner, built.clone()));
            built.clone()
        })
    }
}
