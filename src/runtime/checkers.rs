//! Gives each live call to a checker: the main one, or the shard of a thread that keeps launching its own kernels.
//!
//! A thread that works in its shard takes only that shard's lock, and writes no memory that other threads use.

use std::io;
use std::path::Path;

use super::progress_file::{Section, Undescribed};
use crate::analysis::check::progress::SHARDS;
use crate::analysis::check::{Advice, Checker, Counts, Facts, Finding, Live, can_run_in_shard};
use crate::api::Class;
use crate::os::lock::{self, Lock};
use crate::os::{sys, threads};
use crate::trace::Call;

/// Drivers start their threads early, so new ones are looked for only during this many calls.
const WATCHED_CALLS: u32 = 200;
/// Moving objects to shards and back takes microseconds, so it begins only after this many suitable calls in a row.
const CALLS_BEFORE_SHARDING: u32 = 64;

static MAIN: Lock<Option<Main>> = Lock::new(None);
static SHARD_PARTS: [Lock<Option<Part>>; SHARDS] = [const { Lock::new(None) }; _];

/// What one thread keeps between the entry of a call and its return, and from one call to the next.
#[derive(Default)]
pub struct ShardState {
    /// Threads get the shards in turn. Several can share one.
    shard: Option<usize>,
    /// Whether the thread's latest call was checked in its shard.
    is_in_shard: bool,
    /// If the program had no other thread and no callback was running as the call began: how many callbacks had begun.
    /// Unless another begins, any new thread is the driver's.
    alone_since: Option<u32>,
}

/// What a checker has left to do once its lock is open again. Most calls leave nothing.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub undescribed: Option<Undescribed>,
    pub error: Option<io::Error>,
}

/// A checker, with its section of the progress file if the command is reading. No two share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Part {
    checker: Checker,
    progress: Option<Section>,
    forks: u32,
}

#[derive(Default)]
struct Main {
    part: Part,
    has_tried_progress: bool,
    /// The shards that hold objects, as bits.
    active_shards: u32,
    /// How many threads have been given a shard.
    threads: usize,
    /// How many calls in a row could have been checked in a shard.
    suitable_calls: u32,
    calls: u32,
    driver_threads: Vec<u32>,
    callbacks_begun: u32,
    callbacks_ended: u32,
}

pub fn start() {
    MAIN.allow_inside(&SHARD_PARTS);
}

/// `folder` is where the command expects the progress file.
#[inline(always)]
pub fn entered(
    thread: &mut ShardState,
    call: &Call<'_>,
    stack: u64,
    folder: Option<&Path>,
    outcome: &mut Option<Box<Outcome>>,
) -> Advice {
    let live = &Live { stack, is_only_thread: &|| false };
    let is_suitable = can_run_in_shard(call.function);
    let in_shard =
        |part: &mut Part| part.checker.entered_if_plain(call, Some(live)).inspect(|_| part.publish_entry(outcome));
    if is_suitable && let Some(advice) = thread.in_shard(in_shard) {
        return advice;
    }
    with_main(|main| {
        if let Some(folder) = folder.filter(|_| !std::mem::replace(&mut main.has_tried_progress, true)) {
            main.part.progress = sys::uncancelled(|| Section::create(folder))
                .map_err(|it| outcome.get_or_insert_default().error = Some(it))
                .ok();
        }
        (main.calls, main.suitable_calls) = (main.calls.saturating_add(1), main.suitable_calls.saturating_add(1));
        if !is_suitable {
            main.merge_shards();
        } else if let Some(advice) = main.with_objects_in_shard(thread, call, |part| part.entered(call, live, outcome))
        {
            (thread.is_in_shard, thread.alone_since) = (true, None);
            return advice;
        }
        let Main { part, calls, driver_threads, callbacks_begun, callbacks_ended, .. } = main;
        let is_only_thread =
            &|| other_threads(call.thread).is_some_and(|ids| ids.iter().all(|id| driver_threads.contains(id)));
        *callbacks_begun = callbacks_begun.wrapping_add(call.function.is(Class::Callback).into());
        let is_alone = *calls <= WATCHED_CALLS && callbacks_begun == callbacks_ended && is_only_thread();
        (thread.is_in_shard, thread.alone_since) = (false, is_alone.then_some(*callbacks_begun));
        part.entered(call, &Live { stack, is_only_thread }, outcome)
    })
}

#[inline(always)]
pub fn returned(thread: &mut ShardState, call: &Call<'_>, facts: &Facts, outcome: &mut Option<Box<Outcome>>) {
    // Explaining a failure may take any object.
    let is_open_in = |part: &Part| !call.failed() && part.checker.activity.is_open(call);
    if thread.in_shard(|part| is_open_in(part).then(|| part.returned(call, facts, outcome))).is_some() {
        return;
    }
    with_main(|main| {
        if main.active_shards != 0 && !(is_open_in(&main.part) && main.part.checker.is_plain(call)) {
            main.merge_shards();
        }
        main.callbacks_ended = main.callbacks_ended.wrapping_add(call.function.is(Class::Callback).into());
        if thread.alone_since.take() == Some(main.callbacks_begun) {
            main.driver_threads = other_threads(call.thread).unwrap_or_default();
        }
        main.part.returned(call, facts, outcome);
    });
}

