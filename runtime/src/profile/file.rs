//! The `.json` file.

use super::{Profile, Tree};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

const FORMAT: &str = "profiled";
const VERSION: u64 = 1;

/// Far past what the recorder makes. They keep a damaged file from taking for ever.
pub const MAX_DEPTH: usize = 4096;
pub const MAX_PATHS: usize = 10_000_000;

pub fn write(profile: &Profile, out: &mut Vec<u8>) -> io::Result<()> {
    #[derive(Serialize)]
    struct File<'a> {
        format: &'a str,
        version: u64,
        #[serde(flatten)]
        profile: &'a Profile,
    }
    serde_json::to_writer(&mut *out, &File { format: FORMAT, version: VERSION, profile })?;
    writeln!(out)
}

/// The error is the cause, to stand after the file's name.
#[inline] // So that only the builds that read files compile the parser.
pub fn read(text: &str) -> Result<Profile, String> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<serde_json::Value>,
        version: Option<u64>,
    }
    let text = text.trim_start_matches('\u{feff}');
    let header: Header = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true if text.trim().is_empty() => "is empty".to_owned(),
        true => format!("is cut short ({error})"),
        false => format!("is not a profile ({error})"),
    })?;
    match (header.format.is_some_and(|format| format == FORMAT), header.version) {
        (true, Some(VERSION)) => {}
        (true, Some(version)) if version > VERSION => {
            return Err(format!(
                "has format version {version}, and this release reads up to {VERSION}; update profiled"
            ));
        }
        _ => {
            return Err(format!(
                "is not a profile (expected \"format\": \"{FORMAT}\" and a version)"
            ));
        }
    }
    parse(text.as_bytes())
}

/// [`read`], for bytes that are known to be of this version.
#[inline]
pub fn parse(bytes: &[u8]) -> Result<Profile, String> {
    let parsed = serde_json::from_slice(bytes).map_err(|error| error.to_string());
    parsed.and_then(check).map_err(|cause| format!("is damaged ({cause})"))
}

/// Makes sure of what the reports rely on: every index is in range, and trees have no cycles.
fn check(mut profile: Profile) -> Result<Profile, String> {
    let trees = profile.phases.iter().map(|phase| &phase.paths).chain([&profile.paths]);
    for tree in trees {
        check_tree(tree, profile.sites.len())?;
    }
    let (rows, mut missing) = (profile.paths.len(), None);
    profile.each_reference(|&mut row| missing = missing.or((row >= rows).then_some(row)));
    match missing {
        Some(row) => Err(format!("it refers to path {row}, of {rows}")),
        None => Ok(profile),
    }
}

fn check_tree(tree: &Tree, sites: usize) -> Result<(), String> {
    if tree.len() > MAX_PATHS {
        return Err(format!("it has more than {MAX_PATHS} paths"));
    }
    let mut depths: Vec<usize> = Vec::with_capacity(tree.len());
    for (id, row) in tree.iter().enumerate() {
        let depth = match row.key.parent {
            None => 1,
            Some(parent) if parent < id => depths[parent] + 1,
            Some(parent) => {
                return Err(format!("path {id} comes before its parent, {parent}: a cycle?"));
            }
        };
        if depth > MAX_DEPTH {
            return Err(format!("path {id} is more than {MAX_DEPTH} deep"));
        }
        if row.key.site >= sites {
            return Err(format!("path {id} refers to site {}, of {sites}", row.key.site));
        }
        depths.push(depth);
    }
    Ok(())
}
