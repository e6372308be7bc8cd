//! A ring buffer of log lines in shared memory, which lets a program log a line without a system call.
//!
//! The launcher creates it, the program's processes add lines, and a writer process copies them to the log file. The
//! memory outlives a crash of the program. The file is never mapped, so truncating it cannot raise SIGBUS.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fs::{self, File};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use std::{env, hint, io, ptr};

use memmap2::MmapRaw;

use super::descriptor::Identity;
use crate::os::{self, sys};

/// Holds the path of the launcher's descriptor for the ring.
pub const RING_VARIABLE: &str = "_CLSHIM_LOG_RING";
/// What that path links to. The number changes whenever the layout of [`Shared`] does.
const LINK: &str = "/memfd:clshim-log-1 (deleted)";
const CAPACITY: usize = 4 << 20;

#[repr(C)]
struct Shared {
    /// The device and inode of the log file.
    log: [AtomicU64; 2],
    /// The bytes added so far. It moves only past whole lines, so a process that dies leaves no half line.
    added: AtomicU64,
    /// The bytes that have reached the file.
    written: AtomicU64,
    /// Set while a thread is adding a line.
    locked: AtomicBool,
    /// Processes must write their own lines from now on.
    closed: AtomicBool,
    /// A write has failed. Later lines are dropped, so that the log has no gap.
    failed: AtomicBool,
    bytes: UnsafeCell<[u8; CAPACITY]>,
}

pub struct LineRing(MmapRaw);

impl LineRing {
    /// Other processes can attach to the ring for as long as the returned file is open.
    #[cfg(target_os = "linux")]
    pub fn create(log: Identity) -> io::Result<(Self, File)> {
        // SAFETY: the name is terminated.
        let file = match unsafe { libc::memfd_create(c"clshim-log-1".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nobody else owns it.
            fd => unsafe { <File as std::os::fd::FromRawFd>::from_raw_fd(fd) },
        };
        file.set_len(size_of::<Shared>() as u64)?;
        let ring = Self(MmapRaw::map_raw(&file)?);
        ring.shared().log[0].store(log.device, Relaxed);
        ring.shared().log[1].store(log.inode, Relaxed);
        Ok((ring, file))
    }

    /// The launcher's ring, if there is one for this log file.
    pub fn attach(log: Identity) -> Option<Self> {
        // Once the launcher has ended, its process id may belong to another program.
        let is_a_ring = |path: &_| fs::read_link(path).is_ok_and(|link| link.as_os_str() == LINK);
        let path = env::var_os(RING_VARIABLE).filter(|path| !os::is_privileged() && is_a_ring(path))?;
        let file = File::options().read(true).write(true).open(path).ok()?;
        let ring = Self(MmapRaw::map_raw(&file).ok().filter(|map| map.len() == size_of::<Shared>())?);
        (ring.shared().log.each_ref().map(|it| it.load(Relaxed)) == [log.device, log.inode]).then_some(ring)
    }

    fn shared(&self) -> &Shared {
        // SAFETY: the mapping has this size, starts as zeros, and every field allows shared changes.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// Adds whole lines. Returns false if the caller must write them itself.
    pub fn push(&self, lines: &[u8]) -> bool {
        let Shared { added, written, locked, .. } = self.shared();
        if self.is_closed() || lines.len() > CAPACITY {
            return false;
        }
        // A process may have died with the lock, or the writer may have been killed.
        if !wait_until(|| !locked.load(Relaxed) && !locked.swap(true, Acquire)) {
            self.close();
            return false;
        }
        let (start, len) = (added.load(Relaxed), lines.len() as u64);
        let fits = wait_until(|| start + len <= written.load(Acquire) + CAPACITY as u64);
        if fits {
            let mut rest = lines.as_ptr();
            for piece in self.pieces(start, lines.len()) {
                // SAFETY: the pieces are as long as `lines` together. They are free, and this thread has the lock.
                unsafe {
                    ptr::copy_nonoverlapping(rest, piece.cast(), piece.len());
                    rest = rest.add(piece.len());
                }
            }
            added.store(start + len, SeqCst);
        } else {
            self.close();
        }
        locked.store(false, Release);
        fits
    }

    /// Passes the waiting lines to `write`, and frees their space. Only one thread of one process may do so at a time.
    pub fn drain(&self, write: impl FnOnce(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let Shared { added, written, failed, .. } = self.shared();
        let (start, end) = (written.load(Acquire), added.load(SeqCst));
        let pieces = self.pieces(start, end.wrapping_sub(start).min(CAPACITY as u64) as usize);
        // SAFETY: nobody changes these bytes until `written` has moved past them.
        let lines = pieces.map(|piece| unsafe { &*piece }).concat();
        let result = if self.has_failed() { Ok(()) } else { write(&lines) };
        failed.fetch_or(result.is_err(), Relaxed);
        written.store(end, Release);
        result
    }

    /// Returns false if the lines that are in the ring now do not reach the file in time.
    pub fn wait_for_writer(&self) -> bool {
        let end = self.shared().added.load(SeqCst);
        wait_until(|| self.shared().written.load(Acquire) >= end)
    }

    pub fn is_empty(&self) -> bool {
        self.shared().added.load(SeqCst) == self.shared().written.load(Acquire)
    }

    pub fn close(&self) {
        self.shared().closed.store(true, SeqCst);
    }

    pub fn is_closed(&self) -> bool {
        self.shared().closed.load(SeqCst)
    }

    pub fn has_failed(&self) -> bool {
        self.shared().failed.load(Relaxed)
    }

    /// Where `len` bytes lie that begin at `position`: up to the end of the memory, and then from its start.
    fn pieces(&self, position: u64, len: usize) -> [*mut [u8]; 2] {
        let (base, offset) = (self.shared().bytes.get().cast::<u8>(), (position % CAPACITY as u64) as usize);
        let first = len.min(CAPACITY - offset);
        [(base.wrapping_add(offset), first), (base, len - first)]
            .map(|(at, len)| ptr::slice_from_raw_parts_mut(at, len))
    }
}

/// Gives up after about half a second. It counts sleeps and not time, so that stopping the program is no timeout.
fn wait_until(is_done: impl Fn() -> bool) -> bool {
    const SPINS: u32 = 200;
    const SLEEPS: u32 = 3000;
    for attempt in 0..SPINS + SLEEPS {
        if is_done() {
            return true;
        }
        if attempt < SPINS { hint::spin_loop() } else { sys::sleep(Duration::from_micros(100)) }
    }
    false
}
