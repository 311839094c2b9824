//! The lines that `annotate` adds to a package's `Cargo.toml`. They are edited as text, so that
//! `--undo` restores every byte.

use crate::edit::Change;
use crate::output::shown;
use crate::runtime;
use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use toml::{Table, Value};
use walkdir::WalkDir;

const MARK: &str = " # auto";
const FEATURE: &str = "profile = [\"profiled/profile\"]";

fn manifests_of<'a>(files: impl Iterator<Item = &'a Path>) -> BTreeSet<Option<PathBuf>> {
    let manifest_of = |file: &Path| {
        file.ancestors().map(|directory| directory.join("Cargo.toml")).find(|path| path.is_file())
    };
    files.map(manifest_of).collect()
}

/// For each package that the files are in, what it lacks, and words on that.
pub fn additions<'a>(
    files: impl Iterator<Item = &'a Path>,
    is_dry: bool,
) -> Result<(Vec<Change>, String), String> {
    let (mut changes, mut remarks) = (Vec::new(), String::new());
    for path in manifests_of(files) {
        let old = path.as_ref().and_then(|path| read_to_string(path).ok()).unwrap_or_default();
        let manifest: Table = old.parse().unwrap_or_default();
        let section = |name| manifest.get(name).and_then(Value::as_table).into_iter().flatten();
        let mut enabled = section("features").filter_map(|(_, list)| list.as_array()).flatten();
        let mut missing = Vec::new();
        if !section("dependencies").any(|(name, _)| name == "profiled") {
            missing.push(("dependencies", format!("profiled = {}", runtime::origin(is_dry)?)));
        }
        if !enabled
            .any(|entry| matches!(entry.as_str(), Some("profiled/profile" | "profiled?/profile")))
        {
            missing.push(("features", FEATURE.to_owned()));
        }
        let (mut new, name) = (old.clone(), path.as_deref().map_or(Path::new("Cargo.toml"), shown));
        for (table, line) in missing {
            match with_line(&new, table, &line).filter(|_| manifest.contains_key("package")) {
                Some(longer) => new = longer,
                None => {
                    remarks += &format!("{} still needs, in [{table}]: {line}\n", name.display())
                }
            }
        }
        if new != old {
            let verb = if is_dry { "would edit" } else { "edited" };
            remarks += &format!("{verb} {}; build with --features profile\n", name.display());
            changes.extend(path.map(|path| Change { path, sites: 0, old, new }));
        }
    }
    Ok((changes, remarks))
}

/// `None` where the table is written in a way that leaves no place for it, or has its key.
fn with_line(text: &str, table: &str, line: &str) -> Option<String> {
    let (header, end) = (format!("[{table}]"), if text.contains("\r\n") { "\r\n" } else { "\n" });
    let is_header = |line: &&str| line.split('#').next().is_some_and(|code| code.trim() == header);
    let (at, lines) = match text.lines().find(is_header) {
        Some(found) => (text.substr_range(found)?.end, format!("{end}{line}{MARK}")),
        None => (
            text.trim_end_matches(['\r', '\n']).len(),
            format!("{end}{end}{header}{MARK}{end}{line}{MARK}"),
        ),
    };
    Some([&text[..at], &lines, &text[at..]].concat()).filter(|new| new.parse::<Table>().is_ok())
}

/// A table's header stays if somebody has put more under it.
pub fn without_our_lines(text: &str) -> String {
    let pieces: Vec<&str> = text.split('\n').collect();
    let is_ours = |line: &str, starts: [&str; 2]| {
        line.trim_end().ends_with(MARK) && starts.iter().any(|start| line.starts_with(start))
    };
    let is_an_entry = |line: &str| is_ours(line, ["profiled =", "profile ="]);
    let mut kept: Vec<&str> = Vec::new();
    for (at, line) in pieces.iter().enumerate() {
        let mut below = pieces[at + 1..].iter().take_while(|line| !line.starts_with('['));
        if is_ours(line, ["[dependencies]", "[features]"])
            && below.all(|line| is_an_entry(line) || line.trim().is_empty())
        {
            kept.pop_if(|before| before.trim().is_empty());
        } else if !is_an_entry(line) {
            kept.push(line);
        }
    }
    let new = kept.join("\n");
    // The file's last line had no ending before ours came after it.
    if text.ends_with('\r') { new } else { new.trim_end_matches('\r').to_owned() }
}

/// Takes our lines out of the manifests of the packages that no longer need them after `changes`.
pub fn restorations(files: &BTreeSet<PathBuf>, changes: &[Change]) -> (Vec<Change>, String) {
    let uses_us = |file: &Path| {
        let changed = changes.iter().find(|change| change.path == file);
        let text = changed.map(|change| change.new.clone()).or_else(|| read_to_string(file).ok());
        text.is_some_and(|text| text.contains("profiled::"))
    };
    let (mut restored, mut remarks) = (Vec::new(), String::new());
    for path in manifests_of(files.iter().map(PathBuf::as_path)).into_iter().flatten() {
        let old = read_to_string(&path).unwrap_or_default();
        let new = without_our_lines(&old);
        if new == old {
            continue;
        }
        let is_another = |folder: &Path| {
            ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists())
        };
        let walk = WalkDir::new(path.parent().unwrap_or(&path)).into_iter();
        let entries = walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_type().is_dir() || !is_another(entry.path())
        });
        let mut sources = entries.flatten().map(|entry| entry.into_path());
        let name = shown(&path).display();
        match sources.find(|file| file.extension() == Some("rs".as_ref()) && uses_us(file)) {
            Some(user) => {
                remarks += &format!("{name} keeps the dependency for {}\n", shown(&user).display())
            }
            None => {
                remarks += &format!("and the lines in {name}\n");
                restored.push(Change { path, sites: 0, old, new });
            }
        }
    }
    (restored, remarks)
}
