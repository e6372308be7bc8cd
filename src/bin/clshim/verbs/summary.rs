//! `clshim summary`: where a recording's time went, or what changed between two.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::report::{Summarized, changes, csv, json, text};
use crate::{Failure, flags, outputs, reading};

const AFTER: &str = "AFTER";

const EXAMPLES: &str = "\
Examples:
  clshim summary
  clshim summary run --from 2s --to 3s --all
  clshim summary run.clpack --format json
  clshim summary before after         Show what got slower or faster
  clshim summary --before-run NAME    Compare two runs in one folder";

pub fn command() -> Command {
    let after =
        Arg::new(AFTER).help("A later recording, to compare with the first").value_parser(value_parser!(PathBuf));
    reading::verb("summary")
        .about("Show where a recording's time went, or compare the times of two recordings")
        .after_help(EXAMPLES)
        .args([after, reading::before_run()])
        .args(Style::flags())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (selection, style) = (reading::selection(matches, &flags::settings(matches)?)?, Style::of(matches));
    let mut recordings = match reading::open_pair(matches, matches.get_one(AFTER), &selection)? {
        Some(pair) => pair.into(),
        None => vec![reading::open(reading::path(matches), selection)?],
    };
    let summaries: Vec<_> = recordings.iter_mut().map(Summarized::read).collect();
    let output = match &summaries[..] {
        [before, after] => style.comparison(before, after),
        _ => style.summary(&summaries[0]),
    };
    outputs::print(output)?;
    Ok(reading::conclude(&recordings))
}

/// How a summary is written.
pub struct Style {
    format: String,
    /// The most rows of a table in text.
    rows: usize,
}

impl Style {
    const ROWS: usize = 10;

    pub fn flags() -> [Arg; 2] {
        let all = Arg::new("all").long("all").action(ArgAction::SetTrue);
        [
            flags::format(["text", "csv", "json"]).help("The format of the summary"),
            all.help("Show every row, and do not shorten names. CSV and JSON are always complete"),
        ]
    }

    pub fn of(matches: &ArgMatches) -> Self {
        let format = matches.get_one::<String>("format").expect("it has a default").to_lowercase();
        Self { format, rows: if matches.get_flag("all") { usize::MAX } else { Self::ROWS } }
    }

    pub fn is_json(&self) -> bool {
        self.format == "json"
    }

    pub fn summary(&self, summary: &Summarized) -> String {
        match self.format.as_str() {
            "json" => json::pretty(&json::Summary::new(summary)),
            "csv" => csv::summary(summary),
            _ => text::summary(summary, self.rows),
        }
    }

    fn comparison(&self, before: &Summarized, after: &Summarized) -> String {
        match self.format.as_str() {
            "json" => changes::json(before, after),
            "csv" => changes::csv(before, after),
            _ => changes::text(before, after, self.rows),
        }
    }
}
