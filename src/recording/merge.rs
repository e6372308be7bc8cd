//! Interleaves the threads of all processes by time. Only those whose lives overlap are in memory together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{ControlFlow, Range};

use super::store::Store;
use super::thread_reader::ThreadReader;
use super::{EventKind, RecordedProcess};

/// When the threads under way hold more than this, one is read to its end, out of turn.
const MAX_HELD: usize = 128 << 20;

struct Thread {
    process: usize,
    pieces: Range<usize>,
    /// While it is under way, its cursor is at a record that has not been emitted.
    reader: Option<Box<ThreadReader>>,
}

pub fn read<B>(
    processes: &mut [RecordedProcess],
    store: &mut Store,
    progress: &dyn Fn(u64),
    visit: &mut impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let (mut threads, mut turns) = (Vec::new(), BinaryHeap::new());
    let mut threads_left = vec![0usize; processes.len()];
    for (index, process) in processes.iter().enumerate() {
        let mut first = 0;
        for pieces in process.pieces.chunk_by(|a, b| a.thread == b.thread) {
            turns.push(Reverse((pieces[0].time.wrapping_add(process.description.clock_offset), threads.len())));
            threads.push(Thread { process: index, pieces: first..first + pieces.len(), reader: None });
            threads_left[index] += 1;
            first += pieces.len();
        }
        if first == 0 {
            visit(index, EventKind::End)?;
        }
    }

    let mut unfinished: Vec<Vec<Box<ThreadReader>>> = processes.iter().map(|_| Vec::new()).collect();
    let mut held = 0;
    while let Some(Reverse((_, turn))) = turns.pop() {
        let thread = &mut threads[turn];
        let (index, process) = (thread.process, &mut processes[thread.process]);
        let (mut reader, mut is_due) = match thread.reader.take() {
            Some(reader) => (reader, true),
            None => {
                let id = process.pieces[thread.pieces.start].thread;
                (Box::new(ThreadReader::new(index, id, thread.pieces.clone())), false)
            }
        };
        held -= reader.memory_use();
        let until = turns.peek().filter(|_| held < MAX_HELD).map_or(u64::MAX, |Reverse((time, _))| *time);
        let next = loop {
            if std::mem::replace(&mut is_due, true) {
                reader.emit(process, store, visit)?;
            }
            let time = reader.cursor.advance(process, store, progress);
            match time.map(|time| time.wrapping_add(process.description.clock_offset)) {
                Some(time) if time <= until => {}
                later => break later,
            }
        };

        if let Some(time) = next {
            held += reader.memory_use();
            thread.reader = Some(reader);
            turns.push(Reverse((time, turn)));
            continue;
        }
        if reader.has_open_calls() && held < MAX_HELD {
            held += reader.memory_use();
            unfinished[index].push(reader);
        } else {
            reader.emit_unfinished(process, visit)?;
        }
        threads_left[index] -= 1;
        if threads_left[index] == 0 {
            for mut reader in unfinished[index].drain(..) {
                held -= reader.memory_use();
                reader.emit_unfinished(process, visit)?;
            }
            visit(index, EventKind::End)?;
        }
    }
    ControlFlow::Continue(())
}
