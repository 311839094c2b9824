//! The subcommands.

use super::build::build;
use super::compare::Compare;
use super::launch::{Launch, end_like, supervise};
use super::mirror::remove;
use super::request::{Building, Request, Verb};
use super::workspace::Workspace;
use crate::output::{Outcome, about, complain, print, shown};
use crate::profiles::deliver;
use crate::runs::read_run;
use crate::saved;
use clap::{Args, Subcommand};
use profiled::profile::Profile;
use profiled::report::{self, Options};
use profiled::settings::{Format, Settings, View};
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::SystemTime;

#[derive(Subcommand)]
pub enum Verbs {
    /// Run a program of the workspace with the profiler in it, and change none of its files
    // As for cargo, all from the program's first argument on is the program's.
    #[command(mut_arg("words", |words| words.trailing_var_arg(true).hide(false).value_name("ARGS").help("Arguments for the program")),
        mut_arg("rest", |rest| rest.last(false).long("rest").hide(true)))]
    Run(Running),
    /// Likewise for its tests, with one report for all
    Test(Running),
    /// Likewise for its benchmarks
    Bench(Running),
    /// Build with the profiler, and print each program's path, for mpirun or a batch script
    Build(Building),
    /// Run a git revision and the working tree in turn, and show what has changed
    Compare(Compare),
}

#[derive(Args)]
pub struct Running {
    /// Show the run's page in a browser
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    building: Building,
}

impl Verbs {
    pub fn run(self) -> Outcome {
        let (verb, Running { open, building }) = match self {
            Verbs::Run(running) => (Verb::Run, running),
            Verbs::Test(running) => (Verb::Test, running),
            Verbs::Bench(running) => (Verb::Bench, running),
            Verbs::Build(building) => (Verb::Build, Running { open: false, building }),
            Verbs::Compare(compare) => return compare.run(),
        };
        let request = building.request(verb)?;
        let workspace = Workspace::find(&request, None, None)?;
        let (built, _) = build(&request, &workspace, None)?;
        let began = saved::list(&workspace.runs()).last().map(|run| run.written);
        let status = match (verb, &built.launches[..]) {
            (_, []) if request.arguments.has_format("json") => return Ok(true),
            (_, []) => {
                if built.programs.is_empty() {
                    complain("what was built has no program in it");
                }
                let paths: String = built
                    .programs
                    .iter()
                    .map(|(_, path)| format!("{}\n", path.display()))
                    .collect();
                return print(paths).map(|()| true);
            }
            (Verb::Run, [launch, ..]) => {
                launch.announce();
                if !open {
                    return Err(launch.replace_us());
                }
                supervise(&mut launch.command())?.status
            }
            (_, launches) => run_all(launches, &request, &workspace)?,
        };
        if open {
            let latest =
                saved::list(&workspace.runs()).pop().filter(|run| Some(run.written) > began);
            let opened = latest
                .ok_or("the program has saved no profile to show".into())
                .and_then(|run| show_page(&run.path));
            opened.unwrap_or_else(|cause| complain(&cause));
        }
        end_like(status)
    }
}

/// Runs test binaries, and joins their profiles, each under its name. The user's settings for the
/// report and the files apply to the whole.
fn run_all(
    launches: &[Launch],
    request: &Request,
    workspace: &Workspace,
) -> Result<ExitStatus, String> {
    let parts = workspace.home.join(format!("parts-{}", std::process::id()));
    let (mut profiles, mut failure) = (Vec::new(), None);
    for launch in launches {
        std::fs::create_dir_all(&parts).map_err(about(&parts))?;
        launch.announce();
        let ended = supervise(&mut launch.saving_in(&parts))?;
        // A test may start the package's programs, which save theirs too.
        for run in saved::list(&parts) {
            let is_own = launch.program.file_name() == Some(run.program.as_ref());
            let mut profile = read_run(&run.path)?;
            profile.nest_under(if is_own { &launch.name } else { &run.program });
            profiles.push(profile);
        }
        remove(&parts).map_err(about(&parts))?;
        failure = failure.or((!ended.status.success()).then_some(ended.status));
        if ended.was_signalled || (failure.is_some() && !request.arguments.has("no-fail-fast")) {
            break;
        }
    }
    if !profiles.is_empty() {
        let mut profile = Profile::in_turn(profiles);
        profile.run.program =
            if request.verb == Verb::Test { "tests" } else { "benchmarks" }.into();
        report_on(&profile, workspace)?;
    }
    Ok(failure.unwrap_or_default())
}

fn report_on(profile: &Profile, workspace: &Workspace) -> Result<(), String> {
    let settings = Settings::parse(std::env::vars_os(), Path::new("."), None);
    let id = std::process::id().to_string();
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let saved = workspace.runs().join(format!("{}@{seconds}-{id}.json", profile.run.program));
    let asked = settings
        .outputs
        .iter()
        .map(|output| (output.path.to_string_lossy().replace("%p", &id).into(), output.format));
    let outputs: Vec<_> = [(saved, Format::Json)].into_iter().chain(asked).collect();
    let views: Vec<View> = settings.views.into_iter().filter(|&view| view != View::None).collect();
    let mut options = Options::default();
    if !views.is_empty() {
        options.views = views;
        let colour = report::wants_colour(std::io::stderr().is_terminal());
        _ = write!(
            std::io::stderr(),
            "\n{}",
            report::text(profile, &Options { colour, ..options.clone() })
        );
    }
    deliver(profile, &outputs, options).map(drop)
}

/// It takes the browser that `cargo doc --open` would.
fn show_page(run: &Path) -> Result<(), String> {
    let page = run.with_extension("html");
    deliver(&read_run(run)?, &[(page.clone(), Format::Html)], Options::default())?;
    complain(&format!("the page is {}", shown(&page).display()));
    let set = cargo_config2::Config::load().ok().and_then(|settings| settings.doc.browser);
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut browser = set.map_or_else(
        || Command::new(std::env::var_os("BROWSER").unwrap_or(usual.into())),
        Command::from,
    );
    browser.arg(&page).status().map(drop).map_err(crate::tool::cannot_run(&browser))
}
