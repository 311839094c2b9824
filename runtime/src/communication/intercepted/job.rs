//! The calls that start, steer and end a job.

use super::function::{Function, timed};
use crate::mpi::{Job, SUCCESS};
use crate::process::{self, PROCESS};
use std::ffi::c_int;

pub unsafe fn init(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    timed(function, || {
        #[cfg(unix)]
        let forward = || process::without_crash_handlers(forward);
        let code = forward();
        if code == SUCCESS {
            let wants_barriers = PROCESS.settings().is_some_and(|settings| settings.barriers);
            // SAFETY: MPI has just started.
            PROCESS.mpi.job.get_or_init(|| unsafe { Job::find(wants_barriers) });
        }
        code
    })
}

pub fn abort(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    timed(function, || {
        process::job::abort();
        forward()
    })
}

pub unsafe fn finalize(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    // The profile is taken inside the call, which would otherwise show as open.
    drop(function.open());
    let mut is_finalized = 0;
    // SAFETY: the question may be asked at any time. With a job that is not finalized, MPI is
    // running, and this is the program's last call.
    unsafe {
        mpi_sys::PMPI_Finalized(&mut is_finalized);
        PROCESS
            .mpi
            .job
            .get()
            .filter(|_| is_finalized == 0)
            .inspect(|job| process::job::finalize(job));
    }
    forward()
}

/// The real one is variadic, which Rust cannot define; nothing reads the further arguments. The
/// levels are those of mpiP.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Pcontrol(level: c_int) -> c_int {
    PROCESS.with_history(|history| match level {
        0 | 1 => _ = history.set_paused(level == 0),
        2 => history.reset(),
        _ => {}
    });
    // SAFETY: it is the program's own call.
    unsafe { mpi_sys::PMPI_Pcontrol(level) }
}
