//! The sizes of messages, from a call's arguments or its status.

use super::communicator::is_nobody;
use super::peers::Peers;
use crate::profile::Message;
use mpi_sys::*;
use std::ffi::{c_int, c_void};

/// The data for each rank: the same for all, a count for each, or a count and a type for each.
#[derive(Clone, Copy)]
pub enum Counts {
    One(c_int, MPI_Datatype),
    Each(*const c_int, MPI_Datatype),
    Typed(*const c_int, *const MPI_Datatype),
}

impl Counts {
    /// The bytes for one rank, without a derived type's gaps.
    ///
    /// # Safety
    /// A call has succeeded in which these arguments were significant for that rank.
    #[inline]
    pub unsafe fn bytes(self, rank: c_int) -> u64 {
        let (rank, mut size) = (rank as usize, 0);
        // SAFETY: by the caller's promise, the arrays reach the rank and a type in use is valid.
        unsafe {
            let (count, datatype) = match self {
                Counts::One(count, datatype) => (count, datatype),
                Counts::Each(counts, datatype) => (*counts.add(rank), datatype),
                Counts::Typed(counts, types) => (*counts.add(rank), *types.add(rank)),
            };
            // With nothing to move, the type need not be valid.
            if count > 0 {
                PMPI_Type_size_x(datatype, &mut size);
            }
            (count.max(0) as u64).saturating_mul(size.max(0) as u64)
        }
    }

    /// The bytes for the first `ranks` ranks.
    ///
    /// # Safety
    /// As for [`Counts::bytes`], for each of them.
    pub unsafe fn sum(self, ranks: c_int) -> u64 {
        // SAFETY: the caller's promise.
        let bytes = |rank| unsafe { self.bytes(rank) };
        match self {
            Counts::One(..) if ranks > 0 => bytes(0).saturating_mul(ranks as u64),
            _ => (0..ranks).map(bytes).fold(0, u64::saturating_add),
        }
    }
}

/// `MPI_IN_PLACE` is a macro that the bindings lack. It is -1 in MPICH and its kin, whose handles
/// are integers, and 1 in Open MPI and the standard ABI, whose handles are pointers. Only the
/// linked library's value counts: 1 is also the address of an empty `Vec<u8>`.
pub fn is_in_place(buffer: *const c_void) -> bool {
    let has_integer_handles = size_of::<MPI_Comm>() == size_of::<c_int>();
    buffer.addr() as isize == if has_integer_handles { -1 } else { 1 }
}

/// The arguments of a send: its count, type, rank and tag.
#[derive(Clone, Copy)]
pub struct Outgoing(pub c_int, pub MPI_Datatype, pub c_int, pub c_int);

impl Outgoing {
    /// `None` if it goes to nobody.
    ///
    /// # Safety
    /// A call has succeeded with these arguments.
    #[inline]
    pub unsafe fn message(self, peers: &Peers) -> Option<Message> {
        let Outgoing(count, datatype, to, tag) = self;
        // SAFETY: the caller's promise.
        let bytes = (!is_nobody(to)).then(|| unsafe { Counts::One(count, datatype).bytes(0) })?;
        Some(Message { bytes: Some(bytes), peer: peers.world_rank(to), tag: Some(tag) })
    }
}

/// What really came. `None` if it came from nobody.
///
/// # Safety
/// MPI has filled in the status for a receive.
#[inline]
pub unsafe fn incoming(status: &MPI_Status, peers: &Peers) -> Option<Message> {
    let (from, mut bytes) = (Some(status.MPI_SOURCE).filter(|&from| from >= 0)?, 0);
    // SAFETY: the caller's promise.
    unsafe { PMPI_Get_elements_x(status, RSMPI_UINT8_T, &mut bytes) };
    Some(Message {
        bytes: Some(bytes.max(0) as u64),
        peer: peers.world_rank(from),
        tag: Some(status.MPI_TAG),
    })
}

/// # Safety
/// MPI has filled in the status.
#[inline]
pub unsafe fn was_cancelled(status: &MPI_Status) -> bool {
    let mut was_cancelled = 0;
    // SAFETY: the caller's promise.
    unsafe { PMPI_Test_cancelled(status, &mut was_cancelled) };
    was_cancelled != 0
}
