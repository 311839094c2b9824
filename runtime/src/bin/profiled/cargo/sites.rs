//! Follows each crate's modules from its root, and chooses where its attributes go.

use super::manifests::crate_name;
use super::mirror::{digest, names_in};
use super::workspace::Workspace;
use crate::edit::{self, Edit};
use crate::metadata::{Package, Target};
use crate::source::functions::{Function, SourceFile};
use crate::source::modules::{Module, Place, tidy};
use crate::source::{choice, in_parallel};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A function that gets the attribute.
#[derive(Clone, Serialize, Deserialize)]
pub struct Site {
    pub name: String,
    pub owners: Vec<String>,
    pub lines: (usize, usize),
    pub is_entry: bool,
    /// Where the attribute goes, in bytes.
    offset: usize,
}

/// What has been found in a text. It is kept for as long as that stays the same: an edit elsewhere
/// then changes no other file, and so rebuilds no other crate.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    modules: Vec<Module>,
    sites: Vec<Site>,
}

/// By the digest of a file's text and of its path in the workspace.
pub type Memory = BTreeMap<u64, Findings>;

pub struct File {
    pub text: String,
    /// The roots of the crates that it is in.
    pub roots: BTreeSet<PathBuf>,
    /// What its package calls `profiled`.
    crate_name: String,
    /// For a crate's root, its edition.
    edition: Option<String>,
    is_test: bool,
    /// Whether its package has a build script.
    has_a_script: bool,
    key: u64,
}

pub struct Sources {
    pub files: BTreeMap<PathBuf, File>,
    pub memory: Memory,
    /// For each package with a build script, that script's text.
    pub scripts: Vec<(PathBuf, String)>,
}

struct Visit<'a> {
    place: Place,
    package: &'a Package,
    target: &'a Target,
    is_test: bool,
}

impl Sources {
    pub fn read(workspace: &Workspace, known: &Memory) -> Result<Self, String> {
        let mut sources =
            Sources { files: BTreeMap::new(), memory: Memory::new(), scripts: Vec::new() };
        let mut next = Vec::new();
        for package in &workspace.packages {
            for target in &package.targets {
                if target.is("custom-build") {
                    let text = std::fs::read_to_string(&target.src_path).unwrap_or_default();
                    sources.scripts.push((package.folder().to_owned(), text));
                } else if is_annotated(workspace, package, target) {
                    let place = Place { file: tidy(&target.src_path), owns_its_folder: true };
                    next.push(Visit { place, package, target, is_test: target.is("test") });
                }
            }
        }
        in_parallel(|| {
            let mut parsed = BTreeMap::new();
            while !next.is_empty() {
                next = sources.visit(next, &workspace.root, known, &mut parsed);
            }
            sources.choose(parsed);
        })?;
        Ok(sources)
    }

    /// Reads one level of modules, and gives the next.
    fn visit<'a>(
        &mut self,
        visits: Vec<Visit<'a>>,
        workspace: &Path,
        known: &Memory,
        parsed: &mut BTreeMap<u64, SourceFile>,
    ) -> Vec<Visit<'a>> {
        let read = |visit: Visit<'a>| {
            let path = &visit.place.file;
            let text = std::fs::read_to_string(path).ok()?;
            let name = path.strip_prefix(workspace).unwrap_or(path).as_os_str();
            let key = digest(text.as_bytes()) ^ digest(name.as_encoded_bytes());
            // One that does not parse is the compiler's to complain of.
            let is_new = !known.contains_key(&key) && !self.memory.contains_key(&key);
            let source = is_new.then(|| SourceFile::parse(path, text.clone(), visit.is_test).ok());
            Some((visit, text, key, source.flatten()))
        };
        let (read, mut next): (Vec<_>, _) =
            (visits.into_par_iter().filter_map(read).collect(), Vec::new());
        for (Visit { place, package, target, is_test }, text, key, source) in read {
            let findings = self.memory.entry(key).or_insert_with(|| match &source {
                Some(source) => Findings { modules: source.modules.clone(), sites: Vec::new() },
                None => known.get(&key).cloned().unwrap_or_default(),
            });
            parsed.extend(source.map(|source| (key, source)));
            let (roots, crate_name) = (BTreeSet::new(), crate_name(package).replace('-', "_"));
            let new = File {
                text,
                roots,
                crate_name,
                edition: None,
                is_test,
                key,
                has_a_script: package.targets.iter().any(|target| target.is("custom-build")),
            };
            let (file, root) =
                (self.files.entry(place.file.clone()).or_insert(new), tidy(&target.src_path));
            if root == place.file {
                file.edition = Some(target.edition.clone());
            }
            if file.roots.insert(root) {
                for module in &findings.modules {
                    let is_test = is_test || module.is_test;
                    next.extend(module.places(&place).into_iter().map(|place| Visit {
                        place,
                        package,
                        target,
                        is_test,
                    }));
                }
            }
        }
        next
    }

    /// For the files that are new. The choice rests on the calls in all of them.
    fn choose(&mut self, new: BTreeMap<u64, SourceFile>) {
        if new.is_empty() {
            return;
        }
        let others = self.files.par_iter().filter(|(_, file)| !new.contains_key(&file.key));
        let others: Vec<SourceFile> = others
            .filter_map(|(path, file)| {
                SourceFile::parse(path, file.text.clone(), file.is_test).ok()
            })
            .collect();
        let functions: Vec<&Function> =
            new.values().chain(&others).flat_map(|file| &file.functions).collect();
        let mut choices = choice::choose(&functions).into_iter();
        for (key, file) in &new {
            let is_generated = file.is_generated();
            let chosen = file.functions.iter().zip(&mut choices);
            let chosen = chosen.filter(|(function, is_chosen)| {
                *is_chosen && function.is_candidate && (function.is_entry || !is_generated)
            });
            let site = |(function, _): (&Function, _)| Site {
                name: function.name.clone(),
                owners: function.owners.clone(),
                lines: (function.line, function.last_line),
                is_entry: function.is_entry,
                offset: end_of_an_earlier_line(&file.text, function.start)
                    .unwrap_or(function.start),
            };
            self.memory.entry(*key).or_default().sites = chosen.map(site).collect();
        }
    }

    pub fn sites(&self, file: &File) -> &[Site] {
        &self.memory[&file.key].sites
    }

    /// The words that may name something above the workspace.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let lines = self
            .files
            .values()
            .filter(|file| file.text.contains("../"))
            .flat_map(|file| file.text.lines());
        let scripts = self.scripts.iter().map(|(_, text)| text.as_str());
        lines.filter(|line| line.contains("../")).chain(scripts).flat_map(names_in)
    }
}

