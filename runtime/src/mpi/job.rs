//! What a rank can know of its job without communicating: other ranks may be programs that have
//! no profiler.

use super::communicator::{Communicator, OnDelete};
use crate::os::launcher::RankInJob;
use crate::os::stderr;
use mpi_sys::*;
use std::ffi::c_int;
use std::ptr::{null, null_mut};

pub struct Job {
    pub rank: RankInJob,
    pub has_several_programs: bool,
    pub wants_barriers: bool,
    /// Whether we saw `MPI_Init`. If not, some of the program goes straight to `PMPI_*`.
    pub was_seen_starting: bool,
    /// Open MPI's do that, so their calls are not seen.
    pub has_fortran_bindings: bool,
}

/// Any thread may ask, at any time.
fn ask(question: unsafe extern "C" fn(*mut c_int) -> c_int) -> bool {
    let mut answer = 0;
    // SAFETY: each question here only writes its answer.
    unsafe { question(&mut answer) };
    answer != 0
}

pub fn has_started() -> bool {
    ask(PMPI_Initialized)
}

pub fn is_running() -> bool {
    has_started() && !ask(PMPI_Finalized)
}

/// Whether MPI is running, and lets this thread call it whatever its level of thread support.
pub fn is_running_on_this_thread() -> bool {
    is_running() && ask(PMPI_Is_thread_main)
}

/// The standard has `MPI_Finalize` delete the attributes of `MPI_COMM_SELF` first of all, while all
/// of MPI still works. So `on_finalize` is called even if we do not see that call.
///
/// # Safety
/// MPI is running, and this thread may call it.
pub unsafe fn call_at_finalize(on_finalize: OnDelete) {
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(key) = Communicator::new(RSMPI_COMM_SELF).new_key(on_finalize) {
            PMPI_Comm_set_attr(RSMPI_COMM_SELF, key, null_mut());
        }
    }
}

fn has_fortran_bindings() -> bool {
    cfg_select! {
        unix => crate::os::module::symbol(c"ompi_barrier_f").is_some(),
        _ => false,
    }
}

impl Job {
    /// # Safety
    /// MPI is running, and this thread may call it.
    pub unsafe fn find(wants_barriers: bool, was_seen_starting: bool) -> Job {
        // SAFETY: the caller's promise. The attribute, if it is there, points to an `int`.
        let (world, program) = unsafe {
            let (mut program, mut has_program) = (null::<c_int>(), 0);
            let place = (&raw mut program).cast();
            PMPI_Comm_get_attr(RSMPI_COMM_WORLD, MPI_APPNUM as c_int, place, &mut has_program);
            (Communicator::new(RSMPI_COMM_WORLD), if has_program != 0 { *program } else { 0 })
        };
        // SAFETY: likewise.
        let is_spawned = unsafe {
            let mut parent = RSMPI_COMM_NULL;
            PMPI_Comm_get_parent(&mut parent);
            parent != RSMPI_COMM_NULL
        };
        let rank = RankInJob { index: world.rank() as u32, size: world.size() as u32, is_spawned };
        // Open MPI tells every rank. MPICH only numbers the programs, so the first cannot tell.
        let all_know = std::env::var("OMPI_NUM_APP_CTX").is_ok_and(|programs| programs != "1");
        if wants_barriers && all_know && rank.index == 0 {
            stderr::warn("PROFILED_BARRIERS has no effect in a job of several programs");
        }
        Job {
            rank,
            has_several_programs: all_know || program > 0,
            wants_barriers: wants_barriers && !all_know && was_seen_starting,
            was_seen_starting,
            has_fortran_bindings: has_fortran_bindings(),
        }
    }
}
