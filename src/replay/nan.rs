//! `replay --find-nan`: the first launch that makes a NaN or an infinity, or else the first NaN that comes from outside.

use std::collections::BTreeSet;

use OpenCL::model::Argument;

use super::Ending;
use super::captured_call::CapturedCall;
use super::player::{self, Inspector, Launch, Operand, ReadBack, Stop};
use super::values::Element;
use crate::display::printable::plain;
use crate::display::units::counted;

const EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Finder {
    /// Each floating-point operand's bytes before the launch under way.
    before: Vec<Vec<u8>>,
    inputs: Inputs,
    launches: u64,
    /// Launches that could not be inspected, and those that had a NaN or an infinity among their inputs.
    blocked: u64,
    with_bad_input: Option<(u64, String)>,
    /// The first NaN that no launch produced, and that spread or reached the program. It is told if no launch makes one.
    external: Option<Vec<String>>,
    unknown_types: BTreeSet<String>,
}

/// The title of the first of a launch's arguments that holds each of these.
#[derive(Default)]
struct Inputs {
    nan: Option<String>,
    infinity: Option<String>,
    /// A NaN that memory held before anything wrote to it. The kernel may never read it.
    unwritten_nan: Option<String>,
}

impl Inputs {
    fn add(&mut self, title: &str, element: Element, unwritten: Option<&[u8]>, bytes: &[u8]) {
        let holds = |is_it, before| changed(element, is_it, before, bytes).next().map(|_| title.to_owned());
        self.nan = self.nan.take().or_else(|| holds(f64::is_nan, unwritten));
        self.infinity = self.infinity.take().or_else(|| holds(f64::is_infinite, unwritten));
        self.unwritten_nan = self.unwritten_nan.take().or_else(|| unwritten.and_then(|_| holds(f64::is_nan, None)));
    }
}

impl Inspector for Finder {
    fn wants(&mut self, _: &CapturedCall, is_blocked: bool) -> Result<bool, Stop> {
        self.blocked += u64::from(is_blocked);
        Ok(!is_blocked)
    }

    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let unknown = launch.operands.iter().filter(|operand| operand.element.is_none() && operand.is_output);
        self.unknown_types.extend(unknown.map(|operand| plain(operand.type_name.trim_end_matches('*'))));
        self.before = floats(launch).map(|(operand, _)| launch.read(&operand.storage)).collect::<Result<_, _>>()?;
        self.inputs = Inputs::default();
        for (index, argument) in launch.kernel.set_arguments() {
            if let (Argument::Bytes(bytes), Some(element)) = (argument, launch.element(index).filter(|it| it.is_float))
            {
                self.inputs.add(&format!("argument {index}"), element, None, bytes);
            }
        }
        for ((operand, element), bytes) in floats(launch).zip(&self.before) {
            if changed(element, is_not_finite, None, bytes).next().is_some() {
                self.inputs.add(&operand.title, element, launch.unwritten(&operand.storage)?.as_deref(), bytes);
            }
        }
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        self.launches += 1;
        let (Inputs { nan, infinity, unwritten_nan }, title) = (&self.inputs, launch.captured.title());
        if nan.is_some() || infinity.is_some() {
            self.with_bad_input.get_or_insert_with(|| (0, title.clone())).0 += 1;
        }
        let is_new = if nan.is_some() || infinity.is_some() { f64::is_nan } else { is_not_finite };
        for ((operand, element), before) in floats(launch).zip(&self.before).filter(|((it, _), _)| it.is_output) {
            let after = launch.read(&operand.storage)?;
            let Some(found) = describe(&operand.title, element, is_new, Some(before), &after) else { continue };
            let head = match (nan, infinity) {
                (Some(input), _) => format!("{title} spreads a NaN that no launch produced, from {input}"),
                (_, Some(input)) => {
                    format!("{title} produces a NaN from an infinity in {input}")
                }
                _ => format!("{title} produces a NaN or an infinity from finite inputs"),
            };
            let mut lines = [vec![head, launch.captured.line()], found].concat();
            if nan.is_none() {
                let hint = |input| format!("  the kernel may have read a NaN from uninitialized memory in {input}");
                lines.extend(unwritten_nan.iter().map(hint));
                return Err(Stop::Answered(Ending { status: Ending::DIFFERS, lines }));
            }
            self.external.get_or_insert(lines);
        }
        Ok(())
    }

    fn read(&mut self, read: &ReadBack<'_>) {
        if self.external.is_none() && read.element.is_float {
            let found = describe(&read.source, read.element, f64::is_nan, None, &(read.bytes)());
            let origin = if read.was_unwritten { "uninitialized memory" } else { "the program's own data" };
            let head = format!("{} returns a NaN that no launch produced; it may come from {origin}", read.title);
            self.external = found.map(|found| [vec![head], found].concat());
        }
    }

    fn end(&mut self, devices: &str) -> Ending {
        let launches = counted(self.launches, "launch");
        let mut lines = vec![format!("no NaN or infinity is produced from finite inputs, in {launches} on {devices}")];
        if let Some((count, first)) = &self.with_bad_input {
            lines.push(format!(
                "  {} already had a NaN or an infinity as input; the first is {first}",
                counted(*count, "launch")
            ));
        }
        let mut unseen = Vec::from_iter(player::unseen_launches(self.blocked));
        if !self.unknown_types.is_empty() {
            let names = self.unknown_types.iter().map(|name| if name.is_empty() { "*" } else { name });
            let pairs = names.map(|name| format!("{name}=float")).collect::<Vec<_>>().join(",");
            unseen.push(format!("  not inspected: outputs of unknown types; name the types, as in --type '{pairs}'"));
        }
        let (status, lines) = match self.external.take() {
            Some(external) => (Ending::DIFFERS, external),
            None if unseen.is_empty() => (Ending::AGREES, lines),
            None => (Ending::REFUSED, lines),
        };
        Ending { status, lines: [lines, unseen].concat() }
    }
}

fn floats<'a>(launch: &'a Launch<'_>) -> impl Iterator<Item = (&'a Operand, Element)> {
    launch.operands.iter().filter_map(|operand| Some((operand, operand.element.filter(|element| element.is_float)?)))
}

fn is_not_finite(number: f64) -> bool {
    !number.is_finite()
}

/// The index and the bits of each element that passes `is_it`, and was something else `before`.
fn changed<'a>(
    element: Element,
    is_it: fn(f64) -> bool,
    before: Option<&'a [u8]>,
    now: &'a [u8],
) -> impl Iterator<Item = (usize, u64)> {
    let place = move |index: usize| index * element.size..(index + 1) * element.size;
    let is_new = move |index| before.is_none_or(|before| before.get(place(index)) != now.get(place(index)));
    element.all(0, now).filter(move |&(index, bits)| is_it(element.float(bits)) && is_new(index))
}

/// The count of those elements and the first few of them, if there is any.
fn describe(
    title: &str,
    element: Element,
    is_it: fn(f64) -> bool,
    before: Option<&[u8]>,
    now: &[u8],
) -> Option<Vec<String>> {
    let found = || changed(element, is_it, before, now);
    let count = Some(found().count()).filter(|&count| count > 0)?;
    let head = format!("  {title}: {count} of {} {} elements", now.len() / element.size, element.name());
    let examples = found().take(EXAMPLES).map(|(index, bits)| format!("  [{index}] {}", element.show(bits)));
    Some([head].into_iter().chain(examples).collect())
}
