//! Digests of the bytes that the host writes to buffers and reads from them, which show what is moved twice.
//!
//! Hashing takes about as long as a transfer. So after the first [`ALLOWANCE`] bytes, only transfers of those sizes are
//! hashed whose samples have been seen to repeat.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use twox_hash::XxHash3_64;

use crate::analysis::recent::Recent;
use crate::api::{Args, Effect, Function, ParamName, cl, id, param};
use crate::os::lock::PerProcess;
use crate::os::memory::Memory;
use crate::trace::TINY_TRANSFER;

const ALLOWANCE: u64 = 256 << 20;
/// A sample has this many pieces of this size, evenly spread.
const SAMPLE: (u64, u64) = (8, 64);
/// The bytes that are checked for being readable and then hashed in one step.
const STEP: u64 = 256 << 10;
const MAX_READS: usize = 64;

static HISTORY: PerProcess<History> = PerProcess::new();
/// Until a user event is set, the program may still be filling in what a queued write is to take.
static HAS_USER_EVENTS: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct History {
    /// Gives a seed that is never recorded, so that nobody can test a guess at the data against its digest.
    secret: RandomState,
    hashed: u64,
    samples: Recent<u64, (), 4096>,
    repeating_sizes: Recent<u64, (), 4096>,
}

/// A read from a buffer into the host's memory.
pub struct Read {
    pub call: u64,
    pub target: Range<u64>,
    queue: u64,
    event: Option<u64>,
}

/// The reads that a thread has queued since it last waited.
#[derive(Default)]
pub struct Reads(Vec<Read>);

fn arg(function: &Function, args: &Args, name: ParamName) -> u64 {
    function.param(name).map_or(0, |index| args[index])
}

fn host_range(start: u64, size: u64) -> Option<Range<u64>> {
    Some(start..start.checked_add(size).filter(|_| size > TINY_TRANSFER)?)
}

/// The host's bytes that a call is to copy into a buffer or a program, if they are sure to be in place.
#[inline]
pub fn uploaded(function: &Function, args: &Args, memory: &Memory) -> Option<Range<u64>> {
    let arg = |name| arg(function, args, name);
    let source = match function.id {
        id::clEnqueueWriteBuffer if arg(param::num_events_in_wait_list) > 0 && HAS_USER_EVENTS.load(Relaxed) => None,
        id::clEnqueueWriteBuffer => Some(param::ptr),
        id::clCreateBuffer | id::clCreateBufferWithProperties => {
            (arg(param::flags) & cl::CL_MEM_COPY_HOST_PTR != 0).then_some(param::host_ptr)
        }
        id::clCreateProgramWithBinary if arg(param::num_devices) as u32 == 1 => {
            let first = |name| memory.number(arg(name), size_of::<usize>());
            return host_range(first(param::binaries)?, first(param::lengths)?);
        }
        id::clCreateUserEvent => {
            HAS_USER_EVENTS.store(true, Relaxed);
            None
        }
        _ => None,
    };
    host_range(arg(source?), arg(param::size))
}

/// `None` too if one of `reads` has yet to fill the source.
pub fn of_upload(source: Range<u64>, reads: &Reads, memory: &Memory) -> Option<u64> {
    let is_pending = reads.0.iter().any(|read| read.target.start < source.end && source.start < read.target.end);
    if is_pending { None } else { digest(source, true, memory) }
}

pub fn of_read(target: Range<u64>, memory: &Memory) -> Option<u64> {
    digest(target, false, memory)
}

impl Reads {
    /// Takes a call that began at the time `call`, and has succeeded. Gives the reads that it has just waited for. A read
    /// that the thread's next wait does not cover is forgotten, since the program may learn of its end and change its bytes.
    #[inline]
    pub fn ended_by(&mut self, function: &Function, args: &Args, call: u64, memory: &Memory) -> Vec<Read> {
        let arg = |name| arg(function, args, name);
        let handle_at = |address: u64| memory.number(address, size_of::<usize>());
        let blocks = function.blocking.is_some_and(|flag| args[usize::from(flag)] != 0);
        if function.id == id::clEnqueueReadBuffer
            && let Some(target) = host_range(arg(param::ptr), arg(param::size))
        {
            let read = Read { call, target, queue: arg(param::command_queue), event: handle_at(arg(param::event)) };
            if blocks {
                self.0.clear();
                return vec![read];
            } else if self.0.len() < MAX_READS {
                self.0.push(read);
            }
        }
        if !(blocks || function.effect == Effect::Wait || function.id == id::clGetEventInfo) {
            return Vec::new();
        }
        let events = || {
            let address = |index| arg(param::event_list).wrapping_add(index * size_of::<usize>() as u64);
            (0..u64::from(arg(param::num_events) as u32)).map_while(move |index| handle_at(address(index)))
        };
        let has_ended = |read: &Read| match function.id {
            id::clFinish => read.queue == arg(param::command_queue),
            id::clWaitForEvents => events().any(|event| Some(event) == read.event),
            _ => false,
        };
        self.0.drain(..).filter(has_ended).collect()
    }
}

fn digest(bytes: Range<u64>, is_upload: bool, memory: &Memory) -> Option<u64> {
    let (size, (pieces, len)) = (bytes.end - bytes.start, SAMPLE);
    // A page that was readable a moment ago is not to be trusted over so many bytes.
    memory.forget();
    let starts = (0..pieces).map(|index| bytes.start + (size - len) / (pieces - 1) * index);
    let sample = hash(size, starts.map(|start| start..start + len), memory)?;
    let seed = HISTORY.with(|history| {
        if is_upload && history.samples.get(&sample).is_some() {
            history.repeating_sizes.insert(size, ());
        }
        history.samples.insert(sample, ());
        let is_allowed = history.hashed.saturating_add(size) <= ALLOWANCE;
        history.hashed += if is_allowed { size } else { 0 };
        (is_allowed || history.repeating_sizes.get(&size).is_some()).then(|| history.secret.hash_one(size))
    })?;
    let starts = (0..size.div_ceil(STEP)).map(|index| bytes.start + index * STEP);
    hash(seed, starts.map(|start| start..start.saturating_add(STEP).min(bytes.end)), memory)
}

fn hash(seed: u64, mut pieces: impl Iterator<Item = Range<u64>>, memory: &Memory) -> Option<u64> {
    pieces.try_fold(seed, |before, piece| {
        Some(XxHash3_64::oneshot_with_seed(before, memory.bytes(piece.start, (piece.end - piece.start) as usize)?))
    })
}
