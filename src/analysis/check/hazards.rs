//! What commands do to memory that they should not: race, use it while it is mapped, read it before it is written.

use super::clocks::{Clock, Stamp, Timeline};
use super::deferred::DeferredRace;
use super::footprint::{Owner, Touch, Writes};
use super::model::Model;
use super::region::{Ranges, Region};
use super::{Checker, Finding, Problem, Site, pointers, rules, traits};
use crate::api::{Kind, Role, Type, cl, id};
use crate::trace::{Call, Object, Value};

/// The most unfinished accesses, and open mappings, that are kept of one allocation. The oldest are dropped.
const MAX_KEPT: usize = 64;

#[derive(Default)]
pub struct Storage {
    /// What may have been written.
    pub written: Ranges,
    accesses: Vec<Access>,
    dropped: Vec<Dropped>,
    mappings: Vec<Mapping>,
}

/// What is left of the dropped accesses of one lane.
struct Dropped {
    latest: Stamp,
    read: Ranges,
    written: Ranges,
}

struct Access {
    touch: Touch,
    stamp: Stamp,
    gates: Vec<Object>,
    site: Site,
}

struct Mapping {
    touch: Touch,
    pointer: u64,
    /// It is not open until these user events are set.
    gates: Vec<Object>,
    site: Site,
}

/// A command that has just been queued.
pub struct Command<'a> {
    pub stamp: Stamp,
    pub clock: &'a Clock,
    pub site: Site,
    /// The tick as its call began. Commands that other threads queued since may lie either side of it.
    pub entered: u64,
}

/// One piece of memory that a command touches.
pub struct Use<'a> {
    touch: &'a Touch,
    /// With the command's others.
    all: &'a [Touch],
    command: &'a Command<'a>,
    map_flags: Option<u64>,
    /// It finds the memory as the calls so far have left it: it is no unmap, and no user event holds it back.
    is_in_turn: bool,
}

impl Storage {
    /// Where a command was queued that uses it, and that is neither known to have finished nor `awaited`.
    pub fn unfinished(&self, timeline: &Timeline, awaited: &Clock) -> Option<Site> {
        let is_done = |access: &&Access| timeline.has_finished(access.stamp) || awaited.follows(access.stamp);
        self.accesses.iter().find(|access| !is_done(access)).map(|access| access.site)
    }

    fn drop_oldest_access(&mut self) {
        let Access { touch, stamp, .. } = self.accesses.remove(0);
        let place = self.dropped.iter().position(|it| it.latest.shares_lane(stamp)).unwrap_or_else(|| {
            self.dropped.push(Dropped { latest: stamp, read: Ranges::default(), written: Ranges::default() });
            self.dropped.len() - 1
        });
        let Dropped { latest, read, written } = &mut self.dropped[place];
        *latest = stamp;
        if touch.writes == Writes::No { read } else { written }.add(touch.region.hull());
    }

    pub fn is_mapped_at(&self, pointer: u64) -> bool {
        self.mappings.iter().any(|mapping| mapping.pointer == pointer)
    }
}

/// `None` if the two cannot conflict, and otherwise whether they surely do.
fn conflict(a: &Touch, b: &Touch) -> Option<bool> {
    let writes = Some(a.writes.max(b.writes)).filter(|&writes| writes != Writes::No)?;
    let overlaps = a.region.overlaps(&b.region);
    let meets = match (a.is_exact, b.is_exact) {
        _ if overlaps == Some(false) => return None,
        (true, true) => overlaps == Some(true),
        (true, false) => a.region.covers(&b.region),
        (false, true) => b.region.covers(&a.region),
        (false, false) => false,
    };
    Some(meets && writes == Writes::Yes)
}

impl Model {
    fn storage(&self, owner: Owner) -> Option<&Storage> {
        match owner {
            Owner::Object(object) => Some(&self.memory(object)?.storage),
            Owner::Allocation(start) => Some(&self.allocations.get(&start)?.storage),
            Owner::Host => Some(&self.host),
        }
    }

    fn storage_mut(&mut self, owner: Owner) -> Option<&mut Storage> {
        match owner {
            Owner::Object(object) => Some(&mut self.memory_mut(object)?.storage),
            Owner::Allocation(start) => Some(&mut self.allocations.get_mut(&start)?.storage),
            Owner::Host => Some(&mut self.host),
        }
    }

    fn origin(&self, owner: Owner) -> Option<Site> {
        match owner {
            Owner::Object(object) => self.created(object),
            Owner::Allocation(start) => Some(self.allocations.get(&start)?.created),
            Owner::Host => None,
        }
    }

