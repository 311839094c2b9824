//! The workspace as it was at a git revision, without a checkout.

use super::mirror::{Contents, Mirror, names_in};
use super::workspace::Workspace;
use crate::tool::{git, output};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Revision {
    /// The top of the repository.
    top: PathBuf,
    commit: String,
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
            git(&self.top, "diff-index -z --no-renames --raw --ignore-submodules")
                .args([&self.commit, "--"]),
        )?;
        let fields: Vec<&[u8]> = changed.split(|&byte| byte == 0).collect();
        for [change, name] in fields.as_chunks().0 {
            let path = self.top.join(OsStr::from_bytes(name));
            // It begins with the old mode, and there is none for a file that has been added.
            if change.starts_with(b":000000") {
                contents.hidden.insert(path);
            } else if change.starts_with(b":100") {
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

        if contents.hidden.contains(&root) {
            return Err(format!("that revision has no {}", root.display()));
        }
        contents.folders.insert(workspace.root.clone());
        contents.projects.insert(self.top.clone());
        contents.add_repository_of(&self.top);
        let outside = workspace.packages.iter().filter_map(|package| package.folder().to_str());
        let sources = super::sites::Sources::read(workspace, &Default::default())?;
        contents.names.extend(
            outside.flat_map(names_in).chain(sources.names()).chain(["Cargo.toml"]).map(Into::into),
        );

        let mirror = Mirror::within(&workspace.home.join(&self.commit[..12]));
        mirror.update(&contents)?;
        Ok(mirror.place(&workspace.manifest))
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let mut name = std::ffi::OsString::from(format!("{}:", self.commit));
        name.push(path.strip_prefix(&self.top).unwrap_or(path));
        output(git(&self.top, "cat-file --filters").arg(name))
    }
}
