//! One level's patches, and the copies between patches.

use crate::euler::State;
use crate::patch::{Area, CELLS, GHOSTS, Patch, Point, moved, on_line, points};
use crate::world::{Route, World};
use profiled::profiled;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

const HALF: i32 = CELLS / 2;

pub struct Level {
    /// How many patches would fit along a side of the domain.
    pub tiles: i32,
    /// The rank that holds each patch. Every rank knows this.
    pub owners: BTreeMap<Point, usize>,
    /// This rank's, in order of tile.
    pub patches: Vec<Patch>,
}

pub fn parent(tile: Point) -> Point {
    tile.map(|index| index >> 1)
}

pub fn around() -> impl Iterator<Item = Point> {
    points([-1..2, -1..2])
}

/// Cells that a patch takes from another, whose lower left corner is `offset` patches away.
pub struct Fill {
    target: Point,
    area: Area,
    offset: Point,
}

impl Fill {
    pub fn whole(target: Point) -> Self {
        Fill { target, area: [0..CELLS, 0..CELLS], offset: [0, 0] }
    }

    fn ghosts(target: Point, offset: Point) -> Self {
        let area = offset
            .map(|side| [-GHOSTS..0, 0..CELLS, CELLS..CELLS + GHOSTS][(side + 1) as usize].clone());
        Fill { target, area, offset }
    }
}

impl Level {
    /// Deals the tiles out to the ranks in runs, so that neighbours mostly share a rank.
    pub fn new(tiles: i32, wanted: &BTreeSet<Point>, world: &World) -> Self {
        let owners =
            wanted.iter().enumerate().map(|(at, &tile)| (tile, at * world.size() / wanted.len()));
        let owners: BTreeMap<Point, usize> = owners.collect();
        let own = owners.iter().filter(|(_, owner)| **owner == world.rank());
        let patches = own.map(|(&tile, _)| Patch { tile, ..Patch::default() }).collect();
        Level { tiles, owners, patches }
    }

    pub fn dx(&self) -> f64 {
        1.0 / f64::from(self.tiles * CELLS)
    }

    /// On this rank.
    pub fn cells(&self) -> usize {
        self.patches.len() * (CELLS * CELLS) as usize
    }

    pub fn neighbour(&self, tile: Point, offset: Point) -> Point {
        [0, 1].map(|axis| (tile[axis] + offset[axis]).rem_euclid(self.tiles))
    }

    fn index(&self, tile: Point) -> usize {
        self.patches
            .binary_search_by_key(&tile, |patch| patch.tile)
            .expect("this rank holds the patch")
    }

    pub fn patch(&self, tile: Point) -> &Patch {
        &self.patches[self.index(tile)]
    }

    fn patch_mut(&mut self, tile: Point) -> &mut Patch {
        let index = self.index(tile);
        &mut self.patches[index]
    }

    #[profiled]
    pub fn update_patches(&mut self, dt: f64) {
        let dt_over_dx = dt / self.dx();
        self.patches.par_iter_mut().for_each(|patch| patch.update(dt_over_dx));
    }

    /// `part` says how far this level is through the coarse level's step.
    #[profiled]
    pub fn fill_ghosts(&mut self, coarse: Option<&Level>, part: f64, world: &World) {
        let sides = |&tile| {
            around()
                .filter(|&offset| offset != [0, 0])
                .map(move |offset| Fill::ghosts(tile, offset))
        };
        let fills: Vec<Fill> = self.owners.keys().flat_map(sides).collect();
        let values = self.fetch(&fills, self, coarse, part, world);
        self.store(&fills, values);
    }

