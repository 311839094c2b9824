use profiled::{CountingAllocator, profiled, region};
use rayon::prelude::*;
use std::alloc::System;
use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);

#[profiled]
fn small() {
    black_box(Vec::<u8>::with_capacity(100));
}

#[profiled]
fn parallel() {
    (0..1000).into_par_iter().for_each(|_| small());
}

/// The profiler needs far more memory for this than the program does.
fn many_paths() {
    for round in 0..5 {
        let _phase = profiled::phase!(format!("round {round}"));
        for id in 0..5_000 {
            region!("part", by = id);
        }
        profiled::step();
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    region!("last");
    black_box(Vec::<u8>::with_capacity(1 << 20));
}

fn main() {
    if std::env::args().len() > 1 {
        return many_paths();
    }
    region!("all");
    (0..10).for_each(|_| small());
    {
        region!("large");
        let mut block = black_box(Vec::<u8>::with_capacity(10 << 20));
        block.reserve_exact(40 << 20);
        black_box(block);
    }
    parallel();
}
