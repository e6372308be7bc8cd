//! `replay --find-nan`: the first launch that makes a NaN or an infinity, or else the first NaN that comes from outside.

use std::collections::BTreeSet;

use OpenCL::model::Argument;

use super::ending::{Ending, Stop};
use super::player::inspector::{Inspector, Launch, Operand, ReadBack};
use super::values::Element;
use crate::display::printable::plain;
use crate::display::units::counted;

const EXAMPLES: usize = 5;

type Test = fn(f64) -> bool;

#[derive(Default)]
pub struct Finder {
    /// Each floating-point operand's bytes before the launch under way.
    before: Vec<Vec<u8>>,
    inputs: Inputs,
    launches: u64,
    /// How many launches had a NaN or an infinity among their inputs, and the title of the first.
    with_bad_input: Option<(u64, String)>,
    /// The first NaN that spread or reached the program. It is reported if no launch produces one.
    external: Option<External>,
    unknown_types: BTreeSet<String>,
}

struct External {
    /// As in `call 9 (clEnqueueReadBuffer) returns a NaN`.
    event: String,
    /// What follows those words if no launch can have produced it.
    origin: String,
    details: Vec<String>,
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
    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let unknown = launch.operands.iter().filter(|operand| operand.is_output && launch.is_untyped(operand));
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
            let details = [vec![launch.captured.line()], found].concat();
            if let Some(input) = nan {
                let (event, origin) = (format!("{title} spreads a NaN"), format!(", from {input}"));
                self.external.get_or_insert(External { event, origin, details });
                continue;
            }
            let head = match infinity {
                Some(input) => format!("{title} produces a NaN from an infinity in {input}"),
                None => format!("{title} produces a NaN or an infinity from finite inputs"),
            };
            let unwritten = unwritten_nan.iter().map(|input| format!("uninitialized memory in {input}"));
            let untyped = launch.operands.iter().filter(|it| launch.is_untyped(it)).map(|it| it.title.clone());
            let hints = unwritten.chain(untyped).map(|from| format!("  the kernel may have read a NaN from {from}"));
            let lines = [vec![head], details, hints.collect(), self.unseen()].concat();
            return Err(Stop::Answered(Ending { status: Ending::DIFFERS, lines }));
        }
        Ok(())
    }

    fn read(&mut self, read: &ReadBack<'_>) {
        if self.external.is_none() && read.element.is_float {
            let found = describe(&read.source, read.element, f64::is_nan, None, &(read.bytes)());
            let origin = if read.was_unwritten { "uninitialized memory" } else { "the program's own data" };
            let (event, origin) = (format!("{} returns a NaN", read.title), format!("; it may come from {origin}"));
            self.external = found.map(|details| External { event, origin, details });
        }
    }

    fn end(&mut self, devices: &str, missed: bool) -> Ending {
        let (launches, unseen) = (counted(self.launches, "launch"), self.unseen());
        let is_complete = !missed && unseen.is_empty();
        if let Some(External { event, origin, details }) = self.external.take() {
            let (status, head) = match is_complete {
                true => (Ending::DIFFERS, format!("{event} that no launch produced{origin}")),
                false => (Ending::REFUSED, format!("{event}, and clshim cannot tell what produced it")),
            };
            return Ending { status, lines: [vec![head], details, unseen].concat() };
        }
        let (status, head) = match is_complete {
            true => (Ending::AGREES, "no NaN or infinity is produced from finite inputs"),
            false => (Ending::REFUSED, "it is not known whether a NaN is produced"),
        };
        let bad_input = self.with_bad_input.iter().map(|(count, first)| {
            format!("  {} already had a NaN or an infinity as input; the first is {first}", counted(*count, "launch"))
        });
        let head = format!("{head}, in {launches} on {devices}");
        Ending { status, lines: [vec![head], bad_input.collect(), unseen].concat() }
    }
}

impl Finder {
    /// Names the outputs that could not be inspected so far.
    fn unseen(&self) -> Vec<String> {
        let names = self.unknown_types.iter().map(|name| if name.is_empty() { "*" } else { name });
        let pairs = names.map(|name| format!("{name}=float")).collect::<Vec<_>>().join(",");
        let line = format!("  not inspected: outputs of unknown types; name the types, as in --type '{pairs}'");
        if pairs.is_empty() { Vec::new() } else { vec![line] }
    }
}

fn floats<'a>(launch: &'a Launch<'_>) -> impl Iterator<Item = (&'a Operand, Element)> {
    launch.operands.iter().filter_map(|operand| Some((operand, operand.element.filter(|element| element.is_float)?)))
}

fn is_not_finite(number: f64) -> bool {
    !number.is_finite()
}

/// The index and the bits of each element that passes `is_it`, and was something else `before`.
fn changed(element: Element, is_it: Test, before: Option<&[u8]>, now: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    let place = move |index: usize| index * element.size..(index + 1) * element.size;
    let is_new = move |index| before.is_none_or(|before| before.get(place(index)) != now.get(place(index)));
    element.all(0, now).filter(move |&(index, bits)| is_it(element.float(bits)) && is_new(index))
}

/// The count of those elements and the first few of them, if there is any.
fn describe(title: &str, element: Element, is_it: Test, before: Option<&[u8]>, now: &[u8]) -> Option<Vec<String>> {
    let found = || changed(element, is_it, before, now);
    let count = Some(found().count()).filter(|&count| count > 0)?;
    let head = format!("  {title}: {count} of {} {} elements", now.len() / element.size, element.name());
    let examples = found().take(EXAMPLES).map(|(index, bits)| format!("  [{index}] {}", element.show(bits)));
    Some([head].into_iter().chain(examples).collect())
}
