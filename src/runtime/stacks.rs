//! Identifies the program's stack at a call by a number, and keeps the frames of each such stack.
//!
//! Under Python, a stack is the native frames that the interpreter has called, and then the script's. The interpreter's
//! own frames are left out, since they change as it optimizes a line.

use std::hash::BuildHasherDefault;
use std::sync::Arc;

use super::script_lines::{Line, ScriptLines};
use crate::api::FunctionId;
use crate::os::backtrace::{self, Return};
use crate::os::lock::Lock;
use crate::os::memory::Memory;
use crate::os::python::Interpreter;
use crate::os::sys;
use crate::trace::{Frame, NumberMap, digest, mix_bits};

/// The most native frames of a stack, and how many are unwound for that, clshim's own included.
const MAX_FRAMES: usize = 32;
const MAX_UNWOUND: usize = 64;
/// How many frames may lie between a call and the interpreter.
const MAX_SEARCHED: usize = 1 << 14;
/// Further stacks are not told apart, and have no frames.
const MAX_STACKS: usize = 1 << 14;
/// The size of one thread's cache: how many stack depths, and how many stacks at each.
const MAX_DEPTHS: usize = 256;
const MAX_PER_DEPTH: usize = 32;

struct Stacks {
    by_addresses: NumberMap<u64, u64>,
    native: NumberMap<u64, Arc<[Frame]>>,
    /// Each with the stack of its native frames.
    scripts: NumberMap<u64, (u64, Vec<Arc<Frame>>)>,
}

static STACKS: Lock<Stacks> = Lock::new(Stacks {
    by_addresses: NumberMap::with_hasher(BuildHasherDefault::new()),
    native: NumberMap::with_hasher(BuildHasherDefault::new()),
    scripts: NumberMap::with_hasher(BuildHasherDefault::new()),
});

/// The recent stacks of one thread. Unwinding takes microseconds, and recognising a stack nanoseconds: it is the
/// same if it ends at the same place and every return address is still in its slot.
#[derive(Default)]
pub struct StackCache {
    whole: NativeStacks,
    /// These end with the first return into the interpreter.
    in_python: NativeStacks,
    lines: ScriptLines,
    /// The stacks with Python frames that this thread has added to [`STACKS`].
    scripts: NumberMap<u64, ()>,
}

/// A function, and whether the call takes its fast path.
type Path = (FunctionId, bool);
/// Where a stack ends: its depth, and the way into clshim.
type End = (usize, Path);

#[derive(Default)]
struct NativeStacks(NumberMap<End, Vec<(Vec<Return>, u64)>>);

impl StackCache {
    /// No lock may be held, since unwinding takes the dynamic linker's.
    #[inline(never)]
    pub fn current(&mut self, path: Path, memory: &Memory) -> u64 {
        let marker = 0u8;
        let end = (std::hint::black_box(&raw const marker).addr(), path);
        if let Some(python) = Interpreter::found()
            && let Some(native) = self.in_python.recognise(end, memory)
            && let Some(stack) = self.with_script(native, python, memory)
        {
            return stack;
        }
        self.whole.recognise(end, memory).unwrap_or_else(|| self.unwind(end, memory))
    }

    #[cold]
    fn unwind(&mut self, end: End, memory: &Memory) -> u64 {
        // Where no stack can be recognised, every call comes here.
        if !self.whole.0.contains_key(&end) {
            sys::uncancelled(Interpreter::search);
        }
        let returns = backtrace::walk(MAX_UNWOUND);
        if let Some(python) = Interpreter::found()
            && let Some(inner) = up_to_interpreter(&returns, python)
        {
            let native = identify(&inner[..inner.len() - 1]);
            self.in_python.add(end, inner, native, memory);
            if let Some(stack) = self.with_script(native, python, memory) {
                return stack;
            }
        }
        let stack = identify(&returns);
        self.whole.add(end, returns, stack, memory);
        stack
    }

    /// `native` is the part of this thread's stack that the interpreter has called.
    fn with_script(&mut self, native: u64, python: &Interpreter, memory: &Memory) -> Option<u64> {
        let mut stack = native;
        self.for_each_line(python, memory, |line| stack = combine(stack, line.id))?;
        if self.scripts.contains_key(&stack) { Some(stack) } else { self.add_script(stack, native, python, memory) }
    }