    /// As in `clEnqueueReadBuffer reads bytes 0..64 of buffer#1`.
    fn describe(&self, touch: &Touch, site: Site) -> String {
        let hull = touch.region.hull();
        let bytes = |offset: u64| format!("bytes {}..{} of ", hull.start - offset, hull.end - offset);
        let (part, name) = match touch.named {
            Owner::Object(object) => {
                let offset = self.memory(object).map(|memory| memory.offset.min(hull.start));
                let part = offset.filter(|_| object.kind == Kind::Buffer).map(bytes);
                let whole = if let Owner::Object(root) = touch.owner { root } else { object };
                (part, if whole == object { object.to_string() } else { format!("{object} (a part of {whole})") })
            }
            Owner::Allocation(start) => {
                (Some(bytes(0)), self.allocations.get(&start).map(|it| pointers::name(start, it)).unwrap_or_default())
            }
            Owner::Host => (None, format!("the host's memory at {:#x}..{:#x}", hull.start, hull.end)),
        };
        let verb = ["reads", "may write", "writes"][touch.writes as usize];
        match touch.argument {
            Some((kernel, index)) => {
                let argument = self.arguments(kernel).map(|arguments| format!(" as {}", arguments.name(index)));
                format!("{} {verb} {name}{}", self.name(kernel), argument.unwrap_or_default())
            }
            None => {
                format!("{} {verb} {}{name}", site.function.name, part.filter(|_| touch.is_exact).unwrap_or_default())
            }
        }
    }
}

impl Checker {
    /// The earlier accesses that conflict with this use and are not ordered before it, each with whether it surely does.
    fn rivals<'a>(&'a self, &Use { touch, command, .. }: &'a Use<'_>) -> impl Iterator<Item = (bool, &'a Access)> {
        let storage = self.model.storage(touch.owner).filter(|_| !self.is_partly_blind);
        let unordered = storage.into_iter().flat_map(|storage| &storage.accesses).filter(|earlier| {
            !command.clock.follows(earlier.stamp)
                && !self.timeline.has_finished(earlier.stamp)
                && earlier.stamp.tick <= command.entered
        });
        unordered.filter_map(|earlier| Some((conflict(&earlier.touch, touch)?, earlier)))
    }

    /// The unset user events that hold back only one of the two commands.
    fn gates_between(&self, earlier: &Access, command: &Command<'_>) -> Vec<Object> {
        let (first, second) = (&earlier.gates, &command.clock.gates);
        let is_between = |gate: &&Object| first.contains(gate) != second.contains(gate);
        first.iter().chain(second).filter(|gate| self.gates.contains_key(gate)).filter(is_between).copied().collect()
    }

    fn describe_race(&self, &Use { touch, command, .. }: &Use<'_>, earlier: &Access, is_certain: bool) -> Finding {
        let model = &self.model;
        let (second, first) = (model.describe(touch, command.site), model.describe(&earlier.touch, earlier.site));
        let finding = Finding::new(Problem::Race, format!("{second} while {first}; nothing orders the two"));
        let finding = finding.at("second queued", command.site).at("first queued", earlier.site);
        finding.at("created", model.origin(touch.owner)).note_unless(is_certain)
    }

    /// The host may yet wait for one of two commands before it sets the user event that holds back the other.
    fn defer_races(&mut self, used: &Use<'_>) {
        let deferred = self.rivals(used).filter_map(|(is_certain, earlier)| {
            let gates = Some(self.gates_between(earlier, used.command)).filter(|gates| !gates.is_empty())?;
            let finding = self.describe_race(used, earlier, is_certain);
            Some(DeferredRace::new(finding, [earlier.stamp, used.command.stamp], gates))
        });
        deferred.collect::<Vec<_>>().into_iter().for_each(|race| self.defer_race(race, used.command.site));
    }
}

pub fn race(checker: &Checker, used: &Use<'_>) -> Option<Finding> {
    let rivals = checker.rivals(used).filter(|(_, earlier)| checker.gates_between(earlier, used.command).is_empty());
    let (is_certain, earlier) = rivals.max_by_key(|(is_certain, _)| *is_certain)?;
    Some(checker.describe_race(used, earlier, is_certain))
}

/// Says so if a command may race with one whose details were dropped.
pub fn race_with_dropped(checker: &Checker, &Use { touch, command, .. }: &Use<'_>) -> Option<Finding> {
    let (storage, bytes) = (checker.model.storage(touch.owner)?, touch.region.hull());
    let may_race = |dropped: &Dropped| {
        !command.clock.follows(dropped.latest)
            && !checker.timeline.has_finished(dropped.latest)
            && (dropped.written.overlaps(&bytes) || touch.writes != Writes::No && dropped.read.overlaps(&bytes))
    };
    let reason = || format!("more than {MAX_KEPT} unfinished commands use the same memory");
    storage.dropped.iter().any(may_race).then(|| too_many_commands(&reason(), command.site))
}

