//! Starts the profiler, and arranges for a report however the program ends.

use super::ending::{self, Occasion};
use super::state::PROCESS;
use super::{helper, outputs};
use crate::os::stderr;
use crate::readout::History;
use crate::region::{self, Busy};
use crate::samples::Sampler;
use crate::settings::{Samples, Settings, Timing};
use crate::site;
use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = at_load;

/// It runs after the program's exit handlers, whenever those were set, so their regions count.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".fini_array"))]
static AT_EXIT: extern "C" fn() = at_exit;

/// The run's time counts from here. All else waits for the first region, so that the program can
/// still fork, set variables and install signal handlers first.
extern "C" fn at_load() {
    PROCESS.recorder.clock.start();
    PROCESS.recorder.sampler.reset();
    PROCESS.family.found();
    #[cfg(unix)]
    // SAFETY: the handler is async-signal-safe.
    unsafe {
        PROCESS.recorder.thread_exit.key();
        libc::pthread_atfork(None, None, Some(in_child));
    }
    #[cfg(not(target_os = "linux"))]
    // SAFETY: `at_exit` takes nothing and does not unwind.
    unsafe {
        libc::atexit(at_exit)
    };
    let Some(mut busy) = Busy::new() else { return };
    PROCESS.first_directory.get_or_init(|| std::env::current_dir().unwrap_or_default());
    // Starting allocates, which would deadlock inside an allocator that holds a lock. So if the
    // allocator opens regions, we start now.
    let mut probe = black_box(Vec::<u8>::with_capacity(1));
    probe.reserve(64);
    drop(black_box(probe));
    if PROCESS.was_reentered.load(Relaxed) {
        start_slowly(&mut busy, true);
    }
}

/// Does its work once in each process. Returns whether anything is recorded.
#[inline]
pub fn start(busy: &mut Busy) -> bool {
    if !PROCESS.has_started.load(Acquire) {
        // A program that has asked for no thread of ours gets none.
        #[cfg(unix)]
        if PROCESS.settings().is_some_and(helper::is_wanted)
            && !PROCESS.allocator.is_free(|| PROCESS.allocator.try_it())
        {
            return false;
        }
        start_slowly(busy, false);
    }
    busy.wake();
    PROCESS.recorder.timing() != Timing::Off
}

#[cold]
#[inline(never)]
fn start_slowly(busy: &mut Busy, before_main: bool) {
    // These references make a C linker keep the two when they are in a static library.
    black_box((&AT_LOAD, &AT_EXIT));
    PROCESS.starting.with(|()| {
        if PROCESS.has_started.load(Acquire) {
            return;
        }
        let (recorder, is_first) = (&PROCESS.recorder, PROCESS.settings().is_none());
        recorder.clock.start();
        if is_first {
            read_settings();
        }
        if let Some(settings) = PROCESS.settings().filter(|settings| settings.timing != Timing::Off)
        {
            PROCESS.family.join();
            recorder.clock.find_tick();
            busy.lane().inspect(|lane| lane.measures.scheduling.begin_process());
            match is_first {
                true => prepare_for_the_end(settings),
                false => PROCESS.history.with(History::start_afresh),
            }
            PROCESS.writer_id.store(std::process::id(), Release);
            helper::start(settings, before_main);
        }
        PROCESS.has_started.store(true, Release);
    });
}

fn read_settings() {
    #[cfg(unix)]
    stderr::remember();
    let directory = PROCESS.first_directory.get().cloned().unwrap_or_default();
    let settings = Settings::parse(std::env::vars_os(), &directory, outputs::saved_run());
    let settings = PROCESS.recorder.settings.get_or_init(|| settings);
    settings
        .complaints
        .iter()
        .chain(&site::apply_filter(settings))
        .for_each(|line| stderr::warn(line));
    if matches!(settings.samples, Samples::EachSecond(_)) && !Sampler::IS_THERE {
        stderr::warn(
            "PROFILED_SAMPLES has no effect without the feature `lines`, on Linux with glibc",
        );
    }
}

fn prepare_for_the_end(settings: &'static Settings) {
    #[cfg(feature = "mpi")]
    if crate::mpi::is_running_on_this_thread() {
        // SAFETY: we have just asked.
        unsafe { super::job::join(false) };
    }
    outputs::check(settings);
    PROCESS.rank();
    PROCESS.recorder.thread_names.start();
    PROCESS.recorder.room.reserve.set_aside();
    PROCESS.recorder.devices.start(settings.device);
    #[cfg(unix)]
    if crate::os::module::stay_loaded() {
        super::python::report_when_it_shuts_down();
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_int, c_void};
        unsafe extern "C" {
            safe fn on_exit(
                handler: extern "C" fn(c_int, *mut c_void),
                argument: *mut c_void,
            ) -> c_int;
        }
        extern "C" fn note(status: c_int, _: *mut c_void) {
            PROCESS.exit_status.get_or_init(|| status);
        }
        on_exit(note, std::ptr::null_mut());
    }
    if !std::thread::panicking() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            region::own_lane().inspect(|lane| lane.note_panic());
            earlier(panic);
            // A panic inside the profiler may have left its locks held.
            if cfg!(panic = "abort") && !PROCESS.takes_signals() && !region::is_busy() {
                let crashed = Some(crate::os::thread::id());
                ending::save(Occasion::Death { words: "aborted by a panic", crashed });
            }
        }));
    }
}

/// Runs in a forked child, which has only the thread that forked. Most children only go on to
/// `exec`, so this does the least that it can, and the child starts anew if it opens a region.
#[cfg(unix)]
extern "C" fn in_child() {
    let Some(mut busy) = Busy::new() else { return };
    busy.fall_asleep();
    PROCESS.recorder.forget_other_threads(busy.lane());
    PROCESS.has_started.store(false, Relaxed);
    PROCESS.rescue.forget();
    PROCESS.allocator.after_fork();
    // SAFETY: this thread is outside the profiler, and there is no other.
    unsafe {
        PROCESS.starting.replace_if_held(|| ());
        PROCESS.history.replace_if_held(|| History::new(&PROCESS.recorder));
        PROCESS.writer.replace_if_held(super::state::Writer::new);
    }
    PROCESS.writer.with(|writer| {
        (writer.is_finished, writer.reported_calls) = (false, None);
        // Freeing is not safe here.
        #[cfg(feature = "mpi")]
        std::mem::forget(writer.sequel.take());
    });
}

extern "C" fn at_exit() {
    ending::save(Occasion::Exit);
    ending::mention_lost_children();
}
