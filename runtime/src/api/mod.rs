//! The public names and their docs. They are the same with `profile` on and off; what they do is
//! in `backend`.

pub mod allocator;
pub mod comm;
pub mod control;
pub mod devices;
pub mod regions;
pub mod threads;
