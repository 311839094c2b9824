//! Cargo's own options. They are passed on as they came, but for the few that concern the copy.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use std::ffi::OsString;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// It concerns every call of cargo.
    General,
    /// It chooses packages or features, and so the dependencies.
    Selection,
    Targets,
    /// It concerns the build alone.
    Building,
    /// We act on it in cargo's place.
    Ours,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    /// Without it, cargo lists the choices.
    PerhapsValue,
}

use {Purpose::*, Takes::*};

const OPTIONS: [(&str, Option<char>, Takes, Purpose); 39] = [
    ("config", None, Value, General),
    ("unstable", Some('Z'), Value, General),
    ("offline", None, Nothing, General),
    ("package", Some('p'), PerhapsValue, Selection),
    ("workspace", None, Nothing, Selection),
    ("exclude", None, Value, Selection),
    ("features", Some('F'), Value, Selection),
    ("all-features", None, Nothing, Selection),
    ("no-default-features", None, Nothing, Selection),
    ("target", None, PerhapsValue, Selection),
    ("bin", None, PerhapsValue, Targets),
    ("example", None, PerhapsValue, Targets),
    ("test", None, PerhapsValue, Targets),
    ("bench", None, PerhapsValue, Targets),
    ("lib", None, Nothing, Targets),
    ("bins", None, Nothing, Targets),
    ("examples", None, Nothing, Targets),
    ("tests", None, Nothing, Targets),
    ("benches", None, Nothing, Targets),
    ("all-targets", None, Nothing, Targets),
    ("verbose", Some('v'), Nothing, Building),
    ("quiet", Some('q'), Nothing, Building),
    ("jobs", Some('j'), Value, Building),
    ("keep-going", None, Nothing, Building),
    ("timings", None, Nothing, Building),
    ("future-incompat-report", None, Nothing, Building),
    ("ignore-rust-version", None, Nothing, Building),
    ("no-run", None, Nothing, Building),
    ("no-fail-fast", None, Nothing, Building),
    ("artifact-dir", None, Value, Building),
    ("release", Some('r'), Nothing, Ours),
    ("profile", None, Value, Ours),
    ("manifest-path", Some('m'), Value, Ours),
    ("target-dir", None, Value, Ours),
    ("color", None, Value, Ours),
    ("message-format", None, Value, Ours),
    ("locked", None, Nothing, Ours),
    ("frozen", None, Nothing, Ours),
    ("doc", None, Nothing, Ours),
];

#[derive(Clone)]
pub struct Arguments {
    matches: ArgMatches,
}

impl Arguments {
    pub fn has(&self, name: &str) -> bool {
        self.matches.contains_id(name)
    }

    /// Those of each time that it was given.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.matches.get_many::<String>(name).into_iter().flatten().map(String::as_str)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// Whether `--message-format` has this word in it.
    pub fn has_format(&self, word: &str) -> bool {
        self.values("message-format").any(|format| format.contains(word))
    }

    /// As they would be typed.
    pub fn named(&self, is_wanted: impl Fn(&str, Purpose) -> bool) -> Vec<String> {
        let mut typed = Vec::new();
        for (name, .., purpose) in
            OPTIONS.into_iter().filter(|option| is_wanted(option.0, option.3))
        {
            typed.extend(self.values(name).map(|value| match (name, value) {
                ("unstable", _) => format!("-Z{value}"),
                (_, "") => format!("--{name}"),
                _ => format!("--{name}={value}"),
            }));
            if (name, purpose) == ("offline", General) && self.has("frozen") && !self.has(name) {
                typed.push("--offline".into());
            }
        }
        typed
    }

    pub fn of(&self, purposes: &[Purpose]) -> Vec<String> {
        self.named(|_, purpose| purposes.contains(&purpose))
    }

    /// What is for the program, or for a test, its filter, `--` and what is for it.
    pub fn rest(&self) -> [Vec<&OsString>; 2] {
        ["words", "rest"].map(|id| self.matches.get_many(id).into_iter().flatten().collect())
    }
}

impl Args for Arguments {
    fn augment_args(command: Command) -> Command {
        let option = |(name, short, takes, _): (&'static str, Option<char>, Takes, Purpose)| {
            let option = Arg::new(name).long(name).short(short).hide(true);
            let option = option.action(ArgAction::Append).default_missing_value("");
            match takes {
                Nothing => option.num_args(0),
                Value => option.num_args(1).allow_negative_numbers(true),
                PerhapsValue => option.num_args(0..=1),
            }
        };
        let words = |id| Arg::new(id).num_args(1..).value_parser(value_parser!(OsString));
        command
            .args(OPTIONS.map(option))
            .mut_arg("workspace", |workspace| workspace.alias("all"))
            .arg(words("words").action(ArgAction::Append).hide(true))
            .arg(words("rest").last(true).value_name("ARGS").help("Arguments for the program"))
            .after_help(
                "It also takes cargo's own options, such as -p, --bin, --example, --features, \
                 --profile and --manifest-path. The build is optimised unless --profile says otherwise.",
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Arguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Arguments { matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.matches.clone_from(matches);
        Ok(())
    }
}
