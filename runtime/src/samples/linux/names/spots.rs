//! Reduces a stack of named frames to what a profile keeps: the user's functions from the region down,
//! the line in the last of them, and what that line had called.

use super::ownership::Owner;
use crate::profile::{Function, FunctionId, Lines, Spot};
use crate::samples::taken::{Row, Stack};
use crate::site::Site;
use rustc_hash::FxHashMap;

const IDLE: &str = "(rayon, between jobs)";

#[derive(Default)]
pub struct Frame {
    pub name: String,
    /// Otherwise `name` only says which library it is in.
    pub is_named: bool,
    pub module: String,
    pub file: String,
    pub line: u32,
    pub owner: Owner,
    pub is_inlined: bool,
}

/// The name, the module and the file.
pub type Identity<'a> = [&'a str; 3];

impl Frame {
    pub fn is_own(&self) -> bool {
        self.owner == Owner::User
    }

    pub fn unknown(name: &str) -> Frame {
        Frame { name: name.to_owned(), ..Frame::default() }
    }

    fn identity(&self) -> Identity<'_> {
        [&self.name, &self.module, &self.file]
    }
}

pub struct Speller<'a> {
    describe: &'a dyn Fn(Identity) -> Function,
    ids: FxHashMap<Identity<'a>, FunctionId>,
    site_names: FxHashMap<*const Site, String>,
    lines: Lines,
}

impl<'a> Speller<'a> {
    pub fn new(describe: &'a dyn Fn(Identity) -> Function) -> Self {
        Speller {
            describe,
            ids: FxHashMap::default(),
            site_names: FxHashMap::default(),
            lines: Lines::default(),
        }
    }

    fn id(&mut self, function: Identity<'a>) -> FunctionId {
        *self.ids.entry(function).or_insert_with(|| {
            self.lines.functions.push((self.describe)(function));
            self.lines.functions.len() - 1
        })
    }

    fn site_name(&mut self, site: &'static Site) -> &str {
        self.site_names.entry(site).or_insert_with(|| site.names().0)
    }

    /// The frame of the function that the site is in: that which is on the first line after it.
    fn frame_of(&mut self, site: &'static Site, own: &[&Frame]) -> Option<usize> {
        let (source, name) = (&site.source, self.site_name(site));
        let is_in_its_file = |frame: &Frame| source.line > 0 && frame.file.ends_with(source.file);
        let distance = |frame: &Frame| match frame.file.is_empty() {
            true => (frame.name == name).then_some(0),
            false => frame.line.checked_sub(source.line).filter(|_| is_in_its_file(frame)),
        };
        let distances =
            own.iter().enumerate().filter_map(|(at, frame)| Some((distance(frame)?, at)));
        distances.min().map(|(_, at)| at)
    }

