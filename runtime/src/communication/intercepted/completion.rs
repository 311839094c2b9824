//! Calls that start requests, wait for them or test them.

use super::function::{Function, timed};
use crate::mpi::{Pending, SUCCESS};
use crate::process::PROCESS;
use mpi_sys::*;
use std::cell::Cell;
use std::ffi::c_int;

/// What we know of a call's requests. It is out of the process's table during the call: once that
/// frees a handle, another thread may be given the same one.
#[derive(Default)]
struct Taken {
    pending: Vec<Option<Pending>>,
    /// For a program that wants none.
    statuses: Vec<MPI_Status>,
}

// It is kept from call to call, so that a wait does not allocate.
thread_local!(static SPARE: Cell<Taken> = Cell::default());

impl Taken {
    #[inline]
    unsafe fn from(count: c_int, requests: *const MPI_Request) -> Taken {
        let mut taken = SPARE.try_with(Cell::take).unwrap_or_default();
        if count > 0 && !requests.is_null() {
            // SAFETY: the call is about to read this many.
            let requests = unsafe { std::slice::from_raw_parts(requests, count as usize) };
            let handles = requests.iter().map(|request| request.0 as usize);
            PROCESS
                .mpi
                .requests
                .with(|all| taken.pending.extend(handles.map(|handle| all.remove(&handle))));
        }
        taken
    }

    /// Requests that still exist are unfinished or persistent. Their handles are read again, since
    /// Open MPI may swap a request for a new one as it starts it.
    #[inline]
    unsafe fn put_back(mut self, requests: *const MPI_Request) {
        // SAFETY: the array has a place for each that was taken.
        let handle = |index| unsafe {
            Some(*requests.add(index)).filter(|&request| request != RSMPI_REQUEST_NULL)
        };
        let known = self.pending.drain(..).enumerate();
        let mut alive = known
            .filter_map(|(index, pending)| Some((handle(index)?.0 as usize, pending?)))
            .peekable();
        if alive.peek().is_some() {
            PROCESS.mpi.requests.with(|all| all.extend(&mut alive));
        }
        drop(alive);
        _ = SPARE.try_with(|spare| spare.set(self));
    }
}

pub unsafe fn start(
    function: Function,
    count: c_int,
    requests: *mut MPI_Request,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: they are the call's arguments.
    let mut taken = unsafe { Taken::from(count, requests) };
    let code = function.around(forward, |booking| {
        for pending in taken.pending.iter_mut().flatten() {
            match pending {
                Pending::Receive(_, row) => *row = booking.row(),
                Pending::Send(message) => booking.add_sent(Some(*message)),
                Pending::Fixed(bytes) => booking.add_bytes(*bytes),
                Pending::Read(_) => {}
            }
        }
    });
    // SAFETY: it is the same array.
    unsafe { taken.put_back(requests) };
    code
}

pub unsafe fn complete_all(
    function: Function,
    count: c_int,
    requests: *const MPI_Request,
    is_done: Option<*mut c_int>,
    statuses: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the flag is read once the call has written it.
    unsafe {
        let done = || if is_done.is_none_or(|is_done| *is_done != 0) { 0..count } else { 0..0 };
        complete(function, count, requests, statuses, forward, done)
    }
}

pub unsafe fn complete_any(
    function: Function,
    count: c_int,
    requests: *const MPI_Request,
    index: *mut c_int,
    is_done: Option<*mut c_int>,
    status: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the flag and the index are read once the call has written them.
    unsafe {
        let done = || is_done.is_none_or(|is_done| *is_done != 0).then(|| *index);
        complete(function, count, requests, status, forward, done)
    }
}

pub unsafe fn complete_some(
    function: Function,
    count: c_int,
    requests: *const MPI_Request,
    done_count: *mut c_int,
    indices: *mut c_int,
    statuses: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
) -> c_int {
    // SAFETY: the count and that many indices are read once the call has written them.
    unsafe {
        let done = || (0..*done_count).map(|at| *indices.add(at as usize));
        complete(function, count, requests, statuses, forward, done)
    }
}

/// After the call, `done` gives the indices of the completed requests, in the order of their statuses.
unsafe fn complete<Indices: IntoIterator<Item = c_int>>(
    function: Function,
    count: c_int,
    requests: *const MPI_Request,
    mut statuses: *mut MPI_Status,
    forward: impl FnOnce(*mut MPI_Status) -> c_int,
    done: impl FnOnce() -> Indices,
) -> c_int {
    if PROCESS.mpi.requests.is_empty() {
        return timed(function, || forward(statuses));
    }
    // SAFETY: they are the call's arguments, a status is plain integers, and ours have a place for
    // each request.
    let mut taken = unsafe {
        let mut taken = Taken::from(count, requests);
        if [RSMPI_STATUS_IGNORE, RSMPI_STATUSES_IGNORE].contains(&statuses)
            && !taken.pending.is_empty()
        {
            taken
                .statuses
                .resize(taken.statuses.len().max(taken.pending.len()), std::mem::zeroed());
            statuses = taken.statuses.as_mut_ptr();
        }
        taken
    };
    let (booking, code) = (function.open(), forward(statuses));
    // With this code, each status says whether its own request succeeded.
    let is_mixed = code == MPI_ERR_IN_STATUS as c_int;
    for (at, index) in (code == SUCCESS || is_mixed).then(done).into_iter().flatten().enumerate() {
        let Some(Some(pending)) = taken.pending.get_mut(index as usize) else { continue };
        // SAFETY: MPI has filled in the status of each request that it has completed.
        unsafe {
            let status = &*statuses.add(at);
            if !is_mixed || status.MPI_ERROR == SUCCESS {
                pending.complete(status).inspect(|&(row, message)| booking.add_to(row, message));
            }
        }
    }
    drop(booking);
    // SAFETY: it is the same array.
    unsafe { taken.put_back(requests) };
    code
}
