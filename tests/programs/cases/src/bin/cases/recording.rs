use crate::{cases, sleep};
use profiled::{comm, phase, profiled, region, start, work};
use std::hint::black_box;

#[profiled]
fn leaf() {}

#[profiled]
fn ping(depth: u32) {
    if depth > 0 { pong(depth - 1) } else { sleep(100) }
}

#[profiled]
fn pong(depth: u32) {
    ping(depth);
}

#[profiled(items = 1)]
fn descend(depth: u32) {
    if depth > 1 { descend(black_box(depth - 1)) } else { sleep(50) }
}

#[profiled(by = level, items = 100 << level, bytes = 8_u8, flops = -1_i64, unit = "cells")]
fn advance(level: usize) {
    sleep(5);
    if level < 2 {
        (0..2).for_each(|_| advance(level + 1));
    }
}

#[profiled]
fn solve() {
    work!(items = 7, unit = "iterations");
    leaf();
}

cases! {
    fn nothing() {}

    fn levels() {
        profiled::meta("mesh", "64 × 64");
        region!("evolve");
        let setup = phase!("setup");
        solve();
        setup.stop();
        for _ in 0..3 {
            advance(0);
            profiled::step();
        }
        black_box(library::library_solve(5));
    }

    fn labels() {
        let owned = String::from("ion");
        for (species, charged) in [("ion", true), (owned.as_str(), true), ("a neutral with a long name", false)] {
            region!("push", by(species, charged, sign = -1_i8));
        }
        region!("wide", by(value = u128::MAX));
    }

    fn mutual_recursion() {
        ping(10);
    }

    fn deep_recursion() {
        std::thread::Builder::new().name("deep".into()).stack_size(1 << 28).spawn(|| descend(100_000)).unwrap().join().unwrap();
    }

    fn many_labels() {
        region!("all");
        for id in 0..1_000_000 {
            region!("patch", by = id);
            leaf();
        }
    }

    fn many_paths() {
        for (outer, inner) in (0..800).flat_map(|outer| (0..800).map(move |inner| (outer, inner))) {
            region!("outer", by = outer);
            region!("inner", by = inner);
        }
    }

    fn scattered_paths() {
        #[profiled(items = 1)]
        fn left(depth: u32, route: u64) {
            (depth > 0).then(|| [left, right][route as usize & 1](depth - 1, route >> 1));
        }
        #[profiled(items = 1)]
        fn right(depth: u32, route: u64) {
            (depth > 0).then(|| [left, right][route as usize & 1](depth - 1, route >> 1));
        }
        let routes = |thread: u64| (0..10_000_u64).map(move |call| (8 * call + thread).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20);
        let threads = [0, 1, 2, 3, 4, 5, 6, 7].map(|thread| std::thread::spawn(move || routes(thread).for_each(|route| left(29, route))));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        region!("late");
        sleep(20);
    }

    fn even_timeline() {
        (0..2_000_000).for_each(|_| leaf());
        region!("end");
    }

    fn panics_and_goes_on() {
        caught_panic();
        std::process::exit(3);
    }

    fn steps_often() {
        (0..200_000).for_each(|_| profiled::step());
    }

    fn hot() {
        region!("all");
        (0..3_000_000).for_each(|_| leaf());
    }

    fn out_of_order() {
        let (first, second) = (start!("first"), start!("second"));
        first.stop();
        sleep(20);
        second.stop();
        leaf();
    }

    fn overwritten() {
        let mut timer = start!("read");
        for _ in 0..3 {
            black_box(&timer);
            timer = start!("compute", items = 2);
            leaf();
        }
        drop(timer);
        leaf();
    }

    fn overwritten_and_left_open() {
        region!("outer");
        let mut timer = start!("read");
        black_box(&timer);
        timer = start!("compute");
        black_box(&timer);
        sleep(20);
        std::process::exit(0);
    }

    #[allow(clippy::forget_non_drop)]
    fn forgotten() {
        for _ in 0..2_000 {
            {
                region!("block");
                std::mem::forget(start!("lost"));
            }
            let by_hand = start!("by hand");
            std::mem::forget(start!("lost"));
            by_hand.stop();
            leaf();
        }
    }

    /// The sleep leaves time for saves.
    #[allow(clippy::forget_non_drop)]
    fn forgotten_and_watched() {
        let outer = start!("outer");
        std::mem::forget(start!("lost"));
        outer.stop();
        std::thread::sleep(std::time::Duration::from_millis(100));
        if std::env::args().nth(2).is_some() {
            println!("{}", profiled::snapshot());
        }
        leaf();
    }

    fn caught_panic() {
        region!("outer");
        _ = std::panic::catch_unwind(|| {
            region!("failing");
            panic!("expected");
        });
        leaf();
    }

    fn control() {
        region!("outer");
        (0..5).for_each(|_| advance(2));
        profiled::reset();
        leaf();
        let states = [profiled::pause(), profiled::pause()];
        leaf();
        sleep(2_000);
        println!("{states:?} {:?}", [profiled::resume(), profiled::resume()]);
        sleep(20);
        let profile = profiled::snapshot();
        let (outer, leaf) = (profile.get(&["outer"]).unwrap(), profile.get(&["outer", "leaf"]).unwrap());
        assert!(outer.total.as_millis() >= 19 && profile.get(&["leaf"]).is_none() && profile.to_string().contains("└─ leaf"));
        println!("{} {} {}", outer.calls, leaf.calls, profile.iter().count());
    }

    fn hostile_names() {
        let long = "\"quoted\", <script>alert(1)</script>; 東京\nline\u{1b}[31m | `x` ".repeat(10);
        profiled::meta("</script><!--", "<img src=x onerror=alert(1)>");
        let _phase = phase!("<b>phase</b>");
        region!("=SUM(A1)", items = 1, unit = "@unit");
        {
            region!("</script><img src=x onerror=alert(2)> 7", by = long);
            sleep(2);
        }
        region!("# 東京");
        sleep(2);
        profiled::step();
    }

    fn operations() {
        region!("exchange");
        for _ in 0..3 {
            let _send = comm::op("send").peer(1).bytes(100_usize).tag(7);
            let _inner = comm::op("wire");
            sleep(10);
        }
        comm::op("Recv").peer(1).bytes(40).stop();
        comm::mark("exchanged");
        println!("{}", comm::total_time().as_secs_f64());
        comm::reset_total_time();
        println!("{}", comm::total_time().as_secs_f64());
    }

    fn overlapping_operations() {
        let send = |peer: u32| comm::op("send").peer(peer).bytes(100 * peer);
        let mut sends = [1, 2, 3].map(send);
        drop(sends);
        sends = [1, 2, 3].map(send);
        sends.reverse();
        drop(sends);
        let _wrapper = send(4);
        send(4).stop();
    }

    fn long_timeline() {
        region!("all");
        for call in 0..700_000 {
            region!("short", by(part = call % 100));
            if call % 100_000 == 0 {
                region!("long");
                sleep(2);
            }
        }
    }

    fn in_destructors() {
        struct Noisy;
        impl Drop for Noisy {
            fn drop(&mut self) {
                leaf();
            }
        }
        thread_local!(static NOISY: Noisy = const { Noisy });
        extern "C" fn set_before_any_region() {
            leaf();
            println!("{}", profiled::snapshot().is_empty());
        }
        // SAFETY: the handler does not unwind.
        unsafe { libc::atexit(set_before_any_region) };
        NOISY.with(|_| {});
        for enters_first in [false, true] {
            let thread = std::thread::Builder::new().name("short".into());
            thread.spawn(move || NOISY.with(|_| enters_first.then(leaf))).unwrap().join().unwrap();
        }
    }
}
