//! An instrumenting profiler for scientific code.
//!
//! ```
//! use profiled::profiled;
//!
//! #[profiled(by = level, items = cells.len(), unit = "cells")]
//! fn advance(cells: &mut [f64], level: usize) {
//!     profiled::region!("fluxes"); // until the end of the block
//!     cells.iter_mut().for_each(|cell| *cell += level as f64);
//! }
//! # advance(&mut [0.0], 0);
//! ```
//!
//! With the `profile` feature, the call tree is printed to stderr when the program ends. There is
//! nothing to initialise. Without the feature, every item here still exists and does nothing, and
//! the program's machine code is as if it had no annotations.
//!
//! | feature | adds |
//! |---|---|
//! | `profile` | recording and the report |
//! | `lines` | samples inside regions: the hot functions and source lines, and processor time |
//! | `cuda`, `opencl` | device waits and device time |
//! | `mpi` | MPI interception and the merge over ranks |
//! | `cli` | the `profiled` command |
//!
//! The manual, in the repository's `docs` folder, covers the settings and the report.

#![cfg_attr(not(any(feature = "profile", feature = "cli")), no_std)]
#![warn(missing_docs)]

extern crate alloc;

// Each module uses only those below it. `cargo xtask test layers` takes the order from here.
#[cfg(all(test, feature = "profile"))]
mod tests;

mod api;

mod snapshot;

#[cfg_attr(feature = "profile", path = "on.rs")]
#[cfg_attr(not(feature = "profile"), path = "off.rs")]
mod backend;

#[cfg(feature = "profile")]
#[doc(hidden)]
mod future;

#[cfg(feature = "profile")]
#[doc(hidden)]
mod fork;

#[cfg(feature = "profile")]
mod communication;

#[cfg(feature = "profile")]
#[doc(hidden)]
mod process;

#[cfg(all(feature = "profile", feature = "mpi"))]
mod mpi;

#[cfg(feature = "profile")]
mod readout;

#[cfg(feature = "profile")]
mod region;

#[cfg(feature = "profile")]
mod parents;

#[cfg(feature = "profile")]
#[doc(hidden)]
mod measures;

#[cfg(feature = "profile")]
mod samples;

#[cfg(feature = "profile")]
mod timing;

#[cfg(feature = "profile")]
mod tree;

#[cfg(feature = "profile")]
#[doc(hidden)]
mod site;

#[cfg(feature = "profile")]
mod device;

#[cfg(feature = "profile")]
mod os;

#[cfg(any(feature = "profile", feature = "cli"))]
#[doc(hidden)]
pub mod report;

#[cfg(any(feature = "profile", feature = "cli"))]
#[doc(hidden)]
pub mod profile;

#[cfg(any(feature = "profile", feature = "cli"))]
#[doc(hidden)]
pub mod settings;

#[cfg(any(feature = "profile", feature = "cli"))]
#[doc(hidden)]
pub mod atomic_file;

#[cfg(feature = "profile")]
mod shared;

#[cfg(any(feature = "profile", feature = "cli"))]
mod sorting;

mod row;

mod values;

pub use api::allocator::CountingAllocator;
pub use api::comm;
pub use api::control::{Phase, meta, pause, reset, resume, save, snapshot, step};
pub use api::devices::{cuda, opencl};
pub use api::regions::{Region, profiled};
pub use api::threads::{Context, Entered, context};
pub use row::Row;
pub use snapshot::Profile;

/// What the macros expand to. None of it is public.
#[doc(hidden)]
pub mod __private {
    pub use crate::api::control::phase;
    #[cfg(not(feature = "profile"))]
    pub use crate::api::regions::REGION;
    pub use crate::api::regions::by_hand;
    pub use crate::backend::expansion::*;
    pub use crate::values::{count, label};
    #[cfg(feature = "profile")]
    pub use crate::{__callee as callee, __same as same};
    pub use profiled_macros::{placed, region, start, work};
}
