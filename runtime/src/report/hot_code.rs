//! The words for hot functions and lines, which the text and the page share.

use super::names::Names;
use super::units::{duration, fraction, percent};
use crate::profile::hot_code::Hot;
use crate::profile::{Function, Lines, Spot, Tree};

pub const OUTSIDE: &str = "(outside regions)";
/// A smaller part of a function's time or a line's is not mentioned.
const SMALLEST_PART: f64 = 0.1;
/// From this part of the time, that which is in no sample is worth a line.
const MUCH_UNSAMPLED: f64 = 0.05;

/// `euler.rs:42`, or the file alone.
pub fn place(function: &Function, line: u32) -> String {
    let file = function.short_file();
    if line == 0 { file.to_owned() } else { format!("{file}:{line}") }
}

/// `pow 80%, exp 12%`, or one name alone if that has all of it.
fn list(hot: &Hot, parts: Vec<(impl AsRef<str>, f64)>) -> String {
    let shares = parts.iter().map(|(name, ns)| (name.as_ref(), fraction(*ns, hot.cpu_ns)));
    let words =
        shares.filter(|&(_, share)| share >= SMALLEST_PART).take(3).map(
            |(name, share)| match share {
                0.995.. => name.to_owned(),
                _ => format!("{name} {:.0}%", 100.0 * share),
            },
        );
    words.collect::<Vec<_>>().join(", ")
}

pub fn regions(hot: &Hot, names: &Names, tree: &Tree) -> String {
    let name = |spot: &Spot| spot.path.map_or(OUTSIDE.into(), |row| names.row(&tree[row].key));
    let (mut parts, guessed) =
        (hot.parts(|spot| Some(name(spot))), hot.parts(|spot| spot.inferred.then(|| name(spot))));
    for (name, ns) in &mut parts {
        if guessed
            .iter()
            .any(|(other, guessed_ns)| other == name && *guessed_ns > SMALLEST_PART * *ns)
        {
            name.push_str(" ?");
        }
    }
    let count = parts.len();
    Some(list(hot, parts))
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| format!("{count} regions"))
}

/// What it had called, where that was not the user's code.
pub fn leaves(hot: &Hot, lines: &Lines) -> String {
    list(hot, hot.parts(|spot| Some(&lines.functions[spot.leaf?].name)))
}

/// In points of the share.
pub fn error(hot: &Hot, whole_ns: f64) -> String {
    format!("±{:.1}", 100.0 * fraction(hot.error_ns, whole_ns))
}

pub fn notes(lines: &Lines) -> Vec<String> {
    let (unsampled, mut notes) = (lines.unsampled_ns as f64, lines.notes.clone());
    let share = fraction(unsampled, unsampled + lines.cpu_ns());
    if share > MUCH_UNSAMPLED && unsampled > 5e7 {
        let (time, share) = (duration(unsampled), percent(share));
        notes.push(format!(
            "{time} of processor time ({share}) is in no sample, such as that before the first region or of very short threads"
        ));
    }
    notes
}
