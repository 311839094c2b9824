//! Calls whose message outlives them. A receive's real size is known only when it completes, and
//! counts for the call that posted it. A persistent send counts each time it is started.

use super::SUCCESS;
use super::call::{Call, book_bytes, book_posted, book_sent, incoming, outgoing};
use super::peers::Peers;
use crate::process;
use crate::profile::Message;
use crate::record::messages::Poster;
use crate::record::{self, Guard};
use mpi_sys::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::zeroed;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

enum Tracked {
    /// `poster` is set while it is active.
    Receive {
        peers: Peers,
        poster: Option<Poster>,
    },
    PersistentSend(Option<Message>),
}

/// By handle, which is a pointer or an integer.
struct Table<T> {
    entries: Mutex<FxHashMap<usize, T>>,
    length: AtomicUsize,
}

impl<T> Table<T> {
    const fn new() -> Self {
        Table {
            entries: Mutex::new(FxHashMap::with_hasher(FxBuildHasher)),
            length: AtomicUsize::new(0),
        }
    }

    #[inline]
    fn with<R>(&self, work: impl FnOnce(&mut FxHashMap<usize, T>) -> R) -> R {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(&mut entries);
        self.length.store(entries.len(), Relaxed);
        result
    }

    #[inline]
    fn take(&self, handle: usize) -> Option<T> {
        (self.length.load(Relaxed) > 0).then(|| self.with(|entries| entries.remove(&handle)))?
    }
}

static REQUESTS: Table<Tracked> = Table::new();
/// The communicator of each message that a probe has matched, for the timeline.
static MATCHED: Table<Peers> = Table::new();

#[inline]
unsafe fn handle(request: *const MPI_Request) -> usize {
    (*request).0 as usize
}

unsafe fn track(request: *const MPI_Request, tracked: Tracked) {
    REQUESTS.with(|entries| entries.insert(handle(request), tracked));
}

unsafe fn matched_peers(matched: *const MPI_Message) -> Peers {
    matched.as_ref().and_then(|matched| MATCHED.take(matched.0 as usize)).unwrap_or(Peers::Unknown)
}

/// What a wait or a test has completed: pairs of a request's index and its status's.
type Completed<'a> = &'a mut dyn FnMut(usize, usize);

/// Kept from call to call, so that a wait does not allocate.
#[derive(Default)]
struct Scratch {
    taken: Vec<Option<Tracked>>,
    statuses: Vec<MPI_Status>,
}

thread_local!(static SCRATCH: Cell<Scratch> = Cell::default());

impl Call {
    pub unsafe fn post_receive(
        self,
        from: c_int,
        tag: c_int,
        comm: MPI_Comm,
        request: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.around(forward, |guard| {
            let poster = guard.poster();
            // All receives from `MPI_PROC_NULL` may share one handle.
            if from != RSMPI_PROC_NULL {
                let peers = Peers::of(comm);
                guard.describe(Message {
                    bytes: None,
                    peer: peers.world_rank(from),
                    tag: (tag >= 0).then_some(tag),
                });
                track(request, Tracked::Receive { peers, poster });
            }
        })
    }

    pub unsafe fn match_message(
        self,
        comm: MPI_Comm,
        flag: Option<*mut c_int>,
        matched: *mut MPI_Message,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.around(forward, |_| {
            if record::wants_timeline()
                && flag.is_none_or(|flag| *flag != 0)
                && *matched != RSMPI_MESSAGE_NO_PROC
            {
                let peers = Peers::of(comm);
                MATCHED.with(|entries| entries.insert((*matched).0 as usize, peers));
            }
        })
    }

    pub unsafe fn receive_matched(
        self,
        matched: *mut MPI_Message,
        status: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        let peers = matched_peers(matched);
        self.with_status(status, forward, |guard, status| {
            book_bytes(guard, incoming(status, &peers))
        })
    }

    pub unsafe fn post_matched(
        self,
        matched: *mut MPI_Message,
        request: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        let (is_real, peers) = (
            matched.as_ref().is_some_and(|&matched| matched != RSMPI_MESSAGE_NO_PROC),
            matched_peers(matched),
        );
        self.around(forward, |guard| {
            let poster = guard.poster();
            if is_real {
                track(request, Tracked::Receive { peers, poster });
            }
        })
    }

    pub unsafe fn prepare_send(
        self,
        count: c_int,
        datatype: MPI_Datatype,
        to: c_int,
        tag: c_int,
        comm: MPI_Comm,
        request: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.around(forward, |_| {
            track(request, Tracked::PersistentSend(outgoing(count, datatype, to, tag, comm)))
        })
    }

    pub unsafe fn prepare_receive(
        self,
        from: c_int,
        comm: MPI_Comm,
        request: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        self.around(forward, |_| {
            if from != RSMPI_PROC_NULL {
                track(request, Tracked::Receive { peers: Peers::of(comm), poster: None });
            }
        })
    }

