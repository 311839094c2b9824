//! Gives the addresses of samples their functions and lines.

mod binary;
mod functions;
mod ownership;
mod spots;
mod symbols;

pub use symbols::Symbols;
