//! `profiled annotate` and `profiled prune`.

use end_to_end::{Job, Run, artifact, cargo_in_haste, commit, package, profiled, write_files};
use tempfile::TempDir;

const ADDED: &str = "#[profiled::profiled] // auto";

fn tree(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    write_files(
        directory.path(),
        &[&[("Cargo.toml", "[package]\nname = \"code\"\n")], files].concat(),
    );
    directory
}

fn run(directory: &TempDir, arguments: &str) -> Run {
    profiled(directory.path(), arguments.split_whitespace())
}

fn read(directory: &TempDir, name: &str) -> String {
    std::fs::read_to_string(directory.path().join(name)).unwrap()
}

/// The names of the functions that got the attribute.
fn annotated(text: &str) -> Vec<&str> {
    let names =
        text.split("#[profiled::profiled] /").skip(1).map(|rest| rest.split_once("fn ").unwrap().1);
    names.map(|rest| rest.split(['(', '<']).next().unwrap()).collect()
}

#[test]
fn the_default_rule_takes_steps_and_all_takes_whatever_can_carry_it() {
    let source = "
        fn looping() { for _ in 0..2 {} }
        fn three() -> std::io::Result<()> { a(); b(); Ok(()) }
        #[inline(never)] pub(crate) async unsafe fn qualified() { loop {} }
        fn two() { a(); b(); }
        fn value() -> f64 { for _ in 0..2 {} 1.0 }
        #[inline] fn inlined() { loop {} }
        trait Solver { fn required(); fn provided() { fn nested() { loop {} } } }
        const fn constant() { loop {} }
        #[profiled(by = level)] fn by_hand(level: u8) { loop {} }
        #[profiled] impl Grid { fn covered() { loop {} } }
        extern \"C\" { fn foreign(); }
        macro_rules! make { () => { fn in_a_macro() { loop {} } } }
        const TEXT: &str = \"\nfn in_a_string() { loop {} }\";";
    for (flag, expected) in [
        ("", &["looping", "three", "qualified", "nested"][..]),
        (
            "--all",
            &["looping", "three", "qualified", "two", "value", "inlined", "provided", "nested"],
        ),
    ] {
        let code = tree(&[("src/lib.rs", source)]);
        let first = run(&code, &format!("annotate src --allow-dirty {flag}")).succeeded();
        first.says(&format!("added {} sites in 1 file", expected.len())).says("edited Cargo.toml");
        let once = read(&code, "src/lib.rs");
        assert_eq!(annotated(&once), expected);
        run(&code, &format!("annotate src {flag}")).succeeded().says("added 0 sites");
        assert_eq!(read(&code, "src/lib.rs"), once);
    }
}

#[test]
fn test_code_and_build_products_are_left_alone() {
    let function = "fn f() {}\n";
    let library = "#[cfg(test)] mod checks;\n#[cfg(all(test, unix))] mod inline { fn f() {} }\n#[tokio::test] async fn t() { fn f() {} }\n\
                   #[cfg(test)] #[path = \"odd.rs\"] mod named;\n#[cfg(not(test))] fn real() {}\n#[cfg(any(test, unix))] fn also() {}\n";
    let others = [
        "src/checks.rs",
        "src/checks/deep.rs",
        "src/odd.rs",
        "tests/a.rs",
        "benches/b.rs",
        "build.rs",
        "target/out.rs",
        ".hidden/c.rs",
    ];
    let code = tree(
        &[
            &others.map(|name| (name, function))[..],
            &[("src/lib.rs", library), ("src/own.rs", "#![cfg(test)]\nfn f() {}")],
        ]
        .concat(),
    );
    run(&code, "annotate --all --allow-dirty src/checks/deep.rs").succeeded().says("added 0 sites");
    run(&code, "annotate --all --allow-dirty .").succeeded().says("added 2 sites in 1 file");
    assert_eq!(annotated(&read(&code, "src/lib.rs")), ["real", "also"]);
}

