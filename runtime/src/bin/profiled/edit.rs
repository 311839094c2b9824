//! Puts attributes into source text and takes them out, and changes no other byte.

use crate::source::functions::SourceFile;
use std::ops::Range;
use std::path::PathBuf;

/// These follow each attribute that we add, so that `--undo` can tell it from a person's.
const LINE_MARK: &str = "// auto";
const INLINE_MARK: &str = "/* auto */";

pub const ATTRIBUTE: &str = "#[profiled::profiled]";
/// For code in which the plain name of the crate may mean something else, or nothing.
pub const ABSOLUTE: &str = "#[::profiled::profiled]";

/// One of those two, with the option `skip`.
pub fn skip(is_absolute: bool) -> String {
    if is_absolute { ABSOLUTE } else { ATTRIBUTE }.replace(']', "(skip)]")
}

pub fn hides_the_crate(text: &str) -> bool {
    ["no_implicit_prelude", "mod profiled"].iter().any(|sign| text.contains(sign))
}

/// Bytes to replace, and their replacement.
pub type Edit = (Range<usize>, String);

/// The start of the line, if only blanks stand between it and `at`.
fn own_line(text: &str, at: usize) -> Option<usize> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    (before.is_empty() || before == "\u{feff}" || before.ends_with('\n')).then_some(before.len())
}

/// Puts the attribute before the item at `at`, on a line of its own if the item begins one.
pub fn insertion(text: &str, at: usize, attribute: &str) -> Edit {
    let Some(line) = own_line(text, at) else {
        return (at..at, format!("{attribute} {INLINE_MARK} "));
    };
    let nearest_end = text[at..].find('\n').map(|end| at + end).or_else(|| text.rfind('\n'));
    let ending =
        if nearest_end.is_some_and(|end| text[..end].ends_with('\r')) { "\r\n" } else { "\n" };
    (line..line, format!("{}{attribute} {LINE_MARK}{ending}", &text[line..at]))
}

/// The end of our mark, if the attribute that ends at `at` has one. Rustfmt may have moved it.
fn mark_end(text: &str, at: usize) -> Option<usize> {
    let on_the_line = text[at..].trim_start_matches([' ', '\t']).strip_prefix(LINE_MARK);
    let on_the_line =
        on_the_line.filter(|rest| rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']));
    let rest = on_the_line.or_else(|| text[at..].trim_start().strip_prefix(INLINE_MARK))?;
    Some(text.len() - rest.len())
}

pub fn is_ours(text: &str, attribute: &Range<usize>) -> bool {
    [ATTRIBUTE, ABSOLUTE].contains(&&*text[attribute.clone()].replace("(skip)", ""))
        && mark_end(text, attribute.end).is_some()
}

/// Puts one of ours in the place of an attribute.
pub fn replacement(text: &str, old: &Range<usize>, attribute: &str) -> Edit {
    let ends_its_line = text[old.end..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
    (
        old.clone(),
        match mark_end(text, old.end) {
            Some(_) => attribute.to_owned(),
            None => format!("{attribute} {}", if ends_its_line { LINE_MARK } else { INLINE_MARK }),
        },
    )
}

/// Takes out an attribute and its mark, and their line if nothing else is on it.
pub fn removal(text: &str, attribute: &Range<usize>) -> Edit {
    let rest = text[mark_end(text, attribute.end).unwrap_or(attribute.end)..]
        .trim_start_matches([' ', '\t']);
    let next_line = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n'));
    let (start, rest) =
        own_line(text, attribute.start).zip(next_line).unwrap_or((attribute.start, rest));
    (start..text.len() - rest.len(), String::new())
}

pub fn edited(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(bytes, _)| bytes.start);
    edits.dedup();
    let (mut new, mut copied) = (String::new(), 0);
    for (bytes, replacement) in &edits {
        new.extend([&text[copied..bytes.start], replacement]);
        copied = bytes.end;
    }
    new + &text[copied..]
}

/// What takes out the attributes that we have added.
pub fn undone(file: &SourceFile) -> Vec<Edit> {
    let attributes = file.functions.iter().filter_map(|function| function.attribute.as_ref());
    let ours = attributes.filter(|attribute| is_ours(&file.text, &attribute.bytes));
    ours.map(|attribute| removal(&file.text, &attribute.bytes)).collect()
}

pub struct Change {
    pub path: PathBuf,
    /// How many attributes come or go.
    pub sites: usize,
    pub old: String,
    pub new: String,
}

impl Change {
    /// `None` if there is nothing to do.
    pub fn new(file: &SourceFile, edits: Vec<Edit>) -> Option<Change> {
        (!edits.is_empty()).then(|| Change {
            path: file.path.clone(),
            sites: edits.len(),
            old: file.text.clone(),
            new: edited(&file.text, edits),
        })
    }
}
