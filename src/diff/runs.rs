//! Compares two runs call by call, without a driver. Addresses, times, queries and the choice of device are left out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;
use std::thread;

use OpenCL::api::{CodeForm, Effect, Kind, Param, Role, Type, cl, param};
use OpenCL::model::{self, Changes, Key};
use OpenCL::trace::note::{Content, Note};
use OpenCL::trace::{Call, Value};

use super::coverage::{self, Causes, Coverage};
use super::elements::{self, Elements};
use super::side::{Side, Target};
use super::sources::SourceDifferences;
use super::tally::Tally;
use crate::display::printable::plain;
use crate::recording::Recording;
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::Ending;
use crate::replay::player::host::Addresses;
use crate::replay::values::{Difference, Element, Rules, first_difference};

const SIDES: [&str; 2] = ["in the first", "in the second"];

#[derive(Default)]
struct Comparison {
    rules: Rules,
    sides: [Side; 2],
    /// Of the first run.
    model: Elements,
    tally: Tally,
    coverage: Coverage,
    /// The first sign that shared memory may differ, where the captures cannot prove it.
    doubt: Option<String>,
    has_other_devices: bool,
    /// The first run's calls whose results may still come, by place.
    awaited: HashMap<u64, (CapturedCall, Causes)>,
    /// Pairs the runs' SVM and USM, with the second run in the place of a replay.
    addresses: Addresses,
    sources: SourceDifferences,
    /// The title of the first run's latest launch, and what could have affected it.
    last_launch: (String, Causes),
}

type Lines = Vec<String>;
/// What the host has written in each run between two calls.
type HostWrites = BTreeMap<Target, [Option<Content>; 2]>;

pub fn compare(rules: &Rules, mut recordings: [Recording; 2]) -> Result<Ending, String> {
    for recording in &mut recordings {
        recording.processes.sort_by_key(|process| process.description.rank);
    }
    let [count, other] = recordings.each_ref().map(|recording| recording.processes.len());
    if count != other {
        return Err(format!("the runs have {count} and {other} processes; choose with --rank or name their files"));
    }
    rules.check_types(&mut recordings)?;
    let (mut has_data, mut tally, mut sources) = (true, Tally::default(), SourceDifferences::default());
    for process in 0..count {
        let title = recordings[0].processes[process].title();
        let mut lines = thread::scope(|scope| {
            let [first, second] = recordings.each_mut().map(|recording| Side::start(scope, recording, process));
            let (rules, sides) = (rules.clone(), [first?, second?]);
            let mut comparison =
                Comparison { rules, sides, sources: take(&mut sources), tally: take(&mut tally), ..Default::default() };
            has_data &= comparison.has_data();
            let outcome = comparison.run();
            (tally, sources) = (comparison.tally, comparison.sources);
            outcome
        })?;
        if !lines.is_empty() {
            lines.extend((count > 1).then(|| format!("  in {title} of the first run")));
            return Ok(Ending { status: Ending::DIFFERS, lines: [sources.lines(), lines].concat() });
        }
    }
    Ok(tally.ending(sources, has_data))
}

impl Comparison {
    fn has_data(&self) -> bool {
        self.sides.iter().all(|side| side.data.is_some())
    }

    /// Gives the first difference, or nothing.
    fn run(&mut self) -> Result<Lines, String> {
        for place in 1.. {
            let calls = [self.sides[0].next_call()?, self.sides[1].next_call()?];
            let writes = self.take_host_writes();
            let lines = match (self.results()?, calls) {
                (lines, _) if !lines.is_empty() => lines,
                (_, [None, None]) => match self.compare_last_outputs()? {
                    lines if lines.is_empty() => return self.finish(place - 1).map(|()| lines),
                    lines => lines,
                },
                (_, [Some(first), Some(second)]) => self.calls(place, first, second, writes)?,
                (_, [Some(it), _]) => {
                    vec![format!("the second run ends before {} of the first", it.title()), it.line()]
                }
                (_, [_, Some(it)]) => {
                    vec![format!("the first run ends before {} of the second", it.title()), it.line()]
                }
            };
            if !lines.is_empty() {
                return Ok(lines.into_iter().chain(self.doubt.take().map(|it| format!("  earlier, {it}"))).collect());
            }
        }
        unreachable!("no run has that many calls")
    }