pub fn too_many_commands(reason: &str, site: Site) -> Finding {
    let message = format!("clshim may miss a race here, because {reason}");
    Finding::new(Problem::TooManyCommands, message).at("queued", site).note_unless(false)
}

pub fn while_mapped(Checker { model, gates, .. }: &Checker, used: &Use<'_>) -> Option<Finding> {
    let (touch, site) = (used.touch, used.command.site);
    // Mapped SVM is the host's, and so may be the host's end of a transfer.
    let is_the_hosts_end = || matches!(touch.owner, Owner::Allocation(_)) && site.function.param("ptr").is_some();
    let is_judged = used.is_in_turn && used.map_flags.is_none() && !is_the_hosts_end();
    let storage = model.storage(touch.owner).filter(|_| is_judged)?;
    let open = storage.mappings.iter().filter(|mapping| !mapping.gates.iter().any(|gate| gates.contains_key(gate)));
    let clashes = open.filter(|mapping| conflict(&mapping.touch, touch).is_some());
    let mapping = clashes.max_by_key(|mapping| mapping.touch.writes)?;
    let purpose = if mapping.touch.writes == Writes::Yes { "writing" } else { "reading" };
    let message = format!("{} while it is mapped for {purpose}", model.describe(touch, site));
    let finding = Finding::new(Problem::UseWhileMapped, message).at("queued", site).at("mapped", mapping.site);
    // A mapping puts all of a memory object out of a kernel's bounds, but of SVM only the part that is mapped.
    let is_certain = match touch.owner {
        Owner::Object(_) if touch.named == mapping.touch.named => mapping.touch.writes.max(touch.writes) == Writes::Yes,
        _ => conflict(&mapping.touch, touch) == Some(true),
    };
    Some(finding.note_unless(is_certain))
}

/// Reading padding along with the data is harmless, so only a read that finds nothing at all counts.
pub fn unwritten(checker: &Checker, used: &Use<'_>) -> Option<Finding> {
    let (model, touch, site) = (&checker.model, used.touch, used.command.site);
    let only_reads = touch.writes == Writes::No && used.map_flags.is_none_or(|flags| flags == cl::CL_MAP_READ);
    let is_followed = match touch.owner {
        Owner::Object(_) => !checker.is_partly_blind,
        Owner::Allocation(_) => !checker.is_partly_blind && !checker.has_indirect_pointers,
        Owner::Host => false,
    };
    // A kernel may get the same memory as its input and as its scratch space.
    let is_scratch = || touch.argument.is_some() && used.all.iter().any(|it| it.owner == touch.owner && it.can_write);
    let is_judged = used.is_in_turn && only_reads && is_followed;
    if !is_judged || model.storage(touch.owner)?.written.overlaps(&touch.region.hull()) || is_scratch() {
        return None;
    }
    let message = format!("{}, which nothing has written", model.describe(touch, site));
    let finding = Finding::new(Problem::UninitializedRead, message).at("read", site);
    // Programs map a pinned buffer just to get its address, for transfers to land in.
    let is_pinned = |object| model.memory(object).is_some_and(|it| it.flags & cl::CL_MEM_ALLOC_HOST_PTR != 0);
    let may_be_staging = used.map_flags.is_some() && matches!(touch.owner, Owner::Object(it) if is_pinned(it));
    Some(finding.at("created", model.origin(touch.owner)).note_unless(touch.argument.is_none() && !may_be_staging))
}

impl Checker {
    pub(super) fn check_memory(&mut self, call: &Call<'_>, command: &Command<'_>) {
        let map_flags = match call.function.id {
            id::clEnqueueMapBuffer | id::clEnqueueMapImage | id::clEnqueueSVMMap | id::clEnqueueSVMMapARM => {
                call.inputs.at(call.function.param("map_flags").unwrap_or(2)).number()
            }
            _ => None,
        };
        let unmapped = self.unmap(call).filter(|touch| touch.writes == Writes::Yes);
        let mut touches = unmapped.map_or_else(|| self.model.touches(call), |touch| vec![touch]);
        let map_writes = if map_flags == Some(cl::CL_MAP_READ) { Writes::No } else { Writes::Yes };
        // The host may write from the map on. SVM can be fine-grained, and shared with a running kernel on purpose.
        for touch in touches.iter_mut().filter(|touch| map_flags.is_some() && matches!(touch.owner, Owner::Object(_))) {
            touch.writes = map_writes;
        }
        let is_in_turn = command.clock.gates.is_empty() && unmapped.is_none();
        for touch in &touches {
            let used = Use { touch, all: &touches, command, map_flags, is_in_turn };
            for check in rules::ON_USE {
                check(self, &used).into_iter().for_each(|finding| self.findings.push(finding));
            }
            if !self.gates.is_empty() {
                self.defer_races(&used);
            }
        }
        for touch in &touches {
            self.remember(touch, command);
            if map_flags.is_some() {
                let pointer = call.result().number().or(call.input("svm_ptr").number()).unwrap_or(0);
                let (touch, gates) = (Touch { writes: map_writes, ..*touch }, command.clock.gates.clone());
                self.map(Mapping { touch, pointer, gates, site: command.site });
            }
        }
    }

