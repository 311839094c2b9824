//! The life of the process: start, exit, signals, and writing the outputs.

mod copies;
#[cfg(feature = "mpi")]
mod job;
mod launcher;
mod outputs;
#[cfg(unix)]
mod signals;
mod stderr;
mod watcher;

use crate::{clock, device};
#[cfg(feature = "mpi")]
pub use job::{finish_alone, finish_job, leave_job, profile_for_merge, save_alone};
#[cfg(feature = "mpi")]
pub use launcher::{Rank, set_rank};
#[cfg(feature = "mpi")]
pub use stderr::warn;

use crate::profile::Profile;
use crate::record::{self, Session, unrecorded};
use crate::settings::{Settings, Timing};
use std::sync::{Mutex, Once, OnceLock, PoisonError};
use std::time::UNIX_EPOCH;

/// The process that started recording. A forked child has its parent's sums, and writes nothing.
static OWNER: OnceLock<u32> = OnceLock::new();
/// Whether the last report has been written. It is held while any is.
static FINISHED: Mutex<bool> = Mutex::new(false);

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = at_load;

/// The run's time counts from here. All else waits for the first region, so that the program can
/// still fork, set variables and install signal handlers first.
extern "C" fn at_load() {
    clock::start();
    // Starting allocates, which would deadlock inside an allocator that holds a lock.
    if record::allocator_is_annotated() {
        unrecorded(start);
    }
}

/// The recorder calls this, with the thread marked busy, before it records anything.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once_force(|_| {
        // This reference makes a C linker keep the constructor when it is in a static library.
        std::hint::black_box(&AT_LOAD);
        clock::start();
        let settings = Settings::parse(std::env::vars_os());
        let complaints = settings.complaints.clone();
        complaints.iter().chain(&record::configure(settings)).for_each(|line| stderr::warn(line));
        if let Some(settings) = record::settings().filter(|settings| settings.timing != Timing::Off)
        {
            prepare_for_the_end(settings);
        }
    });
}

fn prepare_for_the_end(settings: &'static Settings) {
    OWNER.get_or_init(std::process::id);
    outputs::check(settings);
    device::start(settings.device, stderr::warn_and_keep);
    // SAFETY: `at_exit` takes nothing and does not unwind.
    unsafe { libc::atexit(at_exit) };
    if !std::thread::panicking() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            record::note_panic();
            earlier(panic);
            // A panic inside the profiler may have left its locks held.
            if cfg!(panic = "abort") && !record::is_busy() {
                finish(Some("aborted by a panic"));
            }
        }));
    }
    watcher::start(settings, |wake| match wake {
        watcher::Wake::Save(reason) => write(Some(reason), false),
        watcher::Wake::Finish(reason) => finish(Some(reason)),
    });
}

extern "C" fn at_exit() {
    finish(None);
    #[cfg(feature = "mpi")]
    if is_owner() {
        job::mention_late_regions();
    }
    #[cfg(unix)]
    if is_owner() {
        signals::await_death();
    }
}

#[cfg(any(feature = "cuda", feature = "opencl"))]
pub fn watch(queue: impl FnOnce() -> Option<Box<dyn device::Queue>>) {
    extern "C" fn settle() {
        if is_owner() {
            unrecorded(|| record::devices::settle(true));
        }
    }
    record::devices::watch(queue, start);
    // The driver's own exit handler may be newer than `at_exit`, and so run before it.
    static REGISTERED: Once = Once::new();
    // SAFETY: `settle` takes nothing and does not unwind.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(settle) });
}

fn is_owner() -> bool {
    OWNER.get() == Some(&std::process::id())
}

pub fn finish(ending: Option<&str>) {
    write(ending, true);
}

fn write(ending: Option<&str>, is_last: bool) {
    let Some(settings) = record::settings().filter(|_| is_owner()) else { return };
    let mut finished = FINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    if *finished {
        return;
    }
    *finished = is_last;
    // A fault of ours must not change the program's exit status.
    _ = std::panic::catch_unwind(|| {
        if is_last {
            device::explain_if_unused();
        }
        let has_exited = is_last && ending.is_none();
        record::confirm_open(has_exited);
        if let Some(profile) = profile(ending, has_exited) {
            unrecorded(|| outputs::write(&profile, settings, launcher::rank(), is_last));
        }
    });
}

/// The profile so far, with the facts about this process.
pub fn profile(ending: Option<&str>, awaits_devices: bool) -> Option<Profile> {
    Session::with(|session| {
        record::devices::settle(awaits_devices);
        let rank = launcher::rank().unwrap_or_default();
        let mut profile = session.profile(rank.index);
        let (run, date) = (&mut profile.run, clock::start_date().max(UNIX_EPOCH));
        run.command =
            std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let program = run.command.first().map(Into::into).or_else(|| std::env::current_exe().ok());
        let name = program.as_deref().and_then(|path: &std::path::Path| path.file_name());
        run.program = name.unwrap_or_default().to_string_lossy().into_owned();
        run.device = device::description();
        run.warnings.extend(stderr::kept());
        run.date = humantime::format_rfc3339_seconds(date).to_string();
        (run.debug, run.job_size) = (cfg!(debug_assertions), rank.size.max(1));
        for rank in &mut profile.ranks {
            (rank.host, rank.ending) = (launcher::host(), ending.map(str::to_owned));
            rank.started_ns =
                date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64);
        }
        profile
    })
}
