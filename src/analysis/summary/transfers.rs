//! Transfers, by function and direction.

use super::Times;
use crate::analysis::transfer::Transfer;

#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub bytes: u64,
    /// How many are not in `bytes`, because the recording does not tell their size.
    pub unmeasured: u64,
    /// The times of the calls on the host.
    pub host: Times,
    pub device: Times,
    on_device: Rate,
    in_blocking_calls: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bandwidth {
    pub bytes_per_second: f64,
    /// Whether it comes from blocking calls, which may also have waited for earlier commands.
    pub is_lower_bound: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Rate {
    bytes: f64,
    nanoseconds: f64,
}

impl Rate {
    fn add(&mut self, transfer: Transfer, duration: u64, weight: u64) {
        if let Some(bytes) = transfer.bytes.filter(|_| transfer.direction.moves_its_bytes()) {
            self.bytes += bytes as f64 * weight as f64;
            self.nanoseconds += duration as f64 * weight as f64;
        }
    }
}

impl Traffic {
    pub(super) fn called(&mut self, transfer: Transfer, duration: u64) {
        self.bytes = self.bytes.saturating_add(transfer.bytes.unwrap_or(0));
        self.unmeasured += u64::from(transfer.bytes.is_none());
        self.host.add(duration, 1);
        if transfer.blocking {
            self.in_blocking_calls.add(transfer, duration, 1);
        }
    }

    pub(super) fn ran(&mut self, transfer: Transfer, duration: u64, weight: u64) {
        self.device.add(duration, weight);
        self.on_device.add(transfer, duration, weight);
    }

    pub fn bandwidth(&self) -> Option<Bandwidth> {
        let rates = [(self.on_device, false), (self.in_blocking_calls, true)];
        let (rate, is_lower_bound) = rates.into_iter().find(|(rate, _)| rate.nanoseconds > 0.0)?;
        Some(Bandwidth { bytes_per_second: rate.bytes / rate.nanoseconds * 1e9, is_lower_bound })
    }
}
