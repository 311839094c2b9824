//! What a package's `Cargo.toml` needs for its annotations to build.

use crate::edit::shown;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const DEPENDENCY: &str =
    "[dependencies]\nprofiled = { git = \"…\" }  # or a path: where this command came from\n";
const FEATURE: &str = "[features]\nprofile = [\"profiled/profile\"]\n";

/// For each package that the files are in, the lines that it lacks.
pub fn missing_lines<'a>(files: impl Iterator<Item = &'a Path>) -> String {
    let manifest_of = |file: &Path| {
        file.ancestors().map(|directory| directory.join("Cargo.toml")).find(|path| path.is_file())
    };
    let manifests: BTreeSet<Option<PathBuf>> = files.map(manifest_of).collect();
    let advice = |path: &Option<PathBuf>| {
        let text = path.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
        let manifest: toml::Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        let section =
            |name| manifest.get(name).and_then(toml::Value::as_table).into_iter().flatten();
        let has_dependency = section("dependencies").any(|(name, _)| name == "profiled");
        let mut enabled = section("features").filter_map(|(_, list)| list.as_array()).flatten();
        let has_feature = enabled
            .any(|entry| matches!(entry.as_str(), Some("profiled/profile" | "profiled?/profile")));
        let missing: Vec<&str> = [(has_dependency, DEPENDENCY), (has_feature, FEATURE)]
            .into_iter()
            .filter_map(|(has, lines)| (!has).then_some(lines))
            .collect();
        let name = path.as_deref().map_or(Path::new("Cargo.toml"), shown).display();
        (!missing.is_empty()).then(|| format!("\n{name} still needs:\n\n{}", missing.join("\n")))
    };
    manifests.iter().filter_map(advice).collect()
}
