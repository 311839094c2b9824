//! Takes the fatal signals. The program comes first: we act on a signal only if it would have killed
//! the program, and then it still does.
//!
//! A signal from outside is taken only where it has its default action. That of a crash is also taken
//! from a handler, since every Rust program has one. We call that first, and see whether it gives up.

use super::death::{self, Outcome};
use super::fatal::{Cause, Earlier, SIGNALS, Signal};
use super::python;
use super::state::PROCESS;
use crate::os::signal::{self, Action, Delivery, Handler};
use crate::os::{module, thread};
use libc::{
    SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_RESTART, SA_SIGINFO, SIG_DFL, SIGABRT, SIGBUS, SIGSEGV,
};
use libc::{c_int, c_void, siginfo_t};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

fn ours() -> Action {
    Action { handler: on_signal as Handler as usize, flags: SA_SIGINFO | SA_RESTART | SA_ONSTACK }
}

fn all() -> impl Iterator<Item = (&'static Signal, &'static Earlier)> {
    SIGNALS.iter().zip(&PROCESS.fate.earlier)
}

/// Rust's runtime sets its handler of stack overflows only where there is none, so those two signals
/// have to wait if the profiler starts `before_main`.
pub fn take(before_main: bool) {
    for (signal, earlier) in all() {
        let (number, action) = (signal.number, Action::of(signal.number));
        let may_take = action.handler == SIG_DFL || (signal.is_of_crashes && action.is_handler());
        if !may_take
            || action.handler == ours().handler
            || (before_main && [SIGSEGV, SIGBUS].contains(&number))
        {
            continue;
        }
        earlier.set(action);
        let mut new = ours();
        if action.is_handler() {
            earlier.is_built_in.store(module::is_ours(action.handler as _), SeqCst);
            // The other handler runs inside ours, so ours runs as that one would have. But Python's
            // raises the signal again, which has to wait for us.
            let dropped =
                SA_RESETHAND | if python::owns(action.handler as _) { SA_NODEFER } else { 0 };
            new.flags = action.flags & !dropped | SA_SIGINFO;
        }
        // SAFETY: our handler is async-signal-safe.
        unsafe { new.set(number) };
    }
}

/// For a library that sets its handlers of crashes only where there are none, as Open MPI does.
#[cfg(feature = "mpi")]
pub fn without_crash_handlers<T>(start_library: impl FnOnce() -> T) -> T {
    let is_taken = |(signal, _): &(&Signal, _)| {
        signal.is_of_crashes && Action::of(signal.number).handler == ours().handler
    };
    // SAFETY: each action is the one that was there.
    let given_back = all()
        .filter(is_taken)
        .map(|(signal, earlier)| unsafe { earlier.get().set(signal.number) })
        .count();
    let result = start_library();
    if given_back > 0 {
        take(false);
    }
    result
}

extern "C" fn on_signal(number: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(at) = SIGNALS.iter().position(|signal| signal.number == number) else { return };
    let (signal, earlier, action) = (&SIGNALS[at], &PROCESS.fate.earlier[at], Action::of(number));
    // Otherwise the program has set a handler since, which calls ours, perhaps with one argument.
    let is_direct = action.handler == ours().handler;
    let has_arguments = action.has(SA_SIGINFO) && (is_direct || signal.is_of_crashes);
    // SAFETY: the arguments come from the system.
    let delivery = has_arguments.then(|| unsafe { Delivery::new(info, context) }).flatten();
    let is_fault = signal.is_of_crashes
        && number != SIGABRT
        && delivery.is_none_or(Delivery::is_from_the_kernel);
    let is_crash =
        is_fault || (signal.is_of_crashes && delivery.is_none_or(Delivery::is_from_this_process));
    if is_crash {
        PROCESS.rescue.abandon_if_here();
    }
    let is_overflow = is_fault
        && [SIGSEGV, SIGBUS].contains(&number)
        && delivery.is_some_and(Delivery::is_stack_overflow);
    // SAFETY: it is the handler that this signal would have gone to.
    let call_earlier = || unsafe { earlier.get().call(number, info, context) };
    // Rust's handler aborts at an overflow, and its small stack has no room for a second signal.
    let is_doomed = is_overflow && earlier.is_built_in.load(SeqCst);
    let is_aborting =
        number == SIGABRT && is_crash && delivery.is_some_and(Delivery::is_inside_abort);
    let is_dying = PROCESS.fate.is_sealed.load(SeqCst);
    if earlier.get().is_handler() && !is_doomed {
        call_earlier();
        signal::keeping_errno(|| follow_earlier_handler(at));
        if !is_aborting {
            return;
        }
    }
    signal::keeping_errno(|| {
        // The first process of a container does not die of a signal that is sent.
        if !is_dying
            && !is_fault
            && !is_aborting
            && (!is_direct || std::process::id() == 1 && !is_crash)
        {
            return pass_on(at);
        }
        let words = match number {
            _ if is_overflow => "overflowed its stack",
            _ if is_crash && std::thread::panicking() => "aborted by a panic",
            SIGABRT if is_crash => "aborted",
            _ if is_crash => signal.crashed,
            _ => signal.stopped,
        };
        let mut cause =
            Cause { signal: number, words, thread: thread::id(), is_crash, at: Instant::now() };
        if PROCESS.is_writer() {
            death::seal(cause);
            if death::stand_still(delivery, is_crash) == Outcome::GoOn {
                return;
            }
            cause = PROCESS.fate.cause.get().copied().unwrap_or(cause);
        }
        if is_doomed && earlier.get().is_handler() {
            let abort = all().find(|(signal, _)| signal.number == SIGABRT);
            if let Some((_, earlier)) =
                abort.filter(|_| Action::of(SIGABRT).handler == ours().handler)
            {
                // SAFETY: it is the action that was there.
                unsafe { earlier.get().set(SIGABRT) };
            }
            call_earlier();
        }
        match delivery.filter(|_| cause.signal == number) {
            Some(delivery) => {
                death::block_signals();
                signal::restore_default(number);
                delivery.repeat(number);
            }
            None => signal::die_of(cause.signal),
        }
    });
}

/// A handler gives up by restoring the default action, after which the fault or its own `raise`
/// brings the signal again. We take the default's place for that.
fn follow_earlier_handler(at: usize) {
    let (number, earlier) = (SIGNALS[at].number, &PROCESS.fate.earlier[at]);
    let now = Action::of(number);
    if now.handler == SIG_DFL || (now.handler == ours().handler && earlier.get().has(SA_RESETHAND))
    {
        earlier.set(Action::DEFAULT);
        // SAFETY: our handler is async-signal-safe.
        unsafe { ours().set(number) };
    }
}

/// The program goes on, but perhaps not for long, so the helper saves the files.
fn pass_on(at: usize) {
    PROCESS.fate.passed_on.fetch_or(1 << at, SeqCst);
    PROCESS.helper.bell.ring();
}
