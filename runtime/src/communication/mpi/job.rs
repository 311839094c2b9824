//! The start and end of an MPI job, and the merge over its ranks.

use super::call::Call;
use super::{SUCCESS, peers};
use crate::process::{self, Rank};
use crate::profile::ranks::{self, Step};
use crate::record::{self, Session, unrecorded};
use mpi_sys::*;
use std::ffi::c_int;
use std::mem::zeroed;
use std::sync::OnceLock;
use std::time::Duration;

struct Job {
    /// Our own, so that our messages cannot meet the program's.
    comm: MPI_Comm,
    rank: Rank,
    wants_barriers: bool,
}

// SAFETY: a handle may be used from any thread that may call MPI.
unsafe impl Send for Job {}
// SAFETY: likewise.
unsafe impl Sync for Job {}

static JOB: OnceLock<Job> = OnceLock::new();

/// The most bytes in one message of the merge.
const PIECE: usize = 1 << 30;

#[inline]
pub fn wants_barriers() -> bool {
    JOB.get().is_some_and(|job| job.wants_barriers)
}

/// The levels of mpiP.
pub fn control(level: c_int) {
    Session::with(|session| match level {
        0 | 1 => _ = session.set_paused(level == 0),
        2 => session.reset(),
        _ => {}
    });
}

impl Call {
    pub unsafe fn init(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| {
            let code = forward();
            // One library's `MPI_Init` may call `MPI_Init_thread`.
            if code == SUCCESS && JOB.get().is_none() {
                join_job();
            }
            code
        })
    }

    pub unsafe fn abort(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| {
            process::finish(Some("called MPI_Abort"));
            forward()
        })
    }

    /// Every rank takes part, whatever its state: one that stayed out would hang the others.
    pub unsafe fn finalize(self, forward: impl FnOnce() -> c_int) -> c_int {
        self.timed(|| SUCCESS);
        let mut is_finalized = 0;
        PMPI_Finalized(&mut is_finalized);
        if let Some(job) = JOB.get().filter(|_| is_finalized == 0) {
            job.merge();
        }
        forward()
    }
}

unsafe fn join_job() {
    let (mut comm, mut rank, mut size) = (zeroed(), 0, 0);
    if PMPI_Comm_dup(RSMPI_COMM_WORLD, &mut comm) != SUCCESS {
        return;
    }
    PMPI_Comm_rank(comm, &mut rank);
    PMPI_Comm_size(comm, &mut size);
    // A barrier that only some ranks made would hang the job.
    let own = c_int::from(record::settings().is_some_and(|settings| settings.barriers));
    let mut any = 0;
    PMPI_Allreduce(
        (&raw const own).cast(),
        (&raw mut any).cast(),
        1,
        RSMPI_INT32_T,
        RSMPI_MAX,
        comm,
    );
    peers::start();
    let rank = Rank { index: rank as u32, size: size as u32 };
    process::set_rank(rank);
    JOB.get_or_init(|| Job { comm, rank, wants_barriers: any != 0 });
}

impl Job {
    unsafe fn merge(&self) {
        // If the others never get here, this is all that will be left of the rank.
        let ending = std::thread::panicking().then_some("ended by a panic");
        if ending.is_some() {
            process::save_alone(ending);
        }
        let own = std::panic::catch_unwind(|| process::profile_for_merge(ending)).ok().flatten();
        unrecorded(|| {
            let mut profile = own.unwrap_or_default();
            ranks::slim(&mut profile, self.rank.size);
            for step in ranks::plan(self.rank.index, self.rank.size) {
                match step {
                    Step::Receive(child) => {
                        ranks::absorb(&mut profile, &self.receive(child), child)
                    }
                    Step::Send(parent) => self.send(parent, &ranks::encode(&profile)),
                }
            }
            // No rank may die before the root has written, or the launcher would kill the root.
            let mut is_saved = c_int::from(self.rank.index == 0 && process::finish_job(&profile));
            let mut request = zeroed();
            PMPI_Ibcast((&raw mut is_saved).cast(), 1, RSMPI_INT32_T, 0, self.comm, &mut request);
            sleep_until(|done| PMPI_Test(&mut request, done, RSMPI_STATUS_IGNORE));
            process::leave_job(is_saved != 0);
        });
    }

    /// A piece that is not full is the last.
    unsafe fn send(&self, to: u32, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE).chain(bytes.len().is_multiple_of(PIECE).then_some(&[][..]))
        {
            let (mut request, length) = (zeroed(), piece.len() as c_int);
            PMPI_Isend(
                piece.as_ptr().cast(),
                length,
                RSMPI_UINT8_T,
                to as c_int,
                0,
                self.comm,
                &mut request,
            );
            sleep_until(|done| PMPI_Test(&mut request, done, RSMPI_STATUS_IGNORE));
        }
    }

    unsafe fn receive(&self, from: u32) -> Vec<u8> {
        let (mut bytes, mut length) = (Vec::new(), PIECE as c_int);
        while length as usize == PIECE {
            let (mut status, start) = (zeroed(), bytes.len());
            sleep_until(|found| PMPI_Iprobe(from as c_int, 0, self.comm, found, &mut status));
            PMPI_Get_count(&status, RSMPI_UINT8_T, &mut length);
            bytes.resize(start + length.max(0) as usize, 0);
            PMPI_Recv(
                bytes[start..].as_mut_ptr().cast(),
                length,
                RSMPI_UINT8_T,
                from as c_int,
                0,
                self.comm,
                &mut status,
            );
        }
        bytes
    }
}

/// MPI's own waits spin, and would take the processor from a rank that is still working.
fn sleep_until(mut test: impl FnMut(&mut c_int) -> c_int) {
    let mut is_true = 0;
    while (0..32).all(|_| test(&mut is_true) == SUCCESS && is_true == 0) {
        std::thread::sleep(Duration::from_micros(200));
    }
}
