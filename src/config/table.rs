//! Every setting. A new one is an entry here and a field of [`super::Settings`].

use super::setting::{Flag, Setting, Value};
use super::{Color, Filter, Format, Injection, KernelFilter, Override, Selector, experiments, selector, value, window};
use crate::analysis::kernels::memory_access::MemoryModel;

/// The verbs that open the real OpenCL library: those that replay, `doctor`, and those that start a program.
const LOADING: &[&str] =
    &["diff", "extract", "replay", "doctor", "run", "trace", "profile", "record", "top", "check", "capture"];
/// The verbs that can hide and reorder devices.
const SELECTING: &[&str] = LOADING.split_at(3).1;
/// The verbs that start a program.
const LAUNCHING: &[&str] = SELECTING.split_at(1).1;
/// The verbs that build OpenCL programs.
const BUILDING: &[&str] = &["run", "trace", "profile", "record", "top", "check", "capture", "replay", "diff"];
/// The verbs that print a line for each call.
const PRINTING: &[&str] = &["trace", "show"];
/// The verbs that can filter calls.
const FILTERING: &[&str] = &["trace", "profile", "record", "show", "summary", "export"];
/// The verbs that make a recording.
const RECORDING: &[&str] = &["profile", "record", "top"];
/// The verbs that check inside kernels.
const CHECKING: &[&str] = &["check", "replay"];
/// The verbs that write or read a run.
const WITH_RUNS: &[&str] =
    &["profile", "record", "top", "capture", "show", "summary", "export", "pack", "check", "replay", "diff", "extract"];

/// The setter that stores in a field of the settings what a function parses.
macro_rules! set {
    ($($field:ident).+ = $parse:path) => {
        |settings, text| $parse(text).map(|value| settings.$($field).+ = value.into())
    };
}

macro_rules! path {
    ($name:literal, $($field:ident).+ = $parse:path) => {
        Value::Path { name: $name, set: set!($($field).+ = $parse), get: |settings| settings.$($field).+.as_ref().map(AsRef::as_ref) }
    };
}

