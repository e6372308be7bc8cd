//! `--dump-programs`: writes what each program is made from, and what each of its builds takes and gives.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use super::programs::{self, ProgramCode, written};
use crate::api::{Class, CodeForm, Effect, Function, Kind, cl, id, param};
use crate::config::matches::Target;
use crate::diagnostics::is_first_time;
use crate::driver::address;
use crate::driver::client::Client;
use crate::intervene::{Intervention, Invocation, LiveModel, Next};
use crate::os::memory::MAX_READ;
use crate::os::{mapping, sys};

pub struct Dump {
    folder: PathBuf,
    model: LiveModel<Names>,
}

/// What the names of a program's files begin with.
#[derive(Default)]
struct Names {
    program: Option<String>,
    /// That of a build whose results are not written yet.
    build: Option<String>,
}

impl Intervention for Dump {
    fn wants(&self, function: &Function) -> bool {
        // Kernels are followed because they keep their program alive.
        self.model.follows(function) || function.is(Class::Program)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: it is asked about programs that the driver has just made, or gets in the program's own call.
        let client = unsafe { call.client() };
        // A build with a callback may have ended since the program was last used.
        self.write_results(client, call.get(param::program));
        let name = match call.function.effect {
            Effect::Build | Effect::Compile => self.name_of(call.get(param::program)),
            Effect::Link => self.linked_name(call),
            _ => None,
        };
        // The options come first, in case the compiler crashes.
        let (build, given) = (name.as_ref().map(|name| self.write_options(call, name)), ProgramCode::read(call));

        let result = self.model.forward(next);
        let handle = call.arg(param::program).unwrap_or(result);
        let is_loaded = programs::takes_code(call.function) && result != 0;
        if let program @ Some(_) = if is_loaded { self.write_code(given) } else { name } {
            self.model.with_state(handle, |names| *names = Names { program, build });
            self.write_results(client, handle);
        }
        result
    }
}

impl Dump {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, model: LiveModel::new(&[Kind::Program, Kind::Kernel]) }
    }

    fn name_of(&self, program: u64) -> Option<String> {
        self.model.with_state(program, |names| names.program.clone())?
    }

    /// A linked program is named after its parts.
    fn linked_name(&self, call: &Invocation<'_>) -> Option<String> {
        let parts = call.words(call.get(param::input_programs), call.get(param::num_input_programs))?;
        let names: String = parts.into_iter().filter_map(|part| self.name_of(part)).collect();
        Some(programs::name(CodeForm::Binary, names.as_bytes()))
    }

    /// Gives the program's name.
    fn write_code(&self, given: Option<ProgramCode>) -> Option<String> {
        let Some(ProgramCode { form, pieces }) = given else {
            log::warn!("--dump-programs skipped a program of more than {} MiB", MAX_READ >> 20);
            return None;
        };
        for piece in &pieces {
            Target::Dump.mark_matched();
            self.write_input(&programs::file_name(form, piece), piece);
        }
        Some(programs::name(form, &pieces[0]))
    }

    /// Gives the build's name.
    fn write_options(&self, call: &Invocation<'_>, program: &str) -> String {
        let options = call.options().unwrap_or_default();
        let build = programs::build_name(program, options, call.function.effect == Effect::Compile);
        self.write_input(&format!("{build}.options"), options);
        build
    }

    /// Does nothing unless `handle` is a program with a build that has just ended.
    fn write_results(&self, client: Client<'_>, handle: u64) {
        let Some(build) = self.model.with_state(handle, |names| names.build.clone()).flatten() else { return };
        let (devices, statuses) = (client.program_devices(handle), client.build_statuses(handle));
        if statuses.contains(&cl::CL_BUILD_IN_PROGRESS) {
            return;
        }
        self.model.with_state(handle, |names| names.build = None);

        for (index, &device) in devices.iter().enumerate() {
            let log = client.build_log(handle, device);
            log.inspect(|log| self.write_result(&format!("{build}.{index}.log"), Some(log)));
        }
        let binaries = if statuses.contains(&cl::CL_BUILD_SUCCESS) { binaries(client, handle) } else { Vec::new() };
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
        if written::is_edited_or_foreign(&self.folder, file) {
            return log::warn!(
                "--dump-programs did not replace {}, because you have edited or made it. Move it away to get the new file",
                path.display()
            );
        }
        // Without contents, the file of an earlier run would be mistaken for this build's.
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
            && is_first_time!()
        {
            log::error!("--dump-programs cannot write {}: {error}", self.folder.join(file).display());
        }
    }
}

/// One for each of the program's devices.
fn binaries(client: Client<'_>, program: u64) -> Vec<Vec<u8>> {
    let sizes = client.handles(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_BINARY_SIZES.into()]);
    let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size as usize]).collect();
    let place = |binary: &mut Vec<u8>| if binary.is_empty() { 0 } else { binary.as_mut_ptr() as usize };
    let mut places: Vec<_> = binaries.iter_mut().map(place).collect();
    let room = size_of_val(&places[..]) as u64;
    let question = [program, cl::CL_PROGRAM_BINARIES.into(), room, address(places.as_mut_ptr()), 0];
    // SAFETY: each place has the size that the driver named.
    if room > 0 && unsafe { client.call(id::clGetProgramInfo, &question) } { binaries } else { Vec::new() }
}
