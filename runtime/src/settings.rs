//! The `PROFILED_*` environment variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wildmatch::WildMatch;

/// A setting's values, each with the word that selects it.
pub trait Choice: Copy + PartialEq + 'static {
    const WORDS: &'static [(&'static str, Self)];

    fn parse(word: &str) -> Result<Self, String> {
        let word = word.trim().to_lowercase();
        let meant = match word.as_str() {
            "1" | "true" | "yes" => "on",
            "0" | "false" | "no" => "off",
            other => other,
        };
        let found = Self::WORDS.iter().find(|(known, _)| *known == meant);
        found
            .map(|&(_, value)| value)
            .ok_or_else(|| format!("{word:?} is not one of {}", Self::list()))
    }

    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(_, value)| *value == self).map_or("", |(word, _)| word)
    }

    fn list() -> String {
        Self::WORDS.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ")
    }
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl Choice for $name {
            const WORDS: &'static [(&'static str, Self)] = &[$(($word, Self::$variant)),*];
        }
    )*};
}

choices! {
    View {
        Auto = "auto",
        None = "none",
        Tree = "tree",
        Flat = "flat",
        Lines = "lines",
        Labels = "labels",
        Phases = "phases",
        Steps = "steps",
        Ranks = "ranks",
        Comm = "comm",
        Memory = "memory",
        Sites = "sites",
    }
    /// By file ending, the longer endings first.
    Format {
        StepsCsv = ".steps.csv",
        LinesCsv = ".lines.csv",
        Hatchet = ".hatchet.json",
        Trace = ".trace.json",
        Json = ".json",
        Text = ".txt",
        Csv = ".csv",
        Html = ".html",
        Folded = ".folded",
    }
    Timing {
        Auto = "auto",
        Exact = "exact",
        Off = "off",
    }
    DeviceMode {
        Sync = "sync",
        Events = "events",
        Off = "off",
    }
    Switch {
        On = "on",
        Off = "off",
    }
}

impl Format {
    /// The format that a file's name asks for, and the length of its ending.
    pub fn of(path: &Path) -> Result<(Format, usize), String> {
        let name = path.to_string_lossy().to_lowercase();
        let found = Self::WORDS.iter().find(|(ending, _)| name.ends_with(ending));
        let unknown = || format!("{path:?} does not end in one of {}", Self::list());
        found.map(|&(ending, format)| (format, ending.len())).ok_or_else(unknown)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Absolute, since the program may change directory; `%p` is still in it.
    pub path: PathBuf,
    pub format: Format,
}

#[derive(Clone, Debug)]
pub struct Glob {
    pub text: String,
    pub excludes: bool,
    pattern: WildMatch,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        let pattern =
            WildMatch::new_case_insensitive(text.strip_prefix('-').unwrap_or(text).trim());
        Glob { text: text.to_owned(), excludes: text.starts_with('-'), pattern }
    }

