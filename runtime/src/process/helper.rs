//! The helper thread. It sleeps until a signal comes, an interval has passed or the launcher goes.
//!
//! It does not allocate until it saves. So when a crash has left the allocator locked or damaged for
//! the program's threads, glibc gives this one a part of the heap to itself.

use super::ending::{Occasion, save};
use super::state::PROCESS;
#[cfg(unix)]
use super::{fatal::SIGNALS, signals};
#[cfg(target_os = "linux")]
use crate::os::tasks;
use crate::os::{stderr, thread};
use crate::samples::Sampler;
use crate::settings::{Samples, Settings};
#[cfg(unix)]
use std::os::unix::process::parent_id;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How often it looks for what no signal tells it. Open MPI's ranks leave by `_exit` a second after
/// they lose their launcher.
const ROUND: Duration = Duration::from_millis(250);
/// A launcher kills the other ranks when the first one dies, so each gives the others time.
/// Open MPI allows a second in all.
#[cfg(unix)]
const GRACE: Duration = Duration::from_millis(800);

#[cfg(not(unix))]
fn parent_id() -> u32 {
    0
}

fn interval(settings: &Settings) -> Option<Duration> {
    settings.interval.filter(|_| !settings.outputs.is_empty())
}

fn wants_samples(settings: &Settings) -> bool {
    Sampler::IS_THERE && settings.samples != Samples::Off
}

pub fn is_wanted(settings: &Settings) -> bool {
    interval(settings).is_some() || (cfg!(unix) && settings.signals) || wants_samples(settings)
}

pub fn start(settings: &Settings, before_main: bool) {
    if !is_wanted(settings) {
        return;
    }
    let handles_signals = cfg!(unix) && settings.signals;
    let helper = &PROCESS.helper;
    helper.thread.store(0, SeqCst);
    helper.launcher.store(parent_id(), SeqCst);
    helper.has_signals_to_take.store(handles_signals && before_main, SeqCst);
    match thread::spawn(watch) {
        Ok(()) => helper.process.store(std::process::id(), SeqCst),
        Err(error) => {
            return stderr::warn(&format!(
                "cannot start a thread ({error}), so only a normal exit gives a report"
            ));
        }
    }
    if wants_samples(settings) {
        PROCESS
            .recorder
            .sampler
            .start(settings.samples, || PROCESS.recorder.place_of_this_thread());
    }
    // A child has its parent's handlers, or those that the program has set since.
    #[cfg(unix)]
    if handles_signals && !helper.has_taken_signals.swap(true, SeqCst) {
        signals::take(before_main);
    }
}

fn watch() {
    let (Some(settings), helper) = (PROCESS.settings(), &PROCESS.helper) else { return };
    helper.thread.store(thread::id(), SeqCst);
    PROCESS.recorder.sampler.leave_out_this_thread();
    #[cfg(target_os = "linux")]
    {
        helper.task.store(tasks::own_id(), SeqCst);
        thread::name_as_ours();
    }
    let is_rank = PROCESS.rank().is_some() && !PROCESS.family.is_child();
    let mut launcher =
        (is_rank && !settings.outputs.is_empty()).then(|| helper.launcher.load(SeqCst));
    let next_save = || interval(settings).and_then(|interval| Instant::now().checked_add(interval));
    let (mut due, mut _answered) = (next_save(), 0);
    loop {
        let rings = helper.bell.rings();
        #[cfg(unix)]
        answer_signals(&mut _answered);
        if launcher.take_if(|&mut launcher| launcher != parent_id()).is_some() {
            write(Occasion::Meanwhile("left by its launcher"));
        }
        if due.is_some_and(|due| Instant::now() >= due) {
            write(Occasion::Meanwhile("still running"));
            due = next_save();
        }
        // The main thread may leave the others to finish, and the last of them ends the process.
        #[cfg(target_os = "linux")]
        if tasks::are_all_named(thread::OUR_NAME) {
            helper.process.store(0, SeqCst);
            write(Occasion::LikelyExit);
            return PROCESS.recorder.sampler.end_own_thread();
        }
        let until_due = due.map_or(ROUND, |due| due.saturating_duration_since(Instant::now()));
        helper.bell.wait(rings, until_due.min(ROUND));
        #[cfg(unix)]
        if helper.has_signals_to_take.swap(false, SeqCst) {
            signals::take(false);
        }
    }
}

fn write(occasion: Occasion) {
    // A crash of the report has to reach our handler. If it were blocked, it would end the program.
    #[cfg(unix)]
    for signal in SIGNALS.iter().filter(|signal| signal.is_of_crashes) {
        crate::os::signal_mask::unblock(signal.number);
    }
    PROCESS.helper.is_writing.store(true, SeqCst);
    save(occasion);
    PROCESS.helper.is_writing.store(false, SeqCst);
    #[cfg(unix)]
    crate::os::signal_mask::block_all();
}

/// `answered` has a bit for each signal that the program has survived.
#[cfg(unix)]
fn answer_signals(answered: &mut u32) {
    let fate = &PROCESS.fate;
    if let Some(cause) =
        fate.cause.get().filter(|_| fate.may_report.load(SeqCst) && !fate.is_over.load(SeqCst))
    {
        write(Occasion::Death {
            words: cause.words,
            crashed: cause.is_crash.then_some(cause.thread),
        });
        if PROCESS.rank().is_some() && !PROCESS.family.is_child() {
            std::thread::sleep(GRACE);
        }
        fate.end();
        // The thread that took the signal dies of it, unless that has ended meanwhile.
        std::thread::sleep(Duration::from_secs(1));
        crate::os::signal::die_of(cause.signal);
    }
    // A program may use the other signals all the time, so each of those gets one save.
    let asks_to_stop = |at: &usize| [libc::SIGTERM, libc::SIGINT].contains(&SIGNALS[*at].number);
    let always: u32 = (0..SIGNALS.len()).filter(asks_to_stop).map(|at| 1 << at).sum();
    let passed_on = fate.passed_on.swap(0, SeqCst);
    if passed_on & (always | !*answered) != 0 {
        write(Occasion::Meanwhile("still running after a signal"));
    }
    *answered |= passed_on;
}
