//! The samples by function and by line, whatever their paths.

use super::lines::{FunctionId, Lines, Spot};
use crate::sorting::{Sorting, combine_by_key};

pub struct Hot<'a> {
    pub function: FunctionId,
    /// 0 for a whole function.
    pub line: u32,
    pub cpu_ns: f64,
    /// How far off its share may be by chance, as a time: about a 95% interval.
    pub error_ns: f64,
    pub spots: Vec<&'a Spot>,
}

impl<'a> Hot<'a> {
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
            error_ns: 0.0,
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
        // Samples weigh more or less, so the variance of a sum of them is that of their squares.
        let squares = |spot: &Spot| (spot.cpu_ns as f64).powi(2) / spot.samples.max(1) as f64;
        let (whole_ns, all_squares) =
            (self.cpu_ns().max(1.0), self.spots.iter().map(squares).sum::<f64>());
        for hot in &mut all {
            let (share, own) =
                (hot.cpu_ns / whole_ns, hot.spots.iter().copied().map(squares).sum::<f64>());
            let variance =
                (1.0 - share).powi(2) * own + share.powi(2) * (all_squares - own).max(0.0);
            hot.error_ns = 1.96 * variance.sqrt();
        }
        all.largest_first(|hot| hot.cpu_ns);
        all
    }
}
