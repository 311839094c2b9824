//! Reads a run that may be spread over several files.

use crate::output::complain;
use crate::read::read;
use profiled::profile::{Join, Profile};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A file, with what its ranks did after `MPI_Finalize`. The files with that are added to `joined`.
fn read_whole(path: &Path, joined: &mut Vec<PathBuf>) -> Result<Profile, String> {
    let mut job = read(path)?;
    let sequels = match job.ranks.len() {
        1 => Vec::from_iter(Some(path.with_extension("after.json")).filter(|file| file.is_file())),
        _ => rank_files(path, ".after"),
    };
    for file in sequels {
        let mut sequel = read(&file)?;
        if is_sequel(&job, &sequel) {
            sequel.run.warnings.clear();
            job.merge(sequel, Join::InTurn);
            joined.extend(file.canonicalize());
        }
    }
    Ok(job)
}

/// It begins just where its rank ends in the job. An earlier job may have left others.
fn is_sequel(job: &Profile, sequel: &Profile) -> bool {
    let [later] = &sequel.ranks[..] else { return false };
    job.rank(later.rank)
        .is_some_and(|rank| rank.started_ns.checked_add(rank.wall_ns) == Some(later.started_ns))
}

/// `run.json`, or if the job's ranks have not merged, `run.rank0.json` and the others beside it.
pub fn read_run(path: &Path) -> Result<Profile, String> {
    let (files, written) =
        (rank_files(path, ""), |path: &Path| fs::metadata(path).ok()?.modified().ok());
    if path.exists() || files.is_empty() {
        if let Some(newer) = files.iter().find(|file| written(file) > written(path)) {
            complain(&format!(
                "{} is newer than {}; `profiled merge` reads the ranks' own files",
                newer.display(),
                path.display()
            ));
        }
        return read_whole(path, &mut Vec::new());
    }
    // An earlier job may have left files for ranks that the latest one does not have.
    let mut profiles = read_each(&files)?;
    let size = profiles.last().map(|latest| latest.run.job_size);
    profiles.retain(|profile| Some(profile.run.job_size) == size);
    Ok(merge(profiles))
}

fn rank_files(path: &Path, last: &str) -> Vec<PathBuf> {
    let is_of_a_rank = |file: &PathBuf| {
        let (stem, part) = file.file_stem()?.to_str()?.rsplit_once(".rank")?;
        part.strip_suffix(last)?.parse::<u32>().ok()?;
        Some(path.file_stem()? == stem && file.extension() == path.extension())
    };
    let entries = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let files = entries.map(|entry| path.with_file_name(entry.file_name()));
    files.filter(|file| is_of_a_rank(file) == Some(true)).collect()
}

/// Files of different ranks ran side by side, and those of one rank in turn.
pub fn read_merged(files: &[PathBuf]) -> Result<Profile, String> {
    read_each(files).map(merge)
}

/// In order of starting.
fn read_each(files: &[PathBuf]) -> Result<Vec<Profile>, String> {
    let (mut profiles, mut seen) = (Vec::new(), HashMap::new());
    let mut joined = Vec::new();
    let all: Result<Vec<Profile>, String> =
        files.iter().map(|path| read_whole(path, &mut joined)).collect();
    let joined: HashSet<PathBuf> = joined.into_iter().collect();
    for (path, profile) in files.iter().zip(all?) {
        if path.canonicalize().is_ok_and(|path| joined.contains(&path)) {
            continue;
        }
        for rank in &profile.ranks {
            if let Some(other) = seen.insert((rank.rank, rank.host.clone(), rank.started_ns), path)
            {
                return Err(format!(
                    "{} and {} hold the same run of rank {}",
                    other.display(),
                    path.display(),
                    rank.rank
                ));
            }
        }
        profiles.push(profile);
    }
    profiles.sort_by_key(|profile| profile.ranks.iter().map(|rank| rank.started_ns).min());
    Ok(profiles)
}

/// A rank that comes again begins the next job, and so does another size of job.
fn merge(profiles: Vec<Profile>) -> Profile {
    let mut jobs: Vec<Profile> = Vec::new();
    for profile in profiles {
        let is_part_of = |job: &Profile| {
            let is_known = |rank| job.rank(rank).is_some();
            job.run.job_size == profile.run.job_size
                && !profile.ranks.iter().any(|rank| is_known(rank.rank))
        };
        match jobs.last_mut() {
            Some(job) if is_part_of(job) => job.merge(profile, Join::Ranks),
            _ => jobs.push(profile),
        }
    }
    Profile::in_turn(jobs)
}
