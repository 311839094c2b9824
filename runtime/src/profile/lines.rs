//! What the samples found inside the regions.

use super::json::stored;
use super::measure::{Sum, add};
use super::site::distinct_tail;
use super::tree::RowId;
use crate::sorting::{Sorting, combine_by_key};
use std::collections::HashMap;

pub type FunctionId = usize;

/// Past this many, the smallest spots lose their callers, and then their functions.
const MAX_SPOTS: usize = 20_000;
const OTHER_FUNCTIONS: &str = "(other functions)";

stored! {
    #[derive(Default)]
    pub struct Lines {
        /// The folder that relative files count from.
        pub root: Option<String>,
        pub functions: Vec<Function>,
        pub spots: Vec<Spot>,
        /// The processor time that is in no spot.
        pub unsampled_ns: Sum,
        /// What a reader has to know to trust them.
        pub notes: Vec<String>,
    }

    #[derive(Default)]
    pub struct Function {
        pub name: String,
        /// It is empty for other languages than Rust, and for code that is not the user's.
        pub module: String,
        /// `name` with as much of the module as tells it from a namesake, if there is one.
        pub distinct_name: Option<String>,
        /// It is empty without line tables, and for code that is not the user's.
        pub file: String,
        /// Of the file's text at the time of the run.
        pub digest: Option<u64>,
    }

    /// The samples that had all of these in common.
    pub struct Spot {
        /// `None` outside all regions.
        pub path: Option<RowId>,
        /// Whether the thread had no region open, and was taken to work for this one.
        pub inferred: bool,
        /// The functions below the region's own, from the outermost down to `function`.
        pub calls: Vec<FunctionId>,
        /// The innermost of the user's, or if there was none, the one that was running.
        pub function: FunctionId,
        /// 0 if it is not known.
        pub line: u32,
        /// What was running, if that was not `function`.
        pub leaf: Option<FunctionId>,
        pub samples: Sum,
        pub cpu_ns: Sum,
    }
}

impl Function {
    pub fn shown(&self) -> &str {
        self.distinct_name.as_ref().unwrap_or(&self.name)
    }

    /// `euler.rs`, or `euler/mod.rs`.
    pub fn short_file(&self) -> &str {
        let parts = if self.file.ends_with("/mod.rs") { 2 } else { 1 };
        &self.file[self.file.rmatch_indices('/').nth(parts - 1).map_or(0, |(at, _)| at + 1)..]
    }
}

impl Spot {
    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut FunctionId> {
        self.calls.iter_mut().chain([&mut self.function]).chain(&mut self.leaf)
    }
}

impl Lines {
    pub fn cpu_ns(&self) -> f64 {
        self.spots.iter().map(|spot| spot.cpu_ns as f64).sum()
    }

    pub fn samples(&self) -> f64 {
        self.spots.iter().map(|spot| spot.samples as f64).sum()
    }

    /// Adds another's, whose paths are ours already.
    pub fn merge(&mut self, mut other: Lines) {
        let ids = self.adopt_functions(other.functions);
        other.spots.iter_mut().flat_map(Spot::functions_mut).for_each(|id| *id = ids[*id]);
        self.spots.extend(other.spots);
        self.root = self.root.take().or(other.root);
        add(&mut self.unsampled_ns, other.unsampled_ns);
        self.notes.extend(other.notes);
        combine_by_key(&mut self.notes, String::clone, |_, _| {});
        self.tell_namesakes_apart();
        self.tidy();
    }

    fn tell_namesakes_apart(&mut self) {
        let mut modules = HashMap::<String, Vec<String>>::new();
        for function in self.functions.iter().filter(|function| !function.module.is_empty()) {
            modules.entry(function.name.clone()).or_default().push(function.module.clone());
        }
        for Function { name, module, distinct_name, .. } in &mut self.functions {
            let others = modules
                .get(name)
                .into_iter()
                .flatten()
                .filter(|other| *other != module && !module.is_empty());
            *distinct_name = distinct_tail(module, others.map(String::as_str))
                .map(|tail| format!("{tail}::{name}"));
        }
    }

    /// Adds those that we lack, and returns our index for each.
    fn adopt_functions(&mut self, functions: Vec<Function>) -> Vec<FunctionId> {
        let identity = |function: &Function| {
            [&function.name, &function.module, &function.file].map(String::clone)
        };
        let mut known: HashMap<_, FunctionId> =
            self.functions.iter().map(identity).zip(0..).collect();
        let adopt = |function: Function| {
            *known.entry(identity(&function)).or_insert_with(|| {
                self.functions.push(function);
                self.functions.len() - 1
            })
        };
        functions.into_iter().map(adopt).collect()
    }

    /// Joins equal spots, and keeps their number within the limit.
    pub fn tidy(&mut self) {
        self.join_equal_spots();
        if self.spots.len() > MAX_SPOTS {
            self.simplify_small_spots(|spot| {
                _ = spot.calls.drain(..spot.calls.len().saturating_sub(1))
            });
        }
        if self.spots.len() > MAX_SPOTS {
            let other = self.adopt_functions(vec![Function {
                name: OTHER_FUNCTIONS.into(),
                ..Function::default()
            }])[0];
            self.simplify_small_spots(|spot| {
                (spot.calls, spot.function, spot.line, spot.leaf) = (vec![other], other, 0, None)
            });
        }
    }

    fn simplify_small_spots(&mut self, simplify: impl FnMut(&mut Spot)) {
        self.spots.largest_first(|spot| spot.cpu_ns as f64);
        self.spots[MAX_SPOTS / 2..].iter_mut().for_each(simplify);
        self.join_equal_spots();
    }

    fn join_equal_spots(&mut self) {
        fn key(spot: &Spot) -> impl Ord {
            (spot.path, spot.inferred, &spot.calls, spot.function, spot.line, spot.leaf)
        }
        self.spots.order_by(|a, b| key(a).cmp(&key(b)));
        self.spots.dedup_by(|later, first| {
            let is_equal = key(later) == key(first);
            if is_equal {
                add(&mut first.samples, later.samples);
                add(&mut first.cpu_ns, later.cpu_ns);
            }
            is_equal
        });
    }
}