    /// Only if both windows have the same ones.
    fn compare_last_outputs(&mut self) -> Result<Lines, String> {
        let [first, second] = self.sides.each_ref().map(|side| &side.last_outputs);
        if first.is_empty() || !first.iter().map(|it| it.0).eq(second.iter().map(|it| it.0)) {
            return Ok(Vec::new());
        }
        let (launch, causes) = &self.last_launch;
        for ((object, ours), (_, theirs)) in first.iter().zip(second) {
            let details = self.bytes([ours, theirs], None, false)?;
            if !details.is_empty() {
                let name = object.map_or("an allocation".into(), |object| object.to_string());
                let head = format!("first difference: {name} holds different values after {launch}, the window's last");
                return Ok([vec![head], details].concat());
            }
        }
        self.tally.outputs += 1;
        self.coverage.compared(causes);
        Ok(Vec::new())
    }

    /// After the last call.
    fn finish(&mut self, calls: u64) -> Result<(), String> {
        for key in BTreeSet::from_iter(self.sides[0].shared.keys().copied()) {
            self.compare_last_contents(key)?;
        }
        let waiting = self.sides.iter().flat_map(|side| &side.waiting).filter(|(_, (content, _))| content.is_some());
        let reads = self.awaited.iter().filter(|(_, (captured, _))| fills_host(captured)).map(|(&place, _)| (place, 0));
        self.tally.unseen_results += BTreeSet::from_iter(waiting.map(|(&key, _)| key).chain(reads)).len() as u64;
        self.tally.calls += calls;
        let gaps = if self.has_data() { self.coverage.gaps() } else { Vec::new() };
        self.tally.doubts.extend(self.doubt.take().into_iter().chain(gaps));
        Ok(())
    }

    fn calls(
        &mut self,
        place: u64,
        mut first: CapturedCall,
        mut second: CapturedCall,
        writes: HostWrites,
    ) -> Result<Lines, String> {
        if first.function.id == second.function.id {
            let edited = self.sources.edited;
            self.compare_sources([&mut first, &mut second])?;
            self.compare_options([&mut first, &mut second])?;
            (self.sources.edited > edited).then(|| self.coverage.change(&first));
        }
        let (a, b) = (first.call(), second.call());
        let hint =
            "  clshim made such a call to restore what came before a window. Compare only windows of the same launches";
        let hint = (first.is_earlier_state || second.is_earlier_state).then(|| hint.to_string());
        let told = |what: String| [heading(&first, &what), vec![second.line()], Vec::from_iter(hint.clone())].concat();
        let inputs = first.function.params.iter().zip(a.inputs.zip(b.inputs));
        let mut inputs = inputs.filter(|(param, _)| !is_part_of_source(&first, param));
        if first.function.id != second.function.id {
            return Ok(told(format!("is replaced by {} in the second run", second.function.name)));
        } else if let Some((param, _)) = inputs.find(|(param, (a, b))| !self.is_same(is_address(&param.role), *a, *b)) {
            return Ok(told(different(param)));
        } else if (a.status(), a.failed()) != (b.status(), b.failed()) {
            return Ok(told("returns a different status".into()));
        }
        for (target, contents) in writes {
            let lines = self.compare_host_write(&first, target, contents)?;
            if !lines.is_empty() {
                return Ok(lines);
            }
        }
        self.update_model(&a, &b)?;
        self.follow_shared_memory([&first, &second]);
        let causes = self.coverage.follow(&self.model, &first);
        if first.function.effect == Effect::Launch {
            self.last_launch = (first.title(), causes.clone());
        }
        let has_pending_source = |note: &Note| matches!(note, Note::Supplied { feeds, .. } if !feeds.is_empty());
        self.tally.unseen_writes += u64::from(first.notes.iter().chain(&second.notes).any(has_pending_source));
        let is_unmap = first.notes.iter().any(|note| matches!(note, Note::Unmaps { .. }));

        let theirs = self.contents(&second);
        for (what, content, element) in self.contents(&first) {
            let Some(counterpart) = theirs.iter().find(|other| other.0 == what) else { continue };
            let details = self.bytes([content, counterpart.1], element, is_unmap)?;
            if !details.is_empty() {
                return Ok([heading(&first, &what), details].concat());
            }
        }
        if [&first, &second].iter().all(|it| it.notes.iter().any(|note| matches!(note, Note::Output { .. }))) {
            self.tally.outputs += 1;
            self.coverage.compared(&causes);
        }
        if first.is_awaited() && !first.has_failed() {
            self.sides[0].places.insert(first.number, place);
            self.sides[1].places.insert(second.number, place);
            self.awaited.insert(place, (first, causes));
        }
        Ok(Vec::new())
    }

