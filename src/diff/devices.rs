//! Replays on two devices in step. Each side leaves a launch's outputs in its folder, and waits until they are compared.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use OpenCL::trace::note::BLOCK;
use serde::{Deserialize, Serialize};

use crate::display::printable::plain;
use crate::display::units::counted;
use crate::recording::Recording;
use crate::replay::Ending;
use crate::replay::captured_call::CapturedCall;
use crate::replay::player::{self, Inspector, Launch, Stop};
use crate::replay::values::{Difference, Element, Rules};

const INDEX: &str = "index";

/// The outputs of one launch. Each one's bytes are in a file that has its index for a name.
#[derive(Serialize, Deserialize)]
struct LaunchOutputs {
    title: String,
    line: String,
    devices: String,
    outputs: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    title: String,
    type_name: String,
    element: Option<Element>,
    len: u64,
}

pub struct Side {
    folder: PathBuf,
    /// Says that outputs are ready, waits until they are compared, and gives whether more are wanted.
    hand_over: fn() -> io::Result<bool>,
    blocked: u64,
}

impl Side {
    pub fn new(folder: PathBuf, hand_over: fn() -> io::Result<bool>) -> Self {
        Self { folder, hand_over, blocked: 0 }
    }

    fn answer(&self, devices: &str, status: u8) -> Ending {
        Ending {
            status,
            lines: [format!("  {devices}")].into_iter().chain(player::unseen_launches(self.blocked)).collect(),
        }
    }
}

impl Inspector for Side {
    fn wants(&mut self, _: &CapturedCall, is_blocked: bool) -> Result<bool, Stop> {
        self.blocked += u64::from(is_blocked);
        Ok(!is_blocked)
    }

    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let failed = |error: io::Error| format!("cannot pass on the outputs in {}: {error}", self.folder.display());
        let mut outputs = Vec::new();
        for operand in launch.operands.iter().filter(|operand| operand.is_output) {
            let bytes = launch.read_as_captured(&operand.storage)?;
            fs::write(self.folder.join(outputs.len().to_string()), &bytes).map_err(failed)?;
            let (title, type_name) = (operand.title.clone(), operand.type_name.clone());
            outputs.push(Output { title, type_name, element: operand.element, len: bytes.len() as u64 });
        }
        let launch_outputs = LaunchOutputs {
            title: launch.captured.title(),
            line: launch.captured.line(),
            devices: launch.device_titles(),
            outputs,
        };
        let written = serde_json::to_vec(&launch_outputs)
            .map_err(io::Error::from)
            .and_then(|it| fs::write(self.folder.join(INDEX), it));
        let wants_more = written.and_then(|()| (self.hand_over)()).map_err(failed)?;
        if wants_more { Ok(()) } else { Err(Stop::Answered(self.answer(&launch_outputs.devices, Ending::AGREES))) }
    }

    fn end(&mut self, devices: &str) -> Ending {
        self.answer(devices, if self.blocked > 0 { Ending::REFUSED } else { Ending::AGREES })
    }
}

/// One of the two replays, whose inspector is a [`Side`].
pub trait Peer {
    /// The one that its side was given.
    fn folder(&self) -> &Path;
    /// Waits until it has left a launch's outputs in its folder. Gives `false` once the replay has ended.
    fn wait_for_outputs(&mut self) -> bool;
    fn resume(&mut self, wants_more: bool);
    fn finish(&mut self, recording: &mut Recording) -> Result<Ending, String>;
}

fn next_outputs(peer: &mut impl Peer) -> Option<LaunchOutputs> {
    let index = peer.wait_for_outputs().then(|| fs::read(peer.folder().join(INDEX)))?;
    serde_json::from_slice(&index.ok()?).ok()
}

/// `devices` are the words by which the user chose them.
pub fn compare(
    recording: &mut Recording,
    mut peers: [impl Peer; 2],
    devices: [&String; 2],
    rules: &Rules,
) -> Result<Ending, String> {
    let sides = devices.map(|device| format!("on {}", plain(device)));
    let mut launches = 0;
    let (status, mut lines, has_ended) = loop {
        let ready = peers.each_mut().map(next_outputs);
        let [Some(first), Some(_)] = &ready else {
            let agreement = format!("the outputs of {} agree", counted(launches, "launch"));
            break (Ending::AGREES, vec![agreement], ready.map(|launch_outputs| launch_outputs.is_none()));
        };
        let lines = differences(&peers, first, rules, [&sides[0], &sides[1]])
            .map_err(|error| format!("cannot compare: {error}"))?;
        if !lines.is_empty() {
            peers.iter_mut().for_each(|peer| peer.resume(false));
            // A side may run on to compare itself with the capture, and its kernels may print.
            peers.iter_mut().for_each(|peer| _ = peer.wait_for_outputs());
            let head = vec![format!("{} is the first whose outputs differ", first.title), first.line.clone()];
            break (Ending::DIFFERS, [head, lines].concat(), [true; 2]);
        }
        launches += 1;
        peers.iter_mut().for_each(|peer| peer.resume(true));
    };

    let mut titles = Vec::new();
    for index in (0..2).filter(|&index| has_ended[index]) {
        let ending = peers[index].finish(recording)?;
        if ending.status != Ending::AGREES {
            let so_far =
                if status == Ending::AGREES && launches > 0 { format!("{}, and ", lines[0]) } else { "".into() };
            let head = format!("{so_far}{} the replay stops:", sides[index]);
            return Ok(Ending { lines: [head].into_iter().chain(ending.lines).collect(), ..ending });
        }
        let Some((title, remarks)) = ending.lines.split_first() else { continue };
        lines.push(format!("  {} is {}", plain(devices[index]), title.trim_start()));
        lines.extend(remarks.iter().map(|remark| format!("  {remark}")));
        titles.push(title.clone());
    }
    let is_by_name = devices[0] != devices[1] && devices.iter().any(|word| word.contains(char::is_alphabetic));
    if is_by_name && matches!(&titles[..], [first, second] if first == second) {
        lines.push(
            "  both --device values may have chosen the same device; `clshim doctor` gives each a number, as in 1:0"
                .into(),
        );
    }
    Ok(Ending { status, lines })
}

fn differences(
    peers: &[impl Peer; 2],
    launch_outputs: &LaunchOutputs,
    rules: &Rules,
    sides: [&str; 2],
) -> io::Result<Vec<String>> {
    let (mut lines, mut unknown) = (Vec::new(), BTreeSet::new());
    for (index, output) in launch_outputs.outputs.iter().enumerate() {
        let [first, second] = peers.each_ref().map(|peer| File::open(peer.folder().join(index.to_string())));
        let (mut files, mut difference) = ([first?, second?], Difference::new(output.element, rules));
        for offset in (0..output.len as usize).step_by(BLOCK) {
            let mut parts = [0; 2].map(|_| vec![0; BLOCK.min(output.len as usize - offset)]);
            files.iter_mut().zip(&mut parts).try_for_each(|(file, part)| file.read_exact(part))?;
            difference.add(offset, &parts[0], &parts[1]);
        }
        if difference.count > 0 {
            lines.push(format!("  {}:", output.title));
            lines.extend(difference.lines(output.len, sides).into_iter().map(|line| format!("  {line}")));
            let name = Some(output.type_name.trim_end_matches('*')).filter(|name| !name.is_empty()).unwrap_or("*");
            unknown.extend(output.element.is_none().then(|| plain(name)));
        }
    }
    lines.extend(
        unknown.iter().map(|name| {
            format!("  the type is not known, so bytes were compared; name it, as in --type '{name}=float'")
        }),
    );
    Ok(lines)
}
