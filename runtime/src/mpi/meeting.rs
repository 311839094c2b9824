//! How the ranks meet in `MPI_Finalize`, and pass their profiles on.
//!
//! This is the profiler's only communication. Any earlier, a collective of ours could pair with
//! one of a program that has no profiler. Here it cannot, since a correct program has none left
//! that this rank has not joined. Such a program never answers, though, and looks just like a rank
//! that is late. So every wait has a limit.

use super::communicator::SUCCESS;
use mpi_sys::*;
use std::ffi::c_int;
use std::mem::zeroed;
use std::time::{Duration, Instant};

/// The most bytes in one message.
const PIECE: usize = 1 << 30;
/// Once all ranks have met, a wait is for their merging and writing, and is this long at most.
const LONGEST_MERGE: Duration = Duration::from_secs(600);

/// Calls `test` until it sets its flag. MPI's own waits spin, and would take the processor from a
/// rank that is still working.
fn poll(patience: Duration, mut test: impl FnMut(&mut c_int) -> c_int) -> Option<()> {
    let (began, mut is_done) = (Instant::now(), 0);
    loop {
        for _ in 0..32 {
            (test(&mut is_done) == SUCCESS).then_some(())?;
            if is_done != 0 {
                return Some(());
            }
        }
        (began.elapsed() < patience).then_some(())?;
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// An operation of ours. MPI cannot cancel one that we give up on, so its buffer must be leaked.
struct Started(MPI_Request);

impl Started {
    fn by(start: impl FnOnce(&mut MPI_Request) -> c_int) -> Option<Started> {
        // SAFETY: a handle is an integer or a pointer.
        let mut request = unsafe { zeroed() };
        (start(&mut request) == SUCCESS).then_some(Started(request))
    }

    fn wait(&mut self, patience: Duration) -> Option<()> {
        // SAFETY: the request has been started, and is null once it is complete.
        poll(patience, |done| unsafe { PMPI_Test(&mut self.0, done, RSMPI_STATUS_IGNORE) })
    }
}

/// All the ranks of the job, on a communicator of our own.
pub struct Meeting(MPI_Comm);

impl Meeting {
    /// `None` if some rank has not come within `patience`. After `soon`, it calls `meanwhile`.
    ///
    /// # Safety
    /// MPI is running, and the program has made its last call.
    pub unsafe fn call(
        soon: Duration,
        meanwhile: impl FnOnce(),
        patience: Duration,
    ) -> Option<Meeting> {
        // SAFETY: the caller's promise.
        let roll_call =
            || Started::by(|request| unsafe { PMPI_Ibarrier(RSMPI_COMM_WORLD, request) });
        let mut all_have_come = roll_call()?;
        if all_have_come.wait(soon).is_none() {
            meanwhile();
            all_have_come.wait(patience.saturating_sub(soon))?;
        }
        // A late rank finds that all have come, though some have given up and left.
        roll_call()?.wait(patience)?;
        // SAFETY: likewise, and the place for the new handle is never freed.
        unsafe {
            let comm = Box::leak(Box::new(RSMPI_COMM_NULL));
            Started::by(|request| PMPI_Comm_idup(RSMPI_COMM_WORLD, comm, request))?
                .wait(LONGEST_MERGE)?;
            Some(Meeting(*comm))
        }
    }

    /// A piece that is not full is the last.
    pub fn send(&self, to: u32, bytes: Vec<u8>) -> Option<()> {
        let bytes = std::mem::ManuallyDrop::new(bytes);
        let empty_end = bytes.len().is_multiple_of(PIECE).then_some(&[][..]);
        for piece in bytes.chunks(PIECE).chain(empty_end) {
            let (start, length) = (piece.as_ptr().cast(), piece.len() as c_int);
            // SAFETY: the bytes are freed only once every piece has gone.
            let send = |request: &mut _| unsafe {
                PMPI_Isend(start, length, RSMPI_UINT8_T, to as c_int, 0, self.0, request)
            };
            Started::by(send)?.wait(LONGEST_MERGE)?;
        }
        drop(std::mem::ManuallyDrop::into_inner(bytes));
        Some(())
    }

    pub fn receive(&self, from: u32) -> Option<Vec<u8>> {
        let (mut bytes, mut length, from) = (Vec::new(), PIECE as c_int, from as c_int);
        while length as usize == PIECE {
            // SAFETY: a status is plain integers, and `bytes` gets room for what the probe found.
            unsafe {
                let (mut status, start) = (zeroed(), bytes.len());
                poll(LONGEST_MERGE, |found| PMPI_Iprobe(from, 0, self.0, found, &mut status))?;
                PMPI_Get_count(&status, RSMPI_UINT8_T, &mut length);
                bytes.resize(start + length.max(0) as usize, 0);
                let room = bytes[start..].as_mut_ptr().cast();
                PMPI_Recv(room, length, RSMPI_UINT8_T, from, 0, self.0, &mut status);
            }
        }
        Some(bytes)
    }

    /// Gives every rank the root's answer.
    pub fn answer_of_root(&self, answer: bool) -> Option<bool> {
        let answer = Box::leak(Box::new(c_int::from(answer)));
        // SAFETY: the answer is one `int`, and is never freed.
        let broadcast = |request: &mut _| unsafe {
            PMPI_Ibcast((&raw mut *answer).cast(), 1, RSMPI_INT32_T, 0, self.0, request)
        };
        Started::by(broadcast)?.wait(LONGEST_MERGE)?;
        Some(*answer != 0)
    }
}
