//! Calls whose message outlives them. A receive's real size is known only when it completes, and
//! counts for the call that posted it. A persistent send counts each time it is started.

use super::function::{Function, peers_of, remember, timed};
use super::point_to_point::with_status;
use crate::mpi::{Counts, Outgoing, Peers, Pending, incoming, is_nobody};
use crate::process::PROCESS;
use crate::profile::Message;
use mpi_sys::{MPI_Comm, MPI_Message, MPI_Request, MPI_Status, RSMPI_MESSAGE_NO_PROC};
use std::ffi::c_int;

pub unsafe fn post_receive(
    function: Function,
    from: c_int,
    tag: c_int,
    comm: MPI_Comm,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    function.around(forward, |booking| {
        let row = booking.row();
        // All receives from nobody may share one handle.
        if !is_nobody(from) {
            // SAFETY: the call has succeeded, and has written the request.
            let (peers, request) = unsafe { (peers_of(comm), *request) };
            booking.describe(Message {
                bytes: None,
                peer: peers.world_rank(from),
                tag: (tag >= 0).then_some(tag),
            });
            remember(request, Pending::Receive(peers, row));
        }
    })
}

pub unsafe fn prepare_send(
    function: Function,
    sent: Outgoing,
    comm: MPI_Comm,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: they are the call's arguments, and are asked about once it has succeeded.
    unsafe {
        function.prepare(request, forward, || sent.message(&peers_of(comm)).map(Pending::Send))
    }
}

/// A partitioned receive has exactly the size of its send.
pub unsafe fn prepare_partitions(
    function: Function,
    data: Counts,
    from: c_int,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: they are the call's arguments, and are asked about once it has succeeded.
    unsafe {
        let pending = || (!is_nobody(from)).then(|| Pending::Fixed(data.bytes(0)));
        function.prepare(request, forward, pending)
    }
}

pub unsafe fn prepare_receive(
    function: Function,
    from: c_int,
    comm: MPI_Comm,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: they are the call's arguments, and are asked about once it has succeeded.
    unsafe {
        let pending = || (!is_nobody(from)).then(|| Pending::Receive(peers_of(comm), None));
        function.prepare(request, forward, pending)
    }
}

pub unsafe fn free(
    function: Function,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: unless it is null, it points to a handle, which the call is about to read.
    unsafe { request.as_ref() }.and_then(|request| PROCESS.mpi.requests.take(request.0 as usize));
    timed(function, forward)
}

/// The handle of a message that a probe has matched, unless it is from nobody.
unsafe fn matched_handle(matched: *const MPI_Message) -> Option<usize> {
    // SAFETY: unless it is null, it points to a handle, which the call reads or has written.
    unsafe { matched.as_ref().filter(|&&matched| matched != RSMPI_MESSAGE_NO_PROC) }
        .map(|matched| matched.0 as usize)
}

fn take_matched(handle: usize) -> Peers {
    PROCESS.mpi.matched.take(handle).unwrap_or(Peers::Unknown)
}

pub unsafe fn match_message(
    function: Function,
    comm: MPI_Comm,
    is_found: Option<*mut c_int>,
    matched: *mut MPI_Message,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the call has succeeded. It has written the flag, and if that is set, the handle.
    function.around(forward, |_| unsafe {
        if PROCESS.recorder.wants_timeline() && is_found.is_none_or(|is_found| *is_found != 0) {
            matched_handle(matched)
                .inspect(|&handle| PROCESS.mpi.matched.put(handle, peers_of(comm)));
        }
    })
}

pub unsafe fn receive_matched(
    function: Function,
    matched: *mut MPI_Message,
    status: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: both pointers are the program's, and the booking follows a call that has succeeded.
    unsafe {
        let peers = matched_handle(matched).map_or(Peers::Unknown, take_matched);
        with_status(function, status, forward, |booking, status| {
            booking.add(incoming(status, &peers))
        })
    }
}

pub unsafe fn post_matched(
    function: Function,
    matched: *mut MPI_Message,
    request: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the pointer is the program's.
    let peers = unsafe { matched_handle(matched) }.map(take_matched);
    function.around(forward, |booking| {
        let row = booking.row();
        if let Some(peers) = peers {
            // SAFETY: the call has succeeded, and has written the request.
            remember(unsafe { *request }, Pending::Receive(peers, row));
        }
    })
}
