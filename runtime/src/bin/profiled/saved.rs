//! The runs that the programs of `cargo profiled` have saved, as `PROGRAM@ID.json`.

use crate::metadata::Metadata;
use crate::output::shown;
use crate::tool::output;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub const FOLDER: &str = "runs";

pub struct Saved {
    /// It is not there if the job's ranks have not merged, but their own files are.
    pub path: PathBuf,
    pub program: String,
    pub written: SystemTime,
}

/// The oldest first.
pub fn list(folder: &Path) -> Vec<Saved> {
    let mut runs = BTreeMap::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((stem, ending)) = name.split_once('.') else { continue };
        let is_of_a_rank = ending.strip_prefix("rank").and_then(|rest| rest.strip_suffix(".json"));
        if (ending == "json" || is_of_a_rank.is_some_and(|rank| rank.parse::<u32>().is_ok()))
            && let Ok(written) = entry.metadata().and_then(|file| file.modified())
        {
            runs.entry(stem.to_owned())
                .and_modify(|time| *time = written.max(*time))
                .or_insert(written);
        }
    }
    let describe = |(stem, written): (String, _)| {
        let program = stem.rsplit_once('@')?.0.to_owned();
        Some(Saved { path: folder.join(stem + ".json"), program, written })
    };
    let mut runs: Vec<Saved> = runs.into_iter().filter_map(describe).collect();
    runs.sort_by_key(|run| run.written);
    runs
}

/// The last `N` runs of the program that has run last in the current directory's workspace.
pub fn latest<const N: usize>() -> Result<[PathBuf; N], String> {
    let described = output(&mut Metadata::command(None));
    let metadata = Metadata::parse(&described.map_err(
        |_| "no file was given, and there is no cargo workspace here whose latest run to take",
    )?)?;
    let folder = metadata.home_in(&metadata.shared()).join(FOLDER);
    let runs = list(&folder);
    let Some(Saved { program, .. }) = runs.last() else {
        return Err(format!(
            "no file was given, and `cargo profiled` has saved no run in {}; for another target directory, set CARGO_TARGET_DIR",
            shown(&folder).display()
        ));
    };
    let paths: Vec<PathBuf> =
        runs.iter().filter(|run| run.program == *program).map(|run| run.path.clone()).collect();
    paths
        .last_chunk()
        .cloned()
        .ok_or_else(|| format!("no file was given, and only one run of {program} has been saved"))
}
