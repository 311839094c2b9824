//! The attribute changes nothing but the profile.

use end_to_end::{Job, Run, artifact, cargo, cargo_in_haste, package, succeed};

fn program(package: &str, features: &str) -> std::path::PathBuf {
    artifact(
        cargo_in_haste(&format!("build --release --package {package} --features={features}")),
        package,
    )
}

/// Runs a part of `forms` with `profile` off, and then on.
fn forms(part: &str) -> Run {
    let off = Job::new(program("forms", "")).arg(part).run();
    assert_eq!((off.stderr.as_str(), off.files().len()), ("", 0));
    Job::new(program("forms", "profile")).arg(part).run()
}

#[test]
fn any_signature_compiles_and_gives_the_same_values() {
    let rows = forms("signatures").rows();
    for module in ["plain", "dangerous", "later"] {
        let calls = ["iterator", "captured", "coerced", "closure", "never", "Holder::first"];
        assert_eq!(
            calls.map(|name| rows[&format!("{module}::{name}")].number("calls")),
            [2.0, 1.0, 2.0, 1.0, 1.0, 1.0]
        );
    }
    for name in ["inner_attribute", "async_inner_attribute", "braces_in_generics", "type"] {
        assert_eq!(rows[name].number("calls"), 1.0);
    }
    assert_eq!(rows["generic[ty=core::result::Result<f32, u8>]"].number("items"), 2.0);
}

#[test]
fn drops_and_callers_are_as_without_it_in_both_editions() {
    for (package, features) in ["forms", "forms-2021"]
        .into_iter()
        .flat_map(|package| [(package, ""), (package, "profile")])
    {
        let run = Job::new(program(package, features)).arg("drops").run();
        let [bare, annotated] = run.stdout.lines().collect::<Vec<_>>()[..] else {
            panic!("{}", run.stdout)
        };
        assert_eq!(annotated, bare);
        assert!(
            bare.starts_with(if package == "forms" {
                "true tail local"
            } else {
                "true local tail"
            }),
            "{bare}"
        );
    }
}

#[test]
fn blocks_cover_their_functions_and_names_tell_them_apart() {
    let rows = forms("items").rows();
    let once = [
        "A::run",
        "<A as Left>::run",
        "<A as Right>::run",
        "B::run",
        "A::elsewhere",
        "Right::provided",
        "B::outlined",
        "own",
        "made double[value=2]",
        "outer::twin",
        "inner::twin",
        "seen",
        "abs",
        "length",
    ];
    rows.are(&[&once.map(|name| (name, 1))[..], &[("Wrapper::get", 2)]].concat());
    let source =
        std::fs::read_to_string(end_to_end::root().join(rows["B::run"].text("file"))).unwrap();
    let line = |name| source.lines().nth(rows[name].number("line") as usize - 1).unwrap().trim();
    assert_eq!(
        [line("A::run"), line("Right::provided")],
        ["#[profiled]", "fn provided(&self) -> usize {"]
    );
}

#[test]
fn a_future_is_one_call_under_its_first_parent_and_is_timed_while_polled() {
    let rows = forms("futures").rows();
    let with_inner = |path: &str, leaves| {
        [(path.to_owned(), 1), (format!("{path}/inner"), 1), (format!("{path}/inner/leaf"), leaves)]
    };
    let mut expected = [
        with_inner("main/outer[id=0]", 2),
        with_inner("main/outer[id=1]", 1),
        with_inner("main/<First as Service>::outside", 2),
        with_inner("main/<Second as Service>::inside", 2),
    ]
    .concat();
    let others = [
        "First::boxed[weight=1]",
        "main",
        "main/leaf",
        "main/outer[id=0]/prepare",
        "main/outer[id=1]/prepare",
        "main/<First as Service>::inside",
    ];
    expected.extend(others.map(|path| (path.to_owned(), 1)));
    rows.are(&expected.iter().map(|(path, calls)| (path.as_str(), *calls)).collect::<Vec<_>>());
    let moved = &rows["main/outer[id=0]"];
    assert!((0.019..1.0).contains(&moved.number("total_s")), "{moved:?}");
    assert_eq!(rows["main/<Second as Service>::inside"].number("items"), 3.0);
}

#[test]
fn strict_lints_find_nothing() {
    for features in ["", "--features profile"] {
        succeed(&mut cargo(&format!("clippy --quiet --package strict {features}")));
    }
}

#[test]
fn warnings_are_the_same_as_without_it() {
    let source = "
        ATTRIBUTE fn unused() {}
        ATTRIBUTE fn takes(argument: u8, mut fixed: u8) -> u8 { let local = 1; fixed }
        ATTRIBUTE pub async fn later(argument: u8, mut fixed: u8) -> u8 { return fixed; 2 }
        struct Grid;
        ATTRIBUTE impl Grid { fn never(&self) {} }
        fn main() { takes(1, 2); }";
    let warnings = |attribute: &str, features: &str| {
        // Cargo warns of a dependency that nothing uses.
        let end = if attribute.is_empty() { "\nuse profiled as _;" } else { "" };
        let source = source.replace("ATTRIBUTE", &format!("{attribute:24}")) + end;
        let package = package("warnings", "", &[("src/main.rs", &source)]);
        let output = cargo(&format!("check --quiet --message-format short {features}"))
            .current_dir(&package)
            .output()
            .unwrap();
        let mut lines: Vec<String> =
            Run::of(output, None).succeeded().stderr.lines().map(Into::into).collect();
        lines.sort();
        lines
    };
    let expected = warnings("", "");
    assert!(expected.len() >= 8, "{expected:#?}");
    assert_eq!(warnings("#[profiled::profiled]", ""), expected);
    assert_eq!(warnings("#[profiled::profiled]", "--features profile"), expected);
}
