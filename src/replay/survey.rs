//! Reads a capture through before anything runs: is it whole, and what in it cannot be replayed?

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use OpenCL::api::{COUNT, Class, CodeForm, Effect, Function, PropertyList, Role, Type, id, param};
use OpenCL::model;
use OpenCL::trace::Value;
use OpenCL::trace::note::Note;

use super::captured_call::CapturedCall;
use super::script::{self, Step};
use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::Recording;

const MAX_FAULTS: usize = 20;

/// Their parameters are all of the kinds that replay rebuilds.
const EXTENSIONS: [&str; 7] = [
    "cl_intel_unified_shared_memory",
    "cl_intel_create_buffer_with_properties",
    "cl_khr_create_command_queue",
    "cl_khr_il_program",
    "cl_ext_migrate_memobject",
    "cl_pocl_content_size",
    "cl_APPLE_SetMemObjectDestructor",
];

#[derive(Default)]
pub struct Survey {
    pub process: usize,
    pub calls: u64,
    pub launches: u64,
    /// If the capture is a window: how many launches the process had made before that.
    launches_before: Option<u64>,
    /// Whether it was captured with `--results`.
    pub has_results: bool,
    /// Whether a program came from a binary.
    pub has_binary: bool,
    may_have_global_variables: bool,
    /// The names of the process's first device and of that device's platform.
    pub device: Option<(String, String)>,
    /// The files that its builds read through `#include`.
    pub included: BTreeSet<String>,
    /// How many memory objects it has zeroed, their bytes, and the call after the first of them.
    pub zeroed: u64,
    pub zeroed_bytes: u64,
    pub first_zeroed: Option<String>,
    faults: Vec<Fault>,
}

struct Fault {
    reason: String,
    fatal: bool,
    /// The first call that has it.
    title: String,
    count: u64,
}

impl Survey {
    /// One for each process.
    pub fn of_all(recording: &mut Recording) -> Result<Vec<Self>, String> {
        (0..recording.processes.len()).map(|process| Self::of(recording, process)).collect()
    }

    fn of(recording: &mut Recording, process: usize) -> Result<Self, String> {
        let (recorded, mut survey) = (&recording.processes[process], Self { process, ..Self::default() });
        let title = recorded.title();
        survey.launches_before = recorded.description.launches_before;
        if recording.data(process)?.is_none() {
            return Err(format!("{title} has calls but no data: `clshim capture` keeps that, in a .cldata file"));
        }
        let of_which = if recording.processes.len() > 1 { format!(" of {title}") } else { String::new() };
        script::read(recording, process, |step| {
            match step {
                Step::Note(Note::Unwritten { size, .. }) => {
                    survey.zeroed += 1;
                    survey.zeroed_bytes = survey.zeroed_bytes.saturating_add(size);
                }
                Step::Note(Note::Finished { seen: Some(seen), .. }) => {
                    survey.has_results |= seen.is_stored() && seen.len > 0
                }
                Step::Call(captured) => survey.add_call(&captured, || captured.title() + &of_which),
                _ => {}
            }
            Ok::<_, String>(())
        })?;
        Ok(survey)
    }

    fn add_call(&mut self, captured: &CapturedCall, title: impl Fn() -> String) {
        self.calls += 1;
        self.launches += u64::from(captured.launch.is_some());
        self.has_binary |= captured.function.effect == Effect::Load(CodeForm::Binary) && !captured.has_failed();
        self.may_have_global_variables |= self.launches_before.is_some() && may_have_global_variables(captured);
        if self.zeroed > 0 {
            self.first_zeroed.get_or_insert_with(&title);
        }
        for note in &captured.notes {
            match note {
                Note::Includes { files, .. } => self.included.extend(files.iter().map(|(path, _)| plain(path))),
                Note::Output { content, .. } => self.has_results |= content.is_stored(),
                Note::Device { name, platform, .. } => _ = self.device.get_or_insert((name.clone(), platform.clone())),
                _ => {}
            }
        }
        for (reason, fatal) in faults(captured) {
            let has_room = self.faults.iter().filter(|fault| fault.fatal == fatal).count() < MAX_FAULTS;
            match self.faults.iter_mut().find(|fault| fault.reason == reason) {
                Some(fault) => fault.count += 1,
                None => self.faults.extend(has_room.then(|| Fault { reason, fatal, title: title(), count: 1 })),
            }
        }
    }

