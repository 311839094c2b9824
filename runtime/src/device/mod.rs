//! Makes device work count for the region that queued it. CUDA and OpenCL stand behind
//! [`queue::Queue`]; when to wait and what to charge is decided in `devices` and `markers`, for both.

#![cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]

mod callback;
#[cfg(feature = "cuda")]
pub mod cuda;
mod devices;
mod markers;
#[cfg(feature = "cuda")]
mod nvtx;
#[cfg(feature = "opencl")]
pub mod opencl;
pub mod queue;
mod spans;

pub use callback::is_a_drivers_thread;
pub use devices::Devices;
pub use markers::{Markers, Payer};
