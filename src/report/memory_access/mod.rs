//! How each kernel uses memory, from the launches that a profile has sampled. `docs/memory-access.md` promises the keys.

pub mod columns;
mod remedy;
pub mod text;

use std::collections::{BTreeMap, BTreeSet};

use OpenCL::analysis::kernels::memory_access::{AccessFigures, Cost, Entry, Operation, SampledLaunch, Stride};
use OpenCL::analysis::summary::KernelRow;
use serde::Serialize;

use crate::display::printable::plain;
use crate::display::units::{count, counted};
use crate::recording::Recording;

const NOTES: [&str; 3] = [
    "These figures come from a model, which leaves out caches. They are estimates for one launch, from a sample.",
    "Each kernel's time on the device is that of the program's own kernel.",
    "All other times include clshim's work on the twins that log the accesses, so there is no advice about them.",
];

#[derive(Serialize)]
pub struct MemoryAccess {
    kernels: Vec<Kernel>,
    not_analysed: Vec<NotAnalysed>,
    notes: Vec<&'static str>,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    model: Model,
    sampled_launches: u64,
    groups: u64,
    sampled_groups: u64,
    /// Says in words what was sampled, and what the figures lack.
    notes: Vec<String>,
    incomplete: bool,
    #[serde(flatten)]
    totals: Totals,
    /// In the order of the source.
    accesses: Vec<Access>,
    source: Vec<Line>,
}

#[derive(PartialEq, Serialize)]
struct Model {
    /// `None` if the user has given the model.
    device_name: Option<String>,
    width: u32,
    block_bytes: u32,
    banks: u32,
    description: String,
}

#[derive(Serialize)]
struct Access {
    file: String,
    line: u32,
    column: u32,
    text: String,
    array: String,
    space: &'static str,
    operation: &'static str,
    #[serde(flatten)]
    totals: Totals,
    stride: &'static str,
    stride_bytes: Option<i64>,
    problem: Option<&'static str>,
    remedy: Option<String>,
}

/// For a whole launch.
#[derive(Clone, Copy, Default, Serialize)]
struct Totals {
    requests: u64,
    bytes_used: u64,
    bytes_fetched: u64,
    least_bytes_fetched: u64,
    passes: u64,
    least_passes: u64,
}

#[derive(Serialize)]
struct Line {
    file: String,
    line: u32,
    text: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct NotAnalysed {
    name: String,
    /// Whether other launches of a kernel with this name were.
    in_part: bool,
    reason: String,
    remedy: String,
}

impl MemoryAccess {
    /// The recording must have been read. `None` if it has no such figures. `timed` has the costliest kernels first.
    pub fn of(recording: &Recording, timed: &[KernelRow]) -> Option<Self> {
        let all = || recording.processes.iter().map(|process| &process.memory_access);
        let (mut sampled, mut refused, mut queued) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), BTreeSet::new());
        for (name, entry) in all().flat_map(|of_process| of_process.entries.values()) {
            match entry {
                Entry::Queued => _ = queued.insert(name),
                Entry::Refused(refusal) => refused.push((name, &*refusal.reason, &*refusal.remedy)),
                Entry::Sampled(it) => sampled.entry((name, it.code, &it.device, it.model)).or_default().push(&**it),
            }
        }
        let analysed: BTreeSet<_> = sampled.keys().map(|key| key.0).collect();
        let unseen = ("clshim did not see it finish", "Call clFinish before the program ends.");
        refused.extend(queued.difference(&analysed).map(|&name| (name, unseen.0, unseen.1)));
        let not_analysed = refused.into_iter().map(|(name, reason, remedy)| NotAnalysed {
            name: name.clone(),
            in_part: analysed.contains(name),
            reason: reason.into(),
            remedy: remedy.into(),
        });
        let not_analysed = Vec::from_iter(BTreeSet::from_iter(not_analysed));

        let counts: BTreeMap<_, _> = timed.iter().map(|row| (row.name.as_ref(), row.all.host.count())).collect();
        let is_whole = recording.selection.window.is_none() && recording.selection.filter == Default::default();
        let total = |name| counts.get(&Some(name)).copied().filter(|_| is_whole);
        let mut kernels: Vec<_> = sampled.iter().map(|(key, its)| Kernel::new(key.0, its, total(key.0))).collect();
        let places: BTreeMap<_, _> = timed.iter().filter_map(|row| row.name.as_deref()).zip(0..).collect();
        kernels.sort_by_key(|kernel| places.get(&*kernel.name).copied().unwrap_or(usize::MAX));
        let lost =
            all().any(|it| it.has_lost_some).then_some("Some figures are missing: they are damaged, or too many.");
        let notes = NOTES.into_iter().chain(lost).collect();
        (kernels.len() + not_analysed.len() > 0 || lost.is_some()).then_some(Self { kernels, not_analysed, notes })
    }
}

