//! The probes, with their methods for the types that we know.

use super::iterator::{Carried, carry};
use super::methods::{Forker, Forks, HasStandIn};
use super::origin::Origin;
use crate::region::Guard;
use rayon::iter::ParallelIterator;
use std::marker::PhantomData;

/// Holds the receiver of a call.
pub struct Value<T>(pub T);

impl<I: ParallelIterator> Value<I> {
    #[inline(always)]
    pub fn __profiled_iterator(self, line: u32) -> Carried<I> {
        carry(self.0, line)
    }
}

impl<T: HasStandIn> Value<T> {
    #[inline(always)]
    pub fn __profiled_forker(self, line: u32) -> Forker<T> {
        Forker(self.0, line)
    }
}

/// Holds only the receiver's type.
pub struct Type<T: ?Sized>(pub PhantomData<fn(&T)>);

impl<T: Forks> Type<T> {
    #[inline]
    pub fn __profiled_fork(self, line: u32, waits: bool) -> Fork {
        let (origin, _wait) =
            if waits { Origin::waiting(line) } else { (Origin::spawning(line), Guard::NOTHING) };
        Fork { origin, _wait }
    }
}

/// It lasts as long as the call.
pub struct Fork {
    origin: Origin,
    _wait: Guard,
}

impl Fork {
    #[inline(always)]
    pub fn origin(&self) -> Origin {
        self.origin
    }
}

/// Stands in for both a [`Fork`] and its [`Origin`].
#[derive(Clone, Copy)]
pub struct NoFork;

impl NoFork {
    #[inline(always)]
    pub fn origin(&self) -> NoFork {
        NoFork
    }

    #[inline(always)]
    pub fn carry<T>(self, argument: T) -> T {
        argument
    }

    #[inline(always)]
    pub fn job(self) -> NoFork {
        NoFork
    }
}
