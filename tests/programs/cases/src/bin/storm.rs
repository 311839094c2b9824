//! Allocates hard on several threads, until it is killed or one of them crashes.
//!
//! The arguments are how it crashes, or `wait`; after how many microseconds; and perhaps `locked`,
//! for an allocator with one lock.

use profiled::profiled;
use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, Mutex, MutexGuard};
use std::time::{Duration, Instant};

const WORKERS: usize = 4;

struct Allocator {
    is_locking: AtomicBool,
    lock: Mutex<()>,
}

#[global_allocator]
static ALLOCATOR: Allocator =
    Allocator { is_locking: AtomicBool::new(false), lock: Mutex::new(()) };

impl Allocator {
    fn lock(&self) -> Option<MutexGuard<'_, ()>> {
        self.is_locking.load(Relaxed).then(|| self.lock.lock().ok())?
    }
}

// SAFETY: all goes to the system's allocator.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _lock = self.lock();
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _lock = self.lock();
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The blocks are too large for glibc's caches, so each takes the heap's lock.
#[profiled(by(size = round % 8))]
fn allocate(round: usize) {
    black_box(
        (0..16)
            .map(|at| Vec::<u8>::with_capacity(1_100 + 64 * ((round + at) % 97)))
            .collect::<Vec<_>>(),
    );
}

#[profiled]
fn descend(depth: u64) -> u64 {
    let frame = black_box([depth; 32]);
    if black_box(true) { descend(depth + 1) + frame[3] } else { 0 }
}

extern "C" fn callback() {
    panic!("on purpose");
}

#[profiled]
fn crash(how: &str) {
    // SAFETY: it is not safe, which is the point.
    unsafe {
        match how {
            "segfault" => black_box(std::ptr::without_provenance_mut::<u8>(8)).write_volatile(1),
            "abort" => std::process::abort(),
            "overflow" => _ = descend(0),
            "allocation" => _ = black_box(vec![1_u8; 1 << 60]),
            "panic" => black_box(callback as extern "C" fn())(),
            // glibc finds it while it holds the lock of this thread's heap.
            // Another thread could take a block between two frees. So this one only looks freed:
            // it lies inside a real block, and the zeros after it say that it is not in use.
            "double-free" => {
                const OF_A_THREADS_HEAP: usize = 4;
                let words = black_box(libc::calloc(2_000, 8)).cast::<usize>();
                *words.add(1) = 4_097 | *words.sub(1) & OF_A_THREADS_HEAP;
                libc::free(black_box(words.add(2)).cast());
            }
            // It is no crash: the child's one region comes while the allocator is locked.
            "fork" => {
                let lock = ALLOCATOR.lock();
                if libc::fork() == 0 {
                    profiled::region!("child");
                    libc::_exit(0);
                }
                drop(lock);
                libc::_exit(i32::from(libc::wait(&mut 0) < 0));
            }
            _ => {}
        }
    }
}

#[profiled]
fn work(is_last: bool, all: &Barrier, how: &str, after: Duration) {
    all.wait();
    let began = Instant::now();
    for round in 0..usize::MAX {
        allocate(round);
        if round % 64 == 0 {
            profiled::step();
        }
        if is_last && how != "wait" && began.elapsed() > after {
            crash(how);
        }
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (how, after) = (&arguments[0], Duration::from_micros(arguments[1].parse().unwrap()));
    ALLOCATOR.is_locking.store(arguments.len() > 2, Relaxed);
    let all = &Barrier::new(WORKERS + 2);
    std::thread::scope(|scope| {
        for index in 0..WORKERS {
            let thread =
                std::thread::Builder::new().name(format!("worker {index}")).stack_size(1 << 18);
            thread
                .spawn_scoped(scope, move || work(index + 1 == WORKERS, all, how, after))
                .unwrap();
        }
        scope.spawn(|| (all.wait(), println!("ready")));
        work(false, all, how, after);
    });
}
