//! Stand-ins for the functions that fork. Each has the signature of the real one.

#![allow(non_camel_case_types, clippy::type_complexity)]

use super::origin::Origin;
use rayon::{BroadcastContext, FnContext, Scope, ScopeFifo};
use std::marker::PhantomData;
use std::ops::Deref;
use std::thread;

/// The function that the program calls, and one that it may be. `Name` says which that is.
pub struct Callee<Name, Called, Real, const LINE: u32>(pub Name, pub Called, pub Real);

/// It is called like the pointer in it. A bare pointer's type is not invariant, and the compiler
/// would lose the link between a closure and its bounds when it passes through a second probe.
pub struct StandIn<F>(F, PhantomData<fn(F) -> F>);

impl<F> Deref for StandIn<F> {
    type Target = F;

    #[inline(always)]
    fn deref(&self) -> &F {
        &self.0
    }
}

macro_rules! stand_ins {
    ($line:ident; $($name:ident<$($lifetime:lifetime,)? $($generic:ident),*>($($parameter:ident: $type:ty),*) -> $output:ty
        where [$($bounds:tt)*] $body:block)*) => {$(
        pub struct $name;

        impl<Same, const $line: u32> Callee<$name, Same, Same, $line> {
            #[inline(always)]
            pub fn __profiled_pick<$($lifetime,)? $($generic),*>(self) -> StandIn<fn($($type),*) -> $output> where $($bounds)* {
                StandIn(|$($parameter),*| $body, PhantomData)
            }
        }
    )*};
}

stand_ins! { LINE;
    join<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
    where [A: FnOnce() -> RA + Send, B: FnOnce() -> RB + Send, RA: Send, RB: Send] {
        Origin::wait_for(LINE, |origin| rayon::join(|| origin.run(a), || origin.run(b)))
    }
    join_context<A, B, RA, RB>(a: A, b: B) -> (RA, RB)
    where [A: FnOnce(FnContext) -> RA + Send, B: FnOnce(FnContext) -> RB + Send, RA: Send, RB: Send] {
        Origin::wait_for(LINE, |origin| rayon::join_context(|at| origin.run(|| a(at)), |at| origin.run(|| b(at))))
    }
    scope<'s, F, R>(body: F) -> R where [F: FnOnce(&Scope<'s>) -> R + Send, R: Send] {
        Origin::wait_for(LINE, |origin| rayon::scope(|jobs| origin.run(|| body(jobs))))
    }
    scope_fifo<'s, F, R>(body: F) -> R where [F: FnOnce(&ScopeFifo<'s>) -> R + Send, R: Send] {
        Origin::wait_for(LINE, |origin| rayon::scope_fifo(|jobs| origin.run(|| body(jobs))))
    }
    in_place_scope<'s, F, R>(body: F) -> R where [F: FnOnce(&Scope<'s>) -> R] {
        Origin::wait_for(LINE, |origin| rayon::in_place_scope(|jobs| origin.run(|| body(jobs))))
    }
    in_place_scope_fifo<'s, F, R>(body: F) -> R where [F: FnOnce(&ScopeFifo<'s>) -> R] {
        Origin::wait_for(LINE, |origin| rayon::in_place_scope_fifo(|jobs| origin.run(|| body(jobs))))
    }
    broadcast<F, R>(work: F) -> Vec<R> where [F: Fn(BroadcastContext<'_>) -> R + Sync, R: Send] {
        Origin::wait_for(LINE, |origin| rayon::broadcast(|at| origin.run(|| work(at))))
    }
    spawn<F>(work: F) -> () where [F: FnOnce() + Send + 'static] {
        rayon::spawn(Origin::spawning(LINE).carry(work))
    }
    spawn_fifo<F>(work: F) -> () where [F: FnOnce() + Send + 'static] {
        rayon::spawn_fifo(Origin::spawning(LINE).carry(work))
    }
    thread_spawn<F, R>(work: F) -> thread::JoinHandle<R> where [F: FnOnce() -> R + Send + 'static, R: Send + 'static] {
        thread::spawn(Origin::spawning(LINE).carry(work))
    }
    thread_scope<'env, F, R>(body: F) -> R where [F: for<'s> FnOnce(&'s thread::Scope<'s, 'env>) -> R] {
        Origin::wait_for(LINE, |origin| thread::scope(|threads| origin.run(|| body(threads))))
    }
}

/// The function to call for `$called`. A real function's type cannot be named, so it is passed as
/// a value, with any types that fit its parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! __callee {
    (@ $line:literal, $called:expr, $name:ident, $($real:tt)*) => {
        $crate::__private::fork::functions::Callee::<_, _, _, $line>(
            $crate::__private::fork::functions::$name,
            $called,
            $crate::__private::fork::$($real)*,
        )
        .__profiled_pick()
    };
    (scope, $line:literal, $called:expr) => {
        $crate::__callee!(@ $line, $crate::__callee!(@ $line, $called, scope, rayon::scope::<fn(&_), ()>),
            thread_scope, thread::scope::<$crate::__private::fork::functions::ThreadBody, ()>)
    };
    (spawn, $line:literal, $called:expr) => {
        $crate::__callee!(@ $line, $crate::__callee!(@ $line, $called, spawn, rayon::spawn::<fn()>),
            thread_spawn, thread::spawn::<fn(), ()>)
    };
    (spawn_fifo, $line:literal, $called:expr) => { $crate::__callee!(@ $line, $called, spawn_fifo, rayon::spawn_fifo::<fn()>) };
    (join, $line:literal, $called:expr) => { $crate::__callee!(@ $line, $called, join, rayon::join::<fn(), fn(), (), ()>) };
    (join_context, $line:literal, $called:expr) => {
        $crate::__callee!(@ $line, $called, join_context, rayon::join_context::<fn(_), fn(_), (), ()>)
    };
    (broadcast, $line:literal, $called:expr) => {
        $crate::__callee!(@ $line, $called, broadcast, rayon::broadcast::<$crate::__private::fork::functions::BroadcastBody, ()>)
    };
    ($scope:ident, $line:literal, $called:expr) => { $crate::__callee!(@ $line, $called, $scope, rayon::$scope::<fn(&_), ()>) };
}

pub type ThreadBody = for<'s> fn(&'s thread::Scope<'s, 'static>);
pub type BroadcastBody = fn(BroadcastContext<'_>);

/// Keeps a `match` an expression, wherever it stands.
#[doc(hidden)]
#[macro_export]
macro_rules! __same {
    ($expression:expr) => {
        $expression
    };
}
