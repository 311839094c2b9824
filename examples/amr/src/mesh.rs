//! The hierarchy of levels, and its time step.

use crate::euler::State;
use crate::level::Level;
use crate::patch::{CELLS, INTERIOR, Patch, points};
use crate::world::World;
use profiled::profiled;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const CFL: f64 = 0.35;
pub const REGRID_EVERY: usize = 4;

pub struct Mesh<'a> {
    pub(crate) levels: Vec<Level>,
    pub(crate) world: &'a World,
    pub time: f64,
    pub steps: usize,
}

#[derive(Debug)]
pub struct Totals {
    pub mass: f64,
    pub energy: f64,
    /// Of every bit of every cell.
    pub checksum: u64,
}

impl<'a> Mesh<'a> {
    /// `size` is the number of cells along a side of the coarsest level.
    #[profiled]
    pub fn new(size: i32, levels: usize, initial: fn(f64, f64) -> State, world: &'a World) -> Self {
        let tiles = size / CELLS;
        let mut mesh = Mesh { levels: Vec::new(), world, time: 0.0, steps: 0 };
        mesh.levels.push(Level::new(tiles, &points([0..tiles, 0..tiles]).collect(), world));
        mesh.levels
            .extend((1..levels).map(|level| Level::new(tiles << level, &BTreeSet::new(), world)));
        // Each pass finds one more level.
        for pass in 0..levels {
            if pass > 0 {
                mesh.regrid();
            }
            mesh.levels.iter_mut().for_each(|level| set_initial_state(level, initial));
        }
        for level in (1..levels).rev() {
            let (coarse, fine) = mesh.levels.split_at_mut(level);
            coarse[level - 1].average_down(&fine[0], world);
        }
        mesh
    }

    /// Takes one step of the coarsest level, but not past `end`.
    #[profiled]
    pub fn step(&mut self, end: f64) {
        if self.steps > 0 && self.steps.is_multiple_of(REGRID_EVERY) {
            self.regrid();
        }
        let dt = self.stable_dt().min(end - self.time);
        self.advance(0, dt, 0.0);
        self.time += dt;
        self.steps += 1;
    }

    #[profiled(name = "advance", by = level, items = self.levels[level].cells(), unit = "cells")]
    fn advance(&mut self, level: usize, dt: f64, part: f64) {
        self.fill_ghosts(level, part);
        self.levels[level].update_patches(dt);
        if self.levels.get(level + 1).is_some_and(|fine| !fine.owners.is_empty()) {
            self.advance(level + 1, dt / 2.0, 0.0);
            self.advance(level + 1, dt / 2.0, 0.5);
            let (coarse, fine) = self.levels.split_at_mut(level + 1);
            coarse[level].reflux(&mut fine[0], self.world);
            coarse[level].average_down(&fine[0], self.world);
        }
    }

    pub(crate) fn fill_ghosts(&mut self, level: usize, part: f64) {
        let (coarser, rest) = self.levels.split_at_mut(level);
        rest[0].fill_ghosts(coarser.last(), part, self.world);
    }

    #[profiled]
    fn stable_dt(&self) -> f64 {
        let fastest_in = |patch: &Patch| {
            points(INTERIOR).map(|cell| patch.new[cell].signal_speed()).fold(0.0, f64::max)
        };
        let patches = self.levels.par_iter().flat_map(|level| &level.patches);
        CFL * self.levels[0].dx() / self.world.max(patches.map(fastest_in).reduce(|| 0.0, f64::max))
    }

    pub fn patch_counts(&self) -> Vec<usize> {
        self.levels.iter().map(|level| level.owners.len()).collect()
    }

    /// The coarsest level, patch by patch. It holds the averages of the finer ones.
    pub fn coarse_cells(&self) -> Vec<([i32; 2], State)> {
        let level = &self.levels[0];
        let own = level
            .patches
            .iter()
            .flat_map(|patch| points(INTERIOR).flat_map(|cell| patch.new[cell].0));
        let values = self.world.gather(&own.map(f64::to_bits).collect::<Vec<_>>());
        let states =
            values.as_chunks().0.iter().map(|bits: &[u64; 4]| State(bits.map(f64::from_bits)));
        let cells = level
            .owners
            .keys()
            .flat_map(|tile| points(tile.map(|index| index * CELLS..(index + 1) * CELLS)));
        cells.zip(states).collect()
    }

    /// They are summed in one order, whatever the number of ranks and threads.
    #[profiled]
    pub fn totals(&self) -> Totals {
        let sum =
            self.coarse_cells().into_iter().fold(State::default(), |sum, (_, state)| sum + state);
        let sum = sum * self.levels[0].dx().powi(2);
        let hash = |patch: &Patch| {
            let mut hasher = DefaultHasher::new();
            points(INTERIOR).for_each(|cell| {
                (patch.tile, patch.new[cell].0.map(f64::to_bits)).hash(&mut hasher)
            });
            hasher.finish()
        };
        let hashes: Vec<u64> =
            self.levels.iter().flat_map(|level| &level.patches).map(hash).collect();
        let checksum = self.world.gather(&hashes).into_iter().fold(0, u64::wrapping_add);
        Totals { mass: sum.density(), energy: sum.energy(), checksum }
    }
}

fn set_initial_state(level: &mut Level, initial: fn(f64, f64) -> State) {
    let dx = level.dx();
    for patch in &mut level.patches {
        for cell in points(INTERIOR) {
            let [x, y] =
                [0, 1].map(|axis| (f64::from(patch.tile[axis] * CELLS + cell[axis]) + 0.5) * dx);
            patch.new[cell] = initial(x, y);
        }
    }
}
