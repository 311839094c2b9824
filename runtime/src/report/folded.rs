//! `.folded`: one line for each path, with its self time in nanoseconds, for flame graph tools.

use super::names::{Names, printable};
use crate::profile::outline::{Order, Outline};
use crate::profile::{Profile, TextOut};

pub fn write(profile: &Profile, out: &mut TextOut) {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    // The stack so far, and where each of its frames ends.
    let (mut stack, mut ends) = (String::new(), Vec::new());
    for &id in &outline.preorder {
        ends.truncate(outline.depth[id]);
        stack.truncate(ends.last().copied().unwrap_or(0));
        stack.push_str(if ends.is_empty() { "" } else { ";" });
        stack.push_str(&frame(&names.row(&profile.paths[id].key)));
        ends.push(stack.len());
        let self_ns = profile.paths[id].stats.self_ns;
        if self_ns > 0 {
            out.extend([&stack, " ", &self_ns.to_string(), "\n"]);
            out.spill();
        }
    }
}

/// The format has no escapes. A `;` would start a frame, a leading `#` a comment, and a last word
/// that is a number would be read as a second count.
fn frame(name: &str) -> String {
    let mut frame = printable(name).replace(';', "\u{37e}").trim().to_owned();
    if frame.is_empty() || frame.starts_with('#') {
        frame.insert(0, '_');
    }
    match frame.rsplit_once(' ') {
        Some((words, last)) if last.parse::<f64>().is_ok() => format!("{words}_{last}"),
        _ => frame,
    }
}