    #[cold]
    fn add_script(&mut self, stack: u64, native: u64, python: &Interpreter, memory: &Memory) -> Option<u64> {
        let mut frames = Vec::new();
        self.for_each_line(python, memory, |line| frames.push(line.frame.clone()))?;
        let is_kept = STACKS.with(|Stacks { scripts, .. }| {
            if scripts.len() < MAX_STACKS {
                scripts.entry(stack).or_insert((native, frames));
            }
            scripts.contains_key(&stack)
        });
        self.scripts.extend(is_kept.then_some((stack, ())));
        Some(if is_kept { stack } else { 0 })
    }

    #[inline(always)]
    fn for_each_line(&mut self, python: &Interpreter, memory: &Memory, mut take: impl FnMut(&Line)) -> Option<()> {
        // SAFETY: both callers have just seen a return into the interpreter on this thread's stack.
        unsafe { python.walk(memory, |position, code| self.lines.look_up(position, code, &mut take)) }
    }
}

impl NativeStacks {
    #[inline(always)]
    fn recognise(&self, end: End, memory: &Memory) -> Option<u64> {
        self.0.get(&end)?.iter().rfind(|(returns, _)| is_intact(returns, memory)).map(|&(_, stack)| stack)
    }

    fn add(&mut self, end: End, mut returns: Vec<Return>, stack: u64, memory: &Memory) {
        if self.0.len() >= MAX_DEPTHS {
            self.0.clear();
        }
        let known = self.0.entry(end).or_default();
        if cfg!(all(unix, any(target_arch = "x86_64", target_arch = "x86"))) {
            // For one path, clshim's own frames are always the same.
            let ours = backtrace::code_around(identify as *const () as usize).unwrap_or_default();
            returns.retain(|it| it.slot > end.0 && !ours.contains(&it.address));
            if !returns.is_empty() && is_intact(&returns, memory) {
                known.drain(..known.len().saturating_sub(MAX_PER_DEPTH));
                known.push((returns, stack));
            }
        }
    }
}

#[inline(always)]
fn is_intact(returns: &[Return], memory: &Memory) -> bool {
    returns.iter().all(|it| memory.number(it.slot as u64, size_of::<usize>()) == Some(it.address as u64))
}

/// The returns up to and including the first into the interpreter. That one is added if it lies beyond `returns`.
fn up_to_interpreter(returns: &[Return], python: &Interpreter) -> Option<Vec<Return>> {
    let is_interpreter = |it: &Return| python.module.contains(it.address);
    match returns.iter().position(is_interpreter) {
        Some(first) => Some(returns[..=first].to_vec()),
        None if returns.len() < MAX_UNWOUND => None,
        None => Some([returns, &[backtrace::walk(MAX_SEARCHED).into_iter().find(is_interpreter)?]].concat()),
    }
}

#[inline(always)]
fn combine(key: u64, next: u64) -> u64 {
    mix_bits(key.rotate_left(26) ^ next)
}

/// Addresses are resolved now, since their library may be gone when a finding needs them.
fn identify(returns: &[Return]) -> u64 {
    let key = returns.iter().fold(0, |key, it| combine(key, it.address as u64));
    let known = |stacks: &mut Stacks| {
        stacks.by_addresses.get(&key).copied().or((stacks.by_addresses.len() >= MAX_STACKS).then_some(0))
    };
    STACKS.with(known).unwrap_or_else(|| {
        let frames = sys::uncancelled(|| resolve(returns));
        let stack = digest(format!("{frames:?}").as_bytes());
        STACKS.with(|stacks| {
            stacks.by_addresses.insert(key, stack);
            stacks.native.insert(stack, frames);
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

/// The innermost first.
pub fn frames(stack: u64) -> Vec<Frame> {
    let (native, script) = STACKS.with(|stacks| {
        let (native, script) = stacks.scripts.get(&stack).cloned().unwrap_or((stack, Vec::new()));
        (stacks.native.get(&native).cloned().unwrap_or_default(), script)
    });
    native.iter().chain(script.iter().map(Arc::as_ref)).cloned().collect()
}
