//! Opening and closing a call, in general. `guard` has the shortcuts for the common cases.

use super::lane::OwnLane;
use super::this_thread::unrecorded;
use crate::profile::Kind;
use crate::settings::Timing;
use crate::site::Scope;
use crate::timing::{Mode, OwnTimer, Progress, Sampling};
use crate::tree::{Cycles, OwnNode, Shortcut};
use std::ptr;

/// What ending a call takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// Only a look at the tick.
    Tick,
    /// Stopping the stopwatch.
    Counter,
    PlainSample,
    FencedSample,
    /// All that `ending` does.
    General,
    /// The call was counted and no more, or not even that.
    Nothing,
}

/// Counts a call of `node`, makes the node current and starts its clock.
#[inline]
pub fn open(lane: &OwnLane, node: &'static OwnNode) -> Exit {
    if node.shortcut() == Shortcut::None {
        give_shortcut(lane, node);
    }
    node.reopen_shortcut();
    let mode = lane.timer.mode_for(node);
    node.count(!lane.timer.clock.is_paused());
    if mode == Mode::Counter {
        resume(lane, node, Progress::Timed(0));
        return Exit::Counter;
    }
    resume(lane, node, Progress::Ticked);
    let Mode::Sample(sampling) = mode else { return Exit::Tick };
    lane.timer.start_sample(node, sampling);
    if sampling == Sampling::Plain { Exit::PlainSample } else { Exit::FencedSample }
}

#[cold]
fn give_shortcut(lane: &OwnLane, node: &OwnNode) {
    // A future's polls are not its calls, and the waits of forks have to be measured.
    let is_plain = node.site.kind == Kind::Region
        && matches!(node.site.source.scope, Scope::Block | Scope::Hand);
    node.set_shortcut(OwnTimer::first_shortcut(is_plain && lane.recorder.timing() == Timing::Auto));
}

/// Makes `node` current and runs its clock.
#[inline]
pub fn resume(lane: &OwnLane, node: &'static OwnNode, progress: Progress) {
    let (tree, measures) = (&lane.tree, &lane.measures);
    let Progress::Timed(so_far) = progress else {
        lane.timer.notice_ticks(tree.current());
        return tree.set_current(node);
    };
    if measures.device_time.devices.is_active() {
        unrecorded(|| measures.device_time.before_opening(&measures.sums, tree.current(), node));
    }
    tree.set_current(node);
    lane.position.announce();
    lane.timer.start(node, so_far);
    measures.log.note_resumed(node, so_far);
}

/// Stops the clock of the current node, which is a frame, and goes back from it.
#[inline]
pub fn close(lane: &OwnLane, node: &'static OwnNode) -> Progress {
    let measures = &lane.measures;
    let progress = if node.is_running() {
        if measures.device_time.devices.is_active() {
            unrecorded(|| measures.device_time.before_closing(&measures.sums, node));
        }
        Progress::Timed(stop(lane, node))
    } else {
        lane.timer.end_on_tick(node, None);
        lane.timer.notice_ticks(node);
        node.note_change();
        Progress::Ticked
    };
    lane.tree.go_back(node);
    lane.position.announce();
    progress
}

/// Stops the stopwatch, and returns the length of the call.
#[inline(always)]
pub fn stop(lane: &OwnLane, node: &'static OwnNode) -> Cycles {
    let length = lane.timer.stop(node);
    if lane.measures.log.is_on() {
        lane.measures.log.add(node, length, lane.timer.clock.is_paused());
    }
    length
}

/// The running calls inside `outer`, the innermost first.
pub fn frames_inside(
    lane: &OwnLane,
    outer: &'static OwnNode,
) -> impl Iterator<Item = &'static OwnNode> + use<> {
    lane.tree.current().own_frames().take_while(move |&frame| !ptr::eq(frame, outer))
}

pub fn close_down_to(lane: &OwnLane, outer: &'static OwnNode) {
    frames_inside(lane, outer).for_each(|frame| _ = close(lane, frame));
}
