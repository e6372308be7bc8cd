//! Which processes' recordings belong together.

use std::env;
use std::time::{SystemTime, UNIX_EPOCH};

use super::Settings;
use crate::trace::digest;

/// Sets of variables that all the ranks of one MPI job share, by launcher: Open MPI 4, PMIx, Hydra, PALS,
/// Slurm. Open MPI's random key comes first, because its job numbers repeat.
const JOB_VARIABLES: [&[&str]; 5] = [
    &["OMPI_MCA_orte_precondition_transports"],
    &["PMIX_NAMESPACE"],
    &["PMI_KVSNAME"],
    &["PALS_APID"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
];
const RANK_VARIABLES: [&str; 5] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];

/// The id that the settings give, else the MPI job's, else a new one.
pub fn run_id(settings: &Settings) -> String {
    settings.run.clone().or_else(job_id).unwrap_or_else(|| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        short_digest(&format!("{now:?} {}", std::process::id()))
    })
}

pub fn mpi_rank() -> Option<u64> {
    RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

fn job_id() -> Option<String> {
    let values = |names: &[&str]| names.iter().map(|name| env::var(name).ok()).collect::<Option<Vec<_>>>();
    JOB_VARIABLES.into_iter().find_map(values).map(|values| format!("mpi-{}", short_digest(&values.join(" "))))
}

fn short_digest(text: &str) -> String {
    format!("{:012x}", digest(text.as_bytes()) >> 16)
}
