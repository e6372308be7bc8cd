//! Shell completions, made from the same definition as `--help`.

use OpenCL::analysis::check::Problem;
use OpenCL::config::{CLASSES, DEVICE_TYPES, SETTINGS, Value};
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, Command, ValueHint};
use clap_complete::Shell;

/// The start of the block in clap_complete's PowerShell script that `program.ps1` wraps.
const REGISTRATION: &str = "Register-ArgumentCompleter -Native -CommandName 'clshim' -ScriptBlock";

/// Each shell's script, with its path below the prefix. The templates add completion of the program after `--`.
pub fn scripts() -> Vec<(String, Vec<u8>)> {
    let places = [
        (Shell::Bash, "share/bash-completion/completions/clshim", include_str!("templates/program.bash")),
        (Shell::Zsh, "share/zsh/site-functions/_clshim", ""),
        (Shell::Fish, "share/fish/vendor_completions.d/clshim.fish", include_str!("templates/program.fish")),
        (Shell::PowerShell, "share/clshim/completions.ps1", include_str!("templates/program.ps1")),
    ];
    let script_for = |(shell, place, ours): (Shell, &str, &str)| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut for_completion(&crate::command()), "clshim", &mut script);
        let script = String::from_utf8_lossy(&script).replace(REGISTRATION, "$global:ClshimOwnWords =");
        (place.to_owned(), (script + ours).into())
    };
    places.map(script_for).into()
}

/// The command without its hidden flags and verbs, which clap_complete would offer too.
fn for_completion(command: &Command) -> Command {
    let verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version().map(|_| env!("CARGO_PKG_VERSION")))
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()).map(with_hints))
        .groups(command.get_groups())
        .subcommands(verbs.map(for_completion))
}

fn with_hints(flag: &Arg) -> Arg {
    let name = flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let setting = SETTINGS.iter().find(|setting| flag.get_id() == setting.variable);
    let words: Vec<_> = match (setting.map(|setting| &setting.value), name) {
        // A switch takes a value only after `=`, never in the next word.
        (Some(Value::Switch(_) | Value::Rate(_)), _) => {
            let bare = Arg::new(flag.get_id().clone()).long(flag.get_long().unwrap_or_default().to_owned());
            return bare.help(flag.get_help().cloned().unwrap_or_default()).action(ArgAction::SetTrue);
        }
        (Some(Value::Choice(words, _)), _) => words.to_vec(),
        (_, "CALLS") => CLASSES.iter().map(|(_, name, _)| *name).collect(),
        (_, "KINDS") => Problem::ALL.iter().map(|problem| problem.name()).collect(),
        (_, "DEVICE" | "DEVICES" | "PLATFORMS") => DEVICE_TYPES.iter().map(|(name, _)| *name).collect(),
        _ => Vec::new(),
    };
    let hinted = match name {
        _ if flag.is_trailing_var_arg_set() => return flag.clone().value_hint(ValueHint::CommandWithArguments),
        _ if flag.is_positional() => return flag.clone().value_hint(ValueHint::AnyPath),
        "" => return flag.clone(),
        _ if !words.is_empty() => flag.clone().value_parser(PossibleValuesParser::new(words)),
        "DIR" => flag.clone().value_hint(ValueHint::DirPath),
        "FILE" | "LIBRARY" => flag.clone().value_hint(ValueHint::FilePath),
        _ => flag.clone().value_hint(ValueHint::Other),
    };
    // In zsh's script, what follows a colon would run as a command.
    hinted.value_names([name.replace(':', " ")])
}