    /// Whether it matches the name, alone or with any tail of its module path.
    pub fn matches(&self, module: &str, name: &str) -> bool {
        let full = format!("{module}::{name}");
        let tails = full.match_indices("::").map(|(at, _)| &full[at + 2..]);
        tails.chain([full.as_str()]).any(|tail| self.pattern.matches(tail))
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub views: Vec<View>,
    pub outputs: Vec<Output>,
    /// An output was asked for and not understood, so the report must not be silent.
    pub lost_an_output: bool,
    pub wants_timeline: bool,
    pub timing: Timing,
    pub filter: Vec<Glob>,
    pub device: DeviceMode,
    pub interval: Option<Duration>,
    pub samples: Samples,
    pub signals: bool,
    pub barriers: bool,
    /// One line for each value that was not understood.
    pub complaints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Samples {
    Off,
    Auto,
    /// Of a thread's processor time.
    EachSecond(u32),
}

/// With more, a thread would do little else.
const MOST_SAMPLES: u32 = 20_000;

/// With it, `cargo profiled` has a program save its run in another folder than the usual one.
pub const RUNS_VARIABLE: &str = "CARGO_PROFILED_RUNS";

/// Its copy of the source. Cargo looks for a package's workspace no further up than a folder of this name,
/// and so does not take the user's own for that of a package in the copy.
pub const MIRROR_FOLDER: &str = "target/package";

const NAMES: [&str; 9] = [
    "REPORT", "OUTPUT", "TIMING", "FILTER", "SAMPLES", "DEVICE", "INTERVAL", "SIGNALS", "BARRIERS",
];

impl Settings {
    /// Relative outputs count from `directory`. `saved` is the file that `cargo profiled` keeps a run in.
    pub fn parse(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        directory: &Path,
        saved: Option<PathBuf>,
    ) -> Self {
        let mut settings = Settings {
            views: vec![View::Auto],
            outputs: Vec::new(),
            lost_an_output: false,
            wants_timeline: false,
            timing: Timing::Auto,
            filter: Vec::new(),
            device: DeviceMode::Sync,
            interval: None,
            samples: Samples::Auto,
            signals: true,
            barriers: false,
            complaints: Vec::new(),
        };
        for (variable, value) in variables {
            let variable = variable.to_string_lossy().to_uppercase();
            let Some(name) = variable.strip_prefix("PROFILED_") else { continue };
            let text = value.to_str().ok_or_else(|| format!("{value:?} is not UTF-8"));
            if let Err(cause) = text.and_then(|text| settings.set(name, unquote(text))) {
                settings.lost_an_output |= name == "OUTPUT";
                settings.complaints.push(format!("{variable}: {cause}"));
            }
        }
        settings.outputs.extend(saved.map(|path| Output { path, format: Format::Json }));
        for Output { path, .. } in &mut settings.outputs {
            *path = std::path::absolute(directory.join(&path)).unwrap_or_else(|_| path.clone());
        }
        settings.wants_timeline =
            settings.outputs.iter().any(|output| output.format == Format::Trace);
        if settings.interval.is_some() && settings.outputs.is_empty() {
            settings
                .complaints
                .push("PROFILED_INTERVAL has no effect without PROFILED_OUTPUT".into());
        }
        settings
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            _ if !NAMES.contains(&name) => {
                return Err(format!(
                    "not a setting; they are PROFILED_{}",
                    NAMES.join(", PROFILED_")
                ));
            }
            _ if value.is_empty() => {}
            "REPORT" => {
                let (views, outcome) = each(value, View::parse);
                if !views.is_empty() {
                    self.views = views;
                }
                outcome?;
            }
            "OUTPUT" => {
                let outcome;
                (self.outputs, outcome) = each(value, output);
                outcome?;
            }
            "FILTER" => self.filter = each(value, |text| Ok(Glob::new(text))).0,
            "TIMING" => self.timing = Timing::parse(value)?,
            "DEVICE" => self.device = DeviceMode::parse(value)?,
            "INTERVAL" => self.interval = Some(duration(value)?).filter(|time| !time.is_zero()),
            "SAMPLES" => self.samples = samples(value)?,
            "SIGNALS" => self.signals = Switch::parse(value)? == Switch::On,
            _ => self.barriers = Switch::parse(value)? == Switch::On,
        }
        Ok(())
    }

    pub fn includes(&self, module: &str, name: &str) -> bool {
        let any = |excludes| {
            self.filter.iter().any(|glob| glob.excludes == excludes && glob.matches(module, name))
        };
        !any(true) && (any(false) || self.filter.iter().all(|glob| glob.excludes))
    }
}

/// Environment files and job scripts often pass a value's quotes along.
fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\'']).trim()
}

/// The items of a list that parse, and the first complaint about the others.
fn each<T>(list: &str, parse: fn(&str) -> Result<T, String>) -> (Vec<T>, Result<(), String>) {
    let (mut good, mut outcome) = (Vec::new(), Ok(()));
    for item in list.split(',').map(unquote).filter(|item| !item.is_empty()) {
        match parse(item) {
            Ok(value) => good.push(value),
            Err(cause) => outcome = outcome.and(Err(cause)),
        }
    }
    (good, outcome)
}