#[test]
fn no_other_byte_changes_and_undo_restores_every_one() {
    let by_people = "#[profiled::profiled]\nfn a() {}\n#[::profiled::profiled] // mine\nfn b() {}\nconst C: &str = \"\n#[profiled::profiled] // auto\n\";\n";
    for (source, expected) in [
        (
            "\u{feff}fn a() {}\r\n\r\n\t/// é\r\n\tfn b() {}",
            format!("\u{feff}{ADDED}\r\nfn a() {{}}\r\n\r\n\t/// é\r\n\t{ADDED}\r\n\tfn b() {{}}"),
        ),
        (
            "#!/usr/bin/env run\n/* 東京 */ pub fn a() {}  \n",
            "#!/usr/bin/env run\n/* 東京 */ #[profiled::profiled] /* auto */ pub fn a() {}  \n"
                .into(),
        ),
        (&format!("{by_people}fn c() {{}}"), format!("{by_people}{ADDED}\nfn c() {{}}")),
    ] {
        let code = tree(&[("src/lib.rs", source)]);
        run(&code, "annotate --all --allow-dirty src").succeeded();
        assert_eq!(read(&code, "src/lib.rs"), expected);
        run(&code, "annotate --undo --allow-dirty src").succeeded().says("removed");
        assert_eq!(read(&code, "src/lib.rs"), source);
    }
}

#[test]
fn only_committed_files_are_changed_unless_told_otherwise() {
    let (source, code) = ("fn a() {}\n", tree(&[]));
    write_files(code.path(), &[("src/a.rs", source), ("src/b.rs", source)]);
    let refuses = |why| {
        assert!(
            run(&code, "annotate --all src").says(why).says("--allow-dirty").status.code()
                == Some(2)
                && read(&code, "src/a.rs") == source
        )
    };
    refuses("not under version control");
    run(&code, "annotate --all --dry-run src")
        .succeeded()
        .says(&format!("+{ADDED}\n fn a"))
        .says("would add 2 sites");
    commit(code.path());
    write_files(code.path(), &[("src/b.rs", "fn b() {}\n")]);
    refuses("src/b.rs has uncommitted changes");
    commit(code.path());
    write_files(code.path(), &[("src/c.rs", source)]);
    refuses("src/c.rs is not under version control");
    commit(code.path());
    run(&code, "annotate --all src").succeeded().says("added 3 sites in 3 files");
}

#[test]
fn a_file_that_does_not_parse_is_named_and_the_others_are_done() {
    let code = tree(&[("src/bad.rs", "fn a() {}\nfn b( {"), ("src/good.rs", "fn a() {}")]);
    let outcome = run(&code, "annotate --all --allow-dirty src");
    assert_eq!(
        outcome.says("bad.rs:2: does not parse").says("added 1 site").status.code(),
        Some(1)
    );
    assert_eq!(read(&code, "src/bad.rs"), "fn a() {}\nfn b( {");
    assert_eq!(run(&code, "annotate missing").says("missing").status.code(), Some(2));
}

#[test]
fn prune_takes_off_what_was_too_hot_and_leaves_what_has_moved() {
    let source = "use std::hint::black_box;
struct A;
struct B;
impl A {
    fn tiny(&self) -> u32 { black_box(1) }
}
impl B {
    fn tiny(&self) -> u32 { black_box(2) }
}
#[profiled::profiled]
mod block {
    pub fn tiny() {}
}
fn main() {
    B.tiny();
    for _ in 0..3_000_000 { A.tiny(); block::tiny(); }
}
";
    let code = package("pruned", "", &[("src/main.rs", source), (".cargo-ok", "")]);
    let profile = || {
        let mut build = cargo_in_haste("build --release --features profile");
        // The setting only tells the two builds apart.
        build.current_dir(&code).env("SOURCE_LENGTH", read(&code, "src/main.rs").len().to_string());
        let run = Job::new(artifact(build, "pruned")).run();
        write_files(code.path(), &[("run.json", &run.read("run.json"))]);
        run.rows()
    };
    assert!(
        !run(&code, "annotate --all --allow-dirty src").succeeded().stdout.contains("Cargo.toml")
    );
    assert_eq!(profile().0.len(), 4);

    let all = read(&code, "src/main.rs");
    let swapped = all
        .replace("impl A", "impl C")
        .replace("impl B", "impl A")
        .replace("impl C", "impl B")
        .replace("mod block {", "mod block {\n");
    write_files(code.path(), &[("src/main.rs", &swapped)]);
    let outcome = run(&code, "prune run.json --allow-dirty");
    assert_eq!(
        (outcome.says("A::tiny has moved").complaints().len(), outcome.status.code()),
        (2, Some(1))
    );
    assert_eq!(read(&code, "src/main.rs"), swapped);

    write_files(code.path(), &[("src/main.rs", &all)]);
    run(&code, "prune run.json --dry-run").succeeded().says("would take the attribute off 2 sites");
    assert_eq!(run(&code, "prune run.json").status.code(), Some(2));
    run(&code, "prune run.json --allow-dirty")
        .succeeded()
        .says("src/main.rs:5: A::tiny: 3,000,000 calls");
    run(&code, "annotate --all --allow-dirty src").succeeded().says("added 0 sites");
    profile().are(&[("main", 1), ("main/B::tiny", 1)]);
    run(&code, "annotate --undo --allow-dirty src").succeeded();
    assert_eq!(read(&code, "src/main.rs"), source);
}

