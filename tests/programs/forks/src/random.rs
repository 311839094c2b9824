//! Random nested forks. Each region's label is a hash of its true path, so a row is misplaced
//! exactly if its label does not follow from its parent's.

use profiled::profiled;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

struct Program {
    other_pool: ThreadPool,
    /// Of the forks, how many in a hundred are in a helper with no attribute.
    hidden: u64,
    calls: AtomicU64,
}

fn child(path: u64, branch: u64) -> u64 {
    fastrand::Rng::with_seed(path * 2 + branch % 2).u64(..1 << 40)
}

fn hidden_loop(width: u64, job: impl Fn(u64) + Sync + Send) {
    (0..width).into_par_iter().for_each(job);
}

#[profiled(by = path)]
fn node(program: &Program, path: u64, depth: u32) {
    program.calls.fetch_add(1, Relaxed);
    let mut random = fastrand::Rng::with_seed(path);
    std::thread::sleep(std::time::Duration::from_micros(random.u64(..60)));
    let (job, width) = (|branch| node(program, child(path, branch), depth - 1), random.u64(2..6));
    match random.u8(..8) {
        _ if depth == 0 => {}
        _ if random.u64(..100) < program.hidden => hidden_loop(width, job),
        0 | 1 => (0..width).into_par_iter().for_each(job),
        2 => _ = rayon::join(|| job(0), || job(1)),
        3 => rayon::scope(|jobs| (0..width).for_each(|branch| jobs.spawn(move |_| job(branch)))),
        4 => program.other_pool.install(|| (0..width).into_par_iter().for_each(job)),
        5 if depth == 1 => std::thread::scope(|threads| _ = threads.spawn(|| job(0))),
        6 => (0..width).par_bridge().for_each(job),
        _ => (0..width).for_each(job),
    }
}

/// Prints the true number of calls, and then each name with those of its two true children.
pub fn run(seed: u64, hidden: u64) {
    let other_pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let program = Program { other_pool, hidden, calls: AtomicU64::new(0) };
    (0..3).for_each(|_| node(&program, seed, 5));
    println!("{}", program.calls.into_inner());
    for row in profiled::snapshot().iter().filter_map(|row| row.name.strip_prefix("node[path=")) {
        let path: u64 = row.trim_end_matches(']').parse().unwrap();
        println!("node[path={path}] node[path={}] node[path={}]", child(path, 0), child(path, 1));
    }
}
