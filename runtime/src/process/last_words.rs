//! Says where each thread was when a fatal signal came. It runs in the handler, before the report,
//! which may fail: so it takes no lock, does not allocate, and needs little stack.

use super::fatal::Cause;
use super::state::PROCESS;
use crate::os::stderr;
use crate::region::Lane;
use crate::settings::View;
use crate::site::Scope;
use crate::tree::{Node, Role};
use std::fmt::{self, Write};

/// A longer path shows its first few regions and its last.
const FIRST_REGIONS: usize = 3;
const LAST_REGIONS: usize = 6;

/// It is written in one piece, so the lines of several ranks do not mix. What does not fit is cut off.
struct Line {
    bytes: [u8; 480],
    length: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text
            .chars()
            .map(|letter| if crate::report::is_printable(letter) { letter } else { '?' })
        {
            let room =
                self.bytes.get_mut(self.length..).filter(|room| room.len() > letter.len_utf8());
            self.length += letter.encode_utf8(room.ok_or(fmt::Error)?).len();
        }
        Ok(())
    }
}

fn line(write: impl FnOnce(&mut Line) -> fmt::Result) {
    let mut line = Line { bytes: [0; _], length: 0 };
    _ = line.write_str("profiled: ");
    PROCESS.rank().inspect(|rank| _ = write!(line, "rank {}: ", rank.index));
    if PROCESS.family.is_child() {
        _ = write!(line, "child {}: ", std::process::id());
    }
    _ = write(&mut line);
    line.bytes[line.length] = b'\n';
    stderr::write_if_there_is_room(&line.bytes[..=line.length]);
}

/// The innermost first.
fn regions(lane: &Lane) -> impl Iterator<Item = &'static Node> {
    let has_row =
        |node: &&Node| !matches!(node.role, Role::Thread) && node.site.source.scope != Scope::Fork;
    lane.tree.current().lineage().filter(has_row)
}

fn write_path(line: &mut Line, lane: &Lane) -> fmt::Result {
    let depth = regions(lane).count();
    for at in 0..depth {
        let is_shown = at < FIRST_REGIONS || at + LAST_REGIONS >= depth;
        line.write_str(if at > 0 && (is_shown || at == FIRST_REGIONS) { " > " } else { "" })?;
        match is_shown.then(|| regions(lane).nth(depth - 1 - at)).flatten() {
            Some(node) => node.site.write_rough_name(node.labels, line)?,
            None if at == FIRST_REGIONS => line.write_str("…")?,
            None => {}
        }
    }
    Ok(())
}

pub fn say(cause: Cause) {
    // A job of many ranks that is only stopped has its places in the files, if it asks for silence.
    let is_silent = PROCESS
        .settings()
        .is_some_and(|settings| settings.views.iter().all(|&view| view == View::None));
    if (is_silent || PROCESS.family.is_child()) && !cause.is_crash || !stderr::is_stderr() {
        return;
    }
    let has_crashed = |lane: &&Lane| cause.is_crash && lane.position.thread() == cause.thread;
    let busy_lanes = || PROCESS.recorder.lanes().filter(|lane| regions(lane).next().is_some());
    line(|line| match busy_lanes().find(has_crashed) {
        Some(lane) => {
            write!(line, "{} {} in ", lane.position.thread_name(), cause.words)?;
            write_path(line, lane)
        }
        None if cause.is_crash => write!(line, "{}, outside any region", cause.words),
        None => line.write_str(cause.words),
    });
    for lane in busy_lanes().filter(|lane| !has_crashed(lane)) {
        line(|line| {
            write!(line, "{} was in ", lane.position.thread_name())?;
            write_path(line, lane)
        });
    }
}
