//! Collectives. Each counts the bytes that this rank puts in, or where it only receives, the bytes
//! that it gets. Their routes are MPI's business, so they are not in the matrix of peers.

use super::function::{Form, Function};
use crate::mpi::{Communicator, Counts, Part, Pending, is_in_place, is_nobody};
use crate::process::{self, PROCESS};
use mpi_sys::{MPI_Comm, PMPI_Barrier, RSMPI_COMM_NULL};
use std::ffi::{c_int, c_void};

/// `bytes` is called only if the call has succeeded.
unsafe fn collective(
    function: Function,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
    bytes: impl FnOnce(Communicator) -> u64,
) -> c_int {
    let wants_barriers = PROCESS.mpi.job.get().is_some_and(|job| job.wants_barriers);
    // SAFETY: the program is about to wait for the same ranks on this communicator, and it is asked
    // about once the call has succeeded on it.
    unsafe {
        if wants_barriers && function.form == Form::Blocking && comm != RSMPI_COMM_NULL {
            let _waiting = process::enter(&function.sites[1], []);
            PMPI_Barrier(comm);
        }
        without_barrier(function, forward, || bytes(Communicator::new(comm)))
    }
}

unsafe fn without_barrier(
    function: Function,
    forward: impl FnOnce() -> c_int,
    bytes: impl FnOnce() -> u64,
) -> c_int {
    match function.form {
        // SAFETY: the request is the call's.
        Form::Persistent(request) => unsafe {
            function.prepare(request, forward, || Some(Pending::Fixed(bytes())))
        },
        Form::Blocking | Form::Immediate => {
            function.around(forward, |booking| booking.add_bytes(bytes()))
        }
    }
}

pub unsafe fn rooted(
    function: Function,
    data: Counts,
    root: c_int,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the data is significant on all but a bystander.
    unsafe {
        collective(function, comm, forward, |_| if is_nobody(root) { 0 } else { data.bytes(0) })
    }
}

pub unsafe fn reduce(
    function: Function,
    data: Counts,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the data is significant on every rank.
    unsafe { collective(function, comm, forward, |_| data.bytes(0)) }
}

pub unsafe fn reduce_scatter(
    function: Function,
    parts: Counts,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: there is a part for each rank of this rank's own group.
    unsafe { collective(function, comm, forward, |comm| parts.sum(comm.size())) }
}

/// With no root, every rank gathers.
pub unsafe fn gather(
    function: Function,
    buffer: *const c_void,
    sent: Counts,
    received: Counts,
    root: Option<c_int>,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: `received` is significant on each rank that gathers, and `sent` on each that sends
    // from a buffer of its own.
    unsafe {
        collective(function, comm, forward, |comm| match root.map(|root| comm.part(root)) {
            Some(Part::Bystander) => 0,
            Some(Part::Root) if comm.is_inter() => received.sum(comm.partners()),
            Some(Part::Root) | None if is_in_place(buffer) => received.bytes(comm.rank()),
            _ => sent.bytes(0),
        })
    }
}

pub unsafe fn scatter(
    function: Function,
    sent: Counts,
    received: Counts,
    root: c_int,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: `sent` is significant on the root, and `received` on the leaves.
    unsafe {
        collective(function, comm, forward, |comm| match comm.part(root) {
            Part::Root => sent.sum(comm.partners()),
            Part::Leaf => received.bytes(0),
            Part::Bystander => 0,
        })
    }
}

pub unsafe fn all_to_all(
    function: Function,
    buffer: *const c_void,
    sent: Counts,
    received: Counts,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    let data = if is_in_place(buffer) { received } else { sent };
    // SAFETY: that one of the two is significant, for each partner.
    unsafe { collective(function, comm, forward, |comm| data.sum(comm.partners())) }
}

/// Only neighbours wait for each other here, so a barrier would say nothing.
pub unsafe fn among_neighbours(
    function: Function,
    sent: Counts,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: `sent` has a place for each neighbour.
    unsafe {
        without_barrier(function, forward, || {
            Communicator::new(comm).neighbours().map(|place| sent.bytes(place)).sum()
        })
    }
}

/// The rank puts its data in once, as it does in `MPI_Allgather`.
pub unsafe fn to_all_neighbours(
    function: Function,
    sent: Counts,
    comm: MPI_Comm,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: `sent` is significant if there is a neighbour.
    unsafe {
        without_barrier(function, forward, || {
            Communicator::new(comm).neighbours().next().map_or(0, |_| sent.bytes(0))
        })
    }
}
