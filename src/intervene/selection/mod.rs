//! Hides and orders platforms and devices, in every call that lists them or picks one for the program.

mod view;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use view::Shown;
pub use view::View;

use super::{Intervention, Invocation, Next};
use crate::api::{Args, Function, Kind, Role, Type, cl, id};
use crate::config::{Selector, Settings};
use crate::driver::ask::Asker;
use crate::driver::{Word, address, context_platform, refuse, write_list};

pub struct Selection {
    platforms: Selector,
    devices: Selector,
    has_warned: AtomicBool,
}

/// A call's result, or the status that it is refused with.
type Answer = Result<u64, i32>;

impl Selection {
    pub fn new(settings: &Settings) -> Option<Self> {
        let (platforms, devices) = (settings.platforms.clone(), settings.devices.clone());
        (!platforms.is_empty() || !devices.is_empty()).then(|| Self { platforms, devices, has_warned: false.into() })
    }

    /// Worked out for each call: they are rare, and a process may have several loaders, or close and reopen one.
    fn shown(&self, library: Asker) -> Option<Vec<Shown>> {
        let all = library.platforms().ok().filter(|all| !all.is_empty())?;
        let view = View::new(library, &all, &self.platforms, &self.devices);
        if !view.warnings.is_empty() && !self.has_warned.swap(true, Relaxed) {
            view.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        }
        Some(view.shown)
    }
}

impl Intervention for Selection {
    fn name(&self) -> &'static str {
        "the choice of devices"
    }

    fn wants(&self, function: &Function) -> bool {
        let takes_platform = function
            .params
            .first()
            .is_some_and(|first| matches!(first.role, Role::Value(Type::Handle(Kind::Platform))));
        takes_platform || matches!(function.id, id::clGetPlatformIDs | id::clCreateContextFromType)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (function, args) = (call.function, call.args);
        let is_affected = match function.id {
            id::clGetPlatformIDs => is_valid_request(&args[..3]),
            id::clGetDeviceIDs => is_valid_request(&args[2..5]) || args[0] == 0,
            id::clCreateContextFromType => true,
            _ => args[0] == 0,
        };
        // SAFETY: the library is asked only about handles that it gave out, with the functions of OpenCL 1.0. The
        // arguments are the program's, but for a platform in place of NULL, and are used as the driver would use them.
        unsafe {
            let library = Asker::insistent(call.driver);
            let Some(shown) = is_affected.then(|| self.shown(library)).flatten() else { return next.run(args) };
            let answer = match function.id {
                id::clGetPlatformIDs => {
                    let platforms: Vec<_> = shown.iter().map(|shown| shown.platform).collect();
                    answer_list(&platforms, &args[..3], cl::CL_PLATFORM_NOT_FOUND_KHR)
                }
                id::clGetDeviceIDs if is_valid_request(&args[2..5]) => list_devices(library, &shown, args, next),
                id::clCreateContextFromType => create_context(library, &shown, call, next),
                // A loader has functions of its own to give, with or without a platform.
                id::clGetExtensionFunctionAddressForPlatform if shown.is_empty() => Ok(next.run(args)),
                _ => default(&shown).map(|default| next.run(&on_platform(default, args))),
            };
            answer.unwrap_or_else(|status| refuse(function, args, status))
        }
    }
}

fn default(shown: &[Shown]) -> Result<&Shown, i32> {
    shown.first().ok_or(cl::CL_INVALID_PLATFORM)
}

fn on_platform(shown: &Shown, args: &Args) -> Args {
    let mut args = *args;
    args[0] = shown.platform;
    args
}

/// A request is the room in a list, the list, and the place for its length. A wrong one is the library's to refuse.
fn is_valid_request(request: &[u64]) -> bool {
    if request[1] == 0 { request[2] != 0 } else { request[0] != 0 }
}

unsafe fn answer_list(handles: &[u64], request: &[u64], status_if_none: i32) -> Answer {
    // SAFETY: the program vouches for its outputs.
    unsafe { write_list(handles.iter().map(|&handle| handle as usize), request[0], request[1], request[2]) };
    if handles.is_empty() { Err(status_if_none) } else { Ok(cl::CL_SUCCESS.to_word()) }
}

unsafe fn list_devices(library: Asker, shown: &[Shown], args: &Args, next: Next<'_>) -> Answer {
    let platform = if args[0] == 0 { Some(default(shown)?) } else { shown.iter().find(|one| one.platform == args[0]) };
    // SAFETY: the program vouches for its arguments.
    unsafe {
        match platform {
            None => Ok(next.run(args)),
            Some(platform) if platform.devices.is_none() => Ok(next.run(&on_platform(platform, args))),
            Some(platform) => {
                answer_list(&platform.devices_of_type(library, args[1])?, &args[2..5], cl::CL_DEVICE_NOT_FOUND)
            }
        }
    }
}

/// Where the driver would take other devices, it gets `clCreateContext` with the program's own properties instead.
unsafe fn create_context(library: Asker, shown: &[Shown], call: &Invocation<'_>, next: Next<'_>) -> Answer {
    let &[properties, types, notify, user_data, errcode, ..] = call.args;
    // SAFETY: the program vouches for its arguments, and the devices are the library's own.
    unsafe {
        let named = context_platform(properties).map(Word::to_word);
        let platform = match named {
            None => Some(default(shown)?),
            Some(named) => shown.iter().find(|one| one.platform == named),
        };
        let Some(platform) = platform else { return Ok(next.run(call.args)) };
        let devices = platform.devices_of_type(library, types);
        if named.is_some() && devices == library.devices_of_type(platform.platform, types) {
            return Ok(next.run(call.args));
        }

        let devices = Some(devices?).filter(|devices| !devices.is_empty()).ok_or(cl::CL_DEVICE_NOT_FOUND)?;
        let is_available = |&device: &u64| {
            library.number::<u32>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_AVAILABLE.into()]) != Some(0)
        };
        let devices: Vec<_> = devices.into_iter().filter(is_available).map(usize::from_word).collect();
        if devices.is_empty() {
            return Err(cl::CL_DEVICE_NOT_AVAILABLE);
        }
        let args = [properties, devices.len().to_word(), address(devices.as_ptr()), notify, user_data, errcode];
        Ok(call.driver.call(id::clCreateContext, &args))
    }
}
