//! Makes up a process's recording, for times and names that no real run gives on demand.

use OpenCL::api::{FunctionId, Kind, id, notices};
use OpenCL::trace::record::{self, Description, chunk, counter, header};
use OpenCL::trace::{DeviceTimes, Enqueue, Kernel, Object, Writer};

pub const THREAD: u32 = 7;
const QUEUE: Object = Object { kind: Kind::Queue, serial: 1 };
const CHUNK: usize = 1 << 20;

/// It has one thread, and its clock starts with the run.
pub struct Made {
    file: Vec<u8>,
    records: Vec<u8>,
    chunks: u64,
    chunk_time: u64,
    time: u64,
}

impl Made {
    pub fn new(command: &str) -> Self {
        let mut made = Self::of(&Description { pid: 5, command: vec![command.into()], ..Description::default() });
        made.file[header::EXITED..][..8].copy_from_slice(&counter::ONE.to_le_bytes());
        made
    }

    pub fn of(description: &Description) -> Self {
        let mut file = description.header(chunk::ALIGNMENT);
        file.resize(file.len().next_multiple_of(chunk::ALIGNMENT), 0);
        Self { file, records: Vec::new(), chunks: 0, chunk_time: 0, time: 0 }
    }

    pub fn record(&mut self, kind: u64, time: u64, values: impl FnOnce(&mut Writer)) -> &mut Self {
        let mut out = Writer::default();
        values(&mut out);
        self.put(kind, time, out.since(0))
    }

    pub fn put(&mut self, kind: u64, time: u64, values: &[u8]) -> &mut Self {
        if self.records.len() > CHUNK {
            self.end_chunk();
        }
        let at = self.records.len();
        self.records.extend_from_slice(&[0; record::OVERHEAD]);
        self.records.extend_from_slice(values);
        let len = record::put(&mut self.records[at..], kind, time.wrapping_sub(self.time), values);
        self.records.truncate(at + len);
        self.time = time;
        self
    }

    /// The function's only argument is the queue.
    pub fn enter(&mut self, function: FunctionId, time: u64) -> &mut Self {
        self.record(record::entry(function), time, |out| out.object(QUEUE))
    }

    pub fn leave(&mut self, time: u64, status: i32) -> &mut Self {
        self.record(record::EXIT, time, |out| out.number(i64::from(status) as u64))
    }

    pub fn call(&mut self, function: FunctionId, start: u64, end: u64) -> &mut Self {
        self.enter(function, start).leave(end, 0)
    }

    pub fn marker(&mut self, time: u64, text: &[u8]) -> &mut Self {
        self.record(record::entry(notices::MARKER.id), time, |out| out.text(text)).leave(time, 0)
    }

    pub fn begin(&mut self, time: u64, name: &[u8]) -> &mut Self {
        self.record(record::entry(notices::RANGE_BEGIN.id), time, |out| out.text(name)).leave(time, 0)
    }

    pub fn end(&mut self, time: u64) -> &mut Self {
        self.put(record::entry(notices::RANGE_END.id), time, &[]).leave(time, 0)
    }

    pub fn buffer(&mut self, time: u64, size: u64) -> &mut Self {
        self.record(record::entry(id::clCreateBuffer), time, |out| {
            [0, 0, size].into_iter().for_each(|n| out.number(n))
        });
        self.record(record::EXIT, time, |out| {
            out.number(0);
            out.object(Object { kind: Kind::Buffer, serial: time });
        })
    }

    /// The times, learnt at `now`, of a kernel that `clEnqueueTask` queued at `queued`.
    pub fn ran(&mut self, now: u64, name: &str, [queued, start, end]: [u64; 3]) -> &mut Self {
        let kernel = Kernel { serial: 1, name: name.into(), arguments: Vec::new() };
        let mut inputs = Writer::default();
        [QUEUE, Object { kind: Kind::Kernel, serial: 1 }].into_iter().for_each(|object| inputs.object(object));
        let inputs = inputs.since(0).into();
        let enqueue =
            Enqueue { function: id::clEnqueueTask, thread: THREAD, start: queued, queue: QUEUE, inputs, kernel: None };
        let times = DeviceTimes { queued, submitted: queued, start, end };
        self.record(record::KERNEL, now, |out| kernel.encode(out));
        self.record(record::COMMAND, now, |out| enqueue.encode(out, now, times, 1))
    }

    pub fn bytes(&mut self) -> &[u8] {
        self.end_chunk();
        &self.file
    }

    fn end_chunk(&mut self) {
        let used = chunk::RECORDS + self.records.len();
        let size = used.next_multiple_of(8);
        self.file.extend(chunk::MAGIC);
        self.file.extend(THREAD.to_le_bytes());
        let checksum = chunk::Checksum::new(THREAD, self.chunks, self.chunk_time).extended(&self.records);
        let [used_field, size_field] = [used, size].map(|len| counter::encode(len as u64));
        let fields = [used_field, self.chunks, self.chunk_time, size_field, checksum.encode()];
        self.file.extend(fields.map(u64::to_le_bytes).as_flattened());
        self.file.append(&mut self.records);
        self.file.resize(self.file.len() + size - used, 0);
        (self.chunks, self.chunk_time) = (self.chunks + 1, self.time);
    }
}
