//! One-sided transfers. Only the rank that makes the call knows of one, so it books both ways.

use super::function::{Function, timed};
use crate::mpi::{Counts, is_no_op, is_nobody, ranks_of_window};
use crate::process::PROCESS;
use crate::profile::Message;
use mpi_sys::{MPI_Op, MPI_Win};
use std::ffi::c_int;

/// With `MPI_NO_OP`, the origin's arguments mean nothing.
#[inline]
pub fn given_with(op: MPI_Op, data: Counts) -> Option<Counts> {
    (!is_no_op(op)).then_some(data)
}

pub unsafe fn transfer(
    function: Function,
    given: Option<Counts>,
    fetched: Option<Counts>,
    target: c_int,
    window: MPI_Win,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    function.around(forward, |booking| {
        if is_nobody(target) {
            return;
        }
        // SAFETY: the call has succeeded with these arguments, and the job shows that there is a world.
        unsafe {
            let peer = PROCESS.mpi.job.get().and_then(|_| {
                PROCESS.mpi.windows.with(|all| {
                    let peers = all.entry(window.0 as usize);
                    peers.or_insert_with(|| ranks_of_window(window)).world_rank(target)
                })
            });
            let message = |data: Counts| Message { bytes: Some(data.bytes(0)), peer, tag: None };
            booking.add_sent(given.map(message));
            booking.add_fetched(fetched.map(message));
        }
    })
}

pub unsafe fn free(
    function: Function,
    window: *mut MPI_Win,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: unless it is null, it points to a handle, which the call is about to read.
    unsafe { window.as_ref() }.and_then(|window| PROCESS.mpi.windows.take(window.0 as usize));
    timed(function, forward)
}
