//! Gives frames their function, file and line, and drops those that are not the program's own.

mod exports;
mod origin;
mod recorded;

use std::collections::HashMap;

use OpenCL::trace::Frame;
use addr2line::Loader;

pub use origin::is_interpreter;
pub use recorded::changed_module;

use self::exports::Exports;
use self::origin::Rank;

/// What to say of stacks that have an interpreter's frames, and none of its script's.
pub const NO_SCRIPT_LINES: &str = "these stacks have no lines of a Python script. clshim reads those only while a script runs \
                                   on CPython 3.10 to 3.14, and not from a debug or free-threaded build";

#[derive(Default)]
pub struct Symbols {
    /// `None` for a module that cannot be read.
    modules: HashMap<String, Option<Module>>,
}

struct Module {
    loader: Loader,
    /// Only if the file is stripped.
    exports: Option<Exports>,
}

/// A stack in two parts, each with its innermost frame first.
pub struct Explained {
    /// From the user's own line outwards.
    pub shown: Vec<Frame>,
    /// The frames of the libraries and packages that this line has called, and of those that started the script.
    pub hidden: Vec<Frame>,
}

impl Symbols {
    /// The stack as the user should see it: from the user's own line to `main`, or to the script's outermost line.
    pub fn explain(&mut self, raw: impl Iterator<Item = Frame>) -> Vec<Frame> {
        self.explain_fully(raw).shown
    }

    pub fn explain_fully(&mut self, raw: impl Iterator<Item = Frame>) -> Explained {
        divide(raw.flat_map(|frame| self.look_up(frame)).collect())
    }

    /// An inlined call gets a frame of its own.
    fn look_up(&mut self, raw: Frame) -> Vec<Frame> {
        if raw.is_script() {
            return vec![raw];
        }
        let module = self.modules.entry(raw.module.clone()).or_insert_with(|| Module::read(&raw.module));
        let Some(Module { loader, exports }) = module else { return vec![raw] };
        let address = raw.offset.wrapping_add(loader.relative_address_base());
        let mut frames = Vec::new();
        if let Ok(mut inlined) = loader.find_frames(address) {
            while let Ok(Some(frame)) = inlined.next() {
                let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
                let (file, line) = frame.location.map_or((None, None), |at| (at.file.map(str::to_owned), at.line));
                frames.push(Frame { function, file, line, ..raw.clone() });
            }
        }
        if frames.is_empty() {
            frames.push(raw);
        }
        if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
            let symbol = exports.as_ref().map_or_else(|| loader.find_symbol(address), |it| it.around(address));
            outermost.function = symbol.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
        }
        frames
    }
}

impl Module {
    fn read(path: &str) -> Option<Self> {
        let loader = Loader::new(path).ok()?;
        let is_stripped = cfg!(target_os = "linux") && loader.get_section_range(b".symtab").is_none();
        Some(Self { loader, exports: is_stripped.then(|| Exports::read(path).unwrap_or_default()) })
    }
}

