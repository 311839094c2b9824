//! Chooses the functions that are worth a region, with no run to go by.
//!
//! A function is worth one if it is called seldom, or if each call does much. Both are estimated
//! from a call graph that goes by names: a loop multiplies the work of what is in it, and likewise
//! how often that is called.

use super::functions::Function;
use super::work::{Call, ROUNDS, Receiver};
use rustc_hash::FxHashMap;

/// Up to this many calls in a run is seldom: two loops around it, of unknown length.
const SELDOM: f64 = ROUNDS * ROUNDS;
const OFTEN: f64 = 2.0 * SELDOM;
/// The operations in a call that make a function worth a region if it is called seldom…
const SOME_WORK: f64 = 100.0;
/// …and however often it is called.
const MUCH_WORK: f64 = 3_000.0;

/// Whether to take each, in order.
pub fn choose(functions: &[&Function]) -> Vec<bool> {
    let graph = Graph::new(functions);
    let (calls, mut work) = (graph.calls_in_a_run(), vec![None; graph.groups.len()]);
    let is_in_a_hot_recursion = graph.hot_recursions(&calls);
    let is_worth = |(id, function): (usize, &&Function)| {
        let (work, is_seldom) = (graph.work_of(id, &mut work), calls[id] <= SELDOM);
        let is_coarse =
            work >= MUCH_WORK || (is_seldom && (function.is_a_step || work >= SOME_WORK));
        // Only its own attribute can place the jobs of a function that forks.
        function.is_entry
            || function.forks
            || (is_coarse && !function.is_inline && !is_in_a_hot_recursion[id])
    };
    functions.iter().enumerate().map(is_worth).collect()
}

/// The functions that a call may mean have the same one.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Free(&'a str),
    AnyMethod(&'a str),
    MethodOf(&'a str, &'a str),
}

struct Graph<'a> {
    functions: &'a [&'a Function],
    /// The functions with each key.
    groups: Vec<Vec<usize>>,
    /// For each function, its calls and the groups that they go to.
    edges: Vec<Vec<(&'a Call, usize)>>,
}

impl<'a> Graph<'a> {
    fn new(functions: &'a [&'a Function]) -> Self {
        let (mut ids, mut groups) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
        for (id, Function { name, owners, .. }) in functions.iter().copied().enumerate() {
            let general = if owners.is_empty() { Key::Free(name) } else { Key::AnyMethod(name) };
            for key in owners.iter().map(|owner| Key::MethodOf(owner, name)).chain([general]) {
                let group = *ids.entry(key).or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].extend(functions[id].has_body.then_some(id));
            }
        }
        let resolve = |caller: &'a Function, call: &'a Call| {
            let of = |owner: &'a str| ids.get(&Key::MethodOf(owner, &call.name));
            let any = || ids.get(&Key::AnyMethod(&call.name));
            let group = match &call.receiver {
                Receiver::None => ids.get(&Key::Free(&call.name)),
                Receiver::Own => caller.owners.first().and_then(|owner| of(owner)).or_else(any),
                // A short name is a type's parameter.
                Receiver::Named(owner) => of(owner).or_else(|| any().filter(|_| owner.len() < 3)),
                Receiver::Unknown => any(),
            };
            Some((call, *group?))
        };
        let edges_of = |&caller: &&'a Function| {
            caller.work.calls.iter().filter_map(|call| resolve(caller, call)).collect()
        };
        let edges = functions.iter().map(edges_of).collect();
        Graph { functions, groups, edges }
    }

    /// For each function, by its most frequent chain of callers, and no more than `OFTEN`.
    fn calls_in_a_run(&self) -> Vec<f64> {
        let mut is_called = vec![false; self.groups.len()];
        self.edges.iter().flatten().for_each(|&(_, group)| is_called[group] = true);
        // What implements a trait and is never named is an operator, an iterator or a callback.
        let mut calls: Vec<f64> =
            self.functions.iter().map(|each| if each.implements { OFTEN } else { 1.0 }).collect();
        let called = self.groups.iter().zip(is_called).filter(|(_, is_called)| *is_called);
        called.flat_map(|(group, _)| group).for_each(|&id| calls[id] = 1.0);

        let mut changed: Vec<usize> = (0..calls.len()).collect();
        while let Some(caller) = changed.pop() {
            for &(call, group) in &self.edges[caller] {
                // `item.update()` in an `update` is seldom recursion.
                let is_a_namesake = |id| id == caller && matches!(call.receiver, Receiver::Unknown);
                let is_recursion = self.groups[group] == [caller] && !is_a_namesake(caller);
                let rounds = call.times.most * if is_recursion { ROUNDS } else { 1.0 };
                let count = (calls[caller] * rounds).min(OFTEN);
                for &id in self.groups[group].iter().filter(|&&id| !is_a_namesake(id)) {
                    // A test's loops say nothing of the program.
                    let counts = self.functions[id].is_test || !self.functions[caller].is_test;
                    if counts && count > calls[id] {
                        calls[id] = count;
                        changed.push(id);
                    }
                }
            }
        }
        calls
    }

    /// Whether each calls itself and is often called by others, as the search of a tree is. Its text
    /// then says little of what one call does.
    fn hot_recursions(&self, calls: &[f64]) -> Vec<bool> {
        let (mut is_recursive, mut is_hot) = (vec![false; calls.len()], vec![false; calls.len()]);
        for (caller, edges) in self.edges.iter().enumerate() {
            for &(call, group) in edges {
                let is_often = calls[caller] * call.times.most > SELDOM;
                for &id in &self.groups[group] {
                    is_recursive[id] |= id == caller && self.groups[group].len() == 1;
                    is_hot[id] |= id != caller && is_often && !self.functions[caller].is_test;
                }
            }
        }
        is_recursive
            .into_iter()
            .zip(is_hot)
            .map(|(is_recursive, is_hot)| is_recursive && is_hot)
            .collect()
    }

    /// With its callees'. Where a call may mean several, it is the least of them.
    fn work_of(&self, id: usize, of_groups: &mut [Option<f64>]) -> f64 {
        let mut work = self.functions[id].work.operations;
        for &(call, group) in &self.edges[id] {
            if of_groups[group].is_none() {
                // Recursion adds nothing.
                of_groups[group] = Some(0.0);
                let each = self.groups[group].iter().map(|&callee| self.work_of(callee, of_groups));
                of_groups[group] = Some(each.reduce(f64::min).unwrap_or(0.0));
            }
            work += call.times.least * of_groups[group].unwrap_or(0.0);
        }
        work.min(MUCH_WORK)
    }
}
