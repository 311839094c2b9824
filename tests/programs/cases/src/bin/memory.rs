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

fn main() {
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
