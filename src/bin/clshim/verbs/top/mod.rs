//! `clshim top`: shows what a running program has done in the last seconds, and what it waits for.

mod output;
mod program;
mod screen;
mod stream;
mod view;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use OpenCL::config;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::launcher::{self, PROGRAM};
use crate::live::{Monitor, Order};
use crate::reading::{self, RECORDING};
use crate::recording::Selection;
use crate::{Failure, flags};

const EXAMPLES: &str = "\
Examples:
  clshim top -- ./app              Start a program and watch it
  clshim top run                   Watch a recording that is being written
  clshim top run --once            Print one screen, for example to see why a program hangs
  clshim top run --format jsonl --last 1min --interval 10s

On a terminal, s changes the order, Tab enlarges one part, p pauses, and q quits. A program that top has started ends with q, \
and its output is printed when the screen closes.";

/// How the snapshots are shown.
#[derive(Clone, Copy)]
struct Style {
    is_once: bool,
    is_json: bool,
    order: Order,
    interval: Duration,
    /// The window's length, in nanoseconds.
    window: u64,
}

pub fn command() -> Command {
    let time = |name, default| flags::option(name, "TIME").default_value(default).value_parser(at_least_10_ms);
    let own = [
        time("last", "10s").help("Sum up this much of the latest time, such as 2s or 5min"),
        time("interval", "1s").help("Show new figures this often"),
        Arg::new("once")
            .long("once")
            .action(ArgAction::SetTrue)
            .help("Print one screen and exit. With a program, print it when that ends"),
        flags::format(["text", "jsonl"]).help("With `jsonl`, print one JSON object for each interval"),
        flags::option("sort", "ORDER")
            .value_parser(Order::NAMES)
            .default_value(Order::NAMES[0])
            .help("The order of the tables"),
        launcher::program().last(true).conflicts_with_all([RECORDING, "process", "rank"]),
    ];
    reading::verb("top")
        .about("Watch a running program: its kernels, transfers and queues, and why it hangs")
        .override_usage("clshim top [OPTIONS] [RECORDING]\n       clshim top [OPTIONS] -- <PROGRAM>...")
        .args(own)
        .after_help(EXAMPLES)
}

fn at_least_10_ms(text: &str) -> Result<u64, String> {
    const DAY: u64 = 86_400_000_000_000;
    let time = config::duration(text)?;
    (10_000_000..=DAY).contains(&time).then_some(time).ok_or_else(|| "expected a time from 10ms to 24h".into())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let word = |name| matches.get_one::<String>(name).expect("it has a default");
    let time = |name| *matches.get_one::<u64>(name).expect("it has a default");
    let style = Style {
        is_once: matches.get_flag("once"),
        is_json: word("format").eq_ignore_ascii_case("jsonl"),
        order: Order::ALL.into_iter().find(|order| order.name() == word("sort")).expect("clap knows only these"),
        interval: Duration::from_nanos(time("interval")),
        window: time("last"),
    };
    if matches.contains_id(PROGRAM) {
        return program::watch(matches, style);
    }
    if let Some((setting, _)) = flags::given(matches).find(|(setting, _)| setting.flag != "run") {
        return Err(format!("--{} applies only to a program that top starts, after --", setting.flag).into());
    }
    let selection = Selection { last: None, ..reading::selection(matches, &flags::settings(matches)?)? };
    let follower = reading::follow(reading::path(matches), selection, !style.is_once).map_err(|problem| {
        let is_named = matches.value_source(RECORDING) != Some(ValueSource::DefaultValue);
        let advice =
            (is_named && !reading::path(matches).is_dir()).then(|| "to start a program, put -- before it".into());
        Failure::from([problem].into_iter().chain(advice).collect::<Vec<_>>())
    })?;
    let mut monitor = Monitor::new(follower, style.window);
    match style.has_screen() {
        true => _ = view::show(&mut monitor, style, None)?,
        false => stream::print(&mut monitor, style, &|monitor| style.is_once || monitor.follower.is_over())?,
    }
    Ok(if monitor.follower.recording.is_intact() {
        ExitCode::SUCCESS
    } else {
        reading::conclude(&[monitor.follower.recording])
    })
}

impl Style {
    fn has_screen(self) -> bool {
        let is_dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
        !self.is_once && !self.is_json && io::stdout().is_terminal() && !is_dumb
    }
}
