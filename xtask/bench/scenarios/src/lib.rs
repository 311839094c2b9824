//! The call patterns that every profiler is timed on, and how they are timed.

use std::time::Instant;

pub use std::hint::black_box;

pub fn print(name: &str, value: f64) {
    println!("{name}\t{value}");
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Nanoseconds for one call of `work`: the median of 15 batches, after as many to warm up.
pub fn time(batch: u64, mut work: impl FnMut(u64)) -> f64 {
    let batches = (0..30).map(|_| {
        let start = Instant::now();
        (0..batch).for_each(&mut work);
        start.elapsed().as_nanos() as f64 / batch as f64
    });
    median(batches.collect::<Vec<_>>().split_off(15))
}

/// Two bare readings of the cycle counter.
pub fn floor() -> f64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    let read = || unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    let read = || {
        let reading: u64;
        // SAFETY: it only reads a register.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) reading) };
        reading
    };
    let mut sum = 0_u64;
    let ns = time(100_000, |_| sum = sum.wrapping_sub(read()).wrapping_add(read()));
    black_box(sum);
    ns
}

/// A line of `/proc/self/status`, in MiB.
pub fn memory_mib(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find(|line| line.starts_with(field)).expect("the field exists");
    line.split_whitespace().nth(1).and_then(|kib| kib.parse::<f64>().ok()).expect("a size") / 1024.0
}

/// Defines `fn $name(regions, after_batch)`, which gives the time for one region in the pattern that
/// the program's argument names. Each gets a process, since some profilers slow as they fill memory.
/// `$region!("name")` and `$labelled!(index)` open a region until the end of the block.
#[macro_export]
macro_rules! patterns {
    ($name:ident, $region:ident, $labelled:ident) => {
        fn $name(regions: u64, after_batch: fn()) -> f64 {
            $crate::__functions!($region, leaf => {}; deep1 => deep2(); deep2 => deep3(); deep3 => deep4();
                deep4 => deep5(); deep5 => deep6(); deep6 => deep7(); deep7 => deep8(); deep8 => {};
                p0 => leaf(); p1 => leaf(); p2 => leaf(); p3 => leaf();
                p4 => leaf(); p5 => leaf(); p6 => leaf(); p7 => leaf(););
            $crate::__siblings!($region, siblings:
                a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7
                e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7);
            #[inline(never)]
            fn labelled(index: u64) {
                $labelled!(index);
                $crate::black_box(index);
            }
            let each = move |per_call: u64, work: &(dyn Fn(u64) + Sync)| {
                let calls = regions / 30 / per_call;
                $crate::time(1, |_| { work(calls); after_batch() }) / (calls * per_call) as f64
            };
            let flat = |calls| (0..calls).for_each(|_| leaf());
            match std::env::args().nth(1).as_deref() {
                Some("deep") => each(8, &|calls| (0..calls).for_each(|_| deep1())),
                Some("parents") => each(16, &|calls| (0..calls).for_each(|_| { p0(); p1(); p2(); p3(); p4(); p5(); p6(); p7() })),
                Some("labels") => each(1, &|calls| (0..calls).for_each(|call| labelled($crate::black_box(call % 4)))),
                Some("threads") => std::thread::scope(|scope| {
                    let threads = [(); 2].map(|()| scope.spawn(|| each(1, &flat)));
                    threads.map(|thread| thread.join().expect("no panic")).into_iter().fold(0.0, f64::max)
                }),
                Some("siblings") => each(64, &|calls| (0..calls).for_each(|_| siblings())),
                _ => each(1, &flat),
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __functions {
    ($region:ident, $($name:ident => $body:expr;)*) => {$(
        #[inline(never)]
        fn $name() {
            $region!(stringify!($name));
            $body;
            // It differs between functions, so that the compiler does not merge them.
            $crate::black_box(stringify!($name).as_ptr());
        }
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __siblings {
    ($region:ident, $all:ident: $($name:ident)*) => {
        $crate::__functions!($region, $($name => {};)*);
        fn $all() {
            $($name();)*
        }
    };
}

macro_rules! nothing {
    ($name:expr) => {};
}

patterns!(bare, nothing, nothing);

/// Prints what a region adds, and the floor as this process sees it.
pub fn report(with_regions_ns: f64) {
    print("peak", memory_mib("VmHWM"));
    print("floor", floor());
    print("region", with_regions_ns - bare(30_000_000, || {}));
}
