//! Turns a communicator's ranks into world ranks.

use super::SUCCESS;
use mpi_sys::*;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{from_mut, null_mut};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The table hangs on the communicator as an attribute, so MPI drops it with the communicator,
/// whose handle may then be used again.
static KEY: OnceLock<c_int> = OnceLock::new();

#[derive(Clone)]
pub enum Peers {
    World,
    Table(Arc<Vec<c_int>>),
    Unknown,
}

/// After `MPI_Init`.
pub unsafe fn start() {
    unsafe extern "C" fn do_not_copy(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        copied: *mut c_int,
    ) -> c_int {
        *copied = 0;
        SUCCESS
    }
    unsafe extern "C" fn delete(
        _: MPI_Comm,
        _: c_int,
        table: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        drop(Arc::from_raw(table.cast::<Vec<c_int>>()));
        SUCCESS
    }
    let mut key = 0;
    if PMPI_Comm_create_keyval(Some(do_not_copy), Some(delete), &mut key, null_mut()) == SUCCESS {
        KEY.get_or_init(|| key);
    }
}

impl Peers {
    #[inline]
    pub unsafe fn of(comm: MPI_Comm) -> Peers {
        if comm == RSMPI_COMM_WORLD {
            return Peers::World;
        }
        let Some(&key) = KEY.get() else { return Peers::Unknown };
        cached(comm, key).unwrap_or_else(|| {
            // A second `set_attr` would free the table under a thread that is reading it.
            static SETTING: Mutex<()> = Mutex::new(());
            let _setting = SETTING.lock().unwrap_or_else(PoisonError::into_inner);
            cached(comm, key).unwrap_or_else(|| {
                let table = Arc::new(translate(comm));
                PMPI_Comm_set_attr(comm, key, Arc::into_raw(table.clone()).cast_mut().cast());
                Peers::Table(table)
            })
        })
    }

    /// `None` for a wildcard, and for a process outside the world.
    #[inline]
    pub fn world_rank(&self, rank: c_int) -> Option<u32> {
        match self {
            Peers::World => rank.try_into().ok(),
            Peers::Table(table) => (*table.get(usize::try_from(rank).ok()?)?).try_into().ok(),
            Peers::Unknown => None,
        }
    }
}

unsafe fn cached(comm: MPI_Comm, key: c_int) -> Option<Peers> {
    let (mut table, mut found): (*const Vec<c_int>, _) = (null_mut(), 0);
    PMPI_Comm_get_attr(comm, key, from_mut(&mut table).cast(), &mut found);
    (found != 0).then(|| {
        Arc::increment_strong_count(table);
        Peers::Table(Arc::from_raw(table))
    })
}

pub unsafe fn is_inter(comm: MPI_Comm) -> bool {
    let mut inter = 0;
    PMPI_Comm_test_inter(comm, &mut inter);
    inter != 0
}

/// On an intercommunicator, peers are ranks of the other side.
unsafe fn translate(comm: MPI_Comm) -> Vec<c_int> {
    let (mut group, mut world, mut size) = (zeroed(), zeroed(), 0);
    if is_inter(comm) {
        PMPI_Comm_remote_group(comm, &mut group)
    } else {
        PMPI_Comm_group(comm, &mut group)
    };
    PMPI_Comm_group(RSMPI_COMM_WORLD, &mut world);
    PMPI_Group_size(group, &mut size);
    let ranks: Vec<c_int> = (0..size).collect();
    let mut table = vec![RSMPI_UNDEFINED; ranks.len()];
    PMPI_Group_translate_ranks(group, size, ranks.as_ptr(), world, table.as_mut_ptr());
    PMPI_Group_free(&mut group);
    PMPI_Group_free(&mut world);
    table
}
