//! `replay --find-nan`: the first launch that makes a NaN or an infinity from inputs that had none.

use std::collections::BTreeSet;

use OpenCL::driver::inventory::Argument;

use super::player::{Inspector, Launch, Operand, Stop};
use super::script::Made;
use super::values::Element;
use crate::printable::plain;
use crate::units::counted;

const EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Finder {
    /// Each floating-point operand's bytes before the launch under way, and whether the program had put one in any.
    before: Vec<Vec<u8>>,
    was_given_one: bool,
    launches: u64,
    /// Launches that could not be looked at, and those that had one among their inputs.
    gated: u64,
    given_one: Option<(u64, String)>,
    unknown_types: BTreeSet<String>,
}

impl Inspector for Finder {
    fn wants(&mut self, _: &Made, is_gated: bool) -> Result<bool, Stop> {
        self.gated += u64::from(is_gated);
        Ok(!is_gated)
    }

    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let unknown = launch.operands.iter().filter(|operand| operand.element.is_none() && operand.is_output);
        self.unknown_types.extend(unknown.map(|operand| plain(operand.type_name.trim_end_matches('*'))));
        self.before = floats(launch).map(|(operand, _)| launch.read(&operand.storage)).collect::<Result<_, _>>()?;
        self.was_given_one = has_one_by_value(launch);
        for ((operand, element), bytes) in floats(launch).zip(&self.before) {
            // What memory happened to hold is no input.
            if !self.was_given_one && new_ones(element, None, bytes).next().is_some() {
                self.was_given_one =
                    new_ones(element, launch.initial(&operand.storage)?.as_deref(), bytes).next().is_some();
            }
        }
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        self.launches += 1;
        if self.was_given_one {
            self.given_one.get_or_insert_with(|| (0, launch.made.title())).0 += 1;
            return Ok(());
        }
        for ((operand, element), before) in floats(launch).zip(&self.before).filter(|((it, _), _)| it.is_output) {
            let after = launch.read(&operand.storage)?;
            let found = || new_ones(element, Some(before), &after);
            if let count @ 1.. = found().count() {
                let head = [
                    format!("{} makes a NaN or an infinity from inputs that had none", launch.made.title()),
                    launch.made.line(),
                    format!(
                        "  {}: {count} of {} {} elements",
                        operand.title,
                        after.len() / element.size,
                        element.name()
                    ),
                ];
                let examples =
                    found().take(EXAMPLES).map(|(index, bits)| format!("  [{index}] {}", element.show(bits)));
                return Err(Stop::Found(head.into_iter().chain(examples).collect()));
            }
        }
        Ok(())
    }

    fn end(&mut self, devices: &str) -> Result<Vec<String>, Stop> {
        let launches = counted(self.launches, "launch");
        let mut lines = vec![format!("no NaN or infinity comes from inputs that had none, in {launches} on {devices}")];
        if let Some((count, first)) = &self.given_one {
            lines.push(format!("  {} had one among the inputs already, first {first}", counted(*count, "launch")));
        }
        if !self.unknown_types.is_empty() {
            let names = self.unknown_types.iter().map(|name| if name.is_empty() { "*" } else { name });
            let pairs = names.map(|name| format!("{name}=float")).collect::<Vec<_>>().join(",");
            lines.push(format!("  not looked at: outputs of unknown types; say what they are, as in --type '{pairs}'"));
        }
        // Any of those may hold one.
        let lines = super::player::with_gated(lines, self.gated)?;
        if self.unknown_types.is_empty() { Ok(lines) } else { Err(Stop::Refused(lines)) }
    }
}

fn floats<'a>(launch: &'a Launch<'_>) -> impl Iterator<Item = (&'a Operand, Element)> {
    launch.operands.iter().filter_map(|operand| Some((operand, operand.element.filter(|element| element.is_float)?)))
}

/// The elements that are not finite, and were something else before.
fn new_ones<'a>(element: Element, before: Option<&'a [u8]>, now: &'a [u8]) -> impl Iterator<Item = (usize, u64)> {
    let place = move |index: usize| index * element.size..(index + 1) * element.size;
    let is_new = move |index| before.is_none_or(|before| before.get(place(index)) != now.get(place(index)));
    element.all(0, now).filter(move |&(index, bits)| !element.float(bits).is_finite() && is_new(index))
}

fn has_one_by_value(launch: &Launch<'_>) -> bool {
    launch.arguments().any(|(index, argument)| match (argument, launch.element(index)) {
        (Argument::Bytes(bytes), Some(element)) if element.is_float => new_ones(element, None, bytes).next().is_some(),
        _ => false,
    })
}
