//! `profiled annotate`.

use crate::edit::{self, ATTRIBUTE, Care, Change, Edit};
use crate::functions::{Function, SourceFile};
use crate::output::{Outcome, about, complain, print};
use crate::{manifest, test_code};
use clap::Args;
use profiled::report::units::plural;
use std::collections::BTreeSet;
use std::path::PathBuf;
use walkdir::{DirEntry, WalkDir};

#[derive(Args)]
#[command(
    after_help = "By default a function gets the attribute if it is not #[inline], has a loop or more than two \
    statements, and returns () or a Result. Test code is left alone."
)]
pub struct Annotate {
    /// Rust files, or directories to search for them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Take every function that can carry the attribute; follow it with one run and `prune`
    #[arg(long)]
    all: bool,
    /// Remove the attributes that this command added, and keep those that people wrote
    #[arg(long, conflicts_with = "all")]
    undo: bool,
    #[command(flatten)]
    care: Care,
}

impl Annotate {
    pub fn run(self) -> Outcome {
        let mut paths = self.find_files()?;
        paths.retain(|path| self.undo || !test_code::is_beside_the_program(path));
        let mut went_well = true;
        let mut files = Vec::new();
        for path in &paths {
            match SourceFile::read(path) {
                Ok(file) => files.push(file),
                Err(cause) => {
                    complain(&format!("{cause}; left as it was"));
                    went_well = false;
                }
            }
        }
        if !self.undo {
            drop_test_modules(&mut files, &paths);
        }
        let edits = |file: &SourceFile| {
            file.functions.iter().filter_map(|function| self.edit(&file.text, function)).collect()
        };
        let changes: Vec<Change> =
            files.iter().filter_map(|file| Change::new(file, edits(file))).collect();
        self.care.apply(&changes)?;

        let verb = [["added", "would add"], ["removed", "would remove"]][usize::from(self.undo)]
            [usize::from(self.care.dry_run)];
        let sites = plural(changes.iter().map(|change| change.edits).sum(), "site");
        print(format!("{verb} {sites} in {}\n", plural(changes.len(), "file")))?;
        if !self.undo {
            print(manifest::missing_lines(files.iter().map(|file| file.path.as_path())))?;
        }
        Ok(went_well)
    }

    fn edit(&self, text: &str, function: &Function) -> Option<Edit> {
        if self.undo {
            let attribute = &function.attribute.as_ref()?.bytes;
            return edit::is_ours(text, attribute).then(|| edit::removal(text, attribute));
        }
        (function.is_candidate && (self.all || function.looks_coarse))
            .then(|| edit::insertion(text, function.start, ATTRIBUTE))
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

/// A file does not know that it is test code; the file with its `mod` line does.
fn drop_test_modules(files: &mut Vec<SourceFile>, asked: &BTreeSet<PathBuf>) {
    let parents: BTreeSet<PathBuf> =
        asked.iter().flat_map(|path| test_code::possible_parents(path)).collect();
    let others: Vec<SourceFile> =
        parents.difference(asked).filter_map(|path| SourceFile::read(path).ok()).collect();
    let tests: Vec<PathBuf> = files
        .iter()
        .chain(&others)
        .flat_map(|file| test_code::test_modules(&file.path, &file.syntax))
        .collect();
    files.retain(|file| !tests.iter().any(|test| file.path.starts_with(test)));
}
