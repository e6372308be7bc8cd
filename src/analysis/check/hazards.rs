//! Checks the memory accesses of commands: races, and use while mapped.

use std::sync::Arc;

use super::deferred::{DeferredRace, MAX_DEFERRED};
use super::finding::{Finding, Problem, Site};
use super::footprint::{self, Accesses};
use super::history::{Access, DroppedAccesses, History, MAX_KEPT, Mapping, PendingAccess, Writes};
use super::launches::{LaunchFacts, Reach, hull};
use super::region::Region;
use super::state::{Checker, Current, allocation_name, argument_name, object_name};
use super::suspected::{Side, SuspectedRace, race_message};
use crate::api::{Class, Effect, Kind, Returns, Role, Type, cl, id, param};
use crate::model::{Command, Key};
use crate::trace::{Call, Kernel, Object, Value};

/// A command that has just been queued.
pub struct Queued<'a> {
    pub command: &'a Command,
    pub site: Site,
    pub signature: Option<&'a Arc<Kernel>>,
    /// The number of the latest command as its call began. Later ones, from other threads, may come before or after it.
    pub latest_command: u64,
    pub launch: Option<&'a LaunchFacts>,
}

/// One access of a command that has just been queued.
struct Use<'a> {
    checker: &'a Checker,
    queued: &'a Queued<'a>,
    access: &'a Access,
    history: &'a History,
    map_flags: Option<u64>,
}

impl Checker {
    pub(super) fn check_memory(&mut self, current: &Current<'_>, queued: &Queued<'_>) {
        let (call, user_events) = (current.call, queued.command.dependencies.user_events());
        let map_flags =
            (call.function.effect == Effect::Map).then(|| call.number(param::map_flags) | call.number(param::flags));
        let map_writes = if map_flags == Some(cl::CL_MAP_READ) { Writes::No } else { Writes::Yes };
        let mut accesses = Accesses::new();
        match call.function.effect {
            Effect::Unmap => accesses.extend(self.unmap(call).filter(|access| access.writes == Writes::Yes)),
            _ => footprint::of_command(&self.model, current, &mut accesses),
        }
        // The host may write from the map on. SVM can be fine-grained, and shared with a running kernel on purpose.
        for access in accesses.iter_mut().filter(|it| map_flags.is_some() && matches!(it.named, Some(Key::Object(_)))) {
            access.writes = map_writes;
        }
        // Otherwise the command may find the memory in another state than the calls so far have left it.
        let runs_in_call_order = user_events.is_empty() && call.function.effect != Effect::Unmap;

        if !self.unwritten.is_idle() {
            self.follow_contents(queued, &accesses, map_flags, runs_in_call_order);
        }
        if let Some(reach) = queued.launch.and_then(|launch| launch.reach.as_deref()) {
            accesses.retain(|access| narrow(access, reach));
        }

        let (mut findings, mut deferred, mut suspected) = (std::mem::take(&mut self.findings), Vec::new(), Vec::new());
        for access in &accesses {
            let Some(history) = self.history(access.root) else { continue };
            let used = Use { checker: self, queued, access, history, map_flags };
            used.check_races(&mut findings, &mut deferred, &mut suspected);
            if runs_in_call_order {
                used.check_mappings(&mut findings);
            }
        }
        self.findings = findings;
        suspected.into_iter().for_each(|race| self.suspected_races.add(race, &mut self.findings));
        for race in deferred {
            if !self.deferred_races.add(race, self.model.pending()) {
                let reason =
                    format!("more than {MAX_DEFERRED} possible races depend on user events that are not set yet");
                self.findings.push(too_many_commands(&reason, queued.site));
            }
        }

        for access in &accesses {
            self.add_access(access, queued);
            if map_flags.is_some() {
                let pointer = call.result().number().unwrap_or_else(|| call.number(param::svm_ptr));
                let access = Access { writes: map_writes, ..*access };
                self.map(Mapping { access, pointer, user_events: user_events.to_vec(), site: queued.site });
            }
        }
    }

    #[inline]
    fn add_access(
        &mut self,
        &access: &Access,
        &Queued { command, site, signature, launch, .. }: &Queued<'_>,
    ) -> Option<()> {
        let (history, pending) = match access.root {
            Some(root) => self
                .model
                .state_and_pending(root)
                .and_then(|(it, pending)| Some((it.history.as_deref_mut()?, pending)))?,
            None => (&mut self.host, self.model.pending()),
        };
        let (user_events, signature) = (command.dependencies.user_events().to_vec(), signature.cloned());
        let evidence = launch.and_then(|launch| launch.evidence.clone());
        history.add_access(
            PendingAccess { access, command: command.id, user_events, site, signature, evidence },
            command,
            pending,
        );
        Some(())
    }

