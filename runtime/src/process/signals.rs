//! SIGTERM and SIGINT. The program comes first: we take a signal only if it would have killed the
//! program, and then it still does.

use super::ending::{Occasion, save};
use super::state::PROCESS;
use libc::{SIG_DFL, SIGINT, SIGTERM, c_int, sighandler_t};
use std::mem::zeroed;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, Thread};
use std::time::Duration;

/// The interrupted thread stands still this long, as if the signal had killed it. Then it goes
/// on, in case it holds a lock that the report needs.
const FREEZE: Duration = Duration::from_secs(1);
/// A report that is stuck, say on a full pipe, must not keep the program alive.
const DEADLINE: Duration = Duration::from_secs(10);
/// A launcher kills the other ranks when the first one dies, so each gives the others time.
/// Open MPI allows a second in all.
const GRACE: Duration = Duration::from_millis(800);

fn handler_of(signal: c_int) -> sighandler_t {
    // SAFETY: with no new action, the call only fills in `action`.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn set_handler(signal: c_int, handler: sighandler_t) {
    // SAFETY: the handler is the default or `on_signal`, which is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

fn ours() -> sighandler_t {
    on_signal as extern "C" fn(c_int) as sighandler_t
}

pub fn install(helper: Thread) {
    PROCESS.signals.helper.get_or_init(|| helper);
    for signal in [SIGTERM, SIGINT].into_iter().filter(|&signal| handler_of(signal) == SIG_DFL) {
        set_handler(signal, ours());
    }
}

extern "C" fn on_signal(signal: c_int) {
    let is_fatal = handler_of(signal) == ours();
    match PROCESS.signals.helper.get().filter(|_| PROCESS.is_writer()) {
        // A forked child has no helper.
        None if is_fatal => die(signal),
        None => {}
        Some(helper) if is_fatal => {
            _ = PROCESS.signals.fatal.compare_exchange(0, signal, SeqCst, SeqCst);
            helper.unpark();
            thread::sleep(FREEZE);
        }
        Some(helper) => {
            PROCESS.signals.is_passed_on.store(true, SeqCst);
            helper.unpark();
        }
    }
}

/// It uses `kill`, since `raise` would aim at this thread, which has the signal blocked.
fn die(signal: c_int) {
    if handler_of(signal) == ours() {
        set_handler(signal, SIG_DFL);
    }
    // SAFETY: it sends this process a signal that it was sent before.
    unsafe { libc::kill(libc::getpid(), signal) };
}

/// Does, on the helper, what the handler has asked for.
pub fn act() {
    if PROCESS.signals.is_passed_on.swap(false, SeqCst) {
        save(Occasion::Meanwhile("still running after a signal"));
    }
    let signal = PROCESS.signals.fatal.load(SeqCst);
    if signal == 0 {
        return;
    }
    _ = thread::Builder::new().spawn(move || {
        thread::sleep(DEADLINE);
        if PROCESS.signals.fatal.load(SeqCst) != 0 {
            die(signal);
        }
    });
    // The first process of a container does not die of a default action.
    let survives = std::process::id() == 1;
    let reason = if signal == SIGINT { "stopped by SIGINT" } else { "stopped by SIGTERM" };
    save(if survives { Occasion::Meanwhile(reason) } else { Occasion::Death(reason) });
    if PROCESS.rank().is_some() {
        thread::sleep(GRACE);
    }
    die(signal);
    PROCESS.signals.fatal.store(0, SeqCst);
}

/// Keeps a program that was sent a fatal signal from exiting normally while we write.
pub fn await_death() {
    while PROCESS.signals.fatal.load(SeqCst) != 0 {
        thread::sleep(Duration::from_millis(1));
    }
}
