use crate::{cases, sleep};
use profiled::{carry, profiled, region};
use rayon::prelude::*;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

#[profiled]
fn item() {}

#[profiled]
fn slow_item() {
    sleep(5);
}

#[profiled]
fn cell() {
    thread::sleep(std::time::Duration::from_micros(50));
}

#[profiled]
fn patch() {
    (0..16).into_par_iter().for_each(|_| cell());
}

#[profiled]
fn carried_patch(id: u32) {
    region!("own", by(odd = id % 2));
    carry!((0..16).into_par_iter()).for_each(|_| cell());
}

#[profiled]
fn halves(size: u32) {
    if size > 1 {
        rayon::join(|| halves(size / 2), || halves(size / 2));
    } else {
        cell();
    }
}

#[profiled(by = level)]
fn advance(level: u32) {
    (0..40).into_par_iter().for_each(|_| cell());
    {
        region!("update");
        (0..40).into_par_iter().for_each(|_| slow_cell());
    }
    if level < 2 {
        advance(level + 1);
    }
}

#[profiled]
fn slow_cell() {
    cell();
}

#[profiled]
fn for_each_cell(work: impl Fn() + Sync) {
    (0..16).into_par_iter().for_each(|_| work());
}

struct Tree(u32);

impl Tree {
    #[profiled(by(depth = self.0))]
    fn visit(&self) {
        (self.0 < 2).then(|| Tree(self.0 + 1)).iter().for_each(|child| child.visit());
    }
}

fn unmarked_loop(items: u32) {
    (0..items).into_par_iter().for_each(|_| item());
}

fn pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap()
}

#[profiled]
mod forms {
    use super::*;

    pub fn iterator() {
        (0..1000).into_par_iter().for_each(|_| item());
    }

    pub fn bridge() {
        (0..1000).par_bridge().for_each(|_| item());
    }

    pub fn joined() {
        rayon::join(item, item);
    }

    pub fn scoped() {
        rayon::scope(|scope| (0..100).for_each(|_| scope.spawn(|_| item())));
    }

    pub fn installed() {
        pool().install(|| (0..100).into_par_iter().for_each(|_| item()));
    }

    pub fn hot() {
        (0..2_000_000).into_par_iter().for_each(|_| item());
    }
}

fn with_background(foreground: fn()) {
    let meeting = Barrier::new(2);
    thread::scope(|scope| {
        let background = || {
            region!("checkpoint");
            meeting.wait();
            meeting.wait();
        };
        thread::Builder::new().name("io".into()).spawn_scoped(scope, background).unwrap();
        meeting.wait();
        foreground();
        meeting.wait();
    });
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

cases! {
    fn shares_one_processor() {
        #[cfg(target_os = "linux")]
        // SAFETY: the set is valid, and the clock's call only fills in `time`.
        unsafe {
            let mut one = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            libc::sched_setaffinity(0, size_of_val(&one), &one);
            let compute = || {
                let (_timer, mut time) = (profiled::start!("computes"), libc::timespec::default());
                while time.tv_nsec < 100_000_000 {
                    libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
                }
            };
            std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(compute)));
            if std::env::args().len() > 2 {
                profiled::reset();
                profiled::pause();
                std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(compute)));
                profiled::resume();
                profiled::region!("afterwards");
            }
        }
    }

    fn rayon_forms() {
        region!("all");
        for _ in 0..2 {
            [forms::iterator, forms::bridge, forms::joined, forms::scoped, forms::installed, forms::hot].iter().for_each(|form| form());
        }
    }

    #[profiled]
    fn waiting_parent() {
        (0..80).into_par_iter().for_each(|_| {
            slow_item();
            profiled::work!(items = 2);
        });
    }

    fn inferred() {
        for part in 0..2 {
            region!("loop", by = part);
            unmarked_loop(500);
        }
    }

    #[profiled]
    fn nested_loops() {
        (0..200).into_par_iter().for_each(|_| patch());
    }

    fn nested_carried() {
        region!("all");
        carry!((0..200_u32).into_par_iter()).for_each(carried_patch);
    }

    #[profiled]
    fn helpers() {
        (0..100).into_par_iter().for_each(|_| for_each_cell(|| { cell(); }));
        (0..100).into_par_iter().for_each(|_| Tree(0).visit());
    }

    #[profiled]
    fn overlapped() {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| (0..100).for_each(|_| cell()));
            (0..5).for_each(|_| slow_item());
        });
    }

    fn recursive_join() {
        halves(256);
    }

    #[profiled]
    fn inside_a_pool() {
        pool().install(|| advance(0));
    }

    fn beside_background() {
        with_background(forms::iterator);
    }

    fn unmarked_beside_background() {
        with_background(|| {
            region!("loop");
            unmarked_loop(500);
        });
    }

    fn contexts() {
        let context = {
            region!("origin");
            profiled::context()
        };
        region!("elsewhere");
        thread::spawn(move || {
            region!("own");
            let entered = context.enter();
            sleep(1_000);
            item();
            drop(entered);
            slow_item();
        })
        .join()
        .unwrap();
        let _entered = context.enter();
        item();
    }

    /// As under `cargo test`, whose main thread opens no region.
    fn only_on_a_thread() {
        thread::spawn(|| (0..100).for_each(|_| slow_item())).join().unwrap();
    }

    fn short_lived_threads() {
        for round in 0..10 {
            (0..1_000).for_each(|_| thread::spawn(item).join().unwrap());
            if round == 0 || round == 9 {
                println!("{}", resident_kib());
            }
        }
    }

    fn soak() {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                let mut seen = 0;
                while !is_done.load(Relaxed) {
                    let profile = profiled::snapshot();
                    let calls = profile.iter().filter(|row| row.name == "item").map(|row| row.calls).sum();
                    assert!(calls >= std::mem::replace(&mut seen, calls));
                    profiled::phase!("watching").stop();
                }
            });
            for round in 0..300 {
                region!("round");
                let context = profiled::context();
                let churn = [(); 4].map(|()| scope.spawn(move || (context.enter(), (0..2_000).for_each(|_| item())).1));
                forms::iterator();
                churn.into_iter().for_each(|thread| thread.join().unwrap());
                if round == 100 || round == 299 {
                    println!("{}", resident_kib());
                }
            }
            is_done.store(true, Relaxed);
        });
    }
}