    /// Updates what each run's shared memory holds, and gives the changes that the host made.
    fn take_host_writes(&mut self) -> HostWrites {
        let mut writes = HostWrites::new();
        for side in 0..2 {
            for (mut target, content, is_by_host) in take(&mut self.sides[side].changes) {
                if let (1, Target::Shared(Key::Allocation(address))) = (side, &mut target) {
                    let bytes = self.as_in_the_first(address.to_ne_bytes().into());
                    *address = bytes.try_into().map_or(*address, u64::from_ne_bytes);
                }
                if let Target::Shared(key) = target {
                    self.sides[side].shared.insert(key, content.clone());
                }
                if is_by_host && self.has_data() {
                    writes.entry(target).or_default()[side] = Some(content);
                }
            }
        }
        writes
    }

    /// A capture notes a write only if it changes the memory, so one that a run lacks is compared with what that run holds.
    fn compare_host_write(
        &mut self,
        next: &CapturedCall,
        target: Target,
        contents: [Option<Content>; 2],
    ) -> Result<Lines, String> {
        let (memory, key) = match target {
            Target::Shared(key) => (key.object().map_or("an allocation".into(), |it| it.to_string()), Some(key)),
            Target::Source(_) => ("the source of an unfinished write".into(), None),
        };
        let element = key.and_then(Key::object).and_then(|object| elements::of(&self.model, object));
        let details = match &contents {
            [Some(ours), Some(theirs)] => self.bytes([ours, theirs], element, true)?,
            [None, None] => Vec::new(),
            [Some(written), None] | [None, Some(written)] => {
                let writer = usize::from(contents[0].is_none());
                let other = &self.sides[1 - writer];
                let mut held = key.and_then(|key| other.shared.get(&key)).cloned();
                // The blocks that the write has not changed are no part of it.
                let blocks = held.iter_mut().flat_map(|held| &mut held.blocks).zip(&written.blocks);
                blocks.filter(|(_, new)| new.offset == 0).for_each(|(old, new)| *old = *new);
                let pair = held.as_ref().map(|held| if writer == 0 { [written, held] } else { [held, written] });
                let details = pair.map(|pair| self.bytes(pair, element, true)).transpose()?;
                // While a command is unfinished, a capture cannot tell the host's writes from that command's.
                match details.filter(|details| details.is_empty() || other.places.is_empty()) {
                    Some(details) => details,
                    None => {
                        let (title, run) = (next.title(), SIDES[writer]);
                        self.doubt.get_or_insert(format!(
                            "before {title}, the host writes to {memory} {run} run, and the other capture does not \
                             tell what that memory holds"
                        ));
                        Vec::new()
                    }
                }
            }
        };
        let head = format!("first difference: before {}, the host writes different bytes to {memory}", next.title());
        Ok(if details.is_empty() { details } else { [vec![head], details].concat() })
    }

