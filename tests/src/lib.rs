//! Builds the test programs, runs them, and reads what they leave.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::{LazyLock, Mutex};
use tempfile::TempDir;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Builds go beside the tests' own, whose directory cargo keeps locked.
pub fn target_dir(name: &str) -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join(name)
}

pub fn cargo(arguments: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Before the subcommand, it would be lost to any `--config` after that.
    cargo
        .args(arguments.split_whitespace())
        .arg("--config")
        .arg(root().join("tests/quick-builds.toml"))
        .current_dir(root())
        .env("CARGO_TARGET_DIR", target_dir("programs"));
    cargo
}

/// For a program that needs a build of the profiler to itself, and no speed. It takes a quarter of
/// the time, but its sampler cannot keep up with a high rate.
pub fn cargo_in_haste(arguments: &str) -> Command {
    let mut cargo = cargo(arguments);
    cargo.args(["--config", "profile.release.package.profiled.opt-level=0"]);
    cargo
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout.into_owned()
}

/// Runs a cargo build once, and gives a copy of the file that it makes: another build of the same
/// package, with other features, would replace the original.
pub fn artifact(mut build: Command, file: &str) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashMap<String, PathBuf>>> = LazyLock::new(Mutex::default);
    let (mut built, key) = (
        BUILT.lock().unwrap_or_else(|poisoned| poisoned.into_inner()),
        format!("{build:?} {file}"),
    );
    let make = |key: &String| {
        let hash = std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(),
            key,
        );
        let directory = target_dir("programs").join(format!("copies/{hash:016x}"));
        std::fs::create_dir_all(&directory).unwrap();
        // Test processes take turns, under nextest too.
        let turn = std::fs::File::create(target_dir("programs").join("turn")).unwrap();
        turn.lock().unwrap();
        let output =
            build.args(["--quiet", "--message-format=json-render-diagnostics"]).output().unwrap();
        assert!(output.status.success(), "{build:?}: {}", String::from_utf8_lossy(&output.stderr));
        let messages = String::from_utf8(output.stdout).unwrap();
        let messages =
            messages.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let files = messages
            .flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
        let original = files
            .map(|file| PathBuf::from(file.as_str().unwrap()))
            .find(|path| path.ends_with(file));
        // A link, since a file that a forking process has open for writing cannot be run.
        std::fs::hard_link(original.expect(file), directory.join("new")).ok();
        std::fs::rename(directory.join("new"), directory.join(file)).unwrap();
        _ = std::fs::remove_file(directory.join("new"));
        directory.join(file)
    };
    built.entry(key).or_insert_with_key(make).clone()
}

/// A release build of a binary.
pub fn program(package: &str, binary: &str, features: &str) -> PathBuf {
    let mut build = cargo(&format!("build --release --package {package} --bin {binary}"));
    build.args(["--features", features]);
    artifact(build, binary)
}

/// One of the cases in `programs/cases`.
pub fn case(name: &str) -> Job {
    Job::new(program("cases", "cases", "profile")).arg(name)
}

/// One of the cases in `programs/sampled`, which also writes `run.lines.csv`.
pub fn sampled(arguments: &str) -> Job {
    let job = Job::new(program("sampled", "sampled", "profile")).args(arguments);
    job.env("PROFILED_OUTPUT", "run.csv,run.json,run.lines.csv")
}

/// Builds its C library as `name.so`, with `name` as the function that takes the time.
pub fn plugin(directory: &Path, name: &str, options: &str) -> PathBuf {
    let (library, mut compiler) = (directory.join(format!("{name}.so")), Command::new("cc"));
    compiler
        .args(["-O2", "-shared", "-fPIC", &format!("-DNAME={name}")])
        .args(options.split_whitespace());
    succeed(compiler.arg(root().join("tests/programs/sampled/c/plugin.c")).arg("-o").arg(&library));
    library
}

/// The `profiled` command.
pub fn profiled<S: AsRef<OsStr>>(directory: &Path, arguments: impl IntoIterator<Item = S>) -> Run {
    let mut command = Command::new(the_command());
    Run::of(command.args(arguments).current_dir(directory).output().unwrap(), None)
}

pub fn the_command() -> PathBuf {
    artifact(cargo_in_haste("build --release --package profiled --features cli"), "profiled")
}

/// A program that is about to run in a directory of its own, where it writes `run.csv` and `run.json`.
pub struct Job {
    pub command: Command,
    pub directory: TempDir,
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let (mut command, directory) = (Command::new(program), TempDir::new().unwrap());
        let inherited =
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PROFILED_"));
        inherited.for_each(|(name, _)| _ = command.env_remove(name));
        command
            .current_dir(&directory)
            .env("PROFILED_OUTPUT", "run.csv,run.json")
            .env("RAYON_NUM_THREADS", "4");
        command
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Job { command, directory }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: &str) -> Self {
        self.command.args(arguments.split_whitespace());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn finish(mut self) -> Run {
        Run::of(self.command.output().unwrap(), Some(self.directory))
    }

    pub fn run(self) -> Run {
        self.finish().succeeded()
    }

    /// Runs it until it prints a line, then calls `meanwhile` with its process id and directory.
    pub fn interrupt(mut self, meanwhile: impl FnOnce(i32, &Path)) -> Run {
        use std::io::Read;
        let (mut child, mut byte) = (self.command.spawn().unwrap(), [0]);
        while child.stdout.as_mut().unwrap().read(&mut byte).unwrap() == 1 && byte != *b"\n" {}
        meanwhile(child.id() as i32, self.directory.path());
        Run::of(child.wait_with_output().unwrap(), Some(self.directory))
    }
}

