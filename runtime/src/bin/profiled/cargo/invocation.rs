//! One call of cargo on the mirror, and what it reports.

use super::arguments::Purpose;
use super::launch::Launch;
use super::mirror::Mirror;
use super::request::{Request, Verb};
use super::shims::{self, Start};
use super::workspace::Workspace;
use crate::metadata::Target;
use crate::output::print;
use crate::tool::{cannot_run, cargo, config, fail_as_cargo};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Event {
    CompilerMessage {
        target: Target,
        message: Diagnostic,
    },
    CompilerArtifact {
        target: Target,
        executable: Option<PathBuf>,
    },
    Start {
        start: Start,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    rendered: Option<String>,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Span {
    file_name: PathBuf,
    line_start: usize,
}

/// One of the compiler's. Its paths are the user's.
pub struct Error {
    /// The root of the crate.
    pub root: PathBuf,
    pub places: Vec<(PathBuf, usize)>,
    pub names_us: bool,
}

#[derive(Default)]
pub struct Built {
    is_a_trial: bool,
    is_cyclic: bool,
    pub status: ExitStatus,
    pub errors: Vec<Error>,
    /// All that cargo has said from the first error on. It is not shown if the error was ours.
    pub held_back: String,
    /// For `--message-format json`, likewise.
    pub messages: String,
    pub programs: Vec<(Target, PathBuf)>,
    pub launches: Vec<Launch>,
}

pub struct Invocation<'a> {
    request: &'a Request,
    workspace: &'a Workspace,
    mirror: &'a Mirror,
    /// The options that lead cargo to the mirror.
    place: Vec<String>,
    variables: Vec<(String, OsString)>,
    /// The user's own, such as `mpirun` or an emulator.
    runner: Vec<OsString>,
    /// These are taken out of the source lines in messages.
    pub attributes: BTreeSet<String>,
    /// A later attempt gives the same warnings again.
    shown: BTreeSet<String>,
}

impl<'a> Invocation<'a> {
    pub fn new(
        request: &'a Request,
        workspace: &'a Workspace,
        mirror: &'a Mirror,
        runtime: &Path,
    ) -> Result<Self, String> {
        let cause =
            |error: cargo_config2::Error| format!("cargo's settings cannot be read: {error}");
        let settings = cargo_config2::Config::load().map_err(cause)?;
        let mut place = request.arguments.of(&[Purpose::General]);
        place.push(format!("--manifest-path={}", mirror.place(&workspace.manifest).display()));
        place.push(config(
            "resolver.lockfile-path",
            &mirror.place(&workspace.root.join("Cargo.lock")),
        ));
        place.extend(super::settings::patches(&request.arguments, workspace, mirror));
        place.extend(super::vendor::option(&settings, workspace, runtime)?);

        let folder = workspace.shared.join("shims");
        let mut variables: Vec<(String, OsString)> = vec![
            (shims::MIRROR.into(), mirror.top.clone().into()),
            ("RUSTC_WRAPPER".into(), shims::link(&folder, shims::COMPILER)?.into()),
            // Cargo tells builds apart by this path, so workspaces can share a build directory.
            (
                "RUSTC_WORKSPACE_WRAPPER".into(),
                shims::link(&workspace.home, shims::COMPILER)?.into(),
            ),
            // A build script or a macro may call an annotated library.
            ("PROFILED_TIMING".into(), "off".into()),
        ];
        let own = [&settings.build.rustc_wrapper, &settings.build.rustc_workspace_wrapper];
        variables.extend(
            shims::WRAPPERS
                .iter()
                .zip(own)
                .filter_map(|(name, path)| Some((name.to_string(), path.clone()?.into()))),
        );
        let mut runner = Vec::new();
        if request.verb != Verb::Build {
            for target in settings
                .build_target_for_config(request.arguments.values("target"))
                .map_err(cause)?
            {
                let own = settings.runner(&target).map_err(cause)?;
                runner = own.map_or_default(|own| [vec![own.path.into()], own.args].concat());
                if let Some((given, option)) =
                    super::settings::runner(&request.arguments, target.triple(), shims::RUNNER)
                {
                    runner = given;
                    place.push(option);
                }
                let name = target.triple().to_uppercase().replace(['-', '.'], "_");
                variables.push((format!("CARGO_TARGET_{name}_RUNNER"), shims::RUNNER.into()));
            }
        }
        // Cargo would split a runner's whole path at its spaces.
        shims::link(&folder, shims::RUNNER)?;
        let mut path = std::env::var_os("PATH").unwrap_or_default();
        path.extend([":".as_ref(), folder.as_os_str()]);
        variables.push(("PATH".into(), path));
        let (attributes, shown) = Default::default();
        Ok(Invocation { request, workspace, mirror, place, variables, runner, attributes, shown })
    }

    /// Adds the profiler's dependencies to the lock file from what cargo has, if that is enough. The
    /// build then needs no network that the user's own would not.
    pub fn resolve_offline(&self) {
        let mut tree = cargo("tree --depth 0 --edges normal");
        tree.args(&self.place).args(self.request.arguments.of(&[Purpose::Selection]));
        _ = tree.env("CARGO_NET_OFFLINE", "true").output();
    }

    fn command(&self) -> Command {
        let Request { verb, arguments, .. } = self.request;
        let (name, profile) = match verb {
            Verb::Run => ("run", "release"),
            Verb::Test => ("test", "release"),
            Verb::Bench => ("bench", "bench"),
            Verb::Build => ("build", "release"),
        };
        let (mut command, build) = (cargo(name), &self.workspace.build);
        command.args(&self.place).args(arguments.of(&[
            Purpose::Selection,
            Purpose::Targets,
            Purpose::Building,
        ]));
        command.arg("--target-dir").arg(build).arg(config("build.build-dir", build));
        let profile = arguments.value("profile").unwrap_or(profile);
        command.args(["--profile", profile]);
        for setting in ["debug='limited'", "strip=false", "split-debuginfo='off'"] {
            command.arg(format!("--config=profile.{profile}.{setting}"));
        }
        // Doctests are gone by the time that we could run them.
        if *verb == Verb::Test && arguments.of(&[Purpose::Targets]).is_empty() {
            command.arg("--tests");
        }
        let asked = arguments
            .value("color")
            .map(str::to_owned)
            .or_else(|| std::env::var("CARGO_TERM_COLOR").ok());
        let colour = match asked.as_deref() {
            Some(word @ ("always" | "never")) => word == "always",
            _ => profiled::report::wants_colour(std::io::stderr().is_terminal()),
        };
        let format = match (colour, arguments.has_format("short")) {
            (false, false) => "json",
            (false, true) => "json-diagnostic-short",
            (true, false) => "json-diagnostic-rendered-ansi",
            (true, true) => "json-diagnostic-rendered-ansi,json-diagnostic-short",
        };
        command.arg(format!("--message-format={format}"));
        command.args(["--color", if colour { "always" } else { "never" }]);
        let [words, rest] = arguments.rest();
        match verb {
            Verb::Run => command.arg("--").args(words).args(rest),
            _ => command.args(words).args((!rest.is_empty()).then_some("--")).args(rest),
        };
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Nothing of a trial is shown at once.
    pub fn run(&mut self, is_a_trial: bool) -> Result<Built, String> {
        let mut command = self.command();
        let failed = cannot_run(&command);
        // One pipe keeps cargo's words and the compiler's in their order.
        let (reader, writer) = std::io::pipe().map_err(&failed)?;
        let mut child = command
            .stdout(writer.try_clone().map_err(&failed)?)
            .stderr(writer)
            .spawn()
            .map_err(&failed)?;
        drop(command);
        let mut built = Built { is_a_trial, ..Built::default() };
        // Cargo announces each program, and that is shown when we start it.
        let mut heading = String::new();
        for line in BufReader::new(reader).split(b'\n') {
            let line = String::from_utf8_lossy_owned(line.map_err(&failed)?) + "\n";
            match serde_json::from_str(&line) {
                Ok(Event::Start { start }) => {
                    let launch = self.launch(start, std::mem::take(&mut heading), &built.programs);
                    built.launches.push(launch);
                }
                Ok(message) => self.take(message, &line, &mut built),
                Err(_)
                    if line.contains(" Running")
                        && !built.programs.is_empty()
                        && !line.contains(shims::COMPILER) =>
                {
                    heading = self.of_the_user(&line).replace(&format!("{} ", shims::RUNNER), "")
                }
                Err(_) => {
                    built.is_cyclic |= line.contains("cyclic package dependency");
                    self.show(&line, &mut built)
                }
            }
        }
        built.status = child.wait().map_err(&failed)?;
        Ok(built)
    }

    fn take(&mut self, message: Event, line: &str, built: &mut Built) {
        let arguments = &self.request.arguments;
        if arguments.has_format("json") {
            built.messages += &self.of_the_user(line);
        }
        match message {
            Event::CompilerMessage { target, message } => {
                let rendered = message.rendered.as_deref().unwrap_or_default();
                if message.level.starts_with("error") {
                    let spans =
                        message.children.iter().flat_map(|note| &note.spans).chain(&message.spans);
                    let file = |path: &Path| {
                        crate::source::modules::tidy(
                            &self.workspace.root.join(self.of_the_user(&path.to_string_lossy())),
                        )
                    };
                    built.errors.push(Error {
                        root: file(&target.src_path),
                        places: spans
                            .map(|span| (file(&span.file_name), span.line_start))
                            .collect(),
                        names_us: self.of_the_user(rendered).contains("profiled::"),
                    });
                }
                let is_in_json =
                    arguments.has_format("json") && !arguments.has_format("render-diagnostics");
                if !is_in_json && !self.shown.contains(rendered) {
                    self.shown.extend(built.is_shown().then(|| rendered.to_owned()));
                    self.show(rendered, built);
                }
            }
            Event::CompilerArtifact { target, executable: Some(path) } => {
                built.programs.push((target, path))
            }
            _ => {}
        }
    }

    fn of_the_user(&self, text: &str) -> String {
        let mut text = text.replace(&format!("{}/", self.mirror.top.display()), "/");
        for attribute in &self.attributes {
            // Inside a line, spaces keep the marks under it where they belong.
            text = text
                .replace(&format!("{attribute}\n"), "\n")
                .replace(attribute, &" ".repeat(attribute.len()));
        }
        text
    }

    fn show(&self, text: &str, built: &mut Built) {
        match built.is_shown() {
            true => _ = std::io::stderr().write_all(self.of_the_user(text).as_bytes()),
            false => built.held_back += &self.of_the_user(text),
        }
    }

    /// With the user's own variables for those that we have set for the build.
    fn launch(&self, mut start: Start, heading: String, programs: &[(Target, PathBuf)]) -> Launch {
        let is_ours =
            |name: &OsString| self.variables.iter().any(|(ours, _)| name == ours.as_str());
        let path = start
            .variables
            .iter()
            .find(|(name, _)| name == "PATH")
            .and_then(|(_, path)| path.to_str());
        let path = path.map(|path| {
            path.replace(&format!(":{}", self.workspace.shared.join("shims").display()), "")
        });
        start.variables.retain(|(name, _)| !is_ours(name));
        start.variables.extend(std::env::vars_os().filter(|(name, _)| is_ours(name)));
        start.variables.extend(path.map(|path| ("PATH".into(), path.into())));
        let program = crate::source::modules::tidy(
            &Path::new(&start.directory).join(start.words.first().map_or_default(OsString::clone)),
        );
        let target = programs.iter().find(|(_, path)| *path == program).map(|(target, _)| target);
        let name = target.map_or_default(|target| {
            let is_a_namesake =
                |other: &Target| other.name == target.name && other.src_path != target.src_path;
            let file = PathBuf::from(self.of_the_user(&target.src_path.to_string_lossy()));
            match programs.iter().any(|(other, _)| is_a_namesake(other)) {
                true => format!(
                    "{} ({})",
                    target.name,
                    file.strip_prefix(&self.workspace.root).unwrap_or(&file).display()
                ),
                false => target.name.clone(),
            }
        });
        Launch { start, runner: self.runner.clone(), program, name, heading }
    }
}

impl Built {
    fn is_shown(&self) -> bool {
        !self.is_a_trial && !self.is_cyclic && self.errors.is_empty()
    }

    /// Shows what has been held back, and ends the command if cargo has failed.
    pub fn conclude(self) -> Result<Self, String> {
        // The user's own graph has none, or we would not have got here.
        if self.is_cyclic {
            let names =
                self.held_back.split("package `").skip(1).filter_map(|rest| rest.split(' ').next());
            let names: BTreeSet<&str> = names.filter(|&name| name != "profiled").collect();
            return Err(format!(
                "the profiler itself needs {}, so that cannot be annotated; the lines view shows the time in it",
                Vec::from_iter(names).join(" and ")
            ));
        }
        _ = std::io::stderr().write_all(self.held_back.as_bytes());
        print(&self.messages)?;
        if !self.status.success() {
            fail_as_cargo(self.status);
        }
        Ok(self)
    }
}