fn output(text: &str) -> Result<Output, String> {
    // A shell expands only the `~` of the list's first file.
    let path = match text.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => PathBuf::from(text),
    };
    let (format, _) = Format::of(&path)?;
    Ok(Output { path, format })
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    duration.ok_or_else(|| format!("{text:?} is not a number of seconds, such as 60"))
}

fn samples(text: &str) -> Result<Samples, String> {
    let number = text.replace(['_', ','], "").parse::<f64>().ok();
    match (number.filter(|rate| (1.0..=MOST_SAMPLES.into()).contains(rate)), Switch::parse(text)) {
        (Some(rate), _) => Ok(Samples::EachSecond(rate.round() as u32)),
        (_, switch) if switch == Ok(Switch::Off) || text.eq_ignore_ascii_case("none") => {
            Ok(Samples::Off)
        }
        (_, switch) if switch.is_ok() || text.eq_ignore_ascii_case("auto") => Ok(Samples::Auto),
        _ => Err(format!(
            "{text:?} is not auto, off or a number of samples a second up to {MOST_SAMPLES}"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> Settings {
        Settings::parse(
            variables.iter().map(|(name, value)| (name.into(), value.into())),
            Path::new("/"),
            None,
        )
    }

    #[test]
    fn case_spaces_and_quotes_do_not_matter() {
        let settings = parse(&[
            ("PROFILED_REPORT", "\" Tree , FLAT,\"\r"),
            ("PROFILED_TIMING", " Exact "),
            ("PROFILED_OUTPUT", "/a/Run.JSON , /a/b.steps.csv"),
            ("PROFILED_SIGNALS", "0"),
            ("PROFILED_INTERVAL", "2 Min"),
            ("PROFILED_DEVICE", ""),
            ("PROFILED_SAMPLES", "'5,000'"),
        ]);
        assert_eq!(
            (settings.samples, parse(&[("PROFILED_SAMPLES", "OFF")]).samples),
            (Samples::EachSecond(5000), Samples::Off)
        );
        assert_eq!(settings.complaints, [""; 0]);
        assert_eq!(settings.views, [View::Tree, View::Flat]);
        assert_eq!((settings.timing, settings.signals), (Timing::Exact, false));
        assert_eq!(settings.interval, Some(Duration::from_secs(120)));
        let formats: Vec<Format> = settings.outputs.iter().map(|output| output.format).collect();
        assert_eq!(formats, [Format::Json, Format::StepsCsv]);
    }

    #[test]
    fn a_bad_value_gets_one_line_with_the_choices_and_the_default() {
        for (name, value, choice) in [
            ("PROFILED_REPORT", "tre,flatt", "flat"),
            ("PROFILED_TIMING", "fast", "exact"),
            ("PROFILED_OUTPUT", "run.xml", ".csv"),
            ("PROFILED_INTERVAL", "-1", "seconds"),
            ("PROFILED_INTERVAL", "nan", "seconds"),
            ("PROFILED_SAMPLES", "-5", "20000"),
            ("PROFILED_SAMPLES", "1e6", "20000"),
            ("PROFILED_OUPUT", "run.json", "PROFILED_OUTPUT"),
        ] {
            let settings = parse(&[(name, value)]);
            assert!(matches!(&settings.complaints[..], [line] if line.contains(choice)), "{name}");
            assert_eq!((settings.views, settings.timing), (vec![View::Auto], Timing::Auto));
        }
    }

    #[test]
    fn filters_match_with_or_without_the_module() {
        let includes =
            |filter, module, name| parse(&[("PROFILED_FILTER", filter)]).includes(module, name);
        assert!(includes("advance", "amr::solver", "advance"));
        assert!(includes("solver::*", "amr::solver", "Grid::fill"));
        assert!(includes("FILL", "amr::solver", "Grid::fill"));
        assert!(includes("-riemann", "amr", "advance"));
        assert!(!includes("-riemann", "amr", "riemann"));
        assert!(!includes("amr::*, -rie*", "amr", "riemann"));
        assert!(!includes("vance", "amr", "advance"));
    }
}