    fn map(&mut self, mapping: Mapping) -> Option<()> {
        let needs_a_map = !self.model.memory(mapping.access.named?)?.is_host_accessible();
        self.history_mut(mapping.access.root).filter(|_| needs_a_map).map(|history| history.add_mapping(mapping))
    }

    /// Ends a mapping, and returns what it covered.
    fn unmap(&mut self, call: &Call<'_>) -> Option<Access> {
        let pointer = call.number(param::mapped_ptr) | call.number(param::svm_ptr);
        let whole = match call.object(param::memobj) {
            Some(object) => footprint::of_object(&self.model, object, None, Writes::No)?,
            None => footprint::of_address(&self.model, pointer, None, Writes::No)?,
        };
        let mappings = &mut self.history_mut(whole.root)?.mappings;
        let place = mappings.iter().rposition(|it| it.pointer == pointer && it.access.named == whole.named)?;
        Some(mappings.remove(place).access)
    }

    /// A call whose effect is not followed, such as one that records a command, may write any memory that it names.
    pub(super) fn assume_written(&mut self, call: &Call<'_>) {
        let function = call.function;
        let is_followed = || {
            function.is(Class::Query)
                || function.is(Class::Reference)
                || matches!(function.effect, Effect::SetArgument | Effect::SetPointerArgument)
                || !footprint::sides(function.id).is_empty()
        };
        let may_write = (function.is(Class::Extension) || function.is(Class::Interop)) && !is_followed()
            || function.id == id::clEnqueueNativeKernel
            || function.returns != Returns::Status && call.number(param::host_ptr) != 0;
        if !may_write {
            return;
        }
        let (model, mut accesses) = (&self.model, Accesses::new());
        for (param, value) in call.function.params.iter().zip(call.inputs) {
            for item in value.flatten() {
                match (item, &param.role) {
                    (Value::Object(it), _) if it.kind == Kind::Kernel => footprint::of_kernel(model, it, &mut accesses),
                    (Value::Object(it), _) => accesses.extend(footprint::of_object(model, it, None, Writes::Maybe)),
                    (Value::Number(address), Role::Value(Type::Address)) => {
                        accesses.extend(footprint::of_address(model, address, None, Writes::Maybe));
                    }
                    _ => {}
                }
            }
        }
        accesses.iter().filter_map(|access| access.root).for_each(|root| self.stop_following(root));
    }

    /// As in `clEnqueueReadBuffer reads bytes 0..64 of buffer#1`.
    pub(super) fn describe(&self, access: &Access, site: Site, signature: Option<&Arc<Kernel>>) -> String {
        let span = access.region.span();
        let name = |key: Key| match key {
            Key::Object(object) => object.to_string(),
            Key::Allocation(start) => self.model.memory(key).map(|it| allocation_name(start, it)).unwrap_or_default(),
        };
        let memory = match access.named.zip(access.root) {
            Some((named, root)) if named == root => name(named),
            Some((named, root)) => format!("{} (a view of {})", name(named), name(root)),
            None => format!("host memory at {:#x}..{:#x}", span.start, span.end),
        };
        let verb = ["reads", "may write", "writes"][access.writes as usize];
        let counts_bytes = access.named.is_some_and(|named| named.object().is_none_or(|it| it.kind == Kind::Buffer));
        match access.argument {
            Some((kernel, index)) => {
                format!("{} {verb} {memory} as {}", object_name(kernel, signature), argument_name(index, signature))
            }
            None if access.is_exact && counts_bytes => {
                let [from, to] = [span.start, span.end].map(|at| at.saturating_sub(access.offset));
                format!("{} {verb} bytes {from}..{to} of {memory}", site.function.name)
            }
            None => format!("{} {verb} {memory}", site.function.name),
        }
    }
}

