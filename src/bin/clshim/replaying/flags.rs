//! The flags of every verb that replays a capture.

use OpenCL::analysis::parse_type;
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::reading;
use crate::recording::DEFAULT_CAPTURE_FOLDER;
use crate::replay::values::{Rules, Tolerance};

pub const CHECK: &str = "check";
pub const NO_VERIFY: &str = "no-verify";

/// A verb that replays a capture.
pub fn verb(name: &'static str) -> Command {
    let capture = |path: Arg| {
        path.value_name("CAPTURE").default_value(DEFAULT_CAPTURE_FOLDER).help("A capture's folder, or a pack of it")
    };
    reading::verb(name).mut_arg(reading::RECORDING, capture).args(comparing())
}

/// The flags that say how a replay is compared with its capture.
pub fn comparing() -> impl Iterator<Item = Arg> {
    let help = "Give the answer even if the replay differs from the capture, as it does when results depend on a race";
    rule_flags().into_iter().chain([Arg::new(NO_VERIFY).long(NO_VERIFY).action(ArgAction::SetTrue).help(help)])
}

pub fn device() -> Arg {
    let help = "The device to replay on, by index, type or part of its name or its platform's. The default is the captured device";
    Arg::new("device").long("device").value_name("DEVICE").help(help)
}

fn rule_flags() -> [Arg; 4] {
    let bound = |text: &str| {
        text.trim().parse().ok().filter(|it: &f64| *it >= 0.0).ok_or("expected a number that is not negative")
    };
    let named = |text: &str| {
        let pair = text.split_once('=').map(|(name, meant)| (name.trim().to_owned(), meant.trim().to_owned()));
        pair.filter(|(_, meant)| parse_type(meant).is_some())
            .ok_or("expected a name and one of OpenCL C's number types, as in real=float or pixel=uchar4")
    };
    let flag = |name, value| Arg::new(name).long(name).value_name(value);
    [
        flag("absolute", "X").value_parser(bound).help("Floating-point numbers agree if they are at most X apart"),
        flag("relative", "X")
            .value_parser(bound)
            .help("Floating-point numbers agree if they differ by at most X times the larger one"),
        flag("ulps", "N")
            .value_parser(|text: &str| text.trim().parse::<u64>())
            .help("Floating-point numbers agree if they are at most N units in the last place apart"),
        flag("type", "NAME=TYPE")
            .value_parser(named)
            .value_delimiter(',')
            .action(ArgAction::Append)
            .help("The number type behind a kernel's typedef, as in real=float. The name `*` means every unknown type"),
    ]
}

pub fn rules(matches: &ArgMatches) -> Rules {
    let [absolute, relative] = ["absolute", "relative"].map(|name| matches.get_one::<f64>(name).copied());
    let ulps = matches.get_one::<u64>("ulps").copied();
    let tolerance = (absolute.or(relative).is_some() || ulps.is_some()).then(|| Tolerance {
        absolute: absolute.unwrap_or(0.0),
        relative: relative.unwrap_or(0.0),
        ulps: ulps.unwrap_or(0),
    });
    Rules { tolerance, types: matches.get_many("type").into_iter().flatten().cloned().collect() }
}
