//! Forks that print, in seconds, what an independent clock says of them.

use profiled::profiled;
use rayon::prelude::*;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The nanoseconds that `sleep` has really taken, for each of two purposes.
static SLEPT: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

fn sleep(purpose: usize, microseconds: u64) {
    let start = Instant::now();
    std::thread::sleep(Duration::from_micros(microseconds));
    SLEPT[purpose].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Prints both sums, and the elapsed time.
fn print(elapsed: f64) {
    let [first, second] = SLEPT.each_ref().map(|ns| ns.load(Relaxed) as f64 / 1e9);
    println!("{first} {second} {elapsed}");
}

fn measure(work: impl FnOnce()) {
    print(seconds(work));
}

#[profiled(items = 1)]
fn kernel(microseconds: u64) {
    sleep(0, microseconds);
}

pub fn with_jobs(jobs: u64) {
    #[profiled(name = "sweep")]
    fn sweep(jobs: u64, microseconds: u64) {
        (0..jobs as usize).into_par_iter().with_max_len(1).for_each(|_| {
            sleep(1, 2 * microseconds);
            kernel(microseconds);
        });
    }
    rayon::broadcast(|_| ());
    let (rounds, microseconds) = if jobs < 100 { (20, 10_000) } else { (1, 300) };
    print((0..rounds).map(|_| (seconds(|| sweep(jobs, microseconds)), profiled::step()).0).sum());
}

#[profiled]
pub fn flattened() {
    let expand = |_| (kernel(20_000), [(); 2]).1;
    measure(|| (0..4).into_par_iter().flat_map(expand).for_each(|()| kernel(40_000)));
}

pub fn background() {
    #[profiled(name = "start_checkpoint")]
    fn start_checkpoint(done: std::sync::mpsc::Sender<()>) {
        rayon::spawn(move || (kernel(40_000), drop(done)).0);
    }
    #[profiled(name = "solve")]
    fn solve() {
        sleep(1, 50_000);
    }
    let (done, all_are_done) = std::sync::mpsc::channel();
    measure(|| {
        (0..5).for_each(|_| (start_checkpoint(done.clone()), solve()).1);
        drop(done);
        _ = all_are_done.recv();
    });
}

pub fn scoped_threads() {
    #[profiled(name = "assemble")]
    fn assemble() {
        std::thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(|| kernel(100_000))));
        let handle = std::thread::spawn(|| sleep(1, 100_000));
        handle.join().unwrap();
    }
    measure(assemble);
}

#[profiled]
pub fn arrays() {
    let mut cells = ndarray::Array2::<f64>::ones((8, 8));
    ndarray::Zip::from(&mut cells).par_for_each(|_| kernel(100));
    cells.par_mapv_inplace(|cell| cell * 2.0);
    let sum: f64 = cells.axis_iter(ndarray::Axis(0)).into_par_iter().map(|row| row.sum()).sum();
    assert_eq!(sum, 128.0);
}

/// Stands for a C library with threads of its own, as OpenMP makes.
#[unsafe(no_mangle)]
extern "C" fn library_loop() {
    extern "C" fn work(_: *mut libc::c_void) -> *mut libc::c_void {
        kernel(50_000);
        std::ptr::null_mut()
    }
    // SAFETY: each thread is made with no argument, and joined once.
    unsafe {
        let mut threads: [libc::pthread_t; 3] = std::mem::zeroed();
        threads.iter_mut().for_each(|id| {
            _ = libc::pthread_create(id, std::ptr::null(), work, std::ptr::null_mut())
        });
        work(std::ptr::null_mut());
        threads.iter().for_each(|&id| _ = libc::pthread_join(id, std::ptr::null_mut()));
    }
}

pub fn in_a_librarys_pool() {
    #[profiled]
    unsafe extern "C" {
        safe fn library_loop();
    }
    measure(|| library_loop());
}

/// Each job spawns the next, far past the limit on depth.
pub fn endless() {
    #[profiled(name = "again")]
    fn again(jobs: &rayon::Scope, left: u32) {
        if left > 0 {
            jobs.spawn(move |jobs| again(jobs, left - 1));
        }
    }
    rayon::scope(|jobs| again(jobs, 19_999));
}
