//! `cargo profiled`, on workspaces that know nothing of it.
#![cfg(target_os = "linux")]

use end_to_end::{Job, Run, commit, root, succeed, target_dir, the_command, write_files};
use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const LOOP: &str = "{\n    for round in 0..3 {\n        std::hint::black_box(round);\n    }\n}\n";

fn tree(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::Builder::new().prefix("a workspace").tempdir().unwrap();
    write_files(directory.path(), files);
    directory
}

fn manifest(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2024\"\n{more}")
}

fn program(name: &str, source: &str) -> TempDir {
    tree(&[("Cargo.toml", &manifest(name, "")), ("src/main.rs", source)])
}

/// All the tests share one build of the profiler.
fn job(directory: &Path, arguments: &str) -> Job {
    let (verb, rest) = arguments.split_once(' ').unwrap_or((arguments, ""));
    let mut job = Job::new(the_command()).arg(verb).env("CARGO_TARGET_DIR", target_dir("unedited"));
    if !["report", "diff"].contains(&verb) {
        job = job.arg("--config").arg(root().join("tests/quick-builds.toml"));
        job = job.args("--config profile.release.package.profiled.opt-level=0");
    }
    let output = job.directory.path().join("run.csv");
    job.command.current_dir(directory);
    job.env("PROFILED_OUTPUT", output).args(rest)
}

fn plain_cargo(directory: &Path, arguments: &str) -> Job {
    let job = Job::new(env!("CARGO")).args(arguments);
    let target = job.directory.path().join("target");
    let mut job = job.env("CARGO_TARGET_DIR", target);
    job.command.current_dir(directory);
    job
}

fn files_under(directory: &Path) -> BTreeMap<PathBuf, (Vec<u8>, std::time::SystemTime)> {
    let mut files = BTreeMap::new();
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match std::fs::read(&path) {
            Ok(bytes) => {
                _ = files
                    .insert(path.clone(), (bytes, path.metadata().unwrap().modified().unwrap()))
            }
            Err(_) => files.extend(files_under(&path)),
        }
    }
    files
}

fn compiled(run: &Run) -> Vec<&str> {
    let lines = run.stderr.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
    lines.map(|line| line.split(' ').next().unwrap()).collect()
}

