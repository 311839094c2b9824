//! Where the C library cannot switch stacks, only a panic of the work is survived.

pub struct Rescue;

impl Rescue {
    pub const IS_POSSIBLE: bool = false;

    pub const fn new() -> Self {
        Rescue
    }

    pub fn attempt<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
    }

    #[cfg(unix)]
    pub fn forget(&self) {}

    #[cfg(unix)]
    pub fn abandon_if_here(&self) {}
}
