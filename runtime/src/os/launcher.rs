//! Where this process stands in a parallel job.

#[derive(Clone, Copy, Default)]
pub struct RankInJob {
    pub index: u32,
    /// 0 if the launcher does not say.
    pub size: u32,
}

/// The variables for the rank and the size, the most specific launcher's first.
const VARIABLES: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("PALS_RANKID", "PALS_NRANKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
    ("PMIX_RANK", "PMIX_SIZE"),
];

/// What the launcher says. Without one, the job has one rank.
pub fn from_environment() -> RankInJob {
    let number = |name| std::env::var(name).ok()?.trim().parse().ok();
    // Slurm gives a batch script the variables of task 0, though it has started no tasks.
    let is_batch_script =
        std::env::var_os("SLURM_JOB_ID").is_some() && std::env::var_os("SLURM_STEP_ID").is_none();
    let mut known =
        VARIABLES.into_iter().filter(|(rank, _)| !(is_batch_script && rank.starts_with("SLURM")));
    let place = known.find_map(|(rank, size)| {
        Some(RankInJob { index: number(rank)?, size: number(size).unwrap_or(0) })
    });
    place.unwrap_or(RankInJob { index: 0, size: 1 })
}

#[cfg(unix)]
pub fn host() -> String {
    let mut name = [0_u8; 256];
    // SAFETY: the length leaves the buffer's last byte as a terminator.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(not(unix))]
pub fn host() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}
