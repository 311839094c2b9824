//! Turns a communicator's ranks into world ranks.

use super::communicator::{Communicator, SUCCESS};
use mpi_sys::*;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{from_mut, null};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[derive(Clone)]
pub enum Peers {
    World,
    Listed(Arc<Vec<c_int>>),
    Unknown,
}

impl Peers {
    /// `None` for a wildcard, and for a process outside the world.
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        match self {
            Peers::World => rank.try_into().ok(),
            Peers::Listed(list) => (*list.get(usize::try_from(rank).ok()?)?).try_into().ok(),
            Peers::Unknown => None,
        }
    }
}

/// The world rank of each member.
///
/// # Safety
/// The group is our own, and is freed here. There is a world.
unsafe fn world_ranks(mut group: MPI_Group) -> Vec<c_int> {
    // SAFETY: a handle is an integer or a pointer, and both arrays have a place for each member.
    unsafe {
        let (mut count, mut world) = (0, zeroed());
        PMPI_Group_size(group, &mut count);
        let ranks: Vec<c_int> = (0..count).collect();
        let mut table = vec![RSMPI_UNDEFINED; ranks.len()];
        PMPI_Comm_group(RSMPI_COMM_WORLD, &mut world);
        PMPI_Group_translate_ranks(group, count, ranks.as_ptr(), world, table.as_mut_ptr());
        PMPI_Group_free(&mut group);
        PMPI_Group_free(&mut world);
        table
    }
}

/// # Safety
/// The window is valid, and there is a world.
#[cold]
pub unsafe fn ranks_of_window(window: MPI_Win) -> Peers {
    // SAFETY: the caller's promise, and a handle is an integer or a pointer.
    unsafe {
        let mut group = zeroed();
        PMPI_Win_get_group(window, &mut group);
        Peers::Listed(Arc::new(world_ranks(group)))
    }
}

/// A list hangs on its communicator as an attribute. So MPI drops it with the communicator, whose
/// handle may then be used again.
pub struct PeerLists {
    key: OnceLock<Option<c_int>>,
    /// Setting an attribute twice would free the list under a thread that is reading it.
    setting: Mutex<()>,
}

impl PeerLists {
    pub const fn new() -> Self {
        PeerLists { key: OnceLock::new(), setting: Mutex::new(()) }
    }

    #[inline]
    pub fn of(&self, comm: Communicator) -> Peers {
        if comm.is_world() {
            Peers::World
        } else {
            self.listed(comm).map_or(Peers::Unknown, Peers::Listed)
        }
    }

    fn listed(&self, comm: Communicator) -> Option<Arc<Vec<c_int>>> {
        let key = (*self.key.get_or_init(|| comm.new_key(drop_list)))?;
        let attached = || {
            let (mut list, mut is_found) = (null::<Vec<c_int>>(), 0);
            // SAFETY: only a list from `Arc::into_raw` is set under this key, and the communicator,
            // which is in use, holds a count of it.
            unsafe {
                PMPI_Comm_get_attr(comm.handle(), key, from_mut(&mut list).cast(), &mut is_found);
                (is_found != 0).then(|| {
                    Arc::increment_strong_count(list);
                    Arc::from_raw(list)
                })
            }
        };
        attached().or_else(|| {
            let _setting = self.setting.lock().unwrap_or_else(PoisonError::into_inner);
            attached().or_else(|| {
                // SAFETY: the group has just been made.
                let list = Arc::new(unsafe { world_ranks(comm.peers()) });
                let attribute = Arc::into_raw(list.clone()).cast_mut().cast();
                // SAFETY: the handle and the key are valid.
                unsafe { PMPI_Comm_set_attr(comm.handle(), key, attribute) };
                Some(list)
            })
        })
    }
}

unsafe extern "C" fn drop_list(_: MPI_Comm, _: c_int, list: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: MPI passes the attribute that `listed` set, once.
    drop(unsafe { Arc::from_raw(list.cast::<Vec<c_int>>()) });
    SUCCESS
}
