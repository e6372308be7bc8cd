//! One thread's writing. A record counts once the chunk's `used` has passed it, so a crash leaves none half written.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU64, compiler_fence};

use super::Recorder;
use super::file::{RecordingFile, Space};
use crate::encode::objects;
use crate::os::mapping::Mapping;
use crate::os::{lock, sys};
use crate::trace::record::{self, chunk, counter};
use crate::trace::{InPlaceWriter, Kernel, Writer};

/// A chunk with less room than this is given up between calls, where the time that it takes distorts no duration.
const LOW_WATER: usize = 512;

#[derive(Default)]
pub struct ThreadWriter(Option<Chunk>);

struct Chunk {
    file: Arc<RecordingFile>,
    /// The fork count of the file's process. A forked child must leave its parent's chunks alone.
    forks: u32,
    space: Space,
    sequence: u64,
    /// The space's first byte, and how many of its bytes hold the header and the records.
    base: *mut u8,
    used: usize,
    size: usize,
    time: u64,
    described: DescribedKernels,
}

/// The serials of kernels that a chunk describes, each at its remainder.
pub struct DescribedKernels([u64; 256]);

impl DescribedKernels {
    #[inline(always)]
    pub fn has(&self, serial: u64) -> bool {
        self.0[serial as usize % self.0.len()] == serial
    }

    fn add(&mut self, serial: u64) {
        self.0[serial as usize % self.0.len()] = serial;
    }
}

impl ThreadWriter {
    /// `kernels` is the handle and serial of each kernel among `values`.
    #[inline(always)]
    pub fn append(&mut self, recorder: &Recorder, kind: u64, time: u64, values: &[u8], kernels: &[(u64, u64)]) {
        match &mut self.0 {
            Some(chunk)
                if chunk.has_room(record::OVERHEAD + values.len())
                    && kernels.iter().all(|&(_, serial)| chunk.described.has(serial)) =>
            {
                chunk.put(kind, time, values);
            }
            _ => self.append_naming(recorder, kind, time, values, kernels),
        }
    }

    /// Appends the record whose values `fill` writes, unless that gives up or the chunk is nearly full. Gives
    /// their length.
    #[inline(always)]
    pub fn append_in_place(
        &mut self,
        kind: u64,
        time: u64,
        fill: impl FnOnce(&mut InPlaceWriter<'_>, &DescribedKernels) -> Option<()>,
    ) -> Option<usize> {
        const { assert!(InPlaceWriter::ROOM <= LOW_WATER) };
        let chunk = self.0.as_mut().filter(|chunk| chunk.has_room(LOW_WATER))?;
        // SAFETY: the rest of the space is this thread's alone, and is long enough.
        let room = unsafe { &mut *chunk.base.add(chunk.used).cast() };
        let mut writer = InPlaceWriter::new(room, kind, time.checked_sub(chunk.time)?);
        fill(&mut writer, &chunk.described)?;
        let (len, values) = writer.finish()?;
        chunk.publish(len, time);
        Some(values)
    }

    /// The number of the chunk that is being filled.
    pub fn sequence(&self) -> Option<u64> {
        self.0.as_ref().map(|chunk| chunk.sequence)
    }

    /// The last `len` bytes that were appended.
    pub fn latest(&self, len: usize) -> &[u8] {
        // SAFETY: these bytes of the chunk are written, and only this thread could change them.
        let written = self.0.as_ref().map(|chunk| unsafe { std::slice::from_raw_parts(chunk.base, chunk.used) });
        written.map_or(&[], |written| &written[written.len().saturating_sub(len)..])
    }

    /// As [`Self::append`], for values that name at most this kernel, which may be gone.
    pub fn append_about(
        &mut self,
        recorder: &Recorder,
        kind: u64,
        time: u64,
        values: &[u8],
        kernel: Option<&Arc<Kernel>>,
    ) {
        match &mut self.0 {
            Some(chunk)
                if chunk.has_room(record::OVERHEAD + values.len())
                    && kernel.is_none_or(|kernel| chunk.described.has(kernel.serial)) =>
            {
                chunk.put(kind, time, values);
            }
            _ => self.append_slowly(recorder, kind, time, values, &Vec::from_iter(kernel.cloned())),
        }
    }

    #[inline(always)]
    pub fn make_room(&mut self, recorder: &Recorder, time: u64) {
        if self.0.as_ref().is_some_and(|chunk| chunk.size - chunk.used < LOW_WATER) {
            self.start_chunk(recorder, LOW_WATER, time);
        }
    }

    #[cold]
    fn append_naming(&mut self, recorder: &Recorder, kind: u64, time: u64, values: &[u8], kernels: &[(u64, u64)]) {
        let known: Vec<_> = kernels.iter().filter_map(|&(handle, _)| objects::kernel(handle)).collect();
        self.append_slowly(recorder, kind, time, values, &known);
        // A kernel that the driver would not describe must not send every later call this way.
        self.0.iter_mut().for_each(|chunk| kernels.iter().for_each(|&(_, serial)| chunk.described.add(serial)));
    }

    #[cold]
    fn append_slowly(&mut self, recorder: &Recorder, kind: u64, time: u64, values: &[u8], kernels: &[Arc<Kernel>]) {
        let descriptions = describe(kernels, recorder.max_values().unwrap_or(usize::MAX));
        let needed = descriptions.iter().map(Writer::len).chain([values.len()]).map(|len| record::OVERHEAD + len).sum();
        if !self.0.as_ref().is_some_and(|chunk| chunk.has_room(needed)) {
            self.start_chunk(recorder, needed, time);
        }
        let Some(chunk) = &mut self.0 else { return };
        descriptions.iter().for_each(|description| chunk.put(record::KERNEL, time, description.since(0)));
        kernels.iter().for_each(|kernel| chunk.described.add(kernel.serial));
        chunk.put(kind, time, values);
    }

    /// Starts a new chunk, if the file has room for one.
    #[cold]
    fn start_chunk(&mut self, recorder: &Recorder, needed: usize, time: u64) {
        sys::uncancelled(|| {
            let old = self.0.take().filter(Chunk::is_ours);
            let previous = old.as_ref().map_or(0, |old| old.space.end - old.space.start);
            let file = old.map_or_else(|| recorder.file(), |old| Some(old.retire()));
            self.0 = file.and_then(|file| Some(Chunk::new(file.take(chunk::RECORDS + needed, previous)?, file, time)));
        });
    }
}

impl Drop for ThreadWriter {
    fn drop(&mut self) {
        if let Some(chunk) = self.0.take().filter(Chunk::is_ours) {
            chunk.leave();
        }
    }
}

/// Each kernel's description. Past `limit` bytes in all, they lose their arguments, and then are left out.
fn describe(kernels: &[Arc<Kernel>], mut limit: usize) -> Vec<Writer> {
    let mut fitting = |kernel: &Kernel| {
        let mut out = Writer::default();
        kernel.encode(&mut out);
        limit = limit.checked_sub(record::OVERHEAD + out.len())?;
        Some(out)
    };
    kernels
        .iter()
        .filter_map(|kernel| {
            fitting(kernel).or_else(|| fitting(&Kernel { arguments: Vec::new(), ..Kernel::clone(kernel) }))
        })
        .collect()
}

impl Chunk {
    fn new(space: Space, file: Arc<RecordingFile>, time: u64) -> Self {
        let (map, start) = (&space.map, space.start);
        // A ring's slot still holds old records, which must stop counting before anything else changes.
        write_empty_header(&space);
        let thread = sys::thread_id();
        map.u32_at(start + chunk::THREAD).store(thread.to_le(), Relaxed);
        let sequence = file.next_sequence();
        map.u64_at(start + chunk::SEQUENCE).store(sequence.to_le(), Relaxed);
        map.u64_at(start + chunk::TIME).store(time.to_le(), Relaxed);
        let checksum = chunk::Checksum::new(thread, sequence, time);
        map.u64_at(start + chunk::CHECKSUM).store(checksum.encode().to_le(), Relaxed);
        file.open_chunk(sequence, space.clone());
        let size = space.end - start;
        // SAFETY: the space lies in its mapping, and has just been given to this thread.
        let base = unsafe { map.bytes(start, size) }.as_mut_ptr();
        let (forks, described) = (file.forks, DescribedKernels([0; _]));
        Self { forks, file, space, sequence, base, used: chunk::RECORDS, size, time, described }
    }

