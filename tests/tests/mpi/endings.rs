//! The end of a job: who waited in it, and that nothing is lost or replaced.

use super::{BOTH, Mpi, traffic};
use end_to_end::{Rows, profiled};

#[test]
fn the_job_lasts_as_long_as_its_last_rank_and_the_others_wait_in_finalize() {
    for mpi in BOTH {
        let rows =
            mpi.job(3, "tail").run().says("rank 1 (").says("wait for it in MPI_Finalize").rows();
        assert_ne!(rows["MPI_Finalize"].text("max_rank"), "1");
        assert!(rows["MPI_Finalize"].number("total_s") > 1.0);
    }
}

#[test]
fn work_after_finalize_is_kept_and_belongs_to_its_own_job() {
    for mpi in BOTH {
        let run = mpi.job(2, "after").env("PROFILED_OUTPUT", "run.json").run();
        assert_eq!(run.says("postprocess").files(), ["run.json", "run.rank1.after.json"]);
        let report = || {
            profiled(run.path(), ["report", "run.json", "--output", "all.csv"]).succeeded();
            run.read("all.csv")
        };
        let rows = Rows::parse(&report());
        let calls =
            ["whole", "whole/first", "whole/postprocess"].map(|row| rows[row].text("calls"));
        assert_eq!(calls, ["2", "2", "1"]);
        assert!(rows["whole/postprocess"].number("total_s") >= 0.29);
        for files in [&["run.json"][..], &["run.json", "run.rank1.after.json"]] {
            profiled(run.path(), [&["merge", "--output", "merged.csv"], files].concat())
                .succeeded();
            assert_eq!(run.read("merged.csv"), report());
        }

        mpi.job(2, "ring").env("PROFILED_OUTPUT", run.path().join("run.json")).run();
        assert!(!report().contains("postprocess"));
    }
    let alone = Mpi::Open.job(1, "ring").run();
    assert_eq!(alone.rows()["MPI_Finalize"].number("calls"), 1.0);
}

/// Two jobs of Open MPI share no memory, and Debian's MPICH cannot spawn.
#[test]
fn a_spawned_job_does_not_replace_its_parents_files() {
    let run = Mpi::Open
        .ranks(Mpi::open_launcher("self,tcp --mca btl_tcp_if_include lo"), 2, "spawn", 2)
        .env("PROFILED_OUTPUT", "run.csv")
        .run();
    let [parents, childrens] = &run.files()[..] else { panic!("{:?}", run.files()) };
    assert!(parents == "run.csv" && childrens.starts_with("run.spawned"));
    assert_eq!(run.rows()["first"].text("ranks"), "2");
    assert_eq!(Rows::parse(&run.read(childrens))["second"].text("ranks"), "2");
}

#[test]
fn a_killed_jobs_file_outlives_the_next_job() {
    for (mpi, interval) in BOTH.into_iter().zip(["0.05", "1000"]) {
        let job = mpi.job(2, "tail").env("PROFILED_OUTPUT", "run.json");
        std::fs::write(job.directory.path().join("run.rank1.json"), "earlier").unwrap();
        let run = job.env("PROFILED_INTERVAL", interval).run();
        assert_eq!(run.files(), ["run.json", "run.rank1.json"]);
        assert_eq!(run.read("run.rank1.json"), "earlier");
    }
}

#[test]
fn a_job_that_starts_unseen_has_one_report_with_our_messages_and_no_verdict() {
    for mpi in BOTH {
        let run = mpi.job(3, "hidden").run();
        run.says("3 ranks").says("whose calls are not seen").says("no rank is named as slow");
        assert!(!run.stderr.contains("computes") && traffic(&run).len() == 3, "{}", run.stderr);
    }
}
