//! Hides and orders platforms and devices, in every call that lists them or picks one for the program.

mod view;

use view::Shown;
pub use view::View;

use super::{Intervention, Invocation, Next};
use crate::api::{Function, cl, id, param};
use crate::config::{Selector, Settings};
use crate::diagnostics::is_first_time;
use crate::driver::client::Client;
use crate::driver::{ListRequest, Word, address, context_platform, refuse};

pub struct Selection {
    platforms: Selector,
    devices: Selector,
}

/// A call's result, or the status that it is refused with.
type Answer = Result<u64, i32>;

impl Selection {
    pub fn new(settings: &Settings) -> Option<Self> {
        let (platforms, devices) = (settings.platforms.clone(), settings.devices.clone());
        (!platforms.is_empty() || !devices.is_empty()).then_some(Self { platforms, devices })
    }

    /// Worked out for each call: they are rare, and a process may have several loaders, or close and reopen one.
    fn shown(&self, library: Client) -> Option<Vec<Shown>> {
        let all = library.platforms().ok().filter(|all| !all.is_empty())?;
        let view = View::new(library, &all, &self.platforms, &self.devices);
        if !view.warnings.is_empty() && is_first_time!() {
            view.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        }
        Some(view.shown)
    }
}

impl Intervention for Selection {
    fn wants(&self, function: &Function) -> bool {
        function.param(param::platform).is_some()
            || matches!(function.id, id::clGetPlatformIDs | id::clCreateContextFromType)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (function, args, request) = (call.function, call.args, ListRequest::of(call.function, call.args));
        let is_affected =
            request.is_some() || function.id == id::clCreateContextFromType || call.arg(param::platform) == Some(0);
        // SAFETY: the library is asked only about handles that it gave out, with the functions of OpenCL 1.0. The
        // arguments are the program's, but for a platform in place of NULL, and are used as the driver would use them.
        unsafe {
            let library = Client::even_at_exit(call.driver);
            let Some(shown) = is_affected.then(|| self.shown(library)).flatten() else { return next.run(args) };
            let answer = match (function.id, request) {
                (id::clGetPlatformIDs, Some(request)) => {
                    let platforms: Vec<_> = shown.iter().map(|shown| shown.platform).collect();
                    request.answer(&platforms, cl::CL_PLATFORM_NOT_FOUND_KHR)
                }
                (_, Some(request)) => list_devices(library, &shown, call, request, next),
                (id::clCreateContextFromType, _) => create_context(library, &shown, call, next),
                // A loader has functions of its own to give, with or without a platform.
                (id::clGetExtensionFunctionAddressForPlatform, _) if shown.is_empty() => Ok(next.run(args)),
                _ => default(&shown).map(|default| next.run(&call.args_with([(param::platform, default.platform)]))),
            };
            answer.unwrap_or_else(|status| refuse(function, args, status))
        }
    }
}

fn default(shown: &[Shown]) -> Result<&Shown, i32> {
    shown.first().ok_or(cl::CL_INVALID_PLATFORM)
}

fn list_devices(library: Client, shown: &[Shown], call: &Invocation, request: ListRequest, next: Next) -> Answer {
    let (named, types) = (call.get(param::platform), call.get(param::device_type));
    let platform = if named == 0 { Some(default(shown)?) } else { shown.iter().find(|one| one.platform == named) };
    // SAFETY: the program vouches for its arguments.
    unsafe {
        match platform {
            None => Ok(next.forward()),
            Some(one) if one.devices.is_none() => Ok(next.run(&call.args_with([(param::platform, one.platform)]))),
            Some(one) => request.answer(&one.devices_of_type(library, types)?, cl::CL_DEVICE_NOT_FOUND),
        }
    }
}

/// Where the driver would take other devices, it gets `clCreateContext` with the program's own properties instead.
fn create_context(library: Client, shown: &[Shown], call: &Invocation<'_>, next: Next<'_>) -> Answer {
    let [properties, types, notify, user_data, errcode] =
        [param::properties, param::device_type, param::pfn_notify, param::user_data, param::errcode_ret]
            .map(|name| call.get(name));
    // SAFETY: the program vouches for its arguments, and the devices are the library's own.
    unsafe {
        let named = context_platform(properties).map(Word::to_word);
        let platform = match named {
            None => Some(default(shown)?),
            Some(named) => shown.iter().find(|one| one.platform == named),
        };
        let Some(platform) = platform else { return Ok(next.forward()) };
        let devices = platform.devices_of_type(library, types);
        if named.is_some() && devices == library.devices_of_type(platform.platform, types) {
            return Ok(next.forward());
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
