//! Notes what a call's own record lacks, other than memory: code, long inputs, devices and unknown functions.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::Session;
use super::includes::{self, Directive, Probe, Tree};
use crate::api::{self, Kind, Len, Role, Type, cl, id};
use crate::os::memory;
use crate::trace::Writer;
use crate::trace::note::Note;

const POINTER: u64 = size_of::<usize>() as u64;
/// A record may have cut what is longer than these.
const WHOLE_TEXT: usize = 64 << 10;
const WHOLE_BYTES: u64 = 1024;
const WHOLE_ITEMS: u64 = 1024;

/// What the preprocessor acts on in a program's source.
pub struct Source {
    context: u64,
    directives: Vec<Directive>,
}

impl Session<'_> {
    pub(super) fn note_inputs(&self) {
        for param in 0..self.request.function.params.len() {
            if let Some(value) = self.input(param).filter(|_| self.request.args[param] != 0) {
                self.note(Note::Input { param: param as u64, value: self.process.store.bytes(value.since(0)) });
            }
        }
    }

    fn input(&self, index: usize) -> Option<Writer> {
        let (request, mut out) = (self.request, Writer::default());
        let (param, address) = (&request.function.params[index], request.args[index]);
        let arg = |index: u8| request.args[usize::from(index)];
        match param.role {
            Role::Value(_) if param.name == "il" => out.bytes(&self.long(address, request.get("length"))?),
            Role::Array { .. } if param.name == "binaries" => {
                let count = request.get("num_devices");
                let (binaries, lengths) =
                    (request.words(address, count)?, request.words(request.get("lengths"), count)?);
                out.list(binaries.len());
                for (binary, length) in binaries.into_iter().zip(lengths) {
                    out.bytes(&self.long(binary, length)?);
                }
            }
            Role::Strings { .. } => {
                let texts = self.strings(index)?;
                Some(texts.iter().map(|text| text.len() + 64).sum::<usize>()).filter(|&len| len > WHOLE_TEXT)?;
                out.list(texts.len());
                texts.iter().for_each(|text| out.text(text));
            }
            Role::Text => out.text(request.memory.string(address).filter(|text| text.len() > WHOLE_TEXT)?),
            Role::Bytes { size } | Role::Argument { size } if arg(size) > WHOLE_BYTES => {
                out.bytes(request.memory.bytes(address, arg(size) as usize)?);
            }
            Role::Array { of, len: Len::Param { index, .. } } if arg(index) > WHOLE_ITEMS => {
                self.array(&mut out, &of, address, arg(index))?;
            }
            Role::Keyed { key, size: Some(size) } if arg(size) > WHOLE_ITEMS * POINTER => {
                let Type::Array(of) = request.function.type_selected_by(key, arg(key))? else { return None };
                self.array(&mut out, of, address, arg(size) / of.size()? as u64)?;
            }
            _ => return None,
        }
        Some(out)
    }

    fn array(&self, out: &mut Writer, of: &Type, address: u64, count: u64) -> Option<()> {
        let size = of.size()?;
        out.list(count as usize);
        for item in self.request.memory.bytes(address, size.checked_mul(count as usize)?)?.chunks_exact(size) {
            let word = memory::unsigned(item);
            match matches!(of, Type::Handle(_)).then(|| self.process.journal.object(word)).flatten() {
                Some(object) => out.object(object),
                None => out.number(word),
            }
        }
        Some(())
    }

    /// Bytes that may be more than one read can span.
    fn long(&self, address: u64, len: u64) -> Option<Vec<u8>> {
        let piece =
            |at: u64| self.request.memory.bytes(address.checked_add(at)?, memory::MAX_READ.min((len - at) as usize));
        Some((0..len).step_by(memory::MAX_READ).map(piece).collect::<Option<Vec<_>>>()?.concat())
    }

    fn strings(&self, index: usize) -> Option<Vec<&[u8]>> {
        let request = &self.request;
        let Role::Strings { count, lengths } = request.function.params[index].role else { return None };
        let count = request.args[usize::from(count)];
        let lengths = lengths.and_then(|lengths| request.words(request.args[usize::from(lengths)], count));
        let text = |(at, address)| match lengths.as_ref().map_or(0, |lengths: &Vec<u64>| lengths[at]) {
            0 => request.memory.string(address),
            len => request.memory.bytes(address, len as usize),
        };
        request.words(request.args[index], count)?.into_iter().enumerate().map(text).collect()
    }

    /// Before a build.
    pub(super) fn note_includes(&self) {
        let request = self.request;
        let source = |program| self.process.with(|state| state.sources.get(&program).cloned());
        let Some(main) = source(request.args[0]) else { return };
        let text = |address| String::from_utf8_lossy(request.memory.string(address).unwrap_or_default()).into_owned();
        let list = |name| request.words(request.get(name), request.get("num_input_headers")).unwrap_or_default();
        let embedded = list("header_include_names").into_iter().zip(list("input_headers"));
        let embedded =
            embedded.map(|(name, it)| (text(name), source(it).map(|it| it.directives.clone()).unwrap_or_default()));
        let options = text(request.get("options"));

        let tree = Tree::new(main.directives.clone(), embedded.collect(), &options);
        let reached = tree.reached_by_every_build().or_else(|| self.ask_preprocessor(&tree, main.context, &options));
        let included = tree.included(&reached.unwrap_or_else(|| {
            self.unfaithful("the driver did not tell which conditional includes it reads, so they are left out", false);
            tree.reached_unconditionally()
        }));
        included.doubts.iter().for_each(|doubt| self.unfaithful(doubt, false));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let files: Vec<_> =
            included.files.iter().map(|(path, it)| (text(path), self.process.store.bytes(it))).collect();
        if !files.is_empty() {
            self.note(Note::Includes { folders: tree.folders.iter().map(|folder| text(folder)).collect(), files });
        }
    }

    /// The includes that are reached on any device of the build.
    fn ask_preprocessor(&self, tree: &Tree, context: u64, options: &str) -> Option<BTreeSet<usize>> {
        let request = self.request;
        let chosen = request.words(request.get("device_list"), request.get("num_devices")).unwrap_or_default();
        let mut devices = self.asker.handles(id::clGetContextInfo, &[context, cl::CL_CONTEXT_DEVICES.into()]);
        devices.retain(|device| chosen.is_empty() || chosen.contains(device));
        let probe = Probe::new(tree, options)?;
        // SAFETY: a program keeps its context alive, and that its devices.
        let reached = devices.into_iter().map(|device| unsafe { probe.run(self.driver, self.asker, context, device) });
        Some(reached.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// After a call that is no command has succeeded.
    pub(super) fn note_result(&self, result: u64) {
        let request = self.request;
        match request.function.id {
            id::clCreateContext | id::clCreateContextFromType => {
                let devices = self.asker.handles(id::clGetContextInfo, &[result, cl::CL_CONTEXT_DEVICES.into()]);
                devices.into_iter().for_each(|device| self.note_device(device));
            }
            id::clCreateSubDevices => self.note_device(request.args[0]),
            id::clGetExtensionFunctionAddress | id::clGetExtensionFunctionAddressForPlatform => {
                let name = request.memory.string(request.get("func_name")).unwrap_or_default();
                if api::by_name(name).is_none() {
                    let name = String::from_utf8_lossy(name);
                    self.unfaithful(&format!("clshim does not know {name}, and does not see calls of it"), false);
                }
            }
            _ if request.function.returns == api::Returns::Object(Kind::Program) => {
                let source = request.function.param("strings").and_then(|strings| self.strings(strings));
                let directives = includes::directives(&source.unwrap_or_default().concat());
                self.process.with(|state| match directives.is_empty() {
                    true => state.sources.remove(&result),
                    false => state.sources.insert(result, Arc::new(Source { context: request.args[0], directives })),
                });
            }
            _ => {}
        }
    }

    fn note_device(&self, device: u64) {
        let text =
            |function, handle, query: u32| self.asker.string(function, &[handle, query.into()]).unwrap_or_default();
        let platform = self.asker.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()]);
        self.note(Note::Device {
            device: self.process.journal.meet(device, Kind::Device),
            name: text(id::clGetDeviceInfo, device, cl::CL_DEVICE_NAME),
            platform: platform.map(|it| text(id::clGetPlatformInfo, it, cl::CL_PLATFORM_NAME)).unwrap_or_default(),
            driver: text(id::clGetDeviceInfo, device, cl::CL_DRIVER_VERSION),
        });
    }
}
