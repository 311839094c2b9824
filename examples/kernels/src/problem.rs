//! DEL_DOT_VEC_2D, from the RAJA Performance Suite: the divergence of a velocity field on a mesh
//! of quadrilaterals.

use profiled::region;
use std::f64::consts::{PI, SQRT_2};

/// From a published run of the suite, at the default size.
pub const PUBLISHED: (usize, f64) = (1_000_000, 12406.85698209424);

pub struct Problem {
    /// Nodes along a side of the real mesh, and of the arrays.
    side: usize,
    pub stride: usize,
    pub zones: Vec<u64>,
    /// x, y, u and v at each node.
    pub fields: [Vec<f64>; 4],
    pub repetitions: u32,
}

impl Problem {
    pub fn new(size: usize, repetitions: u32) -> Self {
        let side = ((size as f64).sqrt() + SQRT_2) as usize;
        let stride = side + 3;
        let field = |value: &dyn Fn(usize) -> f64| (0..stride * stride).map(value).collect();
        let velocity =
            |scale: f64| field(&|node| scale * (node as f64 + 1.1) / (node as f64 + 1.12345));
        let (x, y) = (
            field(&|node| 0.2 * (node % stride) as f64),
            field(&|node| 0.1 * (node / stride) as f64),
        );
        let zones =
            (2..=side).flat_map(|j| (2..=side).map(move |i| (i + j * stride) as u64)).collect();
        Problem { side, stride, zones, fields: [x, y, velocity(0.1), velocity(0.2)], repetitions }
    }

    pub fn nodes(&self) -> usize {
        self.stride * self.stride
    }

    #[inline(always)]
    pub fn divergence(&self, zone: usize) -> f64 {
        let of = |field: &[f64]| {
            let (f1, f2, f3, f4) = (
                field[zone + 1],
                field[zone + 1 + self.stride],
                field[zone + self.stride],
                field[zone],
            );
            (0.5 * (f1 + f2 - f3 - f4), 0.5 * (f2 + f3 - f4 - f1), f1 + f2 + f3 + f4)
        };
        let [x, y, u, v] = &self.fields;
        let ((xi, xj, _), (yi, yj, y_sum), (ui, uj, _), (vi, vj, v_sum)) =
            (of(x), of(y), of(u), of(v));
        let area = xi * yj - xj * yi + 1e-20;
        (ui * yj - uj * yi) / area + (vj * xi - vi * xj) / area + v_sum / y_sum
    }

    /// Runs each repetition in a region. A device variant only launches: the profiler sees to it
    /// that the region is charged for the kernel.
    pub fn repeat<E>(
        &self,
        variant: &str,
        mut run: impl FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
        let zones = self.zones.len();
        (0..self.repetitions).try_for_each(|_| {
            region!(
                "DEL_DOT_VEC_2D",
                by = variant,
                bytes = 16 * zones + 32 * self.side.pow(2),
                flops = 54 * zones
            );
            run()
        })
    }
}

/// The suite's: a compensated sum with uneven weights.
pub fn checksum(divergence: &[f64]) -> f64 {
    let (mut sum, mut lost) = (0.0, 0.0);
    for (node, value) in divergence.iter().enumerate() {
        let offset = if *value >= 0.0 { 1.0 } else { 0.5 };
        let term = (((node as f64 + offset) / PI).fract() + 0.5) * value.abs() - lost;
        let next = sum + term;
        (sum, lost) = (next, (next - sum) - term);
    }
    sum
}
