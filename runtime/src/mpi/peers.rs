//! Turns a communicator's ranks into world ranks.

use super::communicator::{Communicator, SUCCESS};
use mpi_sys::*;
use std::ffi::{c_int, c_void};
use std::ptr::{from_mut, null, null_mut};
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
        let key = (*self.key.get_or_init(|| make_key(comm)))?;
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
                let list = Arc::new(comm.world_ranks());
                let attribute = Arc::into_raw(list.clone()).cast_mut().cast();
                // SAFETY: the handle and the key are valid.
                unsafe { PMPI_Comm_set_attr(comm.handle(), key, attribute) };
                Some(list)
            })
        })
    }
}

/// The communicator shows that MPI is running.
fn make_key(_: Communicator) -> Option<c_int> {
    type Any = *mut c_void;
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
    unsafe extern "C" fn delete(_: MPI_Comm, _: c_int, list: Any, _: Any) -> c_int {
        // SAFETY: MPI passes the attribute that `listed` set, once.
        drop(unsafe { Arc::from_raw(list.cast::<Vec<c_int>>()) });
        SUCCESS
    }
    let mut key = 0;
    // SAFETY: MPI is running, and the two functions need no state.
    let code =
        unsafe { PMPI_Comm_create_keyval(Some(do_not_copy), Some(delete), &mut key, null_mut()) };
    (code == SUCCESS).then_some(key)
}
