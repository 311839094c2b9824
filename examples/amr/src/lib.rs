//! The 2-D Euler equations on a periodic unit square, with block-structured mesh refinement.
//!
//! Each level halves the cell size and takes two steps for each of the level below (Berger and
//! Colella's subcycling). Refluxing and averaging down keep mass and energy exact.

mod euler;
mod level;
mod mesh;
mod patch;
mod regrid;
mod world;

pub use euler::State;
pub use mesh::{Mesh, Totals};
pub use patch::CELLS;
pub use world::World;

/// A disc of high pressure in gas at rest.
pub fn blast(x: f64, y: f64) -> State {
    let radius = (x - 0.5).hypot(y - 0.5);
    let inside = 0.5 - 0.5 * ((radius - 0.08) / 0.01).tanh();
    State::at_rest(1.0, 0.1 + 9.9 * inside)
}
