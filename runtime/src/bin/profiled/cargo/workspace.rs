//! What cargo says of the user's workspace. It is asked in a way that changes nothing there.

use super::arguments::{Arguments, Purpose};
use super::request::{Request, Verb};
use crate::metadata::{Metadata, Package};
use crate::output::about;
use crate::source::modules::tidy;
use crate::tool::{cannot_run, cargo, config, fail_as_cargo};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Workspace {
    pub root: PathBuf,
    /// That of the package which cargo takes if none is named.
    pub manifest: PathBuf,
    /// The target directory's folder for all that the command makes.
    pub shared: PathBuf,
    /// Cargo's target directory.
    pub build: PathBuf,
    /// The part of `shared` which is for this workspace.
    pub home: PathBuf,
    /// The members, the others that have a path, and those of `--include`.
    pub packages: Vec<Package>,
    /// The folders of the packages that get attributes.
    pub annotated: BTreeSet<PathBuf>,
    pub members: BTreeSet<PathBuf>,
    /// Those of `profiled` that the programs call for.
    pub features: Vec<&'static str>,
}

/// Runs cargo, which reports its own errors.
fn ask(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.stderr(Stdio::inherit()).output().map_err(cannot_run(command))?;
    if !output.status.success() {
        fail_as_cargo(output.status);
    }
    Ok(output.stdout)
}

impl Workspace {
    /// `shared` overrides what the workspace's own target directory gives.
    pub fn find(
        request: &Request,
        manifest: Option<PathBuf>,
        shared: Option<&Path>,
    ) -> Result<Self, String> {
        let arguments = &request.arguments;
        let manifest = manifest.map_or_else(|| nearest_manifest(arguments), Ok)?;
        let mut describe = Metadata::command(Some(&manifest));
        let mut metadata =
            Metadata::parse(&ask(describe.args(arguments.of(&[Purpose::General])))?)?;
        if let Some(given) = arguments.value("target-dir") {
            metadata.target_directory = absolute(given)?;
        }
        let shared = shared.map_or_else(|| metadata.shared(), Path::to_owned);
        let members: BTreeSet<PathBuf> =
            metadata.packages.iter().map(|each| each.folder().into()).collect();
        let mut workspace = Workspace {
            home: metadata.home_in(&shared),
            build: shared.join("build"),
            root: metadata.workspace_root,
            packages: metadata.packages,
            annotated: members.clone(),
            features: vec!["profile", "lines"],
            manifest,
            shared,
            members,
        };
        workspace.prepare_home()?;
        let graph = workspace.graph(request)?;
        let names = graph.below(&workspace.programs(request));
        for (feature, crates) in [("mpi", &["mpi", "mpi-sys"][..]), ("cuda", &["cudarc"])] {
            workspace
                .features
                .extend(crates.iter().any(|name| names.contains(name)).then_some(feature));
        }
        workspace.add_others_with_a_path(&graph, arguments)?;
        workspace.include(request, &graph)?;
        Ok(workspace)
    }

    /// It stands in for the user's, which cargo would otherwise make or update.
    pub fn lock_file(&self) -> PathBuf {
        self.home.join("Cargo.lock")
    }

    pub fn runs(&self) -> PathBuf {
        self.home.join(crate::saved::FOLDER)
    }

    fn prepare_home(&self) -> Result<(), String> {
        std::fs::create_dir_all(self.runs()).map_err(about(&self.home))?;
        // Backups and `annotate` pass over a folder with this file, as over cargo's own.
        let tag = self.shared.join("CACHEDIR.TAG");
        if !tag.exists() {
            std::fs::write(&tag, "Signature: 8a477f597d28d172789f06886806bc55\n")
                .map_err(about(&tag))?;
        }
        match std::fs::read_to_string(self.root.join("Cargo.lock")) {
            Ok(text) if std::fs::read_to_string(self.lock_file()).ok().as_ref() != Some(&text) => {
                profiled::atomic_file::write(&self.lock_file(), &text).map_err(about(&self.home))
            }
            _ => Ok(()),
        }
    }

    fn resolving(&self, subcommand: &str, arguments: &Arguments) -> Command {
        let mut command = cargo(subcommand);
        command.arg("--manifest-path").arg(&self.manifest);
        command
            .args(arguments.of(&[Purpose::General]))
            .arg(config("resolver.lockfile-path", &self.lock_file()));
        command.args((arguments.has("locked") || arguments.has("frozen")).then_some("--locked"));
        command
    }

    fn graph(&self, Request { arguments, verb, .. }: &Request) -> Result<Graph, String> {
        let is_for_developers = |option: &String| !option.starts_with("--bin") && option != "--lib";
        let has_dev = matches!(verb, Verb::Test | Verb::Bench)
            || arguments.of(&[Purpose::Targets]).iter().any(is_for_developers);
        let mut tree = self.resolving("tree --quiet --color never --prefix depth", arguments);
        tree.args(["--edges", if has_dev { "normal,dev" } else { "normal" }]);
        Ok(Graph::parse(&String::from_utf8_lossy(&ask(
            tree.args(arguments.of(&[Purpose::Selection]))
        )?)))
    }

    /// The names of the members that the chosen targets may be in.
    fn programs(&self, Request { arguments, verb, .. }: &Request) -> Vec<&str> {
        let kinds = ["bin", "example", "test", "bench"];
        let named: Vec<&str> = kinds.iter().flat_map(|kind| arguments.values(kind)).collect();
        let is_exact = named.len() == arguments.of(&[Purpose::Targets]).len();
        let has_one = |package: &&Package| {
            package.targets.iter().any(|target| match named[..] {
                [] if *verb == Verb::Run => target.is("bin"),
                [_, ..] if is_exact => {
                    named.iter().any(|name| wildmatch::WildMatch::new(name).matches(&target.name))
                }
                _ => true,
            })
        };
        self.packages.iter().filter(has_one).map(|package| package.name.as_str()).collect()
    }

