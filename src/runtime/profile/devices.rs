//! Finds out whether a queue's device is far slower than another of the machine's.

use crate::api::{Kind, cl, id};
use crate::driver::client::Client;
use crate::encode::objects;
use crate::os::lock::PerProcess;
use crate::trace::SlowDevice;

/// The handles of the devices that were looked at.
static SEEN: PerProcess<Vec<u64>> = PerProcess::new();

/// Parts of devices' names. These devices report themselves as GPUs, accelerators or all types at once.
const SIMULATORS: [&str; 3] = ["Oclgrind", "Simulator", "Emulation Device"];
const SOFTWARE_RENDERERS: [&str; 2] = ["llvmpipe", "Microsoft Basic Render"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Speed {
    Simulator,
    Cpu,
    Gpu,
}

/// `None` too if the process has asked about this device before.
pub fn if_slow(client: Client<'_>, device: u64) -> Option<SlowDevice> {
    SEEN.with(|seen| (!seen.contains(&device)).then(|| seen.push(device)))?;
    // Asking other drivers for their devices may start them, so a program that has a GPU is spared that.
    let (speed, name) = rate(client, device).filter(|(speed, _)| *speed < Speed::Gpu)?;
    let all = client.platforms().unwrap_or_default().into_iter().flat_map(|platform| client.devices(platform));
    let faster = all.filter_map(|other| rate(client, other)).filter(|(other, _)| *other > speed);
    let (better, is_simulator) = (faster.min_by_key(|(speed, _)| std::cmp::Reverse(*speed)), speed == Speed::Simulator);
    (is_simulator || better.is_some()).then(|| SlowDevice {
        device: objects::find_or_name(device, Kind::Device),
        name,
        is_simulator,
        better: better.map(|(_, name)| name).unwrap_or_default(),
    })
}

/// `None` for a device that is not available, or whose type says nothing of its speed.
fn rate(client: Client<'_>, device: u64) -> Option<(Speed, String)> {
    let name = client.string(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_NAME.into()])?;
    let (is_named, kind) = (|parts: &[&str]| parts.iter().any(|part| name.contains(part)), client.device_type(device));
    let speed = match () {
        () if client.number::<u32>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_AVAILABLE.into()]) == Some(0) => None,
        () if is_named(&SIMULATORS) => Some(Speed::Simulator),
        () if is_named(&SOFTWARE_RENDERERS) || kind & cl::CL_DEVICE_TYPE_CPU != 0 => Some(Speed::Cpu),
        () => (kind & cl::CL_DEVICE_TYPE_GPU != 0).then_some(Speed::Gpu),
    };
    Some((speed?, name.trim().chars().take(256).collect()))
}