    /// Takes what a call itself does to the memory behind `CL_MEM_USE_HOST_PTR`.
    fn follow_shared_memory(&mut self, calls: [&CapturedCall; 2]) {
        let call = calls[0].call();
        let devices = calls.map(|it| Vec::from_iter(it.notes.iter().filter(|it| matches!(it, Note::Device { .. }))));
        self.has_other_devices |= devices[0] != devices[1];
        let is_shared = |&it: &_| self.model.memory(it).is_some_and(|it| it.flags & cl::CL_MEM_USE_HOST_PTR != 0);
        let created = call.result().object().map(Key::from).filter(is_shared);
        // A map or a read may bring bytes there that the capture does not note.
        let brings_bytes = call.function.effect == Effect::Map || fills_host(calls[0]);
        let unknown = brings_bytes.then(|| coverage::root_named(&self.model, &call, &coverage::OWN)).flatten();
        for (side, captured) in self.sides.iter_mut().zip(calls) {
            unknown.filter(|key| key.object().is_some()).map(|key| side.shared.remove(&key));
            let supplied =
                |note: &Note| if let Note::Supplied { content, .. } = note { Some(content.clone()) } else { None };
            side.shared.extend(created.and_then(|key| Some((key, captured.notes.iter().find_map(supplied)?))));
        }
    }

    /// A command that leaves the memory behind `CL_MEM_USE_HOST_PTR` as it was has no result to compare with the other run's.
    fn compare_last_contents(&mut self, key: Key) -> Result<(), String> {
        let [Some(ours), Some(theirs)] = self.sides.each_mut().map(|side| side.shared.remove(&key)) else {
            return Ok(());
        };
        // Whether a kernel's writes reach that memory depends on the driver.
        let is_comparable = !self.has_other_devices && self.sides.iter().all(|side| side.places.is_empty());
        let has_lone_result = || self.sides.iter().flat_map(|side| side.waiting.values()).any(|it| it.1 == Some(key));
        if let Some(object) = key.object().filter(|_| is_comparable && has_lone_result())
            && !self.bytes([&ours, &theirs], elements::of(&self.model, object), false)?.is_empty()
        {
            self.doubt.get_or_insert(format!("commands leave different bytes in the host memory of {object}"));
        }
        Ok(())
    }

    fn update_model(&mut self, first: &Call<'_>, second: &Call<'_>) -> Result<(), String> {
        let Changes { created, removed, .. } = self.model.apply(first);
        elements::follow(&mut self.model, first, &self.rules);
        for (key, _) in removed {
            self.coverage.forget(key);
            self.compare_last_contents(key)?;
            if let Key::Allocation(start) = key {
                self.addresses.remove(start);
            }
        }
        if let (&[key @ Key::Allocation(start)], Some(other)) = (&created[..], second.result().number()) {
            self.addresses.add(start, other, self.model.memory(key).map_or(0, |memory| memory.size));
        }
        Ok(())
    }

    /// Notes how the sources that two calls give, or the files that their builds include, differ.
    fn compare_sources(&mut self, mut calls: [&mut CapturedCall; 2]) -> Result<(), String> {
        if !gives_source(calls[0]) && included_files(calls[0]).next().is_none() {
            return Ok(());
        }
        let (title, data) = (calls[0].title(), self.sides.each_ref().map(|side| side.data.as_ref()));
        if gives_source(calls[0]) {
            let is_same = calls[0].input(param::strings) == calls[1].input(param::strings);
            for (call, data) in calls.iter_mut().zip(data) {
                data.map_or(Ok(()), |data| call.load_long_inputs(data))?;
            }
            let texts = calls.each_ref().map(|call| model::source_in(&call.call()));
            if !is_same || texts.iter().all(Option::is_some) {
                let program = calls[0].call().result().object().map_or("a program".into(), |it| it.to_string());
                self.sources
                    .add(&format!("the source of {program} in {title}"), texts.each_ref().map(Option::as_deref));
            }
        }
        let [ours, theirs] = calls.each_ref().map(|call| included_files(call));
        for ((path, ours), (_, theirs)) in ours.zip(theirs).filter(|(a, b)| !a.1.has_same_bytes(&b.1)) {
            let texts = [(ours, data[0]), (theirs, data[1])].map(|(content, data)| data?.whole(content).ok());
            let name = plain(path.rsplit(['/', '\\']).next().unwrap_or(path));
            self.sources.add(&format!("the file {name} that {title} includes"), texts.each_ref().map(Option::as_deref));
        }
        Ok(())
    }

