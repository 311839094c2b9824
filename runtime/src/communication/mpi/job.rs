//! The start and end of an MPI job, and the merge over its ranks.

use super::call::Call;
use super::meeting::Meeting;
use super::{SUCCESS, peers};
use crate::process::{self, Rank};
use crate::profile::Profile;
use crate::profile::gather::{self, Step};
use crate::record::{self, Session, unrecorded};
use mpi_sys::*;
use std::ffi::c_int;
use std::ptr::null;
use std::sync::OnceLock;
use std::time::Duration;

/// A rank that has waited this long for the others saves its own files.
const SAVE_AFTER: Duration = Duration::from_secs(2);
/// It gives up on them after this long, or a tenth of the run if that is longer.
const PATIENCE: Duration = Duration::from_secs(20);
/// It does so sooner where the launcher shows several programs, as some may have no profiler.
const PATIENCE_AMONG_PROGRAMS: Duration = Duration::from_secs(3);

const NOT_MERGED: &str = "the ranks did not merge in MPI_Finalize, since some came too late or \
                          have no profiler; each wrote its own profile";

struct Job {
    rank: Rank,
    has_several_programs: bool,
    wants_barriers: bool,
}

static JOB: OnceLock<Job> = OnceLock::new();

#[inline]
pub fn wants_barriers() -> bool {
    JOB.get().is_some_and(|job| job.wants_barriers)
}

/// The levels of mpiP.
pub fn control(level: c_int) {
    Session::with(|session| match level {
        0 | 1 => _ = session.set_paused(level == 0),
        2 => session.reset(),
        _ => {}
    });
}

impl Call {
    pub unsafe fn init(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| {
            let code = forward();
            // One library's `MPI_Init` may call `MPI_Init_thread`.
            if code == SUCCESS && JOB.get().is_none() {
                join_job();
            }
            code
        })
    }

    pub unsafe fn abort(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| {
            process::finish(Some("called MPI_Abort"));
            forward()
        })
    }

    /// Every rank takes part, whatever its state: the others would wait for one that stayed out.
    pub unsafe fn finalize(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| SUCCESS);
        let mut is_finalized = 0;
        PMPI_Finalized(&mut is_finalized);
        if let Some(job) = JOB.get().filter(|_| is_finalized == 0) {
            job.end();
        }
        forward()
    }
}

/// Nothing here communicates: other ranks may be programs that have no profiler.
unsafe fn join_job() {
    let (mut index, mut size, mut program, mut has_program) = (0, 0, null::<c_int>(), 0);
    PMPI_Comm_rank(RSMPI_COMM_WORLD, &mut index);
    PMPI_Comm_size(RSMPI_COMM_WORLD, &mut size);
    let place = (&raw mut program).cast();
    PMPI_Comm_get_attr(RSMPI_COMM_WORLD, MPI_APPNUM as c_int, place, &mut has_program);
    peers::start();
    let rank = Rank { index: index as u32, size: size as u32 };
    process::set_rank(rank);
    // Open MPI tells every rank. MPICH only numbers the programs, so the first cannot tell.
    let all_know = std::env::var("OMPI_NUM_APP_CTX").is_ok_and(|programs| programs != "1");
    let has_several_programs = all_know || (has_program != 0 && *program > 0);
    let wants_barriers = record::settings().is_some_and(|settings| settings.barriers);
    if wants_barriers && all_know && index == 0 {
        process::warn("PROFILED_BARRIERS has no effect in a job of several programs");
    }
    let wants_barriers = wants_barriers && !all_know;
    JOB.get_or_init(|| Job { rank, has_several_programs, wants_barriers });
}

impl Job {
    unsafe fn end(&self) {
        let ending = std::thread::panicking().then_some("ended by a panic");
        let own = std::panic::catch_unwind(|| process::profile_for_merge(ending)).ok().flatten();
        unrecorded(|| {
            let mut own = own.unwrap_or_default();
            // If the others never get here, this is all that will be left of the rank.
            let soon = if ending.is_some() { Duration::ZERO } else { SAVE_AFTER };
            let patience = match self.has_several_programs {
                true => PATIENCE_AMONG_PROGRAMS,
                false => PATIENCE.max(Duration::from_nanos(own.wall_ns() as u64) / 10),
            };
            let meeting = Meeting::call(soon, || process::save_alone(&own), patience);
            let is_saved = meeting.and_then(|meeting| self.merge(&meeting, own.clone()));
            if is_saved.is_none() {
                own.run.warnings.push(NOT_MERGED.into());
                process::finish_alone(&own);
            }
            process::leave_job(is_saved == Some(true));
        });
    }

    /// Returns whether the root has put the merged profile in files.
    fn merge(&self, meeting: &Meeting, mut profile: Profile) -> Option<bool> {
        gather::slim(&mut profile, self.rank.size);
        for step in gather::plan(self.rank.index, self.rank.size) {
            match step {
                Step::Receive(child) => {
                    gather::absorb(&mut profile, &meeting.receive(child)?, child)
                }
                Step::Send(parent) => meeting.send(parent, gather::encode(&profile))?,
            }
        }
        // No rank may die before the root has written, or the launcher would kill the root.
        meeting.answer_of_root(self.rank.index == 0 && process::finish_job(&profile))
    }
}
