use crate::backend;
use crate::snapshot::Profile;
use core::fmt::{self, Display};

/// Begins a phase: a span of the whole process, on all threads, with a table of its own. Phases may
/// nest, overlap and repeat. It gives a [`Phase`].
///
/// ```
/// let setup = profiled::phase!("setup");
/// setup.stop();
/// profiled::phase!(format!("level {}", 2)).stop();
/// ```
#[macro_export]
macro_rules! phase {
    ($name:expr $(,)?) => {
        if $crate::__private::IS_ON {
            $crate::__private::phase(&$name)
        } else {
            $crate::__private::phase("")
        }
    };
}

/// A phase from [`phase!`]. Any thread may end it.
#[must_use = "the phase ends when this is dropped"]
pub struct Phase {
    _open: backend::Phase,
}

impl Phase {
    /// Ends the phase.
    #[inline(always)]
    pub fn stop(self) {}
}

impl fmt::Debug for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Phase")
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn phase(name: &str) -> Phase {
    Phase { _open: backend::phase(name) }
}

/// Ends one time step. The `steps` view then shows how each main path changes over the run.
#[inline(always)]
pub fn step() {
    backend::step();
}

/// Keeps a fact about the run in the profile. A later value replaces an earlier one.
#[inline(always)]
pub fn meta(key: &str, value: impl Display) {
    backend::meta(key, &value);
}

/// Stops all clocks and counts, on all threads. Returns whether recording was paused already.
#[inline(always)]
pub fn pause() -> bool {
    backend::set_paused(true)
}

/// Undoes [`pause`]. Returns whether recording was paused.
#[inline(always)]
pub fn resume() -> bool {
    backend::set_paused(false)
}

/// Forgets what has been recorded, such as a warm-up. Open regions count from here, as one call.
#[inline(always)]
pub fn reset() {
    backend::reset();
}

/// Writes the files that `PROFILED_OUTPUT` names, now. Call it before an ending that runs no code of
/// ours: `_exit`, as in the workers of Python's `multiprocessing`, or `exec`.
///
/// It changes no figure, and a later save or the end of the run replaces the files.
#[inline(always)]
pub fn save() {
    backend::save();
}

/// What this process has recorded so far, with open regions up to now. Empty with `profile` off.
///
/// ```
/// {
///     profiled::region!("solve");
/// }
/// if let Some(solve) = profiled::snapshot().get(&["solve"]) {
///     assert_eq!(solve.calls, 1);
/// }
/// ```
pub fn snapshot() -> Profile {
    let (rows, data) = backend::snapshot();
    Profile { rows, data }
}