    pub unsafe fn start(
        self,
        count: c_int,
        requests: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
    ) -> c_int {
        // Open MPI may swap a request for a new one as it starts it.
        let mut taken = take_all(count, requests, Vec::new());
        let guard = record::enter(self.site, [], process::start);
        let code = forward();
        for tracked in taken.iter_mut().flatten().filter(|_| code == SUCCESS) {
            match tracked {
                Tracked::Receive { poster, .. } => *poster = guard.poster(),
                Tracked::PersistentSend(message) => book_sent(&guard, *message),
            }
        }
        put_back(&mut taken, requests);
        code
    }

    pub unsafe fn free(self, request: *mut MPI_Request, forward: impl FnOnce() -> c_int) -> c_int {
        request.as_ref().and_then(|request| REQUESTS.take(handle(request)));
        self.timed(forward)
    }

    pub unsafe fn complete_all(
        self,
        count: c_int,
        requests: *mut MPI_Request,
        flag: Option<*mut c_int>,
        statuses: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        self.complete(count, requests, statuses, forward, |completed| {
            if flag.is_none_or(|flag| *flag != 0) {
                (0..count as usize).for_each(|index| completed(index, index));
            }
        })
    }

    pub unsafe fn complete_any(
        self,
        count: c_int,
        requests: *mut MPI_Request,
        index: *mut c_int,
        flag: Option<*mut c_int>,
        status: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        self.complete(count, requests, status, forward, |completed| {
            if flag.is_none_or(|flag| *flag != 0) && *index >= 0 {
                completed(*index as usize, 0);
            }
        })
    }

    pub unsafe fn complete_some(
        self,
        count: c_int,
        requests: *mut MPI_Request,
        done: *mut c_int,
        indices: *mut c_int,
        statuses: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
    ) -> c_int {
        self.complete(count, requests, statuses, forward, |completed| {
            (0..(*done).max(0) as usize).for_each(|at| completed(*indices.add(at) as usize, at));
        })
    }

    /// The requests leave the table before the call: once it frees a handle, another thread may
    /// be given the same one.
    unsafe fn complete(
        self,
        count: c_int,
        requests: *mut MPI_Request,
        mut statuses: *mut MPI_Status,
        forward: impl FnOnce(*mut MPI_Status) -> c_int,
        each_completed: impl FnOnce(Completed),
    ) -> c_int {
        if REQUESTS.length.load(Relaxed) == 0 {
            return self.timed(|| forward(statuses));
        }
        let Scratch { taken, statuses: mut own } = SCRATCH.try_with(Cell::take).unwrap_or_default();
        let mut taken = take_all(count, requests, taken);
        if (statuses == RSMPI_STATUS_IGNORE || statuses == RSMPI_STATUSES_IGNORE)
            && !taken.is_empty()
        {
            own.resize(own.len().max(taken.len()), zeroed());
            statuses = own.as_mut_ptr();
        }
        let guard = record::enter(self.site, [], process::start);
        let code = forward(statuses);
        // With this code, each status says whether its own request succeeded.
        let is_mixed = code == MPI_ERR_IN_STATUS as c_int;
        if code == SUCCESS || is_mixed {
            each_completed(&mut |index, at| {
                if let Some(Some(Tracked::Receive { peers, poster })) = taken.get_mut(index)
                    && !(is_mixed && (*statuses.add(at)).MPI_ERROR != SUCCESS)
                    && let Some(poster) = poster.take()
                {
                    book_received(&guard, poster, &*statuses.add(at), peers);
                }
            });
        }
        drop(guard);
        put_back(&mut taken, requests);
        _ = SCRATCH.try_with(|scratch| scratch.set(Scratch { taken, statuses: own }));
        code
    }
}

unsafe fn book_received(guard: &Guard, poster: Poster, status: &MPI_Status, peers: &Peers) {
    let mut cancelled = 0;
    PMPI_Test_cancelled(status, &mut cancelled);
    if let Some(message) = (cancelled == 0).then(|| incoming(status, peers)).flatten() {
        book_posted(guard, poster, message);
    }
}

#[inline]
unsafe fn take_all(
    count: c_int,
    requests: *const MPI_Request,
    mut taken: Vec<Option<Tracked>>,
) -> Vec<Option<Tracked>> {
    if count > 0 && !requests.is_null() {
        let requests = slice::from_raw_parts(requests, count as usize);
        REQUESTS.with(|entries| {
            taken.extend(requests.iter().map(|request| entries.remove(&handle(request))))
        });
    }
    taken
}

/// Requests that still exist are unfinished or persistent.
#[inline]
unsafe fn put_back(taken: &mut Vec<Option<Tracked>>, requests: *const MPI_Request) {
    let alive = taken
        .drain(..)
        .enumerate()
        .filter(|(index, _)| *requests.add(*index) != RSMPI_REQUEST_NULL);
    let mut alive = alive
        .filter_map(|(index, tracked)| Some((handle(requests.add(index)), tracked?)))
        .peekable();
    if alive.peek().is_some() {
        REQUESTS.with(|entries| entries.extend(alive));
    }
}
