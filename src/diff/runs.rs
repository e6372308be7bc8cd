//! Compares two runs call by call, without a driver. Addresses, times, queries and the choice of device are left out.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use OpenCL::api::{Class, Kind, Role, Type, id};
use OpenCL::trace::note::{Content, Note};
use OpenCL::trace::{Object, Value};

use super::elements::Elements;
use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::{Data, Recording};
use crate::replay::Ending;
use crate::replay::player::Addresses;
use crate::replay::script::{self, Made, Step};
use crate::replay::values::{Difference, Element, Rules};

const SIDES: [&str; 2] = ["in the first", "in the second"];

/// One process's steps.
struct Side {
    steps: Receiver<Result<Step, String>>,
    data: Option<Data>,
    /// For each of its calls whose results may still come, its place among the calls that are compared.
    places: HashMap<u64, u64>,
    /// Results whose twins have not come yet, by place and by which of the call's results they are.
    waiting: HashMap<(u64, u64), Option<Content>>,
    arrived: Vec<(u64, u64)>,
    /// The place of the latest result, and how many that call has had.
    latest: (u64, u64, u64),
    /// Sums up the bytes of memory that nothing had written, and is zero if that was all zeroed.
    initial: u128,
    /// What the host has written without a call since the previous one, by the object or none for an allocation.
    host_writes: Vec<(Option<Object>, Content)>,
}

struct Comparison {
    rules: Rules,
    sides: [Side; 2],
    elements: Elements,
    /// Writes whose source an unfinished read was still filling, in either run.
    unseen_writes: u64,
    /// The first run's calls whose results may still come, by place.
    awaited: HashMap<u64, Made>,
    /// Pairs the runs' SVM and USM, with the second run in the place of a replay.
    addresses: Addresses,
}

type Lines = Vec<String>;

pub fn compare(rules: &Rules, mut recordings: [Recording; 2]) -> Result<Ending, String> {
    for recording in &mut recordings {
        recording.processes.sort_by_key(|process| process.description.rank);
    }
    let (mut calls, counts) = (0, recordings.each_ref().map(|recording| recording.processes.len()));
    if counts[0] != counts[1] {
        return Err(format!(
            "the runs have {} and {} processes; choose with --rank or name one file of each",
            counts[0], counts[1]
        ));
    }
    rules.check_types(&mut recordings)?;
    let (mut has_data, mut unseen_writes) = (true, 0);
    for process in 0..counts[0] {
        let title = recordings[0].processes[process].title();
        let (mut lines, count) = thread::scope(|scope| {
            let [first, second] = recordings.each_mut().map(|recording| Side::start(scope, recording, process));
            let (rules, sides) = (rules.clone(), [first?, second?]);
            has_data &= sides.iter().all(|side| side.data.is_some());
            let mut comparison = Comparison {
                rules,
                sides,
                elements: Elements::default(),
                unseen_writes: 0,
                awaited: HashMap::new(),
                addresses: Addresses::default(),
            };
            comparison.run().inspect(|_| unseen_writes += comparison.unseen_writes)
        })?;
        if !lines.is_empty() {
            lines.extend((counts[0] > 1).then(|| format!("  in {title} of the first run")));
            return Ok(Ending { status: Ending::DIFFERS, lines });
        }
        calls += count;
    }
    let data = if has_data { "and their data" } else { "but not their data, which only a capture has" };
    let mut lines = vec![format!("the runs agree: {} were compared, {data}", counted(calls, "call"))];
    if unseen_writes > 0 {
        let writes = counted(unseen_writes, "write");
        lines.push(format!("  not compared: the data of {writes} from memory that a read was still to fill"));
    }
    Ok(Ending { status: Ending::AGREES, lines })
}

