//! The page's data on functions and source lines. `code.js` describes each part.

use crate::profile::hot_code::Hot;
use crate::profile::json::objects;
use crate::profile::{FunctionId, Lines, Profile};
use crate::report::hot_code::{OUTSIDE, error, leaves, notes, regions};
use crate::report::names::{Names, printable};
use crate::report::sources::Sources;
use crate::report::table::shorten;
use crate::report::units::{count, duration, fraction, percent};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// So many of the hottest functions come with their source.
const WITH_SOURCE: usize = 200;
/// How many lines are shown on each side of one that has samples.
const AROUND: u32 = 4;

objects! {
    pub struct Code {
        summary: String,
        notes: Vec<String>,
        functions: Vec<HotFunction>,
        frames: Vec<Frame>,
    }

    struct HotFunction {
        name: String,
        file: String,
        regions: String,
        figures: Figures,
        source: Vec<SourceLine>,
    }

    struct SourceLine {
        number: u32,
        text: String,
        figures: Option<Figures>,
    }

    struct Figures {
        ns: f64,
        cpu: String,
        share: String,
        error: String,
        leaves: String,
    }

    /// A function below a row of the flame graph.
    struct Frame {
        parent: usize,
        name: String,
        function: Option<usize>,
        width: f64,
        cpu: f64,
    }
}

pub fn code(profile: &Profile, names: &Names) -> Option<Code> {
    let lines = profile.lines.as_ref().filter(|lines| !lines.spots.is_empty())?;
    let (whole_ns, mut sources, by_function) =
        (lines.cpu_ns(), Sources::new(lines), lines.by_function());
    let figures = |hot: &Hot| Figures {
        ns: hot.cpu_ns,
        cpu: duration(hot.cpu_ns),
        share: percent(fraction(hot.cpu_ns, whole_ns)),
        error: error(hot, whole_ns),
        leaves: printable(&leaves(hot, lines)),
    };
    let by_line: BTreeMap<(FunctionId, u32), Hot> =
        lines.by_line().into_iter().map(|hot| ((hot.function, hot.line), hot)).collect();
    let mut functions = Vec::new();
    for (rank, hot) in by_function.iter().enumerate() {
        let (id, function) = (hot.function, &lines.functions[hot.function]);
        let around = |(&(_, line), _): (&(_, u32), _)| {
            if line == 0 {
                0..=0
            } else {
                line.saturating_sub(AROUND).max(1)..=line.saturating_add(AROUND)
            }
        };
        let numbers: BTreeSet<u32> = by_line
            .range((id, 0)..=(id, u32::MAX))
            .filter(|_| rank < WITH_SOURCE)
            .flat_map(around)
            .collect();
        let source_line = |number: u32| {
            let (text, figures) =
                (sources.line(function, number), by_line.get(&(id, number)).map(figures));
            (text.is_some() || figures.is_some()).then(|| SourceLine {
                number,
                text: printable(&shorten(text.unwrap_or_default(), 300)),
                figures,
            })
        };
        functions.push(HotFunction {
            name: printable(function.shown()),
            file: printable(&function.file),
            regions: printable(&regions(hot, names, &profile.paths)),
            figures: figures(hot),
            source: numbers.into_iter().filter_map(source_line).collect(),
        });
    }
    let places = by_function.iter().map(|hot| hot.function).zip(0..).collect();
    Some(Code {
        summary: format!(
            "{} of processor time in {} samples",
            duration(whole_ns),
            count(lines.samples())
        ),
        notes: notes(lines).iter().chain(&sources.note()).map(|note| printable(note)).collect(),
        frames: frames(profile, lines, &places),
        functions,
    })
}

/// Their numbers go on from the rows', after one for the top. They share their row's self time as
/// they do its threads' time, so what is left is time without a processor.
fn frames(profile: &Profile, lines: &Lines, places: &HashMap<FunctionId, usize>) -> Vec<Frame> {
    let (top, ranks) = (profile.paths.len(), profile.rank_count());
    let mut own_ns = vec![0.0; top + 1];
    lines.spots.iter().for_each(|spot| own_ns[spot.path.unwrap_or(top)] += spot.cpu_ns as f64);
    let in_rows: f64 = profile
        .paths
        .iter()
        .filter(|row| row.key.parent.is_none())
        .map(|row| row.stats.wall.mean_ns())
        .sum();
    let (mut frames, mut known) = (Vec::<Frame>::new(), HashMap::new());
    for spot in &lines.spots {
        let (mut parent, ns) = (spot.path.unwrap_or(top), spot.cpu_ns as f64);
        let scale = match profile.paths.get(parent).map(|row| &row.stats) {
            Some(stats) => stats.self_wall_ns() / own_ns[parent].max(stats.self_ns as f64).max(1.0),
            None => fraction(profile.wall_ns() - in_rows, own_ns[top] / ranks) / ranks,
        };
        // The region's own function has a frame too, or there would be no way to its source.
        let calls =
            if spot.calls.is_empty() { std::slice::from_ref(&spot.function) } else { &spot.calls };
        let outside = spot.path.is_none().then_some(None);
        for function in outside.into_iter().chain(calls.iter().chain(&spot.leaf).copied().map(Some))
        {
            let at = *known.entry((parent, function)).or_insert_with(|| {
                let name = printable(function.map_or(OUTSIDE, |id| lines.functions[id].shown()));
                let function = function.and_then(|id| places.get(&id).copied());
                frames.push(Frame { parent, name, function, width: 0.0, cpu: 0.0 });
                frames.len() - 1
            });
            (frames[at].width, frames[at].cpu) =
                (frames[at].width + (ns * scale).round(), frames[at].cpu + ns);
            parent = top + 1 + at;
        }
    }
    frames
}