pub struct Run {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    directory: Option<TempDir>,
}

impl Run {
    pub fn of(output: Output, directory: Option<TempDir>) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
        Run { status: output.status, stdout, stderr, directory }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    pub fn path(&self) -> &Path {
        self.directory.as_ref().unwrap().path()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path()).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name))
            .unwrap_or_else(|error| panic!("{name}: {error}\n{}", self.stderr))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn rows(&self) -> Rows {
        Rows::parse(&self.read("run.csv"))
    }

    /// The profiler's own lines on stderr.
    pub fn complaints(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("profiled: ")).collect()
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

#[derive(Debug)]
pub struct Row(HashMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("no {column} in {self:?}"))
    }
}

/// A `.csv`, by path: `outer/inner`.
pub struct Rows(pub BTreeMap<String, Row>);

impl Rows {
    pub fn parse(text: &str) -> Self {
        let (mut rows, mut paths) = (BTreeMap::new(), Vec::<String>::new());
        for row in
            csv::Reader::from_reader(text.as_bytes()).deserialize().map(|row| Row(row.unwrap()))
        {
            let parent =
                row.text("parent").parse().map_or_default(|id: usize| format!("{}/", paths[id]));
            assert_eq!(row.number("id"), paths.len() as f64);
            assert!(
                row.number("self_s") >= 0.0 && row.number("self_s") <= row.number("total_s"),
                "{row:?}"
            );
            paths.push(parent + row.text("name"));
            assert!(
                rows.insert(paths.last().unwrap().clone(), row).is_none(),
                "{:?} is there twice",
                paths.last()
            );
        }
        Rows(rows)
    }

    /// Checks that these are all the paths, with these calls.
    #[track_caller]
    pub fn are(&self, expected: &[(&str, u64)]) -> &Self {
        let found: BTreeMap<&str, u64> =
            self.0.iter().map(|(path, row)| (path.as_str(), row.number("calls") as u64)).collect();
        assert_eq!(found, expected.iter().copied().collect());
        self
    }

    /// A column's sum over the rows whose name starts so.
    pub fn sum(&self, name: &str, column: &str) -> f64 {
        let rows = self.0.values().filter(|row| row.text("name").starts_with(name));
        rows.map(|row| row.text(column).parse().unwrap_or(0.0)).sum()
    }
}

impl std::ops::Index<&str> for Rows {
    type Output = Row;

    #[track_caller]
    fn index(&self, path: &str) -> &Row {
        self.0.get(path).unwrap_or_else(|| panic!("no {path} in {:#?}", self.0.keys()))
    }
}

/// A `.lines.csv`, with the path of each line's row in one more column, `path`.
pub struct Spots(Vec<Row>);

impl Spots {
    #[track_caller]
    pub fn of(run: &Run) -> Self {
        let (rows, text) = (run.rows(), run.read("run.lines.csv"));
        let with_path = |mut spot: HashMap<String, String>| {
            let row = rows.0.iter().find(|(_, row)| row.text("id") == spot["id"]);
            spot.insert("path".into(), row.map_or_default(|(path, _)| path.clone()));
            Row(spot)
        };
        Spots(
            csv::Reader::from_reader(text.as_bytes())
                .deserialize()
                .map(Result::unwrap)
                .map(with_path)
                .collect(),
        )
    }

    /// Over the lines that have all these cells.
    pub fn sum(&self, column: &str, cells: &[(&str, &str)]) -> f64 {
        let has_them = |spot: &&Row| cells.iter().all(|(column, text)| spot.text(column) == *text);
        self.0.iter().filter(has_them).map(|spot| spot.number(column)).sum()
    }

    pub fn cpu_s(&self, cells: &[(&str, &str)]) -> f64 {
        self.sum("cpu_s", cells)
    }
}

/// Writes files, and their directories, under `directory`.
pub fn write_files(directory: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        std::fs::create_dir_all(directory.join(name).parent().unwrap()).unwrap();
        std::fs::write(directory.join(name), text).unwrap();
    }
}

/// A package outside the workspace that depends on `profiled`, with a `profile` feature.
pub fn package(name: &str, more_manifest: &str, files: &[(&str, &str)]) -> TempDir {
    let (directory, runtime) = (TempDir::new().unwrap(), root().join("runtime"));
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[features]\nprofile = [\"profiled/profile\"]\n\n\
         [dependencies]\nprofiled = {{ path = {runtime:?} }}\n{more_manifest}"
    );
    write_files(directory.path(), &[("Cargo.toml", &manifest)]);
    write_files(directory.path(), files);
    std::fs::copy(root().join("Cargo.lock"), directory.path().join("Cargo.lock")).unwrap();
    directory
}

/// Makes the directory a repository if it is none, and commits all that is in it.
pub fn commit(directory: &Path) {
    for arguments in [
        "init --quiet",
        "add .",
        "-c user.name=test -c user.email=test@example.org commit --quiet -m code",
    ] {
        succeed(Command::new("git").args(arguments.split(' ')).current_dir(directory));
    }
}
