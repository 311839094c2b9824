//! All that the profiler keeps for the process.

use crate::os::launcher::{self, RankInJob};
use crate::readout::History;
use crate::region::{Busy, Recorder};
use crate::settings::Settings;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

pub static PROCESS: Process = Process::new(&PROCESS.recorder);

pub struct Process {
    pub recorder: Recorder,
    history: Mutex<History>,
    #[cfg(feature = "mpi")]
    pub mpi: crate::mpi::Library,

    pub(super) start: Once,
    /// Whether a region was opened from inside the profiler, as one in the allocator is.
    pub(super) was_reentered: AtomicBool,
    /// The ids of the process that first locked the history, and of the one that began to record.
    first_id: OnceLock<u32>,
    pub(super) writer_id: OnceLock<u32>,
    launched_as: OnceLock<Option<RankInJob>>,
    /// How many copies of the profiler, in shared libraries, started before this one.
    pub(super) earlier_copies: OnceLock<usize>,

    /// Whether the last report has been written. It is held while any is.
    is_finished: Mutex<bool>,
    /// The outputs that have been complained of.
    pub(super) unwritable: Mutex<Vec<PathBuf>>,
    #[cfg(unix)]
    pub(super) signals: PendingSignals,
    #[cfg(any(feature = "cuda", feature = "opencl"))]
    pub(super) settles_at_exit: Once,
    /// How many calls there had been when this rank's profile went to the merge.
    #[cfg(feature = "mpi")]
    pub(super) calls_at_merge: OnceLock<u64>,
}

/// What the signal handler leaves for the helper thread.
#[cfg(unix)]
pub struct PendingSignals {
    pub helper: OnceLock<std::thread::Thread>,
    /// The signal that the program is about to die of.
    pub fatal: std::sync::atomic::AtomicI32,
    /// The program's own handler has taken a signal and called ours too.
    pub is_passed_on: AtomicBool,
}

impl Process {
    const fn new(own_recorder: &'static Recorder) -> Self {
        Process {
            recorder: Recorder::new(),
            history: Mutex::new(History::new(own_recorder)),
            #[cfg(feature = "mpi")]
            mpi: crate::mpi::Library::new(),
            start: Once::new(),
            was_reentered: AtomicBool::new(false),
            first_id: OnceLock::new(),
            writer_id: OnceLock::new(),
            launched_as: OnceLock::new(),
            earlier_copies: OnceLock::new(),
            is_finished: Mutex::new(false),
            unwritable: Mutex::new(Vec::new()),
            #[cfg(unix)]
            signals: PendingSignals {
                helper: OnceLock::new(),
                fatal: std::sync::atomic::AtomicI32::new(0),
                is_passed_on: AtomicBool::new(false),
            },
            #[cfg(any(feature = "cuda", feature = "opencl"))]
            settles_at_exit: Once::new(),
            #[cfg(feature = "mpi")]
            calls_at_merge: OnceLock::new(),
        }
    }

    /// `None` until the profiler has started.
    pub fn settings(&self) -> Option<&Settings> {
        self.recorder.settings.get()
    }

    /// False with recording off, and in a forked child, which has its parent's sums.
    pub(super) fn is_writer(&self) -> bool {
        self.writer_id.get() == Some(&std::process::id())
    }

    /// `None` for a process that runs alone. MPI knows better than the launcher.
    pub(super) fn rank(&self) -> Option<RankInJob> {
        let launched_as = || *self.launched_as.get_or_init(launcher::from_environment);
        #[cfg(feature = "mpi")]
        let launched_as = || self.mpi.job.get().map(|job| job.rank).or_else(launched_as);
        launched_as().filter(|rank| rank.size != 1)
    }

    pub(super) fn is_finished(&self) -> MutexGuard<'_, bool> {
        self.is_finished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if this thread is inside the profiler already, and so may hold the lock.
    pub fn with_history<T>(&self, work: impl FnOnce(&mut History) -> T) -> Option<T> {
        let busy = Busy::new()?;
        self.recorder.clock.start();
        if self.recorder.devices.is_active() {
            // What the thread has queued belongs before the step, the phase or the snapshot.
            busy.lane().inspect(|lane| lane.device_boundary());
        }
        let first_id = *self.first_id.get_or_init(std::process::id);
        // In a forked child, a thread that held the lock is not there to release it.
        let wait = || {
            (first_id == std::process::id())
                .then(|| self.history.lock().unwrap_or_else(PoisonError::into_inner))
        };
        Some(work(&mut *self.history.try_lock().ok().or_else(wait)?))
    }
}
