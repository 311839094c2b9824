//! Time and work by label, across call paths.

use super::outline::Outline;
use super::stats::{RankSet, Work};
use super::tree::Label;
use crate::sorting::{Sorting, combine_by_key};
use std::collections::HashMap;

/// Everything that ran under one value of a label, and not under a nested other value.
#[derive(Clone, Debug, Default)]
pub struct Group<'a> {
    pub label: &'a str,
    pub value: &'a str,
    pub calls: f64,
    /// Elapsed time, summed over ranks.
    pub wall_ns: f64,
    pub thread_ns: f64,
    /// Those that ran it.
    pub ranks: RankSet,
    /// Items by their unit, and last the work that has none.
    pub work: Vec<(Option<&'a str>, Work)>,
}

/// Sorted by label, then by value, with numbers in numeric order.
pub fn groups<'a>(outline: &Outline<'a>) -> Vec<Group<'a>> {
    let keys = outline.rows.iter().flat_map(|row| &row.key.labels);
    let mut labels: Vec<&str> = keys.map(|label| label.name.as_str()).collect();
    labels.dedup();
    combine_by_key(&mut labels, |&label| label, |_, _| {});
    labels.into_iter().flat_map(|label| groups_of(outline, label)).collect()
}

/// A row's group, and which kinds of work a row at or above it has declared for that group.
#[derive(Clone, Copy)]
struct Inherited {
    group: usize,
    declared: [bool; 3],
}

fn groups_of<'a>(outline: &Outline<'a>, label: &'a str) -> Vec<Group<'a>> {
    let (mut groups, mut by_value) = (Vec::<Group>::new(), HashMap::new());
    let mut states: Vec<Option<Inherited>> = Vec::with_capacity(outline.rows.len());
    for row in outline.rows {
        let (stats, mut state) = (&row.stats, row.key.parent.and_then(|parent| states[parent]));
        if let Some(Label { value, .. }) = row.key.labels.iter().find(|own| own.name == label) {
            let group = *by_value.entry(value).or_insert_with(|| {
                groups.push(Group { label, value, ..Group::default() });
                groups.len() - 1
            });
            if state.is_none_or(|outer| outer.group != group) {
                state.inspect(|outer| groups[outer.group].wall_ns -= stats.wall.sum_ns as f64);
                groups[group].wall_ns += stats.wall.sum_ns as f64;
                groups[group].calls += stats.for_averages().calls as f64;
                groups[group].ranks.add(stats);
                state = Some(Inherited { group, declared: [false; 3] });
            }
        }
        if let Some(Inherited { group, declared }) = &mut state {
            // The cells that a level declares are the cells that its patches declare again.
            let mut kinds = [stats.work.items, stats.work.bytes, stats.work.flops];
            for (count, declared) in kinds.iter_mut().zip(declared) {
                *count = count.filter(|_| !*declared);
                *declared |= count.is_some();
            }
            let ([items, bytes, flops], group) = (kinds, &mut groups[*group]);
            group.thread_ns += stats.self_ns as f64;
            let counted = (stats.unit.as_deref(), Work { items, ..Work::default() });
            for (unit, work) in [counted, (None, Work { items: None, bytes, flops })] {
                if work.is_declared() {
                    group.work.push((unit, work));
                }
            }
        }
        states.push(state);
    }
    for group in &mut groups {
        group.wall_ns = group.wall_ns.max(0.0);
        combine_by_key(
            &mut group.work,
            |&(unit, _)| (unit.is_none(), unit),
            |first, later| first.1.add(later.1),
        );
    }
    groups.order_by_key(|group| (group.value.parse::<i128>().ok(), group.value));
    groups
}
