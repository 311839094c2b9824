//! The samples by function and by line, whatever their paths.

use super::lines::{FunctionId, Lines, Spot};
use crate::sorting::{Sorting, combine_by_key};

pub struct Hot<'a> {
    pub function: FunctionId,
    /// 0 for a whole function.
    pub line: u32,
    pub cpu_ns: f64,
    pub spots: Vec<&'a Spot>,
}

impl<'a> Hot<'a> {
    /// How far off its time may be by chance, out of `whole_ns`: about a 95% interval.
    pub fn error_ns(&self, whole_ns: f64) -> f64 {
        let samples: f64 = self.spots.iter().map(|spot| spot.samples as f64).sum();
        let rest = (1.0 - self.cpu_ns / whole_ns).max(0.0);
        1.96 * self.cpu_ns * (rest / samples.max(1.0)).sqrt()
    }

    /// Its time by some key of its spots, the largest first.
    pub fn parts<K: Ord + Clone>(&self, key: impl Fn(&'a Spot) -> Option<K>) -> Vec<(K, f64)> {
        let mut parts: Vec<(K, f64)> =
            self.spots.iter().filter_map(|spot| Some((key(spot)?, spot.cpu_ns as f64))).collect();
        combine_by_key(&mut parts, |(key, _)| key.clone(), |first, later| first.1 += later.1);
        parts.largest_first(|(_, ns)| *ns);
        parts
    }
}

impl Lines {
    /// The hottest first.
    pub fn by_function(&self) -> Vec<Hot<'_>> {
        self.hottest(|_| 0)
    }

    pub fn by_line(&self) -> Vec<Hot<'_>> {
        self.hottest(|spot| spot.line)
    }

    fn hottest(&self, line: fn(&Spot) -> u32) -> Vec<Hot<'_>> {
        let hot = |spot| Hot {
            spots: vec![spot],
            function: spot.function,
            line: line(spot),
            cpu_ns: spot.cpu_ns as f64,
        };
        let mut all: Vec<Hot> = self.spots.iter().map(hot).collect();
        combine_by_key(
            &mut all,
            |hot| (hot.function, hot.line),
            |first, later| {
                first.cpu_ns += later.cpu_ns;
                first.spots.append(&mut later.spots);
            },
        );
        all.largest_first(|hot| hot.cpu_ns);
        all
    }
}
