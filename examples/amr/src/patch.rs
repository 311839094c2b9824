//! A square block of cells, and the MUSCL-Hancock update on it.

use crate::euler::{State, riemann, slope};
use profiled::{profiled, region};
use std::ops::{Index, IndexMut, Range};

/// Along each side of a patch.
pub const CELLS: i32 = 16;
pub const GHOSTS: i32 = 2;
const STRIDE: i32 = CELLS + 2 * GHOSTS;

/// A cell of a patch, from its lower left corner; or a patch's place on its level.
pub type Point = [i32; 2];
pub type Area = [Range<i32>; 2];

pub const INTERIOR: Area = [0..CELLS, 0..CELLS];

pub fn points([xs, ys]: Area) -> impl Iterator<Item = Point> {
    ys.flat_map(move |y| xs.clone().map(move |x| [x, y]))
}

pub fn moved(mut point: Point, axis: usize, by: i32) -> Point {
    point[axis] += by;
    point
}

/// The point that is `across` along `axis`, and `along` in the other direction.
pub fn on_line(axis: usize, across: i32, along: i32) -> Point {
    if axis == 0 { [across, along] } else { [along, across] }
}

/// A value for each cell, ghost cells too.
#[derive(Clone)]
pub struct Field(Box<[State; (STRIDE * STRIDE) as usize]>);

impl Default for Field {
    fn default() -> Self {
        Field(Box::new([State::default(); (STRIDE * STRIDE) as usize]))
    }
}

impl Index<Point> for Field {
    type Output = State;

    fn index(&self, [x, y]: Point) -> &State {
        &self.0[((y + GHOSTS) * STRIDE + x + GHOSTS) as usize]
    }
}

impl IndexMut<Point> for Field {
    fn index_mut(&mut self, [x, y]: Point) -> &mut State {
        &mut self.0[((y + GHOSTS) * STRIDE + x + GHOSTS) as usize]
    }
}

impl Field {
    fn slopes(&self, cell: Point) -> [State; 2] {
        [0, 1]
            .map(|axis| slope(self[moved(cell, axis, -1)], self[cell], self[moved(cell, axis, 1)]))
    }
}

#[derive(Default)]
pub struct Patch {
    pub tile: Point,
    pub new: Field,
    /// The state before the latest step, with its ghost cells.
    pub old: Field,
    /// What the latest step moved through each cell's lower face, by axis, over the cell's volume.
    pub moved: [Field; 2],
    /// The same for the lower and upper edge of the patch, summed over the steps since a reflux.
    pub through_edges: [[[State; CELLS as usize]; 2]; 2],
}

impl Patch {
    #[profiled(items = CELLS * CELLS, unit = "cells")]
    pub fn update(&mut self, dt_over_dx: f64) {
        self.old.0.copy_from_slice(&*self.new.0);
        let faces = self.reconstruct(dt_over_dx);
        self.find_fluxes(&faces, dt_over_dx);

        region!("apply fluxes");
        for cell in points(INTERIOR) {
            let net = |axis: usize| self.moved[axis][cell] - self.moved[axis][moved(cell, axis, 1)];
            self.new[cell] = self.old[cell] + (net(0) + net(1));
        }
        for (axis, edges) in self.through_edges.iter_mut().enumerate() {
            for (edge, across) in edges.iter_mut().zip([0, CELLS]) {
                for (sum, along) in edge.iter_mut().zip(0..) {
                    *sum = *sum + self.moved[axis][on_line(axis, across, along)];
                }
            }
        }
    }

    /// The states at each cell's lower and upper faces, by axis, half a step on.
    #[profiled]
    fn reconstruct(&self, dt_over_dx: f64) -> [[Field; 2]; 2] {
        let mut faces: [[Field; 2]; 2] = Default::default();
        for cell in points([-1..CELLS + 1, -1..CELLS + 1]) {
            let (centre, slopes) = (self.old[cell], self.old.slopes(cell));
            let ends = slopes.map(|slope| [centre - slope * 0.5, centre + slope * 0.5]);
            let net = |axis: usize| ends[axis][0].flux(axis) - ends[axis][1].flux(axis);
            let change = (net(0) + net(1)) * (0.5 * dt_over_dx);
            let ends = ends.map(|pair| pair.map(|end| end + change));
            let is_safe = ends.as_flattened().iter().all(|end| end.is_physical());
            for (field, end) in faces.as_flattened_mut().iter_mut().zip(ends.as_flattened()) {
                field[cell] = if is_safe { *end } else { centre };
            }
        }
        faces
    }

    #[profiled]
    fn find_fluxes(&mut self, faces: &[[Field; 2]; 2], dt_over_dx: f64) {
        for (axis, [lower, upper]) in faces.iter().enumerate() {
            let [nx, ny] = moved([CELLS, CELLS], axis, 1);
            for face in points([0..nx, 0..ny]) {
                self.moved[axis][face] =
                    riemann(upper[moved(face, axis, -1)], lower[face], axis) * dt_over_dx;
            }
        }
    }

    /// A cell of the next level, `part` of the way through the latest step. Four of them average
    /// to the cell that they lie in.
    pub fn interpolate(&self, fine: Point, part: f64) -> State {
        let cell = fine.map(|index| index >> 1);
        let centre = self.old[cell] * (1.0 - part) + self.new[cell] * part;
        let [sx, sy] = self.old.slopes(cell);
        let quarter = |[x, y]: Point| {
            centre + sx * (f64::from(x & 1) / 2.0 - 0.25) + sy * (f64::from(y & 1) / 2.0 - 0.25)
        };
        if points([0..2, 0..2]).all(|corner| quarter(corner).is_physical()) {
            quarter(fine)
        } else {
            centre
        }
    }

    /// The mean of the four cells that make a cell of the level below.
    pub fn average(&self, [x, y]: Point) -> State {
        let four = points([2 * x..2 * x + 2, 2 * y..2 * y + 2]).map(|cell| self.new[cell]);
        four.fold(State::default(), |sum, state| sum + state) * 0.25
    }

    /// Whether density or pressure jumps at a cell.
    pub fn is_steep(&self, cell: Point) -> bool {
        let jumps = |a: f64, b: f64| (a - b).abs() > 0.08 * (a + b);
        [0, 1].into_iter().any(|axis| {
            let (below, above) = (self.new[moved(cell, axis, -1)], self.new[moved(cell, axis, 1)]);
            jumps(below.density(), above.density()) || jumps(below.pressure(), above.pressure())
        })
    }
}
