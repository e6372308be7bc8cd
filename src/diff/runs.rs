//! Compares two runs call by call, without a driver. Addresses, times, queries and the choice of device are left out.

use std::collections::HashMap;
use std::mem::take;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Scope};

use OpenCL::api::{Class, CodeForm, Effect, Kind, Param, Role, Type, param};
use OpenCL::model::{self, Changes, Key};
use OpenCL::trace::note::{Content, Note};
use OpenCL::trace::{Call, Object, Value};

use super::elements::{self, Elements};
use super::sources::SourceDifferences;
use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::{Data, Recording};
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::Ending;
use crate::replay::player::host::Addresses;
use crate::replay::script::{self, Step};
use crate::replay::values::{Difference, Element, Rules, first_difference};

const SIDES: [&str; 2] = ["in the first", "in the second"];

/// One process's steps.
#[derive(Default)]
struct Side {
    steps: Option<Receiver<Result<Step, String>>>,
    data: Option<Data>,
    /// For each of its calls whose results may still come, its place among the calls that are compared.
    places: HashMap<u64, u64>,
    /// Results that the other run has not reached yet, by place and by which of the call's results they are.
    waiting: HashMap<(u64, u64), Option<Content>>,
    arrived: Vec<(u64, u64)>,
    /// The place of the latest result, and how many that call has had.
    latest: (u64, u64, u64),
    /// What the host has written without a call since the previous one, by the object or none for an allocation.
    host_writes: Vec<(Option<Object>, Content)>,
}

#[derive(Default)]
struct Comparison {
    rules: Rules,
    sides: [Side; 2],
    /// Of the first run.
    model: Elements,
    /// Writes whose source an unfinished read was still filling, in either run.
    unseen_writes: u64,
    /// The first run's calls whose results may still come, by place.
    awaited: HashMap<u64, CapturedCall>,
    /// Pairs the runs' SVM and USM, with the second run in the place of a replay.
    addresses: Addresses,
    sources: SourceDifferences,
}

type Lines = Vec<String>;

pub fn compare(rules: &Rules, mut recordings: [Recording; 2]) -> Result<Ending, String> {
    for recording in &mut recordings {
        recording.processes.sort_by_key(|process| process.description.rank);
    }
    let (mut calls, [count, other]) = (0, recordings.each_ref().map(|recording| recording.processes.len()));
    if count != other {
        return Err(format!("the runs have {count} and {other} processes; choose with --rank or name their files"));
    }
    rules.check_types(&mut recordings)?;
    let (mut has_data, mut unseen_writes, mut sources) = (true, 0, SourceDifferences::default());
    for process in 0..count {
        let title = recordings[0].processes[process].title();
        let (mut lines, compared) = thread::scope(|scope| {
            let [first, second] = recordings.each_mut().map(|recording| Side::start(scope, recording, process));
            let (rules, sides) = (rules.clone(), [first?, second?]);
            has_data &= sides.iter().all(|side| side.data.is_some());
            let mut comparison = Comparison { rules, sides, sources: take(&mut sources), ..Comparison::default() };
            let outcome = comparison.run();
            (unseen_writes, sources) = (unseen_writes + comparison.unseen_writes, comparison.sources);
            outcome
        })?;
        if !lines.is_empty() {
            lines.extend((count > 1).then(|| format!("  in {title} of the first run")));
            return Ok(Ending { status: Ending::DIFFERS, lines: [sources.lines(), lines].concat() });
        }
        calls += compared;
    }
    let data = if has_data { "and their data" } else { "but not their data, which only a capture has" };
    let verdict = if sources.is_empty() { "the runs agree" } else { "otherwise the runs agree" };
    // Without data, nothing shows that an edited source gives the same results.
    let status = if sources.edited > 0 && !has_data { Ending::DIFFERS } else { Ending::AGREES };
    let mut lines = sources.lines();
    lines.push(format!("{verdict}: {} were compared, {data}", counted(calls, "call")));
    if unseen_writes > 0 {
        let writes = counted(unseen_writes, "write");
        lines.push(format!("  not compared: the data of {writes} from memory that an unfinished read was filling"));
    }
    Ok(Ending { status, lines })
}

impl Side {
    fn start<'a>(scope: &'a Scope<'a, '_>, recording: &'a mut Recording, process: usize) -> Result<Self, String> {
        let (data, (sender, steps)) = (recording.data(process)?, mpsc::sync_channel(256));
        scope.spawn(move || {
            let read = script::read(recording, process, |step| sender.send(Ok(step)).map_err(|_| None::<String>));
            read.err().flatten().map(|problem| sender.send(Err(problem)).is_ok())
        });
        Ok(Self { steps: Some(steps), data, ..Self::default() })
    }

    fn next_call(&mut self) -> Result<Option<CapturedCall>, String> {
        self.host_writes.clear();
        while let Some(step) = self.steps.iter().flatten().next() {
            let (place, which, content) = match step? {
                Step::Call(captured) if !captured.function.is(Class::Query) => return Ok(Some(captured)),
                Step::Note(Note::Finished { number, seen }) => {
                    self.latest = (number, self.places.remove(&number).unwrap_or(0), 0);
                    (self.latest.1, 0, seen)
                }
                // These follow their call's own result.
                Step::Note(Note::Settled { number, content, .. }) if number == self.latest.0 => {
                    self.latest.2 += 1;
                    (self.latest.1, self.latest.2, Some(content))
                }
                Step::Note(Note::HostSettled { object, number, content }) if number == self.latest.0 => {
                    (self.latest.1, u64::MAX - object.serial, Some(content))
                }
                Step::Note(Note::HostWrote { object, content }) => {
                    self.host_writes.push((Some(object), content));
                    continue;
                }
                Step::Note(Note::Changed { content, .. }) => {
                    self.host_writes.push((None, content));
                    continue;
                }
                _ => continue,
            };
            self.waiting.insert((place, which), content);
            self.arrived.push((place, which));
        }
        Ok(None)
    }
}

