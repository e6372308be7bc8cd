//! Which of this machine's devices stands for each of the capture's.

use std::collections::HashMap;

use OpenCL::api::{cl, id};
use OpenCL::config::{Candidate, Selector};
use OpenCL::driver::client::Client;
use OpenCL::trace::Object;
use OpenCL::trace::note::Note;

use crate::display::printable::plain;

#[derive(Clone)]
pub struct Device {
    pub handle: u64,
    pub platform: u64,
    pub name: String,
    pub platform_name: String,
    /// Of its platform: 120 is 1.2.
    pub version: u16,
}

#[derive(Default)]
pub struct Devices {
    /// Those that `--device` chose, in its order, or else all.
    usable: Vec<Device>,
    is_chosen: bool,
    /// Whether `--device` matched a device's name, and not its platform's.
    pub is_chosen_by_device_name: bool,
    assigned: HashMap<Object, Device>,
    /// Whether one of them is not the device that was captured.
    pub has_substitute: bool,
    /// What the capture's latest device was, for messages.
    pub captured: String,
}

impl Devices {
    pub fn new(client: Client<'_>, wanted: Option<&str>) -> Result<Self, String> {
        let text = |function, handle, query: u32| client.string(function, &[handle, query.into()]).unwrap_or_default();
        let (mut all, mut candidates) = (Vec::new(), Vec::new());
        for (at, platform) in client.platforms().unwrap_or_default().into_iter().enumerate() {
            let owner =
                [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VENDOR].map(|it| text(id::clGetPlatformInfo, platform, it));
            let version = client.platform_version(platform).unwrap_or(100);
            for (index, handle) in client.every_device(platform).into_iter().enumerate() {
                let names = [cl::CL_DEVICE_NAME, cl::CL_DEVICE_VENDOR].map(|it| text(id::clGetDeviceInfo, handle, it));
                all.push(Device { handle, platform, name: names[0].clone(), platform_name: owner[0].clone(), version });
                let (platform_names, types) = (owner.clone(), client.device_type(handle));
                candidates.push(Candidate { names, platform_names, types, place: Some((at, index)) });
            }
        }
        let (mut usable, mut is_chosen_by_device_name) = (all.clone(), false);
        if let Some(wanted) = wanted {
            let selector =
                Selector::parse_devices(wanted).map_err(|reason| format!("--device {wanted:?}: {reason}"))?;
            let chosen = selector.apply(&candidates);
            let first =
                *chosen.first().ok_or_else(|| format!("--device {wanted:?} matches no device; {}", list(&all)))?;
            // One context cannot span platforms.
            usable = chosen.iter().map(|&at| all[at].clone()).filter(|it| it.platform == all[first].platform).collect();
            is_chosen_by_device_name =
                wanted.contains(char::is_alphabetic) && !selector.names_the_platform_of(&candidates[first]);
        }
        Ok(Self { usable, is_chosen: wanted.is_some(), is_chosen_by_device_name, ..Self::default() })
    }

    /// Devices that were distinct stay so, as far as there are enough. It `warn`s if it takes another device unasked.
    pub fn assign(&mut self, note: &Note, warn: fn(&str)) -> Result<(), String> {
        let Note::Device { device: object, name, platform, driver } = note else { return Ok(()) };
        if self.assigned.contains_key(object) {
            return Ok(());
        }
        self.captured = plain(&format!("{name} ({platform} {driver})"));
        let origin = format!("the capture was made on {}", self.captured);
        let best = self.fitting(name, platform).min_by_key(|device| self.is_assigned(device));
        let device = match (best, &self.usable[..]) {
            (Some(device), _) => device.clone(),
            (None, [only]) => {
                warn(&format!("{origin}; using {}, the only device here", only.title()));
                only.clone()
            }
            (None, all) => return Err(format!("{origin}, which is not here; choose one with --device: {}", list(all))),
        };
        self.has_substitute |= device.name != *name || device.platform_name != *platform;
        self.assigned.insert(*object, device);
        Ok(())
    }

    /// Those that may stand for the captured device of this name and platform.
    pub fn fitting(&self, name: &str, platform: &str) -> impl Iterator<Item = &Device> {
        self.usable.iter().filter(move |it| self.is_chosen || it.name == name && it.platform_name == platform)
    }

    fn is_assigned(&self, device: &Device) -> bool {
        self.assigned.values().any(|assigned| assigned.handle == device.handle)
    }

    pub fn get(&self, object: Object) -> Option<&Device> {
        self.assigned.get(&object)
    }

    /// One that is in use on this platform.
    pub fn on(&self, platform: u64) -> Option<&Device> {
        self.usable.iter().find(|device| device.platform == platform && self.is_assigned(device))
    }

    /// Those that are in use.
    pub fn titles(&self) -> String {
        let used: Vec<_> = self.usable.iter().filter(|device| self.is_assigned(device)).map(Device::title).collect();
        if used.is_empty() { "no device".into() } else { used.join(" and ") }
    }
}

impl Device {
    pub fn title(&self) -> String {
        plain(&format!("{} ({})", self.name.trim(), self.platform_name))
    }
}

fn list(devices: &[Device]) -> String {
    let titles: Vec<_> =
        devices.iter().enumerate().map(|(index, device)| format!("{index} {}", device.title())).collect();
    if titles.is_empty() {
        "no device was found, and `clshim doctor` may say why".into()
    } else {
        format!("the devices are: {}", titles.join(", "))
    }
}
