//! Host memory of the replay's own, and the translation between the capture's addresses and the replay's.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, HashMap};

use OpenCL::driver::storage::Region;

const PAGE: u64 = 4096;
/// Below this, a number in data is too likely to be no address.
const LOWEST_POINTER: u64 = 1 << 32;

/// Zeroed memory, whose pages cost nothing until they are used.
pub struct HostBuffer {
    start: *mut u8,
    layout: Layout,
    pub address: u64,
}

impl HostBuffer {
    /// It has the same offset in its page as `like`, because drivers treat aligned memory differently.
    pub fn new(len: u64, like: u64) -> Result<Self, String> {
        let refusal = || format!("replay cannot allocate its {len} bytes");
        let size = len.checked_add(PAGE).and_then(|size| usize::try_from(size).ok());
        let layout = size.and_then(|size| Layout::array::<u8>(size).ok()).ok_or_else(refusal)?;
        // SAFETY: the size is not zero.
        let start =
            Some(unsafe { alloc::alloc_zeroed(layout) }).filter(|start| !start.is_null()).ok_or_else(refusal)?;
        Ok(Self { start, layout, address: start as u64 + like.wrapping_sub(start as u64) % PAGE })
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it so.
        unsafe { alloc::dealloc(self.start, self.layout) };
    }
}

/// Copies `len` of a region's bytes, from `offset` on.
///
/// # Safety
/// The region must be the replay's to read.
pub unsafe fn gather(region: Region, offset: usize, len: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(len);
    for run in region.runs(offset..offset + len) {
        let (start, len) = (run.start as *const u8, (run.end - run.start) as usize);
        // SAFETY: as the caller vouches.
        bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(start, len) });
    }
    bytes
}

/// # Safety
/// The region must be the replay's to write.
pub unsafe fn scatter(region: Region, offset: usize, mut bytes: &[u8]) {
    for run in region.runs(offset..offset + bytes.len()) {
        let (now, later) = bytes.split_at((run.end - run.start) as usize);
        // SAFETY: as the caller vouches.
        unsafe { std::ptr::copy_nonoverlapping(now.as_ptr(), run.start as *mut u8, now.len()) };
        bytes = later;
    }
}

/// The live allocations of SVM and USM.
#[derive(Default)]
pub struct Addresses {
    /// By its address on one side: its size, and its address on the other.
    captured: BTreeMap<u64, (u64, u64)>,
    replayed: BTreeMap<u64, (u64, u64)>,
    /// What each word was that `relocate` changed. It stays in the data after its allocation is freed.
    moved: HashMap<u64, u64>,
    pub has_freed_any: bool,
}

impl Addresses {
    pub fn add(&mut self, captured: u64, replayed: u64, size: u64) {
        self.captured.insert(captured, (size, replayed));
        self.replayed.insert(replayed, (size, captured));
    }

    pub fn remove(&mut self, captured: u64) {
        self.has_freed_any = true;
        self.captured.remove(&captured).map(|(_, replayed)| self.replayed.remove(&replayed));
    }

    /// The replay's address for `len` bytes that lay in one allocation.
    pub fn translate(&self, address: u64, len: u64) -> Result<u64, String> {
        translate_in(&self.captured, address, len)
            .ok_or_else(|| format!("{address:#x} does not lie in live SVM or USM"))
    }

    /// Makes the pointers among the capture's data lead into the replay's allocations.
    pub fn relocate(&mut self, bytes: &mut [u8]) {
        let Some((&first, _)) = self.captured.first_key_value() else { return };
        let end = self.captured.last_key_value().map_or(0, |(last, (size, _))| last.saturating_add(*size));
        let near = first.max(LOWEST_POINTER)..=end;
        change_words(bytes, |word| {
            let moved = translate_in(&self.captured, Some(word).filter(|word| near.contains(word))?, 0)?;
            self.moved.insert(moved, word);
            Some(moved)
        });
    }

    /// The reverse, for comparing.
    pub fn restore(&self, bytes: &mut [u8]) {
        if !(self.replayed.is_empty() && self.moved.is_empty()) {
            let back = |word| translate_in(&self.replayed, word, 0).or_else(|| self.moved.get(&word).copied());
            change_words(bytes, |word| (word >= LOWEST_POINTER && word >> 57 == 0).then(|| back(word))?);
        }
    }

    pub fn has_any(&self) -> bool {
        !self.captured.is_empty()
    }

    pub fn has_moved_any(&self) -> bool {
        !self.moved.is_empty()
    }

    /// Whether any word is an address in an allocation, as the capture or the replay has it.
    pub fn holds_pointers(&self, bytes: &[u8]) -> bool {
        let is_pointer = |word| [&self.captured, &self.replayed].iter().any(|it| translate_in(it, word, 0).is_some());
        let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
        self.has_any() && words.any(|word| word >= LOWEST_POINTER && is_pointer(word))
    }
}

fn translate_in(side: &BTreeMap<u64, (u64, u64)>, address: u64, len: u64) -> Option<u64> {
    let (base, (size, other)) = side.range(..=address).next_back()?;
    ((address - base).checked_add(len)? <= *size).then(|| other.wrapping_add(address - base))
}

fn change_words(bytes: &mut [u8], mut change: impl FnMut(u64) -> Option<u64>) {
    for word in bytes.as_chunks_mut().0 {
        *word = change(u64::from_ne_bytes(*word)).map_or(*word, u64::to_ne_bytes);
    }
}
