//! Goes ten times past one of the limits, on eight threads. The second argument may be `term`.

use profiled::{comm, phase, profiled, region};
use scenarios::{black_box, print};

const THREADS: u64 = 8;

/// Its paths follow the bits of `route`, as a parser's follow its input.
#[profiled]
fn left(depth: u32, route: u64) {
    (depth > 0).then(|| [left, right][route as usize & 1](depth - 1, route >> 1));
}

#[profiled(items = 1)]
fn right(depth: u32, route: u64) {
    (depth > 0).then(|| [left, right][route as usize & 1](depth - 1, route >> 1));
}

/// 2 million paths, in equal parts or the same on each thread.
fn paths(thread: u64, is_shared: bool) {
    for call in (0..200_000_u64).filter(|call| is_shared || call % THREADS == thread) {
        left(28, call.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20);
    }
}

fn work(limit: &str, thread: u64) {
    match limit {
        "paths" => paths(thread, false),
        "shared paths" => paths(thread, true),
        "paths, steps and a phase" => {
            let _phase = phase!("all");
            paths(thread, false);
            profiled::step();
        }
        "depth" => left(5_120, thread),
        "labels" => (0..100_000).for_each(|id| {
            region!("patch", by = id, items = 1);
        }),
        "phases" => (thread..10_000).step_by(THREADS as usize).for_each(|id| {
            let _phase = phase!(format!("phase {id}"));
            (0..100).for_each(|route| left(6, route));
        }),
        "steps" => (0..10_240 / THREADS).for_each(|_| {
            (0..1_280).for_each(|id| {
                region!("patch", by = id);
            });
            profiled::step();
        }),
        _ => (0..2_621_440).for_each(|call| {
            region!("call");
            (call % 20 == 0).then(|| comm::mark("mark"));
        }),
    }
}

#[profiled]
fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let limit = arguments[0].as_str();
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || work(black_box(limit), thread));
        }
    });
    print(
        "ended",
        std::time::SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970").as_secs_f64(),
    );
    if arguments.len() > 1 {
        // SAFETY: it signals this process.
        unsafe { libc::raise(libc::SIGTERM) };
    }
}
