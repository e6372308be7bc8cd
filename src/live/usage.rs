//! Adds one process's calls and commands to a window.

use OpenCL::analysis::memory::DeviceMemory;
use OpenCL::analysis::recent::Recent;
use OpenCL::analysis::summary::Coverage;
use OpenCL::analysis::transfer::Transfers;
use OpenCL::api::{Class, Effect, Kind, Returns, id, param};
use OpenCL::trace::{Call, Command, Object};

use super::window::{Slice, Sums, Window};

/// A longer name is cut, so that the window's memory stays small.
const MAX_NAME: usize = 256;

#[derive(Default)]
pub struct Usage {
    pub memory: DeviceMemory,
    transfers: Transfers,
    /// When each queue was running a command. Those of an out-of-order queue overlap.
    running: Recent<Object, Coverage, 64>,
    pub devices: Recent<Object, Object, 4096>,
}

impl Usage {
    #[inline]
    pub fn returned(&mut self, process: usize, call: &Call<'_>, window: &mut Window) {
        let (function, failed) = (call.function, call.failed());
        let is_plain = matches!(function.effect, Effect::SetArgument | Effect::Launch) || failed;
        let transfer = (!is_plain).then(|| {
            self.memory.update(call);
            if function.returns == Returns::Object(Kind::Queue)
                && let Some((queue, device)) = call.result().object().zip(call.object(param::device))
            {
                self.devices.insert(queue, device);
            }
            self.transfers.returned(call, &self.memory.model)
        });
        // A long call may have begun before the window, and its failure is still news.
        let time = call.unix_start().saturating_add(if failed { call.duration().unwrap_or(0) } else { 0 });
        let Some(slice) = window.at(time) else { return };
        let one = Sums { count: 1, ..Sums::default() };
        slice.calls += u64::from(!matches!(function.classes, [Class::Callback | Class::Marker, ..]));
        if failed {
            let kernel = call.kernel().map(|kernel| cut(&kernel.name).to_owned());
            return slice.failures.add(&(function.name, kernel, call.status().unwrap_or(0)), one);
        }
        let is_command = function.is(Class::Enqueue);
        if let Some(transfer) = transfer.flatten() {
            // Making an object from host memory is a transfer that no device times are to come for.
            let sums = Sums { bytes: transfer.bytes.unwrap_or(0), timed: (!is_command).into(), ..one };
            *slice.transfers.entry(transfer.direction).or_default() += sums;
        }
        if is_command {
            kernel_name(call).into_iter().for_each(|name| slice.kernels.add(name, one));
            call.subject()
                .filter(|_| call.does_work())
                .into_iter()
                .for_each(|it| slice.queues.add(&(process, it), one));
        }
    }

    pub fn command(&mut self, process: usize, command: &Command<'_>, window: &mut Window) {
        let (Command { call, queue, times, weight }, is_sampled) = (command, command.weight > 1);
        let (kernel, key) = (kernel_name(call), (process, *queue));
        let transfer = kernel.is_none().then(|| self.transfers.command(command, &self.memory.model)).flatten();
        let add = |slice: &mut Slice, sums: Sums, on_queue: Sums| {
            kernel.into_iter().for_each(|name| slice.kernels.add(name, sums));
            transfer.into_iter().for_each(|it| *slice.transfers.entry(it.direction).or_default() += sums);
            slice.queues.add(&key, on_queue);
        };
        if let Some(slice) = window.at(call.unix_start()).filter(|_| call.does_work()) {
            let sums = Sums { timed: *weight, is_sampled, ..Sums::default() };
            add(slice, sums, sums);
        }
        let running = self.running.refresh(*queue);
        let before = running.covered();
        running.add(times.start, times.end, *weight);
        let (busy, longest) = (running.covered().saturating_sub(before), command.duration());
        let [start, end] = [times.start, times.end].map(|time| time.wrapping_add(call.process.clock_offset));
        window.spread(start, end, |slice, length| {
            let share = if length == longest { busy } else { (busy as f64 * length as f64 / longest as f64) as u64 };
            let sums = Sums { device: length.saturating_mul(*weight), longest, is_sampled, ..Sums::default() };
            add(slice, sums, Sums { device: share, ..sums });
        });
    }
}

#[inline]
fn kernel_name<'a>(call: &Call<'a>) -> Option<&'a str> {
    match call.function.id {
        id::clEnqueueNativeKernel => Some("(native kernel)"),
        id::clEnqueueCommandBufferKHR => Some("(command buffer)"),
        _ => call.launched().map(|kernel| call.describe(kernel).map_or("(unknown kernel)", |it| cut(&it.name))),
    }
}

fn cut(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME)]
}
