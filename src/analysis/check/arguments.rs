//! Checks the values of kernel arguments, and finds threads that overwrite each other's arguments.

use std::hash::{BuildHasher, BuildHasherDefault};

use super::finding::{Finding, Problem, with_article};
use super::state::{Caller, Checker, Current, KernelUse, Setting};
use crate::analysis::handle_kind;
use crate::api::Kind;
use crate::model::Kernel;
use crate::trace::{AddressSpace, NumberHasher, Object, Value};

const MAX_LAUNCHERS: usize = 64;

/// The kind of object that the argument is declared to take.
#[inline]
pub fn expected_handle(kernel: &Kernel, index: usize) -> Option<Kind> {
    handle_kind(&kernel.declared(index).filter(|declared| declared.space != AddressSpace::Local)?.type_name)
}

/// Intel's motion estimation declares an accelerator as a sampler.
pub fn fits(object: Object, wanted: Kind) -> bool {
    object.kind == wanted || matches!(object.kind, Kind::Memory | Kind::Accelerator)
}

impl Checker {
    #[inline(always)]
    fn kernel_use(&mut self, kernel: Object) -> Option<&mut KernelUse> {
        self.model.state_mut(kernel)?.kernel.as_deref_mut()
    }

    #[inline(always)]
    pub(super) fn begin_setting(&mut self, &Current { call, site, subject, .. }: &Current<'_>) -> Option<()> {
        let (kernel, thread) = (subject?, call.thread);
        let other = self.kernel_use(kernel)?.setter.replace(Caller { thread, site });
        // In a recording, the clocks of two threads are too far apart to show that two short calls overlap.
        let other = other.filter(|other| other.thread != thread && self.conditions.is_live)?;
        let message = format!("two threads were setting arguments of {} at the same time", self.name(kernel));
        self.findings.push(Finding::new(Problem::ArgumentRace, message).at("set", site).at("also set", other.site));
        Some(())
    }

    /// It gives the call to the model too.
    #[inline]
    pub(super) fn end_setting(&mut self, current: &Current<'_>, has_failed: bool) -> Option<()> {
        let Current { call, site, subject, .. } = *current;
        let Some((index, state)) = (if has_failed { None } else { self.model.set_argument(call) }) else {
            return self.kernel_use(subject?).map(|used| used.setter = None);
        };
        let used = state.kernel.as_deref_mut()?;
        used.setter = None;
        if used.settings.len() <= index {
            used.settings.resize(index + 1, None);
        }
        let setting = &mut used.settings[index];
        let (by, checksum) = (
            Caller { thread: call.thread, site },
            BuildHasherDefault::<NumberHasher>::new().hash_one(call.argument_bytes()),
        );
        let replaced = setting.as_ref().filter(|old| !old.is_launched).and_then(|old| {
            if old.by.thread == by.thread { old.replaced } else { Some(old.by).filter(|_| old.checksum != checksum) }
        });
        *setting = Some(Setting { by, checksum, is_launched: false, replaced });
        Some(())
    }

    /// Some drivers accept any bytes as a handle, and crash at once or at the launch.
    #[inline]
    pub(super) fn check_handle_argument(&mut self, current: &Current<'_>) -> Option<()> {
        let (kernel, (index, _, value)) = (current.subject?, current.call.argument_set()?);
        let (index, value) = (index as usize, value?);
        let wanted =
            expected_handle(self.model.kernel(kernel)?, index).filter(|_| !self.conditions.has_unknown_function)?;
        let given = match value {
            Value::Object(object) if !fits(object, wanted) => object.to_string(),
            Value::Bytes(bytes) => {
                // Some drivers accept SVM this way too.
                let number = usize::from_ne_bytes(bytes.try_into().ok()?) as u64;
                let is_svm = self.model.allocation_at(number).is_some() || self.freed_at(number).is_some();
                (number != 0 && !is_svm).then(|| "a value that is not a handle".into())?
            }
            _ => return None,
        };
        let (argument, name, wanted) = (self.argument_name(kernel, index), self.name(kernel), with_article(wanted));
        let message = format!("{argument} of {name} takes {wanted}, but arg_value points to {given}");
        let finding = Finding::new(Problem::WrongArgument, message).at("called", current.site);
        self.findings.push(finding.at("created", self.created(kernel)));
        Some(())
    }

    /// One thread may well set arguments for another. It is a race only if both set a value and both launch.
    #[inline]
    pub(super) fn check_launcher(&mut self, &Current { call, site, launched, .. }: &Current<'_>) -> Option<Finding> {
        let (kernel, thread, mut lost) = (launched?, call.thread, None);
        let mut used = self.kernel_use(kernel)?;
        for (index, setting) in used.settings.iter_mut().enumerate() {
            let Some(setting) = setting else { continue };
            setting.is_launched = true;
            if let Some(own) = setting.replaced.take_if(|own| own.thread == thread) {
                lost.get_or_insert((index, own, setting.by));
            }
        }
        if let Some((index, own, other)) = lost {
            let (name, argument) = (self.name(kernel), self.argument_name(kernel, index));
            let message = format!("{name} was launched after another thread had replaced this thread's {argument}");
            let finding = Finding::new(Problem::ArgumentRace, message).at("launched", site).at("set", own.site);
            used = self.kernel_use(kernel)?;
            used.possible_race = Some((other.thread, finding.at("replaced", other.site)));
        }
        if !used.launchers.contains(&thread) {
            used.launchers.truncate(MAX_LAUNCHERS);
            used.launchers.insert(0, thread);
        }
        used.possible_race.take_if(|(other, _)| used.launchers.contains(other)).map(|(_, finding)| finding)
    }
}
