//! Time that is known to be in some function, line or region.

use crate::{argument, burn, cpu_time, for_ms, spin, with_plugin};
use profiled::{phase, profiled, region};
use rayon::prelude::*;
use std::ffi::c_void;
use std::hint::black_box;
use std::io::Read;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

#[inline(always)]
fn inlined(rounds: u64) {
    burn!(rounds);
}

struct Grid<const N: usize>;

impl<const N: usize> Grid<N> {
    #[inline(never)]
    fn called(&self, rounds: u64) {
        [rounds].iter().for_each(|&rounds| burn!(rounds));
    }
}

/// `inlined` has 20% of level 0, 50% of level 1 and 80% of level 2.
#[profiled(by = level)]
fn advance(level: u64, unit: u64) {
    inlined(black_box(unit * (2 + 3 * level)));
    Grid::<2>.called(black_box(unit * (8 - 3 * level)));
}

/// A paced round begins at a multiple of its length, and sleeps for a third of that.
pub fn shares(ms: u64, length_us: u32, is_paced: bool) {
    let began = Instant::now();
    inlined(black_box(10_000_000));
    let round_ns = began.elapsed().as_nanos() as f64 / 1e7;
    let unit = (f64::from(length_us) * 1e3 * 0.66 / 30.0 / round_ns) as u64;
    for_ms(ms, || {
        (0..3).for_each(|level| advance(level, unit));
        if is_paced {
            let pace = 1_000 * u128::from(length_us);
            let now = cpu_time(libc::CLOCK_MONOTONIC).as_nanos();
            std::thread::sleep(Duration::from_nanos((pace - now % pace) as u64));
        }
    });
}

#[profiled]
pub fn callees() {
    let (from, mut to, mut values) =
        (vec![1_u8; 1 << 18], vec![0_u8; 1 << 18], vec![1.5_f64; 4_096]);
    for_ms(250, || {
        for value in &values {
            black_box(black_box(*value).powf(black_box(1.4))); // raises
        }
    });
    for_ms(250, || {
        black_box(&mut to).copy_from_slice(black_box(&from)); // copies
    });
    for_ms(250, || {
        for size in 2_000..6_000 {
            drop(black_box(Vec::<u8>::with_capacity(size))); // allocates
        }
    });
    for_ms(250, || {
        black_box(black_box(&mut values).iter().sum::<f64>()); // sums
    });
}

/// The second library takes the place of the first in memory.
pub fn plugins() {
    for path in [argument(2), argument(3)] {
        with_plugin(&path, |compute| {
            region!("plugin", by(file = path.rsplit('/').next().unwrap()));
            for_ms(300, || _ = compute(1_000_000));
        });
    }
}

// The compiler would merge functions that are alike, so each has a number of its own.
#[inline(never)]
fn on_its_own() {
    for_ms(400, || burn!(black_box(100_004)));
}

#[inline(never)]
fn forks_unseen() {
    rayon::scope(|scope| scope.spawn(|_| for_ms(300, || burn!(black_box(100_002)))));
}

#[profiled]
fn forks() {
    (0..4).into_par_iter().for_each(|_| for_ms(100, || burn!(black_box(100_003))));
}

#[profiled]
fn starts_short_threads() {
    for _ in 0..200 {
        std::thread::scope(|scope| _ = scope.spawn(|| spin(2)));
    }
}

pub fn threads() {
    forks();
    starts_short_threads();
    let own = std::thread::spawn(on_its_own);
    {
        region!("joins");
        own.join().unwrap();
    }
    region!("calls a helper");
    forks_unseen();
}

mod fluid {
    #[inline(never)]
    pub fn flux() {
        crate::for_ms(200, || crate::burn!(std::hint::black_box(100_005)));
    }
}

mod solid {
    #[inline(never)]
    pub fn flux() {
        crate::for_ms(400, || crate::burn!(std::hint::black_box(100_006)));
    }
}

#[profiled]
pub fn namesakes() {
    fluid::flux();
    solid::flux();
}

#[profiled]
fn sums(values: &[f64]) -> f64 {
    values.par_iter().sum() // asks for a sum
}

#[profiled]
fn sorts(values: &mut [u64]) {
    values.par_sort_unstable();
}

/// The workers run only rayon's own code.
pub fn rayons_work() {
    let values = vec![0.5; 1 << 22];
    (0..150).for_each(|_| _ = black_box(sums(&values)));
    sorts(
        &mut (0..1_u64 << 23)
            .map(|at| at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 9)
            .collect::<Vec<_>>(),
    );
}

pub fn waits() {
    let (mut zeros, mut buffer) = (std::fs::File::open("/dev/zero").unwrap(), vec![0; 32 << 20]);
    for _ in 0..10 {
        let timer = profiled::start!("reads");
        for_ms(40, || zeros.read_exact(&mut buffer).unwrap());
        timer.stop();
        let timer = profiled::start!("computes");
        spin(40);
        timer.stop();
        region!("sleeps");
        std::thread::sleep(Duration::from_millis(40));
    }
    let cpu = profiled::snapshot().get(&["computes"]).and_then(|row| row.cpu);
    println!("{}", cpu.unwrap_or_default().as_secs_f64());
}

#[profiled]
pub fn spans() {
    #[inline(never)]
    fn forgotten() {
        for_ms(200, || burn!(black_box(100_001)));
    }
    forgotten();
    let whole = phase!("whole");
    profiled::reset();
    spin(200);
    profiled::pause();
    forgotten();
    profiled::resume();
    let _part = phase!("part");
    for_ms(200, || Grid::<3>.called(black_box(100_000)));
    whole.stop();
    spin(200);
}

#[profiled]
pub fn ends(how: &str) {
    spin(200);
    // SAFETY: none, since the program is meant to die. The child has one thread.
    unsafe {
        match how {
            "segfault" => black_box(null_mut::<u8>()).write_volatile(1),
            "term" => _ = libc::raise(libc::SIGTERM),
            "panic" => panic!("on purpose"),
            "fork" if libc::fork() == 0 => {
                region!("child");
                on_its_own();
            }
            "fork" => _ = libc::wait(&mut 0),
            "replaced" => std::fs::remove_file(std::env::current_exe().unwrap()).unwrap(),
            _ => {
                let mut thread = std::mem::zeroed();
                libc::pthread_create(&mut thread, null(), leaves_a_thread_behind, null_mut());
                libc::pthread_join(thread, null_mut());
            }
        }
    }
}

/// Rust's main thread cannot end alone, but in a forked child this one is the main thread.
extern "C" fn leaves_a_thread_behind(_: *mut c_void) -> *mut c_void {
    // SAFETY: no other thread of the parent holds a lock, and the text is a C string.
    unsafe {
        if libc::fork() == 0 {
            region!("child");
            std::thread::spawn(|| (on_its_own(), libc::printf(c"buffered".as_ptr())));
        } else {
            libc::wait(&mut 0);
        }
    }
    null_mut()
}
