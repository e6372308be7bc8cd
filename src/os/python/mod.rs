//! Reads this thread's Python frames from the memory of CPython, without the GIL and without running Python code.
//!
//! That is safe because only a thread itself changes its chain of frames, and each frame keeps its code alive.
#![allow(unsafe_code)]

mod code;
mod layout;
mod line_table;

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, fence};

pub use code::{Code, Text};

use self::layout::Layout;
use super::backtrace::Module;
use super::library::Library;
use super::memory::{Memory, unsigned};
use super::once::Once;

/// Frames further out are left out.
const MAX_FRAMES: usize = 128;
const WORD: usize = size_of::<usize>();

/// Set once the process is known to have an interpreter. It holds `None` if that is not one that clshim can read.
static INTERPRETER: Once<Option<Interpreter>> = Once::new();

pub struct Interpreter {
    /// The program or the library that the interpreter is part of.
    pub module: Module,
    layout: &'static Layout,
    code_type: usize,
    /// Neither needs the GIL.
    this_thread: unsafe extern "C" fn() -> usize,
    is_finalizing: unsafe extern "C" fn() -> c_int,
    /// Whether a whole chain of frames has been read with every address checked.
    is_verified: AtomicBool,
}

/// Where one frame is. Another code object may get the same address later.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    code: usize,
    pub instruction: usize,
}

impl Interpreter {
    /// The interpreter that [`Self::search`] has found.
    #[inline(always)]
    pub fn found() -> Option<&'static Self> {
        INTERPRETER.get()?.as_ref()
    }

    /// No lock may be held, since this takes the dynamic linker's.
    pub fn search() {
        if INTERPRETER.get().is_none()
            && let Some(library) = find_library()
        {
            INTERPRETER.get_or_make(|| Self::in_library(&library));
        }
    }

    fn in_library(library: &Library) -> Option<Self> {
        let module = Module::around(library.symbol(EVALUATOR)?)?;
        let is_debug_build = library.symbol("_Py_NegativeRefcount").is_some();
        let version = library.symbol("Py_GetVersion").filter(|_| !is_debug_build)?;
        // SAFETY: CPython gives a terminated string, even before it is initialized.
        let version = unsafe { CStr::from_ptr(transmute::<usize, unsafe extern "C" fn() -> *const c_char>(version)()) };
        let layout = Layout::of(&version.to_string_lossy())?;

        let code_type = library.symbol("PyCode_Type")?;
        // SAFETY: a type object is larger than this offset in every build.
        let code_size = unsafe { ((code_type + layout::TYPE_BASIC_SIZE) as *const usize).read() };
        let this_thread = library.symbol("PyGILState_GetThisThreadState")?;
        let is_finalizing = library.symbol("Py_IsFinalizing").or_else(|| library.symbol("_Py_IsFinalizing"))?;
        (code_size == layout.code.size).then(|| Self {
            module,
            layout,
            code_type,
            // SAFETY: the function has this signature in each known version.
            this_thread: unsafe { transmute::<usize, unsafe extern "C" fn() -> usize>(this_thread) },
            // SAFETY: as above.
            is_finalizing: unsafe { transmute::<usize, unsafe extern "C" fn() -> c_int>(is_finalizing) },
            is_verified: false.into(),
        })
    }

    /// Visits this thread's frames, the innermost first. Returns `None` if it has none or they cannot be read.
    ///
    /// # Safety
    /// The interpreter must be among the callers on this thread's stack. Otherwise its state may have been deleted.
    #[inline(always)]
    pub unsafe fn walk(&self, memory: &Memory, mut visit: impl FnMut(Position, &Code<'_>)) -> Option<()> {
        if !self.is_verified.load(Relaxed) {
            self.verify(memory)?;
        }
        // SAFETY: the layout is verified, and these frames and their code live until this call of the program's returns.
        let read = |address, len| Some(unsigned(unsafe { std::slice::from_raw_parts(address as *const u8, len) }));
        // SAFETY: as above.
        self.follow(read, |position| visit(position, &unsafe { Code::at(position.code, self.layout) }))
    }

    /// A patched interpreter may have a known version and another layout.
    #[cold]
    fn verify(&self, memory: &Memory) -> Option<()> {
        self.follow(|address, len| memory.number(address as u64, len), |_| ())?;
        self.is_verified.store(true, Relaxed);
        Some(())
    }

    #[inline(always)]
    fn follow(&self, read: impl Fn(usize, usize) -> Option<u64>, mut visit: impl FnMut(Position)) -> Option<()> {
        let field = |object: usize, offset, len| read(object.wrapping_add(offset), len).map(|number| number as usize);
        let Layout { frame: fields, code: code_fields, .. } = self.layout;
        let (mut frame, mut count) = (self.innermost_frame(field)?, 0);
        while frame != 0 && count < MAX_FRAMES {
            if fields.owner.map_or(Some(0), |owner| field(frame, owner, 1))? < layout::OWNED_BY_INTERPRETER {
                // Since 3.14, the lowest bits are a tag.
                let code = field(frame, fields.code, WORD)? & !3;
                field(code, layout::TYPE, WORD).filter(|&found| found == self.code_type)?;
                // A frame that has not begun is at -1.
                let instruction = if self.layout.is_3_10() {
                    (field(frame, fields.instruction, 4)? as i32).max(0) as usize
                } else {
                    let index = field(frame, fields.instruction, WORD)?.saturating_sub(code + code_fields.size) / 2;
                    field(code, layout::LENGTH, WORD).filter(|&instructions| index <= instructions).map(|_| index)?
                };
                visit(Position { code, instruction });
                count += 1;
            }
            frame = field(frame, fields.previous, WORD)?;
        }
        (count > 0).then_some(())
    }

    /// When the interpreter shuts down, it sets a flag and then frees the states of its daemon threads, though not
    /// their frames. So a pointer is good if the flag is still clear after it was read.
    #[inline(always)]
    fn innermost_frame(&self, field: impl Fn(usize, usize, usize) -> Option<usize>) -> Option<usize> {
        let is_good = |&pointer: &usize| {
            fence(Acquire);
            // SAFETY: the function only reads the flag.
            pointer != 0 && unsafe { (self.is_finalizing)() } == 0
        };
        // SAFETY: the function only reads a variable of this thread.
        let thread = Some(unsafe { (self.this_thread)() }).filter(is_good)?;
        self.layout.to_frame.iter().try_fold(thread, |object, &offset| field(object, offset, WORD).filter(is_good))
    }
}

/// Only CPython has this function.
const EVALUATOR: &str = "_PyEval_EvalFrameDefault";

/// The library stays open, so that its functions outlive a `dlclose` by the program.
#[cfg(unix)]
fn find_library() -> Option<Library> {
    static HAS_ASKED_PROGRAM: Once<bool> = Once::new();
    let is_in_program = *HAS_ASKED_PROGRAM.get_or_make(|| Library::program().symbol(EVALUATOR).is_some());
    // A program may also open the interpreter later, or privately.
    #[cfg(target_os = "linux")]
    if !is_in_program {
        let is_python = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"libpython3.");
        let path =
            super::elf::find_map(|it| it.path().file_name().is_some_and(is_python).then(|| it.path().to_owned()));
        return Library::loaded(path?.as_os_str());
    }
    is_in_program.then(Library::program)
}

#[cfg(windows)]
fn find_library() -> Option<Library> {
    Layout::minors().find_map(|minor| Library::loaded(format!("python3{minor}.dll").as_ref()))
}