#[test]
fn an_awkward_workspace_is_profiled_and_stays_as_it_was() {
    let main = "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\n\
        fn main() {\n    solver::solve(Box::new(|_| ()));\n    small::relax(&mut [1]);\n    \
        beside::far();\n    replaced::patched();\n    let four = macros::four!();\n    \
        print!(\"{four} {MADE} {} {}\", env!(\"SET\"), include_str!(\"../../../../above.txt\"));\n}\n";
    let script = "fn main() {\n    let text = std::fs::read_to_string(\"../../../inputs/table\").unwrap();\n    \
        std::fs::write(\"include/made.h\", \"new\").unwrap();\n    std::fs::write(\"stray\", \"\").unwrap();\n    \
        println!(\"cargo::rerun-if-changed=../../../inputs/table\");\n    \
        let made = std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\";\n    \
        std::fs::write(made, format!(\"const MADE: u8 = {text};\")).unwrap();\n}\n";
    let needs = "[dependencies]\nsolver.workspace = true\nsmall.path = \"../small\"\nmacros.path = \"../macros\"\n\
        beside.path = \"../../../other/beside\"\nreplaced = \"1\"\n";
    let top = tree(&[
        ("above.txt", "above"),
        ("inputs/table", "7"),
        (
            "code/Cargo.toml",
            "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"3\"\n[workspace.dependencies]\n\
            solver.path = \"crates/solver\"\n[patch.crates-io]\nreplaced.path = \"../replaced\"\n",
        ),
        ("code/.cargo/config.toml", "[env]\nSET = \"set\"\n"),
        ("code/crates/awkward/Cargo.toml", &manifest("awkward", needs)),
        ("code/crates/awkward/build.rs", script),
        ("code/crates/awkward/include/made.h", "old"),
        ("code/crates/awkward/src/main.rs", main),
        ("code/crates/solver/Cargo.toml", "[package]\nname = \"solver\"\nedition = \"2015\"\n"),
        (
            "code/crates/solver/src/lib.rs",
            "#![allow(bare_trait_objects)]\n#[path = \"../odd/place.rs\"]\nmod inner;\npub use inner::solve;\n",
        ),
        (
            "code/crates/solver/odd/place.rs",
            &format!("\n/// Solves.\npub fn solve(_: Box<Fn(u8)>) {LOOP}"),
        ),
        ("code/crates/small/Cargo.toml", &manifest("small", "")),
        (
            "code/crates/small/src/lib.rs",
            "#![no_std]\n#![forbid(unsafe_code)]\n#![deny(warnings)]\npub fn relax(cells: &mut [u8]) { for cell in cells { *cell += 1 } }",
        ),
        (
            "code/crates/macros/Cargo.toml",
            &manifest(
                "macros",
                "[lib]\nproc-macro = true\n[dependencies]\nsmall.path = \"../small\"",
            ),
        ),
        (
            "code/crates/macros/src/lib.rs",
            "use proc_macro::TokenStream as T;\n#[proc_macro]\npub fn four(_: T) -> T { let mut n = [3]; small::relax(&mut n); n[0].to_string().parse().unwrap() }",
        ),
        (
            "other/Cargo.toml",
            "[workspace]\nmembers = [\"beside\"]\nresolver = \"3\"\npackage.edition = \"2021\"\n",
        ),
        ("other/beside/Cargo.toml", "[package]\nname = \"beside\"\nedition.workspace = true\n"),
        ("other/beside/src/lib.rs", &format!("pub fn far() {LOOP}")),
        ("replaced/Cargo.toml", &manifest("replaced", "")),
        ("replaced/src/lib.rs", &format!("pub fn patched() {LOOP}")),
    ]);
    let (code, before) = (top.path().join("code"), files_under(top.path()));
    let run = job(&code, "run").run();
    assert_eq!(run.stdout, "4 7 set above");
    assert!(
        !run.stderr.contains("warning: unused") && !run.stderr.contains("target/package"),
        "{}",
        run.stderr
    );
    let rows = run.rows();
    rows.are(&[("main", 1), ("main/solve", 1), ("main/relax", 1)]);
    assert_eq!(
        ["file", "line"].map(|column| rows["main/solve"].text(column)),
        ["crates/solver/src/../odd/place.rs", "3"]
    );
    assert!(files_under(top.path()) == before);

    assert_eq!(compiled(&job(&code, "run").run()), [""; 0]);
    write_files(
        &code,
        &[("crates/solver/odd/place.rs", &format!("pub fn solve(_: Box<Fn(u8)>) {LOOP}"))],
    );
    assert_eq!(compiled(&job(&code, "run").run()), ["solver", "awkward"]);

    let rows = job(
        top.path(),
        "run --manifest-path code/Cargo.toml --config env.SET='x' --include beside,replaced",
    )
    .run()
    .rows();
    assert_eq!(
        Path::new(rows["main/far"].text("file")),
        top.path().join("other/beside/src/lib.rs")
    );
    assert_eq!(rows["main/patched"].number("calls"), 1.0);
    let unknown = job(&code, "run --include nothing").finish();
    assert_eq!(unknown.says("does not depend on").status.code(), Some(2));
}

#[test]
fn a_package_from_a_repository_can_be_included() {
    let library = tree(&[
        ("Cargo.toml", &manifest("fetched", "")),
        ("src/lib.rs", &format!("fn unused() {{}}\npub fn far() {LOOP}")),
    ]);
    commit(library.path());
    let url = format!("file://{}", library.path().display()).replace(' ', "%20");
    let needs = format!("[dependencies]\nfetched.git = {url:?}\n");
    let code = tree(&[
        ("Cargo.toml", &manifest("includes", &needs)),
        ("src/main.rs", "fn main() { fetched::far() }"),
    ]);
    let run = job(code.path(), "run --include fetched").run();
    run.rows().are(&[("main", 1), ("main/far", 1)]);
    assert!(!run.stderr.contains("never used"), "{}", run.stderr);
}

