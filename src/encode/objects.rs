//! Names each object by kind and serial number, so that objects stay distinct when an address is reused.

use std::collections::VecDeque;
use std::hash::BuildHasherDefault;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use crate::api::Kind;
use crate::os::lock::Lock;
use crate::trace::{Kernel, NumberMap, Object, mix_bits};

/// How many released objects keep their names. Drivers hand them out again, as parents and in callbacks.
const REMEMBERED: usize = 16_384;

/// An object as the program last knew it.
#[derive(Clone, Copy)]
pub struct Known {
    pub object: Object,
    pub released: bool,
}

struct Entry {
    object: Object,
    /// The references that the program holds. The driver's count also includes its internal ones.
    references: u32,
    /// Whether clshim saw a call create it. Platforms and root devices are never created.
    created: bool,
    /// Whether it was named for an intervention, and the call that creates it has not returned yet.
    is_early: bool,
    kernel: Option<Arc<Kernel>>,
}

struct Registry {
    entries: NumberMap<u64, Entry>,
    serials: [u64; Kind::ALL.len()],
    released: VecDeque<(u64, Object)>,
}

static REGISTRY: Lock<Registry> = Lock::new(Registry {
    entries: NumberMap::with_hasher(BuildHasherDefault::new()),
    serials: [0; _],
    released: VecDeque::new(),
});

/// The range of all handles so far. It excludes the first page, where a handle cannot be told from a small number.
static LOWEST: AtomicU64 = AtomicU64::new(u64::MAX);
static HIGHEST: AtomicU64 = AtomicU64::new(0);

/// The object at `handle`, if one was ever seen there.
#[inline(always)]
pub fn find(handle: u64) -> Option<Known> {
    find_recent(handle).or_else(|| find_slowly(handle))
}

pub fn name(handle: u64) -> Option<Object> {
    Some(find(handle)?.object)
}

/// As [`find`], with no lock, but it may miss.
#[inline(always)]
pub fn find_recent(handle: u64) -> Option<Known> {
    Recent::of(handle).get(handle)
}

/// Rules out most numbers without a look at the registry.
#[inline(always)]
pub fn may_be_handle(number: u64) -> bool {
    number.is_multiple_of(4) && number >= LOWEST.load(Relaxed) && number <= HIGHEST.load(Relaxed)
}

#[cold]
fn find_slowly(handle: u64) -> Option<Known> {
    REGISTRY.with(|registry| Some(registry.entries.get(&handle)?.publish(handle)))
}

/// The name of a handle that the driver gave out without making it, as in the answer to a query.
pub fn find_or_name(handle: u64, kind: Kind) -> Object {
    match find(handle) {
        Some(known) if known.object.kind.family() == kind.family() => known.object,
        _ => REGISTRY.with(|registry| match registry.entries.get(&handle) {
            Some(entry) if entry.object.kind.family() == kind.family() => entry.object,
            _ => registry.add(handle, kind, false, false),
        }),
    }
}

/// Names an object that a callback shows before the call that makes it has returned.
pub fn name_early(handle: u64, kind: Kind) {
    REGISTRY.with(|registry| {
        if registry.entries.get(&handle).is_none_or(Entry::is_released) {
            registry.add(handle, kind, false, false);
        }
    });
}

/// Names an object that a call has just created. After a call with `is_early`, the next call returns the same name.
pub fn create(handle: u64, kind: Kind, is_early: bool) -> Object {
    REGISTRY.with(|registry| match registry.entries.get_mut(&handle) {
        Some(entry) if entry.is_early && entry.object.kind == kind && entry.references > 0 => {
            entry.is_early = is_early;
            entry.object
        }
        // Making the default device queue again gives the same queue, and a link callback may have shown the program.
        Some(entry) if entry.object.kind == kind && entry.may_be_made_again() => {
            (entry.references, entry.created, entry.is_early) = (entry.references.saturating_add(1), true, is_early);
            entry.publish(handle).object
        }
        _ => registry.add(handle, kind, true, is_early),
    })
}

/// A name that no object will get.
pub fn unused_name(kind: Kind) -> Object {
    REGISTRY.with(|registry| registry.next_name(kind))
}

pub fn retain(handle: u64) {
    REGISTRY.with(|registry| {
        if let Some(entry) = registry.entries.get_mut(&handle) {
            entry.references = entry.references.saturating_add(1);
            entry.publish(handle);
        }
    });
}

