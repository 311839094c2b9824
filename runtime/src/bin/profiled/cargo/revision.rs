//! The workspace as it was at a git revision, without a checkout.

use super::mirror::{Contents, Mirror};
use super::workspace::Workspace;
use crate::output::{complain, shown};
use crate::tool::{git, output};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Revision {
    /// The top of the repository.
    top: PathBuf,
    commit: String,
}

fn mention(path: &Path, why: &str) {
    complain(&format!(
        "{} {why}, and is not compared: both sides have today's",
        shown(path).display()
    ));
}

fn line_of(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned()
}

impl Revision {
    pub fn find(name: &str, workspace: &Workspace) -> Result<Self, String> {
        let root = &workspace.root;
        let up = output(&mut git(root, "rev-parse --show-cdup")).map_err(|said| {
            format!("{} has no revisions to compare with: {said}", root.display())
        })?;
        let commit = output(
            git(root, "rev-parse --verify --end-of-options").arg(format!("{name}^{{commit}}")),
        )
        .map_err(|_| format!("git knows no revision {name:?}"))?;
        Ok(Revision {
            top: crate::source::modules::tidy(&root.join(line_of(up))),
            commit: line_of(commit),
        })
    }

    /// Gives the place of the workspace's manifest in it. What git does not track, such as data or a
    /// library beside the repository, is as it is today.
    pub fn lay_out(&self, workspace: &Workspace) -> Result<PathBuf, String> {
        let (mut contents, root) = (Contents::default(), workspace.root.join("Cargo.toml"));
        let changed = output(
            git(&self.top, "diff-index -z --no-renames --raw --ignore-submodules=untracked")
                .args([&self.commit, "--"]),
        )?;
        let fields: Vec<&[u8]> = changed.split(|&byte| byte == 0).collect();
        for [change, name] in fields.as_chunks().0 {
            let path = self.top.join(OsStr::from_bytes(name));
            // It begins with the old mode, and there is none for a file that has been added.
            let (is_added, is_a_file) =
                (change.starts_with(b":000000"), change.starts_with(b":100"));
            let text = path.to_string_lossy();
            let is_a_setting = text.contains("/.cargo/config") || text.contains("/rust-toolchain");
            if is_a_setting || !(is_added || is_a_file) {
                mention(&path, "differs from that revision's");
            } else if is_added {
                contents.hidden.insert(path);
            } else {
                contents.files.insert(path.clone(), self.read(&path)?);
            }
        }
        let new = output(&mut git(
            &self.top,
            "ls-files -z --others --exclude-standard --exclude=target",
        ))?;
        let new = new
            .split(|&byte| byte == 0)
            .filter(|name| name.ends_with(b".rs") || name.ends_with(b"Cargo.toml"));
        contents.hidden.extend(new.map(|name| self.top.join(OsStr::from_bytes(name))));
        // A package that is new must be gone whole, or a `crates/*` would find its folder.
        let packages =
            contents.hidden.iter().filter(|path| path.ends_with("Cargo.toml") && **path != root);
        let packages: Vec<PathBuf> =
            packages.filter_map(|path| path.parent()).map(Into::into).collect();
        let packages = packages
            .into_iter()
            .filter(|folder| !contents.files.keys().any(|file| file.starts_with(folder)));
        let packages: Vec<PathBuf> = packages.collect();
        contents.hidden.retain(|path| !packages.iter().any(|package| path.starts_with(package)));
        contents.hidden.extend(packages);
        contents
            .folders
            .extend(contents.hidden.iter().filter_map(|path| path.parent()).map(Into::into));

        if let Some(new) = [&root, &workspace.manifest]
            .into_iter()
            .find(|path| contents.hidden.iter().any(|gone| path.starts_with(gone)))
        {
            return Err(format!("that revision has no {}", new.display()));
        }
        contents.folders.insert(workspace.root.clone());
        contents.projects.insert(self.top.clone());
        contents.add_repository_of(&self.top, true);
        contents
            .files
            .entry(self.top.join(".git/HEAD"))
            .and_modify(|head| *head = self.commit.clone().into());
        let outside = workspace.packages.iter().filter_map(|package| package.folder().to_str());
        let sources = super::sites::Sources::read(workspace, &Default::default())?;
        contents.names.extend(
            outside
                .flat_map(|folder| folder.split('/'))
                .chain(sources.names())
                .chain(["Cargo.toml"])
                .map(Into::into),
        );

        let mirror = Mirror::within(&workspace.home.join("revision"));
        mirror.update(&mut contents)?;
        Ok(mirror.place(&workspace.manifest))
    }

    pub fn mention_absolute_paths(&self, old: &Workspace) {
        let folders = old.packages.iter().map(|package| package.folder());
        let todays = folders
            .filter(|folder| folder.starts_with(&self.top) && !folder.starts_with(&old.shared));
        todays.for_each(|folder| mention(folder, "is named by its absolute path"));
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let mut name = std::ffi::OsString::from(format!("{}:", self.commit));
        name.push(path.strip_prefix(&self.top).unwrap_or(path));
        output(git(&self.top, "cat-file --filters").arg(name))
    }
}
