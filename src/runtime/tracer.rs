//! The runtime's side of [`Tracer`] and [`CheckHooks`].

use std::path::PathBuf;
use std::sync::Arc;

use super::observe::Observer;
use super::thread::Thread;
use super::{checkers, stacks};
use crate::analysis::check::{Advice, Checker, Counts, Facts, Finding};
use crate::api::{Function, notices};
use crate::driver::address;
use crate::intervene::{CheckHooks, Tracer, capture};
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::{DeviceTimes, Enqueue, Frame, Kernel, Writer, record};

impl Tracer for Observer {
    fn now(&self) -> u64 {
        Thread::current().state.try_borrow_mut().map_or_else(|_| sys::monotonic_ns(), |mut state| state.clock.now())
    }

    fn recording(&self) -> Option<PathBuf> {
        self.recorder.as_ref()?.path()
    }

    fn append(&self, kind: u64, values: &Writer) {
        match &self.recorder {
            Some(recorder) if kind == record::DEVICE && recorder.is_windowed && !capture::is_window_open() => {
                recorder.defer_device(values.since(0));
            }
            _ => self.append_naming(kind, values.since(0), None),
        }
    }

    fn append_naming(&self, kind: u64, values: &[u8], kernel: Option<&Arc<Kernel>>) {
        let Some(recorder) = &self.recorder else { return };
        self.guarded(Thread::current(), |state| {
            state.writer.append_about(recorder, kind, state.clock.now(), values, kernel)
        });
    }

    fn begin_window(&self, launches_before: u64) {
        let devices = self.recorder.iter().flat_map(|recorder| recorder.begin_window(launches_before));
        devices.for_each(|values| self.append_naming(record::DEVICE, &values, None));
    }

    fn end_window(&self) {
        self.recorder.iter().for_each(|recorder| recorder.mark_exited());
    }

    fn command(&self, enqueue: &Enqueue, times: DeviceTimes, weight: u64) {
        self.guarded(Thread::current(), |state| {
            let (first, now) = (state.values.len(), state.clock.now().max(times.end));
            enqueue.encode(&mut state.values, now, times, weight);
            let values = state.values.since(first);
            if let Some(recorder) = &self.recorder {
                state.writer.append_about(recorder, record::COMMAND, now, values, enqueue.kernel.as_ref());
            }
            if let Some(log) = &self.log {
                log.write_command(&mut state.lines, now, values, &Vec::from_iter(enqueue.kernel.clone()));
            }
            state.values.truncate(first);
        });
    }

    fn label(&self, function: &Function, flag: &str, change: &str, failed: bool) {
        let texts = [change, flag, function.name].map(|text| format!("{text}\0"));
        let [change, flag, function] = texts.each_ref().map(|text| address(text.as_ptr()));
        self.notice(Thread::current(), &notices::CHANGED, &[change, flag, function, failed.into()], |_| (), || ());
    }

    fn is_inside(&self) -> bool {
        Thread::existing().is_some_and(Thread::is_inside)
    }

    fn in_callback(&self, work: &dyn Fn(&Memory)) {
        Thread::current().in_callback(work);
    }
}

impl CheckHooks for Observer {
    fn advice(&self) -> Advice {
        self.guarded(Thread::current(), |state| state.check.advice).unwrap_or_default()
    }

    fn give_facts(&self, facts: Facts) {
        self.guarded(Thread::current(), |state| state.check.facts = Some(facts.into()));
    }

    fn stack(&self) -> u64 {
        self.guarded(Thread::current(), |state| state.check.stack).unwrap_or(0)
    }

    fn report(&self, findings: Vec<Finding>) {
        if let Some(check) = &self.check {
            check.add(findings);
        }
    }

    fn frames(&self, stack: u64) -> Vec<Frame> {
        stacks::frames(stack)
    }

    fn count_launches(&self, counts: Counts) {
        checkers::count_launches(counts);
    }

    fn with_checker(&self, work: &mut dyn FnMut(&mut Checker)) {
        let findings = checkers::with_all(|checker| {
            work(checker);
            std::mem::take(&mut checker.findings)
        });
        self.report(findings);
    }
}
