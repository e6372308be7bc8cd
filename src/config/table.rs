//! Every setting. A new one is an entry here and a field of [`super::Settings`].

use super::value::{self, Setting, Value};
use super::{Color, Destination, Filter, Format, Injection, Override, Picks, experiments, picks};

/// The verbs under which the real library is opened: those that replay, `doctor`, and those that start a program.
const LOADING: &[&str] =
    &["diff", "extract", "replay", "doctor", "run", "trace", "profile", "record", "check", "capture"];
/// Those of them that show all devices, unless the settings choose some.
const OPENING: &[&str] = LOADING.split_at(3).1;
/// The verbs that start a program.
const LAUNCHING: &[&str] = OPENING.split_at(1).1;
/// The verbs that build programs, and can change them.
const BUILDING: &[&str] = &["run", "trace", "profile", "record", "check", "capture", "replay", "diff"];
/// The verbs that print a line for each call.
const PRINTING: &[&str] = &["trace", "show"];
/// The verbs that can leave calls out.
const FILTERING: &[&str] = &["trace", "profile", "record", "show", "summary", "export"];
/// The verbs that make a recording.
const RECORDING: &[&str] = &["profile", "record"];

pub static SETTINGS: &[Setting] = &[
    Setting {
        variable: "CLSHIM_LOG",
        flag: "log",
        short: Some('o'),
        verbs: &["trace"],
        loads_code: false,
        help: "Where the log goes: a file, or `stderr`. The variable appends to the file; the flag empties it first",
        value: Value::Path {
            name: "FILE",
            set: |settings, text| value::destination(text).map(|log| settings.log = log),
            get: |settings| settings.log.as_ref().map(Destination::as_os_str),
        },
    },
    Setting {
        variable: "CLSHIM_FORMAT",
        flag: "format",
        short: None,
        verbs: &["trace", "show", "check"],
        loads_code: false,
        help: "How each call or finding is written: as `text` for people (the default), or as `jsonl` (or `json`), one JSON object a line",
        value: Value::Choice {
            words: &["text", "jsonl"],
            set: |settings, index| settings.format = [Format::Text, Format::Jsonl][index],
        },
    },
    Setting {
        variable: "CLSHIM_FILTER",
        flag: "filter",
        short: Some('e'),
        verbs: FILTERING,
        loads_code: false,
        help: "Only these calls: names, globs or classes, with commas between. A `!` before one leaves it out",
        value: Value::List {
            name: "CALLS",
            set: |settings, text| Filter::parse(text).map(|filter| settings.filter = filter),
        },
    },
    Setting {
        variable: "CLSHIM_FAILURES",
        flag: "failures",
        short: None,
        verbs: PRINTING,
        loads_code: false,
        help: "Only the calls that fail",
        value: Value::Switch(|settings| &mut settings.failures),
    },
    Setting {
        variable: "CLSHIM_TIMES",
        flag: "times",
        short: None,
        verbs: PRINTING,
        loads_code: false,
        help: "Show when each call began and how long it took",
        value: Value::Switch(|settings| &mut settings.times),
    },
    Setting {
        variable: "CLSHIM_THREADS",
        flag: "threads",
        short: None,
        verbs: PRINTING,
        loads_code: false,
        help: "Show the process and thread of each call",
        value: Value::Switch(|settings| &mut settings.threads),
    },
    Setting {
        variable: "CLSHIM_ENTRIES",
        flag: "entries",
        short: None,
        verbs: PRINTING,
        loads_code: false,
        help: "Write a line as each call begins too, to find one that hangs or crashes",
        value: Value::Switch(|settings| &mut settings.entries),
    },
    Setting {
        variable: "CLSHIM_COLOR",
        flag: "color",
        short: None,
        verbs: &["trace", "show", "check"],
        loads_code: false,
        help: "When text has colour. The default, `auto`, means on a terminal, unless `NO_COLOR` is set",
        value: Value::Choice {
            words: &["auto", "always", "never"],
            set: |settings, index| settings.color = [Color::Auto, Color::Always, Color::Never][index],
        },
    },
    Setting {
        variable: "CLSHIM_RECORD",
        flag: "record",
        short: Some('o'),
        verbs: &["profile", "record", "capture"],
        loads_code: false,
        help: "The folder to record in. Each process adds a file, and none is ever overwritten. The variable may also be a switch, for `clshim-recording`",
        value: Value::Path {
            name: "DIR",
            set: |settings, text| value::recording(text).map(|folder| settings.record = folder),
            get: |settings| settings.record.as_deref().map(AsRef::as_ref),
        },
    },
    Setting {
        variable: "CLSHIM_RING",
        flag: "ring",
        short: None,
        verbs: RECORDING,
        loads_code: false,
        help: "Keep only the latest calls, in a file of this size for each process, such as `64M`",
        value: Value::Text {
            name: "SIZE",
            set: |settings, text| value::ring_size(text).map(|size| settings.ring = Some(size)),
        },
    },
    Setting {
        variable: "CLSHIM_CAPTURE",
        flag: "capture",
        short: None,
        verbs: &["record"],
        loads_code: false,
        help: "Add all the data that crosses the API to the recording, so that it can be replayed",
        value: Value::Switch(|settings| &mut settings.capture),
    },
    Setting {
        variable: "CLSHIM_RESULTS",
        flag: "results",
        short: None,
        verbs: &["record", "capture"],
        loads_code: false,
        help: "Capture what is read back too, and each launch's outputs, for comparing by value",
        value: Value::Switch(|settings| &mut settings.results),
    },
    Setting {
        variable: "CLSHIM_KEEP_UNWRITTEN",
        flag: "keep-unwritten",
        short: None,
        verbs: &["record", "capture"],
        loads_code: false,
        help: "Capture the bytes that lie in unwritten memory, and do not zero them. They can be the program's freed heap",
        value: Value::Switch(|settings| &mut settings.keep_unwritten),
    },
    Setting {
        variable: "CLSHIM_TIMING",
        flag: "timing",
        short: None,
        verbs: &["trace", "profile", "record", "capture", "replay"],
        loads_code: false,
        help: "Add each command's times on its device. With a number, time about one command in that many",
        value: Value::Rate(|settings| &mut settings.timing),
    },
    Setting {
        variable: "CLSHIM_ARGUMENT_INFO",
        flag: "argument-info",
        short: None,
        verbs: &["trace", "record", "capture"],
        loads_code: false,
        help: "Learn the names and types of kernels' arguments: build with `-cl-kernel-arg-info`, unseen by the program",
        value: Value::Switch(|settings| &mut settings.argument_info),
    },
    Setting {
        variable: "CLSHIM_RUN",
        flag: "run",
        short: None,
        verbs: &[
            "profile", "record", "capture", "show", "summary", "export", "pack", "check", "replay", "diff", "extract",
        ],
        loads_code: false,
        help: "The name of a run; processes that share one are read together. By default the MPI job's or a new one is recorded, and the latest is read",
        value: Value::Text {
            name: "NAME",
            set: |settings, text| {
                settings.run = Some(text.into());
                Ok(())
            },
        },
    },
    Setting {
        variable: "CLSHIM_CHECK",
        flag: "findings",
        short: Some('o'),
        verbs: &["check"],
        loads_code: false,
        help: "Where findings go: a file, or `stderr`. The variable turns the checks on and appends; the flag empties the file first",
        value: Value::Path {
            name: "FILE",
            set: |settings, text| value::destination(text).map(|check| settings.check = check),
            get: |settings| settings.check.as_ref().map(Destination::as_os_str),
        },
    },
    Setting {
        variable: "CLSHIM_IGNORE",
        flag: "ignore",
        short: None,
        verbs: &["check"],
        loads_code: false,
        help: "Leave out these kinds of findings, such as `leak`, with commas between",
        value: Value::List {
            name: "KINDS",
            set: |settings, text| value::problems(text).map(|kinds| settings.ignore = kinds),
        },
    },
    Setting {
        variable: "CLSHIM_BREAK",
        flag: "break",
        short: None,
        verbs: &["check"],
        loads_code: false,
        help: "Stop in the debugger at the call of each new finding. Without a debugger, that ends the program",
        value: Value::Switch(|settings| &mut settings.traps),
    },
    Setting {
        variable: "CLSHIM_LIBRARY",
        flag: "library",
        short: None,
        verbs: LOADING,
        loads_code: true,
        help: "The real OpenCL library, or `builtin` for clshim's loader. The default is the one the program would use",
        value: Value::Path {
            name: "LIBRARY",
            set: |settings, text| value::library(text).map(|library| settings.library = Some(library)),
            get: |settings| settings.library.as_deref(),
        },
    },
    Setting {
        variable: "CLSHIM_SKIP_DRIVERS",
        flag: "skip-drivers",
        short: None,
        verbs: LOADING,
        loads_code: false,
        help: "Do not load the drivers that have one of these in their file's name. Implies the built-in loader",
        value: Value::List {
            name: "NAMES",
            set: |settings, text| {
                settings.skip_drivers = picks::items(text).map(str::to_owned).collect();
                Ok(())
            },
        },
    },
    Setting {
        variable: "CLSHIM_PLATFORMS",
        flag: "platforms",
        short: None,
        verbs: OPENING,
        loads_code: false,
        help: "Only these platforms, in this order: indices, device types or parts of names. A `!` before one hides it",
        value: Value::List {
            name: "PLATFORMS",
            set: |settings, text| Picks::parse_platforms(text).map(|picks| settings.platforms = picks),
        },
    },
    Setting {
        variable: "CLSHIM_DEVICES",
        flag: "devices",
        short: None,
        verbs: OPENING,
        loads_code: false,
        help: "Only these devices, in this order: indices, types or parts of names. A `!` before one hides it",
        value: Value::List {
            name: "DEVICES",
            set: |settings, text| Picks::parse_devices(text).map(|picks| settings.devices = picks),
        },
    },
    Setting {
        variable: "CLSHIM_INJECT",
        flag: "inject",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Make calls fail or wait, as in `clCreateBuffer:error=CL_OUT_OF_RESOURCES:when=3+`. Also `delay=5ms`, `chance=10%` and `seed=7`",
        value: Value::List {
            name: "CALLS:ACTION",
            set: |settings, text| Injection::parse_all(text).map(|it| settings.experiments.injections = it),
        },
    },
    Setting {
        variable: "CLSHIM_MEMORY_LIMIT",
        flag: "memory-limit",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Fail the allocations that would take a process past this much device memory, such as `256M`",
        value: Value::Text {
            name: "SIZE",
            set: |settings, text| value::size(text).map(|it| settings.experiments.memory_limit = Some(it)),
        },
    },
    Setting {
        variable: "CLSHIM_DUMP_PROGRAMS",
        flag: "dump-programs",
        short: None,
        verbs: BUILDING,
        loads_code: false,
        help: "Write each program's source, IL, binaries, options and build logs to this folder",
        value: Value::Path {
            name: "DIR",
            set: |settings, text| {
                experiments::folder_to_write(text).map(|it| settings.experiments.dump_programs = Some(it))
            },
            get: |settings| settings.experiments.dump_programs.as_deref().map(AsRef::as_ref),
        },
    },
    Setting {
        variable: "CLSHIM_REPLACE_PROGRAMS",
        flag: "replace-programs",
        short: None,
        verbs: BUILDING,
        loads_code: true,
        help: "Use the edited files in this folder, named as `--dump-programs` names them, in place of what the program gives",
        value: Value::Path {
            name: "DIR",
            set: |settings, text| {
                experiments::folder_to_read(text).map(|it| settings.experiments.replace_programs = Some(it))
            },
            get: |settings| settings.experiments.replace_programs.as_deref().map(AsRef::as_ref),
        },
    },
    Setting {
        variable: "CLSHIM_BUILD_OPTIONS",
        flag: "build-options",
        short: None,
        verbs: BUILDING,
        loads_code: true,
        help: "Append these options to every build and compilation",
        value: Value::Options {
            name: "OPTIONS",
            set: |settings, text| {
                experiments::build_options(text).map(|it| settings.experiments.build_options = Some(it))
            },
        },
    },
    Setting {
        variable: "CLSHIM_OVERRIDE",
        flag: "override",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Give this answer to a platform or device query, as in `CL_DEVICE_TYPE=CL_DEVICE_TYPE_GPU`",
        value: Value::List {
            name: "QUERY=VALUE",
            set: |settings, text| Override::parse_all(text).map(|it| settings.experiments.overrides = it),
        },
    },
    Setting {
        variable: "CLSHIM_SYNC",
        flag: "sync",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Wait for each command as it is queued, so that a crash or a failure shows at its cause",
        value: Value::Switch(|settings| &mut settings.experiments.sync),
    },
    Setting {
        variable: "CLSHIM_IN_ORDER",
        flag: "in-order",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Make out-of-order queues run their commands in order",
        value: Value::Switch(|settings| &mut settings.experiments.in_order),
    },
    Setting {
        variable: "CLSHIM_FILL_BUFFERS",
        flag: "fill-buffers",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Fill new buffers, images, SVM and USM with this byte, such as `0xff`, to bring out reads of what nothing wrote",
        value: Value::Text {
            name: "BYTE",
            set: |settings, text| experiments::byte(text).map(|it| settings.experiments.fill_buffers = Some(it)),
        },
    },
    Setting {
        variable: "CLSHIM_DEBUG",
        flag: "debug",
        short: None,
        verbs: LAUNCHING,
        loads_code: false,
        help: "Print clshim's own reasons on standard error, such as which library it chose",
        value: Value::Switch(|settings| &mut settings.debug),
    },
];
