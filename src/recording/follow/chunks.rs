//! Finds what is new in the file of a process that is still writing it.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use OpenCL::trace::record::chunk;

use crate::recording::layout::{ChunkHead, Format, Header};
use crate::recording::source::{Piece, Source};

/// A thread that ends gives the rest of its chunk to others if that is at least this long.
const MIN_LEFTOVER: u64 = 1024;
/// A head that is being written can look damaged, but not each time.
const TRIES: usize = 3;

pub struct Chunks {
    is_ring: bool,
    /// How many chunks had been begun at the last look.
    begun: u64,
    /// The parts of the file that may still change, in order. `None` before the first look.
    open: Option<Vec<Range<u64>>>,
    /// Where the chunks are that had no records at the last look, in order.
    empty: Vec<u64>,
}

pub struct Chunk {
    pub piece: Piece,
    /// Whether no earlier look has given it.
    pub is_new: bool,
    /// Whether it may get more records.
    pub is_open: bool,
    span: Range<u64>,
}

pub struct Look {
    pub header: Header,
    /// By thread, and then in order. They include all that are new or were open.
    pub chunks: Vec<Chunk>,
    /// Whether those are all the chunks of a ring.
    pub is_whole_ring: bool,
    /// Whether a ring has dropped chunks that no look has given.
    pub has_missed: bool,
    /// A part of the file that holds no chunk, and is not unused either.
    pub damage: Option<Range<u64>>,
}

impl Chunks {
    pub fn new(is_ring: bool) -> Self {
        Self { is_ring, begun: 0, open: None, empty: Vec::new() }
    }

    /// It reads only the heads that may have changed, which in a ring are all once another chunk has been begun.
    pub fn look(&mut self, path: &Path) -> Result<Look, String> {
        let unreadable = |error| format!("cannot read {} any more: {error}", path.display());
        let file = File::open(path).map_err(unreadable)?;
        let mut source = Source { path, len: 0, format: Format::Two, index: 0, file };
        let parse = |_| source.read(0, Format::Two.header_len()).map(|it| Header::parse(Format::Two, &it)).transpose();
        let header = (0..TRIES).find_map(parse).unwrap_or_else(|| Err(source.damaged_header()))?;
        source.len = source.file.metadata().map_err(unreadable)?.len();

        let is_whole_ring = self.is_ring && header.chunks != self.begun;
        let whole = || vec![header.first_chunk..u64::MAX; 1];
        let spans = self.open.take().filter(|_| !is_whole_ring).unwrap_or_else(whole);
        let mut look = Look { header, chunks: Vec::new(), is_whole_ring, has_missed: false, damage: None };
        let mut walk = Walk { source: &source, look: &mut look, open: Vec::new(), empty: Vec::new(), begun: 0, new: 0 };
        spans.into_iter().try_for_each(|span| walk.span(self, span))?;
        let Walk { mut open, empty, new, .. } = walk;
        look.has_missed = is_whole_ring && new < look.header.chunks.saturating_sub(self.begun);

        look.chunks.sort_by_key(|chunk| (chunk.piece.thread, chunk.piece.sequence));
        for chunks in look.chunks.chunk_by_mut(|a, b| a.piece.thread == b.piece.thread) {
            chunks.iter_mut().rev().skip(1).for_each(|earlier| earlier.is_open = false);
        }
        open.extend(look.chunks.iter().filter(|chunk| chunk.is_open).map(|chunk| chunk.span.clone()));
        open.sort_by_key(|span| span.start);
        (self.begun, self.open, self.empty) = (look.header.chunks, Some(open), empty);
        Ok(look)
    }
}

struct Walk<'a> {
    source: &'a Source<'a>,
    look: &'a mut Look,
    /// The parts that must be looked at again, other than open chunks.
    open: Vec<Range<u64>>,
    empty: Vec<u64>,
    /// How many chunks a thread has begun, and how many of them may have been begun since the last look.
    begun: u64,
    new: u64,
}

impl Walk<'_> {
    fn span(&mut self, earlier: &Chunks, Range { start: mut at, end }: Range<u64>) -> Result<(), String> {
        let (head_len, mut unused) = (Format::Two.chunk_head_len(), None);
        while at < end && self.source.has(at, head_len) {
            let (head, is_unused) = self.head(at)?;
            let Some(head) = head else {
                // A ring uses its slots in order, and the next that it begins leads to another look at all of it.
                if is_unused && earlier.is_ring && (!self.look.is_whole_ring || self.begun >= self.look.header.chunks) {
                    return Ok(());
                }
                let next = (at + 1).next_multiple_of(chunk::ALIGNMENT as u64);
                if !is_unused {
                    self.look.damage.get_or_insert(at..next);
                }
                unused.get_or_insert(std::mem::replace(&mut at, next));
                continue;
            };
            self.open.extend(unused.take().map(|from| from..at));
            self.take(earlier, at, &head);
            at += head.size;
        }
        self.open.extend(Some(unused.unwrap_or(at)..end).filter(|rest| !rest.is_empty()));
        Ok(())
    }

    /// Also gives whether the place is unused.
    fn head(&self, at: u64) -> Result<(Option<ChunkHead>, bool), String> {
        for _ in 0..TRIES {
            let bytes = self.source.read(at, Format::Two.chunk_head_len())?;
            match (ChunkHead::parse(Format::Two, &bytes), ChunkHead::is_unused(Format::Two, &bytes)) {
                (None, false) => {}
                found => return Ok(found),
            }
        }
        Ok((None, false))
    }

    fn take(&mut self, earlier: &Chunks, at: u64, head: &ChunkHead) {
        let &ChunkHead { size, len, thread, sequence, time, checksum } = head;
        let (offset, span) = (at + Format::Two.chunk_head_len() as u64, at..at + size);
        let has_room = span.end.saturating_sub((offset + len).next_multiple_of(8)) >= MIN_LEFTOVER;
        // A chunk that was begun during this look waits for the next, since the one before it may have grown unseen.
        let is_counted = sequence < self.look.header.chunks;
        self.begun += u64::from(thread != 0 && is_counted);
        self.new += u64::from(len == 0 || is_counted && sequence >= earlier.begun);
        if len == 0 || !is_counted {
            self.empty.push(at);
            return self.open.extend((len > 0 || size > Format::Two.chunk_head_len() as u64).then_some(span));
        }
        let is_new = sequence >= earlier.begun || earlier.empty.binary_search(&at).is_ok();
        let is_open = has_room || checksum.is_some_and(|checksum| u64::from(checksum.len) < len);
        let piece = Piece { thread, sequence, time, offset, len: len as u32, checksum };
        self.look.chunks.push(Chunk { piece, is_new, is_open, span });
    }
}