#[test]
fn the_default_rule_goes_by_work_and_by_callers_whatever_a_function_returns() {
    let source = "
        fn main() { for _ in steps { for _ in rows { for _ in cells { helper(); heavy(); } } norm(); } forks(); }
        fn helper() { for _ in 0..3 { a(); } }
        fn heavy() -> f64 { for _ in a { for _ in b { for _ in c { s += x * y + z; } } } s }
        fn norm() -> f64 { rows.iter().map(|row| row.iter().map(|x| x * x).sum()).sum() }
        fn forks() -> Vec<u8> { cells.par_iter().collect() }
        impl AddAssign for Vector { fn add_assign(&mut self, b: Self) { for i in 0..N { self[i] += b[i] } } }";
    let code = tree(&[("src/main.rs", source)]);
    run(&code, "annotate --allow-dirty src").succeeded();
    assert_eq!(annotated(&read(&code, "src/main.rs")), ["main", "heavy", "norm", "forks"]);
}

#[test]
fn manifests_get_what_they_lack_and_undo_restores_every_byte() {
    for manifest in [
        "[package]\nname = \"code\"",
        "[package]\r\nname = \"code\"\r\n",
        "[package]\r\nname = \"code\"",
        "[package]\nname = \"code\"\n\n[dependencies] # ours\nlibc = \"0.2\"\n\n[features]\nfast = []\n\n",
        "[package]\nname = \"code\"\n[dependencies.libc]\nversion = \"0.2\"\n",
    ] {
        let code =
            tree(&[("Cargo.toml", manifest), ("src/lib.rs", "fn a() { loop {} }\nfn b() {}\n")]);
        commit(code.path());
        run(&code, "annotate src").succeeded().says("edited Cargo.toml");
        let mut describe = std::process::Command::new(env!("CARGO"));
        describe.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(&code);
        let described = end_to_end::succeed(&mut describe);
        assert!(described.contains(r#""profile":["profiled/profile"]"#), "{described}");
        // Its own changes are no reason to refuse.
        run(&code, "annotate --all src").succeeded().says("added 1 site");
        run(&code, "annotate --undo src").succeeded().says("removed 2 sites");
        assert_eq!(read(&code, "Cargo.toml"), manifest);
    }
    let code = tree(&[("src/lib.rs", "fn a() {}\n#[profiled::profiled]\nfn by_hand() {}\n")]);
    run(&code, "annotate --all --allow-dirty src").succeeded();
    run(&code, "annotate --undo src").succeeded().says("keeps the dependency for src/lib.rs");
}

#[test]
#[cfg(unix)]
fn generated_files_are_left_and_the_others_keep_their_names() {
    let generated = concat!("// @", "generated\nfn a() {}");
    let code = tree(&[
        ("src/lib.rs", "fn a(_: Box<Fn(u8)>, try: &FnMut()) {}"),
        ("src/made.rs", generated),
    ]);
    std::fs::hard_link(code.path().join("src/lib.rs"), code.path().join("twin")).unwrap();
    run(&code, "annotate --all --allow-dirty src").succeeded().says("added 1 site in 1 file");
    assert_eq!(annotated(&read(&code, "twin")), ["a"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn all_builds_beside_naked_functions_and_names_that_hide_the_crate() {
    let library = "pub mod bare;\npub mod profiled { pub fn own() {} }\npub fn beside() {}\n\
        #[cfg_attr(target_arch = \"x86_64\", unsafe(naked))]\npub extern \"C\" fn naked() { core::arch::naked_asm!(\"ret\") }";
    let code = package(
        "hidden",
        "",
        &[("src/lib.rs", library), ("src/bare.rs", "#![no_implicit_prelude]\npub fn a() {}")],
    );
    run(&code, "annotate --all --allow-dirty src").succeeded().says("added 3 sites");
    end_to_end::succeed(cargo_in_haste("build --release --features profile").current_dir(&code));
}
