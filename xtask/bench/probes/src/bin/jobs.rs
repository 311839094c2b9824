//! What carrying the path into rayon's jobs costs. The argument picks the figures.

use probes::print_added;
use profiled::profiled;
use rayon::prelude::*;
use scenarios::{black_box, floor, median, print, time};

/// Defines a function twice, as `seen` with the attribute and as `plain` without.
macro_rules! both {
    (($($parameters:tt)*) $body:block) => {
        #[profiled]
        #[inline(never)]
        fn seen($($parameters)*) $body
        #[inline(never)]
        fn plain($($parameters)*) $body
    };
}

#[profiled]
#[inline(never)]
fn leaf(call: u64) {
    black_box(call);
}

#[inline(never)]
fn empty(call: u64) {
    black_box(call);
}

/// On one worker, so that rayon's own waking and stealing add no noise.
fn job() {
    const JOBS: usize = 10_000;
    both!(() { (0..JOBS).into_par_iter().with_max_len(1).for_each(|item| _ = black_box(item)) });
    print_added("a job", 10, JOBS as u64, |_| seen(), time(10, |_| plain()));
}

fn join() {
    both!((count: u64) { (0..count).for_each(|item| _ = rayon::join(|| black_box(item), || black_box(item))) });
    print_added(
        "a `join`, with its two jobs",
        1,
        100_000,
        |_| seen(100_000),
        time(1, |_| plain(100_000)),
    );
}

#[profiled]
fn region_in_a_job() {
    rayon::join(
        || print_added("a hot region in a job", 200_000, 1, leaf, time(200_000, empty)),
        || (),
    );
}

/// The median ratio of the two builds of one loop, which run in turn.
fn axpy() -> f64 {
    both!((y: &mut [f32], x: &[f32]) { y.par_iter_mut().zip(x).for_each(|(y, x)| *y += 1.5 * x) });
    let (mut y, x) = (vec![0.0; 65_536], vec![1.0; 65_536]);
    median(
        (0..101)
            .map(|_| time(10, |_| seen(&mut y, &x)) / time(10, |_| plain(&mut y, &x)))
            .collect(),
    )
}

fn processor_ns() -> f64 {
    let mut now = libc::timespec::default();
    // SAFETY: it only fills in the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

/// In processor time, since there may be more threads than cores.
#[profiled]
fn region_on_every_thread() -> f64 {
    let batch = |function: fn(u64)| {
        let start = processor_ns();
        (0..500_000).for_each(function);
        (processor_ns() - start) / 5e5
    };
    median(rayon::broadcast(|_| median((0..9).map(|_| batch(leaf) - batch(empty)).collect())))
}

fn main() {
    let pool =
        |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
    if std::env::args().nth(1).as_deref() == Some("loop") {
        print("one thread", pool(1).install(axpy));
        return print("all cores", axpy());
    }
    pool(1).install(job);
    pool(1).install(join);
    region_in_a_job();
    print_added("a hot region on the main thread", 200_000, 1, leaf, time(200_000, empty));
    for threads in [2, 128] {
        print(
            &format!("a hot region on each of {threads} threads"),
            pool(threads).install(region_on_every_thread),
        );
    }
    print("floor", floor());
}
