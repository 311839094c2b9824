//! What the public names do with `profile` off: nothing.

use crate::row::Row;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Display;

#[derive(Clone, Copy, Debug, Default)]
pub struct Nothing;

pub use Nothing as Context;
pub use Nothing as Data;
pub use Nothing as Entered;
pub use Nothing as Guard;
pub use Nothing as Operation;
pub use Nothing as Phase;
pub use Nothing as Region;

#[doc(hidden)]
pub mod expansion {
    pub const IS_ON: bool = false;

    /// Ends a branch that is never taken.
    #[inline(always)]
    pub fn never() -> ! {
        unreachable!()
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __carry {
        ($iterator:expr) => {
            $iterator
        };
    }
}

macro_rules! do_nothing {
    ($(fn $name:ident($($parameter:ty),*) $(-> $output:ty)?;)*) => {$(
        #[inline(always)]
        pub fn $name($(_: $parameter),*) $(-> $output)? {
            $(<$output>::default())?
        }
    )*};
}

do_nothing! {
    fn by_hand(Guard) -> Region;
    fn context() -> Context;
    fn enter_context(Context) -> Entered;
    fn phase(&str) -> Phase;
    fn step();
    fn meta(&str, &dyn Display);
    fn set_paused(bool) -> bool;
    fn reset();
    fn save();
    fn snapshot() -> (Vec<Row>, Data);
    fn report(&Data) -> String;
    fn operation(&str) -> Operation;
    fn set_peer(&mut Operation, impl TryInto<u32>);
    fn set_bytes(&mut Operation, impl crate::values::Count);
    fn set_tag(&mut Operation, impl TryInto<i32>);
    fn mark(&str);
    fn comm_time() -> core::time::Duration;
    fn reset_comm_time();
    fn allocated(usize, usize);
    fn freed(usize);
}
