//! The functions and lines of all addresses that have been looked up. Each is looked up once,
//! however often the profile is saved.

use super::binary::{Binary, Found, mapped_files};
use super::functions::Name;
use super::ownership::{Owner, Ownership};
use super::spots::{Frame, Speller};
use crate::profile::{Function, Lines, digest_of_source};
use crate::samples::linux::modules::{FileId, unpack};
use crate::samples::linux::sampler::Sampler;
use crate::samples::taken::{Placed, Taken};
use crate::sorting::Sorting;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

/// A note on a library is worth its line from this part of the time.
const NOTABLE: f64 = 0.05;

pub struct Symbols {
    frames: BTreeMap<u64, Vec<Frame>>,
    /// Of the user's source files. Those that cannot be read have none.
    digests: BTreeMap<String, Option<u64>>,
    /// What is wrong with a file, if its addresses tell less than they might.
    faults: BTreeMap<FileId, String>,
    edited: BTreeSet<String>,
    root: Option<String>,
}

impl Symbols {
    pub const fn new() -> Self {
        Symbols {
            frames: BTreeMap::new(),
            digests: BTreeMap::new(),
            faults: BTreeMap::new(),
            edited: BTreeSet::new(),
            root: None,
        }
    }

    /// The hottest come first, in case `patience` runs out.
    pub fn learn(&mut self, sampler: &Sampler, taken: &Taken, patience: Duration) {
        let (began, mut weights) = (Instant::now(), BTreeMap::<u64, u64>::new());
        for stack in &taken.stacks {
            let new = stack.addresses.iter().filter(|address| !self.frames.contains_key(address));
            new.for_each(|&address| *weights.entry(address).or_default() += stack.cpu_ns);
        }
        let mut new: Vec<u64> = weights.keys().copied().collect();
        new.largest_first(|address| weights[address] as f64);
        let Some(files) = sampler.files().filter(|_| !new.is_empty()) else { return };
        let (ownership, mapped) = (Ownership::new(), mapped_files());
        let ids: BTreeSet<FileId> =
            self.frames.keys().chain(&new).map(|&address| unpack(address).0).collect();
        let open = |id: FileId| Some((id, Binary::open(files.get(id)?, &mapped)));
        let binaries: BTreeMap<FileId, Binary> = ids.into_iter().filter_map(open).collect();
        let callers = binaries.values().filter(|binary| !binary.is_of_the_system);
        let imports: HashMap<u64, String> = callers.filter_map(Binary::imports).flatten().collect();
        for packed in new.into_iter().take_while(|_| began.elapsed() < patience) {
            let (id, address) = unpack(packed);
            let frames = match binaries.get(&id) {
                Some(binary) => self.frames_in(binary, binary.find(address, &imports), &ownership),
                None => vec![Frame::unknown("(code in no file)")],
            };
            self.frames.insert(packed, frames);
        }
        for (&id, binary) in binaries.iter().filter(|(_, binary)| !binary.is_of_the_system) {
            match self.fault(id, binary) {
                Some(fault) => self.faults.insert(id, fault),
                None => self.faults.remove(&id),
            };
        }
    }

    fn frames_in(
        &mut self,
        binary: &Binary,
        found: Vec<Found>,
        ownership: &Ownership,
    ) -> Vec<Frame> {
        let last = found.len() - 1;
        let frame = |(at, Found { name, place }): (usize, Found)| {
            let (file, line) = place.unwrap_or_default();
            let owner = ownership.owner(binary, name.as_ref().map_or("", Name::krate), &file);
            if owner == Owner::User && !file.is_empty() && !self.digests.contains_key(&file) {
                self.meet_source(&file, binary, ownership);
            }
            let is_named = name.is_some();
            let name = match name {
                _ if owner == Owner::Profiler => "(profiler)".into(),
                Some(name) => name.shown,
                None => format!("({})", binary.name),
            };
            Frame { name, is_named, file, line, owner, is_inlined: at < last }
        };
        found.into_iter().enumerate().map(frame).collect()
    }

    fn meet_source(&mut self, file: &str, binary: &Binary, ownership: &Ownership) {
        let text = crate::profile::read_source(Path::new(file));
        self.digests.insert(file.to_owned(), text.as_deref().map(digest_of_source));
        self.root = self.root.take().or_else(|| ownership.root_of(file).map(str::to_owned));
        let edited = std::fs::metadata(file).and_then(|source| source.modified()).ok();
        if edited.zip(binary.built()).is_some_and(|(edited, built)| edited > built) {
            self.edited.insert(file.to_owned());
        }
    }

    fn fault(&self, id: FileId, binary: &Binary) -> Option<String> {
        let frames = || {
            self.frames
                .iter()
                .filter(|(address, _)| unpack(**address).0 == id)
                .flat_map(|(_, frames)| frames)
        };
        let (name, is_rust) = (&binary.name, frames().any(|frame| frame.is_own()));
        let named = frames().filter(|frame| frame.is_named).count();
        Some(match () {
            _ if !binary.is_readable() => format!(
                "{name} was replaced or removed during the run, so its functions have no names"
            ),
            _ if frames().any(|frame| frame.is_own() && frame.line > 0) => return None,
            _ if is_rust => format!(
                "{name} has no line tables: for lines and inlined functions, put debug = \"limited\" under [profile.release]"
            ),
            _ if 2 * named < frames().count() => format!(
                "{name} is stripped, so its functions have no names: build it with debug = \"limited\" and no strip"
            ),
            _ if frames().any(|frame| frame.line > 0) => return None,
            _ => format!("{name} has no line tables: compile it with -g for its lines"),
        })
    }

    /// [`Symbols::learn`] has seen these stacks.
    pub fn lines(&self, taken: &Taken, stacks: &[Placed]) -> Lines {
        let relative = |file: &str| {
            self.root.as_ref().and_then(|root| file.strip_prefix(root)).unwrap_or(file).to_owned()
        };
        let describe = |name: &str, file: &str| Function {
            name: name.to_owned(),
            file: relative(file),
            digest: self.digests.get(file).copied().flatten(),
        };
        let too_late = Frame::unknown("(not named in time)");
        let (mut speller, mut by_file) = (Speller::new(&describe), BTreeMap::<FileId, u64>::new());
        for placed in stacks {
            let stack = &taken.stacks[placed.stack];
            let frames: Option<Vec<&Vec<Frame>>> =
                stack.addresses.iter().map(|address| self.frames.get(address)).collect();
            let frames =
                frames.map_or(vec![&too_late], |frames| frames.into_iter().flatten().collect());
            speller.add(stack, placed.row, &frames);
            let mut files = stack.addresses.iter().map(|&address| unpack(address).0);
            let at_fault = files.find(|file| self.faults.contains_key(file));
            at_fault.inspect(|&file| *by_file.entry(file).or_default() += stack.cpu_ns);
        }
        let mut lines = speller.finish();
        let least_ns = NOTABLE * lines.cpu_ns();
        let faults = by_file.iter().filter(|&(_, &ns)| ns as f64 > least_ns);
        lines.notes.extend(faults.map(|(file, _)| self.faults[file].clone()));
        lines.notes.extend(self.edited.first().map(|file| {
            format!(
                "{} is newer than the program, so the text of its lines may be off",
                relative(file)
            )
        }));
        lines.root.clone_from(&self.root);
        lines
    }
}