#[test]
fn the_program_has_the_users_surroundings_and_ends_as_it_would() {
    let source = r#"fn main() {
        println!("{:?} {}", std::env::current_dir().unwrap(), env!("CARGO_MANIFEST_DIR"));
        let words: Vec<String> = std::env::args().skip(1).collect();
        if words == ["wait"] { loop { std::thread::park() } }
        println!("{words:?} {:?}", std::io::read_to_string(std::io::stdin()).unwrap());
        let mut variables: Vec<_> = std::env::vars().collect();
        variables.retain(|(name, _)| !["LD_LIBRARY_PATH", "CARGO_TARGET_DIR", "PROFILED_OUTPUT"].contains(&&**name));
        variables.sort();
        println!("{variables:#?}");
        std::process::exit(7)
    }"#;
    let code = program("surroundings", source);
    let inside = code.path().join("src");
    let [ours, opened, plain] =
        [job(&inside, "run"), job(&inside, "run --open"), plain_cargo(&inside, "run")].map(|job| {
            let mut job = job.args("first --open -q -- last").env("BROWSER", "ls");
            job.command.stdin(std::fs::File::open(code.path().join("Cargo.toml")).unwrap());
            job.finish()
        });
    assert_eq!((ours.status.code(), &ours.stdout), (Some(7), &plain.stdout));
    let page = opened.stdout.strip_prefix(&plain.stdout).unwrap();
    assert_eq!(opened.status.code(), Some(7));
    assert!(std::fs::read_to_string(page.trim()).unwrap().contains("surroundings"));

    for arguments in ["run wait", "run --open wait"] {
        // SAFETY: it signals a child that we started and have not yet waited for.
        let kill = |child, _: &Path| assert_eq!(unsafe { libc::kill(child, libc::SIGTERM) }, 0);
        let killed = job(&inside, arguments).env("BROWSER", "true").interrupt(kill);
        assert_eq!(killed.says("still open").status.signal(), Some(libc::SIGTERM));
    }
}

#[test]
fn panics_warnings_and_errors_read_as_without_the_command() {
    let source = "struct Grid;\nimpl Grid {\n    /// Fails.\n    fn fail(unused: u8) { for _ in 0..1 { panic!() } }\n}\n\nfn main() { Grid::fail(1) }\n";
    let code = program("messages", source);
    for source in
        [source, &source.replace("fail(1)", "fail(1.0)"), &source.replace("fail(1)", "fail(")]
    {
        write_files(code.path(), &[("src/main.rs", source)]);
        let [ours, plain] =
            [job(code.path(), "run -q"), plain_cargo(code.path(), "run -q")].map(Job::finish);
        let lines = |run: &Run| -> Vec<String> {
            let lines = run.stderr.lines().map(|line| line.rsplit(") panicked").next().unwrap());
            lines.map(|line| line.trim_end().to_owned()).collect()
        };
        assert!(lines(&ours).starts_with(&lines(&plain)), "{}\n{}", ours.stderr, plain.stderr);
        assert_eq!(ours.says("src/main.rs:").status.code(), Some(101));
    }
}

#[test]
fn attributes_that_people_wrote_keep_their_options() {
    let needs = format!(
        "[dependencies]\ntimers = {{ package = \"profiled\", path = {:?}, optional = true }}\n\
         [features]\ntimed = [\"dep:timers\", \"timers/profile\"]\n",
        root().join("runtime")
    );
    let source = format!(
        "#[cfg_attr(feature = \"timed\", timers::profiled(by(level = _level), crate = timers))]\nfn advance(_level: u8) {LOOP}\n\
         #[cfg_attr(feature = \"timed\", timers::profiled(skip))]\nfn skipped() {LOOP}\nfn main() {{ advance(2); skipped() }}"
    );
    let code = tree(&[("Cargo.toml", &manifest("by-hand", &needs)), ("src/main.rs", &source)]);
    job(code.path(), "run").run().rows().are(&[("main", 1), ("main/advance[level=2]", 1)]);
}

#[test]
fn an_attribute_that_stops_the_build_is_left_out_and_named() {
    let strict = "use proc_macro::TokenStream as T;\n#[proc_macro_attribute]\n\
        pub fn alone(_: T, item: T) -> T { assert!(item.to_string().starts_with(\"fn\")); item }";
    let source = format!(
        "fn a() {LOOP}#[strict::alone]\nfn b() {LOOP}fn c() {LOOP}fn main() {{ a(); b(); c() }}"
    );
    let code = tree(&[
        ("Cargo.toml", &manifest("stopped", "[dependencies]\nstrict.path = \"strict\"")),
        ("src/main.rs", &source),
        ("strict/Cargo.toml", &manifest("strict", "[lib]\nproc-macro = true")),
        ("strict/src/lib.rs", strict),
    ]);
    let run = job(code.path(), "run").run();
    assert_eq!(
        run.complaints(),
        ["profiled: src/main.rs:7: b does not build with the attribute, so it is left out"]
    );
    assert!(!run.stderr.contains("error"), "{}", run.stderr);
    run.rows().are(&[("main", 1), ("main/a", 1), ("main/c", 1)]);
    assert_eq!(compiled(&job(code.path(), "run").run()), [""; 0]);
}

