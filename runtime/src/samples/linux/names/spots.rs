//! Reduces a stack of named frames to what a profile keeps: the user's functions from the region down,
//! the line in the last of them, and what that line had called.

use super::ownership::Owner;
use crate::profile::{Function, FunctionId, Lines, RowId, Spot};
use crate::samples::taken::Stack;
use crate::site::Site;
use rustc_hash::FxHashMap;

const IDLE: &str = "(rayon, between jobs)";

#[derive(Default)]
pub struct Frame {
    /// It is empty for a closure whose function is not known.
    pub name: String,
    /// Otherwise `name` only says which file it is in.
    pub is_named: bool,
    pub file: String,
    pub line: u32,
    pub owner: Owner,
    pub is_inlined: bool,
}

impl Frame {
    pub fn is_own(&self) -> bool {
        self.owner == Owner::User
    }

    pub fn unknown(name: &str) -> Frame {
        Frame { name: name.to_owned(), ..Frame::default() }
    }
}

pub struct Speller<'a> {
    /// Makes a function of a name and a file.
    describe: &'a dyn Fn(&str, &str) -> Function,
    ids: FxHashMap<(&'a str, &'a str), FunctionId>,
    site_names: FxHashMap<*const Site, String>,
    lines: Lines,
}

impl<'a> Speller<'a> {
    pub fn new(describe: &'a dyn Fn(&str, &str) -> Function) -> Self {
        Speller {
            describe,
            ids: FxHashMap::default(),
            site_names: FxHashMap::default(),
            lines: Lines::default(),
        }
    }

    fn id(&mut self, (name, file): (&'a str, &'a str)) -> FunctionId {
        *self.ids.entry((name, file)).or_insert_with(|| {
            self.lines.functions.push((self.describe)(name, file));
            self.lines.functions.len() - 1
        })
    }

    /// The frame of the function that the site is in: that which is on the first line after it.
    fn frame_of(&mut self, site: &'static Site, own: &[&Frame]) -> Option<usize> {
        let (source, name) =
            (&site.source, self.site_names.entry(site).or_insert_with(|| site.names().0));
        let distance = |frame: &Frame| match frame.file.is_empty() {
            true => (frame.name == *name).then_some(0),
            false => frame
                .line
                .checked_sub(source.line)
                .filter(|_| source.line > 0 && frame.file.ends_with(source.file)),
        };
        own.iter()
            .enumerate()
            .filter_map(|(at, frame)| Some((distance(frame)?, at)))
            .min()
            .map(|(_, at)| at)
    }

    /// `frames` has the innermost first.
    pub fn add(
        &mut self,
        stack: &Stack,
        row: Option<(RowId, &'static Site)>,
        frames: &[&'a Frame],
    ) {
        let mut own: Vec<&Frame> = frames.iter().copied().filter(|frame| frame.is_own()).collect();
        let is_busy =
            |frame: &&Frame| matches!(frame.owner, Owner::User | Owner::Pool | Owner::Other);
        let is_idle =
            !frames.iter().any(is_busy) && frames.iter().any(|frame| frame.owner == Owner::Rayon);
        // An idle worker of rayon's works for no one, and nor does a thread of the program's own.
        let works_for_it = |(_, site): &(RowId, &Site)| {
            site.source.is_extern
                || frames.iter().any(|frame| {
                    frame.owner == Owner::Pool || (frame.owner == Owner::Rayon && !is_idle)
                })
        };
        let row = row.filter(|row| !stack.place.is_guess || works_for_it(row));
        // Code that the compiler has merged from several lines has none, but its caller's holds.
        let innermost = own.iter().take_while(|frame| frame.line == 0 && frame.is_inlined).count();
        own.drain(..innermost.min(own.len().saturating_sub(1)));

        let mut functions: Vec<(&str, &str)> =
            (0..own.len()).map(|at| (name_of(&own[at..]), own[at].file.as_str())).collect();
        let foreign = &frames[..frames.iter().take_while(|frame| !frame.is_own()).count()];
        let running = running(foreign);
        let (function, leaf) = match functions.first() {
            Some(&function) => (function, running),
            None if is_idle => ((IDLE, ""), running),
            None => ((running.unwrap_or("(too many stacks)"), ""), None),
        };
        let leaf = if stack.is_in_kernel && foreign.iter().all(|frame| frame.is_inlined) {
            Some("(kernel)")
        } else {
            leaf
        };
        if let Some(at) = row.and_then(|(_, site)| self.frame_of(site, &own)) {
            let holder = functions[at];
            functions.truncate(at);
            while functions.pop_if(|closure| *closure == holder).is_some() {}
        } else if own.is_empty() {
            functions.push(function);
        }
        functions.dedup();
        let spot = Spot {
            path: row.map(|(row, _)| row),
            inferred: stack.place.is_guess && row.is_some(),
            calls: functions.into_iter().rev().map(|function| self.id(function)).collect(),
            function: self.id(function),
            line: own.first().map_or(0, |frame| frame.line),
            leaf: leaf.map(|name| self.id((name, ""))),
            samples: stack.samples.into(),
            cpu_ns: stack.cpu_ns.into(),
        };
        self.lines.spots.push(spot);
    }

    pub fn finish(mut self) -> Lines {
        self.lines.tidy();
        self.lines
    }
}

/// Of the first of these. A closure with no name takes that of the nearest caller in its file.
fn name_of<'a>(outwards: &[&'a Frame]) -> &'a str {
    let is_named = |frame: &&&Frame| !frame.name.is_empty() && frame.file == outwards[0].file;
    outwards.iter().find(is_named).map_or("(closure)", |frame| &frame.name)
}

/// The function that was running, among frames that are not the user's. Inlined code is best known
/// by the function that the user has called, and a library's inner parts by the nearest with a name.
fn running<'a>(foreign: &[&'a Frame]) -> Option<&'a str> {
    let has_name =
        |frame: &&&Frame| frame.is_named && !["", "syscall"].contains(&frame.name.as_str());
    let real = || foreign.iter().filter(|frame| !frame.is_inlined);
    let library = real().next().filter(|first| !first.is_named);
    let found = real().find(has_name).or(library).or_else(|| foreign.iter().rfind(has_name));
    found.map(|frame| frame.name.as_str())
}
