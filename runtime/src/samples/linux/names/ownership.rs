//! Tells the user's own code from the standard library's, a dependency's and the profiler's.

use super::binary::Binary;
use super::functions::Name;
use crate::site::{self, SavedRuns};
use std::collections::HashSet;

/// Where compilers, cargo and the system keep sources.
const PACKAGES: [&str; 3] = ["/registry/src/", "/git/checkouts/", "/vendor/"];
const TOOLS: [&str; 4] = ["/rustc/", "/rust/deps/", "/usr/include/", "/usr/lib/"];
const INSIDE_TOOLS: [&str; 3] = ["/rustlib/src/", "/include/c++/", "/lib/gcc/"];
const PROFILER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");

/// The libraries whose threads work for whoever called them.
const POOLS: [&str; 4] = ["libgomp", "libomp.", "libiomp", "libopenblas"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Owner {
    User,
    Profiler,
    /// Rayon's core, which hands jobs out. Its iterators and sorts do real work.
    Scheduler,
    /// OpenMP, or another library with threads of its own.
    Pool,
    /// The standard library, or one of the system's.
    System,
    #[default]
    Other,
}

pub struct Ownership {
    /// Those that have annotations.
    crates: HashSet<&'static str>,
    /// As `file!()` gives them.
    files: HashSet<&'static str>,
    /// Where `cargo profiled` has its copy of the source.
    copy: Option<String>,
}

/// The folder of a package that cargo has fetched.
fn package(file: &str) -> Option<&str> {
    (!file.contains("/src/vendor/")).then_some(())?;
    let inside = PACKAGES.iter().find_map(|folder| Some(file.find(folder)? + folder.len()))?;
    Some(&file[..file[inside..].find("/src/").map_or(file.len(), |length| inside + length)])
}

impl Ownership {
    pub fn new() -> Self {
        let sources = || site::listed().map(|site| &site.source);
        Ownership {
            crates: sources().filter_map(|source| source.module.split("::").next()).collect(),
            files: sources().map(|source| source.file).collect(),
            copy: SavedRuns::folder().map(|runs| {
                runs.with_file_name(crate::settings::MIRROR_FOLDER).to_string_lossy().into()
            }),
        }
    }

    /// The C and Fortran that a build script compiles have the copy's paths.
    pub fn original(&self, file: String) -> String {
        self.copy
            .as_ref()
            .and_then(|copy| file.strip_prefix(copy).map(str::to_owned))
            .unwrap_or(file)
    }

    /// `file` is empty without line tables.
    pub fn owner(&self, binary: &Binary, name: Option<&Name>, file: &str) -> Owner {
        let (module, shown) = name.map_or(("", ""), |name| (name.module(), &name.shown));
        let krate = module.split("::").next().unwrap_or_default();
        let is_a_tools = TOOLS.iter().any(|folder| file.starts_with(folder))
            || INSIDE_TOOLS.iter().any(|folder| file.contains(folder));
        // A package with annotations is the user's, wherever it lies.
        let is_annotated = |package: &str| self.files.iter().any(|own| own.starts_with(package));
        let is_package = |name: &str| match package(file) {
            Some(folder) => folder.rsplit('/').next().is_some_and(|last| last.starts_with(name)),
            None => file.is_empty() && krate.starts_with(name),
        };
        match krate {
            // Without line tables, these have the user's futures and closures inlined in them.
            "profiled"
                if file.is_empty()
                    && ["future", "fork"].iter().any(|part| module.contains(part)) =>
            {
                Owner::Other
            }
            _ if file.starts_with(PROFILER)
                || (krate == "profiled" && (file.is_empty() || is_a_tools)) =>
            {
                Owner::Profiler
            }
            // `#[global_allocator]` puts these on its own line.
            _ if shown.starts_with("__rust_") => Owner::System,
            _ if POOLS.iter().any(|name| binary.name.starts_with(name)) => Owner::Pool,
            _ if ["rayon-core", "rayon_core", "crossbeam"].into_iter().any(is_package) => {
                Owner::Scheduler
            }
            _ if is_a_tools || binary.is_of_the_system => Owner::System,
            "std" | "core" | "alloc" if file.is_empty() => Owner::System,
            _ if file.is_empty() && self.crates.contains(krate) => Owner::User,
            _ if !file.is_empty() && package(file).is_none_or(is_annotated) => Owner::User,
            _ => Owner::Other,
        }
    }

    /// The folder that the program was built in, if this file shows it.
    pub fn root_of<'a>(&self, file: &'a str) -> Option<&'a str> {
        let tails = file.match_indices('/').map(|(at, _)| file.split_at(at + 1));
        tails.filter(|(_, tail)| self.files.contains(tail)).map(|(root, _)| root).next()
    }
}
