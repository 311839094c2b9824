//! A tree with the links and orders that reading it needs.

use super::stats::{Measure, Stats};
use super::tree::{PathRow, RowId, Tree};
use crate::sorting::Sorting;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Total,
    OwnTime,
    Calls,
    FirstCall,
}

impl Order {
    /// Larger comes first.
    pub fn weight(self, stats: &Stats) -> f64 {
        match self {
            Order::Total => stats.wall.sum_ns as f64,
            Order::OwnTime => stats.self_ns as f64,
            Order::Calls => stats.calls as f64,
            Order::FirstCall => 0.0,
        }
    }
}

pub struct Outline<'a> {
    pub rows: &'a [PathRow],
    /// The children of each row, and last those of the top.
    children: Vec<Vec<RowId>>,
    /// Each row, followed by its descendants.
    pub preorder: Vec<RowId>,
    /// 0 at the top.
    pub depth: Vec<usize>,
    /// The nearest row above that has the same site.
    pub outer_call: Vec<Option<RowId>>,
}

impl<'a> Outline<'a> {
    pub fn new(rows: &'a Tree, order: Order) -> Self {
        let mut children = vec![Vec::new(); rows.len() + 1];
        let mut depth: Vec<usize> = Vec::with_capacity(rows.len());
        for (id, row) in rows.iter().enumerate() {
            children[row.key.parent.unwrap_or(rows.len())].push(id);
            depth.push(row.key.parent.map_or(0, |parent| depth[parent] + 1));
        }
        let weights: Vec<f64> = rows.iter().map(|row| order.weight(&row.stats)).collect();
        for siblings in children.iter_mut().filter(|siblings| siblings.len() > 1) {
            siblings.largest_first(|&id| weights[id]);
        }

        let (mut preorder, mut outer_call) =
            (Vec::with_capacity(rows.len()), vec![None; rows.len()]);
        let (mut innermost, mut open) = (HashMap::new(), Vec::<RowId>::new());
        let mut to_visit: Vec<RowId> = children[rows.len()].iter().rev().copied().collect();
        while let Some(id) = to_visit.pop() {
            for closed in open.drain(depth[id]..).rev() {
                innermost.insert(rows[closed].key.site, outer_call[closed]);
            }
            outer_call[id] = innermost.insert(rows[id].key.site, Some(id)).flatten();
            open.push(id);
            preorder.push(id);
            to_visit.extend(children[id].iter().rev());
        }
        Outline { rows, children, preorder, depth, outer_call }
    }

    pub fn children(&self, parent: Option<RowId>) -> &[RowId] {
        &self.children[parent.unwrap_or(self.rows.len())]
    }

    /// Each row's place in `preorder`.
    pub fn places(&self) -> Vec<usize> {
        let mut places = vec![0; self.rows.len()];
        self.preorder.iter().enumerate().for_each(|(place, &row)| places[row] = place);
        places
    }

    /// For each row, the sum of `value` over it and its descendants.
    pub fn inclusive(&self, value: impl Fn(&Stats) -> f64) -> Vec<f64> {
        let mut sums: Vec<f64> = self.rows.iter().map(|row| value(&row.stats)).collect();
        for (id, row) in self.rows.iter().enumerate().rev() {
            if let Some(parent) = row.key.parent {
                sums[parent] += sums[id];
            }
        }
        sums
    }

    /// The time that each row's work took: its elapsed time, less that of nested calls of the
    /// same site, which declare work of their own. Device time counts where it is the longer.
    pub fn working_ns(&self) -> Vec<f64> {
        let elapsed = |stats: &Stats| {
            stats.wall.mean_ns().max(stats.mean(Measure::DeviceTime).unwrap_or(0.0))
        };
        let mut times: Vec<f64> = self.rows.iter().map(|row| elapsed(&row.stats)).collect();
        for (row, outer) in self.rows.iter().zip(&self.outer_call) {
            if let Some(outer) = *outer {
                let ranks = |row: &PathRow| f64::from(row.stats.wall.ranks.max(1));
                let nested = elapsed(&row.stats) * ranks(row) / ranks(&self.rows[outer]);
                times[outer] = (times[outer] - nested).max(0.0);
            }
        }
        times
    }
}
