// MPI starts once in a process, and these tests share one.
#![cfg(not(feature = "mpi"))]

use amr::{Mesh, World, blast};
use std::assert_matches;
use std::collections::HashMap;

const END: f64 = 0.04;

fn run(size: i32, levels: usize, world: &World) -> Mesh<'_> {
    let mut mesh = Mesh::new(size, levels, blast, world);
    while mesh.time < END {
        mesh.step(END);
    }
    mesh
}

#[test]
fn mass_and_energy_are_conserved_to_round_off() {
    let world = World::start();
    let (start, end) = (Mesh::new(64, 3, blast, &world), run(64, 3, &world));
    let (before, after) = (start.totals(), end.totals());
    // The mesh has moved, and has edges between levels at which to lose mass.
    assert_ne!(start.patch_counts(), end.patch_counts());
    assert_matches!(end.patch_counts()[..], [16, 1..64, 1..256]);
    assert!((after.mass / before.mass - 1.0).abs() < 1e-13, "{before:?} {after:?}");
    assert!((after.energy / before.energy - 1.0).abs() < 1e-13, "{before:?} {after:?}");
}

#[test]
fn three_levels_agree_with_a_uniform_fine_grid() {
    let world = World::start();
    let mut fine: HashMap<[i32; 2], f64> = HashMap::new();
    for (cell, state) in run(256, 1, &world).coarse_cells() {
        *fine.entry(cell.map(|index| index / 4)).or_default() += state.density() / 16.0;
    }
    let mean_error = |mesh: Mesh| {
        let cells = mesh.coarse_cells().into_iter();
        cells.map(|(cell, state)| (state.density() - fine[&cell]).abs()).sum::<f64>()
            / fine.len() as f64
    };
    let (adaptive, coarse) = (mean_error(run(64, 3, &world)), mean_error(run(64, 1, &world)));
    assert!(adaptive < 1e-3 && adaptive < coarse / 20.0, "adaptive {adaptive}, coarse {coarse}");
}
