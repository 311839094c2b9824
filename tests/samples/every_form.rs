//! Every form of annotation, each on a line of its own.

use profiled::{comm, phase, profiled, region, start, work}; // annotation
use std::hint::black_box;

struct Grid(Vec<f64>);

#[profiled] // annotation
impl Grid {
    #[profiled(by(level, name = level.to_string()), items = self.0.len(), unit = "cells")] // annotation
    #[inline(never)]
    fn advance(&mut self, level: usize) {
        region!("fluxes", by = level, host); // annotation
        for cell in 1..self.0.len() {
            self.0[cell] += self.0[cell - 1] * level as f64;
        }
        let timer = start!("sort", bytes = 8 * self.0.len()); // annotation
        self.0.sort_by(f64::total_cmp);
        work!(flops = 2 * self.0.len()); // annotation
        timer.stop(); // annotation
    }

    fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}

#[profiled(by = name, items = sizes.len())] // annotation
async fn later(name: String, sizes: [u64; 9]) -> usize {
    let length = name.len() + sizes.len();
    std::future::ready(length).await
}

#[profiled] // annotation
unsafe extern "C" {
    safe fn abs(value: i32) -> i32;
}

#[profiled] // annotation
fn main() {
    let mut grid = Grid(vec![1.0; black_box(100)]);
    profiled::meta("cells", 100); // annotation
    let _phase = phase!("run"); // annotation
    for level in 0..black_box(3) {
        let _entered = profiled::context().enter(); // annotation
        let _send = comm::op("send").peer(1).bytes(8).tag(0); // annotation
        grid.advance(level);
        profiled::step(); // annotation
    }
    profiled::pause(); // annotation
    profiled::resume(); // annotation
    profiled::reset(); // annotation
    let future = later(String::new(), [0; 9]);
    println!("{} {} {}", grid.total(), size_of_val(black_box(&future)), abs(black_box(-1)));
}
