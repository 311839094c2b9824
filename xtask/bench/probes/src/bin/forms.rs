//! The cost of each public form, in nanoseconds. The argument picks a group.

use probes::{print_added, stated_ns};
use profiled::{comm, phase, profiled, region, start, work};
use scenarios::{black_box, floor, memory_mib, print, time};
use std::task::{Context, Waker};
use std::time::Instant;

const BATCH: u64 = 200_000;

/// Prints what each statement adds to a call of an empty function.
macro_rules! costs {
    ($call:ident: $($name:literal => { $($body:tt)* })*) => {$({
        #[inline(never)]
        fn with($call: u64) {
            $($body)*
            black_box($call);
        }
        print_added($name, BATCH, 1, with, time(BATCH, empty));
    })*};
}

#[inline(never)]
fn empty(call: u64) {
    black_box(call);
}

#[profiled]
#[inline(never)]
fn leaf(call: u64) {
    black_box(call);
}

fn regions() {
    costs! { call:
        "string label" => { region!("a", by(species = black_box(["ion", "electron", "photon", "dust"])[call as usize % 4])); }
        "long string label" => { region!("a", by(name = black_box("core::result::Result<alloc::vec::Vec<f64>, std::io::Error>"))); }
        "four labels" => { region!("a", by(a = call % 2, b = 1, c = black_box(2), d = true)); }
        "1,000 label values, each too rare to turn hot" => { region!("a", by(id = call % 1000)); }
        "work counters" => { region!("a", items = call, bytes = 8, flops = 2); }
        "work!" => { region!("a"); work!(items = call); }
        "start!" => { start!("a").stop(); }
        "context" => { let _entered = profiled::context().enter(); }
        "comm::op" => { comm::op(black_box("send")).peer(call % 8).bytes(64).tag(1).stop(); }
    }
    print_added("library crate", BATCH, 1, |_| library::in_a_library(), time(BATCH, empty));

    #[profiled]
    async fn with() {}
    async fn without() {}
    fn poll(future: impl Future) {
        black_box(std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
    print_added("async fn", BATCH, 1, |_| poll(with()), time(BATCH, |_| poll(without())));
    #[profiled]
    async fn waits() {
        std::future::pending::<()>().await;
    }
    let mut waiting = std::pin::pin!(waits());
    print_added("async fn, a later poll", BATCH, 1, |_| poll(waiting.as_mut()), time(BATCH, empty));

    // No attribute sees this fork, so the worker has to guess its parent.
    rayon::join(|| print_added("rayon worker", BATCH, 1, leaf, time(BATCH, empty)), || ());

    profiled::pause();
    print("paused", time(BATCH, leaf) - time(BATCH, empty));
    profiled::resume();
    print("pause and resume", time(10_000, |_| _ = (profiled::pause(), profiled::resume())));
}

fn shared_library(path: &str) {
    let path = std::ffi::CString::new(path).expect("a path");
    // SAFETY: the library is ours, and the function has this type.
    let function = unsafe {
        let symbol = libc::dlsym(
            libc::dlopen(path.as_ptr(), libc::RTLD_NOW),
            c"in_a_shared_library".as_ptr(),
        );
        std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn()>>(symbol)
            .expect("the library has it")
    };
    print("shared library", time(BATCH, |_| function()) - time(BATCH, empty));
}

/// Makes `count` paths, in groups of ten, and runs each.
fn paths(count: u64) {
    for outer in 0..count / 10 {
        region!("outer", by(block = outer / 100, at = outer % 100));
        for inner in 0..9 {
            region!("inner", by = inner, items = 1);
        }
    }
}

/// The paths run between the calls, as they would in a program: all of them, or only ten.
fn control(count: u64) {
    let calls: [(&str, f64, &dyn Fn()); 2] =
        [("step", 1.0, &profiled::step), ("phase", 2.0, &|| phase!("phase").stop())];
    for (prefix, running) in [("", count), ("idle ", 10)] {
        let rounds = (30_000_000 / running).min(100_000);
        for (name, parts, call) in calls {
            let timed = |call: &dyn Fn()| {
                let each = (0..rounds).map(|_| {
                    paths(running);
                    let start = Instant::now();
                    call();
                    start.elapsed().as_nanos() as f64
                });
                each.sum::<f64>() / rounds as f64
            };
            call();
            print(&format!("{prefix}{name}"), (timed(call) - timed(&|| {})) / parts);
            let stated = |call: &dyn Fn()| {
                stated_ns(|| (0..rounds).for_each(|_| _ = (paths(running), call())))
            };
            if running > 10 || count == 10 {
                print(
                    &format!("{prefix}{name}, stated"),
                    (stated(call) - stated(&|| {})) / parts / rounds as f64,
                );
            }
        }
    }
    print("reset", time(3, |_| profiled::reset()));
    paths(count);
    print("snapshot", time(1, |_| drop(profiled::snapshot())));
}

fn memory() {
    (0..1_000_000).for_each(leaf);
    let after_a_million = memory_mib("RssAnon");
    (0..999_000_000).for_each(leaf);
    let after_a_billion = memory_mib("RssAnon");
    print("growth", after_a_billion - after_a_million);
    (0..140_000).for_each(|_| paths(1000));
    print("1,000 paths", memory_mib("RssAnon") - after_a_billion);
}

/// AMReX's self-test: chunks of 1,000 rounds of ten calls, which communicate nothing.
fn self_test() {
    let chunk = |chunk| {
        region!("chunk", by(chunk = chunk % 4));
        for round in 0..1000 {
            [
                "barrier",
                "named barrier",
                "reduce max",
                "reduce min",
                "reduce sum",
                "allreduce",
                "wait",
            ]
            .into_iter()
            .for_each(|name| comm::op(black_box(name)).stop());
            ["send", "async send", "recv"]
                .into_iter()
                .for_each(|name| comm::op(black_box(name)).peer(1).bytes(64).tag(round).stop());
        }
    };
    print("self-test", time(4, chunk) / 10_000.0);
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = || arguments[1].parse().expect("a number");
    match arguments[0].as_str() {
        "regions" => regions(),
        "leaf" => print_added("leaf", 6_000, 1, leaf, time(6_000, empty)),
        "shared" => shared_library(&arguments[1]),
        "control" => control(number()),
        "memory" => memory(),
        "self-test" => self_test(),
        "start" => {
            let start = Instant::now();
            leaf(0);
            return print("first region", start.elapsed().as_nanos() as f64);
        }
        _ => {
            paths(number());
            let now = std::time::SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970");
            return print("ended", now.as_secs_f64());
        }
    }
    print("floor", floor());
}
