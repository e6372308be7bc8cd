//! A memory-mapped file. What is stored in it survives even if the process crashes or is killed.

#![allow(unsafe_code)]

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use super::once::Once;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{create_folder, host_name, set_read_only, write_at};

/// Offsets that are multiples of this can be mapped on every system.
pub const GRANULE: usize = 64 << 10;

pub struct MappedFile(system::KeptFile);

impl MappedFile {
    /// Makes a new file that only its owner can read.
    pub fn create(path: &Path) -> io::Result<Self> {
        system::KeptFile::create(path).map(Self)
    }

    /// As [`Self::create`], at the first of `path(0)`, `path(1)` and so on that is free. A process id alone is not
    /// unique: it is used again after `exec`, in a container, or in a later run.
    pub fn create_unique(path: impl Fn(u32) -> PathBuf) -> io::Result<(PathBuf, Self)> {
        let attempt = |path: PathBuf| match Self::create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => None,
            file => Some(file.map(|file| (path, file))),
        };
        (0..u32::MAX).map(path).find_map(attempt).ok_or(io::ErrorKind::AlreadyExists)?
    }

    /// Maps a new, zeroed part of the file. Its disk blocks are allocated first, because writing to a mapped page on a
    /// full disk would kill the program.
    pub fn map(&self, offset: u64, len: usize) -> io::Result<Mapping> {
        let file = self.0.get()?;
        system::allocate(&file, offset, len)?;
        let map = MmapOptions::new().offset(offset).len(len).map_raw(&*file)?;
        #[cfg(target_os = "linux")]
        system::populate(&map)?;
        Ok(Mapping(map))
    }

    /// Stops other programs from opening the file for writing, because truncating a mapped file would kill this one. It
    /// has no effect on file systems without permissions.
    pub fn set_read_only(&self, is_read_only: bool) {
        _ = self.0.get().and_then(|file| system::set_read_only(&file, is_read_only));
    }

    /// Whether the file has been deleted, or its path no longer leads to it.
    pub fn is_deleted(&self) -> bool {
        match self.0.get().and_then(|file| system::name_count(&file)) {
            Ok(count) => count == 0,
            Err(error) => matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle),
        }
    }

    /// Writes to a part of the file that is not mapped. Several threads may do so at once.
    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        system::write_at(&*self.0.get()?, offset, bytes)
    }
}

/// Allocates disk blocks. It also fills the page cache in large pieces, which makes mapping them three times as fast.
fn write_zeros(offset: u64, len: usize, write_at: impl Fn(&[u8], u64) -> io::Result<()>) -> io::Result<()> {
    const AT_ONCE: usize = 2 << 20;
    // Nothing writes to it, so it takes no memory.
    static ZEROS: Once<Vec<u8>> = Once::new();
    let zeros = ZEROS.get_or_make(|| vec![0; AT_ONCE]);
    (0..len).step_by(AT_ONCE).try_for_each(|at| write_at(&zeros[..AT_ONCE.min(len - at)], offset + at as u64))
}

pub struct Mapping(MmapRaw);

impl Mapping {
    pub fn start(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    /// # Safety
    /// Nothing else may use these bytes while the slice lives, and they must lie in the mapping.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn bytes(&self, offset: usize, len: usize) -> &mut [u8] {
        // SAFETY: the caller guarantees this.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().add(offset), len) }
    }

    /// # Safety
    /// Nothing may change these bytes while the slice lives, and they must lie in the mapping.
    pub unsafe fn written(&self, offset: usize, len: usize) -> &[u8] {
        // SAFETY: the caller guarantees this.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().add(offset), len) }
    }

    #[inline(always)]
    pub fn u32_at(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: `word` checks the place.
        unsafe { AtomicU32::from_ptr(self.word(offset)) }
    }

    pub fn u64_at(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: `word` checks the place.
        unsafe { AtomicU64::from_ptr(self.word(offset)) }
    }

    #[inline(always)]
    fn word<T>(&self, offset: usize) -> *mut T {
        assert!(offset.is_multiple_of(size_of::<T>()) && offset + size_of::<T>() <= self.0.len());
        self.0.as_mut_ptr().wrapping_add(offset).cast()
    }
}
