//! Finds GPUs that no OpenCL driver provides. This works only on Linux, through `/sys`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use super::advice::mention_hidden_drivers;
use super::findings::{Device, Kind, Problem};

/// Each vendor's PCI id, which is also its OpenCL vendor id, its name, and the driver to install.
const VENDORS: [(u32, &str, &str); 3] = [
    (0x10DE, "NVIDIA", "NVIDIA's driver with its OpenCL part (Debian: nvidia-opencl-icd)"),
    (0x1002, "AMD", "ROCm's OpenCL runtime, or Mesa's (Debian: mesa-opencl-icd)"),
    (0x8086, "Intel", "Intel's compute runtime (Debian: intel-opencl-icd)"),
];

const DISPLAY_CLASS: u32 = 0x03;

pub fn unused_gpus(offered: &[&Device]) -> Vec<Problem> {
    unused_gpus_under(Path::new("/"), offered)
}

fn unused_gpus_under(root: &Path, offered: &[&Device]) -> Vec<Problem> {
    let listing = fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    let mut problems: Vec<_> = listing.filter_map(|card| unused_gpu(root, &card.path(), offered)).collect();
    problems.sort_by(|a, b| a.subject.cmp(&b.subject));
    problems
}

fn unused_gpu(root: &Path, card: &Path, offered: &[&Device]) -> Option<Problem> {
    let number =
        |name| u32::from_str_radix(fs::read_to_string(card.join(name)).ok()?.trim().strip_prefix("0x")?, 16).ok();
    let vendor = number("vendor").filter(|_| number("class").is_some_and(|class| class >> 16 == DISPLAY_CLASS))?;
    let (_, vendor_name, package) = VENDORS.iter().find(|(id, ..)| *id == vendor)?;
    if offered.iter().any(|device| device.vendor_id == vendor && device.r#type == "gpu") {
        return None;
    }
    let nodes = fs::read_dir(card.join("drm")).into_iter().flatten().flatten().map(|node| node.file_name());
    let mut render_nodes = nodes.filter(|name| name.as_encoded_bytes().starts_with(b"renderD"));
    let node = render_nodes.next().map(|name| root.join("dev/dri").join(name));
    let obstacle = node.as_ref().and_then(|node| Some((node.display(), File::open(node).err()?.kind())));
    let advice = match obstacle {
        _ if !card.join("driver").exists() => format!("No kernel driver is bound to the GPU. Install {package}."),
        Some((node, ErrorKind::PermissionDenied)) => format!("Join the group that owns {node}, and log in again."),
        Some((node, ErrorKind::NotFound)) => format!("{node} is missing. In a container, pass the device in."),
        _ => mention_hidden_drivers(&format!("Install {package}.")),
    };
    let subject = format!("PCI {}", card.file_name()?.display());
    Some(Problem {
        kind: Kind::IdleGpu,
        subject,
        message: format!("no OpenCL driver provides this {vendor_name} GPU"),
        advice,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_named_unless_a_driver_offers_it() {
        let root = tempfile::tempdir().unwrap();
        let cards = [
            ("1", "0x10de", "0x030200", ""),
            ("2", "0x8086", "0x030000", "drm/renderD128"),
            ("3", "0x1002", "0x030000", "drm/renderD129"),
            ("4", "0x8086", "0x020000", ""),
        ];
        for (name, vendor, class, node) in cards {
            let card = root.path().join("sys/bus/pci/devices").join(name);
            fs::create_dir_all(card.join(node)).unwrap();
            fs::write(card.join("vendor"), format!("{vendor}\n")).unwrap();
            fs::write(card.join("class"), format!("{class}\n")).unwrap();
            if !node.is_empty() {
                fs::create_dir(card.join("driver")).unwrap();
            }
        }
        let device = |kind: &str, vendor_id| Device {
            name: String::new(),
            r#type: kind.into(),
            vendor_id,
            hidden: false,
            works: true,
            fault: None,
        };

        let problems = unused_gpus_under(root.path(), &[&device("cpu", 0x8086), &device("gpu", 0x1002)]);
        let [nvidia, intel] = &problems[..] else { panic!("{} problems", problems.len()) };
        assert!(nvidia.message.contains("NVIDIA") && nvidia.advice.starts_with("No kernel driver"));
        assert!(intel.subject == "PCI 2" && intel.advice.contains("renderD128 is missing"));
    }
}
