//! `.trace.json`: a timeline in Chrome's trace format, for Perfetto and speedscope.

use super::{Names, units};
use crate::profile::{Kind, MarkKind, Profile, Rank, Timeline, json};
use serde::Serialize;
use std::io::{self, Write};

/// Times are in microseconds.
#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    cat: &'a str,
    ph: &'a str,
    pid: u32,
    tid: usize,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    args: Arguments<'a>,
}

#[derive(Default, Serialize)]
struct Arguments<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peer: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<i32>,
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    separator: &'static str,
    pid: u32,
    /// When this rank started, after the first one.
    offset_ns: u64,
    tracks: usize,
}

impl Writer<'_> {
    fn event(
        &mut self,
        [name, cat, ph]: [&str; 3],
        tid: usize,
        span: (u64, Option<u64>),
        args: Arguments,
    ) -> io::Result<()> {
        self.out.extend(std::mem::replace(&mut self.separator, ",\n").as_bytes());
        let (ts, dur) =
            (span.0.saturating_add(self.offset_ns) as f64 / 1e3, span.1.map(|ns| ns as f64 / 1e3));
        json::write(self.out, &Event { name, cat, ph, pid: self.pid, tid, ts, dur, args })
    }

    fn label(&mut self, what: &str, name: &str) -> io::Result<()> {
        self.event(
            [what, "", "M"],
            self.tracks,
            (0, None),
            Arguments { name: Some(name), ..Arguments::default() },
        )
    }

    fn new_track(&mut self, name: &str) -> io::Result<usize> {
        self.tracks += 1;
        self.label("thread_name", name).map(|()| self.tracks)
    }
}

pub fn write(profile: &Profile, out: &mut Vec<u8>) -> io::Result<()> {
    let timelines: Vec<(&Rank, &Timeline)> =
        profile.ranks.iter().filter_map(|rank| Some((rank, rank.timeline.as_ref()?))).collect();
    let Some(first_start) = timelines.iter().map(|(rank, _)| rank.started_ns).min() else {
        return Err(io::Error::other(
            "the run has no timeline; run it with a .trace.json in PROFILED_OUTPUT",
        ));
    };
    let names = Names::new(profile);
    let row_names: Vec<String> = profile.paths.iter().map(|row| names.row(&row.key)).collect();
    out.extend(b"{\"traceEvents\":[");
    let mut writer = Writer { out, separator: "\n", pid: 0, offset_ns: 0, tracks: 0 };
    for &(rank, timeline) in &timelines {
        (writer.pid, writer.offset_ns) = (rank.rank, rank.started_ns - first_start);
        writer.label("process_name", &format!("rank {} ({})", rank.rank, rank.host))?;
        for track in &timeline.tracks {
            let tid = writer.new_track(&track.thread)?;
            for span in &track.spans {
                let is_comm = profile.kind(&profile.paths[span.path]) == Kind::Comm;
                let what =
                    [row_names[span.path].as_str(), if is_comm { "comm" } else { "region" }, "X"];
                let message = span.message.unwrap_or_default();
                let args = Arguments {
                    name: None,
                    bytes: message.bytes,
                    peer: message.peer,
                    tag: message.tag,
                };
                writer.event(what, tid, (span.start_ns, Some(span.duration_ns)), args)?;
            }
        }
        write_marks(&mut writer, timeline)?;
    }
    writer.out.extend(b"],\n\"otherData\":{\"left_out\":");
    json::write(writer.out, &left_out(profile).unwrap_or_else(|| "nothing".into()))?;
    writeln!(writer.out, "}}}}")
}

/// Phases may overlap, which slices on one track may not, so each has its own.
fn write_marks(writer: &mut Writer, timeline: &Timeline) -> io::Result<()> {
    let mut tracks = std::collections::HashMap::new();
    for mark in &timeline.marks {
        let (track, category, phase, length) = match mark.kind {
            MarkKind::Phase => {
                (format!("phase {}", mark.name), "phase", "X", Some(mark.duration_ns))
            }
            MarkKind::Step => ("steps".to_owned(), "step", "X", Some(mark.duration_ns)),
            MarkKind::Point => ("marks".to_owned(), "mark", "i", None),
        };
        let tid = match tracks.get(&track) {
            Some(&tid) => tid,
            None => *tracks.entry(track.clone()).or_insert(writer.new_track(&track)?),
        };
        writer.event(
            [&mark.name, category, phase],
            tid,
            (mark.start_ns, length),
            Arguments::default(),
        )?;
    }
    Ok(())
}

/// What the timelines lack, if anything.
pub fn left_out(profile: &Profile) -> Option<String> {
    let timelines = || profile.ranks.iter().flat_map(|rank| &rank.timeline);
    let tracks = || timelines().flat_map(|timeline| &timeline.tracks);
    let shortest_ns = tracks().map(|track| track.shortest_ns).max()?;
    let spans: f64 = tracks().map(|track| track.left_out as f64).sum();
    let marks: f64 = timelines().map(|timeline| timeline.marks_left_out as f64).sum();
    let parts = [
        (
            spans,
            format!(
                "regions that were hot and tiny, or shorter than {}",
                units::duration(shortest_ns.max(200) as f64)
            ),
        ),
        (marks, "steps, phases and marks".to_owned()),
        ((profile.ranks.len() - timelines().count()) as f64, "ranks".to_owned()),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0.0);
    let parts: Vec<String> =
        parts.map(|(count, what)| format!("{} {what}", units::count(*count))).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}
