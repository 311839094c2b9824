use crate::Outcome;
use crate::problem::Problem;
use rayon::prelude::*;

pub fn sequential(problem: &Problem, name: &str) -> Outcome {
    let mut divergence = vec![0.0; problem.nodes()];
    problem.repeat(name, || {
        problem
            .zones
            .iter()
            .for_each(|&zone| divergence[zone as usize] = problem.divergence(zone as usize));
        Ok::<(), String>(())
    })?;
    Ok(divergence)
}

/// One job for each row of the mesh, so that no two write to the same place.
pub fn on_rayon(problem: &Problem, name: &str) -> Outcome {
    let (mut divergence, stride) = (vec![0.0; problem.nodes()], problem.stride);
    let rows: Vec<&[u64]> = problem.zones.chunk_by(|a, b| a + 1 == *b).collect();
    problem.repeat(name, || {
        divergence.par_chunks_mut(stride).enumerate().skip(2).zip(&rows).for_each(
            |((row, out), zones)| {
                zones.iter().for_each(|&zone| {
                    out[zone as usize - row * stride] = problem.divergence(zone as usize)
                });
            },
        );
        Ok::<(), String>(())
    })?;
    Ok(divergence)
}