    /// The cells of each fill: copied where `same` has the patch, and interpolated where not.
    pub fn fetch(
        &self,
        fills: &[Fill],
        same: &Level,
        coarse: Option<&Level>,
        part: f64,
        world: &World,
    ) -> Vec<Vec<State>> {
        let below = || coarse.expect("the coarsest level covers the domain");
        let route = |fill: &Fill| {
            let source = self.neighbour(fill.target, fill.offset);
            let from =
                *same.owners.get(&source).unwrap_or_else(|| &below().owners[&parent(source)]);
            Route {
                from,
                to: self.owners[&fill.target],
                length: fill.area[0].len() * fill.area[1].len(),
            }
        };
        world.transfer(fills, route, |fill| {
            let source = self.neighbour(fill.target, fill.offset);
            let cells = points(fill.area.clone())
                .map(|cell| [0, 1].map(|axis| cell[axis] - fill.offset[axis] * CELLS));
            if same.owners.contains_key(&source) {
                let patch = same.patch(source);
                return cells.map(|cell| patch.new[cell]).collect();
            }
            let patch = below().patch(parent(source));
            cells
                .map(|cell| {
                    patch.interpolate(
                        [0, 1].map(|axis| cell[axis] + (source[axis] & 1) * CELLS),
                        part,
                    )
                })
                .collect()
        })
    }

    pub fn store(&mut self, fills: &[Fill], values: Vec<Vec<State>>) {
        for (fill, values) in fills.iter().zip(values).filter(|(_, values)| !values.is_empty()) {
            let patch = self.patch_mut(fill.target);
            points(fill.area.clone()).zip(values).for_each(|(cell, state)| patch.new[cell] = state);
        }
    }

    /// Replaces the cells that `fine` covers with its averages.
    #[profiled]
    pub fn average_down(&mut self, fine: &Level, world: &World) {
        let tiles: Vec<Point> = fine.owners.keys().copied().collect();
        let length = (HALF * HALF) as usize;
        let route = |tile: &Point| Route {
            from: fine.owners[tile],
            to: self.owners[&parent(*tile)],
            length,
        };
        let values = world.transfer(&tiles, route, |&tile| {
            let patch = fine.patch(tile);
            points([0..HALF, 0..HALF]).map(|cell| patch.average(cell)).collect()
        });
        let quadrant = |tile: &Point| {
            let area = tile.map(|index| (index & 1) * HALF..((index & 1) + 1) * HALF);
            Fill { target: parent(*tile), area, offset: [0, 0] }
        };
        self.store(&tiles.iter().map(quadrant).collect::<Vec<_>>(), values);
    }

    /// Corrects the cells beside `fine`, so that they lose and gain exactly what it did.
    #[profiled]
    pub fn reflux(&mut self, fine: &mut Level, world: &World) {
        let outside =
            |tile, axis, upper: i32| fine.neighbour(tile, on_line(axis, 2 * upper - 1, 0));
        let sides =
            |&tile| points([0..2, 0..2]).map(move |[axis, upper]| (tile, axis as usize, upper));
        let mut edges: Vec<(Point, usize, i32)> = fine.owners.keys().flat_map(sides).collect();
        edges.retain(|&(tile, axis, upper)| !fine.owners.contains_key(&outside(tile, axis, upper)));

        let route = |&(tile, axis, upper): &(Point, usize, i32)| {
            let to = self.owners[&parent(outside(tile, axis, upper))];
            Route { from: fine.owners[&tile], to, length: HALF as usize }
        };
        // Two fine faces make a coarse one, and a fine cell has a quarter of the volume.
        let values = world.transfer(&edges, route, |&(tile, axis, upper)| {
            let edge = &fine.patch(tile).through_edges[axis][upper as usize];
            edge.chunks(2).map(|pair| (pair[0] + pair[1]) * 0.25).collect()
        });
        for (&(tile, axis, upper), values) in
            edges.iter().zip(values).filter(|(_, values)| !values.is_empty())
        {
            let beside = outside(tile, axis, upper);
            let (patch, corner) =
                (self.patch_mut(parent(beside)), beside.map(|index| (index & 1) * HALF));
            for (along, fine_flux) in (corner[1 - axis]..).zip(values) {
                let face = on_line(axis, corner[axis] + (1 - upper) * HALF, along);
                let (cell, inwards) = (moved(face, axis, upper - 1), f64::from(2 * upper - 1));
                patch.new[cell] = patch.new[cell] + (fine_flux - patch.moved[axis][face]) * inwards;
            }
        }
        fine.patches.iter_mut().for_each(|patch| patch.through_edges = Default::default());
    }
}
