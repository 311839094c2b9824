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

/// What a build script may write to is copied, unless it looks like data: a file of more bytes than
/// this, or a folder with such a file or with more files than that.
const LARGEST_COPY: u64 = 1 << 20;
const MOST_COPIES: usize = 2_000;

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

/// The words of a text that may be parts of relative paths.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let is_relative = |piece: &&str| !piece.starts_with('/') || piece.contains("..");
    let pieces = text.split(['"', '\'', '\n']).filter(is_relative);
    pieces.flat_map(|piece| piece.split(['/', '{', '}'])).filter(|name| !name.is_empty())
}

impl Contents {
    /// Keeps a build script away from the user's files: those of its package, and those in the
    /// repository above that which it names.
    pub fn shield(&mut self, package: &Path, names: &BTreeSet<&str>) {
        let is_inside =
            |folder: &&Path| self.projects.iter().any(|project| folder.starts_with(project));
        for folder in package.ancestors().take_while(is_inside).collect::<Vec<_>>() {
            let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let is_named = |path: &PathBuf| {
                path.file_name().and_then(OsStr::to_str).is_some_and(|name| names.contains(name))
            };
            let is_its = |path: &PathBuf| {
                folder == package || (is_named(path) && !package.starts_with(path))
            };
            for path in paths.filter(is_its).take(MOST_COPIES) {
                let (mut files, mut folders) = (Vec::new(), Vec::new());
                if self.list_if_small(path, &mut files, &mut folders).is_some() {
                    files.into_iter().for_each(|file| self.copy(file));
                    self.folders.extend(folders);
                }
            }
        }
    }

    fn list_if_small(
        &self,
        path: PathBuf,
        files: &mut Vec<PathBuf>,
        folders: &mut Vec<PathBuf>,
    ) -> Option<()> {
        let (found, is_another) = (path.symlink_metadata().ok()?, |mark| path.join(mark).exists());
        if self.is_left_out(&path) || found.is_symlink() {
            return Some(());
        }
        if found.is_dir() && !["Cargo.toml", "CACHEDIR.TAG"].into_iter().any(is_another) {
            path.read_dir()
                .ok()?
                .try_for_each(|entry| self.list_if_small(entry.ok()?.path(), files, folders))?;
            folders.push(path);
        } else if found.is_file() {
            (found.len() <= LARGEST_COPY && files.len() < MOST_COPIES).then(|| files.push(path))?;
        }
        Some(())
    }

    fn copy(&mut self, file: PathBuf) {
        if !self.files.contains_key(&file) {
            self.files.extend(fs::read(&file).map(|bytes| (file, bytes)));
        }
    }

    /// With `has_git`, a build script can ask for the commit. Git then refreshes a copy of the index.
    pub fn add_repository_of(&mut self, folder: &Path, has_git: bool) {
        let Some(top) = folder.ancestors().find(|top| top.join(".git").exists()) else { return };
        self.projects.insert(top.to_owned());
        let git = top.join(".git");
        if has_git && git.is_dir() {
            self.hidden.extend(["modules", "worktrees"].map(|name| git.join(name)));
            ["HEAD", "index"].into_iter().for_each(|name| self.copy(git.join(name)));
        } else if has_git && fs::read(&git).is_ok_and(|text| text.starts_with(b"gitdir: /")) {
            self.copy(git);
        }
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
    pub fn update<'a>(&self, contents: &'a mut Contents) -> Result<Vec<&'a Path>, String> {
        let ledger = self.top.with_extension("json");
        let old: Option<Ledger> =
            fs::read(&ledger).ok().and_then(|json| serde_json::from_slice(&json).ok());
        // A copy stays one. As a link it would have an older date, and cargo would miss the change.
        for file in old.iter().flat_map(|old| old.files.keys()) {
            if !file.ancestors().any(|path| contents.hidden.contains(path)) {
                contents.copy(file.clone());
            }
        }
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
