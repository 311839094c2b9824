//! What a rank can know of its job without communicating: other ranks may be programs that have
//! no profiler.

use super::communicator::Communicator;
use crate::os::launcher::RankInJob;
use crate::os::stderr;
use mpi_sys::*;
use std::ffi::c_int;
use std::ptr::null;

pub struct Job {
    pub rank: RankInJob,
    pub has_several_programs: bool,
    pub wants_barriers: bool,
}

impl Job {
    /// # Safety
    /// MPI is running.
    pub unsafe fn find(wants_barriers: bool) -> Job {
        // SAFETY: the caller's promise. The attribute, if it is there, points to an `int`.
        let (world, program) = unsafe {
            let (mut program, mut has_program) = (null::<c_int>(), 0);
            let place = (&raw mut program).cast();
            PMPI_Comm_get_attr(RSMPI_COMM_WORLD, MPI_APPNUM as c_int, place, &mut has_program);
            (Communicator::new(RSMPI_COMM_WORLD), if has_program != 0 { *program } else { 0 })
        };
        let rank = RankInJob { index: world.rank() as u32, size: world.size() as u32 };
        // Open MPI tells every rank. MPICH only numbers the programs, so the first cannot tell.
        let all_know = std::env::var("OMPI_NUM_APP_CTX").is_ok_and(|programs| programs != "1");
        if wants_barriers && all_know && rank.index == 0 {
            stderr::warn("PROFILED_BARRIERS has no effect in a job of several programs");
        }
        Job {
            rank,
            has_several_programs: all_know || program > 0,
            wants_barriers: wants_barriers && !all_know,
        }
    }
}
