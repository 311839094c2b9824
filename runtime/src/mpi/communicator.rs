//! Questions about a communicator.

use mpi_sys::*;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::null_mut;

type Any = *mut c_void;
pub type OnDelete = unsafe extern "C" fn(MPI_Comm, c_int, Any, Any) -> c_int;

/// Each `MPI_*` returns an `int`, and this one means success.
pub const SUCCESS: c_int = 0;

/// A handle that is known to be valid, so that asking about it is safe.
#[derive(Clone, Copy)]
pub struct Communicator(MPI_Comm);

/// What a rank does in a collective that has a root.
pub enum Part {
    Root,
    Leaf,
    /// It is in the root's group of an intercommunicator.
    Bystander,
}

impl Communicator {
    /// # Safety
    /// MPI is running, and the handle stays valid while this is used.
    #[inline]
    pub unsafe fn new(handle: MPI_Comm) -> Self {
        Communicator(handle)
    }

    #[inline]
    pub(super) fn handle(self) -> MPI_Comm {
        self.0
    }

    #[inline]
    pub fn is_world(self) -> bool {
        // SAFETY: MPI's predefined handles are constants.
        self.0 == unsafe { RSMPI_COMM_WORLD }
    }

    fn ask(self, question: unsafe extern "C" fn(MPI_Comm, *mut c_int) -> c_int) -> c_int {
        let mut answer = 0;
        // SAFETY: the handle is valid, and each question here only writes its answer.
        unsafe { question(self.0, &mut answer) };
        answer
    }

    pub fn rank(self) -> c_int {
        self.ask(PMPI_Comm_rank)
    }

    pub fn size(self) -> c_int {
        self.ask(PMPI_Comm_size)
    }

    pub fn is_inter(self) -> bool {
        self.ask(PMPI_Comm_test_inter) != 0
    }

    /// How many ranks a collective's data goes to or comes from.
    pub fn partners(self) -> c_int {
        self.ask(if self.is_inter() { PMPI_Comm_remote_size } else { PMPI_Comm_size })
    }

    pub fn part(self, root: c_int) -> Part {
        match root {
            _ if is_nobody(root) => Part::Bystander,
            // That is `MPI_ROOT`.
            ..0 => Part::Root,
            _ if !self.is_inter() && root == self.rank() => Part::Root,
            _ => Part::Leaf,
        }
    }

    /// The places, in a neighbourhood collective's arrays, of the neighbours that this rank sends to.
    pub fn neighbours(self) -> impl Iterator<Item = c_int> {
        let (mut count, mut other, mut is_weighted) = (0, 0, 0);
        // SAFETY: the handle is valid, and each question fits the communicator's kind of topology.
        let is_grid = unsafe {
            let kind = self.ask(PMPI_Topo_test);
            if kind == RSMPI_CART {
                count = 2 * self.ask(PMPI_Cartdim_get);
            } else if kind == RSMPI_GRAPH {
                PMPI_Graph_neighbors_count(self.0, self.rank(), &mut count);
            } else {
                PMPI_Dist_graph_neighbors_count(self.0, &mut other, &mut count, &mut is_weighted);
            }
            kind == RSMPI_CART
        };
        // A grid has two places for each dimension, and nobody in those that are beyond an edge.
        let is_beyond_an_edge = move |place: c_int| {
            let (mut below, mut above) = (0, 0);
            // SAFETY: it is a grid, and has this dimension.
            unsafe { PMPI_Cart_shift(self.0, place / 2, 1, &mut below, &mut above) };
            is_nobody(if place % 2 == 0 { below } else { above })
        };
        (0..count).filter(move |&place| !(is_grid && is_beyond_an_edge(place)))
    }

    /// A key for attributes that a duplicate does not inherit. The communicator only shows that MPI
    /// is running.
    pub(super) fn new_key(self, on_delete: OnDelete) -> Option<c_int> {
        unsafe extern "C" fn do_not_copy(
            _: MPI_Comm,
            _: c_int,
            _: Any,
            _: Any,
            _: Any,
            is_copied: *mut c_int,
        ) -> c_int {
            // SAFETY: MPI passes a place for the answer.
            unsafe { *is_copied = 0 };
            SUCCESS
        }
        let mut key = 0;
        // SAFETY: MPI is running, and the two functions need no state.
        let code = unsafe {
            PMPI_Comm_create_keyval(Some(do_not_copy), Some(on_delete), &mut key, null_mut())
        };
        (code == SUCCESS).then_some(key)
    }

    /// On an intercommunicator, peers are ranks of the other side.
    pub(super) fn peers(self) -> MPI_Group {
        let group_of = if self.is_inter() { PMPI_Comm_remote_group } else { PMPI_Comm_group };
        // SAFETY: a handle is an integer or a pointer, and ours is valid.
        unsafe {
            let mut group = zeroed();
            group_of(self.0, &mut group);
            group
        }
    }
}

/// Whether the rank is `MPI_PROC_NULL`, to and from which nothing goes.
#[inline]
pub fn is_nobody(rank: c_int) -> bool {
    // SAFETY: it is a constant of the library.
    rank == unsafe { RSMPI_PROC_NULL }
}