    fn remember(&mut self, touch: &Touch, command: &Command<'_>) -> Option<()> {
        let storage = self.model.storage_mut(touch.owner)?;
        // A kernel can cast `const` away.
        if touch.can_write || touch.argument.is_some() {
            storage.written.add(touch.region.hull());
        }
        // Whatever races with such an access races with the new one too.
        let is_superseded = |earlier: &Access| {
            let Access { touch: old, stamp, .. } = earlier;
            let is_as_wide = if touch.is_exact {
                touch.region.covers(&old.region)
            } else {
                !old.is_exact && touch.region == old.region
            };
            is_as_wide && touch.writes >= old.writes && command.clock.follows(*stamp)
        };
        storage.accesses.retain(|earlier| !is_superseded(earlier) && !self.timeline.has_finished(earlier.stamp));
        let (stamp, gates, site) = (command.stamp, command.clock.gates.clone(), command.site);
        storage.dropped.retain(|dropped| !self.timeline.has_finished(dropped.latest));
        if storage.accesses.len() >= MAX_KEPT {
            storage.drop_oldest_access();
        }
        storage.accesses.push(Access { touch: *touch, stamp, gates, site });
        Some(())
    }

    fn map(&mut self, mapping: Mapping) -> Option<()> {
        let needs_no_map = match mapping.touch.owner {
            Owner::Object(_) => false,
            Owner::Allocation(start) => self.model.allocations.get(&start)?.is_fine_grained,
            Owner::Host => true,
        };
        let storage = self.model.storage_mut(mapping.touch.owner).filter(|_| !needs_no_map)?;
        if mapping.touch.writes == Writes::Yes {
            storage.written.add(mapping.touch.region.hull());
        }
        storage.mappings.drain(..storage.mappings.len().saturating_sub(MAX_KEPT - 1));
        storage.mappings.push(mapping);
        Some(())
    }

    /// Gives what the mapping covered, if the call ends one.
    fn unmap(&mut self, call: &Call<'_>) -> Option<Touch> {
        let (whole, pointer) = match call.function.id {
            id::clEnqueueUnmapMemObject => {
                (self.model.touch_object(call.inputs.at(1).object()?, None, Writes::No)?, call.inputs.at(2).number()?)
            }
            id::clEnqueueSVMUnmap | id::clEnqueueSVMUnmapARM => {
                let pointer = call.inputs.at(1).number()?;
                (self.model.touch_address(pointer, Some(Region::line(0, 1)), Writes::No)?, pointer)
            }
            _ => return None,
        };
        let mappings = &mut self.model.storage_mut(whole.owner)?.mappings;
        let place = mappings.iter().rposition(|it| it.pointer == pointer && it.touch.named == whole.named)?;
        Some(mappings.remove(place).touch)
    }

    /// Whatever memory is named by a call whose effect is not followed, such as a recorded command, may be written.
    pub(super) fn assume_written(&mut self, call: &Call<'_>) {
        let traits = traits::of(call.function);
        if !traits.is_foreign && traits.host_pointer.is_none_or(|index| call.inputs.at(index) == Value::NULL) {
            return;
        }
        let mut touches = Vec::new();
        for (param, value) in call.function.params.iter().zip(call.inputs) {
            for item in value.items().chain([value]) {
                match (item, &param.role) {
                    (Value::Object(kernel), _) if kernel.kind == Kind::Kernel => {
                        touches.extend(self.model.touches_of_kernel(kernel));
                    }
                    (Value::Object(object), _) => touches.extend(self.model.touch_object(object, None, Writes::Maybe)),
                    (Value::Number(address), Role::Value(Type::Address)) => {
                        touches.extend(self.model.touch_address(address, None, Writes::Maybe));
                    }
                    _ => {}
                }
            }
        }
        for touch in touches {
            self.model.storage_mut(touch.owner).into_iter().for_each(|storage| storage.written.add(0..u64::MAX));
        }
    }
}
