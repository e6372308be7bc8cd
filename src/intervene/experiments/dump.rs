//! `--dump-programs`: writes what each program is made from, and what each of its builds takes and gives.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::programs::{self, Form, Given, written};
use crate::api::{Class, Function, Kind, Returns, cl, id};
use crate::config::matches::Target;
use crate::driver::address;
use crate::intervene::ask::Asker;
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::lock::Lock;
use crate::os::memory::MAX_READ;
use crate::os::{mapping, sys};

pub struct Dump {
    folder: PathBuf,
    has_failed: AtomicBool,
}

struct Program {
    name: String,
    /// The name of a build whose results are not written yet.
    building: Option<String>,
}

/// By handle. A new program takes the place of a released one.
static PROGRAMS: Lock<BTreeMap<u64, Program>> = Lock::new(BTreeMap::new());

impl Intervention for Dump {
    fn name(&self) -> &'static str {
        "--dump-programs"
    }

    fn wants(&self, function: &Function) -> bool {
        function.classes.contains(&Class::Program) && !function.params.is_empty()
            || matches!(function.id, id::clCreateKernel | id::clCreateKernelsInProgram)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: it is asked about programs that the driver has just made, or gets in the program's own call.
        let asker = unsafe { call.asker() };
        let makes_one = call.function.returns == Returns::Object(Kind::Program);
        let name = if makes_one { linked_name(call) } else { name_of(call.args[0]) };
        // A build with a callback may have ended since the program was last used.
        self.write_results(asker, call.args[0]);
        // The options come first, in case the compiler crashes.
        let building = name.as_ref().and_then(|name| self.write_options(call, name));

        // SAFETY: the program's own arguments.
        let result = unsafe { next.run(call.args) };
        let handle = if makes_one { result } else { call.args[0] };
        if handle != 0 && (makes_one || building.is_some()) {
            let program = name.or_else(|| self.write_code(call)).map(|name| (handle, Program { name, building }));
            PROGRAMS.with(|programs| {
                programs.remove(&handle);
                programs.extend(program);
            });
            self.write_results(asker, handle);
        }
        result
    }
}

impl Dump {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, has_failed: false.into() }
    }

    /// Gives the program's name.
    fn write_code(&self, call: &Invocation<'_>) -> Option<String> {
        let Some(Given { form, pieces }) = Given::read(call) else {
            if programs::makes_a_program(call.function) {
                log::warn!("--dump-programs leaves out a program of more than {} MiB", MAX_READ >> 20);
            }
            return None;
        };
        for piece in &pieces {
            Target::Dump.mark_matched();
            self.write_input(&programs::file_name(form, piece), piece);
        }
        Some(programs::name(form, &pieces[0]))
    }

    /// Gives the build's name, if the call is a build.
    fn write_options(&self, call: &Invocation<'_>, program: &str) -> Option<String> {
        let options = call.memory.string(call.arg("options")?).unwrap_or_default();
        let build = programs::build_name(program, options, call.function.id == id::clCompileProgram);
        self.write_input(&format!("{build}.options"), options);
        Some(build)
    }

    /// Does nothing unless `handle` is a program with a build that has just ended.
    fn write_results(&self, asker: Asker<'_>, handle: u64) {
        let Some(build) = PROGRAMS.with(|programs| programs.get(&handle)?.building.clone()) else { return };
        let devices = asker.handles(id::clGetProgramInfo, &[handle, cl::CL_PROGRAM_DEVICES.into()]);
        let status = |&device: &u64| {
            let status =
                asker.number::<i32>(id::clGetProgramBuildInfo, &[handle, device, cl::CL_PROGRAM_BUILD_STATUS.into()]);
            status.map_or(cl::CL_BUILD_NONE, |status| status as i32)
        };
        let statuses: Vec<_> = devices.iter().map(status).collect();
        if statuses.contains(&cl::CL_BUILD_IN_PROGRESS) {
            return;
        }
        PROGRAMS.with(|programs| programs.get_mut(&handle).map(|program| program.building = None));

        for (index, &device) in devices.iter().enumerate() {
            let log = asker.text(id::clGetProgramBuildInfo, &[handle, device, cl::CL_PROGRAM_BUILD_LOG.into()]);
            log.inspect(|log| self.write_result(&format!("{build}.{index}.log"), Some(log)));
        }
        let binaries = if statuses.contains(&cl::CL_BUILD_SUCCESS) { binaries(asker, handle) } else { Vec::new() };
        for index in 0..devices.len() {
            let binary = binaries.get(index).filter(|binary| !binary.is_empty());
            self.write_result(&format!("{build}.{index}.bin"), binary.map(Vec::as_slice));
        }
    }

    /// The name of an input is a hash of its contents, so a file that is there already is equal or the user's.
    fn write_input(&self, file: &str, contents: &[u8]) {
        if self.folder.join(file).symlink_metadata().is_err() {
            self.report(file, self.write(file, contents));
        }
    }

    /// A result changes with the driver and with edits to the code, so it replaces the one of an earlier dump.
    fn write_result(&self, file: &str, contents: Option<&[u8]>) {
        let path = self.folder.join(file);
        if written::is_the_users(&self.folder, file) {
            return log::warn!(
                "--dump-programs kept {}, which is not as a dump wrote it. Move it away to get this build's",
                path.display()
            );
        }
        // Without contents, the file of an earlier run would pass for this build's.
        let Some(contents) = contents else {
            _ = fs::remove_file(path);
            return;
        };
        let marked = mapping::create_folder(&self.folder).and_then(|()| written::mark(&self.folder, file, contents));
        self.report(file, marked.and_then(|()| self.write(file, contents)));
    }

    /// Several processes may write the same file, and none must read half of it.
    fn write(&self, file: &str, contents: &[u8]) -> io::Result<()> {
        let partial = self.folder.join(format!(".{file}.{}.{}", std::process::id(), sys::thread_id()));
        mapping::create_folder(&self.folder)
            .and_then(|()| mapping::write_at(&File::create(&partial)?, 0, contents))
            .and_then(|()| fs::rename(&partial, self.folder.join(file)))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }

    fn report(&self, file: &str, outcome: io::Result<()>) {
        if let Err(error) = outcome
            && !self.has_failed.swap(true, Relaxed)
        {
            log::error!("--dump-programs cannot write {}: {error}", self.folder.join(file).display());
        }
    }
}

fn name_of(handle: u64) -> Option<String> {
    PROGRAMS.with(|programs| Some(programs.get(&handle)?.name.clone()))
}

/// A linked program is named after its parts.
fn linked_name(call: &Invocation<'_>) -> Option<String> {
    let parts = call.words(call.arg("input_programs")?, call.arg("num_input_programs")?)?;
    Some(programs::name(Form::Binary, parts.into_iter().filter_map(name_of).collect::<String>().as_bytes()))
}

/// One for each of the program's devices.
fn binaries(asker: Asker<'_>, program: u64) -> Vec<Vec<u8>> {
    let sizes = asker.handles(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_BINARY_SIZES.into()]);
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size as usize]).collect();
    let place = |binary: &mut Vec<u8>| if binary.is_empty() { 0 } else { binary.as_mut_ptr() as usize };
    let mut places: Vec<_> = binaries.iter_mut().map(place).collect();
    let room = size_of_val(&places[..]) as u64;
    let question = [program, cl::CL_PROGRAM_BINARIES.into(), room, address(places.as_mut_ptr()), 0];
    // SAFETY: each place has the size that the driver named.
    if room > 0 && unsafe { asker.call(id::clGetProgramInfo, &question) } { binaries } else { Vec::new() }
}
