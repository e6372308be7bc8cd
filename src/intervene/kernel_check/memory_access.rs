//! Records how the sampled launches of each kernel use memory.
//!
//! A twin logs such a launch on copies of its buffers. The program's own kernel always follows, so results and device
//! times are the program's own.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use twox_hash::XxHash3_64;

use super::KernelCheck;
use super::copies::Copies;
use super::logging::has_global_variables;
use super::plan::{Choice, Plan};
use super::prepare::{Prepared, kernel_name};
use super::twin::Device;
use crate::analysis::check::{Advice, Checker, Counts, Facts, Finding};
use crate::analysis::kernels::Space;
use crate::analysis::kernels::log::Setting;
use crate::analysis::kernels::log::layout::Log;
use crate::analysis::kernels::log::requests::Requests;
use crate::analysis::kernels::memory_access::{Entry, MemoryModel, SampledLaunch};
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::sampling::Sampler;
use crate::analysis::kernels::twin::Checks;
use crate::api::{cl, id, param};
use crate::intervene::{CheckHooks, Invocation, Next, Tracer};
use crate::os::lock::PerProcess;
use crate::trace::{Frame, record};

/// These keep a launch's record far below the size of a chunk.
const MAX_ACCESSES: usize = 1000;
const MAX_SOURCE_LINES: usize = 3000;
/// Further kernels and reasons are not recorded.
const MAX_TOLD: usize = 10_000;

/// The kernels that the recording names, each with the reason of a refusal or with none.
static TOLD: PerProcess<BTreeSet<(String, Option<String>)>> = PerProcess::new();

pub struct MemoryAccess {
    pub tracer: &'static dyn Tracer,
    /// The user's, in place of each device's own.
    pub model: Option<MemoryModel>,
}

/// Stands in for the checks, which are off.
pub struct NoChecks;

impl CheckHooks for NoChecks {
    fn advice(&self) -> Advice {
        Advice::Proceed
    }

    fn give_facts(&self, _: Facts) {}

    fn stack(&self) -> u64 {
        0
    }

    fn report(&self, _: Vec<Finding>) {}

    fn frames(&self, _: u64) -> Vec<Frame> {
        Vec::new()
    }

    fn count_launches(&self, _: Counts) {}

    fn with_checker(&self, _: &mut dyn FnMut(&mut Checker)) {}
}

impl KernelCheck {
    pub(super) fn launch_after_twin(
        &'static self,
        access: &MemoryAccess,
        call: &Invocation<'_>,
        next: Next<'_>,
    ) -> u64 {
        let entry = match self.prepare(call) {
            Ok(prepared) => self.sample(access, call, &next, &prepared).unwrap_or_else(|it| Some(Entry::Refused(it))),
            Err(Choice::Refused(refused)) => Some(Entry::Refused(refused.0.clone())),
            Err(_) => Some(Entry::Refused(left_out())),
        };
        let result = next.forward();
        if let Some(entry) = entry.filter(|_| !call.has_failed(result)) {
            access.record_once(kernel_name(call), &entry);
        }
        result
    }

    /// `None` if the launch is not one of the sample.
    fn sample(
        &'static self,
        access: &MemoryAccess,
        call: &Invocation<'_>,
        next: &Next<'_>,
        prepared: &Prepared,
    ) -> Result<Option<Entry>, Refusal> {
        let Prepared { plan, launch, .. } = prepared;
        plan.is_chosen.then_some(()).ok_or_else(left_out)?;
        let number = plan.sampler().count(&launch.size);
        if !Sampler::is_due(number) || launch.size.work_items() == 0 {
            return Ok(None);
        } else if plan.rewritten.program.has_global_variables {
            return Err(has_global_variables());
        } else if !plan.can_log() || launch.size.work_items() >= u32::MAX.into() {
            return Err(Refusal::new("it has too many accesses or work-items for a log", "Use a smaller problem."));
        }
        if !self.has_room_for_a_log(call) {
            self.wait_for_logs(call);
        }
        if !self.has_room_for_a_log(call) {
            let reason = "the samples of earlier launches filled their memory, and those launches had not ended";
            return Err(Refusal::new(reason, "Choose fewer kernels with --kernels."));
        }

        let known = plan.prove(launch);
        let (reach, device) = (known.reach.as_deref(), plan.rewritten.device);
        let copies = Copies::new(self, call, prepared, reach)?;
        let sample = plan.sampler().for_memory_access(&launch.size, number);
        // SAFETY: no file is given.
        let buffer = unsafe { self.log_buffer(prepared, sample, None) };
        let buffer = buffer.ok_or_else(|| Refusal::new("there is no memory for its log", "Use a smaller problem."))?;
        let mut logged = self.logged(call, prepared, self.logged_arguments(prepared, reach), buffer, Some(copies));
        let name = device.client().string(id::clGetDeviceInfo, &[device.handle, cl::CL_DEVICE_NAME.into()]);
        let model = access.model.unwrap_or_else(|| model_of(device, call.get(param::kernel)));
        logged.modelled = Some((name.unwrap_or_default().trim().into(), model));
        self.launch_on_a_twin(call, next, prepared, &Checks { logs: true, ..known.checks.clone() }, Some(logged))?;
        Ok(Some(Entry::Queued))
    }
}

