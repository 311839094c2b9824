//! What the program's threads do between a fatal signal and the death. It all runs in handlers.
//!
//! The signal would have ended every thread at once, so each is stopped in a handler
//! while the helper thread writes the report. One of them may hold a lock that the helper needs, such
//! as the allocator's. Only then are they *thawed*: they go on for a moment, until an alarm stops
//! them again.

use super::fatal::Cause;
use super::last_words;
use super::state::PROCESS;
use crate::os::signal::{self, Action, Delivery, Handler};
use crate::os::{signal_mask, thread};
#[cfg(target_os = "linux")]
use crate::os::{
    stop_signal,
    tasks::{self, Activity},
};
use libc::{SA_ONSTACK, SA_RESTART, SA_SIGINFO, SIGALRM, c_int, c_void, siginfo_t};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A report that is stuck, say on a full pipe, must not keep the program alive.
const DEADLINE: Duration = Duration::from_secs(10);
/// How often a stopped thread sees whether the helper waits for one of them.
const LOOK: Duration = Duration::from_millis(4);
/// The others sleep this long, as thousands that woke so often would starve the helper.
const NAP: Duration = Duration::from_secs(1);
/// No report takes this much work, so a helper that is still running spins on a lock.
const LONGEST_WORK: Duration = Duration::from_secs(3);
/// The first thaw takes this long, and later ones up to a hundred times as long.
const THAW: Duration = Duration::from_micros(50);
/// If so many do not free the lock, the thread that has crashed holds it.
const MOST_THAWS: u32 = 400;

/// Only the first fatal signal counts.
pub fn seal(cause: Cause) {
    block_signals();
    if PROCESS.fate.is_sealed.swap(true, SeqCst) {
        return;
    }
    PROCESS.recorder.clock.set_paused(true);
    _ = PROCESS.fate.cause.set(cause);
    let stop = Action {
        handler: on_stop as Handler as usize,
        flags: SA_SIGINFO | SA_RESTART | SA_ONSTACK,
    };
    // SAFETY: our handler is async-signal-safe.
    unsafe { stop.set(SIGALRM) };
    #[cfg(target_os = "linux")]
    stop_signal::handle_like(SIGALRM);
    // A helper that has only just been started could not tell that it must not stop.
    while PROCESS.helper.is_there()
        && PROCESS.helper.thread.load(SeqCst) == 0
        && cause.at.elapsed() < NAP
    {
        std::thread::yield_now();
    }
    stop_the_others();
    last_words::say(cause);
    if (cause.is_crash && PROCESS.writer.is_held_by(cause.thread)) || !PROCESS.helper.is_there() {
        PROCESS.fate.end();
    }
    PROCESS.fate.may_report.store(true, SeqCst);
    PROCESS.helper.bell.ring();
}

fn stop_the_others() {
    #[cfg(target_os = "linux")]
    stop_signal::send_to_all_others();
}

pub fn block_signals() {
    signal_mask::block_all();
    #[cfg(target_os = "linux")]
    stop_signal::block();
}

extern "C" fn on_stop(_: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the arguments come from the system.
    let delivery = unsafe { Delivery::new(info, context) };
    signal::keeping_errno(|| {
        if !PROCESS.helper.is_here() && stand_still(delivery, false) == Outcome::Die {
            PROCESS.fate.cause.get().inspect(|cause| signal::die_of(cause.signal));
        }
    });
}

#[derive(PartialEq)]
pub enum Outcome {
    /// The thread that took the signal is to die of it now.
    Die,
    GoOn,
}

/// Stands still until the report is written, or this thread is needed for it.
pub fn stand_still(delivery: Option<Delivery>, has_crashed: bool) -> Outcome {
    block_signals();
    let (fate, own) = (&PROCESS.fate, thread::id());
    if has_crashed && PROCESS.helper.is_here() {
        fate.end();
    }
    if delivery.is_some_and(Delivery::is_from_the_kernel) {
        stop_the_others();
    }
    let thaws = fate.thaws.load(SeqCst);
    let go_on_for = |time: Duration| {
        delivery.inspect(|delivery| delivery.unblock_afterwards(SIGALRM));
        signal::set_alarm(time);
        Outcome::GoOn
    };
    loop {
        let (rings, mut is_watching) = (fate.bell.rings(), true);
        #[cfg(target_os = "linux")]
        stop_signal::discard_pending();
        if let Some(&cause) = fate.cause.get() {
            let waited = cause.at.elapsed();
            if fate.is_over.load(SeqCst)
                || waited > DEADLINE
                || (cause.is_crash && fate.thaws.load(SeqCst) > MOST_THAWS)
            {
                if cause.thread == own {
                    return Outcome::Die;
                }
                // The core should show the other thread's signal, if that is still there to die.
                std::thread::sleep(Duration::from_millis(500));
                signal::die_of(cause.signal);
            }
            if !has_crashed && PROCESS.writer.is_held_by(own) {
                return go_on_for(LOOK);
            }
            if !has_crashed && PROCESS.history.is_held_by(own) {
                return go_on_for(4 * THAW);
            }
            // A thread that was asleep holds no such lock, and would find its sleep cut short.
            let is_asleep = delivery.is_some_and(Delivery::has_cut_a_call_short);
            let now = fate.thaws.load(SeqCst);
            if now != thaws && !has_crashed && !is_asleep {
                return go_on_for(THAW * (1 + now / 2).min(100));
            }
            is_watching = look_at_the_helper(waited) || cause.thread == own;
        }
        fate.bell.wait(rings, if is_watching { LOOK } else { NAP });
    }
}

/// One of the stopped threads does, once in each [`LOOK`]. Returns whether that was this one.
fn look_at_the_helper(waited: Duration) -> bool {
    let (fate, now_us) = (&PROCESS.fate, waited.as_micros() as u64);
    let later = |next_us| (now_us >= next_us).then_some(now_us + LOOK.as_micros() as u64);
    // It waits for the bell before it writes and for the other ranks after, and needs no one then.
    let is_writing = || PROCESS.helper.is_writing.load(SeqCst);
    if fate.next_look_us.try_update(SeqCst, SeqCst, later).is_err() {
        return false;
    }
    if !is_writing() {
        return true;
    }
    #[cfg(target_os = "linux")]
    let is_stuck = match tasks::activity(PROCESS.helper.task.load(SeqCst)) {
        Activity::Waiting => true,
        Activity::Running => waited > LONGEST_WORK,
        Activity::InAnotherCall => false,
    };
    #[cfg(not(target_os = "linux"))]
    let is_stuck = waited > LONGEST_WORK;
    if is_stuck && is_writing() {
        fate.thaws.fetch_add(1, SeqCst);
        fate.bell.ring();
    }
    true
}

/// Keeps a thread that has not been stopped from going on with a process that is dying.
pub fn await_if_sealed() {
    if PROCESS.fate.is_sealed.load(SeqCst) && !PROCESS.helper.is_here() {
        while stand_still(None, true) != Outcome::Die {}
        PROCESS.fate.cause.get().inspect(|cause| signal::die_of(cause.signal));
    }
}
