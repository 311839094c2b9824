//! The calls that start, steer and end a job.

use super::function::{Function, timed};
use crate::mpi::SUCCESS;
use crate::process::{self, Occasion, PROCESS};
use std::ffi::c_int;

pub unsafe fn init(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    timed(function, || {
        PROCESS.with_history(|history| history.end_start_up());
        #[cfg(unix)]
        let forward = || process::without_crash_handlers(forward);
        let code = forward();
        if code == SUCCESS {
            // SAFETY: this thread has just started MPI.
            unsafe { process::job::join(true) };
        }
        code
    })
}

pub fn abort(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    timed(function, || {
        process::save(Occasion::Death { words: "called MPI_Abort", crashed: None });
        forward()
    })
}

pub unsafe fn finalize(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: this is the program's last call.
    unsafe { process::job::finalize(function.open(), forward) }
}

/// The real one is variadic, which Rust cannot define; nothing reads the further arguments. The
/// levels are those that the standard suggests.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Pcontrol(level: c_int) -> c_int {
    match level {
        0 | 1 => _ = PROCESS.with_history(|history| history.set_paused(level == 0)),
        2 => process::save(Occasion::Request(Some("saved by MPI_Pcontrol"))),
        _ => {}
    }
    // SAFETY: it is the program's own call.
    unsafe { mpi_sys::PMPI_Pcontrol(level) }
}