#[test]
fn each_run_is_saved_and_what_was_too_hot_is_left_out_of_the_next_build() {
    let source = "use std::hint::black_box as keep;
        fn tiny(cells: &[u8]) { for cell in cells { keep(cell); } }
        fn total(size: usize) -> usize { (0..size).map(|x| (0..size).map(|y| keep(x * y)).sum::<usize>()).sum() }
        fn main() { total(3_000); for _ in 0..keep(3_000_000) { tiny(keep(&[1])) } }";
    let code = program("learning", source);
    let run = |arguments| job(code.path(), arguments).finish();
    assert_eq!(run("report").says("has saved no run").status.code(), Some(2));
    let built = run("build").succeeded().stdout;
    Job::new(built.trim()).run().rows().are(&[
        ("main", 1),
        ("main/total", 1),
        ("main/tiny", 3_000_000),
    ]);
    run("report").succeeded().says("too hot to time");
    assert_eq!(run("diff").says("only one run of learning").status.code(), Some(2));

    run("run").says("leaving out 1 function").rows().are(&[("main", 1), ("main/total", 1)]);
    assert!(!run("report").succeeded().stdout.contains("too hot"));
    run("diff").succeeded().says("main > tiny").says("vanished");
}

#[test]
fn test_binaries_and_benchmarks_are_merged_each_under_its_name() {
    let library = format!("pub fn solve() {LOOP}#[test]\nfn unit() {{ solve() }}\n");
    let code = tree(&[
        (
            "Cargo.toml",
            &manifest(
                "tested",
                "[lib]\nbench = false\n[[bench]]\nname = \"speed\"\nharness = false",
            ),
        ),
        ("src/lib.rs", &library),
        (
            "tests/first.rs",
            "#[test]\nfn fails() { tested::solve(); std::fs::read(\"nothing\").unwrap(); }",
        ),
        (
            "tests/second.rs",
            "#[test]\nfn writes() { tested::solve(); std::fs::write(\"written\", \"\").unwrap() }",
        ),
        ("benches/speed.rs", "fn main() { tested::solve() }"),
    ]);
    let solved_under = |run: &Run| -> Vec<String> {
        let paths = run.rows().0.into_keys().filter(|path| path.ends_with("/solve"));
        paths.map(|path| path.split('/').next().unwrap().to_owned()).collect()
    };
    let stopped = job(code.path(), "test").finish();
    assert_eq!(
        (stopped.status.code(), solved_under(&stopped)),
        (Some(101), ["first", "tested"].map(String::from).into())
    );
    assert_eq!(
        solved_under(&job(code.path(), "test --no-fail-fast").finish()),
        ["first", "second", "tested"]
    );
    assert!(code.path().join("written").exists());
    assert_eq!(solved_under(&job(code.path(), "test unit -- --exact").run()), ["tested"]);
    assert_eq!(solved_under(&job(code.path(), "bench").run()), ["speed"]);
    job(code.path(), "report").run().says("benchmarks · ");
}

#[test]
fn compare_runs_both_sides_until_it_can_tell() {
    let rest = |ms| {
        format!(
            "pub fn rest() {{ for _ in 0..1 {{ std::thread::sleep(std::time::Duration::from_millis({ms})) }} }}"
        )
    };
    // Cargo knows a package that is no member by its place under the root, on either side.
    let code = tree(&[
        ("Cargo.toml", &manifest("revised", "[dependencies]\ninner.path = \"inner\"")),
        ("src/main.rs", "fn main() { inner::rest::rest() }"),
        ("inner/Cargo.toml", &manifest("inner", "")),
        ("inner/src/lib.rs", "pub mod rest;"),
        ("inner/src/rest.rs", &rest(10)),
    ]);
    commit(code.path());
    std::fs::remove_file(code.path().join("inner/src/rest.rs")).unwrap();
    write_files(code.path(), &[("inner/src/rest/mod.rs", &rest(400))]);
    let before = files_under(code.path());
    let run = job(code.path(), "compare HEAD --fail-above 50 --include inner").finish();
    assert_eq!(run.says("main > rest").says("FAILS").status.code(), Some(1));
    assert!(
        !run.stderr.contains("time limit") && files_under(code.path()) == before,
        "{}",
        run.stderr
    );
    write_files(code.path(), &[(".cargo/config.toml", "")]);
    succeed(Command::new("git").args(["add", ".cargo"]).current_dir(&code));
    job(code.path(), "compare HEAD --time-limit 0")
        .run()
        .says("time limit is up")
        .says("1 new run")
        .says("config.toml differs");
    assert_eq!(
        job(code.path(), "compare nowhere").finish().says("no revision").status.code(),
        Some(2)
    );
}