    fn compare_options(&mut self, mut calls: [&mut CapturedCall; 2]) -> Result<(), String> {
        if !builds(calls[0]) {
            return Ok(());
        }
        for (call, side) in calls.iter_mut().zip(&self.sides) {
            side.data.as_ref().map_or(Ok(()), |data| call.load_long_inputs(data))?;
        }
        let options = calls.each_ref().map(|call| call.input(param::options));
        if options[0] != options[1] {
            let texts = options.map(|value| match value {
                Value::Text(text) => Some(text),
                _ => (value == Value::NULL).then_some(&[][..]),
            });
            self.sources.add(&format!("the text of the build options in {}", calls[0].title()), texts);
        }
        Ok(())
    }

    fn is_same(&self, is_address: bool, first: Value<'_>, second: Value<'_>) -> bool {
        match (first, second) {
            (Value::Number(a), Value::Number(b)) if is_address => {
                // The end of an allocation may be the start of anything.
                self.addresses.translate(a, 1).map_or((a == 0) == (b == 0), |counterpart| counterpart == b)
            }
            (Value::Object(a), Value::Object(b)) if matches!(a.kind, Kind::Platform | Kind::Device) => a.kind == b.kind,
            (Value::List(a), Value::List(b)) => {
                a.count() == b.count() && a.zip(b).all(|(a, b)| self.is_same(is_address, a, b))
            }
            (Value::Bytes(a), Value::Bytes(b)) => a == b || a == self.as_in_the_first(b.into()),
            (Value::Unreadable(_), Value::Unreadable(_)) => true,
            _ => first == second,
        }
    }

    /// The second run's bytes, with the first's pointers.
    fn as_in_the_first(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        self.addresses.restore(&mut bytes);
        bytes
    }

