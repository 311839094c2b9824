//! Reads a profile, and says in one line what is wrong with a file that is none.

use crate::output::about;
use profiled::profile::Profile;
use profiled::profile::check::check;
use profiled::profile::file::{FORMAT, Header, VERSION};
use serde_json::error::Category;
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
    let text = text.trim_start_matches('\u{feff}');
    let no_header =
        || format!("is not a profile (expected \"format\": \"{FORMAT}\" and a version)");
    let header: Header = serde_json::from_str(text).map_err(|error| match error.classify() {
        Category::Eof if text.trim().is_empty() => "is empty".to_owned(),
        Category::Eof => format!("is cut short ({error})"),
        Category::Data => no_header(),
        Category::Io | Category::Syntax => format!("is not a profile ({error})"),
    })?;
    match (header.format == FORMAT, header.version) {
        (true, VERSION) => {}
        (true, version) if version > VERSION => {
            return Err(format!(
                "has format version {version}, and this release reads up to {VERSION}; update profiled"
            ));
        }
        _ => return Err(no_header()),
    }
    let parsed = serde_json::from_str(text).map_err(|error| error.to_string());
    parsed.and_then(check).map_err(|cause| format!("is damaged ({cause})"))
}
