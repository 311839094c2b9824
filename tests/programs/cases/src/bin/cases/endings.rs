use crate::{cases, sleep};
use libc::{SIGTERM, c_int};
use profiled::{profiled, region};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

static CAUGHT: AtomicBool = AtomicBool::new(false);
static EARLIER_HANDLER: AtomicUsize = AtomicUsize::new(0);

#[profiled]
pub fn leaf() {}

#[profiled]
pub fn inside(end: fn()) {
    leaf();
    region!("deepest");
    end();
}

fn hang() {
    println!("ready");
    sleep(60_000);
}

extern "C" fn on_signal(_: c_int) {
    CAUGHT.store(true, SeqCst);
}

/// As `signal-hook` does.
extern "C" fn on_signal_and_chain(signal: c_int) {
    // SAFETY: it holds the profiler's handler, which has this type.
    unsafe {
        std::mem::transmute::<usize, extern "C" fn(c_int)>(EARLIER_HANDLER.load(SeqCst))(signal)
    };
    on_signal(signal);
}

fn set_handler(handler: extern "C" fn(c_int)) {
    // SAFETY: the handlers above are async-signal-safe.
    EARLIER_HANDLER.store(unsafe { libc::signal(SIGTERM, handler as usize) }, SeqCst);
}

fn checkpoint_when_told() {
    println!("ready");
    while !CAUGHT.load(SeqCst) {
        sleep(1);
    }
    region!("checkpoint");
    sleep(100);
    std::process::exit(5);
}

pub fn fork(child: fn()) -> c_int {
    // SAFETY: the child runs test code and exits.
    match unsafe { libc::fork() } {
        0 => {
            child();
            std::process::exit(0)
        }
        id => id,
    }
}

pub fn wait_for(child: c_int) -> c_int {
    let mut status = 0;
    // SAFETY: it only writes `status`.
    unsafe { libc::waitpid(child, &mut status, 0) };
    status
}

cases! {
    fn exits() {
        inside(|| std::process::exit(7));
    }

    fn panics() {
        inside(|| panic!("on purpose"));
    }

    fn hangs() {
        let (entered, has_entered) = std::sync::mpsc::channel();
        let io = move || {
            region!("writing");
            entered.send(()).unwrap();
            sleep(60_000);
        };
        std::thread::Builder::new().name("io".into()).spawn(io).unwrap();
        has_entered.recv().unwrap();
        inside(hang);
    }

    fn hangs_with_stderr_locked() {
        let _lock = std::io::stderr().lock();
        inside(hang);
    }

    fn raises() {
        leaf();
        // SAFETY: it signals this thread.
        unsafe { libc::raise(SIGTERM) };
        println!("survived");
    }

    fn handler_before() {
        set_handler(on_signal);
        inside(checkpoint_when_told);
    }

    fn handler_after() {
        leaf();
        set_handler(on_signal);
        inside(checkpoint_when_told);
    }

    fn handler_chains() {
        leaf();
        set_handler(on_signal_and_chain);
        inside(checkpoint_when_told);
    }

    fn ignores() {
        // SAFETY: it sets no handler, and signals this process.
        unsafe {
            libc::signal(SIGTERM, libc::SIG_IGN);
            leaf();
            libc::kill(libc::getpid(), SIGTERM);
        }
        sleep(100);
    }

    fn blocks() {
        leaf();
        // SAFETY: the set is valid, and the signal is this process's own.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::sigaddset(&mut set, SIGTERM);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            libc::kill(libc::getpid(), SIGTERM);
            sleep(100);
            let mut signal = 0;
            libc::sigwait(&set, &mut signal);
            println!("{signal}");
        }
    }

    fn forks() {
        leaf();
        let child = fork(|| sleep(60_000));
        // SAFETY: it signals our own child.
        unsafe { libc::kill(child, SIGTERM) };
        println!("{} {}", libc::WTERMSIG(wait_for(child)), wait_for(fork(|| inside(|| {}))));
        // This one outlives its parent.
        fork(|| inside(|| sleep(200)));
    }

    fn closed_stderr() {
        // SAFETY: nothing else uses the descriptors.
        unsafe {
            let mut ends = [0; 2];
            libc::pipe(ends.as_mut_ptr());
            libc::dup2(ends[1], 2);
            libc::close(ends[0]);
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        leaf();
    }

    fn full_disk() {
        // SAFETY: it only reads the limit.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 10, rlim_max: 10 }) };
        leaf();
    }

    fn changes_directory() {
        leaf();
        eprintln!("under way");
        std::env::set_current_dir("/").unwrap();
    }
}