/// A place for the attribute of the item at `start` where it moves no code, so that columns stay the
/// user's too. There is none if that would take more than a look at each line.
fn end_of_an_earlier_line(text: &str, start: usize) -> Option<usize> {
    let above = text[..start].trim_end_matches([' ', '\t']).strip_suffix('\n')?;
    let is_a_comment = |line: &str| {
        line.trim_start().starts_with("//") && !line.contains("//!") && !line.contains("*/")
    };
    let line = above.rsplit('\n').find(|line| !is_a_comment(line))?.trim_end();
    let ends_in_code = line.ends_with(['{', '}', ';', ']']) && !line.contains("//");
    (line.is_empty() || ends_in_code)
        .then(|| text.substr_range(line))
        .flatten()
        .map(|line| line.end)
}

fn is_annotated(workspace: &Workspace, package: &Package, target: &Target) -> bool {
    let is_a_library = !["bin", "example", "test", "bench"].iter().any(|kind| target.is(kind));
    workspace.takes_attributes(package)
        && !target.is("proc-macro")
        && (is_a_library || workspace.members.contains(package.folder()))
}

impl File {
    pub fn attribute(&self) -> String {
        match self.crate_name.as_str() {
            "profiled" => "#[::profiled::__private::placed]".into(),
            other => format!("#[::{other}::__private::placed(crate = ::{other})]"),
        }
    }

    /// The compiler is told the user's folder for the package, but what a build script has written there
    /// is in the mirror.
    fn includes(&self) -> impl Iterator<Item = Edit> {
        let is_in_an_include = |at: &usize| {
            let before =
                self.text[..*at].trim_end().strip_suffix("concat!(").unwrap_or_default().trim_end();
            self.has_a_script
                && ["include!(", "include_str!(", "include_bytes!("]
                    .iter()
                    .any(|name| before.ends_with(name))
        };
        let places = self.text.match_indices("env!(\"CARGO_MANIFEST_DIR\")").map(|(at, _)| at);
        places
            .filter(is_in_an_include)
            .map(|at| (at..at, format!("env!({:?}), ", super::shims::MIRROR)))
    }

    /// Every line keeps its number. A crate's root also tells the profiler where to save its `runs`.
    pub fn annotated<'a>(
        &self,
        sites: impl Iterator<Item = &'a Site>,
        runs: Option<&Path>,
    ) -> String {
        let edit = |site: &Site| -> Edit { (site.offset..site.offset, self.attribute()) };
        let (mut text, name) = (
            edit::edited(&self.text, sites.map(edit).chain(self.includes()).collect()),
            &self.crate_name,
        );
        if let Some((edition, runs)) = self.edition.as_ref().zip(runs) {
            if edition == "2015" && !text.contains(&format!("extern crate {name}")) {
                text += &format!("\nextern crate {name};");
            }
            let (private, runs) = (format!("::{name}::__private"), runs.to_string_lossy());
            text += &format!("\n{private}::submit!({private}::SavedRuns({runs:?}));\n");
        }
        text
    }
}
