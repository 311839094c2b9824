//! Changes people's source files, with care.

use crate::functions::SourceFile;
use crate::output::{about, print};
use clap::Args;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

/// These follow each attribute that we add, so that `--undo` can tell it from a person's.
const LINE_MARK: &str = "// auto";
const INLINE_MARK: &str = "/* auto */";

pub const ATTRIBUTE: &str = "#[profiled::profiled]";
pub const SKIP: &str = "#[profiled::profiled(skip)]";

/// Bytes to replace, and their replacement.
pub type Edit = (Range<usize>, String);

/// The start of the line, if only blanks stand between it and `at`.
fn own_line(text: &str, at: usize) -> Option<usize> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    (before.is_empty() || before == "\u{feff}" || before.ends_with('\n')).then_some(before.len())
}

/// Puts the attribute before the item at `at`, on a line of its own if the item begins one.
pub fn insertion(text: &str, at: usize, attribute: &str) -> Edit {
    let Some(line) = own_line(text, at) else {
        return (at..at, format!("{attribute} {INLINE_MARK} "));
    };
    let nearest_end = text[at..].find('\n').map(|end| at + end).or_else(|| text.rfind('\n'));
    let ending =
        if nearest_end.is_some_and(|end| text[..end].ends_with('\r')) { "\r\n" } else { "\n" };
    (line..line, format!("{}{attribute} {LINE_MARK}{ending}", &text[line..at]))
}

/// The end of our mark, if the attribute that ends at `at` has one. Rustfmt may have moved it.
fn mark_end(text: &str, at: usize) -> Option<usize> {
    let on_the_line = text[at..].trim_start_matches([' ', '\t']).strip_prefix(LINE_MARK);
    let on_the_line =
        on_the_line.filter(|rest| rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']));
    let rest = on_the_line.or_else(|| text[at..].trim_start().strip_prefix(INLINE_MARK))?;
    Some(text.len() - rest.len())
}

pub fn is_ours(text: &str, attribute: &Range<usize>) -> bool {
    [ATTRIBUTE, SKIP].contains(&&text[attribute.clone()]) && mark_end(text, attribute.end).is_some()
}

/// Takes out an attribute and its mark, and their line if nothing else is on it.
pub fn removal(text: &str, attribute: &Range<usize>) -> Edit {
    let rest = text[mark_end(text, attribute.end).unwrap_or(attribute.end)..]
        .trim_start_matches([' ', '\t']);
    let next_line = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'));
    let (start, rest) =
        own_line(text, attribute.start).zip(next_line).unwrap_or((attribute.start, rest));
    (start..text.len() - rest.len(), String::new())
}

pub struct Change {
    pub path: PathBuf,
    pub edits: usize,
    old: String,
    new: String,
}

impl Change {
    /// `None` if there is nothing to do.
    pub fn new(file: &SourceFile, mut edits: Vec<Edit>) -> Option<Change> {
        edits.sort_by_key(|(bytes, _)| bytes.start);
        edits.dedup();
        let (mut new, mut copied) = (String::new(), 0);
        for (bytes, replacement) in &edits {
            new.extend([&file.text[copied..bytes.start], replacement]);
            copied = bytes.end;
        }
        new.push_str(&file.text[copied..]);
        (!edits.is_empty()).then(|| Change {
            path: file.path.clone(),
            edits: edits.len(),
            old: file.text.clone(),
            new,
        })
    }
}

#[derive(Args)]
pub struct Care {
    /// Show the change, and make none
    #[arg(long)]
    pub dry_run: bool,
    /// Also change files that are not committed to git
    #[arg(long)]
    allow_dirty: bool,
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
            profiled::atomic_file::check(path).map_err(about(path))?;
        }
        changes.iter().try_for_each(|Change { path, new, .. }| {
            profiled::atomic_file::write(path, new).map_err(about(path))
        })
    }
}

/// The path from the current directory, if it is below it.
pub fn shown(path: &Path) -> &Path {
    std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path)
}

fn refuse_uncommitted(changes: &[Change]) -> Result<(), String> {
    let mut by_directory: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for Change { path, .. } in changes {
        by_directory.entry(path.parent().unwrap_or(path)).or_default().extend(path.file_name());
    }
    for (directory, names) in by_directory {
        let mut git = Command::new("git");
        git.args([
            "--literal-pathspecs",
            "status",
            "--porcelain",
            "-z",
            "--ignored",
            "--untracked-files=all",
            "--",
        ]);
        let status = git
            .args(&names)
            .current_dir(directory)
            .output()
            .ok()
            .filter(|output| output.status.success());
        let first = status.map(|output| {
            String::from_utf8_lossy(&output.stdout)
                .split('\0')
                .next()
                .unwrap_or_default()
                .to_owned()
        });
        let (name, problem) = match first.as_deref() {
            Some("") => continue,
            Some(entry) if !entry.starts_with(['?', '!']) => {
                (Path::new(&entry[3..]).file_name(), "has uncommitted changes")
            }
            Some(entry) => (Path::new(&entry[3..]).file_name(), "is not under version control"),
            None => (names.first().copied(), "is not under version control"),
        };
        let path = directory.join(name.unwrap_or_default());
        return Err(format!(
            "{} {problem}, so nothing was changed; commit it, or pass --allow-dirty",
            shown(&path).display()
        ));
    }
    Ok(())
}