/// Must come before the driver's release, after which another thread may be given the same address.
/// Returns whether there was a reference to give up.
pub fn release(handle: u64) -> bool {
    REGISTRY.with(|registry| {
        let Some(entry) = registry.entries.get_mut(&handle).filter(|entry| entry.references > 0) else { return false };
        entry.references -= 1;
        if entry.is_released() {
            let object = entry.publish(handle).object;
            registry.remember(handle, object);
        }
        true
    })
}

pub fn describe(handle: u64, mut kernel: Kernel) {
    REGISTRY.with(|registry| {
        if let Some(entry) = registry.entries.get_mut(&handle) {
            kernel.serial = entry.object.serial;
            entry.kernel = Some(Arc::new(kernel));
        }
    });
}

pub fn kernel(handle: u64) -> Option<Arc<Kernel>> {
    REGISTRY.with(|registry| registry.entries.get(&handle)?.kernel.clone())
}

impl Entry {
    fn is_released(&self) -> bool {
        self.created && self.references == 0
    }

    fn may_be_made_again(&self) -> bool {
        match self.object.kind {
            Kind::Queue => self.references > 0,
            Kind::Program => !self.created,
            _ => false,
        }
    }

    fn publish(&self, handle: u64) -> Known {
        let known = Known { object: self.object, released: self.is_released() };
        Recent::of(handle).set(handle, Some(known));
        known
    }
}

impl Registry {
    fn add(&mut self, handle: u64, kind: Kind, created: bool, is_early: bool) -> Object {
        if !may_be_handle(handle) {
            LOWEST.fetch_min(handle.max(4096), Relaxed);
            HIGHEST.fetch_max(handle, Relaxed);
        }
        let object = self.next_name(kind);
        let entry = Entry { object, references: created.into(), created, is_early, kernel: None };
        entry.publish(handle);
        self.entries.insert(handle, entry);
        object
    }

    fn next_name(&mut self, kind: Kind) -> Object {
        self.serials[kind as usize] += 1;
        Object { kind, serial: self.serials[kind as usize] }
    }

    fn remember(&mut self, handle: u64, object: Object) {
        self.released.push_back((handle, object));
        if self.released.len() > REMEMBERED
            && let Some((handle, oldest)) = self.released.pop_front()
            && self.entries.get(&handle).is_some_and(|entry| entry.object == oldest && entry.is_released())
        {
            self.entries.remove(&handle);
            Recent::of(handle).set(handle, None);
        }
    }
}

/// A copy of one entry that threads read without the lock. It is written only under the lock.
#[repr(align(32))]
struct Recent {
    /// Odd during a write.
    version: AtomicU64,
    /// Or 0.
    handle: AtomicU64,
    /// The serial, then a bit for "released", then seven for the kind.
    packed: AtomicU64,
}

const RECENT_BITS: u32 = 12;

static RECENT: [Recent; 1 << RECENT_BITS] =
    [const { Recent { version: AtomicU64::new(0), handle: AtomicU64::new(0), packed: AtomicU64::new(0) } }; _];

impl Recent {
    #[inline(always)]
    fn of(handle: u64) -> &'static Self {
        &RECENT[(mix_bits(handle) >> (64 - RECENT_BITS)) as usize]
    }

    #[inline(always)]
    fn get(&self, handle: u64) -> Option<Known> {
        let version = self.version.load(Acquire);
        let (held, packed) = (self.handle.load(Relaxed), self.packed.load(Relaxed));
        fence(Acquire);
        if held != handle || handle == 0 || self.version.load(Relaxed) != version & !1 {
            return None;
        }
        let kind = Kind::ALL[packed as usize % 0x80 % Kind::ALL.len()];
        Some(Known { object: Object { kind, serial: packed >> 8 }, released: packed & 0x80 != 0 })
    }

    fn set(&self, handle: u64, known: Option<Known>) {
        let pack = |Known { object, released }| object.serial << 8 | u64::from(released) << 7 | object.kind as u64;
        let version = self.version.load(Relaxed);
        self.version.store(version + 1, Relaxed);
        fence(Release);
        self.handle.store(known.map_or(0, |_| handle), Relaxed);
        self.packed.store(known.map_or(0, pack), Relaxed);
        self.version.store(version + 2, Release);
    }
}
