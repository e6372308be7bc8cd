//! The report as text.

use OpenCL::diagnostics::escape_controls;

use super::findings::{Platform, Registration, Report, devices};

pub fn render(report: &Report) -> String {
    let loaders = report.loaders.iter().map(|loader| match (&loader.unusable, loader.used) {
        (Some(reason), _) => format!("{}: {reason}", loader.path),
        (None, true) => format!("{}: in use", loader.path),
        (None, false) => loader.path.clone(),
    });
    let drivers = report.drivers.iter().flat_map(|driver| {
        let heading = registration(&driver.registration)
            + if driver.skipped { ", skipped because of CLSHIM_SKIP_DRIVERS" } else { "" };
        [heading].into_iter().chain(platforms(&driver.platforms, false).map(|line| format!("  {line}")))
    });
    let problems = report
        .problems
        .iter()
        .flat_map(|problem| [format!("{}: {}", problem.subject, problem.message), format!("  {}", problem.advice)]);
    let clang = report
        .clang
        .path
        .as_ref()
        .zip(report.clang.version)
        .map(|(path, version)| format!("{path}: version {version}"));
    let sections: [(&str, Vec<String>); 7] = [
        ("Loaders", loaders.collect()),
        ("Variables", report.variables.iter().map(|(name, text)| format!("{name}={text}")).collect()),
        ("Drivers, each tested alone", drivers.collect()),
        ("Layers", report.layers.iter().map(registration).collect()),
        ("Platforms and devices that programs see", platforms(&report.platforms, true).collect()),
        ("Clang", clang.into_iter().chain(report.clang.unusable.clone()).collect()),
        ("Problems", problems.collect()),
    ];

    let mut text = String::new();
    for (heading, lines) in sections {
        text += heading;
        text += if lines.is_empty() { ": none\n" } else { "\n" };
        text.extend(lines.iter().map(|line| format!("  {}\n", escape_controls(line))));
        text += "\n";
    }
    text + &match devices(&report.platforms).filter(|device| device.works && !device.hidden).count() {
        0 => "No working device is available to programs.\n".to_owned(),
        1 => "1 device works.\n".to_owned(),
        count => format!("{count} devices work.\n"),
    }
}

fn registration(Registration { source, library }: &Registration) -> String {
    match library {
        // A value in the registry is named after its library.
        Some(library) if source.ends_with(&format!("\\{library}")) => source.clone(),
        _ => format!("{source}: {}", library.as_deref().unwrap_or("no library")),
    }
}

/// The numbers are those that `CLSHIM_PLATFORMS` and `CLSHIM_DEVICES` take.
fn platforms(platforms: &[Platform], numbered: bool) -> impl Iterator<Item = String> {
    platforms.iter().enumerate().flat_map(move |(at, platform)| {
        let number = move |text: String| if numbered { text } else { String::new() };
        let devices = platform.devices.iter().enumerate().map(move |(index, device)| {
            let verdict = match &device.fault {
                Some(fault) => &fault.message,
                None if device.works => "works",
                None => "not tested",
            };
            let hidden = if device.hidden { ", but CLSHIM_PLATFORMS or CLSHIM_DEVICES hides it" } else { "" };
            format!("  {}{} ({}): {verdict}{hidden}", number(format!("{at}:{index} ")), device.name, device.r#type)
        });
        [format!("{}{} ({})", number(format!("{at} ")), platform.name, platform.version.trim())]
            .into_iter()
            .chain(devices)
    })
}
