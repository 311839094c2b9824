//! A thread may have held the program's allocator when another forked, and the child then never gets
//! it. Starting the profiler allocates, so a child first has a spare thread try.

use crate::os::thread;
use std::hint::black_box;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

const FREE: u8 = 0;
const UNTRIED: u8 = 1;
const STARTING: u8 = 2;
const TRYING: u8 = 3;

/// An allocation that takes longer is taken to be stuck, until it ends after all.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct AllocatorProbe(AtomicU8);

impl AllocatorProbe {
    pub const fn new() -> Self {
        AllocatorProbe(AtomicU8::new(FREE))
    }

    pub fn after_fork(&self) {
        self.0.store(UNTRIED, SeqCst);
    }

    /// Only the first caller waits. `try_it` calls [`AllocatorProbe::try_it`] on this probe.
    pub fn is_free(&self, try_it: fn()) -> bool {
        if self.0.compare_exchange(UNTRIED, STARTING, SeqCst, SeqCst).is_ok() {
            if thread::spawn(try_it).is_err() {
                self.0.store(FREE, SeqCst);
            }
            self.wait_while(STARTING, 100 * PATIENCE);
            self.wait_while(TRYING, PATIENCE);
        }
        self.0.load(SeqCst) == FREE
    }

    fn wait_while(&self, state: u8, patience: Duration) {
        let began = Instant::now();
        while self.0.load(SeqCst) == state && began.elapsed() < patience {
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    pub fn try_it(&self) {
        self.0.store(TRYING, SeqCst);
        drop(black_box(Vec::<u8>::with_capacity(64)));
        self.0.store(FREE, SeqCst);
    }
}
