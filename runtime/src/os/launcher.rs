//! Where this process stands in a parallel job.

#[derive(Clone, Copy, Default)]
pub struct RankInJob {
    pub index: u32,
    /// 0 if the launcher does not say.
    pub size: u32,
    /// Whether another job has started this one with `MPI_Comm_spawn`.
    pub is_spawned: bool,
}

/// The variable for the rank and those for the size, the most specific launcher's first. PALS and
/// PMIx give no size. Slurm's `SLURM_NTASKS` may be the allocation's and not the step's.
const VARIABLES: [(&str, &[&str]); 7] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("PALS_RANKID", &[]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
    ("PMIX_RANK", &[]),
];

/// Slurm numbers the steps that are not `srun`'s from here, and may print those numbers as negative.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// What the launcher says. Without one, the job has one rank.
pub fn from_environment() -> RankInJob {
    let (text, is_set) =
        (|name: &str| std::env::var(name).ok(), |name| std::env::var_os(name).is_some());
    let number = |name: &str| text(name)?.trim().parse::<u32>().ok();
    // A batch script and the shell of `salloc` get the variables of task 0, though they are no tasks.
    let is_slurm_task = match is_set("SLURM_STEP_ID") {
        true => number("SLURM_STEP_ID").is_some_and(|step| step < FIRST_SPECIAL_STEP),
        false => !is_set("SLURM_JOB_ID"),
    };
    let mut known =
        VARIABLES.into_iter().filter(|(rank, _)| is_slurm_task || !rank.starts_with("SLURM"));
    let place = known.find_map(|(rank, sizes)| {
        Some((number(rank)?, sizes.iter().find_map(|size| number(size)).unwrap_or(0)))
    });
    let (index, size) = place.unwrap_or((0, 1));
    let is_spawned = is_set("OMPI_PARENT_PORT") || number("PMI_SPAWNED") == Some(1);
    RankInJob { index, size, is_spawned }
}

/// What the ranks of a job have in common, if there may be several.
pub fn job_id() -> Option<String> {
    (from_environment().size != 1).then_some(())?;
    let text = |name: &str| std::env::var(name).ok();
    let own = ["PMIX_NAMESPACE", "FLUX_JOB_ID", "PALS_APID"].into_iter().find_map(text);
    let of_slurm = || Some(text("SLURM_JOB_ID")? + "-" + &text("SLURM_STEP_ID")?);
    // MPICH's launcher gives no name, but it is the parent of a machine's ranks.
    let parent = || {
        cfg_select! {
            unix => Some(std::os::unix::process::parent_id().to_string()),
            _ => None,
        }
    };
    own.or_else(of_slurm).or_else(parent)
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