    /// What a call carries, each with the words that report a difference in it.
    fn contents<'a>(&self, captured: &'a CapturedCall) -> Vec<(String, &'a Content, Option<Element>)> {
        let of_note = |note: &'a Note| match note {
            Note::Input { param, value } => {
                let param = captured.function.params.get(*param as usize);
                let param = param.filter(|param| !matches!(param.role, Role::Array { .. } | Role::Keyed { .. }));
                let param = param.filter(|param| !is_part_of_source(captured, param));
                Vec::from_iter(param.map(|param| (different(param), value, None)))
            }
            Note::Supplied { content, feeds } if feeds.is_empty() => {
                let element = elements::of_transfer(&self.model, &captured.call(), &self.rules);
                let what = match captured.is_earlier_state {
                    true => {
                        "restores memory that already differed when the window opened; capture earlier launches to find out why"
                    }
                    false => "gets different bytes from the program",
                };
                vec![(what.into(), content, element)]
            }
            Note::Output { place, content } => {
                let title = captured.argument(*place).map_or_else(
                    || format!("operand {}", *place as u32),
                    |it| format!("argument {place} ({})", plain(&it.declaration())),
                );
                let element = elements::of_output(&self.model, captured, *place, &self.rules);
                vec![(format!("writes different values to {title}"), content, element)]
            }
            _ => Vec::new(),
        };
        captured.notes.iter().flat_map(of_note).collect()
    }

    /// Compares the results that both sides have by now.
    fn results(&mut self) -> Result<Lines, String> {
        let mut arrived = self.sides.each_mut().map(|side| take(&mut side.arrived)).concat();
        arrived.sort_unstable();
        arrived.dedup();
        arrived.retain(|key| self.sides.iter().all(|side| side.waiting.contains_key(key)));
        for key in &arrived {
            let [(first, memory), (second, _)] =
                self.sides.each_mut().map(|side| side.waiting.remove(key).unwrap_or_default());
            let Some((captured, causes)) = self.awaited.get(&key.0) else { continue };
            let is_expected = first.is_some() || second.is_some() || fills_host(captured);
            let (Some(first), Some(second)) = (first, second) else {
                self.tally.unseen_results += u64::from(is_expected);
                continue;
            };
            *(if memory.is_some() { &mut self.tally.shared } else { &mut self.tally.reads }) += 1;
            self.coverage.compared(&memory.map_or(causes.clone(), |memory| causes & &self.coverage.causes(memory)));
            let element = elements::of_transfer(&self.model, &captured.call(), &self.rules);
            let details = self.bytes([&first, &second], element, false)?;
            if !details.is_empty() {
                return Ok([heading(captured, "returns different bytes to the program"), details].concat());
            }
        }
        arrived.iter().for_each(|(place, _)| _ = self.awaited.remove(place));
        Ok(Vec::new())
    }

    /// What an unmap does not store is as its map left it, and was compared there.
    fn bytes(&self, [first, second]: [&Content; 2], element: Option<Element>, is_unmap: bool) -> Result<Lines, String> {
        if first.len != second.len {
            return Ok(vec![format!("  {} bytes {}, {} {}", first.len, SIDES[0], second.len, SIDES[1])]);
        }
        let mut difference = Difference::new(element, &self.rules);
        let mut lines = Vec::new();
        for ((offset, len, a), &b) in first.pieces().zip(&second.blocks).filter(|((.., a), b)| a.hash != b.hash) {
            if is_unmap && a.offset == 0 && b.offset == 0 {
                continue;
            }
            let stored =
                self.sides[0].data.as_ref().zip(self.sides[1].data.as_ref()).filter(|_| a.offset != 0 && b.offset != 0);
            let Some((ours, theirs)) = stored else {
                lines.push(first_difference(offset, len, first.len));
                lines.push("  capture both runs with --results to see the values and to use tolerances".into());
                let pointers =
                    "  only pointers into SVM or USM may differ here; with --results, such pointers are matched up";
                lines.extend(self.addresses.has_any().then(|| pointers.into()));
                break;
            };
            difference.add(offset, &ours.block(a, len)?, &self.as_in_the_first(theirs.block(b, len)?));
        }
        Ok(if difference.count > 0 { difference.lines(first.len, SIDES) } else { lines })
    }
}

fn heading(captured: &CapturedCall, what: &str) -> Lines {
    vec![format!("first difference: {} {what}", captured.title()), captured.line()]
}

fn different(param: &Param) -> String {
    format!("has a different value for {}", param.name)
}

fn gives_source(captured: &CapturedCall) -> bool {
    captured.function.effect == Effect::Load(CodeForm::Source)
}

fn builds(captured: &CapturedCall) -> bool {
    matches!(captured.function.effect, Effect::Build | Effect::Compile | Effect::Link)
}

fn fills_host(captured: &CapturedCall) -> bool {
    captured.notes.contains(&Note::Awaited { fills_host: true })
}

/// A source is compared as one text, however it was split into strings. So are build options.
fn is_part_of_source(captured: &CapturedCall, param: &Param) -> bool {
    gives_source(captured) && [param::count, param::strings, param::lengths].contains(&param.id)
        || builds(captured) && param.id == param::options
}

fn included_files(captured: &CapturedCall) -> impl Iterator<Item = &(String, Content)> {
    captured.notes.iter().flat_map(|note| if let Note::Includes { files, .. } = note { &files[..] } else { &[] })
}

fn is_address(role: &Role) -> bool {
    matches!(role, Role::Value(Type::Address) | Role::Array { of: Type::Address, .. } | Role::Callback { .. })
        || matches!(role, Role::Keyed { size: Some(_), .. })
}
