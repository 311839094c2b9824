//! Sites in static and shared libraries are reported.
#![cfg(target_os = "linux")]

use end_to_end::{Job, artifact, cargo_in_haste, package, succeed, write_files};
use std::path::PathBuf;
use std::process::Command;

const SOLVED: [(&str, u64); 2] = [("library_solve", 1), ("library_solve/residual", 4)];

fn library(kind: &str, file: &str) -> PathBuf {
    let mut build = cargo_in_haste(&format!(
        "rustc --release --package library --features profile --crate-type {kind}"
    ));
    build.args(["--config", "profile.release.lto='fat'"]);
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
        cargo_in_haste("build --release --features profile"),
    );
    build.current_dir(&host).env("LIBRARY_PATH", &directory);
    let run = Job::new(artifact(build, "host")).env("LD_LIBRARY_PATH", directory).run();
    run.says("run.2.csv").rows().are(&[("main", 1)]);
    end_to_end::Rows::parse(&run.read("run.2.csv")).are(&SOLVED);
}

#[test]
fn a_c_programs_main_thread_may_leave_first() {
    let source = "#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>
        unsigned library_solve(unsigned);
        void last(void) { library_solve(1); }
        void *work(void *unused) { usleep(20000); library_solve(1); return unused; }
        int main(void) { pthread_t t; atexit(last); library_solve(1); pthread_create(&t, 0, work, 0); pthread_exit(0); }";
    let (_directory, job) = c_program(source, Some(library("staticlib", "liblibrary.a")));
    assert_eq!(job.run().rows().sum("library_solve", "calls"), 3.0);
}

#[cfg(feature = "python")]
mod python {
    use super::*;
    use end_to_end::{Rows, Run};
    use std::os::unix::process::ExitStatusExt;

    fn host(what: &str, options: &str) -> Run {
        script("host.py", what, options)
    }

    fn script(name: &str, what: &str, options: &str) -> Run {
        let job = Job::new(std::env::var_os("PYTHON").unwrap_or("python3".into())).args(options);
        let job = job
            .arg(end_to_end::root().join("tests/samples").join(name))
            .env("PROFILED_OUTPUT", "run.csv");
        job.arg(library("cdylib", "liblibrary.so")).arg(what).finish()
    }

    #[test]
    fn a_library_reports_once_at_the_end_and_after_ctrl_c() {
        for (what, signal) in [("return", None), ("ctrl-c", Some(libc::SIGINT)), ("caught", None)] {
            let run = host(what, "");
            assert_eq!(
                (run.status.signal(), run.stderr.matches("(not profiled)").count()),
                (signal, 1),
                "{}",
                run.stderr
            );
            assert_eq!(
                run.rows()["library_solve"].number("calls"),
                if what == "caught" { 2.0 } else { 1.0 }
            );
        }
    }

    #[test]
    fn a_crash_leaves_a_profile_beside_pythons_own_traceback() {
        let run = host("crash", "-X faulthandler");
        assert_eq!(
            run.says("Fatal Python error").says("crashed with SIGSEGV").status.signal(),
            Some(libc::SIGSEGV)
        );
        run.rows().are(&SOLVED);
    }

    #[test]
    fn workers_that_load_the_library_themselves_get_a_file_each() {
        for start in ["fork", "spawn", "forkserver"] {
            assert_eq!(script("late_host.py", start, "").succeeded().files().len(), 3, "{start}");
        }
    }

    #[test]
    fn a_pools_workers_save_or_are_missed_aloud() {
        let run = host("pool", "").succeeded();
        assert_eq!(
            (run.says("call profiled::save()").files().len(), run.complaints().len()),
            (1, 1)
        );
        let run = host("saving pool", "").succeeded();
        let calls = |file: &String| Rows::parse(&run.read(file)).sum("library_solve", "calls");
        assert_eq!((run.files().iter().map(calls).sum::<f64>(), run.complaints().len()), (9.0, 0));
    }
}
