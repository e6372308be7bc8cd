//! Man pages, made from the same definition as `--help`.

use std::io;

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

/// A man page for the command, and one for each verb.
pub fn pages() -> Vec<(String, Vec<u8>)> {
    let mut top = crate::command().disable_help_subcommand(true);
    top.build();
    let page_of = |command: &Command| {
        // clap_mangen would run the examples together.
        let man = Man::new(command.clone().after_help(None).after_long_help(None))
            .source(concat!("clshim ", env!("CARGO_PKG_VERSION")));
        // Turns hyphenation off: an added hyphen would look like part of a flag or a variable.
        let mut page = b".nr HY 0\n.nh\n".to_vec();
        man.render(&mut page).and_then(|()| render_after_help(command, &mut page)).expect("memory can be written");
        (format!("share/man/man1/{}", man.get_filename()), page)
    };
    [&top].into_iter().chain(top.get_subcommands().filter(|verb| !verb.is_hide_set())).map(page_of).collect()
}

/// What `--help` says after the flags. A line such as `Examples:` begins a section, and indented ones stay as they are.
fn render_after_help(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let text = command.get_after_long_help().or(command.get_after_help()).map(ToString::to_string).unwrap_or_default();
    let mut roff = Roff::new();
    for (index, line) in text.lines().enumerate() {
        if let Some(heading) = line.strip_suffix(':').filter(|words| words.split(' ').count() <= 2) {
            roff.control("SH", [heading.to_uppercase().as_str()]);
            continue;
        }
        if index == 0 {
            roff.control("SH", ["NOTES"]);
        }
        match line.strip_prefix("  ") {
            Some(verbatim) => roff.control("nf", []).text([roman(verbatim)]).control("fi", []),
            None if line.is_empty() => roff.control("PP", []),
            None => roff.text([roman(line)]),
        };
    }
    roff.to_writer(page)
}
