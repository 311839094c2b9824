//! Changes people's files, with care.

use crate::edit::{self, Change};
use crate::manifest;
use crate::output::{about, print, shown};
use crate::source::functions::SourceFile;
use crate::tool::{git, output};
use clap::Args;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

impl Change {
    /// It is written in place, which keeps the file's owner and its other names. A write that fails,
    /// as on a full disk, leaves room for the old text.
    fn write(&self) -> io::Result<()> {
        let overwrite = |text: &str| {
            let mut file = File::options().write(true).open(&self.path)?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)
        };
        overwrite(&self.new).inspect_err(|_| _ = overwrite(&self.old))
    }

    /// Whether it differs from its last commit only by what this command has added.
    fn is_otherwise_committed(&self) -> bool {
        let bare = |text: String| match self.path.ends_with("Cargo.toml") {
            true => Some(manifest::without_our_lines(&text)),
            false => {
                let file = SourceFile::parse(&self.path, text, false).ok()?;
                Some(edit::edited(&file.text, edit::undone(&file)))
            }
        };
        let mut name = std::ffi::OsString::from("HEAD:./");
        name.extend(self.path.file_name());
        let committed =
            output(git(self.path.parent().unwrap_or(&self.path), "cat-file --filters").arg(name));
        let committed = committed.ok().and_then(|bytes| bare(String::from_utf8(bytes).ok()?));
        committed.is_some() && committed == bare(self.old.clone())
    }
}

#[derive(Args)]
pub struct Care {
    /// Show the change, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Also change files that are not committed to git
    #[arg(long)]
    pub allow_dirty: bool,
}

impl Care {
    pub fn apply(&self, changes: &[Change]) -> Result<(), String> {
        if self.dry_run {
            return changes.iter().try_for_each(|Change { path, old, new, .. }| {
                let name = shown(path).display().to_string();
                print(
                    similar::TextDiff::from_lines(old, new)
                        .unified_diff()
                        .context_radius(1)
                        .header(&name, &name)
                        .to_string(),
                )
            });
        }
        if !self.allow_dirty {
            refuse_uncommitted(changes)?;
        }
        // No file is changed unless all can be.
        for Change { path, .. } in changes {
            if std::fs::metadata(path).map_err(about(path))?.permissions().readonly() {
                return Err(format!(
                    "{}: is read-only, so nothing was changed",
                    shown(path).display()
                ));
            }
            File::options().write(true).open(path).map_err(about(path))?;
        }
        changes.iter().try_for_each(|change| change.write().map_err(about(&change.path)))
    }
}

fn refuse_uncommitted(changes: &[Change]) -> Result<(), String> {
    let mut by_directory: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
    for change in changes {
        by_directory.entry(change.path.parent().unwrap_or(&change.path)).or_default().push(change);
    }
    for (directory, changes) in by_directory {
        let mut status = git(directory, "status --porcelain -z --ignored --untracked-files=all --");
        status.args(changes.iter().filter_map(|change| change.path.file_name()));
        let status = output(&mut status).map(String::from_utf8_lossy_owned);
        for change in changes {
            let is_its = |entry: &&str| {
                entry
                    .get(3..)
                    .is_some_and(|path| Path::new(path).file_name() == change.path.file_name())
            };
            let problem = match status.as_deref().map(|status| status.split('\0').find(is_its)) {
                Ok(None) => continue,
                Ok(Some(entry)) if !entry.starts_with(['?', '!']) => {
                    if change.is_otherwise_committed() {
                        continue;
                    }
                    "has uncommitted changes"
                }
                _ => "is not under version control",
            };
            return Err(format!(
                "{} {problem}, so nothing was changed; commit it, or pass --allow-dirty",
                shown(&change.path).display()
            ));
        }
    }
    Ok(())
}