    #[inline(always)]
    fn is_ours(&self) -> bool {
        self.forks == lock::fork_count()
    }

    #[inline(always)]
    fn has_room(&self, needed: usize) -> bool {
        self.size - self.used >= needed && self.is_ours()
    }

    #[inline(always)]
    fn put(&mut self, kind: u64, time: u64, values: &[u8]) {
        // SAFETY: the rest of the space is this thread's alone.
        let room = unsafe { std::slice::from_raw_parts_mut(self.base.add(self.used), self.size - self.used) };
        let len = record::put(room, kind, time.saturating_sub(self.time), values);
        self.publish(len, self.time.max(time));
    }

    #[inline(always)]
    fn publish(&mut self, len: usize, time: u64) {
        (self.used, self.time) = (self.used + len, time);
        // SAFETY: the field is in the chunk's header, and a chunk starts at a multiple of eight.
        let used = unsafe { AtomicU64::from_ptr(self.base.add(chunk::USED).cast()) };
        used.store(counter::encode(self.used as u64).to_le(), Release);
    }

    fn retire(self) -> Arc<RecordingFile> {
        self.file.finish_chunk(self.sequence);
        self.file.retire(self.space);
        self.file
    }

    /// Splits off the unused end, so that short-lived threads share one space instead of wasting one each.
    fn leave(self) {
        let (start, split) = (self.space.start, self.space.start + self.used.next_multiple_of(8));
        if self.space.end - split < 2 * LOW_WATER {
            self.retire();
            return;
        }
        self.file.finish_chunk(self.sequence);
        let mut rest = self.space;
        rest.start = split;
        write_empty_header(&rest);
        store_counter(&rest.map, start + chunk::SIZE, split - start);
        self.file.leave(rest);
    }
}

fn write_empty_header(space: &Space) {
    store_counter(&space.map, space.start + chunk::USED, chunk::RECORDS);
    store_counter(&space.map, space.start + chunk::SIZE, space.end - space.start);
    space.map.u32_at(space.start).store(u32::from_ne_bytes(chunk::MAGIC), Release);
    compiler_fence(Release);
}

fn store_counter(map: &Mapping, offset: usize, number: usize) {
    map.u64_at(offset).store(counter::encode(number as u64).to_le(), Release);
}