    fn add_others_with_a_path(
        &mut self,
        graph: &Graph,
        arguments: &Arguments,
    ) -> Result<(), String> {
        let paths = |package: &Package| -> Vec<PathBuf> {
            let is_a_member = self.members.contains(package.folder());
            let resolved = package
                .dependencies
                .iter()
                .filter(|each| is_a_member || each.kind.as_deref() != Some("dev"));
            resolved.filter_map(|each| each.path.clone()).collect()
        };
        // Only the graph has those of a `[patch]`.
        let mut next: Vec<PathBuf> =
            self.packages.iter().flat_map(paths).chain(graph.folders().map(Into::into)).collect();
        let (mut seen, mut described) = (self.members.clone(), Vec::<Package>::new());
        while let Some(folder) = next.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            if !described.iter().any(|package| package.folder() == folder) {
                let mut describe = Metadata::command(Some(&folder.join("Cargo.toml")));
                // Cargo builds with a package that its surroundings keep from being described alone.
                let Ok(text) =
                    crate::tool::output(describe.args(arguments.of(&[Purpose::General])))
                else {
                    continue;
                };
                described.extend(Metadata::parse(&text)?.packages);
            }
            if let Some(package) =
                described.extract_if(.., |package| package.folder() == folder).next()
            {
                next.extend(paths(&package));
                self.packages.push(package);
            }
        }
        Ok(())
    }

    fn include(
        &mut self,
        Request { arguments, include, .. }: &Request,
        graph: &Graph,
    ) -> Result<(), String> {
        let is_called = |package: &str, name: &str| {
            Some(&*package.replace('_', "-")) == name.replace('_', "-").split('@').next()
        };
        if let Some(unknown) =
            include.iter().find(|name| !graph.names().any(|known| is_called(known, name)))
        {
            return Err(format!(
                "--include {unknown}: the program does not depend on a package of that name"
            ));
        }
        let is_included =
            |package: &Package| include.iter().any(|name| is_called(&package.name, name));
        if include
            .iter()
            .any(|name| !self.packages.iter().any(|known| is_called(&known.name, name)))
        {
            let mut describe = self.resolving("metadata --quiet --format-version 1", arguments);
            describe.args(arguments.named(|name, _| name.ends_with("features")));
            let target = arguments.value("target").unwrap_or("host-tuple");
            let all =
                Metadata::parse(&ask(describe.args(["--filter-platform", target]))?)?.packages;
            // The packages of one repository refer to each other by their paths, so all have to go along.
            let repositories: Vec<Option<String>> = all
                .iter()
                .filter(|each| is_included(each) && each.is_from_git())
                .map(|each| each.source.clone())
                .collect();
            let is_new = |package: &Package| {
                (is_included(package) || repositories.contains(&package.source))
                    && graph.has(package)
                    && !self.packages.iter().any(|known| known.folder() == package.folder())
            };
            let new: Vec<Package> = all.into_iter().filter(is_new).collect();
            self.packages.extend(new);
        }
        let included = self.packages.iter().filter(|package| is_included(package));
        self.annotated.extend(included.map(|package| package.folder().to_owned()));
        Ok(())
    }
}

fn absolute(path: &str) -> Result<PathBuf, String> {
    std::path::absolute(path).map(|path| tidy(&path)).map_err(about(Path::new(path)))
}

fn nearest_manifest(arguments: &Arguments) -> Result<PathBuf, String> {
    if let Some(given) = arguments.value("manifest-path") {
        return absolute(given);
    }
    let here = absolute(".")?;
    let found =
        here.ancestors().map(|folder| folder.join("Cargo.toml")).find(|path| path.is_file());
    found.ok_or_else(|| format!("there is no Cargo.toml in {} or above it", here.display()))
}

/// What `cargo tree` prints: for each `name v1.2.3 (/folder)`, the same for its dependencies.
struct Graph(BTreeMap<String, Vec<String>>);

fn name_in(entry: &str) -> &str {
    entry.split(' ').next().unwrap_or_default()
}

impl Graph {
    fn parse(tree: &str) -> Self {
        let (mut graph, mut above) = (BTreeMap::<String, Vec<String>>::new(), Vec::<&str>::new());
        for line in tree.lines() {
            let entry = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let Ok(depth) = line[..line.len() - entry.len()].parse() else { continue };
            let entry = entry.trim_end_matches(" (*)");
            above.truncate(depth);
            above
                .last()
                .inspect(|&&parent| graph.entry(parent.into()).or_default().push(entry.into()));
            graph.entry(entry.into()).or_default();
            above.push(entry);
        }
        Graph(graph)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|entry| name_in(entry))
    }

    fn has(&self, package: &Package) -> bool {
        let version = format!("v{}", package.version);
        self.0.keys().any(|entry| entry.split(' ').take(2).eq([&package.name, &version]))
    }

    fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0
            .keys()
            .filter_map(|entry| Some(Path::new(entry[entry.find(" (/")? + 2..].strip_suffix(')')?)))
    }

    /// The names of all that these link.
    fn below(&self, names: &[&str]) -> BTreeSet<&str> {
        let mut next: Vec<&String> =
            self.0.keys().filter(|entry| names.contains(&name_in(entry))).collect();
        let mut seen = BTreeSet::new();
        while let Some(entry) = next.pop() {
            if !entry.contains(" (proc-macro)") && seen.insert(entry) {
                next.extend(&self.0[entry]);
            }
        }
        seen.into_iter().map(|entry| name_in(entry)).collect()
    }
}
