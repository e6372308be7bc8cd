//! What builds need beside their arguments, and why one may fail.

use OpenCL::api::{CodeForm, Effect, cl, id, param};
use OpenCL::model::Code;
use OpenCL::trace::note::Note;

use super::marshal::Arguments;
use super::{Player, Prepared};
use crate::display::printable::plain;
use crate::replay::captured_call::CapturedCall;
use crate::replay::includes;

const MAX_LOG_LINES: usize = 40;

impl Player<'_> {
    pub(super) fn provide_includes(&self, captured: &CapturedCall, arguments: &mut Arguments) -> Result<(), String> {
        if captured.notes.iter().any(|note| matches!(note, Note::Includes { .. })) {
            let options = String::from_utf8_lossy(captured.input(param::options).text().unwrap_or_default());
            let name = format!("included-{}", captured.number);
            let options = includes::write(&captured.notes, self.setup.data, &options, self.setup.folder, &name)?;
            let options = arguments.keep(options.as_bytes());
            arguments.set(param::options, options);
        }
        Ok(())
    }

    pub(super) fn uses_binary(&self, captured: &CapturedCall) -> bool {
        let program = captured.call().subject().and_then(|program| self.model.program(program));
        captured.function.effect == Effect::Load(CodeForm::Binary)
            || program.is_some_and(|program| matches!(program.code, Code::Other(CodeForm::Binary)))
    }

    /// The likely cause of a status that differs.
    pub(super) fn explain(&self, captured: &CapturedCall, prepared: &Prepared, result: u64) -> Vec<String> {
        let (arguments, device) = (&prepared.arguments, self.devices.on(prepared.platform));
        let Some(device) = device.filter(|_| !arguments.succeeded(result)) else { return Vec::new() };
        if self.uses_binary(captured) {
            let (title, captured) = (device.title(), &self.devices.captured);
            let cause = format!("  the program is a binary for {captured}, and {title} cannot load it");
            return vec![cause, "  to capture its source, turn off the program's kernel cache".into()];
        }
        let program = match arguments.function.effect {
            Effect::Build | Effect::Compile if arguments.get(param::program) != 0 => arguments.get(param::program),
            Effect::Link if result != 0 => result,
            _ => return Vec::new(),
        };
        let log =
            self.client.string(id::clGetProgramBuildInfo, &[program, device.handle, cl::CL_PROGRAM_BUILD_LOG.into()]);
        log.unwrap_or_default().lines().take(MAX_LOG_LINES).map(|line| format!("  | {}", plain(line))).collect()
    }
}
