//! Programs for the tests of samples; the argument picks one.

mod harm;
mod places;
mod soak;

use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::time::Duration;

/// About a nanosecond for each round, in the function that it stands in.
macro_rules! burn {
    ($rounds:expr) => {{
        let (mut state, mut left): (u64, u64) = (1, $rounds);
        while left > 0 {
            (state, left) = ((state ^ state >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15), left - 1);
        }
        std::hint::black_box(state);
    }};
}
pub(crate) use burn;

fn cpu_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: it only fills in `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Repeats `work` for so much of this thread's processor time, however busy the machine is.
fn for_ms(ms: u64, mut work: impl FnMut()) {
    let end = cpu_time(libc::CLOCK_THREAD_CPUTIME_ID) + Duration::from_millis(ms);
    while cpu_time(libc::CLOCK_THREAD_CPUTIME_ID) < end {
        work();
    }
}

#[inline(never)]
fn spin(ms: u64) {
    for_ms(ms, || burn!(black_box(100_000)));
}

fn argument(at: usize) -> String {
    std::env::args().nth(at).unwrap_or_default()
}

/// Loads a build of `c/plugin.c`, lets `work` call it, and unloads it.
fn with_plugin(path: &str, work: impl FnOnce(extern "C" fn(i64) -> f64)) {
    // SAFETY: the library has this function, which is not called after it is unloaded.
    unsafe {
        let library = libc::dlopen(CString::new(path).unwrap().as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "{path}");
        let compute = libc::dlsym(library, c"compute".as_ptr());
        work(std::mem::transmute::<*mut c_void, extern "C" fn(i64) -> f64>(compute));
        libc::dlclose(library);
    }
}

fn main() {
    if let Ok(calls) = std::env::var("FORBIDDEN") {
        harm::forbid(&calls);
    }
    match argument(1).as_str() {
        "shares" => places::shares(
            argument(2).parse().unwrap(),
            argument(3).parse().unwrap(),
            argument(4) == "paced",
        ),
        "callees" => places::callees(),
        "plugins" => places::plugins(),
        "threads" => places::threads(),
        "namesakes" => places::namesakes(),
        "rayons-work" => places::rayons_work(),
        "waits" => places::waits(),
        "spans" => places::spans(),
        "ends" => places::ends(&argument(2)),
        "calls" => harm::calls(),
        "signals" => harm::signals(),
        "descriptors" => harm::descriptors(),
        "soak" => soak::soak(argument(2).parse().unwrap(), &argument(3)),
        "exits" => {}
        other => panic!("there is no case {other}"),
    }
}
