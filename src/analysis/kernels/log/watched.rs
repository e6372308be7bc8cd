//! Lets the command find a divergent barrier in the log of a launch that hangs or crashes.
//!
//! A file in the folder of the requests, with the extension [`DESCRIPTION`], holds a [`Watched`]. On a processor, the log
//! is a mapped file with the same name. The library deletes both once the launch ends.

use borsh::{BorshDeserialize, BorshSerialize};

use super::barriers;
use super::layout::{Log, Sample};
use crate::analysis::check::{Finding, Place, Report, Site};
use crate::analysis::kernels::{Point, WorkSize};
use crate::api::{FUNCTIONS, FunctionId};
use crate::trace::Frame;

pub const LOG: &str = "log";
pub const DESCRIPTION: &str = "launch";

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Watched {
    pub kernel: String,
    pub size: WorkSize,
    pub sample: Sample,
    pub points: Vec<Point>,
    pub process: u32,
    /// For a GPU: the address of the log's mirror in that process.
    pub mirror: Option<u64>,
    /// The launch's call, its stack, and the frames of that.
    pub function: FunctionId,
    pub stack: u64,
    pub frames: Vec<Frame>,
}

impl Watched {
    /// The same report as the library makes, should the launch end after all.
    pub fn divergence(&self, bytes: &[u8]) -> Option<Report> {
        let log = (bytes.len() == self.sample.bytes()).then_some(Log { sample: self.sample, bytes })?;
        let (grid, mut found) = (log.grid(self.size)?, None);
        log.for_each_group(
            &grid,
            self.points.len(),
            true,
            |_| None,
            |group| {
                found = found.or_else(|| barriers::check(group, &self.points, self.mirror.is_none()));
            },
        );
        let site = Site { function: FUNCTIONS.get(usize::from(self.function))?, stack: self.stack, time: 0 };
        let finding: Finding = found?.finding(&self.kernel, &self.points, &grid).at("launched", site);
        let locate = |_| Place { frames: self.frames.clone(), ..Place::default() };
        Some(Report::new(finding, self.process, locate))
    }
}
