use profiled::CountingAllocator;
use scenarios::{black_box, floor, print, time};
use std::alloc::{GlobalAlloc, Layout, System};

fn cycle(allocator: &impl GlobalAlloc) -> f64 {
    let layout = Layout::new::<[u64; 8]>();
    // SAFETY: the block is freed with the layout that it was made with.
    time(500_000, |_| unsafe { allocator.dealloc(black_box(allocator.alloc(layout)), layout) })
}

#[profiled::profiled]
fn main() {
    print("allocation", cycle(&CountingAllocator::new(System)) - cycle(&System));
    print("floor", floor());
}
