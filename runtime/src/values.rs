//! The types that options accept. They are the same with `profile` on and off.

use alloc::{borrow::Cow, boxed::Box, rc::Rc, string::String, sync::Arc};
use core::fmt;
use core::ops::Deref;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Integer(i128),
    /// Above `i128::MAX`.
    Huge(u128),
    Bool(bool),
    Char(char),
    Text(&'a str),
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Integer(integer) => integer.fmt(f),
            Value::Huge(integer) => integer.fmt(f),
            Value::Bool(flag) => flag.fmt(f),
            Value::Char(letter) => letter.fmt(f),
            Value::Text(text) => text.fmt(f),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a label",
    label = "expected an integer, a `bool` or a string",
    note = "label by a field or a name, as in `by = patch.level` or `by(kind = kind.name())`"
)]
pub trait Label {
    fn value(&self) -> Value<'_>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot count work",
    label = "expected an integer",
    note = "cast it, as in `flops = estimate as u64`"
)]
pub trait Count {
    /// A negative count is no work.
    fn count(&self) -> u128;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Label for $integer {
            #[inline(always)]
            fn value(&self) -> Value<'_> {
                i128::try_from(*self).map_or(Value::Huge(*self as u128), Value::Integer)
            }
        }

        impl Count for $integer {
            #[inline(always)]
            fn count(&self) -> u128 {
                (*self).max(0) as u128
            }
        }

        integers!(@non_zero core::num::NonZero<$integer>);
    )*};
    (@non_zero $wrapper:ty) => {
        impl Label for $wrapper {
            #[inline(always)]
            fn value(&self) -> Value<'_> {
                i128::try_from(self.get()).map_or(Value::Huge(self.get() as u128), Value::Integer)
            }
        }

        impl Count for $wrapper {
            #[inline(always)]
            fn count(&self) -> u128 {
                self.get().count()
            }
        }
    };
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl Label for bool {
    #[inline(always)]
    fn value(&self) -> Value<'_> {
        Value::Bool(*self)
    }
}

impl Label for char {
    #[inline(always)]
    fn value(&self) -> Value<'_> {
        Value::Char(*self)
    }
}

impl Label for str {
    #[inline(always)]
    fn value(&self) -> Value<'_> {
        Value::Text(self)
    }
}

macro_rules! pointers {
    ($([$($generics:tt)*] $pointer:ty,)*) => {$(
        impl<$($generics)*> Label for $pointer {
            #[inline(always)]
            fn value(&self) -> Value<'_> {
                Deref::deref(self).value()
            }
        }
    )*};
}

pointers! {
    [T: Label + ?Sized] &T,
    [T: Label + ?Sized] &mut T,
    [T: Label + ?Sized] Box<T>,
    [T: Label + ?Sized] Rc<T>,
    [T: Label + ?Sized] Arc<T>,
    [] String,
    [] Cow<'_, str>,
}

impl<T: Count> Count for &T {
    #[inline(always)]
    fn count(&self) -> u128 {
        T::count(self)
    }
}

impl<T: Count> Count for &mut T {
    #[inline(always)]
    fn count(&self) -> u128 {
        T::count(self)
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn label<T: Label + ?Sized>(label: &T) -> Value<'_> {
    label.value()
}

#[doc(hidden)]
#[inline(always)]
pub fn count<T: Count>(count: &T) -> u128 {
    count.count()
}
