//! Programs that would notice being sampled. Each asserts that it does not.

use crate::{burn, spin};
use profiled::profiled;
use std::hint::black_box;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Has a container's filter refuse the calls that the text names.
pub fn forbid(names: &str) {
    let calls = [
        ("perf_event_open", libc::SYS_perf_event_open),
        ("process_vm_readv", libc::SYS_process_vm_readv),
        ("close_range", libc::SYS_close_range),
    ];
    let step = |code: u32, skip, k| libc::sock_filter { code: code as u16, jt: 0, jf: skip, k };
    let answer = if names.contains("on pain of death") {
        libc::SECCOMP_RET_KILL_PROCESS
    } else {
        libc::SECCOMP_RET_ERRNO | libc::EPERM as u32
    };
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (_, call) in calls.into_iter().filter(|(name, _)| names.contains(name)) {
        steps.push(step(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
        steps.push(step(libc::BPF_RET, 0, answer));
    }
    steps.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the calls only read the filter.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
}

/// Calls that a handler would cut short even with `SA_RESTART`.
pub fn sleep_and_read(zeros: libc::c_int, buffer: &mut [u8]) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: 20_000 };
    // SAFETY: each call gets valid arguments.
    unsafe {
        assert_eq!(libc::nanosleep(&time, null_mut()), 0);
        burn!(black_box(20_000));
        assert_eq!(libc::ppoll(null_mut(), 0, &time, &zeroed()), 0);
        assert_eq!(
            libc::read(zeros, buffer.as_mut_ptr().cast(), buffer.len()),
            buffer.len() as isize
        );
        *libc::__errno_location() = 77;
        burn!(black_box(20_000));
        assert_eq!(libc::__errno_location().read_volatile(), 77);
    }
}

#[profiled]
pub fn calls() {
    // SAFETY: the path is a C string.
    let (zeros, mut buffer) = (unsafe { libc::open(c"/dev/zero".as_ptr(), 0) }, vec![0; 1 << 19]);
    (0..4_000).for_each(|_| sleep_and_read(zeros, &mut buffer));
}

pub fn signals() {
    static OWN_SAMPLES: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: libc::c_int) {
        OWN_SAMPLES.fetch_add(1, Relaxed);
    }
    unsafe extern "C" {
        fn setitimer(which: i32, new: &libc::itimerval, old: *mut libc::itimerval) -> i32;
    }
    // SAFETY: each call gets valid arguments, and the handler is async-signal-safe.
    unsafe {
        libc::signal(libc::SIGPROF, count as *const () as usize);
        profiled::region!("has its own profiler");
        let every = libc::timeval { tv_sec: 0, tv_usec: 20_000 };
        setitimer(
            libc::ITIMER_PROF,
            &libc::itimerval { it_interval: every, it_value: every },
            null_mut(),
        );
        while OWN_SAMPLES.load(Relaxed) < 10 {
            spin(1);
        }
        setitimer(libc::ITIMER_PROF, &zeroed(), null_mut());
        assert_eq!(libc::signal(libc::SIGPROF, libc::SIG_DFL), count as *const () as usize);
        // The C library signals every thread for this, and waits for each.
        assert_eq!(libc::setuid(libc::getuid()), 0);

        profiled::region!("blocks all signals");
        let mut all = zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
        spin(300);
        assert_eq!(libc::sigtimedwait(&all, null_mut(), &zeroed()), -1);
    }
}

#[profiled]
pub fn descriptors() {
    // SAFETY: the program closes only what it has opened, and what it never uses.
    unsafe {
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 16, rlim_max: 16 });
        let mut pipe = [0; 2];
        std::thread::scope(|scope| {
            (0..20).for_each(|_| {
                _ = scope
                    .spawn(|| (spin(20), std::thread::sleep(std::time::Duration::from_secs(1))))
            });
            (3..1024).for_each(|descriptor| _ = libc::close(descriptor));
            for _ in 0..200 {
                assert_eq!((libc::pipe(pipe.as_mut_ptr()), pipe), (0, [3, 4]));
                libc::close(4);
                assert_eq!(libc::read(3, pipe.as_mut_ptr().cast(), 1), 0);
                libc::close(3);
                spin(1);
            }
        });
    }
}
