//! Notes what a call's own record lacks, other than memory: code, long inputs, devices and unknown functions.

use std::collections::BTreeSet;
use std::path::Path;

use super::includes::Tree;
use super::includes::directives::directives;
use super::includes::probe::Probe;
use super::process::CurrentCall;
use crate::api::{CodeForm, Effect, Kind, Returns, cl, id, param};
use crate::encode::objects;
use crate::os::memory;
use crate::trace::note::Note;
use crate::trace::{Value, Writer};

/// A record may have cut what is longer than these.
const WHOLE_TEXT: usize = 64 << 10;
const WHOLE_BYTES: usize = 1024;
const WHOLE_ITEMS: usize = 1024;

fn may_be_cut(value: Value<'_>) -> bool {
    match value {
        Value::Text(text) => text.len() > WHOLE_TEXT,
        Value::Bytes(bytes) => bytes.len() > WHOLE_BYTES,
        Value::List(items) => {
            let text: usize = items.filter_map(Value::text).map(|text| text.len() + 64).sum();
            text > WHOLE_TEXT || items.count() > WHOLE_ITEMS
        }
        _ => false,
    }
}

impl CurrentCall<'_> {
    pub(super) fn note_long_inputs(&self) {
        let note = |index: usize, encoded: &[u8]| {
            self.note(Note::Input { param: index as u64, value: self.keep(encoded) });
        };
        if let Some((index, code)) = self.code() {
            note(index, code.since(0));
        }
        let mut inputs = self.call.inputs;
        // Nearly every call is too short to hold a long value.
        if inputs.as_bytes().len() > WHOLE_BYTES && self.is_recorded() {
            let values = std::iter::from_fn(|| inputs.next_encoded()).enumerate();
            values.filter(|(_, (value, _))| may_be_cut(*value)).for_each(|(index, (_, encoded))| note(index, encoded));
        }
    }

    /// The IL or the binaries, of which a record has only the addresses, and the index of their parameter.
    fn code(&self) -> Option<(usize, Writer)> {
        let (call, mut out) = (&self.call, Writer::default());
        let numbers = |name| call.input(name).items().filter_map(Value::number).collect::<Vec<_>>();
        let name = match call.function.effect {
            Effect::Load(CodeForm::Il) => {
                out.bytes(&self.long(call.number(param::il), call.number(param::length)).filter(|it| !it.is_empty())?);
                param::il
            }
            Effect::Load(CodeForm::Binary) => {
                let (binaries, lengths) = (numbers(param::binaries), numbers(param::lengths));
                (!binaries.is_empty() && binaries.len() == lengths.len()).then(|| out.list(binaries.len()))?;
                for (binary, length) in binaries.into_iter().zip(lengths) {
                    out.bytes(&self.long(binary, length)?);
                }
                param::binaries
            }
            _ => return None,
        };
        Some((call.function.param(name)?, out))
    }

    /// Bytes that may be more than one read can span.
    fn long(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let piece =
            |at: u64| self.raw.memory.bytes(address.checked_add(at)?, memory::MAX_READ.min((len - at) as usize));
        Some((0..len).step_by(memory::MAX_READ).map(piece).collect::<Option<Vec<_>>>()?.concat())
    }

    /// Before a build.
    pub(super) fn note_includes(&self) {
        let call = &self.call;
        let directives_of = |program: Value<'_>| {
            let source = self.process.model.with(|model| model.program(program.object()?)?.source().cloned());
            source.map(|source| directives(&source)).unwrap_or_default()
        };
        let main = directives_of(call.input(param::program));
        if main.is_empty() {
            return;
        }
        let text = |value: Value<'_>| String::from_utf8_lossy(value.text().unwrap_or_default()).into_owned();
        let names = call.input(param::header_include_names).items().map(text);
        let embedded = names.zip(call.input(param::input_headers).items().map(directives_of));
        let options = text(call.input(param::options));

        let finds = |name: &str| self.ask_preprocessor(Probe::for_header(name)).is_some_and(|it| !it.is_empty());
        let tree = Tree::new(main, embedded.collect(), &options, &finds);
        let reached = tree.is_in_doubt().then(|| self.ask_preprocessor(Probe::new(&tree, &options))).flatten();
        let included = tree.included(&reached.unwrap_or_else(|| tree.reached_unconditionally()));
        included.warnings.iter().for_each(|warning| self.may_differ(warning));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let files: Vec<_> = included.files.iter().map(|(path, it)| (text(path), self.keep(it))).collect();
        if !files.is_empty() {
            self.note(Note::Includes { folders: tree.folders().iter().map(|folder| text(folder)).collect(), files });
        }
    }

    /// The includes that are reached on any device of the build.
    fn ask_preprocessor(&self, probe: Option<Probe>) -> Option<BTreeSet<usize>> {
        let reached = probe.and_then(|probe| self.run_probe(&probe));
        if reached.is_none() {
            self.may_differ("the driver did not tell which headers it reads, so those in doubt are left out");
        }
        reached
    }

    fn run_probe(&self, probe: &Probe) -> Option<BTreeSet<usize>> {
        let program = self.call.subject()?;
        let context = self.process.model.with(|model| Some(model.state(model.get(program)?.context?)?.raw));
        let context = context.filter(|&context| context != 0)?;
        let chosen: Vec<_> = self.call.input(param::device_list).items().map(Value::object).collect();
        let mut devices = self.client.handles(id::clGetContextInfo, &[context, cl::CL_CONTEXT_DEVICES.into()]);
        devices.retain(|&device| chosen.is_empty() || chosen.contains(&objects::name(device)));
        // SAFETY: a program keeps its context alive, and that its devices.
        let reached = devices.into_iter().map(|device| unsafe { probe.run(self.client, context, device) });
        Some(reached.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// After a call that is no command has succeeded.
    pub(super) fn note_result(&self, result: u64) {
        if self.call.function.returns == Returns::Object(Kind::Context) {
            let devices = self.client.handles(id::clGetContextInfo, &[result, cl::CL_CONTEXT_DEVICES.into()]);
            devices.into_iter().for_each(|device| self.note_device(device));
        } else if self.call.function.id == id::clCreateSubDevices {
            self.note_device(self.arg(param::in_device));
        } else if let Some(name) = self.unknown_function() {
            let name = String::from_utf8_lossy(name);
            self.may_differ(&format!("clshim does not know {name}, and does not see calls of it"));
        }
    }

    fn note_device(&self, device: u64) {
        let text =
            |function, handle, query: u32| self.client.string(function, &[handle, query.into()]).unwrap_or_default();
        let platform = self.client.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()]);
        self.note(Note::Device {
            device: objects::find_or_name(device, Kind::Device),
            name: text(id::clGetDeviceInfo, device, cl::CL_DEVICE_NAME),
            platform: platform.map(|it| text(id::clGetPlatformInfo, it, cl::CL_PLATFORM_NAME)).unwrap_or_default(),
            driver: text(id::clGetDeviceInfo, device, cl::CL_DRIVER_VERSION),
        });
    }
}
