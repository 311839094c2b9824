use profiled::profiled;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;

struct Locking(Mutex<()>);

#[global_allocator]
static ALLOCATOR: Locking = Locking(Mutex::new(()));

#[profiled(by(large = size > 64))]
fn under_the_lock(size: usize) {}

// SAFETY: all goes to the system's allocator.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _lock = self.0.lock();
        under_the_lock(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    #[profiled]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[profiled]
fn allocate() {
    (0..300_000).for_each(|value| drop(std::hint::black_box(Box::new(value))));
}

fn main() {
    let other = std::thread::spawn(allocate);
    allocate();
    profiled::snapshot();
    other.join().unwrap();
}
