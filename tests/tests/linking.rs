//! Sites in static and shared libraries are reported.
#![cfg(target_os = "linux")]

use end_to_end::{Job, artifact, cargo, package, succeed, write_files};
use std::path::PathBuf;
use std::process::Command;

const SOLVED: [(&str, u64); 2] = [("library_solve", 1), ("library_solve/residual", 4)];

fn library(kind: &str, file: &str) -> PathBuf {
    let mut build =
        cargo(&format!("rustc --release --package library --features profile --crate-type {kind}"));
    build.env("CARGO_PROFILE_RELEASE_LTO", "fat");
    artifact(build, file)
}

fn c_program(source: &str, library: Option<PathBuf>) -> (tempfile::TempDir, Job) {
    let directory = tempfile::tempdir().unwrap();
    write_files(directory.path(), &[("main.c", source)]);
    succeed(
        Command::new("cc")
            .args(["main.c", "-o", "main"])
            .args(library)
            .args(["-lpthread", "-ldl", "-lm"])
            .current_dir(&directory),
    );
    let job = Job::new(directory.path().join("main")).env("PROFILED_REPORT", "tree,sites");
    (directory, job)
}

#[test]
fn a_c_program_gets_a_report_from_a_static_or_shared_library_under_lto() {
    for (kind, file) in [("staticlib", "liblibrary.a"), ("cdylib", "liblibrary.so")] {
        let (_directory, job) = c_program(
            "unsigned library_solve(unsigned); int main(void) { return library_solve(4) != 14; }",
            Some(library(kind, file)),
        );
        job.run().says("library_never_runs").rows().are(&SOLVED);
    }
}

#[test]
fn a_library_may_be_unloaded() {
    let source = "#include <dlfcn.h>\nint main(int count, char **arguments) {
        void *library = dlopen(arguments[1], RTLD_NOW);
        ((unsigned (*)(unsigned))dlsym(library, \"library_solve\"))(4);
        return dlclose(library);
    }";
    let (_directory, job) = c_program(source, None);
    job.arg(library("cdylib", "liblibrary.so")).run().rows().are(&SOLVED);
}

#[test]
fn a_program_and_a_library_with_a_copy_each_do_not_overwrite_each_other() {
    let source = "#[link(name = \"library\")] unsafe extern \"C\" { safe fn library_solve(size: u32) -> u32; }
        #[profiled::profiled] fn main() { library_solve(4); }";
    let directory = library("cdylib", "liblibrary.so").parent().unwrap().to_owned();
    let (host, mut build) = (
        package("host", "", &[("src/main.rs", source)]),
        cargo("build --release --features profile"),
    );
    build.current_dir(&host).env("LIBRARY_PATH", &directory);
    let run = Job::new(artifact(build, "host")).env("LD_LIBRARY_PATH", directory).run();
    run.says("run.2.csv").rows().are(&[("main", 1)]);
    end_to_end::Rows::parse(&run.read("run.2.csv")).are(&SOLVED);
}
