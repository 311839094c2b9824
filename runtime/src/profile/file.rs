//! The `.json` file.

use super::{Profile, json};
use serde::Serialize;
use std::io::{self, Write};

pub const FORMAT: &str = "profiled";
pub const VERSION: u64 = 1;

pub fn write(profile: &Profile, out: &mut Vec<u8>) -> io::Result<()> {
    #[derive(Serialize)]
    struct File<'a> {
        format: &'a str,
        version: u64,
        #[serde(flatten)]
        profile: &'a Profile,
    }
    json::write(out, &File { format: FORMAT, version: VERSION, profile })?;
    writeln!(out)
}
