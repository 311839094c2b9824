//! Python as the host of a profiled library. After Ctrl-C it shuts down and then kills itself, so no
//! exit handler of ours runs. Its own last call has to do.

use super::ending::{Occasion, mention_lost_children, save};
use crate::os::module;
use std::ffi::{c_int, c_void};
use std::mem::transmute;

/// Whether the code is the interpreter's.
pub fn owns(code: *const c_void) -> bool {
    module::symbol(c"Py_AtExit").is_some_and(|own| module::are_in_one(own, code))
}

pub fn report_when_it_shuts_down() {
    extern "C" fn at_shutdown() {
        // MPI is finalized later still, and the ranks' profiles are merged then.
        #[cfg(feature = "mpi")]
        if super::state::PROCESS.mpi.job.get().is_some() {
            return;
        }
        save(Occasion::LikelyExit);
        mention_lost_children();
    }
    let Some((is_running, at_exit)) =
        module::symbol(c"Py_IsInitialized").zip(module::symbol(c"Py_AtExit"))
    else {
        return;
    };
    // SAFETY: both are in Python's stable interface with these types, and neither needs its lock.
    unsafe {
        if transmute::<*const c_void, extern "C" fn() -> c_int>(is_running)() != 0 {
            transmute::<*const c_void, extern "C" fn(extern "C" fn()) -> c_int>(at_exit)(
                at_shutdown,
            );
        }
    }
}