    /// `frames` has the innermost first.
    pub fn add(&mut self, stack: &Stack, row: Option<Row>, frames: &[&'a Frame]) {
        let row = row.filter(|row| !stack.place.is_guess || works_for(row.site, frames));
        let foreign = &frames[..frames.iter().take_while(|frame| !frame.is_own()).count()];
        let is_at_a_fault = stack.is_in_kernel && foreign.iter().all(|frame| frame.is_inlined);
        let mut leaf = if is_at_a_fault { Some("(kernel)") } else { running(foreign) };
        let own = own_frames(frames);

        let (calls, function, line) = match (own.first(), row) {
            (Some(first), _) => (self.calls(row, &own), self.id(with_full_name(&own)), first.line),
            // Rayon's sums and the like run none of the user's code, but a line of it has asked for them.
            (None, Some(Row { site, fork_line: line @ 1.., .. })) => {
                let (describe, source) = (self.describe, &site.source);
                let function = describe([self.site_name(site), source.module, source.file]);
                self.lines.functions.push(function);
                (Vec::new(), self.lines.functions.len() - 1, line)
            }
            (None, _) => {
                let name = if is_scheduling(frames) { Some(IDLE) } else { leaf.take() };
                let function = self.id([name.unwrap_or("(too many stacks)"), "", ""]);
                (vec![function], function, 0)
            }
        };
        let spot = Spot {
            path: row.map(|row| row.id),
            inferred: stack.place.is_guess && row.is_some(),
            leaf: leaf.map(|name| self.id([name, "", ""])),
            samples: stack.samples.into(),
            cpu_ns: stack.cpu_ns.into(),
            calls,
            function,
            line,
        };
        self.lines.spots.push(spot);
    }

    /// The functions below the region's own, the outermost first.
    fn calls(&mut self, row: Option<Row>, own: &[&'a Frame]) -> Vec<FunctionId> {
        let mut functions: Vec<Identity> =
            (0..own.len()).map(|at| with_full_name(&own[at..])).collect();
        if let Some(at) = row.and_then(|row| self.frame_of(row.site, own)) {
            let holder = functions[at];
            functions.truncate(at);
            while functions.pop_if(|closure| *closure == holder).is_some() {}
        }
        functions.dedup();
        functions.into_iter().rev().map(|function| self.id(function)).collect()
    }

    /// Merging joins the functions and the spots that are equal.
    pub fn finish(self) -> Lines {
        let mut lines = Lines::default();
        lines.merge(self.lines);
        lines
    }
}

fn own_frames<'a>(frames: &[&'a Frame]) -> Vec<&'a Frame> {
    let mut own: Vec<&Frame> = frames.iter().copied().filter(|frame| frame.is_own()).collect();
    // Code that the compiler has merged from several lines has none, but its caller's holds.
    let merged = own.iter().take_while(|frame| frame.line == 0 && frame.is_inlined).count();
    own.drain(..merged.min(own.len().saturating_sub(1)));
    own
}

/// Whether a thread with no region open works for this one. An idle worker does not, and nor does a
/// thread of the program's own.
fn works_for(site: &Site, frames: &[&Frame]) -> bool {
    let has = |owner| frames.iter().any(|frame| frame.owner == owner);
    site.source.is_extern
        || has(Owner::Pool)
        || (has(Owner::Scheduler) && (has(Owner::User) || has(Owner::Other)))
}

fn innermost_owner(frames: &[&Frame]) -> Option<Owner> {
    frames.iter().map(|frame| frame.owner).find(|&owner| owner != Owner::System)
}

fn is_scheduling(frames: &[&Frame]) -> bool {
    innermost_owner(frames) == Some(Owner::Scheduler)
}

/// Of the first of these. Plain line tables have only the last part of an inlined function's name,
/// but if that is a closure, a caller may be the function around it.
fn with_full_name<'a>(outwards: &[&'a Frame]) -> Identity<'a> {
    let first = outwards[0];
    let is_the_same = |other: &&&Frame| {
        first.module.is_empty()
            && other.file == first.file
            && other.name.rsplit("::").next() == Some(&first.name)
            && other.line <= first.line
    };
    outwards.iter().rfind(is_the_same).unwrap_or(&first).identity()
}

/// The function that was running, among frames that are not the user's. Inlined code is best known
/// by the function that the user has called, and the inner parts of the system's libraries by the
/// nearest with a name.
fn running<'a>(foreign: &[&'a Frame]) -> Option<&'a str> {
    let first_real = foreign.iter().take_while(|frame| frame.is_inlined).count();
    if foreign.iter().take(first_real + 1).any(|frame| frame.owner == Owner::Profiler) {
        return Some("(profiler)");
    }
    let mut real = foreign.iter().filter(|frame| !frame.is_inlined).peekable();
    let first = real.peek().copied().or(foreign.last());
    let is_passed_over = |frame: &Frame| {
        frame.owner == Owner::System && (!frame.is_named || frame.name == "syscall")
    };
    let nearest = real.find(|frame| !is_passed_over(frame)).filter(|frame| frame.is_named);
    nearest.or(first).map(|frame| frame.name.as_str())
}
