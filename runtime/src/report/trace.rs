//! `.trace.json`: a timeline in Chrome's trace format, for Perfetto and speedscope.

use super::names::Names;
use super::units;
use crate::profile::json::ToJson;
use crate::profile::{Kind, MarkKind, Message, Profile, TextOut, Timeline};
use json_writer::{JSONArrayWriter, JSONObjectWriter};
use std::collections::HashMap;
use std::io;

/// Writes one rank's events.
struct Events<'a, 'b, 'file> {
    list: &'a mut JSONArrayWriter<'b, TextOut<'file>>,
    rank: u32,
    /// When this rank started, after the first one.
    offset_ns: u64,
    tracks: u32,
}

impl Events<'_, '_, '_> {
    /// An event with no length is an instant. The format's times are in microseconds.
    fn add(
        &mut self,
        [name, category]: [&str; 2],
        track: u32,
        start_ns: u64,
        ns: Option<u64>,
        message: Option<Message>,
    ) {
        let mut event = self.list.object();
        event.value("name", name);
        event.value("cat", category);
        event.value("ph", if ns.is_some() { "X" } else { "i" });
        event.value("pid", self.rank);
        event.value("tid", track);
        event.value("ts", start_ns.saturating_add(self.offset_ns) as f64 / 1e3);
        ns.inspect(|&ns| event.value("dur", ns as f64 / 1e3));
        if let Some(message) = message {
            event.write_key("args");
            message.write(event.writer);
        }
    }

    fn label(&mut self, what: &str, name: &str) {
        let mut event = self.list.object();
        event.value("name", what);
        event.value("ph", "M");
        event.value("pid", self.rank);
        event.value("tid", self.tracks);
        event.object("args").value("name", name);
    }

    fn new_track(&mut self, name: &str) -> u32 {
        self.tracks += 1;
        self.label("thread_name", name);
        self.tracks
    }

    /// Phases may overlap, which slices on one track may not, so each has its own.
    fn add_marks(&mut self, timeline: &Timeline) {
        let mut tracks = HashMap::new();
        for mark in &timeline.marks {
            let (track, category, ns) = match mark.kind {
                MarkKind::Phase => {
                    (format!("phase {}", mark.name), "phase", Some(mark.duration_ns))
                }
                MarkKind::Step => ("steps".to_owned(), "step", Some(mark.duration_ns)),
                MarkKind::Point => ("marks".to_owned(), "mark", None),
            };
            let track = *tracks.entry(track).or_insert_with_key(|name| self.new_track(name));
            self.add([&mark.name, category], track, mark.start_ns, ns, None);
        }
    }
}

pub fn write(profile: &Profile, out: &mut TextOut) -> io::Result<()> {
    let timelines =
        || profile.ranks.iter().filter_map(|rank| Some((rank, rank.timeline.as_ref()?)));
    let Some(first_start) = timelines().map(|(rank, _)| rank.started_ns).min() else {
        return Err(io::Error::other(
            "the run has no timeline; run it with a .trace.json in PROFILED_OUTPUT",
        ));
    };
    let names = Names::new(profile);
    let row_names: Vec<String> = profile.paths.iter().map(|row| names.row(&row.key)).collect();
    let mut file = JSONObjectWriter::new(out);
    let mut list = file.array("traceEvents");
    for (rank, timeline) in timelines() {
        let mut events = Events {
            list: &mut list,
            rank: rank.rank,
            offset_ns: rank.started_ns - first_start,
            tracks: 0,
        };
        events.label("process_name", &format!("rank {} ({})", rank.rank, rank.host));
        for track in &timeline.tracks {
            let number = events.new_track(&track.thread);
            for span in &track.spans {
                let category = if profile.kind(&profile.paths[span.path]) == Kind::Comm {
                    "comm"
                } else {
                    "region"
                };
                events.add(
                    [&row_names[span.path], category],
                    number,
                    span.start_ns,
                    Some(span.duration_ns),
                    span.message,
                );
            }
        }
        events.add_marks(timeline);
    }
    list.end();
    file.object("otherData").value("left_out", left_out(profile).as_deref().unwrap_or("nothing"));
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
