//! Tells [`Unwritten`](super::unwritten::Unwritten) what each command does to memory.

use super::finding::{Finding, Problem};
use super::hazards::Queued;
use super::history::{Access, Writes};
use super::launches::Bytes;
use super::state::{Checker, known_size};
use super::unwritten::{Read, Step};
use crate::api::{cl, id};
use crate::model::{Form, Key};

impl Checker {
    fn step(&mut self, step: Step) {
        self.unwritten.add(step, &mut self.findings);
    }

    /// Takes memory that has just been made without contents.
    pub(super) fn start_following(&mut self, root: Key) {
        let size = self.model.memory(root).map(known_size).filter(|&size| size > 0);
        self.step(Step::Create(root, size.unwrap_or(u64::MAX)));
    }

    pub(super) fn stop_following(&mut self, root: Key) {
        if self.unwritten.follows(root) {
            self.step(Step::Forget(root));
        }
    }

    /// For a launch that is about to be logged. `None` if the memory is wholly written, as far as clshim can tell.
    pub fn unwritten_bytes(&self, root: Key) -> Option<Bytes> {
        // A command that waits for a user event may find the memory in another state than the calls so far have left it.
        self.unwritten.at_most(root).filter(|_| self.sees_all_writes(root) && !self.model.has_unset_user_events())
    }

    /// Takes the evidence of the launches that have ended. If this `is_last`, no more will come.
    pub fn take_evidence(&mut self, is_last: bool) {
        self.unwritten.advance(if is_last { 0 } else { usize::MAX }, &mut self.findings);
        self.suspected_races.decide(is_last, &mut self.findings);
    }

    /// Whether waiting for a command that has been queued is sure to end without a further call by the program.
    pub fn can_wait(&self) -> bool {
        !self.model.has_unset_user_events() && !self.conditions.has_semaphores && !self.conditions.has_unknown_function
    }

    fn sees_all_writes(&self, root: Key) -> bool {
        !self.conditions.has_unknown_function && (root.object().is_some() || !self.conditions.has_indirect_pointers)
    }

    pub(super) fn follow_contents(
        &mut self,
        queued: &Queued<'_>,
        all: &[Access],
        map_flags: Option<u64>,
        is_in_order: bool,
    ) {
        let followed = || all.iter().filter_map(|access| Some((access, access.root?)));
        if !followed().any(|(_, root)| self.unwritten.follows(root)) {
            return;
        }
        let reads =
            followed().filter(|&(_, root)| is_in_order && self.unwritten.follows(root) && self.sees_all_writes(root));
        for read in
            reads.filter_map(|(access, root)| self.read(queued, access, root, all, map_flags)).collect::<Vec<_>>()
        {
            self.step(Step::Read(read.into()));
        }
        let is_linear = |access: &Access| access.is_exact && access.region.extent[1..] == [1, 1];
        let is_copy = matches!(
            queued.site.function.id,
            id::clEnqueueCopyBuffer | id::clEnqueueSVMMemcpy | id::clEnqueueMemcpyINTEL
        );
        match all {
            [Access { argument: Some(_), .. }, ..] => self.follow_launch(queued, all),
            [from @ Access { root: Some(source), .. }, to @ Access { root: Some(target), .. }]
                if is_copy && is_in_order && is_linear(from) && self.sees_all_writes(*source) =>
            {
                self.step(Step::Copy(*source, from.region.span(), *target, to.region.start))
            }
            _ => {
                let writes =
                    |access: &Access| access.can_write || map_flags.is_some_and(|flags| flags != cl::CL_MAP_READ);
                for (access, root) in followed().filter(|(access, _)| writes(access)) {
                    self.step(Step::Write(root, access.region));
                }
            }
        }
    }

    fn follow_launch(&mut self, &Queued { launch, .. }: &Queued<'_>, all: &[Access]) {
        let reach = |index: usize| launch?.reach.as_ref()?.get(index)?.as_ref();
        // Without its reach, a kernel may write even a `const` argument, by a cast.
        let written = |access: &Access| {
            let reach = reach(access.argument?.1).map_or(0..u64::MAX, |reach| reach.writes.clone());
            Some((access.root?, access.within(reach)))
        };
        let (may_append, evidence) = launch.map(|it| (it.may_append, it.evidence.clone())).unwrap_or_default();
        self.step(Step::Launch { writes: all.iter().filter_map(written).collect(), may_append, evidence });
    }

    fn read(
        &self,
        queued: &Queued<'_>,
        access: &Access,
        root: Key,
        all: &[Access],
        map_flags: Option<u64>,
    ) -> Option<Read> {
        let only_reads = access.writes == Writes::No && map_flags.is_none_or(|flags| flags == cl::CL_MAP_READ);
        let memory = self.model.memory(root).filter(|_| only_reads)?;
        if let Some((_, index)) = access.argument {
            let is_logged = queued.launch.is_some_and(|it| it.is_sampled)
                && !matches!(self.model.memory(access.named?)?.form, Form::Image(_));
            let reach = queued.launch.and_then(|launch| launch.reach.as_ref()?.get(index)?.as_ref());
            // A kernel may get the same memory as its input and as its scratch space.
            let is_scratch = all.iter().any(|other| other.root == access.root && other.can_write);
            if is_logged || is_scratch || reach.is_some_and(|reach| reach.reads.is_empty()) {
                return None;
            }
        }
        // Programs map a pinned buffer only to get its address, as the destination of transfers.
        let may_be_staging = map_flags.is_some() && memory.flags & cl::CL_MEM_ALLOC_HOST_PTR != 0;
        let finding = Finding::new(Problem::UninitializedRead, self.describe(access, queued.site, queued.signature));
        let finding = finding.at("read", queued.site).at("created", self.created(root));
        let is_for_host = access.is_exact && (map_flags.is_some() || all.iter().any(|other| other.root.is_none()));
        Some(Read {
            root,
            region: access.region,
            finding: finding.note_unless(access.argument.is_none() && !may_be_staging),
            for_host: is_for_host.then_some((access.offset, map_flags.is_some())),
        })
    }
}
