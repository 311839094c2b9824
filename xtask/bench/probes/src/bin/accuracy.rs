//! Reported times against an independent clock. The argument picks the case.

use profiled::{profiled, snapshot};
use scenarios::{black_box, print};
use std::thread::sleep;
use std::time::{Duration, Instant};

const RUN: Duration = Duration::from_secs(4);

/// Each round needs the one before, so time goes with the rounds and calls cannot overlap.
#[inline(always)]
fn work(mut state: u64, rounds: u64) -> u64 {
    for _ in 0..rounds {
        state = (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    state
}

fn rounds_for(ns: f64) -> u64 {
    let million = scenarios::time(1, |_| _ = black_box(work(black_box(1), black_box(1_000_000))));
    black_box((ns * 1e6 / million).round() as u64)
}

#[profiled]
#[inline(never)]
fn first(state: u64, rounds: u64, pause: Option<&mut Duration>) -> u64 {
    if let Some(slept) = pause {
        let start = Instant::now();
        sleep(Duration::from_millis(30));
        *slept += start.elapsed();
    }
    work(state, rounds)
}

#[profiled]
#[inline(never)]
fn second(state: u64, rounds: u64) -> u64 {
    work(state, rounds)
}

fn seconds(name: &str) -> f64 {
    snapshot().get(&[name]).expect("it ran").total.as_secs_f64()
}

/// In per cent.
fn long_regions() -> f64 {
    let (rounds, mut truth) = (rounds_for(100_000.0), Duration::ZERO);
    for _ in 0..10_000 {
        let start = Instant::now();
        black_box(second(black_box(1), rounds));
        truth += start.elapsed();
    }
    100.0 * (seconds("second") / truth.as_secs_f64() - 1.0).abs()
}

/// In points of the run: functions of 80 and 160 ns, beside 80 ns of other work.
fn shares() -> f64 {
    let (rounds, start, mut state) = (rounds_for(80.0), Instant::now(), 1);
    while start.elapsed() < RUN {
        for _ in 0..10_000 {
            state = work(second(first(state, rounds, None), 2 * rounds), rounds);
        }
    }
    black_box(state);
    let run = start.elapsed().as_secs_f64();
    100.0 * (seconds("first") / run - 0.25).abs().max((seconds("second") / run - 0.5).abs())
}

/// In per cent of the long calls' time. `second` does the same short work, and has no long calls.
fn rare_long_calls() -> f64 {
    let (rounds, mut slept, mut state) = (rounds_for(20.0), Duration::ZERO, 1);
    for call in 1..=20_000_000 {
        state = second(first(state, rounds, (call % 700_001 == 0).then_some(&mut slept)), rounds);
    }
    black_box(state);
    100.0 * ((seconds("first") - seconds("second")) / slept.as_secs_f64() - 1.0).abs()
}

/// In per cent: bursts of 140 ns calls, which fill a third of each period.
fn paced(period: Duration, sleeps: bool) -> f64 {
    let (rounds, start, mut truth, mut state) =
        (rounds_for(140.0), Instant::now(), Duration::ZERO, 1);
    for due in (1..).map(|beat| period * beat).take_while(|&due| due < RUN) {
        let burst = Instant::now();
        (0..period.as_nanos() / 3 / 140).for_each(|_| state = second(state, rounds));
        truth += burst.elapsed();
        while start.elapsed() < due {
            if sleeps {
                sleep(due.saturating_sub(start.elapsed()));
            }
        }
    }
    black_box(state);
    let (row, truth) = (snapshot().get(&["second"]).expect("it ran").clone(), truth.as_secs_f64());
    print("stated", 100.0 * row.error.unwrap_or_default().as_secs_f64() / truth);
    print("signed", 100.0 * (row.total.as_secs_f64() / truth - 1.0));
    100.0 * (row.total.as_secs_f64() / truth - 1.0).abs()
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let error = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["long"] => long_regions(),
        ["shares"] => shares(),
        ["rare"] => rare_long_calls(),
        [wait, ms] => {
            paced(Duration::from_millis(ms.parse().expect("milliseconds")), wait == "sleep")
        }
        _ => panic!("expected long, shares, rare, sleep MS or spin MS"),
    };
    print("error", error);
}
