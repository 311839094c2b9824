//! The sizes of messages, from a call's arguments or its status.

use super::communicator::is_nobody;
use super::peers::Peers;
use crate::profile::Message;
use mpi_sys::*;
use std::ffi::{c_int, c_void};

/// The data for each rank: the same for all, a count for each, or a count and a type for each.
#[derive(Clone, Copy)]
pub enum Counts {
    One(i64, MPI_Datatype),
    Each(Array, MPI_Datatype),
    Typed(Array, *const MPI_Datatype),
}

/// The counts of an ordinary call, or of its form for large counts.
#[derive(Clone, Copy)]
pub struct Array {
    start: *const c_void,
    is_large: bool,
}

impl Array {
    fn of<N: Into<i64>>(start: *const N) -> Self {
        Array { start: start.cast(), is_large: size_of::<N>() == size_of::<i64>() }
    }

    unsafe fn at(self, index: usize) -> i64 {
        // SAFETY: the caller knows that the array reaches the index.
        unsafe {
            match self.is_large {
                true => *self.start.cast::<i64>().add(index),
                false => (*self.start.cast::<c_int>().add(index)).into(),
            }
        }
    }
}

#[inline]
pub fn one(count: impl Into<i64>, datatype: MPI_Datatype) -> Counts {
    Counts::One(count.into(), datatype)
}

pub fn each(counts: *const impl Into<i64>, datatype: MPI_Datatype) -> Counts {
    Counts::Each(Array::of(counts), datatype)
}

pub fn typed(counts: *const impl Into<i64>, types: *const MPI_Datatype) -> Counts {
    Counts::Typed(Array::of(counts), types)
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
                Counts::Each(counts, datatype) => (counts.at(rank), datatype),
                Counts::Typed(counts, types) => (counts.at(rank), *types.add(rank)),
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

/// The bindings lack the constants that are macros. Those differ between MPICH and its kin, whose
/// handles are integers, and Open MPI, whose handles are pointers.
const HAS_INTEGER_HANDLES: bool = size_of::<MPI_Comm>() == size_of::<c_int>();

/// Only the linked library's `MPI_IN_PLACE` counts: 1 is also the address of an empty `Vec<u8>`.
pub fn is_in_place(buffer: *const c_void) -> bool {
    buffer.addr() as isize == if HAS_INTEGER_HANDLES { -1 } else { 1 }
}

#[inline]
#[allow(dead_code, non_upper_case_globals, unused_imports)]
pub fn is_no_op(op: MPI_Op) -> bool {
    // Open MPI's bindings shadow it.
    static ompi_mpi_op_no_op: u8 = 0;
    let in_open_mpi = {
        use mpi_sys::*;
        (&raw const ompi_mpi_op_no_op).addr()
    };
    op.0 as usize == if HAS_INTEGER_HANDLES { 0x5800_000e } else { in_open_mpi }
}

/// The arguments of a send.
#[derive(Clone, Copy)]
pub struct Outgoing {
    data: Counts,
    to: c_int,
    tag: c_int,
}

#[inline]
pub fn outgoing(count: impl Into<i64>, datatype: MPI_Datatype, to: c_int, tag: c_int) -> Outgoing {
    Outgoing { data: one(count, datatype), to, tag }
}

impl Outgoing {
    /// `None` if it goes to nobody.
    ///
    /// # Safety
    /// A call has succeeded with these arguments.
    #[inline]
    pub unsafe fn message(self, peers: &Peers) -> Option<Message> {
        let Outgoing { data, to, tag } = self;
        // SAFETY: the caller's promise.
        let bytes = (!is_nobody(to)).then(|| unsafe { data.bytes(0) })?;
        Some(Message { bytes: Some(bytes), peer: peers.world_rank(to), tag: Some(tag) })
    }
}

/// What really came. `None` if it came from nobody.
///
/// # Safety
/// MPI has filled in the status for a receive.
#[inline]
pub unsafe fn incoming(status: &MPI_Status, peers: &Peers) -> Option<Message> {
    let from = Some(status.MPI_SOURCE).filter(|&from| from >= 0)?;
    // SAFETY: the caller's promise.
    let bytes = Some(unsafe { bytes_in(status) });
    Some(Message { bytes, peer: peers.world_rank(from), tag: Some(status.MPI_TAG) })
}

/// # Safety
/// MPI has filled in the status for a receive or a read.
#[inline]
pub unsafe fn bytes_in(status: &MPI_Status) -> u64 {
    let mut bytes = 0;
    // SAFETY: the caller's promise.
    unsafe { PMPI_Get_elements_x(status, RSMPI_UINT8_T, &mut bytes) };
    bytes.max(0) as u64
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