impl Comparison {
    /// Gives the first difference, or nothing, and how many calls were compared.
    fn run(&mut self) -> Result<(Lines, u64), String> {
        for place in 1.. {
            let calls = [self.sides[0].next_call()?, self.sides[1].next_call()?];
            let lines = match (self.results()?, calls) {
                (lines, _) if !lines.is_empty() => lines,
                (_, [None, None]) => return Ok((Vec::new(), place - 1)),
                (_, [Some(first), Some(second)]) => self.calls(place, first, second)?,
                (_, [Some(it), _]) => {
                    vec![format!("the second run ends before {} of the first", it.title()), it.line()]
                }
                (_, [_, Some(it)]) => {
                    vec![format!("the first run ends before {} of the second", it.title()), it.line()]
                }
            };
            if !lines.is_empty() {
                return Ok((lines, place));
            }
        }
        unreachable!("no run has that many calls")
    }

    fn calls(&mut self, place: u64, mut first: CapturedCall, mut second: CapturedCall) -> Result<Lines, String> {
        if first.function.id == second.function.id {
            self.compare_sources([&mut first, &mut second])?;
        }
        let (a, b) = (first.call(), second.call());
        let told = |what: String| [heading(&first, &what), vec![second.line()]].concat();
        let inputs = first.function.params.iter().zip(a.inputs.zip(b.inputs));
        let mut inputs = inputs.filter(|(param, _)| !is_part_of_source(&first, param));
        if first.function.id != second.function.id {
            return Ok(told(format!("is replaced by {} in the second run", second.function.name)));
        } else if let Some((param, _)) = inputs.find(|(param, (a, b))| !self.is_same(is_address(&param.role), *a, *b)) {
            return Ok(told(different(param)));
        } else if (a.status(), a.failed()) != (b.status(), b.failed()) {
            return Ok(told("returns a different status".into()));
        }
        self.update_model(&a, &b);
        let has_pending_source = |note: &Note| matches!(note, Note::Supplied { feeds, .. } if !feeds.is_empty());
        self.unseen_writes += u64::from(first.notes.iter().chain(&second.notes).any(has_pending_source));
        let is_unmap = first.notes.iter().any(|note| matches!(note, Note::Unmaps { .. }));

        let [ours, theirs] = self.sides.each_ref().map(|side| &side.host_writes);
        // Which writes a capture can tell from a kernel's depends on the driver, so only writes that both runs have are compared.
        for ((object, ours), (_, theirs)) in ours.iter().zip(theirs).filter(|(a, b)| a.0 == b.0 && a.1.len == b.1.len) {
            let details = self.bytes([ours, theirs], object.and_then(|it| elements::of(&self.model, it)), true)?;
            if !details.is_empty() {
                let memory = object.map_or("an allocation".into(), |object| object.to_string());
                let head =
                    format!("first difference: before {}, the host writes different bytes to {memory}", first.title());
                return Ok([vec![head], details].concat());
            }
        }
        let theirs = self.contents(&second);
        for (what, content, element) in self.contents(&first) {
            let Some(counterpart) = theirs.iter().find(|other| other.0 == what) else { continue };
            let details = self.bytes([content, counterpart.1], element, is_unmap)?;
            if !details.is_empty() {
                return Ok([heading(&first, &what), details].concat());
            }
        }
        if first.is_awaited() && !first.has_failed() {
            self.sides[0].places.insert(first.number, place);
            self.sides[1].places.insert(second.number, place);
            self.awaited.insert(place, first);
        }
        Ok(Vec::new())
    }

    fn update_model(&mut self, first: &Call<'_>, second: &Call<'_>) {
        let Changes { created, removed, .. } = self.model.apply(first);
        elements::follow(&mut self.model, first, &self.rules);
        for (key, _) in removed {
            if let Key::Allocation(start) = key {
                self.addresses.remove(start);
            }
        }
        if let (&[key @ Key::Allocation(start)], Some(other)) = (&created[..], second.result().number()) {
            self.addresses.add(start, other, self.model.memory(key).map_or(0, |memory| memory.size));
        }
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
                vec![("gets different bytes from the program".into(), content, element)]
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
            let [first, second] = self.sides.each_mut().map(|side| side.waiting.remove(key).flatten());
            let (Some(first), Some(second), Some(captured)) = (first, second, self.awaited.get(&key.0)) else {
                continue;
            };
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
    format!("has a different {}", param.name)
}

fn gives_source(captured: &CapturedCall) -> bool {
    captured.function.effect == Effect::Load(CodeForm::Source)
}

/// A source is compared as one text, however it was split into strings.
fn is_part_of_source(captured: &CapturedCall, param: &Param) -> bool {
    gives_source(captured) && [param::count, param::strings, param::lengths].contains(&param.id)
}

fn included_files(captured: &CapturedCall) -> impl Iterator<Item = &(String, Content)> {
    captured.notes.iter().flat_map(|note| if let Note::Includes { files, .. } = note { &files[..] } else { &[] })
}

fn is_address(role: &Role) -> bool {
    matches!(role, Role::Value(Type::Address) | Role::Array { of: Type::Address, .. } | Role::Callback { .. })
        || matches!(role, Role::Keyed { size: Some(_), .. })
}
