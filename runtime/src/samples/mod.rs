//! Samples: where each thread is at moments of its processor time, under which open path.
//!
//! The [`Sampler`] keeps them as stacks of addresses, and [`Symbols`] names those for a profile.

#[cfg_attr(
    not(all(
        feature = "lines",
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "absent.rs"
)]
mod linux;
mod taken;

pub use linux::{Sampler, Symbols};
pub use taken::{Place, Placed, Row, Taken};
