//! Reading and writing files. A read may meet the end of its file, so its size is in its status.

use super::function::{Function, remember};
use super::point_to_point::with_status;
use crate::mpi::{Counts, Pending, bytes_in};
use mpi_sys::{MPI_Request, MPI_Status};
use std::ffi::c_int;

pub unsafe fn write(function: Function, data: Counts, forward: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: the call has succeeded with these arguments.
    function.around(forward, |booking| booking.add_bytes(unsafe { data.bytes(0) }))
}

pub unsafe fn read(
    function: Function,
    status: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the status is the program's, and the booking follows a call that has succeeded.
    unsafe {
        with_status(function, status, forward, |booking, status| {
            booking.add_bytes(bytes_in(status))
        })
    }
}

pub unsafe fn post_read(
    function: Function,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the call has succeeded, and has written the request.
    function.around(forward, |booking| remember(unsafe { *request }, Pending::Read(booking.row())))
}
