//! The functions and lines of all addresses that have been looked up. Each is looked up once,
//! however often the profile is saved.

use super::binary::{Binary, Found, mapped_files};
use super::functions::{Name, function_in_source};
use super::ownership::{Owner, Ownership};
use super::spots::{Frame, Identity, Speller};
use crate::profile::{Function, Lines, digest_of_source, read_source};
use crate::samples::linux::modules::{FileId, pack, unpack};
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
    /// For each file that is not the system's: why its addresses tell less than they might, if they do.
    faults: BTreeMap<FileId, Option<String>>,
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
        let (mut texts, mut split_off) = (HashMap::new(), HashMap::<FileId, usize>::new());
        for packed in new.into_iter().take_while(|_| began.elapsed() < patience) {
            let (id, address) = unpack(packed);
            let Some(binary) = binaries.get(&id) else {
                self.frames.insert(packed, vec![Frame::unknown("(code in no file)")]);
                continue;
            };
            let found = binary.find(address, &imports);
            *split_off.entry(id).or_default() += usize::from(found[0].is_split_off);
            let last = found.len() - 1;
            let frame = |(at, found)| Frame {
                is_inlined: at < last,
                ..self.frame(binary, found, &ownership, &mut texts)
            };
            let frames = found.into_iter().enumerate().map(frame).collect();
            self.frames.insert(packed, frames);
        }
        for (&id, binary) in binaries.iter().filter(|(_, binary)| !binary.is_of_the_system) {
            self.faults
                .insert(id, self.fault(id, binary, split_off.get(&id).copied().unwrap_or(0)));
        }
    }

    /// `texts` has the source files that have been read.
    fn frame(
        &mut self,
        binary: &Binary,
        found: Found,
        ownership: &Ownership,
        texts: &mut HashMap<String, Option<String>>,
    ) -> Frame {
        let (name, (file, line)) = (found.name.as_ref(), found.place.unwrap_or_default());
        let file = ownership.original(file);
        let (owner, mut text) = (ownership.owner(binary, name, &file), None);
        if owner == Owner::User && !file.is_empty() {
            text = texts
                .entry(file.clone())
                .or_insert_with(|| self.meet_source(&file, binary, ownership))
                .as_deref();
        }
        let shown = match name {
            _ if owner == Owner::Profiler => "(profiler)".into(),
            None => format!("({})", binary.name),
            Some(name) if name.shown.is_empty() => {
                text.and_then(|text| function_in_source(text, line)).unwrap_or("(closure)").into()
            }
            Some(name) if owner == Owner::User => name.shown.clone(),
            Some(name) => name.for_a_stranger(),
        };
        let module = name.map_or("", Name::module).to_owned();
        Frame {
            name: shown,
            is_named: name.is_some(),
            module,
            file,
            line,
            owner,
            is_inlined: false,
        }
    }

    /// Returns its text. The digest stays that of the first time, in case it is edited during the run.
    fn meet_source(
        &mut self,
        file: &str,
        binary: &Binary,
        ownership: &Ownership,
    ) -> Option<String> {
        let text = read_source(Path::new(file));
        if !self.digests.contains_key(file) {
            self.digests.insert(file.to_owned(), text.as_deref().map(digest_of_source));
            self.root = self.root.take().or_else(|| ownership.root_of(file).map(str::to_owned));
            let edited = std::fs::metadata(file).and_then(|source| source.modified()).ok();
            if edited.zip(binary.built()).is_some_and(|(edited, built)| edited > built) {
                self.edited.insert(file.to_owned());
            }
        }
        text
    }

    /// `split_off` is how many of its addresses have a line and no function.
    fn fault(&self, id: FileId, binary: &Binary, split_off: usize) -> Option<String> {
        let addresses = || self.frames.range(pack(id, 0)..=pack(id, u64::MAX));
        let frames = || addresses().flat_map(|(_, frames)| frames);
        let named = frames().filter(|frame| frame.is_named).count();
        let fault = match () {
            _ if !binary.is_readable() => {
                "was replaced or removed during the run, so its functions have no names"
            }
            _ if 3 * split_off > addresses().count() => {
                "lacks its .dwp or .dwo files, so inlined functions have no names"
            }
            _ if frames().any(|frame| frame.is_own() && frame.line > 0) => return None,
            _ if frames().any(Frame::is_own) => {
                "has no line tables: for lines and inlined functions, put debug = \"limited\" under [profile.release]"
            }
            _ if 2 * named < frames().count() => {
                "is stripped, so its functions have no names: build it with debug = \"limited\" and no strip"
            }
            _ if frames().any(|frame| frame.line > 0) => return None,
            _ => "has no line tables: compile it with -g for its lines",
        };
        Some(format!("{} {fault}", binary.name))
    }

    /// [`Symbols::learn`] has seen these stacks.
    pub fn lines(&self, taken: &Taken, stacks: &[Placed]) -> Lines {
        let relative = |file: &str| {
            self.root.as_ref().and_then(|root| file.strip_prefix(root)).unwrap_or(file).to_owned()
        };
        let digest = |file: &str| {
            let from_the_root = || self.digests.get(&format!("{}{file}", self.root.as_ref()?));
            *self.digests.get(file).or_else(from_the_root)?
        };
        let describe = |[name, module, file]: Identity| Function {
            name: name.to_owned(),
            module: module.to_owned(),
            file: relative(file),
            digest: digest(file),
            ..Function::default()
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
            let innermost = files.find(|file| self.faults.contains_key(file));
            innermost.inspect(|&file| *by_file.entry(file).or_default() += stack.cpu_ns);
        }
        let mut lines = speller.finish();
        let least_ns = NOTABLE * lines.cpu_ns();
        let faults = by_file.iter().filter(|&(_, &ns)| ns as f64 > least_ns);
        lines.notes.extend(faults.filter_map(|(file, _)| self.faults[file].clone()));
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
