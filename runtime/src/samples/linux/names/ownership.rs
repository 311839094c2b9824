//! Tells the user's own code from the standard library's, a dependency's and the profiler's.

use crate::site;
use std::collections::HashSet;

/// Where compilers, cargo and the system keep sources.
const PACKAGES: [&str; 3] = ["/registry/src/", "/git/checkouts/", "/vendor/"];
const TOOLS: [&str; 4] = ["/rustc/", "/rust/deps/", "/usr/include/", "/usr/lib/"];
const INSIDE_TOOLS: [&str; 3] = ["/rustlib/src/", "/include/c++/", "/lib/gcc/"];
const PROFILER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");

pub struct Ownership {
    /// Those that have annotations.
    crates: HashSet<&'static str>,
    /// As `file!()` gives them.
    files: HashSet<&'static str>,
}

/// The folder of a package that cargo has fetched.
fn package(file: &str) -> Option<&str> {
    let inside = PACKAGES.iter().find_map(|folder| Some(file.find(folder)? + folder.len()))?;
    Some(&file[..file[inside..].find("/src/").map_or(file.len(), |length| inside + length)])
}

impl Ownership {
    pub fn new() -> Self {
        let sources = || site::listed().map(|site| &site.source);
        Ownership {
            crates: sources().filter_map(|source| source.module.split("::").next()).collect(),
            files: sources().map(|source| source.file).collect(),
        }
    }

    pub fn is_the_profilers(file: &str) -> bool {
        file.starts_with(PROFILER)
    }

    /// A package with annotations is the user's, wherever it lies.
    pub fn has_file(&self, file: &str) -> bool {
        let is_a_tools = TOOLS.iter().any(|folder| file.starts_with(folder))
            || INSIDE_TOOLS.iter().any(|folder| file.contains(folder));
        let is_annotated = |package: &str| self.files.iter().any(|own| own.starts_with(package));
        !is_a_tools && !Self::is_the_profilers(file) && package(file).is_none_or(is_annotated)
    }

    /// For code with no line tables.
    pub fn has_crate(&self, name: &str) -> bool {
        self.crates.contains(name)
    }

    /// The folder that the program was built in, if this file shows it.
    pub fn root_of<'a>(&self, file: &'a str) -> Option<&'a str> {
        let tails = file.match_indices('/').map(|(at, _)| file.split_at(at + 1));
        tails.filter(|(_, tail)| self.files.contains(tail)).map(|(root, _)| root).next()
    }
}