impl Use<'_> {
    fn describe(&self) -> String {
        self.checker.describe(self.access, self.queued.site, self.queued.signature)
    }

    fn created(&self) -> Option<Site> {
        self.checker.created(self.access.root?)
    }

    #[inline]
    fn check_races(
        &self,
        findings: &mut Vec<Finding>,
        deferred: &mut Vec<DeferredRace>,
        suspected: &mut Vec<SuspectedRace>,
    ) {
        let (Self { checker, access, queued, history, .. }, pending) = (self, self.checker.model.pending());
        let is_unordered = |earlier| !queued.command.dependencies.include(earlier) && !pending.has_ended(earlier);
        let mut worst = None;
        for earlier in history.accesses.iter().filter(|_| !checker.conditions.has_unknown_function) {
            if is_unordered(earlier.command)
                && earlier.command.number <= queued.latest_command
                && let Some(is_certain) = earlier.access.conflict(access)
            {
                // The host may yet wait for one command before it sets the user event that holds back the other.
                match self.user_events_between(earlier) {
                    events if !events.is_empty() => {
                        let commands = [earlier.command, queued.command.id];
                        deferred.push(DeferredRace::new(self.race(earlier, is_certain), commands, events));
                    }
                    _ if is_certain || !matches!(worst, Some((_, true))) => worst = Some((earlier, is_certain)),
                    _ => {}
                }
            }
        }
        match worst {
            Some((earlier, true)) => findings.push(self.race(earlier, true)),
            Some((earlier, false)) => suspected.push(self.suspected_race(earlier)),
            None => {}
        }

        let may_race = |dropped: &DroppedAccesses| {
            let bytes = access.region.span();
            is_unordered(dropped.latest)
                && (dropped.written.overlaps(&bytes) || access.writes != Writes::No && dropped.read.overlaps(&bytes))
        };
        if history.dropped.iter().any(may_race) {
            let reason = format!("more than {MAX_KEPT} pending commands use the same memory");
            findings.push(too_many_commands(&reason, queued.site));
        }
    }

    /// The unset user events that hold back only one of the two commands.
    fn user_events_between(&self, earlier: &PendingAccess) -> Vec<Object> {
        let (first, second) = (&earlier.user_events, self.queued.command.dependencies.user_events());
        let is_between = |it: &Object| first.contains(it) != second.contains(it) && self.checker.model.is_unset(*it);
        first.iter().chain(second).copied().filter(is_between).collect()
    }

    #[cold]
    fn race(&self, earlier: &PendingAccess, is_certain: bool) -> Finding {
        let first = self.checker.describe(&earlier.access, earlier.site, earlier.signature.as_ref());
        let finding =
            Finding::new(Problem::Race, race_message(&self.describe(), &first)).at("second queued", self.queued.site);
        finding.at("first queued", earlier.site).at("created", self.created()).note_unless(is_certain)
    }

    #[cold]
    fn suspected_race(&self, earlier: &PendingAccess) -> SuspectedRace {
        let side = |access: &Access, site, signature, evidence| {
            let describe = |writes| self.checker.describe(&Access { writes, ..*access }, site, signature);
            Side { access: *access, evidence, described: [Writes::No, Writes::Yes].map(describe) }
        };
        let Queued { site, signature, launch, .. } = *self.queued;
        let later = side(self.access, site, signature, launch.and_then(|launch| launch.evidence.clone()));
        let first = side(&earlier.access, earlier.site, earlier.signature.as_ref(), earlier.evidence.clone());
        SuspectedRace { note: self.race(earlier, false), sides: [later, first] }
    }

    #[inline]
    fn check_mappings(&self, findings: &mut Vec<Finding>) {
        let (access, site, model) = (self.access, self.queued.site, &self.checker.model);
        // Mapped SVM belongs to the host, so it may be the host pointer of a transfer.
        let is_host_pointer =
            || matches!(access.named, Some(Key::Allocation(_))) && site.function.param(param::ptr).is_some();
        if self.history.mappings.is_empty() || self.map_flags.is_some() || is_host_pointer() {
            return;
        }
        let open = self.history.mappings.iter().filter(|it| !it.user_events.iter().any(|&event| model.is_unset(event)));
        let conflicting = open.filter(|mapping| mapping.access.conflict(access).is_some());
        let Some(Mapping { access: mapped, site: mapped_at, .. }) = conflicting.max_by_key(|it| it.access.writes)
        else {
            return;
        };
        // A kernel may not use any part of a mapped memory object, but it may use the parts of SVM that are not mapped.
        let is_certain = match access.named {
            Some(Key::Object(_)) if access.named == mapped.named => mapped.writes.max(access.writes) == Writes::Yes,
            _ => mapped.conflict(access) == Some(true),
        };
        let purpose = if mapped.writes == Writes::Yes { "writing" } else { "reading" };
        let finding =
            Finding::new(Problem::UseWhileMapped, format!("{} while it is mapped for {purpose}", self.describe()));
        findings.push(finding.at("queued", site).at("mapped", *mapped_at).note_unless(is_certain));
    }
}

/// Cuts a kernel's use of an argument down to its reach. Gives whether anything is left.
#[inline]
fn narrow(access: &mut Access, reach: &[Option<Reach>]) -> bool {
    let Some(reach) = access.argument.and_then(|(_, index)| reach.get(index)?.as_ref()) else { return true };
    let bytes = access.within(hull(&reach.reads, &reach.writes));
    access.region = Region::line(bytes.start, bytes.end - bytes.start);
    access.writes = if reach.writes.is_empty() { Writes::No } else { access.writes.max(Writes::Maybe) };
    !bytes.is_empty()
}

pub fn too_many_commands(reason: &str, site: Site) -> Finding {
    let message = format!("clshim may miss a race here, because {reason}");
    Finding::new(Problem::TooManyCommands, message).at("queued", site).note()
}
