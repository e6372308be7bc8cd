//! A summary's costs by stack, gathered by source line and by call path.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use OpenCL::analysis::summary::{LineCost, Report, StackRow};
use OpenCL::trace::{Frame, Stack, Values, file_name};
use serde::Serialize;

use super::{OTHERS, Summarized};
use crate::display::printable;
use crate::symbols::{NO_SCRIPT_LINES, Symbols, changed_module, is_interpreter};

/// Further stacks count as unknown. Real ones take a few kilobytes each.
const MAX_STACK_BYTES: usize = 64 << 20;
const UNKNOWN: &str = "(unknown line)";

/// The stacks of a recording, as it is read.
#[derive(Default)]
pub struct RecordedStacks {
    by_id: HashMap<u64, Stack>,
    bytes: usize,
}

impl RecordedStacks {
    pub fn add(&mut self, values: Values<'_>) {
        let is_new = values.at(0).number().is_some_and(|id| !self.by_id.contains_key(&id));
        if let Some(stack) = (is_new && self.bytes < MAX_STACK_BYTES).then(|| Stack::decode(values)).flatten() {
            self.bytes += size_of::<Stack>() + values.as_bytes().len() + size_of_val(&stack.frames[..]);
            self.by_id.insert(stack.id, stack);
        }
    }

    pub fn explain(self) -> HashMap<u64, Vec<Frame>> {
        let mut symbols = Symbols::default();
        let explained = self.by_id.into_iter().map(|(id, stack)| (id, symbols.explain_recorded(stack)));
        let mut stacks: HashMap<_, _> = explained.collect();
        if stacks.values().flatten().any(Frame::is_script) {
            let is_outside =
                |frames: &[Frame]| frames.iter().any(is_interpreter) && !frames.iter().any(Frame::is_script);
            for frames in stacks.values_mut().filter(|frames| is_outside(frames)) {
                *frames = vec![Frame::of_script("Python".into(), "outside the script".into(), None)];
            }
        }
        stacks
    }
}

/// A source line, or an address in code that has no debug information.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place<'a> {
    /// As in `main (app.c:12)`.
    pub name: String,
    function: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

#[derive(Serialize)]
pub struct Line<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    /// The kernel or the function that most of its time went to.
    pub mostly: &'a str,
    pub calls: u64,
    pub total_ns: u64,
    pub host_ns: u64,
    pub device_ns: Option<u64>,
    pub waiting_ns: u64,
    pub bytes: u64,
    pub untimed: u64,
    pub estimate: bool,
}

/// What was spent at the end of one path of calls.
#[derive(Clone, Copy, Default, Serialize)]
pub struct PathCost {
    pub host_ns: u64,
    pub device_ns: u64,
    pub bytes: u64,
}

impl Summarized {
    fn frames(&self, stack: u64) -> &[Frame] {
        self.stacks.get(&stack).map_or(&[], Vec::as_slice)
    }

    /// The program's own line in a stack.
    pub(super) fn place(&self, stack: u64) -> Option<Place<'_>> {
        let frame = self.frames(stack).first()?;
        Some(Place {
            name: frame.line(),
            function: frame.function.as_deref(),
            file: frame.file.as_deref(),
            line: frame.line,
        })
    }

    /// The costliest come first.
    pub(super) fn lines(&self) -> Vec<Line<'_>> {
        let Report { stacks, is_timed, is_sampled, .. } = &self.report;
        let mut by_place = BTreeMap::<_, (LineCost, BTreeMap<&str, LineCost>)>::new();
        for row in stacks {
            let unknown = || Place { name: unknown_name(row).into(), function: None, file: None, line: None };
            let (cost, parts) = by_place.entry(self.place(row.stack).unwrap_or_else(unknown)).or_default();
            cost.add(&row.cost);
            parts.entry(row.kernel.as_deref().unwrap_or(row.function)).or_default().add(&row.cost);
        }
        let lines = by_place.into_iter().map(|(place, (cost, parts))| Line {
            place,
            mostly: parts.iter().max_by_key(|(_, part)| (part.total(), part.waiting)).map_or("", |it| it.0),
            calls: cost.calls,
            total_ns: cost.total(),
            host_ns: cost.host,
            device_ns: is_timed.then_some(cost.device),
            waiting_ns: cost.waiting,
            bytes: cost.bytes,
            untimed: if *is_timed { cost.untimed(*is_sampled) } else { 0 },
            estimate: cost.is_estimate,
        });
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|line| Reverse(line.total_ns));
        lines
    }

    /// Says why some lines are not known.
    pub fn line_notes(&self) -> Vec<String> {
        let mut costs = BTreeMap::<_, u64>::new();
        for StackRow { stack, cost, .. } in &self.report.stacks {
            if let Some(frame) = self.frames(*stack).first().filter(|frame| frame.line.is_none() && !frame.is_script())
            {
                let changed = changed_module(frame);
                let total = costs.entry((changed.is_some(), changed.unwrap_or(file_name(&frame.module)))).or_default();
                *total = total.saturating_add(cost.total());
            }
        }
        costs.retain(|&(has_changed, _), cost| has_changed || *cost > self.report.duration / 100);
        let list = |has_changed: bool| {
            let names: Vec<_> = costs.keys().filter(|key| key.0 == has_changed).map(|key| key.1).collect();
            (!names.is_empty()).then(|| printable::shortened(&names.join(", "), 200))
        };
        let changed = list(true).map(|names| {
            format!(
                "The lines in {names} are not known, because that file has changed or gone since the run. To keep a \
                 recording's lines, use `clshim pack` before you build again."
            )
        });
        let frames = || self.stacks.values().flatten();
        let bare = list(false).map(|names| match frames().any(is_interpreter) && !frames().any(Frame::is_script) {
            true => format!("The lines are not known, because {NO_SCRIPT_LINES}."),
            false => format!("There is no debug information in {names}. Build with -g to see the lines there."),
        });
        changed.into_iter().chain(bare).collect()
    }

    /// For a flame graph. A path leads from the outermost frame to an OpenCL function, and on to its work on the device.
    pub fn paths(&self) -> BTreeMap<Vec<String>, PathCost> {
        let mut paths = BTreeMap::<_, PathCost>::new();
        for row @ StackRow { stack, function, kernel, cost } in &self.report.stacks {
            let mut path: Vec<_> = self.frames(*stack).iter().rev().map(Frame::line).collect();
            path.extend(path.is_empty().then(|| unknown_name(row).into()));
            path.extend((!function.is_empty()).then(|| function.to_string()));
            let on_host = paths.entry(path.clone()).or_default();
            on_host.host_ns = on_host.host_ns.saturating_add(cost.host);
            on_host.bytes = on_host.bytes.saturating_add(cost.bytes);
            if cost.device > 0 {
                path.push(format!("{} on the device", kernel.as_deref().unwrap_or("command")));
                let on_device = paths.entry(path).or_default();
                on_device.device_ns = on_device.device_ns.saturating_add(cost.device);
            }
        }
        paths
    }
}

fn unknown_name(row: &StackRow) -> &'static str {
    if row.function.is_empty() { OTHERS } else { UNKNOWN }
}
