use profiled::CountingAllocator;
use scenarios::{black_box, floor, print, time};
use std::alloc::{GlobalAlloc, Layout, System};

fn cycle(allocator: &impl GlobalAlloc) {
    let layout = Layout::new::<[u64; 8]>();
    // SAFETY: the block is freed with the layout that it was made with.
    unsafe { allocator.dealloc(black_box(allocator.alloc(layout)), layout) }
}

#[profiled::profiled]
fn main() {
    let (counting, plain_ns) = (CountingAllocator::new(System), time(500_000, |_| cycle(&System)));
    probes::print_added("allocation", 500_000, 1, |_| cycle(&counting), plain_ns);
    print("floor", floor());
}
