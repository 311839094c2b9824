//! Checks a profile that comes from a file.

use super::lines::Lines;
use super::tree::Tree;
use super::whole::Profile;

/// Far past what the recorder makes. They keep a damaged file from taking for ever.
const MAX_DEPTH: usize = 4096;
const MAX_PATHS: usize = 10_000_000;

/// Makes sure of what the reports rely on: every index is in range, and trees have no cycles.
pub fn check(mut profile: Profile) -> Result<Profile, String> {
    let trees = profile.phases.iter().map(|phase| &phase.paths).chain([&profile.paths]);
    for tree in trees {
        check_tree(tree, profile.sites.len())?;
    }
    let phases = profile.phases.iter_mut().map(|phase| (&mut phase.lines, &phase.paths));
    for (lines, tree) in phases.chain([(&mut profile.lines, &profile.paths)]) {
        lines.iter_mut().try_for_each(|lines| check_lines(lines, tree.len()))?;
    }
    let (rows, mut missing) = (profile.paths.len(), None);
    profile.each_reference(|&mut row| missing = missing.or((row >= rows).then_some(row)));
    match missing {
        Some(row) => Err(format!("it refers to path {row}, of {rows}")),
        None => Ok(profile),
    }
}

fn check_lines(lines: &mut Lines, rows: usize) -> Result<(), String> {
    let functions = lines.functions.len();
    for spot in &mut lines.spots {
        if let Some(id) = spot.functions_mut().find(|id| **id >= functions) {
            return Err(format!("a sample refers to function {id}, of {functions}"));
        }
        if let Some(row) = spot.path.filter(|&row| row >= rows) {
            return Err(format!("a sample refers to path {row}, of {rows}"));
        }
    }
    Ok(())
}

fn check_tree(tree: &Tree, sites: usize) -> Result<(), String> {
    if tree.len() > MAX_PATHS {
        return Err(format!("it has more than {MAX_PATHS} paths"));
    }
    let mut depths: Vec<usize> = Vec::with_capacity(tree.len());
    for (id, row) in tree.iter().enumerate() {
        let depth = match row.key.parent {
            None => 1,
            Some(parent) if parent < id => depths[parent] + 1,
            Some(parent) => {
                return Err(format!("path {id} comes before its parent, {parent}: a cycle?"));
            }
        };
        if depth > MAX_DEPTH {
            return Err(format!("path {id} is more than {MAX_DEPTH} deep"));
        }
        if row.key.site >= sites {
            return Err(format!("path {id} refers to site {}, of {sites}", row.key.site));
        }
        depths.push(depth);
    }
    Ok(())
}
