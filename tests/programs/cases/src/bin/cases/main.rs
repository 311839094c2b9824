//! Small programs for the tests to run; the argument picks one.

mod endings;
mod hosts;
mod recording;
mod threads;

use std::time::Duration;

fn sleep(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

/// Defines the functions, and a table of them as `CASES`.
macro_rules! cases {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)*) => {
        $($(#[$attribute])* fn $name() $body)*
        pub const CASES: &[(&str, fn())] = &[$((stringify!($name), $name)),*];
    };
}
pub(crate) use cases;

fn main() {
    let name = std::env::args().nth(1).expect("the name of a case");
    let mut all =
        [recording::CASES, threads::CASES, endings::CASES, hosts::CASES].into_iter().flatten();
    all.find(|(known, _)| *known == name).expect("a known case").1();
}
