//! All that the profiler keeps for the process.

use super::family::Family;
use super::locked::Locked;
use crate::os::bell::Bell;
use crate::os::launcher::{self, RankInJob};
use crate::os::rescue::Rescue;
use crate::readout::History;
use crate::region::{Busy, Recorder};
use crate::samples::Symbols;
use crate::settings::Settings;
use crate::tree::KnownPaths;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

pub static PROCESS: Process = Process::new(&PROCESS.recorder);
static KNOWN_PATHS: KnownPaths = KnownPaths::new();

pub struct Process {
    pub recorder: Recorder,
    pub(super) history: Locked<History>,
    #[cfg(feature = "mpi")]
    pub mpi: crate::mpi::Library,

    /// Each process starts once, and a forked child is another.
    pub(super) has_started: AtomicBool,
    pub(super) starting: Locked<()>,
    /// Whether a region was opened from inside the profiler, as one in the allocator is.
    pub(super) was_reentered: AtomicBool,
    /// The process that has last started to record.
    pub(super) writer_id: AtomicU32,
    pub(super) family: Family,
    /// Where the program was started, which relative outputs count from.
    pub(super) first_directory: OnceLock<PathBuf>,
    launched_as: OnceLock<RankInJob>,
    /// How many copies of the profiler, in shared libraries, started before this one.
    pub(super) earlier_copies: OnceLock<usize>,

    /// It is held while any report is written. Whoever needs the history too takes this first.
    pub(super) writer: Locked<Writer>,
    pub(super) rescue: Rescue,
    pub(super) helper: Helper,
    /// Only glibc tells it.
    pub(super) exit_status: OnceLock<i32>,
    #[cfg(unix)]
    pub(super) allocator: super::allocator_probe::AllocatorProbe,
    #[cfg(unix)]
    pub(super) fate: super::fatal::Fate,
    #[cfg(any(feature = "cuda", feature = "opencl"))]
    pub(super) settles_at_exit: std::sync::Once,
}

pub struct Writer {
    /// Whether the last report has been written.
    pub is_finished: bool,
    /// How many calls there had been at a report that may be the last.
    pub reported_calls: Option<u64>,
    /// The outputs that have been complained of.
    pub unwritable: Vec<PathBuf>,
    pub symbols: Symbols,
    #[cfg(feature = "mpi")]
    pub(super) interim: super::interim::Interim,
    /// It is there once the rank's profile has gone to its job.
    #[cfg(feature = "mpi")]
    pub(super) sequel: Option<super::sequel::Sequel>,
}

impl Writer {
    pub const fn new() -> Self {
        Writer {
            is_finished: false,
            reported_calls: None,
            unwritable: Vec::new(),
            symbols: Symbols::new(),
            #[cfg(feature = "mpi")]
            interim: super::interim::Interim::new(),
            #[cfg(feature = "mpi")]
            sequel: None,
        }
    }
}

/// What other threads know of the helper thread.
#[cfg_attr(not(unix), allow(dead_code))]
pub struct Helper {
    pub bell: Bell,
    /// The process that it runs in, and its ids there.
    pub process: AtomicU32,
    pub thread: AtomicUsize,
    #[cfg(target_os = "linux")]
    pub task: std::sync::atomic::AtomicI32,
    pub launcher: AtomicU32,
    pub has_taken_signals: AtomicBool,
    pub has_signals_to_take: AtomicBool,
    pub is_writing: AtomicBool,
}

impl Helper {
    pub fn is_there(&self) -> bool {
        self.process.load(SeqCst) == std::process::id()
    }

    #[cfg(unix)]
    pub fn is_here(&self) -> bool {
        self.thread.load(SeqCst) == crate::os::thread::id()
    }
}

impl Process {
    const fn new(own_recorder: &'static Recorder) -> Self {
        Process {
            recorder: Recorder::new(&KNOWN_PATHS),
            history: Locked::new(History::new(own_recorder)),
            #[cfg(feature = "mpi")]
            mpi: crate::mpi::Library::new(),
            has_started: AtomicBool::new(false),
            starting: Locked::new(()),
            was_reentered: AtomicBool::new(false),
            writer_id: AtomicU32::new(0),
            family: Family::new(),
            first_directory: OnceLock::new(),
            launched_as: OnceLock::new(),
            earlier_copies: OnceLock::new(),
            writer: Locked::new(Writer::new()),
            rescue: Rescue::new(),
            helper: Helper {
                bell: Bell::new(),
                process: AtomicU32::new(0),
                thread: AtomicUsize::new(0),
                #[cfg(target_os = "linux")]
                task: std::sync::atomic::AtomicI32::new(0),
                launcher: AtomicU32::new(0),
                has_taken_signals: AtomicBool::new(false),
                has_signals_to_take: AtomicBool::new(false),
                is_writing: AtomicBool::new(false),
            },
            exit_status: OnceLock::new(),
            #[cfg(unix)]
            allocator: super::allocator_probe::AllocatorProbe::new(),
            #[cfg(unix)]
            fate: super::fatal::Fate::new(),
            #[cfg(any(feature = "cuda", feature = "opencl"))]
            settles_at_exit: std::sync::Once::new(),
        }
    }

    /// `None` until the profiler has started.
    pub fn settings(&self) -> Option<&Settings> {
        self.recorder.settings.get()
    }

    /// False with recording off, and in a forked child that has opened no region.
    pub(super) fn is_writer(&self) -> bool {
        self.writer_id.load(SeqCst) == std::process::id()
    }

    pub(super) fn takes_signals(&self) -> bool {
        self.helper.has_taken_signals.load(SeqCst) && self.helper.is_there()
    }

    /// MPI knows better than the launcher.
    pub(super) fn place(&self) -> RankInJob {
        #[cfg(feature = "mpi")]
        if let Some(job) = self.mpi.job.get() {
            return job.rank;
        }
        *self.launched_as.get_or_init(launcher::from_environment)
    }

    /// `None` for a process that runs alone.
    pub(super) fn rank(&self) -> Option<RankInJob> {
        Some(self.place()).filter(|rank| rank.size != 1)
    }

    /// `None` if this thread is inside the profiler already, and so may hold the lock.
    #[inline]
    pub fn with_history<T>(&self, work: impl FnOnce(&mut History) -> T) -> Option<T> {
        let busy = Busy::new()?;
        self.recorder.clock.start();
        if self.recorder.devices.is_active() {
            // What the thread has queued belongs before the step, the phase or the snapshot.
            busy.lane().inspect(|lane| lane.device_boundary());
        }
        Some(self.history.with(work))
    }
}
