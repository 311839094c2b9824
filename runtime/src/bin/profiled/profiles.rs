//! The subcommands that work on saved profiles.

use crate::output::{Outcome, about, print};
use crate::runs::{read_merged, read_run};
use crate::saved;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use profiled::atomic_file;
use profiled::profile::outline::Order;
use profiled::profile::{self, Profile};
use profiled::report::{self, Names, Options};
use profiled::settings::{Choice, Format, Glob, View};
use std::fs;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

fn colour() -> bool {
    report::wants_colour(std::io::stdout().is_terminal())
}

fn output(text: &str) -> Result<(PathBuf, Format), String> {
    Format::of(Path::new(text)).map(|(format, _)| (text.into(), format))
}

/// A percentage, as a fraction.
fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number
        .map(|number| number / 100.0)
        .ok_or_else(|| "expected a percentage, such as 5 or 0.5".into())
}

/// To the files, or without any, as text to stdout.
pub fn deliver(profile: &Profile, outputs: &[(PathBuf, Format)], options: Options) -> Outcome {
    for (path, format) in outputs {
        let written = atomic_file::fill(path, atomic_file::Pace::Careful, &|file| {
            report::render(profile, *format, &options, file)
        });
        written.map_err(about(path))?;
    }
    if outputs.is_empty() {
        print(report::text(profile, &Options { colour: colour(), ..options }))?;
    }
    Ok(true)
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Total,
    #[value(name = "self")]
    Own,
    Calls,
    /// In the order of their first calls
    First,
}

#[derive(Args)]
pub struct Report {
    /// A profile, from PROFILED_OUTPUT=run.json. Without the file, its ranks' files are read as one
    /// [default: the latest run of `cargo profiled`]
    #[arg(value_name = "RUN.json")]
    run: Option<PathBuf>,
    /// The views of the text report
    #[arg(long, short, value_delimiter = ',', default_value = "auto", ignore_case = true,
        value_parser = PossibleValuesParser::new(View::WORDS.iter().map(|(word, _)| word)).try_map(|word| View::parse(&word)))]
    view: Vec<View>,
    /// Write a file and print nothing. The ending picks the format: .txt, .html, .csv, .steps.csv,
    /// .lines.csv, .folded, .hatchet.json, .trace.json or .json
    #[arg(long, short, value_name = "FILE", value_parser = output)]
    output: Vec<(PathBuf, Format)>,
    /// The order of rows [default: total in the tree, self in flat tables]
    #[arg(long, ignore_case = true)]
    sort: Option<Sort>,
    /// Show this many levels of the tree
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// Fold rows under this share of the run; 0 shows all [default: 1, in long tables]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    threshold: Option<f64>,
    /// Keep only the subtrees under the regions that match, such as advance, 'advance[level=1]' or 'Patch::*'
    #[arg(long, value_name = "GLOB")]
    focus: Option<String>,
}

impl Report {
    pub fn run(self) -> Outcome {
        let [run] = self.run.map_or_else(saved::latest, |run| Ok([run]))?;
        let mut profile = read_run(&run)?;
        if let Some(focus) = &self.focus {
            let is_input = |(path, _): &(PathBuf, Format)| {
                fs::canonicalize(path).ok() == fs::canonicalize(&run).ok()
            };
            if self.output.iter().any(is_input) {
                return Err(format!(
                    "{}: a part of the profile would replace the whole",
                    run.display()
                ));
            }
            let (glob, names, sites) =
                (Glob::new(focus), Names::new(&profile), profile.sites.clone());
            let matches = |site: usize, name: &str| glob.matches(&sites[site].module, name);
            let by_site: Vec<bool> =
                (0..sites.len()).map(|site| matches(site, names.site(site))).collect();
            profile.focus(|key| {
                by_site[key.site] || (!key.labels.is_empty() && matches(key.site, &names.row(key)))
            });
            if profile.paths.is_empty() {
                return Err(format!(
                    "{}: no region matches {focus:?}; --view flat lists them",
                    run.display()
                ));
            }
        }
        let order = self.sort.map(|sort| match sort {
            Sort::Total => Order::Total,
            Sort::Own => Order::OwnTime,
            Sort::Calls => Order::Calls,
            Sort::First => Order::FirstCall,
        });
        let (depth, is_focused) =
            (self.depth.map_or(usize::MAX, |depth| depth as usize), self.focus.is_some());
        let options = Options {
            views: self.view,
            order,
            depth,
            threshold: self.threshold,
            is_focused,
            ..Options::default()
        };
        deliver(&profile, &self.output, options)
    }
}

#[derive(Args)]
pub struct Diff {
    /// The profile from before. For several runs, a directory of them or a comma-separated list
    /// [default: the run before the latest, of the same program]
    #[arg(value_name = "OLD.json")]
    old: Option<PathBuf>,
    /// The profile from after, likewise [default: the latest run of `cargo profiled`]
    #[arg(value_name = "NEW.json")]
    new: Option<PathBuf>,
    #[command(flatten)]
    judgement: Judgement,
}

#[derive(Args)]
pub struct Judgement {
    /// Exit with 1 if the run or a path is slower by more than this, beyond noise. A path also has
    /// to add 1% of the run
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// How many of the largest changes to list
    #[arg(long, default_value_t = 20)]
    top: usize,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

impl Diff {
    pub fn run(self) -> Outcome {
        let sides = match (self.old, self.new) {
            (Some(old), Some(new)) => [old, new],
            (Some(old), None) => saved::latest().map(|[new]| [old, new])?,
            _ => saved::latest()?,
        };
        let [old, new] = std::thread::scope(|scope| {
            let readers = sides.each_ref().map(|side| scope.spawn(|| read_runs(side)));
            readers.map(|reader| reader.join().expect("reading does not panic"))
        });
        self.judgement.give([old?, new?])
    }
}

impl Judgement {
    pub fn give(&self, sides: [Vec<Profile>; 2]) -> Outcome {
        let diff = profile::diff::Diff::new(sides);
        let options = report::diff::Options {
            top: self.top,
            limit: self.fail_above,
            markdown: self.markdown,
            colour: colour(),
        };
        print(report::diff::render(&diff, &options))?;
        Ok(!self.fail_above.is_some_and(|limit| diff.fails(limit)))
    }
}

fn read_runs(side: &Path) -> Result<Vec<Profile>, String> {
    let paths: Vec<PathBuf> = match side.to_str() {
        _ if side.is_dir() => {
            let entries =
                fs::read_dir(side).map_err(about(side))?.flatten().map(|entry| entry.path());
            entries.filter(|path| matches!(Format::of(path), Ok((Format::Json, _)))).collect()
        }
        Some(list) if !side.exists() => {
            list.split(',').map(str::trim).filter(|path| !path.is_empty()).map(Into::into).collect()
        }
        _ => vec![side.to_owned()],
    };
    if paths.is_empty() {
        return Err(format!("{}: no .json profile is there", side.display()));
    }
    paths.iter().map(|path| read_run(path)).collect()
}

#[derive(Args)]
pub struct Merge {
    /// Profiles. Those of different ranks ran side by side, and those of one rank in turn
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The merged profile, or any format that `report` writes [default: print the report]
    #[arg(long, short, value_name = "RUN.json", value_parser = output)]
    output: Vec<(PathBuf, Format)>,
}

impl Merge {
    pub fn run(self) -> Outcome {
        deliver(&read_merged(&self.files)?, &self.output, Options::default())
    }
}
