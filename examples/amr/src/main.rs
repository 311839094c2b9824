use amr::{CELLS, Mesh, World, blast};
use clap::Parser;
use profiled::profiled;
use std::io::{IsTerminal, stderr};

/// A blast wave on an adaptive mesh.
#[derive(Parser)]
struct Arguments {
    /// Cells along a side of the coarsest level: a multiple of 16
    #[arg(long, default_value_t = 128, value_parser = size)]
    size: i32,
    /// Steps of the coarsest level
    #[arg(long, default_value_t = 250)]
    steps: usize,
    /// Levels of refinement, with the coarsest
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=6))]
    levels: u8,
}

fn size(text: &str) -> Result<i32, String> {
    let size =
        text.trim().parse().ok().filter(|size| (CELLS..=8192).contains(size) && size % CELLS == 0);
    size.ok_or_else(|| format!("expected a multiple of {CELLS}, up to 8192"))
}

fn main() {
    let Arguments { size, steps, levels } = Arguments::parse();
    let world = World::start();
    profiled::meta("size", size);
    profiled::meta("levels", levels);

    let mut mesh = Mesh::new(size, levels.into(), blast, &world);
    let before = mesh.totals();
    evolve(&mut mesh, steps, world.rank() == 0);
    let after = mesh.totals();

    if world.rank() == 0 {
        println!("{steps} steps to t = {:.6}, with {:?} patches", mesh.time, mesh.patch_counts());
        let (mass, energy) = (after.mass / before.mass - 1.0, after.energy / before.energy - 1.0);
        println!(
            "change in mass {mass:.1e}, in energy {energy:.1e}; checksum {:016x}",
            after.checksum
        );
    }
}

#[profiled]
fn evolve(mesh: &mut Mesh, steps: usize, shows_progress: bool) {
    for step in 1..=steps {
        mesh.step(f64::INFINITY);
        profiled::step();

        // A terminal gets one line that is rewritten, and a log gets a few.
        let rewrites = stderr().is_terminal() && step < steps;
        if shows_progress && (rewrites || step % steps.div_ceil(5) == 0 || step == steps) {
            let end = if rewrites { '\r' } else { '\n' };
            eprint!(
                "step {step}/{steps}  t = {:.4}  patches {:4?}{end}",
                mesh.time,
                mesh.patch_counts()
            );
        }
    }
}