    /// A window's launches have the numbers that they had in the whole run.
    pub fn launch_numbers(&self) -> RangeInclusive<u64> {
        let before = self.launches_before.unwrap_or(0);
        before.saturating_add(1)..=before.saturating_add(self.launches)
    }

    /// As in `20 launches` or, for a window, `2 launches (11..12)`.
    pub fn launches(&self) -> String {
        let (count, (first, last)) = (counted(self.launches, "launch"), self.launch_numbers().into_inner());
        match self.launches_before {
            Some(_) if self.launches == 1 => format!("{count} (number {first})"),
            Some(_) if self.launches > 1 => format!("{count} ({first}..{last})"),
            _ => count,
        }
    }

    /// Why a replay may differ, though no call shows it. Not every driver tells whether a program has global variables.
    pub fn possible_cause(&self) -> Option<String> {
        let cause = "  if a program has global variables, they may be the cause: a window lacks the values that earlier \
                     launches gave them";
        (self.may_have_global_variables && self.launches_before > Some(0)).then(|| cause.into())
    }

    /// Names the calls that cannot be replayed, or not faithfully.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.faults.iter().map(|Fault { reason, fatal, title, count }| {
            let others = if *count > 1 { format!(" and {}", counted(count - 1, "later call")) } else { String::new() };
            let verdict = if *fatal { "cannot be replayed" } else { "may not replay faithfully" };
            format!("{title}{others} {verdict}: {reason}")
        })
    }
}

/// Whether the call gives code that cannot be looked at, a language that has such variables, or what looks like one.
fn may_have_global_variables(captured: &CapturedCall) -> bool {
    let declares_one = |source: &str| {
        let mut clauses = source.lines().filter_map(|line| line.split("//").next()).flat_map(|it| it.split([';', ',']));
        clauses.any(|it| !it.contains('*') && it.split_whitespace().any(|word| matches!(word, "global" | "__global")))
    };
    if matches!(captured.function.effect, Effect::Load(_)) {
        return model::source_in(&captured.call()).is_none_or(|source| declares_one(&String::from_utf8_lossy(&source)));
    }
    let options = String::from_utf8_lossy(captured.input(param::options).text().unwrap_or_default());
    options.split_whitespace().any(|option| option.starts_with("-cl-std=") && !option.starts_with("-cl-std=CL1"))
}

/// Each reason why the call may not replay faithfully, and whether it cannot be replayed at all.
pub fn faults(captured: &CapturedCall) -> impl Iterator<Item = (String, bool)> {
    let noted = captured.notes.iter().filter_map(|note| match note {
        Note::Unfaithful { reason, fatal } => Some((plain(reason), *fatal)),
        _ => None,
    });
    let foreign = || {
        captured.function.params.iter().zip(captured.call().inputs).find_map(|(param, value)| match param.role {
            Role::Properties(list) => foreign_property(list, value),
            _ => None,
        })
    };
    let is_replayed = !captured.function.is(Class::Query);
    let fatal = is_replayed.then(|| unsupported(captured.function).or_else(foreign)).flatten();
    // A call that failed has changed nothing.
    fatal.map(|reason| (reason, true)).into_iter().chain(noted).filter(|(_, fatal)| !(*fatal && captured.has_failed()))
}

pub fn unsupported(function: &Function) -> Option<String> {
    match function.extension {
        _ if usize::from(function.id) >= COUNT => Some(format!("{} is newer than this clshim", function.name)),
        _ if function.id == id::clEnqueueNativeKernel => Some("a native kernel is the program's own code".into()),
        _ if function.is(Class::Interop) => Some("it shares an object with a graphics or video API".into()),
        Some(extension) if !EXTENSIONS.contains(&extension) => Some(format!("replay does not support {extension}")),
        _ => None,
    }
}

/// One that leads out of OpenCL, or whose meaning is not known.
fn foreign_property(list: &PropertyList, value: Value<'_>) -> Option<String> {
    let mut items = value.items();
    std::iter::from_fn(|| Some((items.number()?, items.next()?))).find_map(|(key, value)| match list.keys.find(key) {
        None => Some(format!("its property {key:#x} is not known")),
        Some(key) if key.name.contains("EXTERNAL_MEMORY") || matches!(key.holds, Some(Type::Address)) => {
            (value != Value::NULL).then(|| format!("{} names something outside OpenCL", key.name))
        }
        Some(_) => None,
    })
}
