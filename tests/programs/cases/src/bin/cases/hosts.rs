//! Programs that do something unusual with signals, threads, files or children.

use crate::endings::{fork, inside, leaf, wait_for};
use crate::{cases, sleep};
use libc::{c_int, c_void};
use profiled::{profiled, region};
use std::hint::black_box;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

static SIGNALS: AtomicUsize = AtomicUsize::new(0);

#[profiled(items = 1)]
extern "C" fn on_alarm(_: c_int) {
    SIGNALS.fetch_add(1, SeqCst);
}

/// As a collector does that finds writes by their faults.
extern "C" fn unprotect(_: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    SIGNALS.fetch_add(1, SeqCst);
    // SAFETY: the fault is at the start of the program's own page.
    unsafe { libc::mprotect(info.si_addr(), 1, libc::PROT_WRITE) };
}

/// As Fortran's runtime and MPI's do.
extern "C" fn explain_and_give_up(signal: c_int) {
    // SAFETY: these calls are async-signal-safe.
    unsafe {
        libc::write(2, c"the host's own words\n".as_ptr().cast(), 21);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn set_handler(signal: c_int, handler: *const (), flags: c_int) {
    // SAFETY: the handlers above are async-signal-safe, and come with their flags.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, flags);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

fn segfault() {
    // SAFETY: it is not safe, which is the point.
    unsafe { black_box(std::ptr::without_provenance_mut::<u8>(8)).write_volatile(1) }
}

fn grow(outer: u32) {
    for id in 0..outer * 1_000 {
        region!("outer", by(id = id / 1_000));
        region!("inner", by(id = id % 1_000));
    }
}

/// Leaves the process this much more address space than it has.
fn limit_memory(more: usize) {
    let pages: usize = std::fs::read_to_string("/proc/self/statm")
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let bytes = (pages * 4096 + more) as _;
    // SAFETY: it only reads the limit.
    unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
}

fn on_a_thread_of_c(work: extern "C" fn(*mut c_void) -> *mut c_void) {
    // SAFETY: the thread takes no argument, and is joined.
    unsafe {
        let mut thread = std::mem::zeroed();
        libc::pthread_create(&mut thread, std::ptr::null(), work, std::ptr::null_mut());
        libc::pthread_join(thread, std::ptr::null_mut());
    }
}

cases! {
    fn handles_its_faults() {
        set_handler(libc::SIGSEGV, unprotect as _, libc::SA_SIGINFO);
        // SAFETY: the page is the program's own, and the handler makes each write succeed.
        inside(|| unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 1, 0, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
            for _ in 0..1_000 {
                libc::mprotect(page, 1, 0);
                page.cast::<u8>().write_volatile(1);
            }
        });
        println!("{}", SIGNALS.load(SeqCst));
    }

    fn handler_gives_up() {
        set_handler(libc::SIGSEGV, explain_and_give_up as _, 0);
        inside(segfault);
    }

    fn reads_freed_pages() {
        grow(10);
        // SAFETY: it is not safe, which is the point. The report's own memory will fill the hole.
        inside(|| unsafe {
            let (bytes, flags) = (1 << 20, libc::MAP_PRIVATE | libc::MAP_ANON);
            let pages = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ, flags, -1, 0);
            libc::munmap(pages, bytes);
            pages.cast::<u8>().add(bytes - 5_000).read_volatile();
            libc::_exit(0)
        });
    }

    fn crashes_while_a_thread_awaits_signals() {
        grow(50);
        // SAFETY: the set is valid, and the calls concern only the new thread, or end the process.
        std::thread::spawn(|| unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
            SIGNALS.store(1, SeqCst);
            libc::sigwait(&all, &mut 0);
            libc::_exit(0)
        });
        while SIGNALS.load(SeqCst) == 0 {
            sleep(1);
        }
        inside(segfault);
    }

    fn catches_a_panic_and_exits() {
        region!("outer");
        _ = std::panic::catch_unwind(|| inside(|| panic!("expected")));
        std::process::exit(std::env::args().nth(2).unwrap().parse().unwrap());
    }

    fn has_little_memory_for_steps() {
        leaf();
        limit_memory(50 << 20);
        for step in 0..4_000 {
            for id in 0..1_000 {
                region!("inner", by(id = id + step % 7 * 1_000));
            }
            profiled::step();
        }
    }

    fn handler_of_abort_returns() {
        set_handler(libc::SIGABRT, on_alarm as _, 0);
        inside(|| std::process::abort());
    }

    fn handles_a_raised_abort() {
        set_handler(libc::SIGABRT, on_alarm as _, libc::SA_RESETHAND);
        // SAFETY: it signals this thread.
        inside(|| _ = unsafe { libc::raise(libc::SIGABRT) });
    }

    fn overflows_on_a_thread_of_c() {
        #[profiled]
        extern "C" fn descend(depth: *mut c_void) -> *mut c_void {
            if black_box(true) { black_box(descend(depth.wrapping_byte_add(1))) } else { depth }
        }
        on_a_thread_of_c(descend);
    }

    fn uses_up_its_memory() {
        inside(|| {
            limit_memory(20 << 20);
            loop {
                black_box(Box::leak(Box::new([1_u8; 200])));
            }
        });
    }

    fn has_no_memory_for_the_report() {
        grow(140);
        limit_memory(0);
        // SAFETY: the text is a C string. It stays in C's buffer until `exit` is nearly done.
        unsafe { libc::printf(c"done".as_ptr()) };
        std::process::exit(9);
    }

    fn has_little_memory_for_paths() {
        leaf();
        limit_memory(24 << 20);
        grow(140);
    }

    fn is_stopped_while_threads_write() {
        grow(50);
        static WRITTEN: AtomicUsize = AtomicUsize::new(0);
        std::thread::spawn(|| loop {
            println!("{}", WRITTEN.fetch_add(1, SeqCst));
            sleep(1);
        });
        sleep(5);
        eprintln!("{}", WRITTEN.load(SeqCst));
        // SAFETY: it signals this process.
        unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
        println!("ran on");
    }

    fn regions_in_a_handler() {
        leaf();
        set_handler(libc::SIGALRM, on_alarm as _, libc::SA_RESTART);
        unsafe extern "C" {
            safe fn ualarm(first_us: u32, every_us: u32) -> u32;
        }
        ualarm(100, 100);
        for round in 0..100_000 {
            region!("update", by(patch = round % 5_000), items = 1);
            (0..20).for_each(|at| drop(black_box(Vec::<u8>::with_capacity(2_000 + 16 * at))));
            leaf();
        }
        ualarm(0, 0);
    }

    fn first_region_in_a_late_destructor() {
        static KEY: AtomicU32 = AtomicU32::new(0);
        extern "C" fn destroy(round: *mut c_void) {
            match round.addr() {
                // SAFETY: the key is valid.
                1 => _ = unsafe { libc::pthread_setspecific(KEY.load(SeqCst) as _, round.wrapping_byte_add(1)) },
                _ => leaf(),
            }
        }
        // SAFETY: the key is made before it is set.
        let set_key = || unsafe {
            let mut key = 0;
            libc::pthread_key_create(&mut key, Some(destroy));
            KEY.store(key as _, SeqCst);
            libc::pthread_setspecific(key, std::ptr::without_provenance(1));
        };
        std::thread::spawn(set_key).join().unwrap();
        std::thread::Builder::new().name("named".into()).spawn(set_key).unwrap().join().unwrap();
    }

    fn main_thread_leaves() {
        leaf();
        std::thread::spawn(|| inside(|| sleep(50)));
        #[cfg(target_os = "linux")]
        // SAFETY: nothing borrows from this thread.
        unsafe { libc::syscall(libc::SYS_exit, 0) };
    }

    fn reuses_stderr() {
        leaf();
        // SAFETY: nothing else uses the descriptor, and the names are C strings.
        unsafe {
            libc::close(2);
            match std::env::args().nth(2).unwrap().as_str() {
                "rust" => std::mem::forget(std::fs::File::create("file").unwrap()),
                "c" => _ = libc::fopen(c"file".as_ptr(), c"w".as_ptr()),
                _ => _ = libc::fopen(c"file".as_ptr(), c"a".as_ptr()),
            }
        }
    }

    fn prints() {
        inside(|| println!("the program's own"));
    }

    fn moves_first() {
        std::fs::create_dir("case").unwrap();
        std::env::set_current_dir("case").unwrap();
        leaf();
    }

    fn saves_and_leaves() {
        inside(|| {
            profiled::save();
            // SAFETY: it ends the process.
            unsafe { libc::_exit(0) }
        });
    }

    fn children_work() {
        region!("parent");
        std::thread::spawn(leaf).join().unwrap();
        (0..5).for_each(|_| leaf());
        // SAFETY: it ends the process.
        let children: [fn(); 4] = [|| inside(|| {}), saves_and_leaves, || inside(|| unsafe { libc::_exit(0) }), || inside(segfault)];
        for child in children.map(fork) {
            println!("{child} {}", wait_for(child) & 0x7f);
        }
    }

    fn forks_while_others_step() {
        for _ in 0..2 {
            std::thread::spawn(|| loop {
                leaf();
                profiled::step();
                drop(profiled::phase!("busy"));
            });
        }
        for _ in 0..100 {
            assert_eq!(wait_for(fork(|| inside(profiled::step))), 0);
        }
    }

    fn becomes_a_daemon() {
        #[profiled]
        fn detach() {
            // SAFETY: the parent only exits.
            (unsafe { libc::fork() } != 0).then(|| unsafe { libc::_exit(0) });
        }
        detach();
        inside(|| {});
    }
}
