//! Sorting through one instance of the standard sort. An instance for each call would be a fifth
//! of this crate's build time, which every user pays.

use std::cmp::Ordering;

/// All are stable.
pub trait Sorting<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn largest_first(&mut self, size: impl Fn(&T) -> f64) {
        self.order_by(|a, b| size(b).total_cmp(&size(a)));
    }
}

impl<T> Sorting<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }
}

/// Puts items in order of key, and has `combine` fold each into the first with its key.
pub fn combine_by_key<T, K: Ord>(
    items: &mut Vec<T>,
    key: impl Fn(&T) -> K,
    combine: impl Fn(&mut T, &mut T),
) {
    items.order_by_key(&key);
    items.dedup_by(|later, first| {
        (key(later) == key(first)).then(|| combine(first, later)).is_some()
    });
}

/// The swaps that put `length` items in order.
#[inline(never)]
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let (mut sources, mut swaps): (Vec<usize>, _) = ((0..length).collect(), Vec::new());
    sources.sort_by(|&a, &b| compare(a, b));
    for start in 0..length {
        let mut at = start;
        while sources[at] != start && sources[at] != at {
            swaps.push((at, sources[at]));
            at = std::mem::replace(&mut sources[at], at);
        }
        sources[at] = at;
    }
    swaps
}

#[cfg(test)]
#[test]
fn it_agrees_with_the_standard_sort() {
    let mut random = fastrand::Rng::with_seed(0);
    for length in 0..200 {
        let mut ours: Vec<(u8, usize)> = (0..length).map(|at| (random.u8(..20), at)).collect();
        let mut standard = ours.clone();
        ours.order_by_key(|&(key, _)| key);
        standard.sort_by_key(|&(key, _)| key);
        assert_eq!(ours, standard);
    }
}
