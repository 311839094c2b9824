//! `.folded`: one line for each path, with its self time in nanoseconds, for flame graph tools.
//! Samples go on below their paths, and what they leave of the self time stays with the path.

use super::hot_code::{OUTSIDE, place};
use super::names::{Names, printable};
use crate::profile::outline::{Order, Outline};
use crate::profile::{Lines, Profile, RowId, Spot, Sum, TextOut};
use std::collections::HashMap;

pub fn write(profile: &Profile, out: &mut TextOut) {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let mut spots = HashMap::<Option<RowId>, Vec<(String, Sum)>>::new();
    if let Some(lines) = &profile.lines {
        lines.spots.iter().for_each(|spot| {
            spots.entry(spot.path).or_default().push((frames(lines, spot), spot.cpu_ns))
        });
    }
    let mut write = |path: Option<RowId>, stack: &str, self_ns: Sum| {
        let spots = spots.remove(&path).unwrap_or_default();
        let rest_ns = spots.iter().fold(self_ns, |rest, (_, ns)| rest.saturating_sub(*ns));
        for (below, ns) in
            [(String::new(), rest_ns)].into_iter().chain(spots).filter(|&(_, ns)| ns > 0)
        {
            out.extend([stack, &below, " ", &ns.to_string(), "\n"]);
            out.spill();
        }
    };
    // The stack so far, and where each of its frames ends.
    let (mut stack, mut ends) = (String::new(), Vec::new());
    for &id in &outline.preorder {
        ends.truncate(outline.depth[id]);
        stack.truncate(ends.last().copied().unwrap_or(0));
        stack.push_str(if ends.is_empty() { "" } else { ";" });
        stack.push_str(&frame(&names.row(&profile.paths[id].key)));
        ends.push(stack.len());
        write(Some(id), &stack, profile.paths[id].stats.self_ns);
    }
    write(None, OUTSIDE, 0);
}

/// The functions, the line and the leaf, each after a `;`.
fn frames(lines: &Lines, spot: &Spot) -> String {
    let name = |&function: &usize| lines.functions[function].shown().to_owned();
    let line = (spot.line > 0).then(|| place(&lines.functions[spot.function], spot.line));
    let names = spot.calls.iter().map(name).chain(line).chain(spot.leaf.iter().map(name));
    names.fold(String::new(), |frames, name| frames + ";" + &frame(&name))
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
