//! Words the results of a log's checks as findings.

use std::collections::BTreeSet;

use super::events::Access;
use super::first_reads::FirstRead;
use super::layout::Grid;
use super::races::{Level, Race, Verdict};
use super::{Analysis, Argument};
use crate::analysis::check::{self, Bytes, Finding, FirstReads, Problem};
use crate::analysis::kernels::{self, PointKind, Site};

impl Analysis<'_> {
    /// Also gives the reads of global memory, which only the earlier commands can show to be bugs.
    pub(super) fn findings(&mut self, grid: &Grid) -> (Vec<Finding>, Vec<FirstReads>) {
        let (kernel, points) = (self.kernel(), &self.program.points);
        let divergences = self.divergences.values().map(|it| it.finding(kernel, points, grid));
        let mut findings: Vec<_> = divergences.map(|finding| finding.at("launched", self.setting.launched)).collect();
        findings.extend(self.races.found.values().map(|race| self.race(race, grid)));
        findings.extend(self.copies.races.iter().map(|(&(_, copy), &race)| self.copy_race(copy, race, grid)));
        findings.extend(self.copies.misused.iter().map(|&point| self.misused_copy(point)));
        findings.extend(self.forbidden_reads.values().map(|(access, item)| self.forbidden_read(access, *item, grid)));
        let mut first_reads = Vec::new();
        for ((site, object), reads) in std::mem::take(&mut self.first_reads.found) {
            let judge = self.unwritten_read(site, object, reads, *grid);
            match self.argument(object) {
                Some(argument) => first_reads.push(FirstReads { root: argument.root, judge: Box::new(judge) }),
                None => findings.extend(judge(&self.memories.everything)),
            }
        }
        (findings, first_reads)
    }

    fn kernel(&self) -> &str {
        &self.program.function(self.setting.kernel).name
    }

    fn site(&self, site: u32) -> &Site {
        &self.program.sites[site as usize]
    }

    fn argument(&self, object: u16) -> Option<&Argument> {
        self.setting.arguments.iter().find(|argument| argument.object == u32::from(object))
    }

    fn verb(&self, site: u32) -> &'static str {
        match self.site(site) {
            Site { access: kernels::Access::Read, .. } => "reads",
            Site { usage, .. } if usage.is_atomic => "atomically updates",
            Site { usage, .. } if usage.reads => "updates",
            _ => "writes",
        }
    }

    /// As in `tile[3]`, or `byte 12 of tile`.
    fn target(&self, access: &Access) -> String {
        let object = &self.program.objects[usize::from(access.object)];
        let offset = access.offset - self.argument(access.object).map_or(0, |argument| argument.offset);
        let is_variable = object.argument.is_none() && object.bytes == object.element_bytes;
        let element = object.element_bytes.and_then(|unit| object.subscripted(offset.checked_div(unit)? as i64));
        if is_variable { object.name.clone() } else { element.unwrap_or(format!("byte {offset} of {}", object.name)) }
    }

    /// A finding about these sites of the launch's kernel, and about this object.
    fn finding(&self, problem: Problem, what: &str, sites: &[u32], object: Option<u16>) -> Finding {
        let mut finding = Finding::new(problem, format!("kernel \"{}\" {what}", self.kernel()));
        finding.excerpts = BTreeSet::from_iter(sites).into_iter().map(|&it| self.site(it).excerpt.clone()).collect();
        let (label, created) = object.and_then(|it| self.argument(it)).map(|it| it.origin.clone()).unwrap_or_default();
        finding.at("launched", self.setting.launched).at(label, created)
    }

    fn race(&self, race: &Race, grid: &Grid) -> Finding {
        let Race { sides: [(first, first_item), (second, second_item)], access, level, verdict, .. } = *race;
        let (target, memory) = (self.target(&access), if access.is_local { "local" } else { "global" });
        let who = if level == Level::Launch { "work-groups" } else { "work-items" };
        let doubt = match verdict {
            Verdict::Certain => "",
            Verdict::UnlessInLockstep => ", unless they run in lockstep as they do on this device",
            Verdict::UnlessInTurn => {
                ", unless they get there at different times and run in lockstep as they do on this device"
            }
            Verdict::UnlessSameValue => ", unless they store the same value",
            Verdict::UnlessAtomicsOrder => ", unless its atomics order them",
        };
        let name = &self.program.objects[usize::from(access.object)].name;
        let what = format!("has a race between {who} on {name} in {memory} memory{doubt}");
        let finding = self.finding(Problem::KernelRace, &what, &[first, second], Some(access.object));

        let [line, later] = [first, second].map(|site| self.site(site).excerpt.line);
        let mut details = format!(
            "work-item {} {} {target} on line {line}, and work-item {} {} it on line {later}\n",
            grid.name(first_item),
            self.verb(first),
            grid.name(second_item),
            self.verb(second)
        );
        let fence = if access.is_local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        details += &match race.weak_barrier.map(|point| self.program.points[point as usize].excerpt.line) {
            _ if level == Level::Launch => {
                "no barrier orders different work-groups; use atomics, or two launches\n".into()
            }
            Some(barrier) => format!("the barrier on line {barrier} lacks {fence}\n"),
            None if first == second && self.site(first).usage.reads => "use an atomic function\n".into(),
            None if first == second => "let only one of them write\n".into(),
            None if line == later => format!("barrier({fence}) is missing between the two accesses on line {line}\n"),
            None => format!("barrier({fence}) is missing after line {line} and before line {later}\n"),
        };
        let root = self.argument(access.object).map(|argument| argument.root);
        let aliases = self.setting.arguments.iter().filter(|argument| Some(argument.root) == root);
        let names: Vec<_> = aliases.map(|argument| &*self.program.objects[argument.object as usize].name).collect();
        details.extend((names.len() > 1).then(|| format!("the arguments {} share one buffer\n", names.join(" and "))));
        Finding { details, ..finding }.note_unless(verdict == Verdict::Certain)
    }

    fn copy_race(&self, copy: u32, (access, item, has_begun): (Access, u64, bool), grid: &Grid) -> Finding {
        let name = &self.program.objects[usize::from(access.object)].name;
        let what = format!("has a race between a work-item and an asynchronous copy on {name}");
        let finding = self.finding(Problem::KernelRace, &what, &[access.site, copy], Some(access.object));
        let [line, copy_line] = [access.site, copy].map(|site| self.site(site).excerpt.line);
        let remedy = match has_begun {
            true => format!("wait_group_events is missing after line {copy_line} and before line {line}"),
            false => format!("a barrier is missing after line {line} and before line {copy_line}"),
        };
        let details = format!(
            "work-item {} {} {} on line {line}, and the copy on line {copy_line} {} it\n{remedy}\n",
            grid.name(item),
            self.verb(access.site),
            self.target(&access),
            self.verb(copy)
        );
        Finding { details, ..finding }
    }

    fn misused_copy(&self, point: u32) -> Finding {
        let point = &self.program.points[point as usize];
        let what = match point.kind {
            PointKind::Copy => "ends without waiting for an asynchronous copy",
            _ => "waits for events, but has begun no asynchronous copy",
        };
        Finding { excerpts: vec![point.excerpt.clone()], ..self.finding(Problem::KernelAsyncCopy, what, &[], None) }
    }

    fn forbidden_read(&self, access: &Access, item: u64, grid: &Grid) -> Finding {
        let name = &self.program.objects[usize::from(access.object)].name;
        let what = format!("reads {}, but {name} is a CL_MEM_WRITE_ONLY buffer", self.target(access));
        let finding = self.finding(Problem::KernelWriteOnly, &what, &[access.site], Some(access.object));
        Finding { details: format!("work-item {} did so\n", grid.name(item)), ..finding }
    }

    /// Gives what makes a finding of these reads, once it is known which bytes were unwritten.
    fn unwritten_read(
        &self,
        site: u32,
        object: u16,
        reads: Vec<FirstRead>,
        grid: Grid,
    ) -> impl Fn(&Bytes) -> Option<Finding> + use<> {
        let blank = self.finding(Problem::KernelUninitializedRead, "reads", &[site], Some(object));
        let (name, is_scalar) =
            (self.program.objects[usize::from(object)].name.clone(), self.site(site).usage.is_scalar);
        let start = self.argument(object).map_or(0, |argument| argument.offset);
        move |unwritten| {
            let (mut bytes, mut items) = (Bytes::new(), BTreeSet::new());
            for (read, item) in &reads {
                let parts = check::intersection(unwritten, read).filter(|part| is_scalar || part == read);
                bytes.extend(parts.inspect(|_| _ = items.insert(*item)));
            }
            let (first, others) = check::describe_bytes(&bytes, start)?;
            let message = format!("{} {first} of {name}, which nothing has written", blank.message);
            let details = others + &grid.size.culprits(items.len() as u64, grid.global_id(*items.first()?));
            Some(Finding { message, details, ..blank.clone() })
        }
    }
}
