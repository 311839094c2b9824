//! With `profile` off, nothing is left.

use end_to_end::{artifact, cargo, cargo_in_haste, package, root, succeed};
use object::{Object, ObjectSection};
use std::collections::BTreeSet;

/// Each line with `// annotation` is blanked to make the unannotated program.
const PROGRAM: &str = include_str!("../samples/every_form.rs");

fn machine_code(source: &str, features: &str) -> Vec<u8> {
    let package =
        package("compared", "\n[profile.release]\ncodegen-units = 1\n", &[("src/main.rs", source)]);
    let mut build = cargo_in_haste(&format!("build --release {features}"));
    build.current_dir(&package);
    let bytes = std::fs::read(artifact(build, "compared")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let code = file.sections().filter(|section| section.kind() == object::SectionKind::Text);
    code.flat_map(|section| section.data().unwrap()).copied().collect()
}

#[test]
fn machine_code_is_that_of_the_unannotated_program() {
    let blanked: Vec<&str> = PROGRAM
        .lines()
        .map(|line| if line.ends_with("// annotation") { "" } else { line })
        .collect();
    assert!(!blanked.concat().contains("profiled"));
    let plain = machine_code(&blanked.join("\n"), "");
    assert!(plain.len() > 100_000);
    assert!(machine_code(PROGRAM, "") == plain);
    assert!(machine_code(PROGRAM, "--features profile") != plain);
}

#[test]
fn only_our_two_crates_are_compiled() {
    let tree = succeed(
        cargo("tree --package profiled --edges normal,build --prefix none").current_dir(root()),
    );
    let crates: BTreeSet<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(crates, ["profiled", "profiled-macros"].into());
}