fn left_out() -> Refusal {
    Refusal::new("--kernels leaves it out", "")
}

/// Takes one of the program's living kernels, since a driver may choose the width for each.
fn model_of(device: Device, kernel: u64) -> MemoryModel {
    const INTEL: u64 = 0x8086;
    let number = |query| device.number::<u32>(query).filter(|number| (1..=1024).contains(number)).map(|it| it as u32);
    let block_bytes = number(cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE).unwrap_or(64);
    let width = device.lockstep(kernel).min(1024) as u32;
    let has_banks = number(cl::CL_DEVICE_LOCAL_MEM_TYPE) == Some(cl::CL_LOCAL);
    match device.number::<u32>(cl::CL_DEVICE_VENDOR_ID) {
        // A processor runs neighbouring work-items one after another, so as many as fill a line share it.
        _ if !device.is_gpu() => MemoryModel { width: block_bytes.div_ceil(4), block_bytes, banks: 0 },
        // Its driver gives the size of a line, but only the sectors that are needed are fetched.
        _ if device.client().is_nvidia(device.handle) => MemoryModel::NVIDIA,
        Some(INTEL) => MemoryModel { width, block_bytes, banks: MemoryModel::INTEL.banks },
        _ => MemoryModel { width, block_bytes, banks: if has_banks { MemoryModel::AMD.banks } else { 0 } },
    }
}

impl MemoryAccess {
    fn record(&self, kernel: &str, entry: &Entry) {
        static ENTRIES: AtomicU64 = AtomicU64::new(0);
        self.tracer.append(record::MEMORY_ACCESS, &entry.encode(ENTRIES.fetch_add(1, Relaxed), kernel));
    }

    pub(super) fn record_once(&self, kernel: String, entry: &Entry) {
        let reason = if let Entry::Refused(refusal) = entry { Some(refusal.reason.clone()) } else { None };
        if TOLD.with(|told| told.len() < MAX_TOLD && told.insert((kernel.clone(), reason))) {
            self.record(&kernel, entry);
        }
    }

    /// Takes a launch whose log has been read to the host.
    pub(super) fn finish(
        &self,
        plan: &Plan,
        setting: &Setting,
        log: &Log<'_>,
        device: String,
        model: MemoryModel,
    ) -> Option<()> {
        let (program, grid) = (&plan.rewritten.program, log.grid(setting.size)?);
        let mut requests = Requests::new(program, model);
        let start = |object| setting.arguments.iter().find(|it| it.object == object).map_or(0, |it| it.offset);
        requests.read(log, &grid, start);
        plan.sampler().learn(requests.records_per_item, requests.cut_groups > 0);

        let functions = program.reached_from([plan.kernel]);
        let (logged_groups, cut_groups) = (requests.groups, requests.cut_groups);
        let has_other_accesses =
            requests.has_other_accesses || functions.iter().any(|&it| program.function(it).has_unlogged_accesses);
        let mut accesses = requests.finish();
        accesses.sort_by_key(|it| std::cmp::Reverse(it.requests));
        let sites = program.sites_in(&functions).into_iter().map(|site| &program.sites[site as usize]);
        let sites = sites.filter(|it| matches!(it.space, Some(Space::Global | Space::Local)) && !it.usage.is_copy);
        let mut unreached = BTreeSet::from_iter(sites.map(|site| (&site.excerpt.file, site.excerpt.line)));
        accesses.iter().for_each(|it| _ = unreached.remove(&(&it.excerpt.file, it.excerpt.line)));
        let unreached = unreached.into_iter().take(MAX_ACCESSES).map(|(file, line)| (file.clone(), line)).collect();
        let is_first = !plan.has_been_launched.swap(true, Relaxed);
        let source = functions.iter().filter(|_| is_first).flat_map(|&function| &program.function(function).source);
        let units = plan.rewritten.code.units.iter();
        let launch = SampledLaunch {
            code: units.fold(0, |digest, unit| XxHash3_64::oneshot_with_seed(digest, &unit.preprocessed)),
            device,
            model,
            is_model_given: self.model.is_some(),
            size: setting.size,
            local: grid.local,
            groups: grid.groups(),
            logged_groups,
            cut_groups,
            has_other_accesses: has_other_accesses || accesses.len() > MAX_ACCESSES,
            accesses: accesses.into_iter().take(MAX_ACCESSES).collect(),
            unreached,
            source: source.take(MAX_SOURCE_LINES).cloned().collect(),
        };
        self.record(plan.name(), &Entry::Sampled(launch.into()));
        Some(())
    }
}
