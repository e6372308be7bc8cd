//! What a comparison of two runs says if it has found no difference.

use super::sources::SourceDifferences;
use crate::display::units::counted;
use crate::replay::ending::Ending;

/// What was compared, and what was not, in all processes.
#[derive(Default)]
pub struct Tally {
    pub calls: u64,
    /// Launches whose outputs were compared.
    pub outputs: u64,
    pub reads: u64,
    /// What commands left in memory that the host shares.
    pub shared: u64,
    /// Writes whose source an unfinished read was still filling, in either run.
    pub unseen_writes: u64,
    /// Reads and other results whose bytes one run lacks, or both.
    pub unseen_results: u64,
    /// Why the runs cannot be said to agree, although no difference was found.
    pub doubts: Vec<String>,
}

impl Tally {
    /// For runs in which no call and no data was found to differ.
    pub fn ending(self, sources: SourceDifferences, has_data: bool) -> Ending {
        // Without data, nothing shows that edited code gives the same results.
        let agrees = self.doubts.is_empty() && (has_data || sources.edited == 0);
        let verdict = match (agrees, sources.is_empty()) {
            (true, true) => "the runs agree",
            (true, false) => "otherwise the runs agree",
            (false, _) => "the results may differ",
        };
        let (mut lines, calls) = (sources.lines(), counted(self.calls, "call"));
        lines.push(match has_data {
            true if agrees && self.outputs + self.reads + self.shared == 0 => {
                format!("{verdict} in their calls and inputs: {calls} were compared, but no result")
            }
            true => format!("{verdict}: {calls} were compared"),
            false => format!("{verdict}: {calls} were compared, but not their data, which only a capture has"),
        });
        lines.extend(self.doubts.iter().map(|doubt| format!("  {doubt}")));
        let part = |count, before: &str, noun, after: &str| {
            (count > 0).then(|| format!("{before}{}{after}", counted(count, noun)))
        };
        let outputs = part(self.outputs, ", the outputs of ", "launch", "").unwrap_or_default();
        let shared = part(self.shared, ", ", "result", " in memory that the host shares").unwrap_or_default();
        let reads = counted(self.reads, "read");
        lines.extend(has_data.then(|| {
            format!("  checked: every status, the program's inputs{outputs}{shared} and the bytes of {reads}")
        }));
        let pending = " from memory that an unfinished read was filling";
        lines.extend(part(self.unseen_writes, "  not compared: the data of ", "write", pending));
        let lacking = " whose bytes at least one capture lacks";
        lines.extend(part(self.unseen_results, "  not compared: ", "result", lacking).filter(|_| has_data));
        Ending { status: if agrees { Ending::AGREES } else { Ending::DIFFERS }, lines }
    }
}
