//! Checks that there is a platform, and that it and clshim know the functions that the program calls.

use super::finding::{Finding, Problem, Site};
use super::state::{Checker, Current};
use crate::api::{self, COUNT, Kind, cl, id, param};
use crate::trace::{Call, Value};

/// Whether `clGetPlatformIDs` has found nothing. Older loaders report that as a success.
#[inline]
pub fn found_none(call: &Call<'_>) -> bool {
    call.function.id == id::clGetPlatformIDs
        && (call.status() == Some(cl::CL_PLATFORM_NOT_FOUND_KHR)
            || !call.failed() && call.written_to(param::num_platforms) == Value::NULL)
}

pub fn no_platform(site: Site) -> Finding {
    let message = "clGetPlatformIDs found no OpenCL platform; run `clshim doctor` to see why no driver is loaded";
    Finding::new(Problem::FailedCall, message.into()).at("called", site)
}

/// As in `1.2`.
fn dotted(version: u16) -> String {
    format!("{}.{}", version / 100, version % 100 / 10)
}

/// The call still goes to the driver, since some drivers have more functions than their version promises.
#[inline]
pub fn unsupported_call(checker: &Checker, &Current { site, subject, .. }: &Current<'_>) -> Option<Finding> {
    let function = site.function;
    if function.since <= checker.conditions.oldest_version? || function.extension.is_some() {
        return None;
    }
    let context = checker.model.get(subject?).and_then(|entry| entry.context);
    let version = *checker.versions.get(&context.or(subject)?).filter(|&&version| version < function.since)?;
    let (needed, version) = (dotted(function.since), dotted(version));
    let message = format!(
        "{} needs OpenCL {needed}, but the platform supports only OpenCL {version}, so the call may crash",
        function.name
    );
    Some(Finding::new(Problem::UnsupportedCall, message).at("called", site))
}

/// Whether `clGetDeviceInfo` has told the program that kernels can use any host memory.
pub fn reports_system_svm(call: &Call<'_>) -> bool {
    let answer = call.written_to(param::param_value).number().unwrap_or(0);
    match call.number(param::param_name) as u32 {
        cl::CL_DEVICE_SVM_CAPABILITIES => answer & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0,
        cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => answer != 0,
        _ => false,
    }
}

/// A function that clshim does not know can create objects, write memory and order commands unseen.
#[inline]
pub fn unknown_function(&Current { call, site, .. }: &Current<'_>) -> Option<Finding> {
    let name = match call.function.id {
        _ if call.function.is_extension_lookup() => {
            let name = call.input(param::func_name).text()?;
            let is_harmless = name.starts_with(b"clGet") || name.starts_with(b"clshim");
            (!is_harmless && api::by_name(name).is_none()).then(|| String::from_utf8_lossy(name))?
        }
        // A later version of clshim has recorded it.
        id if usize::from(id) >= COUNT && call.function.classes.is_empty() => call.function.name.into(),
        _ => return None,
    };
    let message = format!(
        "clshim does not know the function \"{name}\", so from here on it does not check for races, \
         uninitialized reads or the use of released objects"
    );
    Some(Finding::new(Problem::UnknownFunction, message).at("called", site).note())
}

impl Checker {
    /// Notes the version of the devices that a call has listed, or of the context that it has created.
    pub(super) fn learn_version(&mut self, call: &Call<'_>, version: Option<u16>) {
        let Some(version) = version else { return };
        self.conditions.oldest_version = Some(self.conditions.oldest_version.map_or(version, |it| it.min(version)));
        let outputs = call.outputs().flat_map(|(_, _, value)| value.items());
        let objects = outputs.chain([call.result()]).filter_map(Value::object).chain(call.subject());
        let versioned = objects.filter(|object| matches!(object.kind, Kind::Platform | Kind::Device | Kind::Context));
        self.versions.extend(versioned.map(|object| (object, version)));
    }
}
