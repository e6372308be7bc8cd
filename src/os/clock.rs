//! A fast monotonic clock. It extrapolates from the processor's time stamp counter where that has a constant rate.

use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use super::sys::monotonic_ns;

/// How long the counter is used without reading the system's clock. This bounds the error if its rate drifts.
const MAX_EXTRAPOLATION_NS: u64 = 1_000_000;
/// The counter's rate is measured again this often, so that a suspend or a migration has no lasting effect.
const MAX_MEASURE_NS: u64 = 1_000_000_000;
/// Two readings of the counter further apart than this had an interruption between them.
const MAX_READ_TICKS: u64 = 4000;

/// Added to a monotonic time, this gives nanoseconds since the Unix epoch.
/// It is measured once, so that a process's log and its recording agree.
pub fn offset() -> u64 {
    static OFFSET: OnceLock<u64> = OnceLock::new();
    let wall = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    *OFFSET.get_or_init(|| wall().wrapping_sub(monotonic_ns()))
}

#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's clock. It never runs backwards.
#[derive(Default)]
pub struct Clock {
    /// Where the measurement of the rate began.
    origin: Reading,
    anchor: Reading,
    /// Nanoseconds per tick, times 2^32.
    scale: u64,
    /// For how many ticks after the anchor the scale is good.
    valid_ticks: u64,
    last: u64,
}

impl Clock {
    #[inline(always)]
    pub fn now(&mut self) -> u64 {
        let ticks = counter::read().wrapping_sub(self.anchor.ticks);
        let ns =
            if ticks < self.valid_ticks { self.anchor.ns + ((ticks * self.scale) >> 32) } else { self.resynchronize() };
        self.last = self.last.max(ns);
        self.last
    }

    #[cold]
    fn resynchronize(&mut self) -> u64 {
        self.valid_ticks = 0;
        if !counter::is_steady() {
            return monotonic_ns();
        }
        let (before, ns, after) = (counter::read(), monotonic_ns(), counter::read());
        if after.wrapping_sub(before) > MAX_READ_TICKS {
            return ns;
        }
        self.anchor = Reading { ticks: before.midpoint(after), ns };
        let (ticks, span) = (self.anchor.ticks.saturating_sub(self.origin.ticks), ns.saturating_sub(self.origin.ns));
        if self.origin.ns == 0 || ticks == 0 || span > MAX_MEASURE_NS {
            self.origin = self.anchor;
        } else {
            self.scale = (span << 32) / ticks;
            // A rate measured over some span is good for a fraction of it.
            self.valid_ticks = ((span / 4).min(MAX_EXTRAPOLATION_NS) << 32) / self.scale.max(1);
        }
        ns
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    use once_cell::race::OnceBool;

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _rdtsc() }
    }

    /// Whether the processor says that its counter keeps one rate in every power state.
    pub fn is_steady() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        static STEADY: OnceBool = OnceBool::new();
        STEADY.get_or_init(|| __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & 1 << 8 != 0)
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    pub fn read() -> u64 {
        0
    }

    pub fn is_steady() -> bool {
        false
    }
}