/// Runs `work` on the main checker, with all objects in it.
pub fn with_all<R>(work: impl FnOnce(&mut Checker) -> R) -> R {
    with_main(|main| {
        main.merge_shards();
        work(&mut main.part.checker)
    })
}

pub fn count_launches(counts: Counts) {
    with_main(|main| main.part.progress.iter().for_each(|section| section.count_launches(counts)));
}

pub fn mark_exited() {
    with_main(|main| main.part.progress.iter().for_each(Section::mark_exited));
}

#[inline(never)]
fn with_main<R>(work: impl FnOnce(&mut Main) -> R) -> R {
    MAIN.with(|main| {
        let main = main.get_or_insert_with(Main::default);
        if main.part.forks != lock::fork_count() {
            main.forked();
        }
        work(main)
    })
}

fn other_threads(thread: u32) -> Option<Vec<u32>> {
    sys::uncancelled(threads::list).map(|ids| ids.into_iter().filter(|&id| id != thread).collect())
}

impl ShardState {
    #[inline(always)]
    fn in_shard<R>(&self, work: impl FnOnce(&mut Part) -> Option<R>) -> Option<R> {
        let shard = &SHARD_PARTS[self.shard.filter(|_| self.is_in_shard)?];
        shard.with(|part| work(part.as_mut().filter(|part| part.forks == lock::fork_count())?))
    }
}

impl Part {
    #[inline]
    fn entered(&mut self, call: &Call<'_>, live: &Live<'_>, outcome: &mut Option<Box<Outcome>>) -> Advice {
        let advice = self.checker.entered(call, Some(live));
        self.publish_entry(outcome);
        advice
    }

    #[inline(always)]
    fn publish_entry(&mut self, outcome: &mut Option<Box<Outcome>>) {
        if let Some(undescribed) = self.progress.as_mut().and_then(|it| it.undescribed_call(&self.checker)) {
            outcome.get_or_insert_default().undescribed = Some(undescribed);
        }
        self.publish(outcome);
    }

    #[inline(always)]
    fn returned(&mut self, call: &Call<'_>, facts: &Facts, outcome: &mut Option<Box<Outcome>>) {
        self.checker.returned(call, facts);
        self.publish(outcome);
    }

    #[inline(always)]
    fn publish(&mut self, outcome: &mut Option<Box<Outcome>>) {
        self.update_progress();
        if !self.checker.findings.is_empty() {
            outcome.get_or_insert_default().findings = std::mem::take(&mut self.checker.findings);
        }
    }

    #[inline(always)]
    fn update_progress(&mut self) {
        self.progress.iter_mut().for_each(|progress| progress.update(&self.checker));
    }
}

impl Main {
    /// Runs `work` on the thread's shard, if that is worthwhile and the call's objects can be moved there. Otherwise
    /// it leaves all objects in the main checker.
    #[inline]
    fn with_objects_in_shard<R>(
        &mut self,
        thread: &mut ShardState,
        call: &Call<'_>,
        work: impl FnOnce(&mut Part) -> R,
    ) -> Option<R> {
        let index = *thread.shard.get_or_insert_with(|| {
            self.threads += 1;
            self.threads % SHARDS
        });
        if self.threads < 2 || self.calls <= WATCHED_CALLS || self.suitable_calls < CALLS_BEFORE_SHARDING {
            return None;
        }
        self.active_shards |= 1 << index;
        let Part { checker, progress, forks } = &mut self.part;
        let done = SHARD_PARTS[index].with(|shard| {
            let progress = || progress.as_ref().map(|main| main.for_shard(index));
            let shard = shard.get_or_insert_with(|| Part { progress: progress(), forks: *forks, ..Part::default() });
            checker.move_objects_of(call, &mut shard.checker).then(|| work(shard))
        });
        if done.is_none() {
            self.merge_shards();
        }
        done
    }

    #[inline]
    fn merge_shards(&mut self) {
        self.suitable_calls = 0;
        while self.active_shards != 0 {
            SHARD_PARTS[self.active_shards.trailing_zeros() as usize].with(|shard| {
                let Some(shard) = shard else { return };
                self.part.checker.merge(&mut shard.checker);
                // In this order, a crash never finds a call in neither section.
                self.part.update_progress();
                shard.update_progress();
            });
            self.active_shards &= self.active_shards - 1;
        }
    }

    #[cold]
    fn forked(&mut self) {
        // The progress file is the parent's. A thread that the child lacks may have been writing to it.
        std::mem::forget(self.part.progress.take());
        for mut shard in SHARD_PARTS.iter().filter_map(|shard| shard.with(Option::take)) {
            std::mem::forget(shard.progress.take());
            self.part.checker.merge(&mut shard.checker);
        }
        self.part.checker.forked();
        (self.part.forks, self.has_tried_progress, self.driver_threads) = (lock::fork_count(), false, Vec::new());
    }
}
