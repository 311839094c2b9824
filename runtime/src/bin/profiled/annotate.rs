//! `profiled annotate`.

use crate::care::Care;
use crate::edit::{self, ABSOLUTE, ATTRIBUTE, Change};
use crate::manifest;
use crate::output::{Outcome, about, complain, print};
use crate::source::functions::{Function, SourceFile};
use crate::source::modules::Place;
use crate::source::{choice, in_parallel, test_code};
use clap::Args;
use profiled::report::units::plural;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::PathBuf;
use walkdir::{DirEntry, WalkDir};

#[derive(Args)]
#[command(
    after_help = "By default it takes the functions that `cargo profiled` would: those that are called \
    seldom or do much, and those that fork. It adds the dependency and a feature, `profile`, to each \
    Cargo.toml. Test code and generated files are left alone."
)]
pub struct Annotate {
    /// Rust files, or directories to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Take every function that can carry the attribute; follow it with one run and `prune`
    #[arg(long)]
    all: bool,
    /// Remove what this command added, and keep what people wrote
    #[arg(long, conflicts_with = "all")]
    undo: bool,
    #[command(flatten)]
    care: Care,
}

impl Annotate {
    pub fn run(self) -> Outcome {
        in_parallel(|| self.run_on_threads())?
    }

    fn run_on_threads(mut self) -> Outcome {
        let mut paths = self.find_files()?;
        paths.retain(|path| self.undo || !test_code::is_beside_the_program(path));
        let read: Vec<_> = paths.par_iter().map(|path| SourceFile::read(path)).collect();
        let causes = read.iter().filter_map(|file| file.as_ref().err());
        causes.for_each(|cause| complain(&format!("{cause}; left as it was")));
        let files: Vec<SourceFile> = read.into_iter().flatten().collect();
        let went_well = files.len() == paths.len();

        let mut changes = match self.undo {
            true => files.iter().filter_map(|file| Change::new(file, edit::undone(file))).collect(),
            false => self.additions(&files, &paths),
        };
        let sites = plural(changes.iter().map(|change| change.sites).sum(), "site");
        let verb = [["added", "would add"], ["removed", "would remove"]][usize::from(self.undo)]
            [usize::from(self.care.dry_run)];
        let summary = format!("{verb} {sites} in {}\n", plural(changes.len(), "file"));
        let (manifests, remarks) = match self.undo {
            true => manifest::restorations(&paths, &changes),
            false => manifest::additions(files.iter().map(|file| &*file.path), self.care.dry_run)?,
        };
        changes.extend(manifests);
        // It takes out only what has our mark, so nothing of the user's can be lost.
        self.care.allow_dirty |= self.undo;
        self.care.apply(&changes)?;
        print(summary + &remarks)?;
        Ok(went_well)
    }

    fn additions(&self, files: &[SourceFile], paths: &BTreeSet<PathBuf>) -> Vec<Change> {
        // A file does not know that it is test code; the file with its `mod` line does.
        let parents: BTreeSet<PathBuf> =
            paths.iter().flat_map(|path| test_code::possible_parents(path)).collect();
        let parents: Vec<SourceFile> =
            parents.difference(paths).filter_map(|path| SourceFile::read(path).ok()).collect();
        let tests: Vec<PathBuf> = files.iter().chain(&parents).flat_map(test_modules).collect();
        let is_hidden = files.iter().chain(&parents).any(|file| edit::hides_the_crate(&file.text));
        let attribute = if is_hidden { ABSOLUTE } else { ATTRIBUTE };

        let is_open = |file: &&SourceFile| {
            !file.is_generated() && !tests.iter().any(|test| file.path.starts_with(test))
        };
        let files: Vec<&SourceFile> = files.iter().filter(is_open).collect();
        let functions: Vec<&Function> = files.iter().flat_map(|file| &file.functions).collect();
        let mut choices = choice::choose(&functions).into_iter();
        let change = |file: &SourceFile| {
            let taken = file.functions.iter().zip(&mut choices).filter(|(function, is_chosen)| {
                function.is_candidate && !function.is_test && (self.all || *is_chosen)
            });
            let edit = |(function, _): (&Function, _)| {
                edit::insertion(&file.text, function.start, attribute)
            };
            Change::new(file, taken.map(edit).collect())
        };
        files.into_iter().filter_map(change).collect()
    }

    fn find_files(&self) -> Result<BTreeSet<PathBuf>, String> {
        // Cargo leaves these marks in its build directories and in vendored packages.
        let is_not_source = |entry: &DirEntry| {
            let is_marked = ["CACHEDIR.TAG", ".cargo-checksum.json"]
                .iter()
                .any(|mark| entry.path().join(mark).exists());
            let is_target =
                entry.file_name() == "target" && entry.path().with_file_name("Cargo.toml").exists();
            entry.file_name().to_string_lossy().starts_with('.') || is_marked || is_target
        };
        let mut files = BTreeSet::new();
        for path in &self.paths {
            let walk = WalkDir::new(path.canonicalize().map_err(about(path))?).into_iter();
            let mut found_any = false;
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_not_source(entry)) {
                let entry = entry.map_err(about(path))?;
                if entry.file_type().is_file()
                    && entry.path().extension().is_some_and(|ending| ending == "rs")
                {
                    found_any = true;
                    files.insert(entry.into_path());
                }
            }
            if !found_any {
                return Err(format!("{}: no .rs file is there", path.display()));
            }
        }
        Ok(files)
    }
}

/// The files and directories of the modules that a file declares for tests only.
fn test_modules(file: &SourceFile) -> Vec<PathBuf> {
    let owns_its_folder =
        ["mod.rs", "lib.rs", "main.rs"].iter().any(|name| file.path.ends_with(name));
    let parent = Place { file: file.path.clone(), owns_its_folder };
    let tests = file.modules.iter().filter(|module| module.is_test);
    let places = tests.flat_map(|module| module.places(&parent));
    places.flat_map(|place| [place.file.with_extension(""), place.file]).collect()
}
