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
use crate::replay::Ending;
use crate::replay::captured_call::CapturedCall;
use crate::replay::player::{Inspector, Launch, ReplayModel, Stop};
use crate::replay::script::{self, Step};
use crate::replay::values::Rules;

const MAX_NAMES: usize = 20;

/// Which launch is wanted.
pub struct Choice {
    kernel: Option<String>,
    wanted: u64,
    seen: u64,
}

impl Choice {
    /// With a `kernel`, only its launches are counted. The first is 1.
    pub fn new(kernel: Option<String>, wanted: u64) -> Self {
        Self { kernel, wanted, seen: 0 }
    }

    /// Takes each call once, in order.
    fn is_next(&mut self, captured: &CapturedCall) -> bool {
        let counts =
            captured.launch.is_some() && self.kernel.as_ref().is_none_or(|kernel| kernel == captured.kernel_name());
        self.seen += u64::from(counts);
        counts && self.seen == self.wanted
    }

    /// Refuses a launch that is not there, before anything is replayed.
    pub fn check(&mut self, recording: &mut Recording, process: usize) -> Result<(), String> {
        let (mut names, mut failed) = (Vec::new(), None);
        script::read(recording, process, std::convert::identity, |step| {
            let Step::Call(captured) = step else { return Ok(()) };
            if self.is_next(&captured) && captured.has_failed() {
                failed = Some(format!("{} was refused by the driver, and never ran", captured.title()));
            }
            let name = captured.launch.map(|_| plain(captured.kernel_name()));
            names.extend(name.filter(|name| names.len() < MAX_NAMES && !names.contains(name)));
            Ok(())
        })?;
        let of = self.kernel.as_ref().map_or(String::new(), |kernel| format!(" of {kernel:?}"));
        let missing =
            || format!("the capture has {}{of}; its kernels are {}", counted(self.seen, "launch"), names.join(", "));
        failed.or_else(|| (self.seen < self.wanted).then(missing)).map_or(Ok(()), Err)
    }
}

pub struct Extractor {
    choice: Choice,
    folder: PathBuf,
    rules: Rules,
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
        // A launch that failed counts too, though `wants` is not called for it.
        _ = captured.has_failed() && self.choice.is_next(captured);
        self.code.add(captured);
        let kernel = captured.call().launched().filter(|_| !captured.has_failed());
        let program = kernel.and_then(|kernel| Some(model.kernel(kernel)?.program.as_ref()?.object));
        self.launched.iter_mut().for_each(|launched| launched.extend(program));
    }

    fn wants(&mut self, captured: &CapturedCall, is_blocked: bool) -> Result<bool, Stop> {
        match self.choice.is_next(captured) {
            true if is_blocked => {
                Err(format!("cannot extract {}: its queue waits for a user event", captured.title()).into())
            }
            is_next => Ok(is_next),
        }
    }

    fn before(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let refusal = |reason: String| format!("cannot extract {}: {reason}", launch.captured.title());
        let has_run = self
            .launched
            .as_ref()
            .zip(launch.kernel.program.as_ref())
            .is_some_and(|(all, it)| all.contains(&it.object));
        if has_run && launch.has_global_variables() {
            let reason = "its program has global variables, which earlier launches may have changed and which the \
                          reproducer would reset. --no-verify extracts it anyway";
            return Err(refusal(reason.into()).into());
        }
        fs::create_dir(&self.folder).map_err(|error| refusal(error.to_string()))?;
        let source = Source::new(launch, &self.code, &self.folder).map_err(refusal)?;
        source.write(&self.rules, &[]).map_err(refusal)?;
        self.source = Some(source);
        Ok(())
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let source = self.source.as_ref().expect("it comes after `before`");
        source.write(&self.rules, &source.expect(launch)?)?;
        let line = format!("extracted {}, with the outputs of {}", launch.captured.title(), launch.device_titles());
        Err(Stop::Answered(Ending { status: Ending::AGREES, lines: vec![line] }))
    }

    fn end(&mut self, _: &str) -> Ending {
        Ending { status: Ending::REFUSED, lines: vec!["the replay did not reach that launch".into()] }
    }
}

impl Extractor {
    /// It makes `folder`, and writes there. Unless it `verifies`, it takes a launch whose global variables may be stale.
    pub fn new(choice: Choice, folder: PathBuf, rules: Rules, verifies: bool) -> Self {
        Self { choice, folder, rules, code: CodeFiles::default(), launched: verifies.then(HashSet::new), source: None }
    }
}
