//! Describes each stack in the recording before the first call that has it.

use std::collections::BTreeMap;

use super::Output;
use crate::api::FunctionId;
use crate::os::lock::{self, Lock};
use crate::os::sys;
use crate::runtime::stacks::{self, StackCache};
use crate::trace::{NumberMap, Stack, file_version, record};

/// By path. A file that is built again while the program runs must keep the version that was loaded.
static VERSIONS: Lock<BTreeMap<String, u64>> = Lock::new(BTreeMap::new());

#[derive(Default)]
pub struct RecordedStacks {
    cache: StackCache,
    /// For each stack that the thread has described: the fork count then, and in a ring the chunk.
    described: NumberMap<u64, (u32, Option<u64>)>,
}

impl RecordedStacks {
    #[inline]
    pub fn current(&mut self, out: Output<'_>, function: FunctionId) -> u64 {
        let Output { recorder, writer, clock, memory } = out;
        let id = self.cache.current((function, false), memory);
        // Only a ring loses its earlier chunks, and only a ring limits the size of a record.
        let limit = recorder.max_values();
        if self.described.get(&id) != Some(&(lock::fork_count(), limit.and(writer.sequence()))) {
            let mut stack = sys::uncancelled(|| describe(id));
            while limit.is_some_and(|limit| stack.encode().len() > limit) && stack.frames.pop().is_some() {}
            writer.append(recorder, record::STACK, clock.now(), stack.encode().since(0), &[]);
            self.described.insert(id, (lock::fork_count(), limit.and(writer.sequence())));
        }
        id
    }
}

#[cold]
fn describe(id: u64) -> Stack {
    let version = |module: &String| {
        VERSIONS.with(|known| known.get(module).copied()).unwrap_or_else(|| {
            let version = file_version(module.as_ref());
            VERSIONS.with(|known| *known.entry(module.clone()).or_insert(version))
        })
    };
    let frames = stacks::frames(id).into_iter().map(|frame| (version(&frame.module), frame));
    Stack { id, is_symbolized: false, frames: frames.map(|(version, frame)| (frame, version)).collect() }
}
