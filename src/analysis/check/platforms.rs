//! What the program needs of its platform: that there is one, and that it has the functions that the program calls.

use super::{Arrival, Checker, Facts, Finding, Problem, Site};
use crate::api::{self, COUNT, Kind, cl, id};
use crate::trace::{Call, Object, Value};

/// Whether `clGetPlatformIDs` has found nothing. Older loaders report that as a success.
pub fn found_none(call: &Call<'_>) -> bool {
    call.function.id == id::clGetPlatformIDs
        && (call.status() == Some(cl::CL_PLATFORM_NOT_FOUND_KHR) || !call.failed() && call.output(2) == Value::NULL)
}

pub fn no_platform(site: Site) -> Finding {
    let message = "clGetPlatformIDs found no OpenCL platform; run `clshim doctor` to see why no driver is loaded";
    Finding::new(Problem::FailedCall, message.into()).at("called", site)
}

/// As in `1.2`.
fn dotted(version: u16) -> String {
    format!("{}.{}", version / 100, version % 100 / 10)
}

impl Checker {
    /// The call still goes to the driver, since some drivers have more functions than their version promises.
    pub(super) fn check_version(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let function = call.function;
        if function.since <= self.oldest_version? || function.extension.is_some() {
            return None;
        }
        let version = self.version_of(call.inputs.at(0).object()?).filter(|&version| version < function.since)?;
        let (needed, version) = (dotted(function.since), dotted(version));
        let message = format!(
            "{} needs OpenCL {needed}, but the platform supports only OpenCL {version}, so the call may crash",
            function.name
        );
        self.findings.push(Finding::new(Problem::UnsupportedCall, message).at("called", site));
        None
    }

    fn version_of(&self, object: Object) -> Option<u16> {
        let context = self.model.objects.get(&object).and_then(|record| record.context);
        self.model.versions.get(&context.unwrap_or(object)).copied()
    }

    /// Notes the version of the devices that a call has listed, or of the context that it has made.
    pub(super) fn learn_version(&mut self, call: &Call<'_>, facts: &Facts) {
        let Some(version) = facts.platform_version else { return };
        self.oldest_version = Some(self.oldest_version.map_or(version, |oldest| oldest.min(version)));
        let outputs = call.outputs().flat_map(|(_, _, value)| value.items());
        let objects = outputs.chain([call.inputs.at(0), call.result()]).filter_map(Value::object);
        let versioned = objects.filter(|object| matches!(object.kind, Kind::Platform | Kind::Device | Kind::Context));
        self.model.versions.extend(versioned.map(|object| (object, version)));
    }

    /// A function that clshim does not know can make objects, write memory and order commands, all of it unseen.
    pub(super) fn check_unknown_function(&mut self, call: &Call<'_>, site: Site) -> Option<Finding> {
        let name = match call.function.id {
            id::clGetExtensionFunctionAddress | id::clGetExtensionFunctionAddressForPlatform => {
                let name = call.inputs.last()?.text()?;
                let is_harmless = name.starts_with(b"clGet") || name.starts_with(b"clshim");
                (!is_harmless && api::by_name(name).is_none()).then(|| String::from_utf8_lossy(name))?
            }
            // A later version of clshim has recorded it.
            id if usize::from(id) >= COUNT && call.function.classes.is_empty() => call.function.name.into(),
            _ => return None,
        };
        self.is_partly_blind = true;
        let message = format!(
            "clshim does not know the function \"{name}\", so from here on it does not check for races, \
             uninitialized reads or the use of released objects"
        );
        Some(Finding::new(Problem::UnknownFunction, message).at("called", site).note_unless(false))
    }
}
