//! The names that reports show.

use crate::profile::{
    Fold, Key, Kind, Label, PathRow, Profile, RowId, Site, SiteId, Tree, distinct_tail,
};
use std::collections::HashMap;

/// Each site's name, with as much of its module path as it takes to tell it from the others.
pub struct Names(Vec<String>);

impl Names {
    pub fn new(profile: &Profile) -> Self {
        let mut ran = vec![false; profile.sites.len()];
        profile.paths.iter().for_each(|row| ran[row.key.site] = true);
        let mut namesakes: HashMap<(bool, &str), Vec<&Site>> = HashMap::new();
        let group = |site: &'_ Site| site.kind == Kind::Thread;
        for (site, _) in profile.sites.iter().zip(&ran).filter(|(_, ran)| **ran) {
            namesakes.entry((group(site), &site.name)).or_default().push(site);
        }
        let name = |site: &Site| match namesakes.get(&(group(site), &site.name)) {
            Some(all) => distinct_name(site, all),
            None => site.name.clone(),
        };
        Names(profile.sites.iter().map(name).collect())
    }

    pub fn site(&self, site: SiteId) -> &str {
        &self.0[site]
    }

    /// `advance[level=1]`
    pub fn row(&self, key: &Key) -> String {
        let mut name = self.0[key.site].clone();
        let fold = key.fold.map(|fold| match fold {
            Fold::Labels => "other labels",
            Fold::Depth => "deeper calls",
            Fold::Paths => "other paths",
        });
        let labels = key.labels.iter().map(|label| [label.name.as_str(), "=", &label.value]);
        for (at, words) in labels.chain(fold.map(|fold| [fold, "", ""])).enumerate() {
            name.push(if at == 0 { '[' } else { ',' });
            name.extend(words);
        }
        if fold.is_some() || !key.labels.is_empty() {
            name.push(']');
        }
        name
    }

    /// With the marks of a thread's row and of one that may be misplaced.
    pub fn marked_row(&self, profile: &Profile, row: &PathRow) -> String {
        match (profile.kind(row), self.row(&row.key)) {
            (Kind::Thread, name) => format!("({name})"),
            (_, name) if row.stats.inferred => name + " ?",
            (_, name) => name,
        }
    }

    /// A row's name after its parent's, and the nearest labels above those. That is enough to find
    /// it in the tree.
    pub fn short_path(&self, tree: &Tree, id: RowId) -> String {
        let upwards =
            || std::iter::successors(Some(&tree[id].key), |key| Some(&tree[key.parent?].key));
        let mut path = upwards().nth(1).map(|parent| self.row(parent) + " > ").unwrap_or_default()
            + &self.row(&tree[id].key);
        if let Some((2.., above)) = upwards().enumerate().find(|(_, key)| !key.labels.is_empty()) {
            path.extend(
                above.labels.iter().map(|Label { name, value }| format!(" ({name}={value})")),
            );
        }
        path
    }

    /// The names from the top down to a row.
    pub fn path(&self, tree: &Tree, id: RowId) -> Vec<String> {
        let upwards = std::iter::successors(Some(id), |&id| tree[id].key.parent);
        let mut names: Vec<String> = upwards.map(|id| self.row(&tree[id].key)).collect();
        names.reverse();
        names
    }
}

fn distinct_name(site: &Site, namesakes: &[&Site]) -> String {
    let others = || namesakes.iter().filter(|other| !std::ptr::eq(**other, site));
    let modules = others().map(|other| other.module.as_str()).filter(|&other| other != site.module);
    let Some(tail) = distinct_tail(&site.module, modules) else {
        let has_twin = others().next().is_some();
        return site.qualified.as_ref().filter(|_| has_twin).unwrap_or(&site.name).clone();
    };
    let has_twin = others().any(|other| other.module == site.module);
    let name = site.qualified.as_ref().filter(|_| has_twin).unwrap_or(&site.name);
    if site.module.is_empty() { name.clone() } else { format!("{tail}::{name}") }
}

pub fn is_printable(letter: char) -> bool {
    let reorders = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    !letter.is_control() && !reorders
}

/// The text with everything that could steer a terminal or break a line written as an escape.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_printable(letter) {
            safe.push(letter);
        } else {
            safe.extend(letter.escape_default());
        }
    }
    safe
}
