//! Reads a profile, and says in one line what is wrong with a file that is none.

use crate::about;
use profiled::profile::Profile;
use profiled::profile::check::check;
use profiled::profile::file::{FORMAT, VERSION};
use serde::Deserialize;
use std::fs;
use std::path::Path;

/// A larger file would not fit in memory once it is parsed.
const LARGEST_FILE: u64 = 8 << 30;

pub fn read(path: &Path) -> Result<Profile, String> {
    if fs::metadata(path).map_err(about(path))?.len() > LARGEST_FILE {
        return Err(format!("{} is larger than {} GiB", path.display(), LARGEST_FILE >> 30));
    }
    let text = fs::read_to_string(path).map_err(about(path))?;
    parse(&text).map_err(|cause| format!("{} {cause}", path.display()))
}

/// The error is the cause, to stand after the file's name.
fn parse(text: &str) -> Result<Profile, String> {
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
    let parsed = serde_json::from_str(text).map_err(|error| error.to_string());
    parsed.and_then(check).map_err(|cause| format!("is damaged ({cause})"))
}
