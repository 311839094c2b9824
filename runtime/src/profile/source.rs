//! A profile holds no source text. Reports read it from disk, and make sure that it is the same.

use std::path::Path;

const LARGEST_FILE: u64 = 32 << 20;

pub fn read_source(path: &Path) -> Option<String> {
    // The files of `/proc` claim to be empty, and some never end.
    path.metadata()
        .ok()
        .filter(|found| found.is_file() && (1..=LARGEST_FILE).contains(&found.len()))?;
    Some(
        String::from_utf8_lossy(&std::fs::read(path).ok()?)
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}

/// FNV-1a, which is part of the file format. Another checkout's line endings do not change it.
pub fn digest_of_source(text: &str) -> u64 {
    let bytes = text.bytes().filter(|&byte| byte != b'\r');
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
