//! Puts the cost that the report states beside the one that is measured.

use scenarios::{print, time};
use std::time::Instant;

/// The nanoseconds that the report's header says the profiler has added to `work`.
pub fn stated_ns(work: impl FnOnce()) -> f64 {
    profiled::reset();
    let start = Instant::now();
    work();
    let ns = start.elapsed().as_nanos() as f64;
    let report = profiled::snapshot().to_string();
    let percent =
        report.split_once("profiler's cost about ").and_then(|(_, rest)| rest.split_once('%'));
    ns * percent.map_or(0.0, |(percent, _)| percent.parse().expect("a number")) / 100.0
}

/// Prints what one call of `with` takes beyond `without_ns`, for each of its `parts`.
pub fn print_added(name: &str, batch: u64, parts: u64, mut with: impl FnMut(u64), without_ns: f64) {
    print(name, (time(batch, &mut with) - without_ns) / parts as f64);
    let stated = stated_ns(|| (0..10 * batch).for_each(&mut with));
    print(&format!("{name}, stated"), stated / (10 * batch * parts) as f64);
}
