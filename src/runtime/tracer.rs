//! The runtime's side of [`Tracer`] and [`CheckHooks`].

use std::path::PathBuf;
use std::sync::Arc;

use super::encode::Encoder;
use super::thread::Thread;
use super::{checkers, objects, observe};
use crate::analysis::check::{Advice, Facts};
use crate::api::{Function, Kind, notices};
use crate::driver::address;
use crate::driver::client::Client;
use crate::intervene::{CheckHooks, EncodedCall, Invocation, Tracer};
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::note::Note;
use crate::trace::{DeviceClock, DeviceTimes, Enqueue, Kernel, Object, Writer, record};

pub struct LiveTracer;

impl Tracer for LiveTracer {
    fn now(&self) -> u64 {
        Thread::current().state.try_borrow_mut().map_or_else(|_| sys::monotonic_ns(), |mut state| state.clock.now())
    }

    fn object(&self, handle: u64) -> Option<Object> {
        Some(objects::find(handle)?.object)
    }

    fn find_or_name(&self, handle: u64, kind: Kind) -> Object {
        objects::find_or_name(handle, kind)
    }

    fn encode_entry(&self, call: &Invocation<'_>) -> EncodedCall {
        let (function, mut inputs, mut kernels) = (call.function, Writer::default(), Vec::new());
        let mut encoder = early_encoder(&mut inputs, &mut kernels, call.memory);
        (0..function.params.len()).for_each(|index| encoder.input(function, call.args, index));
        EncodedCall { function, inputs, exit: None, kernels: Vec::new() }
    }

    unsafe fn encode_exit(&self, call: &Invocation<'_>, result: u64, encoded: &mut EncodedCall) {
        let (function, mut kernels) = (call.function, Vec::new());
        let status = observe::status(function, call.args, result, call.memory);
        let mut encoder = early_encoder(encoded.exit.insert(Writer::default()), &mut kernels, call.memory);
        encoder.out.number(i64::from(status) as u64);
        encoder.result(function, result);
        for (index, _) in function.params.iter().enumerate().filter(|(_, param)| param.role.is_output()) {
            match status == 0 && call.program_args[index] != 0 {
                true => encoder.output(function, call.args, index),
                false => encoder.out.absent(),
            }
        }
        if observe::makes_kernels(function) {
            // SAFETY: the driver has just made the kernels.
            observe::describe_kernels(unsafe { Client::new(call.driver, call.memory) }, &kernels);
            encoded.kernels.extend(kernels.iter().filter_map(|&(handle, _)| objects::kernel(handle)));
        }
    }

    fn recording(&self) -> Option<PathBuf> {
        observe::observer()?.recorder.as_ref()?.path()
    }

    fn note(&self, note: &Note) {
        append(record::NOTE, &note.encode());
    }

    fn describe_device(&self, handle: u64, name: &[u8], clock: DeviceClock) {
        let mut values = Writer::default();
        values.object(objects::find_or_name(handle, Kind::Device));
        values.text(name);
        clock.encode(&mut values);
        append(record::DEVICE, &values);
    }

    fn kernel(&self, handle: u64) -> Option<Arc<Kernel>> {
        objects::kernel(handle)
    }

    fn command(&self, enqueue: &Enqueue, times: DeviceTimes, weight: u64) {
        observe::observer().inspect(|observer| observer.command(Thread::current(), enqueue, times, weight));
    }

    fn label(&self, function: &Function, flag: &str, change: &str, failed: bool) {
        let texts = [change, flag, function.name].map(|text| format!("{text}\0"));
        let [change, flag, function] = texts.each_ref().map(|text| address(text.as_ptr()));
        if let Some(observer) = observe::observer() {
            observer.notice(Thread::current(), &notices::CHANGED, &[change, flag, function, failed.into()], || ());
        }
    }

    fn is_inside(&self) -> bool {
        Thread::existing().is_some_and(Thread::is_inside)
    }

    fn in_callback(&self, work: &dyn Fn(&Memory)) {
        let thread = Thread::current();
        let _inside = thread.set_inside(true);
        thread.memory.forget();
        thread.guarded(|| work(&thread.memory));
    }
}

fn early_encoder<'a>(out: &'a mut Writer, kernels: &'a mut Vec<(u64, u64)>, memory: &'a Memory) -> Encoder<'a> {
    Encoder { out, kernels, memory, limit: usize::MAX, is_early: true }
}

/// Adds a record to this thread's, if there is a recording.
fn append(kind: u64, values: &Writer) {
    let Some((observer, recorder)) = observe::observer().and_then(|it| Some((it, it.recorder.as_ref()?))) else {
        return;
    };
    observer.guarded(Thread::current(), |state| {
        state.writer.append(recorder, kind, state.clock.now(), values.since(0), &[]);
    });
}

impl CheckHooks for LiveTracer {
    fn advice(&self) -> Advice {
        observe::observer()
            .and_then(|observer| observer.guarded(Thread::current(), |state| state.check.advice))
            .unwrap_or_default()
    }

    fn give_facts(&self, facts: Facts) {
        observe::observer()
            .and_then(|observer| observer.guarded(Thread::current(), |state| state.check.facts = Some(facts.into())));
    }

    fn leave_quarantine(&self, address: u64) {
        checkers::with_all(|checker| checker.leave_quarantine(address));
    }
}
