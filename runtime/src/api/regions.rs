use crate::backend;

/// Times each call of a function.
///
/// On an `impl`, `trait`, inline `mod` or `extern` block it applies to each function inside that
/// is not `const` or `#[inline]`; a function's own attribute wins over its block's. An `async fn`
/// is timed while it is polled.
///
/// | option | meaning |
/// |---|---|
/// | `name = "text"` | replaces the function's name |
/// | `by = level`, `by(level = l, species = s)` | one row for each value: integers, bools and strings |
/// | `items = e`, `bytes = e`, `flops = e` | the work of this call, of any integer type; gives rates |
/// | `unit = "cells"` | what the items are |
/// | `host` | the region never waits for a device |
/// | `skip` | leaves an item of a block out |
/// | `interpose = "P"` | on an `extern` block: defines each symbol, and forwards to its prefixed twin |
/// | `crate = path` | where this crate is, if it is renamed or re-exported |
///
/// Options are evaluated before the call, and not at all with `profile` off.
///
/// ```
/// # use profiled::profiled;
/// struct Patch { level: u8, cells: Vec<f64> }
///
/// #[profiled]
/// impl Patch {
///     #[profiled(by = self.level, items = self.cells.len(), unit = "cells")]
///     fn update(&mut self) {}
///
///     fn fill_ghosts(&mut self) {}
///
///     #[profiled(skip)]
///     fn len(&self) -> usize { self.cells.len() }
/// }
/// ```
pub use profiled_macros::profiled;

/// Times the rest of the block. It takes a name, then the [attribute](macro@profiled)'s options.
///
/// ```
/// for level in 0..3 {
///     profiled::region!("smooth", by = level);
/// }
/// ```
#[macro_export]
macro_rules! region {
    ($($input:tt)*) => { $crate::__private::region! { $crate, $($input)* } };
}

/// Like [`region!`], but gives a [`Region`] that ends when it is stopped or dropped.
///
/// ```
/// let reading = profiled::start!("read input");
/// let input = [1.0, 2.0];
/// reading.stop();
/// ```
#[macro_export]
macro_rules! start {
    ($($input:tt)*) => { $crate::__private::start!($crate, $($input)*) };
}

/// Adds `items`, `bytes` or `flops` to the innermost open region, for work that is not known when
/// the region begins.
///
/// ```
/// profiled::region!("solve");
/// let iterations = 12;
/// profiled::work!(items = iterations, unit = "iterations");
/// ```
#[macro_export]
macro_rules! work {
    ($($input:tt)*) => { $crate::__private::work!($crate, $($input)*) };
}

/// A region from [`start!`]. It belongs to its thread.
#[must_use = "the region ends when this is dropped"]
pub struct Region {
    _open: backend::Region,
    _auto_traits: super::threads::OfOneThread,
}

impl Region {
    /// Ends the region.
    #[inline(always)]
    pub fn stop(self) {}
}

#[doc(hidden)]
#[inline(always)]
pub fn by_hand(guard: backend::Guard) -> Region {
    Region { _open: backend::by_hand(guard), _auto_traits: core::marker::PhantomData }
}

/// What `start!` gives with `profile` off.
#[cfg(not(feature = "profile"))]
#[doc(hidden)]
pub const REGION: Region =
    Region { _open: backend::Nothing, _auto_traits: core::marker::PhantomData };

impl core::fmt::Debug for Region {
    fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
        f.write_str("Region")
    }
}

impl core::panic::UnwindSafe for Region {}
impl core::panic::RefUnwindSafe for Region {}