pub static SETTINGS: &[Setting] = &[
    Flag("CLSHIM_LOG", "log", &["trace"])
        .takes(path!("FILE", log = value::destination))
        .short('o')
        .help("Write the log to this file, or to `stderr`. The flag empties the file first; the variable appends to it"),
    Flag("CLSHIM_FORMAT", "format", &["trace", "show", "check", "replay"])
        .takes(Value::Choice(&["text", "jsonl"], |settings, index| {
            settings.format = [Format::Text, Format::Jsonl][index]
        }))
        .help("Write calls and findings as `text` (the default), or as `jsonl` (or `json`): one JSON object per line"),
    Flag("CLSHIM_FILTER", "filter", FILTERING)
        .takes(Value::List("CALLS", set!(filter = Filter::parse)))
        .short('e')
        .help("Keep only these calls: a comma-separated list of function names, globs and classes. `!NAME` excludes one"),
    Flag("CLSHIM_FAILURES", "failures", PRINTING)
        .takes(Value::Switch(|settings| &mut settings.failures))
        .help("Show only the calls that fail"),
    Flag("CLSHIM_TIMES", "times", PRINTING)
        .takes(Value::Switch(|settings| &mut settings.times))
        .help("Show when each call began and how long it took"),
    Flag("CLSHIM_THREADS", "threads", PRINTING)
        .takes(Value::Switch(|settings| &mut settings.threads))
        .help("Show the process and thread of each call"),
    Flag("CLSHIM_ENTRIES", "entries", PRINTING)
        .takes(Value::Switch(|settings| &mut settings.entries))
        .help("Also write a line when each call begins, which reveals a call that hangs or crashes"),
    Flag("CLSHIM_COLOR", "color", &["trace", "show", "check"])
        .takes(Value::Choice(&["auto", "always", "never"], |settings, index| {
            settings.color = [Color::Auto, Color::Always, Color::Never][index]
        }))
        .help("Choose when to colour the text. `auto` (the default) colours it on a terminal, unless `NO_COLOR` is set"),
    Flag("CLSHIM_RECORD", "record", &["profile", "record", "top", "capture"])
        .takes(path!("DIR", record = value::recording))
        .short('o')
        .help("Record into this folder. Each process adds a file, and nothing is overwritten. `CLSHIM_RECORD=1` uses `clshim-recording`"),
    Flag("CLSHIM_RING", "ring", RECORDING)
        .takes(Value::Text("SIZE", set!(ring = value::ring_size)))
        .help("Keep only the latest calls of each process, in a ring buffer file of this size, such as `64M`"),
    Flag("CLSHIM_CAPTURE", "capture", &["record"])
        .takes(Value::Switch(|settings| &mut settings.capture))
        .help("Also record the contents of buffers, images and programs, so that the run can be replayed"),
    Flag("CLSHIM_RESULTS", "results", &["record", "capture"])
        .takes(Value::Switch(|settings| &mut settings.results))
        .help("Also capture the data that the program reads back and each launch's outputs, so that values can be compared"),
    Flag("CLSHIM_KEEP_UNWRITTEN", "keep-unwritten", &["record", "capture"])
        .takes(Value::Switch(|settings| &mut settings.keep_unwritten))
        .help("Capture uninitialized memory as it is, instead of as zeros. It can hold private data that the program has freed"),
    Flag("CLSHIM_CAPTURE_LAUNCHES", "launches", &["capture"])
        .takes(Value::Text("A..B", set!(window.launches = window::numbers)))
        .help("Capture only these launches, counted from 1, as in `2001..2010`. With `--kernel`, only that kernel's launches are counted"),
    Flag("CLSHIM_CAPTURE_KERNEL", "kernel", &["capture"])
        .takes(Value::Text("NAME", set!(window.kernel = window::name)))
        .help("Capture only a launch of this kernel: the first, unless `--launches` or `--on-request` is given"),
    Flag("CLSHIM_CAPTURE_RANGE", "range", &["capture"])
        .takes(Value::Text("NAME", set!(window.range = window::name)))
        .help("Capture only a range that the program gives this name with `clshim_range_begin`: the first, unless `--nth` or `--on-request` is given"),
    Flag("CLSHIM_CAPTURE_NTH", "nth", &["capture"])
        .takes(Value::Text("A..B", set!(window.nth = window::numbers)))
        .help("Choose among the ranges of `--range`, or among the program's calls of `clshim_capture_begin`, as in `150` or `150..152`"),
    Flag("CLSHIM_CAPTURE_ON_REQUEST", "on-request", &["capture"])
        .takes(Value::Switch(|settings| &mut settings.window.on_request))
        .help("Capture nothing until the program calls `clshim_capture_begin`, or you run `clshim trigger`"),
    Flag("CLSHIM_TIMING", "timing", &["trace", "profile", "record", "top", "capture", "replay"])
        .takes(Value::Rate(|settings| &mut settings.timing))
        .help("Measure how long each command takes on its device. With `=N`, measure about one command in N"),
    Flag("CLSHIM_STACKS", "stacks", RECORDING)
        .takes(Value::Switch(|settings| &mut settings.stacks))
        .help("Record the stack of each call, so that the summary can give the cost of each source line. `profile` does so by default"),
    Flag("CLSHIM_ADVICE", "advice", RECORDING)
        .takes(Value::Switch(|settings| &mut settings.advice))
        .help("Compare the bytes of transfers and look for a faster device, which some advice needs. `profile` does so by default"),
    Flag("CLSHIM_ARGUMENT_INFO", "argument-info", &["trace", "record", "capture"])
        .takes(Value::Switch(|settings| &mut settings.argument_info))
        .help("Get the names and types of kernel arguments by adding `-cl-kernel-arg-info` to builds. The program does not see the option"),
    Flag("CLSHIM_RUN", "run", WITH_RUNS)
        .takes(Value::Text("NAME", |settings, text| {
            settings.run = Some(text.into());
            Ok(())
        }))
        .help("Name the run to record or read. By default, a new run (or the MPI job's) is recorded and the latest run is read"),
    Flag("CLSHIM_CHECK", "findings", CHECKING)
        .takes(path!("FILE", check = value::destination))
        .short('o')
        .help("Write findings to this file, or to `stderr`. The flag empties the file first; the variable appends, and turns the checks on"),
    Flag("CLSHIM_IGNORE", "ignore", CHECKING)
        .takes(Value::List("KINDS", set!(ignore = value::problems)))
        .help("Do not report these kinds of findings: a comma-separated list, such as `leak`"),
    Flag("CLSHIM_DENY_NOTES", "deny-notes", CHECKING)
        .takes(Value::Switch(|settings| &mut settings.denies_notes))
        .help("Exit with 1 for a note too, and show where each object that is still held at exit was created"),
    Flag("CLSHIM_BREAK", "break", &["check"])
        .takes(Value::Switch(|settings| &mut settings.traps))
        .help("Stop in the debugger at the call that causes each new finding. Without a debugger, this ends the program"),
    Flag("CLSHIM_NO_KERNELS", "no-kernels", &["check"])
        .takes(Value::Switch(|settings| &mut settings.no_kernels))
        .help("Do not check the accesses inside kernels"),
    Flag("CLSHIM_KERNELS", "kernels", &["profile", "check", "replay"])
        .takes(Value::List("NAMES", set!(kernels = KernelFilter::parse)))
        .help("Look inside only these kernels: a comma-separated list of names and globs. `!NAME` leaves one out"),
    Flag("CLSHIM_THOROUGH", "thorough", CHECKING)
        .takes(Value::Switch(|settings| &mut settings.thorough))
        .help("Look for races and uninitialized reads in every work-group of every launch, not in a sample. Each launch then waits for its kernel"),
    Flag("CLSHIM_BOUNDS_ONLY", "bounds-only", CHECKING)
        .takes(Value::Switch(|settings| &mut settings.bounds_only))
        .help("Inside kernels, check only the bounds of accesses, and log none for races, barriers and uninitialized reads"),
    Flag("CLSHIM_MEMORY_ACCESS", "memory-access", &["profile", "replay"])
        .takes(Value::Switch(|settings| &mut settings.memory_access))
        .help("Show how well each line of each kernel uses memory, by a model of the device. It needs clang"),
    Flag("CLSHIM_MEMORY_MODEL", "memory-model", &["profile", "replay"])
        .takes(Value::Text("MODEL", set!(memory_model = MemoryModel::parse)))
        .help("Model this GPU instead of the device: `nvidia`, `amd`, `intel`, or a warp's width, the bytes fetched at once and the banks, as in `32,128,32`"),
    Flag("CLSHIM_CLANG", "clang", &["profile", "check", "replay", "doctor"])
        .takes(path!("CLANG", clang = value::program))
        .loads_code()
        .help("Read the source of kernels with this clang, version 14 or later. The default is `clang` or `clang-N` on `PATH`"),
    Flag("CLSHIM_LIBRARY", "library", LOADING)
        .takes(path!("LIBRARY", library = value::library))
        .loads_code()
        .help("Forward calls to this OpenCL library, or to clshim's `builtin` loader. The default is the library that the program would use"),
    Flag("CLSHIM_SKIP_DRIVERS", "skip-drivers", LOADING)
        .takes(Value::List("NAMES", |settings, text| {
            settings.skip_drivers = selector::items(text).map(str::to_owned).collect();
            Ok(())
        }))
        .help("Do not load drivers whose file name contains one of these words. This selects the built-in loader"),
    Flag("CLSHIM_PLATFORMS", "platforms", SELECTING)
        .takes(Value::List("PLATFORMS", set!(platforms = Selector::parse_platforms)))
        .help("Show the program only these platforms, in this order: indices, device types or parts of names. `!NAME` hides one"),
    Flag("CLSHIM_DEVICES", "devices", SELECTING)
        .takes(Value::List("DEVICES", set!(devices = Selector::parse_devices)))
        .help("Show the program only these devices, in this order: indices, types or parts of names. `!NAME` hides one"),
    Flag("CLSHIM_INJECT", "inject", LAUNCHING)
        .takes(Value::List("CALLS:ACTION", set!(experiments.injections = Injection::parse_all)))
        .help("Make calls fail or wait, as in `clCreateBuffer:error=CL_OUT_OF_RESOURCES:when=3+`. Other options are `delay=5ms`, `chance=10%` and `seed=7`"),
    Flag("CLSHIM_MEMORY_LIMIT", "memory-limit", LAUNCHING)
        .takes(Value::Text("SIZE", set!(experiments.memory_limit = value::size)))
        .help("Fail any allocation that would take a process over this much device memory, such as `256M`"),
    Flag("CLSHIM_DUMP_PROGRAMS", "dump-programs", BUILDING)
        .takes(path!("DIR", experiments.dump_programs = experiments::folder_to_write))
        .help("Write each OpenCL program's source, IL, binaries, build options and build logs to this folder"),
    Flag("CLSHIM_REPLACE_PROGRAMS", "replace-programs", BUILDING)
        .takes(path!("DIR", experiments.replace_programs = experiments::folder_to_read))
        .loads_code()
        .help("Build the edited files in this folder instead of the original code. Name them as `--dump-programs` does"),
    Flag("CLSHIM_BUILD_OPTIONS", "build-options", BUILDING)
        .takes(Value::Options("OPTIONS", set!(experiments.build_options = experiments::build_options)))
        .loads_code()
        .help("Append these options to every build and compilation"),
    Flag("CLSHIM_OVERRIDE", "override", LAUNCHING)
        .takes(Value::List("QUERY=VALUE", set!(experiments.overrides = Override::parse_all)))
        .help("Override the answer to a platform or device query, as in `CL_DEVICE_TYPE=CL_DEVICE_TYPE_GPU`"),
    Flag("CLSHIM_SYNC", "sync", LAUNCHING)
        .takes(Value::Switch(|settings| &mut settings.experiments.sync))
        .help("Wait for each command right after it is enqueued, so that a crash or an error appears at the call that caused it"),
    Flag("CLSHIM_IN_ORDER", "in-order", LAUNCHING)
        .takes(Value::Switch(|settings| &mut settings.experiments.in_order))
        .help("Make out-of-order queues run their commands in order"),
    Flag("CLSHIM_FILL_BUFFERS", "fill-buffers", LAUNCHING)
        .takes(Value::Text("BYTE", set!(experiments.fill_buffers = experiments::byte)))
        .help("Fill new buffers, images, SVM and USM with this byte, such as `0xff`, to expose reads of uninitialized memory"),
    Flag("CLSHIM_DEBUG", "debug", LAUNCHING)
        .takes(Value::Switch(|settings| &mut settings.debug))
        .help("Print clshim's debug messages on standard error, such as which OpenCL library it chose"),
];
