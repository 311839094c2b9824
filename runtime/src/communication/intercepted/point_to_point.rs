//! Sends, and the receives that are complete when they return.

use super::function::{Booking, Function, peers_of};
use crate::mpi::{Outgoing, incoming};
use mpi_sys::{MPI_Comm, MPI_Status, RSMPI_STATUS_IGNORE};
use std::ffi::c_int;

pub unsafe fn send(
    function: Function,
    sent: Outgoing,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the call has succeeded with these arguments.
    function.around(forward, |booking| booking.add_sent(unsafe { sent.message(&peers_of(comm)) }))
}

pub unsafe fn receive(
    function: Function,
    also_sent: Option<Outgoing>,
    comm: MPI_Comm,
    status: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the status is the program's, and the booking follows a call that has succeeded.
    unsafe {
        with_status(function, status, forward, |booking, status| {
            let peers = peers_of(comm);
            booking.add(incoming(status, &peers));
            also_sent.inspect(|sent| booking.add_sent(sent.message(&peers)));
        })
    }
}

/// Has MPI fill in a status, also where the program wants none.
pub unsafe fn with_status(
    function: Function,
    status: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
    book: impl FnOnce(&Booking, &MPI_Status),
) -> c_int {
    // SAFETY: a status is plain integers, and it is read only once MPI has written to it.
    unsafe {
        let mut own: MPI_Status = std::mem::zeroed();
        let status = if status == RSMPI_STATUS_IGNORE { &raw mut own } else { status };
        function.around(|| forward(status), |booking| book(booking, &*status))
    }
}
