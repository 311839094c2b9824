//! The kernel's clocks of a thread's processor time, and the two things that signal by them.
//! Neither signals a thread that is asleep in a call.

use super::signal;
use libc::{c_int, pid_t, syscall};
use std::ptr::null;

#[derive(Clone, Copy)]
pub enum CpuClock {
    /// The kernel's ticks that found the thread running, and those that found it in the program.
    AllTicks = 0,
    UserTicks = 1,
    Precise = 2,
}

impl CpuClock {
    fn id(self, task: pid_t) -> libc::clockid_t {
        const OF_A_THREAD: c_int = 4;
        !task << 3 | OF_A_THREAD | self as c_int
    }

    /// `None` once the thread has ended.
    pub fn read(self, task: pid_t) -> Option<u64> {
        read(self.id(task))
    }
}

pub fn process_ns() -> u64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0)
}

pub fn elapsed_ns() -> u64 {
    read(libc::CLOCK_MONOTONIC).unwrap_or(0)
}

/// How often this thread has slept, or has had the processor taken from it.
pub fn switches() -> u64 {
    let usage = crate::os::usage::ask(libc::RUSAGE_THREAD);
    (usage.ru_nvcsw + usage.ru_nivcsw) as u64
}

fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec::default();
    // SAFETY: it only fills in `time`.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// A timer on the thread's clock. It fires only at the kernel's ticks, but also for time in the
/// kernel: the signal then comes as the thread returns to the program. Returns its number.
pub fn make_timer(task: pid_t) -> Option<c_int> {
    // SAFETY: the call only reads `event`, and fills in `timer`.
    unsafe {
        let (mut event, mut timer): (libc::sigevent, c_int) = (std::mem::zeroed(), 0);
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal::NUMBER);
        event.sigev_notify_thread_id = task;
        let clock = CpuClock::Precise.id(task);
        (syscall(libc::SYS_timer_create, clock, &event, &mut timer) == 0).then_some(timer)
    }
}

pub fn set_timer(timer: c_int, first_ns: u64, every_ns: u64) {
    let time = |ns: u64| libc::timespec {
        tv_sec: (ns / 1_000_000_000) as _,
        tv_nsec: (ns % 1_000_000_000) as _,
    };
    // A first time of 0 would stop it.
    let times = libc::itimerspec { it_interval: time(every_ns), it_value: time(first_ns.max(1)) };
    // SAFETY: it is one of ours, and the call only reads `times`.
    unsafe { syscall(libc::SYS_timer_settime, timer, 0, &times, null::<u8>()) };
}

pub fn delete_timer(timer: c_int) {
    // SAFETY: it is one of ours.
    unsafe { syscall(libc::SYS_timer_delete, timer) };
}

/// A perf event. It fires on time, but only while the thread is in the program. Returns its
/// descriptor.
pub fn open_event(task: pid_t, period_ns: u64) -> Option<c_int> {
    /// The first version of `perf_event_attr`.
    #[repr(C)]
    #[derive(Default)]
    struct Attributes {
        kind: u32,
        size: u32,
        config: u64,
        period: u64,
        formats: [u64; 2],
        flags: u64,
        rest: [u64; 2],
    }
    const SOFTWARE: u32 = 1;
    const TASK_CLOCK: u64 = 1;
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 0b11 << 5;
    const F_SETSIG: c_int = 10;
    const F_SETOWN_EX: c_int = 15;
    const F_OWNER_TID: c_int = 0;
    let attributes = Attributes {
        kind: SOFTWARE,
        size: size_of::<Attributes>() as u32,
        config: TASK_CLOCK,
        period: period_ns,
        flags: EXCLUDE_KERNEL_AND_HYPERVISOR,
        ..Attributes::default()
    };
    // SAFETY: the calls only read their arguments, and the descriptor is our own.
    unsafe {
        let event = syscall(libc::SYS_perf_event_open, &attributes, task, -1, -1, 0_u64) as c_int;
        // Until it has our signal, it would send SIGIO.
        let is_set_up = event >= 0
            && libc::fcntl(event, F_SETOWN_EX, &[F_OWNER_TID, task]) == 0
            && libc::fcntl(event, F_SETSIG, signal::NUMBER) == 0
            && libc::fcntl(event, libc::F_SETFL, libc::O_ASYNC) == 0;
        (event >= 0 && !is_set_up).then(|| close_event(event));
        is_set_up.then_some(event)
    }
}

pub fn close_event(event: c_int) {
    // SAFETY: it is one of ours.
    unsafe { libc::close(event) };
}

/// Gives this thread an empty table of descriptors. The program then cannot see or close those that
/// it opens, and they count for nothing against the program's limit.
pub fn leave_the_programs_descriptors() -> bool {
    // SAFETY: each call closes only this thread's copies, and this thread uses none of those.
    unsafe {
        let close_each = || crate::os::tasks::each_descriptor(|copy| _ = libc::close(copy));
        syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            // It is for kernels before 5.9.
            || (libc::access(c"/proc/thread-self/fd".as_ptr(), libc::R_OK) == 0
                && libc::unshare(libc::CLONE_FILES) == 0
                && (close_each(), true).1)
    }
}

fn limit(resource: libc::__rlimit_resource_t) -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only asks.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur as usize
}

/// Each holds a place in the queue of signals, which the program needs too.
pub fn most_timers() -> usize {
    limit(libc::RLIMIT_SIGPENDING) / 4
}

/// If the queue of signals were full, an event would send SIGIO, which kills. One descriptor has to
/// stay free for `/proc`.
pub fn most_events() -> usize {
    if limit(libc::RLIMIT_SIGPENDING) < 8192 {
        0
    } else {
        limit(libc::RLIMIT_NOFILE).saturating_sub(1)
    }
}

/// A filter on system calls may answer `perf_event_open` by killing the process, as systemd's do.
pub fn is_unfiltered() -> bool {
    // SAFETY: it only asks.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) <= 0 }
}
