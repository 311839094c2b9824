//! Moves the fine levels to where the flow is steep.

use crate::level::{Fill, Level, around, parent};
use crate::mesh::{Mesh, REGRID_EVERY};
use crate::patch::{CELLS, INTERIOR, Patch, Point, points};
use profiled::profiled;
use rayon::prelude::*;
use std::collections::BTreeSet;

/// Cells of room around a steep cell, for the wave to move in until the next regrid.
const BUFFER: i32 = REGRID_EVERY as i32 - 1;

#[profiled]
impl Mesh<'_> {
    pub(crate) fn regrid(&mut self) {
        let finest = self.levels.len() - 1;
        let mut wanted: Vec<BTreeSet<Point>> = (0..finest).map(|level| self.tag(level)).collect();
        // Proper nesting: the level below a patch also lies under the patch's neighbours.
        for level in (2..=finest).rev() {
            let fine = &self.levels[level];
            let beside = wanted[level - 1]
                .iter()
                .flat_map(|&tile| around().map(move |offset| fine.neighbour(tile, offset)));
            let under: Vec<Point> = beside.map(parent).collect();
            wanted[level - 2].extend(under);
        }
        for (level, tiles) in (1..).zip(&wanted) {
            self.rebuild(level, tiles);
        }
    }

    /// The tiles of the next level that this level's steep cells call for.
    fn tag(&mut self, level: usize) -> BTreeSet<Point> {
        self.prepare_to_refine(level);
        let fine_tiles = self.levels[level + 1].tiles;
        let tags = self.levels[level]
            .patches
            .par_iter()
            .flat_map_iter(|patch| steep_tiles(patch, fine_tiles));
        let tags: Vec<u64> = tags.map(|[x, y]| (y * fine_tiles + x) as u64).collect();
        self.world
            .gather(&tags)
            .into_iter()
            .map(|tag| [tag as i32 % fine_tiles, tag as i32 / fine_tiles])
            .collect()
    }

    fn rebuild(&mut self, level: usize, tiles: &BTreeSet<Point>) {
        self.prepare_to_refine(level - 1);
        let (old, coarse) = (&self.levels[level], &self.levels[level - 1]);
        let mut new = Level::new(old.tiles, tiles, self.world);
        let fills: Vec<Fill> = tiles.iter().copied().map(Fill::whole).collect();
        let values = new.fetch(&fills, old, Some(coarse), 1.0, self.world);
        new.store(&fills, values);
        self.levels[level] = new;
    }

    /// Interpolation takes its slopes from `old`, so that has to be the present state.
    #[profiled(skip)]
    fn prepare_to_refine(&mut self, level: usize) {
        self.fill_ghosts(level, 1.0);
        self.levels[level].patches.iter_mut().for_each(|patch| patch.old.clone_from(&patch.new));
    }
}

fn steep_tiles(patch: &Patch, fine_tiles: i32) -> BTreeSet<Point> {
    let steep = points(INTERIOR).filter(|&cell| patch.is_steep(cell));
    let near = steep.flat_map(|cell| {
        around().map(move |offset| [0, 1].map(|axis| cell[axis] + BUFFER * offset[axis]))
    });
    let tile_of = |cell: Point| {
        [0, 1].map(|axis| {
            (2 * patch.tile[axis] + cell[axis].div_euclid(CELLS / 2)).rem_euclid(fine_tiles)
        })
    };
    near.map(tile_of).fold(BTreeSet::new(), |mut tiles, tile| {
        tiles.insert(tile);
        tiles
    })
}
