//! When the window is due to open and to close: by the count of launches, by ranges, or on request.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::phase::Stage;
use super::status::{NEVER, Status};
use crate::config::WindowChoice;
use crate::intervene::capture::memory::locked;

pub struct Schedule {
    pub choice: &'static WindowChoice,
    status: &'static Status,
    ranges: Mutex<Ranges>,
    /// Whether a wanted range has begun and not ended, and whether the last has ended.
    is_in_range: AtomicBool,
    is_past_ranges: AtomicBool,
}

/// The ranges with the chosen name or, without one, those from `clshim_capture_begin` to `clshim_capture_end`.
struct Ranges {
    first: u64,
    /// How many more are to end in the window, and how many of those have begun.
    wanted: u64,
    open: u64,
    /// Of the calls of `clshim_capture_begin`, which are the whole process's.
    nesting: Nesting,
}

/// Ranges inside a chosen one are not counted.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u64,
    /// The depth of the chosen range that is open, or zero, and whether the window wants that range.
    chosen: u64,
    is_wanted: bool,
}

thread_local! {
    static NAMED: Cell<Nesting> = Cell::default();
}

impl Schedule {
    pub fn new(choice: &'static WindowChoice, status: &'static Status) -> Self {
        let by_kernel = choice.kernel.as_ref().filter(|_| !choice.on_request).map(|_| 1..=1);
        let (first, last) = choice.launches.clone().or(by_kernel).map_or((NEVER, NEVER), |it| it.into_inner());
        status.first.store(first, SeqCst);
        status.last.store(last, SeqCst);
        let (first, last) = choice.nth.clone().map_or((1, 1), |nth| nth.into_inner());
        let (wanted, waits_for_request) = (last - first + 1, choice.on_request && choice.range.is_some());
        let first = if waits_for_request { NEVER } else { first };
        let ranges = Ranges { first, wanted, open: 0, nesting: Nesting::default() }.into();
        Self { choice, status, ranges, is_in_range: false.into(), is_past_ranges: false.into() }
    }

    /// Takes what `clshim trigger` has asked for: so many of the next launches or ranges.
    pub fn take_request(&self) {
        let status = self.status;
        if status.request.load(SeqCst) == 0 || !self.choice.on_request {
            return;
        }
        let (mut ranges, count) = (locked(&self.ranges), status.request.swap(0, SeqCst));
        if count == 0 || status.stage() != Stage::Waiting {
        } else if self.choice.range.is_some() {
            (ranges.first, ranges.wanted) = (status.ranges.load(SeqCst) + 1, count);
        } else {
            let counted = status.counted.load(SeqCst);
            status.last.store(counted.saturating_add(count), SeqCst);
            status.first.store(counted + 1, SeqCst);
        }
    }

    /// Whether nothing but the count of launches can make the window open now.
    #[inline]
    pub fn is_quiet(&self) -> bool {
        self.status.request.load(SeqCst) == 0 && !self.is_due()
    }

    /// Whether the window should open at the first chance.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.is_in_range.load(SeqCst) || self.status.counted.load(SeqCst) >= self.status.first.load(SeqCst)
    }

    /// Whether the next launch that counts is the window's first.
    pub fn is_next(&self) -> bool {
        self.status.counted.load(SeqCst) + 1 == self.status.first.load(SeqCst)
    }

    pub fn is_past_ranges(&self) -> bool {
        self.is_past_ranges.load(SeqCst)
    }

    /// Whether the launches of the kernel with this name count.
    #[inline]
    pub fn counts<'a>(&self, name: impl FnOnce() -> Option<&'a str>) -> bool {
        self.choice.kernel.as_deref().is_none_or(|wanted| name() == Some(wanted))
    }

    /// Counts a launch. It refuses one that belongs on the other side of the window's edge, unless it is `forced`.
    #[inline]
    pub fn add_launch(&self, counts: bool, stage: Stage, is_forced: bool) -> bool {
        let status = self.status;
        let most = if stage.is_recorded() { status.last_wanted() } else { status.first.load(SeqCst) - 1 };
        let next = |counted: u64| (counted < most || is_forced).then(|| counted + 1);
        let is_added = !counts || status.counted.fetch_update(SeqCst, SeqCst, next).is_ok();
        status.launches.fetch_add(is_added.into(), SeqCst);
        is_added
    }

    /// The window may open now. No launch is under way.
    pub fn before_opening(&self) {
        let status = self.status;
        let missed = (status.counted.load(SeqCst) + 1).saturating_sub(status.first.load(SeqCst));
        status.missed.store(missed, SeqCst);
        status.launches_before.store(status.launches.load(SeqCst), SeqCst);
    }

    /// `clshim_range_begin`.
    pub fn begin_named(&self, name: Option<&[u8]>) {
        if let Some(wanted) = &self.choice.range {
            self.take_request();
            let mut nesting = NAMED.get();
            self.begin(&mut nesting, name == Some(wanted.as_bytes()), &mut locked(&self.ranges));
            NAMED.set(nesting);
        }
    }

    /// `clshim_range_end`.
    pub fn end_named(&self) {
        let mut nesting = NAMED.get();
        self.end(&mut nesting, &mut locked(&self.ranges));
        NAMED.set(nesting);
    }

    /// `clshim_capture_begin` or `clshim_capture_end`. Gives whether the choice heeds those.
    pub fn follow_call(&self, begins: bool) -> bool {
        let is_heeded = self.choice.on_request && self.choice.range.is_none();
        if is_heeded {
            let mut ranges = locked(&self.ranges);
            let mut nesting = ranges.nesting;
            if begins {
                self.begin(&mut nesting, true, &mut ranges)
            } else {
                self.end(&mut nesting, &mut ranges)
            }
            ranges.nesting = nesting;
        }
        is_heeded
    }

    fn begin(&self, nesting: &mut Nesting, is_chosen: bool, ranges: &mut Ranges) {
        nesting.depth += 1;
        if is_chosen && nesting.chosen == 0 {
            let number = self.status.ranges.fetch_add(1, SeqCst) + 1;
            (nesting.chosen, nesting.is_wanted) =
                (nesting.depth, number >= ranges.first && ranges.open < ranges.wanted);
            ranges.open += u64::from(nesting.is_wanted);
            self.is_in_range.store(ranges.open > 0, SeqCst);
        }
    }

    /// A range that ends before the window has opened leaves its place to the next.
    fn end(&self, nesting: &mut Nesting, ranges: &mut Ranges) {
        if nesting.depth == nesting.chosen {
            nesting.chosen = 0;
            if std::mem::take(&mut nesting.is_wanted) {
                ranges.open = ranges.open.saturating_sub(1);
                ranges.wanted = ranges.wanted.saturating_sub(self.status.has_opened().into());
                self.is_in_range.store(ranges.open > 0, SeqCst);
                self.is_past_ranges.store(ranges.wanted == 0, SeqCst);
            }
        }
        nesting.depth = nesting.depth.saturating_sub(1);
    }
}
