//! Collectives. Each counts the bytes that this rank puts in, or where it only receives, the bytes
//! that it gets. Their routes are MPI's business, so they are not in the matrix of peers.

use super::call::{Call, book_bytes, bytes};
use super::job;
use super::peers::is_inter;
use crate::process::start;
use crate::profile::Message;
use crate::record;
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
    unsafe fn of(self, rank: c_int) -> u64 {
        match self {
            Counts::One(count, datatype) => bytes(count, datatype),
            Counts::Each(counts, datatype) => bytes(*counts.add(rank as usize), datatype),
            Counts::Typed(counts, types) => {
                bytes(*counts.add(rank as usize), *types.add(rank as usize))
            }
        }
    }

    unsafe fn sum(self, ranks: c_int) -> u64 {
        match self {
            Counts::One(..) if ranks > 0 => self.of(0).saturating_mul(ranks as u64),
            _ => (0..ranks).fold(0, |sum, rank| sum.saturating_add(self.of(rank))),
        }
    }
}

/// `MPI_IN_PLACE` is a macro that the bindings lack. It is -1 in MPICH and its kin, whose handles
/// are integers, and 1 in Open MPI and the standard ABI, whose handles are pointers. Only the
/// linked library's value counts: 1 is also the address of an empty `Vec<u8>`.
fn is_in_place(buffer: *const c_void) -> bool {
    let has_integer_handles = size_of::<MPI_Comm>() == size_of::<c_int>();
    buffer.addr() as isize == if has_integer_handles { -1 } else { 1 }
}

unsafe fn ask(
    question: unsafe extern "C" fn(MPI_Comm, *mut c_int) -> c_int,
    comm: MPI_Comm,
) -> c_int {
    let mut answer = 0;
    question(comm, &mut answer);
    answer
}

/// How many ranks the data goes to or comes from.
unsafe fn partners(comm: MPI_Comm) -> c_int {
    ask(if is_inter(comm) { PMPI_Comm_remote_size } else { PMPI_Comm_size }, comm)
}

enum Part {
    Root,
    Leaf,
    /// In the root's group of an intercommunicator.
    Bystander,
}

unsafe fn part(root: c_int, comm: MPI_Comm) -> Part {
    match root {
        _ if root == RSMPI_PROC_NULL => Part::Bystander,
        // That is `MPI_ROOT`.
        ..0 => Part::Root,
        _ if !is_inter(comm) && root == ask(PMPI_Comm_rank, comm) => Part::Root,
        _ => Part::Leaf,
    }
}

impl Call {
    unsafe fn collective(
        self,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
        bytes: impl FnOnce() -> u64,
    ) -> c_int {
        if let Some(site) =
            self.barrier.filter(|_| job::wants_barriers() && comm != RSMPI_COMM_NULL)
        {
            let _waiting = record::enter(site, [], start);
            PMPI_Barrier(comm);
        }
        self.around(forward, |guard| {
            book_bytes(guard, Some(Message { bytes: Some(bytes()), ..Message::default() }))
        })
    }

    pub unsafe fn rooted(
        self,
        data: Counts,
        root: c_int,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || if root == RSMPI_PROC_NULL { 0 } else { data.of(0) })
    }

    pub unsafe fn reduce(
        self,
        data: Counts,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || data.of(0))
    }

    pub unsafe fn reduce_scatter(
        self,
        parts: Counts,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || parts.sum(ask(PMPI_Comm_size, comm)))
    }

    pub unsafe fn gather(
        self,
        buffer: *const c_void,
        sent: Counts,
        received: Counts,
        root: Option<c_int>,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || match root.map(|root| part(root, comm)) {
            Some(Part::Bystander) => 0,
            Some(Part::Root) if is_inter(comm) => received.sum(partners(comm)),
            Some(Part::Root) | None if is_in_place(buffer) => {
                received.of(ask(PMPI_Comm_rank, comm))
            }
            _ => sent.of(0),
        })
    }

    pub unsafe fn scatter(
        self,
        sent: Counts,
        received: Counts,
        root: c_int,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || match part(root, comm) {
            Part::Root => sent.sum(partners(comm)),
            Part::Leaf => received.of(0),
            Part::Bystander => 0,
        })
    }

    pub unsafe fn all_to_all(
        self,
        buffer: *const c_void,
        sent: Counts,
        received: Counts,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.collective(comm, forward, || {
            if is_in_place(buffer) { received } else { sent }.sum(partners(comm))
        })
    }

    /// Only neighbours wait for each other here, so a barrier would say nothing.
    pub unsafe fn among_neighbours(
        self,
        sent: Counts,
        comm: MPI_Comm,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        Call { barrier: None, ..self }.collective(comm, forward, || {
            let (mut count, mut other, mut weighted) = (0, 0, 0);
            match ask(PMPI_Topo_test, comm) {
                kind if kind == RSMPI_CART => {
                    // The neighbours beyond an edge are `MPI_PROC_NULL`.
                    let each_way = (0..ask(PMPI_Cartdim_get, comm)).flat_map(|dimension| {
                        PMPI_Cart_shift(comm, dimension, 1, &mut count, &mut other);
                        [count, other]
                    });
                    return (0..)
                        .zip(each_way)
                        .filter(|&(_, rank)| rank != RSMPI_PROC_NULL)
                        .map(|(at, _)| sent.of(at))
                        .sum();
                }
                kind if kind == RSMPI_GRAPH => {
                    PMPI_Graph_neighbors_count(comm, ask(PMPI_Comm_rank, comm), &mut count)
                }
                _ => PMPI_Dist_graph_neighbors_count(comm, &mut other, &mut count, &mut weighted),
            };
            sent.sum(count)
        })
    }
}
