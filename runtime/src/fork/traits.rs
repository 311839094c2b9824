//! What a rewritten body imports: the ways to make a probe, and its methods for all other types.

use super::functions::Callee;
use super::probes::{NoFork, Type, Value};
use std::marker::PhantomData;

pub trait __ProfiledValue: Sized {
    #[inline(always)]
    fn __profiled_value(self) -> Value<Self> {
        Value(self)
    }
}

impl<T> __ProfiledValue for T {}

/// A reference is borrowed again, and any other variable is borrowed, so nothing is moved.
pub trait __ProfiledReference: Sized {
    #[inline(always)]
    fn __profiled_reference(self) -> Value<Self> {
        Value(self)
    }
}

impl<T: ?Sized> __ProfiledReference for &T {}
impl<T: ?Sized> __ProfiledReference for &mut T {}

pub trait __ProfiledType {
    #[inline(always)]
    fn __profiled_type(&self) -> Type<Self> {
        Type(PhantomData)
    }
}

impl<T: ?Sized> __ProfiledType for T {}

pub trait __ProfiledOtherValue<T> {
    fn __profiled_iterator(self, line: u32) -> T;
    fn __profiled_forker(self, line: u32) -> T;
}

impl<T> __ProfiledOtherValue<T> for Value<T> {
    #[inline(always)]
    fn __profiled_iterator(self, _: u32) -> T {
        self.0
    }

    #[inline(always)]
    fn __profiled_forker(self, _: u32) -> T {
        self.0
    }
}

pub trait __ProfiledOtherType: Sized {
    #[inline(always)]
    fn __profiled_fork(self, _line: u32, _waits: bool) -> NoFork {
        NoFork
    }
}

impl<T: ?Sized> __ProfiledOtherType for Type<T> {}

pub trait __ProfiledOtherCallee<Called> {
    fn __profiled_pick(self) -> Called;
}

impl<Name, Called, Real, const LINE: u32> __ProfiledOtherCallee<Called>
    for Callee<Name, Called, Real, LINE>
{
    #[inline(always)]
    fn __profiled_pick(self) -> Called {
        self.1
    }
}
