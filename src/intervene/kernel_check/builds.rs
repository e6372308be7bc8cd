//! Notes what each of the program's builds was made from. Headers may be gone by the first launch, so the source is
//! preprocessed now.

use std::sync::Arc;

use twox_hash::XxHash3_128;

use super::plan::Build;
use super::twin::Device;
use super::{KernelCheck, probe};
use crate::analysis::kernels::options::Options;
use crate::analysis::kernels::protocol::{Answer, Code, Refusal, Request, Source, Unit};
use crate::api::{cl, id, param};
use crate::driver::Word;
use crate::encode::objects;
use crate::intervene::{Invocation, Next};

/// Each round can find headers that test further macros.
const MAX_ROUNDS: usize = 16;

pub fn no_source() -> Refusal {
    Refusal::new(
        "the program gave only its binary or IL",
        "If the program keeps a cache of kernels, delete that cache once; clshim remembers the source of the binaries \
         that are made while it checks. Otherwise build the kernel from source.",
    )
}

impl KernelCheck {
    fn source_of(&self, program: u64) -> Option<Arc<[u8]>> {
        let program = objects::name(program)?;
        self.model.with(|model| model.program(program)?.source().cloned())
    }

    fn builds_of(&self, program: u64) -> Vec<Arc<Build>> {
        self.model.with_state(program, |state| state.builds.clone()).unwrap_or_default()
    }

    /// Replaces the builds for the same devices.
    fn add_builds(&self, program: u64, mut builds: Vec<Arc<Build>>) {
        let devices: Vec<_> = builds.iter().map(|build| build.device.handle).collect();
        builds.extend(self.builds_of(program).into_iter().filter(|old| !devices.contains(&old.device.handle)));
        self.set_builds(program, builds);
    }

    fn set_builds(&self, program: u64, mut builds: Vec<Arc<Build>>) {
        // The old ones are dropped outside the lock.
        self.model.with_state(program, |state| std::mem::swap(&mut state.builds, &mut builds));
    }

