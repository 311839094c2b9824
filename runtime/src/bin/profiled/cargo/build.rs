//! Builds the annotated copy, and leaves out any attribute that stops the build.

use super::invocation::{Built, Error, Invocation};
use super::left_out::LeftOut;
use super::manifests::Editor;
use super::mirror::{Contents, Mirror, names_in};
use super::request::Request;
use super::sites::{Memory, Site, Sources};
use super::workspace::Workspace;
use crate::output::{about, complain, shown};
use profiled::report::units::plural;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What one build passes on to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Knowledge {
    memory: Memory,
    left_out: LeftOut,
    /// The roots of the crates that cannot link the profiler, such as one with a panic handler.
    unlinked: BTreeSet<PathBuf>,
}

/// Something that we add to a file: an attribute, or with `None`, the end of a crate's root.
type Addition<'a> = (&'a Path, Option<&'a Site>);

/// `given` is for a build that is to choose as another has. It returns only if the build succeeds.
pub fn build(
    request: &Request,
    workspace: &Workspace,
    given: Option<Knowledge>,
) -> Result<(Built, Knowledge), String> {
    let _turn = take_turn(&workspace.home.join("turn"))?;
    let file = workspace.home.join("sites.json");
    let json = std::fs::read_to_string(&file).unwrap_or_default();
    let mut knowledge = given.or_else(|| serde_json::from_str(&json).ok()).unwrap_or_else(|| {
        Knowledge { left_out: LeftOut::from_now_on(workspace), ..Knowledge::default() }
    });
    let sources = Sources::read(workspace, &knowledge.memory)?;
    knowledge.memory = sources.memory.clone();

    let (mirror, runtime) =
        (Mirror::within(&workspace.home), crate::runtime::unpack(&workspace.shared)?);
    let mut invocation = Invocation::new(request, workspace, &mirror, &runtime)?;
    invocation.attributes = sources.files.values().map(|file| file.attribute()).collect();
    let contents =
        surroundings(&Editor { workspace, mirror: &mirror, runtime: &runtime }, &sources)?;
    let mut builder =
        Builder { workspace, sources: &sources, mirror: &mirror, invocation, contents, knowledge };
    builder.learn(request.arguments.has("quiet"));
    let built = builder.build();
    let new = serde_json::to_string(&builder.knowledge).map_err(about(&file))?;
    if new != json {
        profiled::atomic_file::write(&file, &new).map_err(about(&file))?;
    }
    Ok((built?.conclude()?, builder.knowledge))
}

fn take_turn(path: &Path) -> Result<std::fs::File, String> {
    let file = std::fs::File::create(path).map_err(about(path))?;
    // Some parallel file systems have no locks, and cargo then goes on too.
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        complain("waiting for another build of this workspace");
        file.lock().map_err(about(path))?;
    }
    Ok(file)
}

/// All of the mirror but the source files.
fn surroundings(editor: &Editor, sources: &Sources) -> Result<Contents, String> {
    let (workspace, mut contents) = (editor.workspace, Contents::default());
    let manifests = editor.manifests()?;
    let lines = manifests.values().flat_map(|text| text.lines()).filter(|line| line.contains(".."));
    // A package outside the workspace may inherit from the manifest of its own.
    let names = lines.flat_map(names_in).chain(sources.names()).chain(["Cargo.toml"]);
    contents.names.extend(names.map(Into::into));
    contents.projects.extend(manifests.keys().filter_map(|path| path.parent()).map(Into::into));
    contents.files.extend(manifests.into_iter().map(|(path, text)| (path, text.into_bytes())));
    let lock = workspace.lock_file();
    let mut text = std::fs::read(&lock).map_err(about(&lock))?;
    // With other features or another profiler, cargo has to start from the user's versions again.
    text.extend(format!("# {:?} {:?}\n", workspace.features, editor.runtime).bytes());
    contents.files.insert(workspace.root.join("Cargo.lock"), text);
    contents.hidden.insert(workspace.root.join("target"));
    contents.add_repository_of(&workspace.root, !sources.scripts.is_empty());
    for (folder, script) in &sources.scripts {
        contents.shield(folder, &names_in(script).collect());
    }
    Ok(contents)
}

struct Builder<'a> {
    workspace: &'a Workspace,
    sources: &'a Sources,
    mirror: &'a Mirror,
    invocation: Invocation<'a>,
    contents: Contents,
    knowledge: Knowledge,
}

