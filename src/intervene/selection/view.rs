//! The platforms and devices that `CLSHIM_PLATFORMS` and `CLSHIM_DEVICES` leave a program to see.

use crate::api::{FunctionId, cl, id};
use crate::config::{Candidate, Selector};
use crate::driver::client::Client;

#[derive(Default)]
pub struct View {
    /// The first is the default platform.
    pub shown: Vec<Shown>,
    /// A message for each setting that has a term with no match, or leaves nothing.
    pub warnings: Vec<String>,
}

pub struct Shown {
    pub platform: u64,
    /// `None` where the devices are left as the driver has them.
    pub devices: Option<Vec<u64>>,
}

impl View {
    /// What is shown of a library's platforms, which are `all`. Asking for devices makes some drivers do most of their
    /// start-up, so a platform is asked only if the choice depends on it.
    pub fn new(library: Client, all: &[u64], platforms: &Selector, devices: &Selector) -> Self {
        let mut view = Self::default();
        let platform = |&handle: &u64| {
            let devices = if platforms.names_a_type() { library.every_device(handle) } else { Vec::new() };
            Candidate {
                names: names(library, id::clGetPlatformInfo, handle, [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VENDOR]),
                platform_names: Default::default(),
                types: devices.into_iter().fold(0, |types, device| types | library.device_type(device)),
                place: None,
            }
        };
        let owners: Vec<_> = all.iter().map(platform).collect();
        let order = view.pick("CLSHIM_PLATFORMS", "platform", platforms, &owners);
        view.shown = order.iter().map(|&at| Shown { platform: all[at], devices: None }).collect();
        if devices.is_empty() || order.is_empty() {
            return view;
        }

        let (mut handles, mut candidates) = (Vec::new(), Vec::new());
        for at in order {
            for (index, device) in library.every_device(all[at]).into_iter().enumerate() {
                let names = names(library, id::clGetDeviceInfo, device, [cl::CL_DEVICE_NAME, cl::CL_DEVICE_VENDOR]);
                let (platform_names, types) = (owners[at].names.clone(), library.device_type(device));
                candidates.push(Candidate { names, platform_names, types, place: Some((at, index)) });
                handles.push((all[at], device));
            }
        }
        let chosen = view.pick("CLSHIM_DEVICES", "device", devices, &candidates);
        let chosen: Vec<_> = chosen.into_iter().map(|index| handles[index]).collect();

        let first_device = |shown: &Shown| chosen.iter().position(|&(platform, _)| platform == shown.platform);
        view.shown.retain(|shown| first_device(shown).is_some());
        // Most programs take the first device of the first platform, so that must be the first one chosen.
        if !platforms.has_order() {
            view.shown.sort_by_key(first_device);
        }
        for shown in &mut view.shown {
            let own = chosen.iter().filter(|&&(platform, _)| platform == shown.platform);
            shown.devices = Some(own.map(|&(_, device)| device).collect());
        }
        view
    }

    fn pick(&mut self, variable: &str, noun: &str, selector: &Selector, candidates: &[Candidate]) -> Vec<usize> {
        let (shown, unmatched) = (selector.apply(candidates), selector.unmatched(candidates));
        let fault = match (unmatched.is_empty(), shown.is_empty()) {
            (true, false) => return shown,
            (true, true) => format!("leaves no {noun}"),
            (false, _) => format!("matches no {noun} with {}", unmatched.join(" or ")),
        };
        let choices = candidates.iter().enumerate().map(|(index, one)| match &*one.platform_names[0] {
            "" => format!("{index} {:?}", one.names[0]),
            platform => format!("{index} {:?} of {platform:?}", one.names[0]),
        });
        let choices = Some(choices.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty());
        self.warnings.push(format!("{variable} {fault}; there are: {}", choices.as_deref().unwrap_or("none")));
        shown
    }
}

impl Shown {
    /// What `clGetDeviceIDs` gives for `types`. An error is the driver's status.
    pub fn devices_of_type(&self, library: Client, types: u64) -> Result<Vec<u64>, i32> {
        let Some(shown) = &self.devices else { return library.devices_of_type(self.platform, types) };
        // The default device is the first one chosen, and no longer the driver's.
        let wants_default = types != cl::CL_DEVICE_TYPE_ALL && types & cl::CL_DEVICE_TYPE_DEFAULT != 0;
        let mut matching = match types {
            cl::CL_DEVICE_TYPE_DEFAULT => Vec::new(),
            _ if wants_default => library.devices_of_type(self.platform, types & !cl::CL_DEVICE_TYPE_DEFAULT)?,
            _ => library.devices_of_type(self.platform, types)?,
        };
        matching.extend(shown.first().filter(|_| wants_default));
        Ok(shown.iter().copied().filter(|device| matching.contains(device)).collect())
    }
}

fn names(library: Client, function: FunctionId, handle: u64, keys: [u32; 2]) -> [String; 2] {
    keys.map(|key| library.string(function, &[handle, key.into()]).unwrap_or_default())
}