    /// The devices of a living program that the call is for.
    fn devices(&self, call: &Invocation<'_>, program: u64) -> Vec<Device> {
        // SAFETY: the driver has made the program, and the checks refuse a call on one that was destroyed.
        let client = unsafe { call.client() };
        let context = client.number::<usize>(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_CONTEXT.into()]);
        let chosen = call.words(call.get(param::device_list), call.get(param::num_devices)).unwrap_or_default();
        let devices = client.program_devices(program).into_iter().filter(|it| chosen.is_empty() || chosen.contains(it));
        devices
            .filter_map(|handle| {
                Some(Device {
                    driver: call.driver,
                    context: context?,
                    handle,
                    guards_alignment: self.guards_alignment,
                    is_thorough: self.is_thorough,
                    logs_paths: self.memory_access.is_some(),
                })
            })
            .collect()
    }

    pub(super) fn build(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let program = call.subject();
        let Some(source) = self.source_of(program) else { return self.follow(call, next) };
        let note = || {
            let build = |device| Arc::new(Build::new(device, self.preprocess(call, device, &source)));
            self.add_builds(program, self.devices(call, program).into_iter().map(build).collect());
        };
        // A build's callback may already launch a kernel.
        let earlier = (call.get(param::pfn_notify) != 0).then(|| (self.builds_of(program), note()).0);
        let result = self.follow(call, next);
        match (i32::from_word(result), earlier) {
            (cl::CL_SUCCESS, None) => note(),
            (cl::CL_SUCCESS, _) | (_, None) => {}
            (_, Some(earlier)) => self.set_builds(program, earlier),
        }
        result
    }

    fn preprocess(&self, call: &Invocation<'_>, device: Device, text: &[u8]) -> Result<Code, Refusal> {
        self.server.check()?;
        let options = String::from_utf8_lossy(call.options().unwrap_or_default()).into_owned();
        let compiler_options = Options::parse(&options).compiler.join(" ");
        let mut source = Source {
            text: text.into(),
            options,
            headers: self.headers(call).ok_or_else(no_source)?,
            folder: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
            address_bits: device.number::<u32>(cl::CL_DEVICE_ADDRESS_BITS).unwrap_or(64) as u32,
            macros: Vec::new(),
        };
        for _ in 0..MAX_ROUNDS {
            match self.server.ask(&Request::Preprocess(source.clone()))? {
                Answer::NeedsMacros(mut queries) => {
                    queries.extend(source.macros.drain(..).map(|(query, _)| query));
                    queries.sort();
                    queries.dedup();
                    source.macros = probe::answer(device, &compiler_options, queries)?;
                }
                Answer::Preprocessed(preprocessed) => {
                    let program = objects::name(call.subject()).map(|name| name.to_string()).unwrap_or_default();
                    let units = vec![Unit { program, preprocessed, options: compiler_options }];
                    return Ok(Code { units, link_options: None });
                }
                _ => break,
            }
        }
        Err(Refusal::new("its headers keep testing further macros", "Leave the kernel out with --kernels."))
    }

    fn headers(&self, call: &Invocation<'_>) -> Option<Vec<(String, Vec<u8>)>> {
        let list = |name| call.words(call.get(name), call.get(param::num_input_headers)).unwrap_or_default();
        let header = |(name, program)| {
            Some((String::from_utf8_lossy(call.memory.string(name)?).into(), self.source_of(program)?.to_vec()))
        };
        list(param::header_include_names).into_iter().zip(list(param::input_headers)).map(header).collect()
    }

    pub(super) fn link(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let inputs = call.words(call.get(param::input_programs), call.get(param::num_input_programs));
        let inputs: Vec<_> = inputs.into_iter().flatten().map(|input| self.builds_of(input)).collect();
        let link_options = Some(String::from_utf8_lossy(call.options().unwrap_or_default()).into_owned());
        let program = self.follow(call, next);
        let code = |device: Device| {
            let mut units = Vec::new();
            for builds in &inputs {
                let build = builds.iter().find(|build| build.device.handle == device.handle).ok_or_else(no_source)?;
                units.extend_from_slice(&build.code.as_ref().map_err(Refusal::clone)?.units);
            }
            Ok(Code { units, link_options: link_options.clone() })
        };
        if program != 0 {
            let builds =
                self.devices(call, program).into_iter().map(|device| Arc::new(Build::new(device, code(device))));
            self.set_builds(program, builds.collect());
        }
        program
    }

    pub(super) fn load_binaries(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let program = self.follow(call, next);
        let list = |name| call.words(call.get(name), call.get(param::num_devices)).unwrap_or_default();
        let (handles, binaries, lengths) = (list(param::device_list), list(param::binaries), list(param::lengths));
        let recall = |device: Device| {
            let index = handles.iter().position(|&handle| handle == device.handle)?;
            let digest = XxHash3_128::oneshot(call.memory.bytes(*binaries.get(index)?, *lengths.get(index)? as usize)?);
            let Ok(Answer::Recalled(Some(mut code))) = self.server.ask(&Request::Recall(digest)) else { return None };
            let name = objects::name(program)?.to_string();
            code.units.iter_mut().for_each(|unit| unit.program = name.clone());
            Some(Arc::new(Build::new(device, Ok(code))))
        };
        if program != 0 {
            self.set_builds(program, self.devices(call, program).into_iter().filter_map(recall).collect());
        }
        program
    }

    /// The program may keep a binary, and load it in place of the source, in this run or in a later one.
    pub(super) fn program_info(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (result, program, query) = (next.forward(), call.subject(), call.query());
        if query.name != cl::CL_PROGRAM_BINARIES || query.value == 0 || call.has_failed(result) {
            return result;
        }
        // SAFETY: the driver has just answered about this program.
        let (client, builds) = (unsafe { call.client() }, self.builds_of(program));
        let sizes = client.handles(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_BINARY_SIZES.into()]);
        let binaries = call.words(query.value, sizes.len() as u64).unwrap_or_default();
        for ((device, binary), size) in client.program_devices(program).into_iter().zip(binaries).zip(sizes) {
            let code = builds.iter().find(|build| build.device.handle == device).and_then(|it| it.code.as_ref().ok());
            if let Some((code, binary)) = code.zip(call.memory.bytes(binary, size as usize)).filter(|_| size > 0) {
                _ = self.server.ask(&Request::Remember(XxHash3_128::oneshot(binary), Code::clone(code)));
            }
        }
        result
    }
}
