//! Starts the profiler, and arranges for a report however the program ends.

use super::ending::{self, Occasion};
use super::helper;
use super::outputs;
use super::state::PROCESS;
use crate::os::stderr;
use crate::region::{self, Busy};
use crate::settings::{Settings, Timing};
use crate::site;
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = at_load;

/// The run's time counts from here. All else waits for the first region, so that the program can
/// still fork, set variables and install signal handlers first.
extern "C" fn at_load() {
    PROCESS.recorder.clock.start();
    // Starting allocates, which would deadlock inside an allocator that holds a lock. So if the
    // allocator opens regions, we start now.
    let Some(busy) = Busy::new() else { return };
    let mut probe = black_box(Vec::<u8>::with_capacity(1));
    probe.reserve(64);
    drop(black_box(probe));
    if PROCESS.was_reentered.load(Relaxed) {
        start(&busy);
    }
}

/// Does its work once. Returns whether anything is recorded.
#[inline]
pub fn start(_: &Busy) -> bool {
    PROCESS.start.call_once_force(|_| {
        // This reference makes a C linker keep the constructor when it is in a static library.
        black_box(&AT_LOAD);
        PROCESS.recorder.clock.start();
        let settings =
            PROCESS.recorder.settings.get_or_init(|| Settings::parse(std::env::vars_os()));
        settings
            .complaints
            .iter()
            .chain(&site::apply_filter(settings))
            .for_each(|line| stderr::warn(line));
        if settings.timing != Timing::Off {
            prepare_for_the_end(settings);
        }
    });
    PROCESS.recorder.timing() != Timing::Off
}

fn prepare_for_the_end(settings: &'static Settings) {
    PROCESS.writer_id.get_or_init(std::process::id);
    outputs::check(settings);
    PROCESS.recorder.devices.start(settings.device);
    // SAFETY: `at_exit` takes nothing and does not unwind.
    unsafe { libc::atexit(at_exit) };
    if !std::thread::panicking() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            region::own_lane().inspect(|lane| lane.note_panic());
            earlier(panic);
            // A panic inside the profiler may have left its locks held.
            if cfg!(panic = "abort") && !region::is_busy() {
                ending::save(Occasion::Death("aborted by a panic"));
            }
        }));
    }
    helper::start(settings);
}

extern "C" fn at_exit() {
    if PROCESS.is_writer() {
        ending::save(Occasion::Exit);
        #[cfg(feature = "mpi")]
        super::job::mention_late_regions();
        #[cfg(unix)]
        super::signals::await_death();
    }
}
