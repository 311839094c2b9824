//! What a profile says of single threads: where each stood, and its track in the timeline.

use super::rows::Rows;
use crate::measures::LoggedCall;
use crate::parents::ThreadKind;
use crate::profile::{RowId, Span, Stop, Track};
use crate::region::Lane;
use crate::sorting::Sorting;
use crate::tree::{Node, Role};
use std::collections::HashMap;

/// Which threads' latest panics to tell of. A program may catch a panic and go on.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Panics {
    #[default]
    All,
    /// Those that have left the thread in no region, as one that is not caught does.
    Unwound,
    /// Of those, the ones after which it has opened none.
    Final,
    None,
}

/// How things stand when a profile is taken.
#[derive(Clone, Copy, Default)]
pub struct Scene {
    pub rank: u32,
    /// Whether the program is exiting.
    pub has_returned: bool,
    /// The id of the thread that has crashed.
    pub crashed: Option<usize>,
    pub panics: Panics,
}

pub fn stops(rows: &mut Rows, lane: &Lane, scene: Scene) -> Vec<Stop> {
    let current = lane.tree.current();
    let has_crashed = scene.crashed == Some(lane.position.thread());
    let open = current.frames().find(|frame| !matches!(frame.role, Role::Wait)).map(|frame| {
        match frame.is_running() {
            true => (frame, rows.now.saturating_sub(frame.began()), false),
            false => (frame, lane.timer.unnoticed(current), false),
        }
    });
    let has_gone_on = || {
        lane.position.kind() != ThreadKind::Unknown
            && lane.tree.nodes().any(|node| node.began() > lane.panicked_at.get())
    };
    let is_news = |_: &&Node| match scene.panics {
        Panics::All => true,
        Panics::Unwound => open.is_none(),
        Panics::Final => open.is_none() && !has_gone_on(),
        Panics::None => false,
    };
    let panicked = lane.panicked_in.get().filter(is_news).map(|frame| (frame, 0, true));
    let stop = |(frame, cycles, panicked): (_, _, bool)| {
        let thread = lane.position.thread_name().to_owned();
        let crashed = (has_crashed && !panicked).then_some(true);
        Some(Stop {
            thread,
            path: rows.row_of(frame)?,
            open_ns: rows.ns(cycles),
            panicked,
            crashed,
        })
    };
    panicked.into_iter().chain(open).filter_map(stop).collect()
}

/// Such a job shows as the region that forked it, which is not on this thread's track already.
fn is_a_guests_job(node: &'static Node) -> bool {
    matches!(node.role, Role::Job { .. }) && node.frames().nth(1).is_none()
}

/// The lane's log, and its open calls up to now. `None` if it has nothing to show.
pub fn track(rows: &mut Rows, lane: &Lane, number: usize) -> Option<Track> {
    let (log, reset_at) = (&lane.measures.log, rows.recorder.clock.reset_at());
    let open =
        lane.tree.current().frames().filter(|frame| frame.is_running()).map(|node| LoggedCall {
            node,
            start: node.began(),
            length: rows.now.saturating_sub(node.began()),
            message: None,
        });
    let mut calls: Vec<LoggedCall> = open.collect();
    calls.extend(log.calls());
    let mut paths: HashMap<u32, Option<RowId>> = HashMap::new();
    let mut spans = Vec::with_capacity(calls.len());
    for LoggedCall { node, start, length, message } in calls {
        if start + length > reset_at
            && let Some(path) = *paths.entry(node.index).or_insert_with(|| {
                (rows.is_shown(node) || is_a_guests_job(node)).then(|| rows.row_of(node))?
            })
        {
            // Both ends are rounded alike, so that a child never sticks out of its parent.
            let (start_ns, end_ns) = (rows.ns(start.max(reset_at)), rows.ns(start + length));
            spans.push(Span { path, start_ns, duration_ns: end_ns - start_ns, message });
        }
    }
    spans.order_by_key(|span| (span.start_ns, !span.duration_ns, span.path));
    spans.dedup();
    let on_tick: u64 = lane.tree.nodes().map(|node| lane.timer.ticked_calls(node)).sum();
    let (too_short_calls, too_short) = log.left_out();
    let thread = match (lane.position.kind(), lane.position.thread_name()) {
        (ThreadKind::Main, name) => name.to_owned(),
        (_, name) => format!("{name} ({number})"),
    };
    let (left_out, shortest_ns) = (too_short_calls + on_tick, rows.ns(too_short));
    (!spans.is_empty()).then_some(Track { thread, spans, left_out, shortest_ns })
}
