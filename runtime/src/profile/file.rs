//! The `.json` file.

use super::json::objects;
use super::*;
use json_writer::{JSONObjectWriter, JSONWriter, JSONWriterValue};

pub const FORMAT: &str = "profiled";
pub const VERSION: u64 = 1;

pub fn write(profile: &Profile, out: &mut String) {
    let Profile { run, ranks, sites, paths, phases, steps, message_sizes } = profile;
    let mut file = JSONObjectWriter::new(out);
    file.value("format", FORMAT);
    file.value("version", VERSION);
    file.value("run", run);
    file.value("ranks", ranks);
    file.value("sites", sites);
    file.value("paths", paths);
    file.value("phases", phases);
    file.value("steps", steps);
    file.value("message_sizes", message_sizes);
    file.end();
    out.push('\n');
}

objects! {
    Run { program, command, date, debug, job_size, meta, warnings; device }
    Rank { rank, host, started_ns, wall_ns, threads, comm_ns, stops, sent; ending, peak, timeline }
    Stop { thread, path as u64, open_ns, panicked }
    Peak { bytes; path as u64 }
    Traffic { peer, messages, bytes }
    Timeline { tracks, marks, marks_left_out }
    Track { thread, spans, left_out, shortest_ns }
    Span { path as u64, start_ns, duration_ns; message }
    Message { ; bytes, peer, tag }
    Mark { kind, name, start_ns, duration_ns }
    Site { kind, module, name, file, line, filtered; qualified }
    Row { key, stats }
    Key { site as u64, labels; parent as u64, fold }
    Label { name, value }
    Stats {
        calls, total_ns, self_ns, max_ns, wall, threads, cost_ns, work, allocations, allocated_bytes,
        inferred, detail; error_ns, unit, message_bytes, device_ns
    }
    Work { ; items, bytes, flops }
    Spread { ranks, sum_ns, min_ns, min_rank, max_ns, max_rank }
    RankStats { rank, calls, total_ns, self_ns, wall_ns }
    Phase { name, stats, paths }
    Steps { buckets }
    Bucket { steps, wall_ns, entries }
    Entry { path as u64, calls, total_ns, work }
}

macro_rules! words {
    ($($type:ty),*) => {$(
        impl JSONWriterValue for $type {
            fn write_json<W: JSONWriter>(self, writer: &mut W) {
                writer.json_string(&format!("{self:?}").to_lowercase());
            }
        }
    )*};
}

words!(Kind, MarkKind, Fold);
