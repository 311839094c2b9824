//! A copy of a part of the file system, in which a few files differ. All else is symbolic links, so
//! data costs nothing. Each file stands at its whole path, so relative paths lead where they did.

use crate::output::about;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A file that a build script names is copied up to this size, in case the script writes to it.
const LARGEST_COPY: u64 = 1 << 20;

pub fn digest(bytes: &[u8]) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(bytes)
}

/// What a mirror is to hold. Paths are those of the originals.
#[derive(Default)]
pub struct Contents {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// Folders that are to be real ones, beside those that lead to the files.
    pub folders: BTreeSet<PathBuf>,
    pub hidden: BTreeSet<PathBuf>,
    /// Everything under these is there. Above them it is only what has one of `names`: a tool that
    /// follows links, as `scp -r` does, must not find the whole machine in the target directory.
    pub projects: BTreeSet<PathBuf>,
    pub names: BTreeSet<OsString>,
}

/// The words of a text that may be parts of paths.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'', '/', '\n', '{', '}']).filter(|name| (1..=255).contains(&name.len()))
}

impl Contents {
    /// Keeps a build script that writes to its package's folder away from the user's files.
    pub fn shield(&mut self, folder: &Path, names: &BTreeSet<&str>) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let is_named = entry.file_name().to_str().is_some_and(|name| names.contains(name));
            match entry.metadata().ok().filter(|_| is_named && !self.is_left_out(&path)) {
                Some(found) if found.is_dir() => {
                    self.shield(&path, names);
                    self.folders.insert(path);
                }
                Some(found)
                    if found.is_file()
                        && found.len() <= LARGEST_COPY
                        && !self.files.contains_key(&path) =>
                {
                    self.files.extend(fs::read(&path).map(|bytes| (path, bytes)));
                }
                _ => {}
            }
        }
    }

    /// Build scripts may ask git for the commit. Without an index, git cannot change the user's.
    pub fn add_repository_of(&mut self, folder: &Path) {
        let Some(top) = folder.ancestors().find(|top| top.join(".git").exists()) else { return };
        self.projects.insert(top.to_owned());
        let git = top.join(".git");
        self.hidden.extend(["index", "modules", "worktrees"].map(|name| git.join(name)));
        if git.is_dir() {
            self.folders.insert(git)
        } else {
            self.hidden.insert(git)
        };
    }

    fn is_left_out(&self, path: &Path) -> bool {
        self.hidden.contains(path) || path.ends_with(".git")
    }
}

/// What the last update has made. A build script or cargo may have changed such a file since, and then
/// it has to stay until the original changes.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    files: BTreeMap<PathBuf, u64>,
    folders: BTreeSet<PathBuf>,
}

pub struct Mirror {
    pub top: PathBuf,
}

impl Mirror {
    pub fn within(folder: &Path) -> Self {
        Mirror { top: folder.join(profiled::settings::MIRROR_FOLDER) }
    }

    pub fn place(&self, original: &Path) -> PathBuf {
        self.top.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// Touches only what has changed, so that cargo's cache holds. Gives the files that it has written.
    pub fn update<'a>(&self, contents: &'a Contents) -> Result<Vec<&'a Path>, String> {
        let ledger = self.top.with_extension("json");
        let old: Option<Ledger> =
            fs::read(&ledger).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let parents = contents.files.keys().filter_map(|file| file.parent());
        let folders =
            parents.chain(contents.folders.iter().map(PathBuf::as_path)).flat_map(Path::ancestors);
        let new = Ledger {
            files: contents
                .files
                .iter()
                .map(|(path, bytes)| (path.clone(), digest(bytes)))
                .collect(),
            folders: folders.collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect(),
        };
        let has_changed = old.as_ref() != Some(&new);
        if has_changed {
            // If we are killed on the way, the next update starts from nothing.
            remove(&ledger).map_err(about(&ledger))?;
        }
        let old = old
            .map_or_else(|| remove(&self.top).map(|()| Ledger::default()), Ok)
            .map_err(about(&self.top))?;
        let gone = old.files.keys().filter(|file| !new.files.contains_key(*file));
        for path in gone.chain(old.folders.difference(&new.folders)) {
            remove(&self.place(path)).map_err(about(&self.place(path)))?;
        }
        // A folder comes before those in it, so no path below leads through a link to the user's files.
        for folder in &new.folders {
            self.fill(folder, contents, &new).map_err(about(&self.place(folder)))?;
        }
        let mut written = Vec::new();
        for (path, bytes) in &contents.files {
            let place = self.place(path);
            if old.files.get(path) != new.files.get(path) || !place.exists() {
                write(&place, bytes, path).map_err(about(&place))?;
                written.push(path.as_path());
            }
        }
        if has_changed {
            let json = serde_json::to_vec(&new).map_err(about(&ledger))?;
            fs::write(&ledger, json).map_err(about(&ledger))?;
        }
        Ok(written)
    }

    /// Makes a real folder, with a link for each entry of the original that is not real too.
    fn fill(&self, folder: &Path, contents: &Contents, real: &Ledger) -> io::Result<()> {
        let place = self.place(folder);
        if !place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove(&place)?;
            fs::create_dir_all(&place)?;
        }
        let is_real = |path: &Path| real.files.contains_key(path) || real.folders.contains(path);
        let is_whole = contents.projects.iter().any(|project| folder.starts_with(project));
        let is_linked = |name: &OsStr| {
            let path = folder.join(name);
            (is_whole || contents.names.contains(name))
                && !is_real(&path)
                && !contents.is_left_out(&path)
                && !self.top.starts_with(&path)
        };
        let names =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut links: BTreeSet<OsString> = names.filter(|name| is_linked(name)).collect();
        for entry in place.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_symlink() && !links.remove(&entry.file_name()) {
                fs::remove_file(entry.path())?;
            }
        }
        links.iter().try_for_each(|name| {
            remove(&place.join(name))?;
            symlink(folder.join(name), place.join(name))
        })
    }
}

fn write(place: &Path, bytes: &[u8], original: &Path) -> io::Result<()> {
    remove(place)?;
    fs::write(place, bytes)?;
    // A build script may run it.
    use std::os::unix::fs::PermissionsExt;
    let mode = original.metadata().map_or(0o644, |found| found.permissions().mode());
    fs::set_permissions(place, fs::Permissions::from_mode(mode & 0o777 | 0o600))
}

/// It follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
