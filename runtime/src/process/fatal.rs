//! The signals that end a program, and what the process keeps while it dies of one.

use crate::os::bell::Bell;
use crate::os::signal::Action;
use libc::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize};
use std::time::Instant;

pub struct Signal {
    pub number: c_int,
    /// Whether a fault of the program raises it.
    pub is_of_crashes: bool,
    pub stopped: &'static str,
    pub crashed: &'static str,
}

macro_rules! signals {
    ($($is_of_crashes:literal: $($name:ident)*;)*) => {[$($(Signal {
        number: libc::$name,
        is_of_crashes: $is_of_crashes,
        stopped: concat!("stopped by ", stringify!($name)),
        crashed: concat!("crashed with ", stringify!($name)),
    },)*)*]};
}

pub static SIGNALS: [Signal; 17] = signals! {
    true: SIGSEGV SIGBUS SIGILL SIGFPE SIGTRAP SIGSYS SIGABRT;
    false: SIGTERM SIGINT SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGALRM SIGXCPU SIGXFSZ SIGPIPE;
};

/// A handler of crashes that was there before ours, which calls it.
pub struct Earlier {
    handler: AtomicUsize,
    flags: AtomicI32,
    /// It is in the profiler's own file, so it is most likely Rust's.
    pub is_built_in: AtomicBool,
}

impl Earlier {
    pub fn get(&self) -> Action {
        Action { handler: self.handler.load(SeqCst), flags: self.flags.load(SeqCst) }
    }

    pub fn set(&self, action: Action) {
        self.flags.store(action.flags, SeqCst);
        self.handler.store(action.handler, SeqCst);
    }
}

#[derive(Clone, Copy)]
pub struct Cause {
    pub signal: c_int,
    pub words: &'static str,
    /// The thread that took the signal, and whether that has crashed.
    pub thread: usize,
    pub is_crash: bool,
    pub at: Instant,
}

pub struct Fate {
    /// In the order of [`SIGNALS`].
    pub earlier: [Earlier; SIGNALS.len()],
    /// A bit for each of those that the program's own handler has taken and passed on to ours.
    pub passed_on: AtomicU32,
    /// The first fatal signal sets it, and then the cause.
    pub is_sealed: AtomicBool,
    pub cause: OnceLock<Cause>,
    /// The threads are stopped, and the first lines are out.
    pub may_report: AtomicBool,
    /// The report is written, or will never be.
    pub is_over: AtomicBool,
    /// How often the stopped threads have been let go on, and when to see next if they must be.
    pub thaws: AtomicU32,
    pub next_look_us: AtomicU64,
    /// It rings for the stopped threads.
    pub bell: Bell,
}

impl Fate {
    pub const fn new() -> Self {
        Fate {
            earlier: [const {
                Earlier {
                    handler: AtomicUsize::new(libc::SIG_DFL),
                    flags: AtomicI32::new(0),
                    is_built_in: AtomicBool::new(false),
                }
            }; _],
            passed_on: AtomicU32::new(0),
            is_sealed: AtomicBool::new(false),
            cause: OnceLock::new(),
            may_report: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
            thaws: AtomicU32::new(0),
            next_look_us: AtomicU64::new(0),
            bell: Bell::new(),
        }
    }

    pub fn end(&self) {
        self.is_over.store(true, SeqCst);
        self.bell.ring();
    }
}
