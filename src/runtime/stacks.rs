//! Identifies the program's stack at a call by a number, and keeps the frames of each such stack.

use std::hash::BuildHasherDefault;
use std::sync::Arc;

use crate::api::FunctionId;
use crate::os::backtrace::{self, Return};
use crate::os::lock::Lock;
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::{Frame, NumberMap, digest, mix_bits};

const MAX_FRAMES: usize = 32;
/// Further stacks are not told apart, and have no frames.
const MAX_STACKS: usize = 1 << 14;
/// The size of one thread's cache: how many stack depths, and how many stacks at each.
const MAX_DEPTHS: usize = 256;
const MAX_PER_DEPTH: usize = 32;

struct Stacks {
    by_addresses: NumberMap<u64, u64>,
    frames: NumberMap<u64, Arc<[Frame]>>,
}

static STACKS: Lock<Stacks> = Lock::new(Stacks {
    by_addresses: NumberMap::with_hasher(BuildHasherDefault::new()),
    frames: NumberMap::with_hasher(BuildHasherDefault::new()),
});

/// The recent stacks of one thread. Unwinding takes microseconds, and recognising a stack nanoseconds: it is the
/// same if it ends at the same place and every return address is still in its slot.
#[derive(Default)]
pub struct StackCache(NumberMap<(usize, Path), Vec<CachedStack>>);

/// A function, and whether the call takes its fast path.
type Path = (FunctionId, bool);
type CachedStack = (Vec<Return>, u64);

impl StackCache {
    /// No lock may be held, since unwinding takes the dynamic linker's.
    #[inline(never)]
    pub fn current(&mut self, path: Path, memory: &Memory) -> u64 {
        let marker = 0u8;
        let depth = std::hint::black_box(&raw const marker).addr();
        let known = self.0.get(&(depth, path)).and_then(|known| known.iter().rfind(|it| is_intact(&it.0, memory)));
        known.map(|&(_, stack)| stack).unwrap_or_else(|| self.unwind(depth, path, memory))
    }

    #[cold]
    fn unwind(&mut self, depth: usize, path: Path, memory: &Memory) -> u64 {
        let mut returns = backtrace::walk();
        let stack = identify(&returns);
        // For one path, clshim's own frames are always the same.
        let ours = backtrace::code_around(identify as *const () as usize).unwrap_or_default();
        returns.retain(|it| it.slot > depth && !ours.contains(&it.address));
        if cfg!(all(unix, any(target_arch = "x86_64", target_arch = "x86")))
            && !returns.is_empty()
            && is_intact(&returns, memory)
        {
            if self.0.len() >= MAX_DEPTHS {
                self.0.clear();
            }
            let known = self.0.entry((depth, path)).or_default();
            known.drain(..known.len().saturating_sub(MAX_PER_DEPTH));
            known.push((returns, stack));
        }
        stack
    }
}

#[inline(always)]
fn is_intact(returns: &[Return], memory: &Memory) -> bool {
    returns.iter().all(|it| memory.number(it.slot as u64, size_of::<usize>()) == Some(it.address as u64))
}

/// Addresses are resolved now, since their library may be gone when a finding needs them.
fn identify(returns: &[Return]) -> u64 {
    let key = returns.iter().fold(0, |key: u64, it| mix_bits(key.rotate_left(26) ^ it.address as u64));
    let known = |stacks: &mut Stacks| {
        stacks.by_addresses.get(&key).copied().or((stacks.by_addresses.len() >= MAX_STACKS).then_some(0))
    };
    STACKS.with(known).unwrap_or_else(|| {
        let frames = sys::uncancelled(|| resolve(returns));
        let stack = digest(format!("{frames:?}").as_bytes());
        STACKS.with(|stacks| {
            stacks.by_addresses.insert(key, stack);
            stacks.frames.insert(stack, frames);
        });
        stack
    })
}

fn resolve(returns: &[Return]) -> Arc<[Frame]> {
    let ours = backtrace::locate(resolve as *const () as usize).map(|(path, _)| path);
    // A return address may lie on the next line, or in the next function.
    let places = returns.iter().filter_map(|it| backtrace::locate(it.address - 1));
    let frames = places.filter(|(path, _)| Some(path) != ours.as_ref()).take(MAX_FRAMES);
    let frame = |(path, offset): (std::path::PathBuf, usize)| Frame {
        module: path.to_string_lossy().into(),
        offset: offset as u64,
        ..Frame::default()
    };
    frames.map(frame).collect()
}

pub fn frames(stack: u64) -> Vec<Frame> {
    STACKS.with(|stacks| stacks.frames.get(&stack).cloned()).map(|frames| frames.to_vec()).unwrap_or_default()
}