#[test]
fn a_build_script_finds_what_it_would_and_writes_to_the_copy() {
    let script = r#"fn main() {
        let is_file = |entry: &std::fs::DirEntry| entry.file_type().unwrap().is_file();
        let files = std::fs::read_dir("data/inner").unwrap().flatten().filter(is_file).count();
        let git = std::process::Command::new("git").args(["describe", "--always", "--dirty"]).status();
        assert!(git.unwrap().success());
        std::fs::write("../VERSION", "new").unwrap();
        std::fs::write(format!("table.{}", "rs"), files.to_string()).unwrap();
        println!("cargo::rerun-if-changed=../.git/index");
    }"#;
    let main = r#"fn main() { print!("{}", include!(concat!(env!("CARGO_MANIFEST_DIR"), "/table.rs"))); kept::far() }"#;
    let code = tree(&[
        ("VERSION", "old"),
        ("app/.cargo/config.toml", "patch.crates-io.kept.path = \"../kept\""),
        ("app/Cargo.toml", &manifest("scripted", "[dependencies]\nkept = \"1\"")),
        ("app/build.rs", script),
        ("app/data/inner/one", ""),
        ("app/table.rs", "0"),
        ("app/src/main.rs", main),
        ("kept/Cargo.toml", &manifest("kept", "")),
        ("kept/src/lib.rs", &format!("pub fn far() {LOOP}")),
    ]);
    commit(code.path());
    let (before, app) = (files_under(code.path()), code.path().join("app"));
    let run = job(&app, "run --include kept").run();
    run.rows().are(&[("main", 1), ("main/far", 1)]);
    assert!(run.stdout == "1" && files_under(code.path()) == before, "{}", run.stdout);
}

#[test]
fn a_lock_file_with_an_older_rayon_is_no_obstacle() {
    let needs = "[dependencies]\nrayon = \"1.10\"";
    let code = tree(&[("Cargo.toml", &manifest("older", needs)), ("src/main.rs", "fn main() {}")]);
    plain_cargo(code.path(), "update rayon --precise 1.10.0").run();
    let before = files_under(code.path());
    let refused = job(code.path(), "run --include either").finish();
    assert_eq!(refused.says("the profiler itself needs either").status.code(), Some(2));
    job(code.path(), "run --locked").run().rows().are(&[("main", 1)]);
    assert!(files_under(code.path()) == before);
}

/// Building with these features would take a minute. Cargo resolves all before it misses the target.
#[test]
fn a_vendored_workspace_resolves_and_mpi_and_cuda_follow_the_programs_dependencies() {
    let code = tree(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"ranks\", \"devices\"]\nresolver = \"3\""),
        (
            "ranks/Cargo.toml",
            &manifest("ranks", "[dependencies]\nmpi.path = \"../mpi\"\nvendored = \"1\""),
        ),
        ("ranks/src/main.rs", "fn main() {}"),
        ("devices/Cargo.toml", &manifest("devices", "[dependencies]\ncudarc.path = \"../cudarc\"")),
        ("devices/src/main.rs", "fn main() {}"),
        ("mpi/Cargo.toml", &manifest("mpi", "")),
        ("mpi/src/lib.rs", ""),
        ("cudarc/Cargo.toml", &manifest("cudarc", "")),
        ("cudarc/src/lib.rs", ""),
        ("vendor/vendored/Cargo.toml", &manifest("vendored", "")),
        ("vendor/vendored/src/lib.rs", ""),
        ("vendor/vendored/.cargo-checksum.json", "{\"files\": {}}"),
        (
            ".cargo/config.toml",
            "[source.crates-io]\nreplace-with = \"here\"\n[source.here]\ndirectory = \"vendor\"",
        ),
    ]);
    for (package, wanted, unwanted) in
        [("ranks", "mpi-sys", "libloading"), ("devices", "libloading", "mpi-sys")]
    {
        let (target, arguments) =
            (TempDir::new().unwrap(), format!("build -p {package} --bins --example none"));
        job(code.path(), &arguments)
            .env("CARGO_TARGET_DIR", target.path())
            .finish()
            .says("no example target named");
        let mut find = Command::new("find");
        let locks =
            succeed(find.arg(target.path()).args(["-path", "*/package/*", "-name", "Cargo.lock"]));
        let lock = std::fs::read_to_string(locks.trim()).unwrap();
        let ours =
            lock.split("name = \"profiled\"").nth(1).unwrap().split("[[package]]").next().unwrap();
        assert!(ours.contains(wanted) && !ours.contains(unwanted), "{ours}");
    }
}