impl<'a> Builder<'a> {
    /// Those that are not known to be left out.
    fn additions(&self) -> Vec<Addition<'a>> {
        let (Knowledge { left_out, unlinked, .. }, mut all) = (&self.knowledge, Vec::new());
        for (path, file) in
            self.sources.files.iter().filter(|(_, file)| file.roots.is_disjoint(unlinked))
        {
            let sites = self
                .sources
                .sites(file)
                .iter()
                .filter(|site| !left_out.has(self.workspace, path, site));
            all.extend(
                sites
                    .map(Some)
                    .chain(file.roots.contains(path).then_some(None))
                    .map(|site| (path.as_path(), site)),
            );
        }
        all
    }

    fn learn(&mut self, is_quiet: bool) {
        let before = self.additions();
        self.knowledge.left_out.learn_from_runs(self.workspace);
        let is_left_out = |(path, site): &Addition<'a>| {
            site.filter(|site| self.knowledge.left_out.has(self.workspace, path, site))
        };
        let names: Vec<&str> =
            before.iter().filter_map(is_left_out).map(|site| site.name.as_str()).collect();
        if !names.is_empty() && !is_quiet {
            let (some, more) = names.split_at(names.len().min(5));
            let (count, more) =
                (plural(names.len(), "function"), if more.is_empty() { "" } else { ", …" });
            complain(&format!(
                "leaving out {count} that a run showed to be too hot to time: {}{more}",
                some.join(", ")
            ));
        }
    }

    fn attempt(&mut self, without: &[Addition]) -> Result<Built, String> {
        let identity = |&(path, site): &Addition| (path.to_owned(), site.map(std::ptr::from_ref));
        let without: BTreeSet<_> = without.iter().map(identity).collect();
        let mut additions = self.additions();
        additions.retain(|addition| !without.contains(&identity(addition)));
        let (runs, mut groups) =
            (self.workspace.runs(), additions.chunk_by(|a, b| a.0 == b.0).peekable());
        for (path, file) in &self.sources.files {
            let own = groups.next_if(|group| group[0].0 == path).unwrap_or_default();
            let runs = own.iter().any(|(_, site)| site.is_none()).then_some(&*runs);
            let text = file.annotated(own.iter().filter_map(|(_, site)| *site), runs);
            self.contents.files.insert(path.clone(), text.into_bytes());
        }
        if self
            .mirror
            .update(&mut self.contents)?
            .iter()
            .any(|path| path.file_stem() == Some("Cargo".as_ref()))
        {
            self.invocation.resolve_offline();
        }
        self.invocation.run(!without.is_empty())
    }

    fn build(&mut self) -> Result<Built, String> {
        loop {
            let built = self.attempt(&[])?;
            let Some(root) = built.errors.first().map(|error| error.root.clone()) else {
                return Ok(built);
            };
            let errors: Vec<&Error> =
                built.errors.iter().filter(|error| error.root == root).collect();
            let suspects = self.suspects(&root, &errors);
            if suspects.is_empty() {
                return Ok(built);
            }
            let fails = |built: &Built| built.errors.iter().any(|error| error.root == root);
            let bare = self.attempt(&suspects)?;
            if fails(&bare) {
                // The error is the user's, and this is how it reads without us.
                return Ok(bare);
            }
            let is_pointed_at = |&(path, site): &Addition| {
                site.is_some_and(|site| {
                    !site.is_entry && errors.iter().any(|error| error.is_in(path, site))
                })
            };
            let mut culprits: Vec<Addition> =
                suspects.iter().copied().filter(is_pointed_at).collect();
            if culprits.is_empty() {
                // It fails without the first `too_few`, and builds without the first `enough`.
                let (mut too_few, mut enough) = (0, suspects.len());
                while enough - too_few > 1 {
                    let middle = too_few.midpoint(enough);
                    *if fails(&self.attempt(&suspects[..middle])?) {
                        &mut too_few
                    } else {
                        &mut enough
                    } = middle;
                }
                culprits.push(suspects[enough - 1]);
            }
            culprits.into_iter().for_each(|culprit| self.leave_out(culprit));
        }
    }

    /// What may have caused a crate's errors. The end of its root comes last.
    fn suspects(&self, root: &Path, errors: &[&Error]) -> Vec<Addition<'a>> {
        // A build script may include a module's file, and has no profiler.
        let is_a_script = !self.sources.files.contains_key(root);
        let mut suspects = self.additions();
        suspects.retain(|&(path, site)| {
            let is_pointed_at = |error: &&Error| {
                site.is_some_and(|site| (error.names_us || is_a_script) && error.is_in(path, site))
            };
            self.sources.files[path].roots.contains(root) || errors.iter().any(is_pointed_at)
        });
        suspects.sort_by_key(|(_, site)| site.is_none());
        suspects
    }

    fn leave_out(&mut self, (path, site): Addition) {
        let file = shown(path).display();
        match site {
            Some(site) => {
                complain(&format!(
                    "{file}:{}: {} does not build with the attribute, so it is left out",
                    site.lines.0, site.name
                ));
                self.knowledge.left_out.add(self.workspace, path, site);
            }
            None => {
                complain(&format!(
                    "{file}: this crate does not build with the profiler, so it is left out"
                ));
                self.knowledge.unlinked.insert(path.to_owned());
            }
        }
    }
}

impl Error {
    fn is_in(&self, path: &Path, site: &Site) -> bool {
        self.places
            .iter()
            .any(|(file, line)| file == path && (site.lines.0..=site.lines.1).contains(line))
    }
}
