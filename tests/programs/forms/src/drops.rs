//! Prints when things are dropped and where callers are, with the attribute and without.
//! It is built in two editions, whose rules for a tail's temporaries differ.

use std::future::Future;
use std::panic::Location;
use std::task::{Context, Poll, Waker};

pub struct Loud(&'static str);

impl Drop for Loud {
    fn drop(&mut self) {
        print!("{} ", self.0);
    }
}

impl Loud {
    fn length(&self) -> usize {
        self.0.len()
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

macro_rules! functions {
    ($module:ident $(#[$attribute:meta])?) => {
        $(#[$attribute])?
        mod $module {
            use super::*;

            pub struct Owner(pub Loud);

            #[track_caller]
            pub fn caller() -> u32 {
                Location::caller().line()
            }

            pub fn plain(_a: Loud, _: Loud, (_c, _): (Loud, Loud), e: Loud) -> usize {
                let _local = Loud("local");
                Loud("tail").length() + e.length()
            }

            pub async fn later(_a: Loud, _: Loud, (_c, _): (Loud, Loud), mut e: Loud) -> usize {
                let _local = Loud("local");
                e = Loud(e.0);
                Loud("tail").length() + e.length()
            }

            impl Owner {
                pub async fn consume(self, _b: Loud) {
                    let _local = Loud("local");
                }
            }
        }
    };
}

functions!(bare);
functions!(annotated #[profiled::profiled]);

macro_rules! run {
    ($module:ident) => {
        print!("{} ", $module::caller() == line!());
        $module::plain(Loud("a"), Loud("b"), (Loud("c"), Loud("d")), Loud("e"));
        block_on($module::later(Loud("a"), Loud("b"), (Loud("c"), Loud("d")), Loud("e")));
        drop($module::later(Loud("a"), Loud("b"), (Loud("c"), Loud("d")), Loud("e")));
        let owner = $module::Owner(Loud("self"));
        owner.0.length();
        block_on(owner.consume(Loud("b")));
        println!();
    };
}

pub fn print() {
    run!(bare);
    run!(annotated);
}
