//! Run ids, which group the recordings of several processes.

use std::env;
use std::time::{SystemTime, UNIX_EPOCH};

use super::Settings;
use crate::trace::digest;

/// For each MPI launcher, the variables that all ranks of a job share: Open MPI 4, PMIx, Hydra, PALS and Slurm. Open
/// MPI's random key comes first, because its job numbers repeat.
const JOB_VARIABLES: [&[&str]; 5] = [
    &["OMPI_MCA_orte_precondition_transports"],
    &["PMIX_NAMESPACE"],
    &["PMI_KVSNAME"],
    &["PALS_APID"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
];
const RANK_VARIABLES: [&str; 5] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];
const SIZE_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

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

/// How many ranks the MPI job has.
pub fn mpi_size() -> Option<u64> {
    SIZE_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// The id of the MPI job that this process is a rank of.
pub fn job_id() -> Option<String> {
    // A Slurm step with one task is a shell or a script, and each program that it starts is a separate run.
    let is_alone = env::var("SLURM_STEP_NUM_TASKS").ok().is_none_or(|tasks| tasks == "1");
    let known = JOB_VARIABLES.into_iter().filter(|names| !(is_alone && names[0] == "SLURM_JOB_ID"));
    let values = |names: &[&str]| names.iter().map(|name| env::var(name).ok()).collect::<Option<Vec<_>>>();
    known.filter_map(values).next().map(|values| format!("mpi-{}", short_digest(&values.join(" "))))
}

fn short_digest(text: &str) -> String {
    format!("{:012x}", digest(text.as_bytes()) >> 16)
}