fn divide(mut frames: Vec<Frame>) -> Explained {
    frames.drain(..frames.iter().position(|frame| !origin::is_binding_or_loader(frame)).unwrap_or(0));
    let has_script = frames.iter().any(Frame::is_script);
    if let Some(main) = frames.iter().position(|frame| !has_script && frame.function.as_deref() == Some("main")) {
        frames.truncate(main + 1);
    }
    let ranks: Vec<_> = frames.iter().map(|frame| origin::rank(frame, has_script)).collect();
    let best = ranks.iter().copied().max().unwrap_or(Rank::Own);
    let first = ranks.iter().position(|&rank| rank == best).unwrap_or(0);

    let of_script = || frames.iter().zip(&ranks).map(|(frame, &rank)| frame.is_script().then_some(rank));
    let last = of_script().rposition(|rank| rank.is_some() && rank == of_script().flatten().max());
    let is_shown = |index: usize, frame: &Frame| match last {
        None => index >= first,
        // Python's own tracebacks hide the machinery of `import` too.
        Some(_) if frame.file.as_deref().is_some_and(|file| file.starts_with("<frozen importlib")) => index == first,
        Some(last) => (first..=last).contains(&index) && (frame.is_script() || ranks[index] == best),
    };
    let mut parts = Explained { shown: Vec::new(), hidden: Vec::new() };
    for (index, frame) in frames.into_iter().enumerate() {
        if is_shown(index, &frame) { &mut parts.shown } else { &mut parts.hidden }.push(frame);
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frame is a script's file, or `MODULE FUNCTION`, or `MODULE FUNCTION FILE`. Gives the indices of those shown.
    fn shown(stack: &[&str]) -> Vec<u64> {
        let frame = |(offset, text): (u64, &&str)| match text.split(' ').collect::<Vec<_>>()[..] {
            [module, function, ref file @ ..] if module.starts_with('/') => {
                let (function, file) = (Some(function.into()), file.first().map(|&file| file.into()));
                Frame { module: module.into(), offset, function, line: file.as_ref().map(|_| 1), file }
            }
            _ => Frame { offset, ..Frame::of_script("main".into(), (*text).into(), Some(1)) },
        };
        let parts = divide((0..).zip(stack).map(frame).collect());
        assert_eq!(parts.shown.len() + parts.hidden.len(), stack.len());
        parts.shown.iter().map(|frame| frame.offset).collect()
    }

    const EXTENSION: &str = "/env/lib/python3.12/site-packages/pyopencl/_cl.so enqueue wrap.cpp";
    const PYOPENCL: &str = "/env/lib/python3.12/site-packages/pyopencl/array.py";
    const PACKAGE: &str = "/usr/lib/python3/dist-packages/solver/run.py";
    const THREADING: &str = "/usr/lib/python3.11/threading.py";
    const INVOKER: &str = "<pyopencl invoker for 'twice'>";

    #[test]
    fn a_script_is_shown_from_the_users_first_line_to_the_last() {
        assert_eq!(shown(&[EXTENSION, INVOKER, PYOPENCL, "/a.py", PACKAGE, "/b.py", THREADING]), [3, 4, 5]);
        assert_eq!(shown(&[EXTENSION, "<string>", "/pyopencl/a.py", "<frozen importlib._bootstrap>", "/b.py"]), [2, 4]);
        assert_eq!(shown(&[EXTENSION, INVOKER, "<ipython-input-3-ab>", PACKAGE]), [2]);
        assert_eq!(shown(&[r"C:\Python\Lib\site-packages\cv2\a.py", r"C:\me\a.py", r"C:\Python\Lib\runpy.py"]), [1]);
    }

    #[test]
    fn a_binding_is_known_in_any_folder_that_pip_has_filled() {
        let folder = tempfile::tempdir().unwrap();
        let file = format!("{}/pyopencl/__init__.py", folder.path().display());
        assert_eq!(shown(&[EXTENSION, &file, "/a.py"]), [1, 2]);
        std::fs::create_dir(folder.path().join("pyopencl-2026.1.dist-info")).unwrap();
        assert_eq!(shown(&[EXTENSION, &file, "/a.py"]), [2]);
    }

    #[test]
    fn without_a_line_of_the_users_the_package_is_shown() {
        assert_eq!(shown(&[EXTENSION, PYOPENCL, PACKAGE, "/env/bin/solver"]), [2, 3]);
        assert_eq!(shown(&[EXTENSION, INVOKER, "<string>"]), [2]);
        assert_eq!(shown(&[EXTENSION, INVOKER, PYOPENCL, THREADING]), [2, 3]);
    }

    #[test]
    fn the_users_extension_comes_before_the_script_if_it_has_lines() {
        let glue = "/me/x.so pybind11::cpp_function::dispatcher /me/x.h";
        assert_eq!(shown(&["/me/x.so run /me/x.cpp", glue, "/usr/lib/libffi.so ffi_call", "/a.py"]), [0, 3]);
        assert_eq!(shown(&["/me/x.so run", "/a.py"]), [1]);
        assert_eq!(shown(&["/me/x.so run", THREADING]), [0, 1]);
        assert_eq!(shown(&["/me/x.so __pyx_pf_1x_run /me/x.c", "/a.py"]), [1]);
        assert_eq!(
            shown(&["/me/x.so __pyx_pf_1x_run /me/x.pyx", "/me/x.so __pyx_pw_1x_run /me/x.pyx", "/a.py"]),
            [0, 2]
        );
    }

    #[test]
    fn a_native_stack_begins_outside_installed_libraries() {
        let (clblast, main) = ("/usr/lib/libclblast.so.1 clblast::Gemm", "/opt/app main /me/a.cpp");
        assert_eq!(shown(&[clblast, "/opt/app copy /usr/include/boost/compute/copy.hpp", main]), [2]);
        assert_eq!(shown(&[clblast, "/me/libsolver.so solve", main]), [1, 2]);
        assert_eq!(shown(&[EXTENSION, "/me/libpython3.9.so call call.c", "/me/python3.9 _start"]), [0, 1, 2]);
        assert_eq!(shown(&[]), [0; 0]);
    }
}
