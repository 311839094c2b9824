//! One intercepted call, and the point-to-point calls that need no request.

use super::SUCCESS;
use super::peers::Peers;
use crate::process::start;
use crate::profile::Message;
use crate::record::messages::{self, Poster};
use crate::record::{self, Guard, Site};
use mpi_sys::*;
use std::ffi::c_int;
use std::mem::zeroed;

pub struct Call {
    pub site: &'static Site,
    /// The row for a barrier before it, unless the call does not block.
    pub barrier: Option<&'static Site>,
}

/// The size of `count` elements, without a derived type's gaps.
#[inline]
pub unsafe fn bytes(count: c_int, datatype: MPI_Datatype) -> u64 {
    let mut size = 0;
    // With nothing to move, the type need not be valid.
    if count > 0 {
        PMPI_Type_size_x(datatype, &mut size);
    }
    (count.max(0) as u64).saturating_mul(size.max(0) as u64)
}

/// `None` for `MPI_PROC_NULL`, to which nothing goes.
#[inline]
pub unsafe fn outgoing(
    count: c_int,
    datatype: MPI_Datatype,
    to: c_int,
    tag: c_int,
    comm: MPI_Comm,
) -> Option<Message> {
    (to != RSMPI_PROC_NULL).then(|| Message {
        bytes: Some(bytes(count, datatype)),
        peer: Peers::of(comm).world_rank(to),
        tag: Some(tag),
    })
}

/// What really came, by the status of a receive that has completed.
#[inline]
pub unsafe fn incoming(status: &MPI_Status, peers: &Peers) -> Option<Message> {
    let mut bytes = 0;
    (status.MPI_SOURCE >= 0).then(|| {
        PMPI_Get_elements_x(status, RSMPI_UINT8_T, &mut bytes);
        Message {
            bytes: Some(bytes.max(0) as u64),
            peer: peers.world_rank(status.MPI_SOURCE),
            tag: Some(status.MPI_TAG),
        }
    })
}

/// The bytes count for the call that posted the message, and the timeline shows it on `guard`'s.
#[inline]
pub fn book_posted(guard: &Guard, poster: Poster, message: Message) {
    poster.add_bytes(message.bytes.unwrap_or(0));
    guard.describe(message);
}

#[inline]
pub fn book_sent(guard: &Guard, message: Option<Message>) {
    if let Some((poster, message)) = guard.poster().zip(message) {
        book_posted(guard, poster, message);
        messages::count_sent(poster, message.peer, message.bytes.unwrap_or(0));
    }
}

#[inline]
pub fn book_bytes(guard: &Guard, message: Option<Message>) {
    if let Some((poster, message)) = guard.poster().zip(message) {
        book_posted(guard, poster, message);
    }
}

impl Call {
    /// Makes the call inside a region, and then books it, if it succeeded and is being recorded.
    #[inline]
    pub fn around(&self, forward: impl FnOnce() -> c_int, book: impl FnOnce(&Guard)) -> c_int {
        let guard = record::enter(self.site, [], start);
        let code = forward();
        if code == SUCCESS && guard.is_recorded() {
            book(&guard);
        }
        code
    }

    pub fn timed(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.around(forward, |_| {})
    }

    pub unsafe fn send(
        self,
        count: c_int,
        datatype: MPI_Datatype,
        to: c_int,
        tag: c_int,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.around(forward, |guard| book_sent(guard, outgoing(count, datatype, to, tag, comm)))
    }

    /// `also_sends` is the count, type, rank and tag of an `MPI_Sendrecv`.
    pub unsafe fn receive(
        self,
        also_sends: Option<(c_int, MPI_Datatype, c_int, c_int)>,
        comm: MPI_Comm,
        status: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        self.with_status(status, forward, |guard, status| {
            book_bytes(guard, incoming(status, &Peers::of(comm)));
            if let Some((count, datatype, to, tag)) = also_sends {
                book_sent(guard, outgoing(count, datatype, to, tag, comm));
            }
        })
    }

    pub unsafe fn with_status(
        self,
        status: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
        book: impl FnOnce(&Guard, &MPI_Status),
    ) -> c_int {
        let mut own: MPI_Status = zeroed();
        let status = if status == RSMPI_STATUS_IGNORE { &raw mut own } else { status };
        self.around(|| forward(status), |guard| book(guard, &*status))
    }
}
