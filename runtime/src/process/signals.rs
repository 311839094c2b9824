//! SIGTERM and SIGINT. The program comes first: we take a signal only if it would have killed the
//! program, and then it still does.

use super::launcher;
use super::watcher::Wake;
use libc::{SIG_DFL, SIGINT, SIGTERM, c_int, sighandler_t, sigset_t};
use std::mem::zeroed;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};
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

static WATCHER: OnceLock<Thread> = OnceLock::new();
/// The signal that the program is about to die of.
static FATAL: AtomicI32 = AtomicI32::new(0);
/// The program's own handler has taken a signal and called ours too.
static PASSED_ON: AtomicBool = AtomicBool::new(false);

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

pub fn install(watcher: Thread) {
    WATCHER.get_or_init(|| watcher);
    for signal in [SIGTERM, SIGINT].into_iter().filter(|&signal| handler_of(signal) == SIG_DFL) {
        set_handler(signal, ours());
    }
}

extern "C" fn on_signal(signal: c_int) {
    let is_fatal = handler_of(signal) == ours();
    match WATCHER.get().filter(|_| super::is_owner()) {
        // A forked child has no watcher.
        None if is_fatal => die(signal),
        None => {}
        Some(watcher) if is_fatal => {
            _ = FATAL.compare_exchange(0, signal, SeqCst, SeqCst);
            watcher.unpark();
            thread::sleep(FREEZE);
        }
        Some(watcher) => {
            PASSED_ON.store(true, SeqCst);
            watcher.unpark();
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

/// Does, on the watcher, what the handler has asked for.
pub fn act(write: fn(Wake)) {
    if PASSED_ON.swap(false, SeqCst) {
        write(Wake::Save("still running after a signal"));
    }
    let signal = FATAL.load(SeqCst);
    if signal == 0 {
        return;
    }
    _ = thread::Builder::new().spawn(move || {
        thread::sleep(DEADLINE);
        if FATAL.load(SeqCst) != 0 {
            die(signal);
        }
    });
    // The first process of a container does not die of a default action.
    let survives = std::process::id() == 1;
    let reason = if signal == SIGINT { "stopped by SIGINT" } else { "stopped by SIGTERM" };
    write(if survives { Wake::Save(reason) } else { Wake::Finish(reason) });
    if launcher::rank().is_some() {
        thread::sleep(GRACE);
    }
    die(signal);
    FATAL.store(0, SeqCst);
}

/// Keeps a program that was sent a fatal signal from exiting normally while we write.
pub fn await_death() {
    while FATAL.load(SeqCst) != 0 {
        thread::sleep(Duration::from_millis(1));
    }
}

fn with_blocked<T>(signals: &sigset_t, work: impl FnOnce() -> T) -> T {
    // SAFETY: these calls change only this thread's mask, and the second puts it back.
    unsafe {
        let mut before = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        result
    }
}

fn set_of(fill: impl FnOnce(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: all zeros is a valid, empty set.
    let mut set = unsafe { zeroed() };
    fill(&mut set);
    set
}

/// A thread that is spawned inside inherits the mask, and so never takes the program's signals.
pub fn all_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: `set` is valid to write.
    with_blocked(&set_of(|set| unsafe { libc::sigfillset(set) }), spawn)
}

/// Makes a closed pipe or a limit on file size an error of our write, and not the program's death.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    discarding(libc::SIGPIPE, || discarding(libc::SIGXFSZ, write))
}

fn discarding<T>(signal: c_int, work: impl FnOnce() -> T) -> T {
    // SAFETY: each set is valid, and `sigwait` returns at once for a pending signal.
    unsafe {
        let only = set_of(|set| libc::sigaddset(set, signal));
        let is_pending = || libc::sigismember(&set_of(|set| libc::sigpending(set)), signal) == 1;
        with_blocked(&only, || {
            let (was_pending, result) = (is_pending(), work());
            if is_pending() && !was_pending {
                libc::sigwait(&only, &mut 0);
            }
            result
        })
    }
}
