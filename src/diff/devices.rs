//! Replays on two devices in step. Each side leaves a launch's outputs in its folder, and waits until they are compared.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout};

use OpenCL::trace::note::BLOCK;
use serde::{Deserialize, Serialize};

use crate::display::printable::plain;
use crate::display::units::counted;
use crate::replay::ending::{Ending, Stop};
use crate::replay::player::inspector::{Inspector, Launch};
use crate::replay::values::{Difference, Element, Rules};

const INDEX: &str = "index";
/// Tells a side's own lines from what kernels and drivers print.
const READY: &[u8] = b"\x01clshim: the outputs are ready\n";

/// The outputs of one launch. Each one's bytes are in a file that has its index for a name.
#[derive(Serialize, Deserialize)]
struct LaunchOutputs {
    title: String,
    line: String,
    outputs: Vec<Output>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    title: String,
    type_name: String,
    element: Option<Element>,
    len: u64,
}

/// The inspector in each replay's process.
pub struct Side {
    pub folder: PathBuf,
    /// The two pipes to its [`Peer`].
    pub from_peer: Box<dyn Read>,
    pub to_peer: Box<dyn Write>,
}

impl Inspector for Side {
    fn after(&mut self, launch: &Launch<'_>) -> Result<(), Stop> {
        let failed = |error: io::Error| format!("cannot pass on the outputs in {}: {error}", self.folder.display());
        let mut outputs = Vec::new();
        for operand in launch.operands.iter().filter(|operand| operand.is_output) {
            let mut bytes = launch.read(&operand.storage)?;
            launch.addresses.restore(&mut bytes);
            fs::write(self.folder.join(outputs.len().to_string()), &bytes).map_err(failed)?;
            let (title, type_name) = (operand.title.clone(), operand.type_name.clone());
            outputs.push(Output { title, type_name, element: operand.element, len: bytes.len() as u64 });
        }
        let described = LaunchOutputs { title: launch.captured.title(), line: launch.captured.line(), outputs };
        let text = serde_json::to_vec(&described).map_err(io::Error::from);
        text.and_then(|text| fs::write(self.folder.join(INDEX), text)).map_err(failed)?;
        let mut wants_more = [0];
        self.to_peer.write_all(READY).and_then(|()| self.from_peer.read_exact(&mut wants_more)).map_err(failed)?;
        if wants_more == [1] { Ok(()) } else { Err(Stop::Answered(self.end(&launch.devices, false))) }
    }

    fn end(&mut self, devices: &str, missed: bool) -> Ending {
        Ending { status: if missed { Ending::REFUSED } else { Ending::AGREES }, lines: vec![format!("  {devices}")] }
    }
}

/// One of the two replays, whose inspector is a [`Side`].
pub struct Peer {
    folder: PathBuf,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Peer {
    /// The child's input and output must be piped. `folder` is that of its side.
    pub fn new(child: &mut Child, folder: PathBuf) -> Self {
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("they are piped");
        Self { folder, input, output: BufReader::new(output) }
    }

    /// Waits for a launch's outputs. Gives `None` once the replay has ended.
    fn next_outputs(&mut self) -> Option<LaunchOutputs> {
        self.output.by_ref().split(b'\n').map_while(Result::ok).find(|line| line.ends_with(READY.trim_ascii_end()))?;
        serde_json::from_slice(&fs::read(self.folder.join(INDEX)).ok()?).ok()
    }
}

/// `devices` are the words by which the user chose them. `finish` waits for the replay with this index to end.
pub fn compare(
    mut peers: [Peer; 2],
    devices: [&String; 2],
    rules: &Rules,
    mut finish: impl FnMut(usize) -> Result<Ending, String>,
) -> Result<Ending, String> {
    let sides = devices.map(|device| format!("on {}", plain(device)));
    let mut launches = 0;
    let (status, mut lines, has_ended) = loop {
        let ready = peers.each_mut().map(Peer::next_outputs);
        let [Some(first), Some(_)] = &ready else {
            let agreement = format!("the outputs of {} agree", counted(launches, "launch"));
            break (Ending::AGREES, vec![agreement], ready.map(|launch_outputs| launch_outputs.is_none()));
        };
        let lines = differences(&peers, &first.outputs, rules, [&sides[0], &sides[1]])
            .map_err(|error| format!("cannot compare: {error}"))?;
        // If a side has died, the next wait says so.
        peers.iter_mut().for_each(|peer| _ = peer.input.write_all(&[lines.is_empty().into()]));
        if !lines.is_empty() {
            // A side may run on to compare itself with the capture, and its kernels may print.
            peers.iter_mut().for_each(|peer| _ = peer.next_outputs());
            let head = vec![format!("{} is the first whose outputs differ", first.title), first.line.clone()];
            break (Ending::DIFFERS, [head, lines].concat(), [true; 2]);
        }
        launches += 1;
    };

    let mut titles = Vec::new();
    for index in (0..2).filter(|&index| has_ended[index]) {
        let ending = finish(index)?;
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
        let advice = "`clshim doctor` gives each a number, as in 1:0";
        lines.push(format!("  both --device values may have chosen the same device; {advice}"));
    }
    Ok(Ending { status, lines })
}

fn differences(peers: &[Peer; 2], outputs: &[Output], rules: &Rules, sides: [&str; 2]) -> io::Result<Vec<String>> {
    let (mut lines, mut unknown) = (Vec::new(), BTreeSet::new());
    for (index, output) in outputs.iter().enumerate() {
        let [first, second] = peers.each_ref().map(|peer| File::open(peer.folder.join(index.to_string())));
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
    for name in unknown {
        lines.push(format!("  the type is not known, so bytes were compared; name it, as in --type '{name}=float'"));
    }
    Ok(lines)
}
