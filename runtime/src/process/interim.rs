//! The files that a rank saves on the way, which its job's files make stale. An earlier job that was
//! killed may have left its only record under the same names.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Interim(Vec<File>);

struct File {
    path: PathBuf,
    /// Where the earlier job's has been put.
    earlier: Option<PathBuf>,
}

impl Interim {
    pub const fn new() -> Self {
        Interim(Vec::new())
    }

    /// The rank is about to write `path`.
    pub fn claim(&mut self, path: &Path, aside: PathBuf) {
        if self.0.iter().all(|file| file.path != path) {
            let earlier = (path.is_file() && fs::rename(path, &aside).is_ok()).then_some(aside);
            self.0.push(File { path: path.to_owned(), earlier });
        }
    }

    /// If they `are_stale`, all is left as it was found.
    pub fn end(&mut self, are_stale: bool) {
        for File { path, earlier } in self.0.drain(..).filter(|_| are_stale) {
            _ = match earlier {
                Some(earlier) => fs::rename(earlier, path),
                None => fs::remove_file(path),
            };
        }
    }
}
