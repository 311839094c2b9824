//! The clocks, and which of them times a call. `timer` is what the rest of the recorder uses.

mod clock;
mod estimate;
#[cfg(test)]
mod fake;
#[cfg_attr(test, allow(dead_code))]
mod hardware;
mod hot;
mod rhythm;
#[cfg(target_os = "linux")]
mod tick_page;
mod timer;

pub use clock::{Clock, Sampling};
#[cfg(test)]
pub use fake::Fake as Machine;
#[cfg(test)]
pub use hot::TRIAL_CALLS;
pub use hot::{BLUR, Mode};
pub use timer::{OwnTimer, Progress, Published, Ticked, Timer};