impl Side {
    fn start<'a>(
        scope: &'a thread::Scope<'a, '_>,
        recording: &'a mut Recording,
        process: usize,
    ) -> Result<Self, String> {
        let (data, (sender, steps)) = (recording.data(process)?, mpsc::sync_channel(256));
        scope.spawn(move || {
            let read = script::read(recording, process, Some, |step| sender.send(Ok(step)).map_err(|_| None));
            read.err().flatten().map(|problem| sender.send(Err(problem)).is_ok())
        });
        let (places, waiting) = (HashMap::new(), HashMap::new());
        Ok(Self {
            steps,
            data,
            places,
            waiting,
            arrived: Vec::new(),
            latest: (0, 0, 0),
            initial: 0,
            host_writes: Vec::new(),
        })
    }

    fn next_call(&mut self) -> Result<Option<Made>, String> {
        self.host_writes.clear();
        while let Ok(step) = self.steps.recv() {
            let (place, which, content) = match step? {
                Step::Call(made) if !made.function.classes.contains(&Class::Query) => return Ok(Some(made)),
                Step::Note(Note::Finished { number, seen }) => {
                    self.latest = (number, self.places.remove(&number).unwrap_or(0), 0);
                    (self.latest.1, 0, seen)
                }
                // These follow their call's own result.
                Step::Note(Note::Settled { number, content, .. }) if number == self.latest.0 => {
                    self.latest.2 += 1;
                    (self.latest.1, self.latest.2, Some(content))
                }
                Step::Note(Note::Initial { content, .. }) => {
                    self.initial = content.blocks.iter().fold(self.initial, |sum, block| sum.wrapping_add(block.hash));
                    continue;
                }
                Step::Note(Note::Unwritten { byte, .. }) => {
                    self.initial = self.initial.wrapping_add(byte.into());
                    continue;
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
                (_, [Some(first), Some(second)]) => self.calls(place, first, &second)?,
                (_, [Some(made), _]) => {
                    vec![format!("the second run ends before {} of the first", made.title()), made.line()]
                }
                (_, [_, Some(made)]) => {
                    vec![format!("the first run ends before {} of the second", made.title()), made.line()]
                }
            };
            if !lines.is_empty() {
                return Ok((lines, place));
            }
        }
        unreachable!("no run has that many calls")
    }

    fn calls(&mut self, place: u64, first: Made, second: &Made) -> Result<Lines, String> {
        let (a, b) = (first.call(), second.call());
        let told =
            |what: String| vec![format!("the runs part at {}: {what}", first.title()), first.line(), second.line()];
        let mut inputs = first.function.params.iter().zip(a.inputs.zip(b.inputs));
        if first.function.id != second.function.id {
            return Ok(told(format!("the second calls {}", second.function.name)));
        } else if let Some((param, _)) = inputs.find(|(param, (a, b))| !self.is_same(is_address(&param.role), *a, *b)) {
            return Ok(told(format!("its {} differs", param.name)));
        } else if (a.status(), a.failed()) != (b.status(), b.failed()) {
            return Ok(told("it ends differently".into()));
        }
        self.follow_allocations(&first, second);
        self.elements.follow(&first, &self.rules);
        let is_fed = |note: &Note| matches!(note, Note::Supplied { feeds, .. } if !feeds.is_empty());
        self.unseen_writes += u64::from(first.notes.iter().chain(&second.notes).any(is_fed));
        let is_unmap = first.notes.iter().any(|note| matches!(note, Note::Unmaps { .. }));

        let [ours, theirs] = self.sides.each_ref().map(|side| &side.host_writes);
        // Which writes a capture can tell from a kernel's depends on the driver, so only twins are compared.
        for ((object, ours), (_, theirs)) in ours.iter().zip(theirs).filter(|(a, b)| a.0 == b.0 && a.1.len == b.1.len) {
            let details = self.bytes([ours, theirs], object.and_then(|it| self.elements.of(it)), true)?;
            if !details.is_empty() {
                let memory = object.map_or("an allocation".into(), |object| object.to_string());
                let head = format!("the runs part before {}: the host writes other bytes to {memory}", first.title());
                return Ok([vec![head], details].concat());
            }
        }
        let theirs = self.contents(second);
        for (what, content, element) in self.contents(&first) {
            let twin = theirs.iter().find(|other| other.0 == what);
            let details =
                twin.map(|twin| self.bytes([content, twin.1], element, is_unmap)).transpose()?.unwrap_or_default();
            if !details.is_empty() {
                return Ok([format!("the runs part at {}: {what}", first.title()), first.line()]
                    .into_iter()
                    .chain(details)
                    .collect());
            }
        }
        if first.notes.iter().any(|note| matches!(note, Note::Awaited { .. })) && !first.has_failed() {
            self.sides[0].places.insert(first.number, place);
            self.sides[1].places.insert(second.number, place);
            self.awaited.insert(place, first);
        }
        Ok(Vec::new())
    }

    fn follow_allocations(&mut self, first: &Made, second: &Made) {
        let allocators =
            [id::clSVMAlloc, id::clHostMemAllocINTEL, id::clDeviceMemAllocINTEL, id::clSharedMemAllocINTEL];
        let numbers = [first.call().result(), second.call().result(), first.input("size")].map(Value::number);
        match numbers {
            _ if first.has_failed() => {}
            [Some(a), Some(b), Some(size)] if allocators.contains(&first.function.id) => self.addresses.add(a, b, size),
            _ => first.freed().into_iter().for_each(|address| self.addresses.remove(address)),
        }
    }

    fn is_same(&self, is_address: bool, first: Value<'_>, second: Value<'_>) -> bool {
        match (first, second) {
            (Value::Number(a), Value::Number(b)) if is_address => {
                // The end of an allocation may be the start of anything.
                self.addresses.translate(a, 1).map_or((a == 0) == (b == 0), |twin| twin == b)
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

    /// What a call carries, each with the words for its being different.
    fn contents<'a>(&self, made: &'a Made) -> Vec<(String, &'a Content, Option<Element>)> {
        let declared = |place: u64| made.kernel()?.arguments.get(usize::try_from(place).ok()?);
        let of_note = |note: &'a Note| match note {
            Note::Input { param, value } => {
                let param = made
                    .function
                    .params
                    .get(*param as usize)
                    .filter(|param| !matches!(param.role, Role::Array { .. } | Role::Keyed { .. }));
                Vec::from_iter(param.map(|param| (format!("its {} differs", param.name), value, None)))
            }
            Note::Supplied { content, feeds } if feeds.is_empty() => {
                vec![("the program gives it other bytes".into(), content, self.element(made))]
            }
            Note::Includes { files, .. } => {
                let name = |path: &str| plain(path.rsplit(['/', '\\']).next().unwrap_or(path));
                files
                    .iter()
                    .enumerate()
                    .map(|(at, (path, text))| {
                        (format!("its included file {} ({}) differs", at + 1, name(path)), text, None)
                    })
                    .collect()
            }
            Note::Output { place, content } => {
                let title = declared(*place).map_or_else(
                    || format!("operand {}", *place as u32),
                    |it| format!("argument {place} ({})", plain(&it.declaration())),
                );
                let by_name = || self.rules.element(declared(*place).map_or("", |it| &it.type_name), None);
                let element = self.elements.of_image_argument(made, *place).or_else(by_name);
                vec![(format!("it leaves other values in {title}"), content, element)]
            }
            _ => Vec::new(),
        };
        made.notes.iter().flat_map(of_note).collect()
    }

    fn element(&self, made: &Made) -> Option<Element> {
        self.elements.of_transfer(made, &self.rules)
    }

    /// Compares the results that both sides have by now.
    fn results(&mut self) -> Result<Lines, String> {
        let mut arrived = self.sides.each_mut().map(|side| std::mem::take(&mut side.arrived)).concat();
        arrived.sort_unstable();
        arrived.dedup();
        arrived.retain(|key| self.sides.iter().all(|side| side.waiting.contains_key(key)));
        for key in &arrived {
            let [first, second] = self.sides.each_mut().map(|side| side.waiting.remove(key).flatten());
            let (Some(first), Some(second), Some(made)) = (first, second, self.awaited.get(&key.0)) else { continue };
            let details = self.bytes([&first, &second], self.element(made), false)?;
            if !details.is_empty() {
                let head =
                    [format!("the runs part at {}: it gives the program other bytes", made.title()), made.line()];
                return Ok(head.into_iter().chain(details).collect());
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
                lines.push(format!("  the first difference is in the {len} bytes from byte {offset} of {}", first.len));
                lines.push("  if both are captured with --results, values are shown and tolerances apply".into());
                let pointers = "  and pointers into SVM or USM, which may be all that differs, are seen through";
                lines.extend(self.addresses.has_any().then(|| pointers.into()));
                break;
            };
            difference.add(offset, &ours.block(a, len)?, &self.as_in_the_first(theirs.block(b, len)?));
        }
        if difference.count > 0 {
            lines = difference.lines(first.len, SIDES);
        }
        if !lines.is_empty() && self.sides[0].initial != self.sides[1].initial {
            lines.push(
                "  memory that nothing had written differed too; a capture zeroes it unless it is told otherwise"
                    .into(),
            );
        }
        Ok(lines)
    }
}

fn is_address(role: &Role) -> bool {
    matches!(role, Role::Value(Type::Address) | Role::Array { of: Type::Address, .. } | Role::Callback { .. })
        || matches!(role, Role::Keyed { size: Some(_), .. })
}