impl Kernel {
    /// `total` counts all launches of kernels with this name.
    fn new(name: &str, launches: &[&SampledLaunch], total: Option<u64>) -> Self {
        let mut same = BTreeMap::<_, Vec<_>>::new();
        for &launch in launches {
            launch.accesses.iter().for_each(|it| same.entry((it.site, &it.array)).or_default().push((it, launch)));
        }
        let mut accesses: Vec<_> = same.values().filter_map(|all| Access::new(all, launches.len() as u64)).collect();
        accesses.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));

        let sum = |each: fn(&SampledLaunch) -> u64| launches.iter().map(|it| each(it)).fold(0, u64::saturating_add);
        let [groups, sampled_groups, cut] = [sum(|it| it.groups), sum(|it| it.logged_groups), sum(|it| it.cut_groups)];
        let has_others = launches.iter().any(|launch| launch.has_other_accesses);
        let sampled = match total.filter(|&total| total >= launches.len() as u64) {
            Some(total) => format!("{} of {}", count(launches.len() as u64), counted(total, "launch")),
            None => counted(launches.len() as u64, "launch"),
        };
        let mut notes = vec![format!(
            "The sample has {sampled}, and {} of their {}.",
            count(sampled_groups),
            counted(groups, "work-group")
        )];
        notes.extend(
            (accesses.is_empty() && !has_others).then(|| {
                "The sampled work-groups did not access memory. Other work-groups and launches may have.".into()
            }),
        );
        let is_whole = sampled_groups == groups && total == Some(launches.len() as u64);
        let unreached =
            launches[0].unreached.iter().filter(|place| launches.iter().all(|it| it.unreached.contains(place)));
        let unreached = Vec::from_iter(unreached.map(|(file, line)| format!("{file}:{line}")));
        notes.extend((!is_whole && !accesses.is_empty() && !unreached.is_empty()).then(|| {
            format!(
                "The accesses at {} did not run in the sample. Other work-groups or launches may make them.",
                unreached.join(", ")
            )
        }));
        notes.extend(launches.iter().find(|launch| launch.size.local.is_none()).map(|launch| {
            let local = launch.size.tuple(launch.local);
            format!("The driver chose a local size of {local} for the twin, and may choose another for the kernel.")
        }));
        notes.extend((cut > 0).then(|| {
            format!("The log was full before the end of {}, so later accesses are missing.", counted(cut, "work-group"))
        }));
        notes.extend(has_others.then(|| {
            "Some accesses have no figures, such as those to images and those of asynchronous copies.".into()
        }));
        let source = launches.iter().map(|launch| &launch.source).find(|source| !source.is_empty());
        let source = source.into_iter().flatten();
        Self {
            name: name.into(),
            model: Model::of(launches[0]),
            sampled_launches: launches.len() as u64,
            groups,
            sampled_groups,
            notes,
            incomplete: cut > 0 || has_others,
            totals: accesses.iter().map(|access| access.totals).fold(Totals::default(), Totals::plus),
            accesses,
            source: source.map(|it| Line { file: it.file.clone(), line: it.line, text: it.text.clone() }).collect(),
        }
    }
}

impl Model {
    fn of(SampledLaunch { model, device, is_model_given, .. }: &SampledLaunch) -> Self {
        let subject =
            if *is_model_given { "The given model".into() } else { format!("The model of {}", plain(device)) };
        let banks = match model.banks {
            0 => "Local memory has no banks".into(),
            banks => format!("Local memory has {} of 4 bytes", counted(banks.into(), "bank")),
        };
        let (width, block) = (counted(model.width.into(), "work-item"), counted(model.block_bytes.into(), "byte"));
        Self {
            device_name: (!is_model_given).then(|| device.clone()),
            width: model.width,
            block_bytes: model.block_bytes,
            banks: model.banks,
            description: format!("{subject}: a warp has {width}, and fetches blocks of {block}. {banks}."),
        }
    }
}

impl Access {
    /// Takes its figures in each launch that has made it. The costliest of those gives the stride and the remedy.
    fn new(all: &[(&AccessFigures, &SampledLaunch)], launches: u64) -> Option<Self> {
        let &(figures, launch) = all.iter().max_by_key(|(it, _)| (it.cost.fetched, it.cost.passes))?;
        let sum = all.iter().map(|(it, _)| Totals::of(it)).fold(Totals::default(), Totals::plus);
        let totals = sum.combined(sum, |sum, _| sum.div_ceil(launches));
        let (stride, stride_bytes) = match figures.stride {
            Stride::Unknown => ("unknown", None),
            Stride::Irregular => ("irregular", None),
            Stride::Bytes(bytes) => ("regular", Some(bytes)),
        };
        let (problem, remedy) = remedy::of(figures, launch).filter(|_| totals.is_wasteful()).unzip();
        Some(Self {
            file: figures.excerpt.file.clone(),
            line: figures.excerpt.line,
            column: figures.excerpt.column,
            text: figures.excerpt.marked.clone(),
            array: figures.array.clone(),
            space: figures.space.name(),
            operation: match figures.operation {
                Operation::Read => "read",
                Operation::Write => "write",
                Operation::Update => "update",
                Operation::Atomic => "atomic",
            },
            totals,
            stride,
            stride_bytes,
            problem,
            remedy,
        })
    }
}

impl Totals {
    fn of(&AccessFigures { requests, cost, .. }: &AccessFigures) -> Self {
        let Cost { used, fetched, least_fetched, passes, least_passes } = cost;
        Self {
            requests,
            bytes_used: used,
            bytes_fetched: fetched,
            least_bytes_fetched: least_fetched,
            passes,
            least_passes,
        }
    }

    fn plus(self, other: Self) -> Self {
        self.combined(other, u64::saturating_add)
    }

    fn combined(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            requests: each(self.requests, other.requests),
            bytes_used: each(self.bytes_used, other.bytes_used),
            bytes_fetched: each(self.bytes_fetched, other.bytes_fetched),
            least_bytes_fetched: each(self.least_bytes_fetched, other.least_bytes_fetched),
            passes: each(self.passes, other.passes),
            least_passes: each(self.least_passes, other.least_passes),
        }
    }

    /// A start that is not aligned costs up to half as much again, which caches mostly hide.
    fn is_wasteful(&self) -> bool {
        let exceeds = |found: u64, least: u64| found as f64 > 1.5 * least as f64;
        exceeds(self.bytes_fetched, self.least_bytes_fetched) || exceeds(self.passes, self.least_passes)
    }
}
