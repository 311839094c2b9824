use crate::backend;
use core::fmt;
use core::marker::PhantomData;
use core::panic::{RefUnwindSafe, UnwindSafe};

/// Makes a guard neither `Send` nor `Sync`, with `profile` on and off.
pub type OfOneThread = PhantomData<*const ()>;

/// The current call path, to carry to another thread.
///
/// ```
/// profiled::region!("assemble");
/// let context = profiled::context();
/// std::thread::scope(|scope| {
///     scope.spawn(|| {
///         let _entered = context.enter();
///         profiled::region!("upper half"); // stands under "assemble"
///     });
/// });
/// ```
#[inline(always)]
pub fn context() -> Context {
    Context(backend::context())
}

/// A call path, from [`context`].
#[derive(Clone, Copy)]
pub struct Context(backend::Context);

impl Context {
    /// Puts this thread on the path, in a job: its time counts for the path's innermost region.
    /// Regions that it has open off that path are suspended.
    #[inline(always)]
    pub fn enter(&self) -> Entered {
        Entered { _inside: backend::enter_context(self.0), _auto_traits: PhantomData }
    }
}

/// Puts the thread back where it was, when dropped.
#[must_use = "the thread leaves the context when this is dropped"]
pub struct Entered {
    _inside: backend::Entered,
    _auto_traits: OfOneThread,
}

/// Carries the current call path into a rayon iterator's jobs.
///
/// The attribute does this by itself, so it is for functions that have none.
///
/// ```
/// use rayon::prelude::*;
///
/// let patches = vec![1, 2, 3];
/// let cells: i32 = profiled::carry!(patches.par_iter()).map(|patch| patch * 64).sum();
/// ```
#[macro_export]
macro_rules! carry {
    ($iterator:expr $(,)?) => {
        $crate::__carry!($iterator)
    };
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Context")
    }
}

impl fmt::Debug for Entered {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Entered")
    }
}

impl UnwindSafe for Context {}
impl RefUnwindSafe for Context {}
