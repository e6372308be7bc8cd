//! Writes one launch of a capture as a C program that stands alone.

mod c_syntax;
mod code_files;
mod source;

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use OpenCL::trace::Object;

use self::code_files::CodeFiles;
pub use self::source::MAIN;
use self::source::Source;
use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::Recording;
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::{Ending, Stop};
use crate::replay::player::inspector::{Inspector, Launch};
use crate::replay::player::memory::ReplayModel;
use crate::replay::script;
use crate::replay::survey::Survey;

const MAX_NAMES: usize = 20;

/// The number of the call that makes the `wanted` launch. With a `kernel`, its launches in the capture count from 1.
pub fn find_launch(
    recording: &mut Recording,
    survey: &Survey,
    kernel: Option<&str>,
    wanted: u64,
) -> Result<u64, String> {
    let (mut names, mut seen, mut found) = (Vec::new(), 0, None);
    let mut numbers = Vec::new();
    script::for_each_call(recording, survey.process, |captured| {
        let name = captured.launch.map(|_| plain(captured.kernel_name()));
        names.extend(name.filter(|name| names.len() < MAX_NAMES && !names.contains(name)));
        if captured.launch.is_some() && kernel.is_none_or(|kernel| kernel == captured.kernel_name()) {
            seen += 1;
            numbers.extend(captured.launch.filter(|_| numbers.len() < MAX_NAMES).map(|number| number.to_string()));
            let number = if kernel.is_some() { Some(seen) } else { captured.launch };
            found = found.take().or((number == Some(wanted)).then_some(captured));
        }
    })?;
    let launches = kernel.map_or(survey.launches(), |kernel| format!("{} of {kernel:?}", counted(seen, "launch")));
    match found {
        Some(launch) if launch.has_failed() => {
            Err(format!("{} was refused by the driver, and never ran", launch.title()))
        }
        Some(launch) => Ok(launch.number),
        None if kernel.is_some() && seen > 0 && *survey.launch_numbers().start() > 1 => Err(format!(
            "the capture has {launches}. It is a window, and with --kernel, --launch counts from the window's start. You can \
             also leave --kernel out, and give --launch the number in the whole run: {}{}",
            numbers.join(", "),
            if seen > numbers.len() as u64 { ", …" } else { "" }
        )),
        None => Err(format!("the capture has {launches}; its kernels are {}", names.join(", "))),
    }
}

pub struct Extractor {
    /// The number of the launch's call.
    call: u64,
    folder: PathBuf,
    code: CodeFiles,
    /// The programs that a kernel has been launched from. `None` if the user accepts fresh global variables.
    launched: Option<HashSet<Object>>,
    source: Option<Source>,
}

impl Inspector for Extractor {
    fn can_use_a_crash(&self) -> bool {
        true
    }

    fn called(&mut self, captured: &CapturedCall, model: &ReplayModel) {
        self.code.add(captured);
        let kernel = captured.call().launched().filter(|_| !captured.has_failed());
        let program = kernel.and_then(|kernel| Some(model.kernel(kernel)?.program.as_ref()?.object));
        self.launched.iter_mut().for_each(|launched| launched.extend(program));
    }

    fn wants(&self, captured: &CapturedCall) -> bool {
        captured.number == self.call
    }

    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let refusal = |reason: String| format!("cannot extract {}: {reason}", launch.captured.title());
        let program = launch.kernel.program.as_ref();
        let has_run = self.launched.as_ref().zip(program).is_some_and(|(all, it)| all.contains(&it.object));
        if has_run && launch.has_global_variables() {
            let reason = "its program has global variables, which earlier launches may have changed and which the \
                          reproducer would reset. --no-verify extracts it anyway";
            return Err(refusal(reason.into()).into());
        }
        fs::create_dir(&self.folder).map_err(|error| refusal(error.to_string()))?;
        let source = Source::new(launch, &self.code, &self.folder).map_err(refusal)?;
        source.write(launch.rules, &[]).map_err(refusal)?;
        self.source = Some(source);
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let source = self.source.as_ref().expect("it comes after `before`");
        source.write(launch.rules, &source.expect(launch)?)?;
        let line = format!("extracted {}, with the outputs of {}", launch.captured.title(), launch.devices);
        Err(Stop::Answered(Ending { status: Ending::AGREES, lines: vec![line] }))
    }

    fn end(&mut self, _: &str, _: bool) -> Ending {
        Ending { status: Ending::REFUSED, lines: vec!["the replay could not extract that launch".into()] }
    }
}

impl Extractor {
    /// It makes `folder`, and writes there. Unless it `verifies`, it takes a launch whose global variables may be stale.
    pub fn new(call: u64, folder: PathBuf, verifies: bool) -> Self {
        Self { call, folder, code: CodeFiles::default(), launched: verifies.then(HashSet::new), source: None }
    }
}
