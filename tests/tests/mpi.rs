//! Real ranks, on Open MPI and on MPICH.
#![cfg(feature = "mpi")]

#[path = "mpi/endings.rs"]
mod endings;
#[path = "mpi/waits.rs"]
mod waits;

use end_to_end::{Job, Rows, Run, Spots, artifact, cargo, profiled};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq)]
enum Mpi {
    Open,
    Mpich,
}

const BOTH: [Mpi; 2] = [Mpi::Open, Mpi::Mpich];

impl Mpi {
    /// The ranks are all sampled, so each test also shows that samples do MPI no harm.
    fn cargo(self, package: &str, features: &str) -> std::process::Command {
        let (name, level) = if self == Mpi::Open { ("openmpi", 1) } else { ("mpich", 2) };
        let mut build = cargo(&format!(
            "build --release --package {package} --features {features},profiled/lines"
        ));
        // Built together, the two programs share one build of the profiler.
        if features.contains("profile") {
            build.args(["--package", if package == "amr" { "ranks" } else { "amr" }]);
        }
        // These are not rebuilt for another compiler. With options of its own, each MPI gets its
        // own build of them, and shares the rest.
        for package in ["mpi-sys", "mpi", "ranks"] {
            build.args([
                "--config",
                &format!("profile.release.package.{package}.opt-level={level}"),
            ]);
        }
        build.env("MPICC", format!("mpicc.{name}"));
        build
    }

    fn build(self, package: &str, features: &str) -> PathBuf {
        artifact(self.cargo(package, features), package)
    }

    /// These options keep the job on this machine.
    fn launcher(self) -> Job {
        match self {
            Mpi::Open => Mpi::open_launcher("self,vader"),
            Mpi::Mpich => with_timeout()
                .args("mpiexec.mpich -launcher fork -localhost 127.0.0.1")
                .env("UCX_TLS", "self,sm"),
        }
    }

    fn open_launcher(transports: &str) -> Job {
        let job = with_timeout().args("mpirun.openmpi --allow-run-as-root --oversubscribe");
        job.args("--mca oob_tcp_if_include lo --mca btl").args(transports)
    }

    fn ranks(self, job: Job, ranks: u32, case: &str, size: u32) -> Job {
        job.args(&format!("-n {ranks}"))
            .arg(self.build("ranks", "mpi,profile"))
            .args(&format!("{case} {size}"))
    }

    fn job(self, size: u32, case: &str) -> Job {
        self.ranks(self.launcher(), size, case, size)
    }
}

/// Without the option it passes a signal on twice, and at a second one Open MPI's launcher exits
/// with no signal to its ranks.
fn with_timeout() -> Job {
    Job::new("timeout").args("--foreground 200")
}

/// Messages and bytes, by sender and receiver.
fn traffic(run: &Run) -> BTreeMap<(u64, u64), (u64, u64)> {
    let (json, mut traffic) = (run.json("run.json"), BTreeMap::new());
    for rank in json["ranks"].as_array().unwrap() {
        for sent in rank["sent"].as_array().unwrap() {
            let [from, to, messages, bytes] =
                [&rank["rank"], &sent["peer"], &sent["messages"], &sent["bytes"]]
                    .map(|value| value.as_u64().unwrap());
            traffic.insert((from, to), (messages, bytes));
        }
    }
    traffic
}

#[test]
fn each_call_has_its_real_bytes_counted_once() {
    for mpi in BOTH {
        let run = mpi.job(4, "calls").env("PROFILED_REPORT", "comm").run();
        let rows = run.rows();
        // In ints, over the four ranks.
        for (path, ints) in [
            ("every_completion/MPI_Send", 320),
            ("every_completion/MPI_Irecv", 320),
            ("persistent/MPI_Start", 240),
            ("odd_arguments/MPI_Send", 0),
            ("odd_arguments/MPI_Recv", 0),
            ("odd_arguments/MPI_Irecv", 0),
            ("odd_arguments/MPI_Isend", 24),
            ("odd_arguments/MPI_Imrecv", 24),
            ("odd_arguments/MPI_Sendrecv", 8),
            ("collectives/MPI_Bcast", 40),
            ("collectives/MPI_Reduce", 40),
            ("collectives/MPI_Allreduce", 40),
            ("collectives/MPI_Scan", 40),
            ("collectives/MPI_Reduce_scatter", 40),
            ("collectives/MPI_Gather", 40),
            ("collectives/MPI_Gatherv", 10),
            ("collectives/MPI_Allgatherv", 10),
            ("collectives/MPI_Scatterv", 19),
            ("collectives/MPI_Alltoall", 160),
            ("collectives/MPI_Alltoallw", 40),
            ("collectives/MPI_Ialltoallv", 40),
            ("collectives/MPI_Neighbor_alltoall", 80),
            ("collectives/MPI_Neighbor_allgather", 40),
            ("collectives/MPI_Scatter", 40),
        ] {
            assert_eq!(
                (rows[path].text("kind"), rows[path].number("message_bytes")),
                ("comm", f64::from(4 * ints)),
                "{path}"
            );
        }
        // These calls ran, and have no bytes: they only complete, prepare or fail to send a message.
        let completions = ["", "all", "any", "some"].iter().flat_map(|form| {
            ["Wait", "Test"].map(|call| format!("every_completion/MPI_{call}{form}"))
        });
        let others =
            ["persistent/MPI_Ssend_init", "persistent/MPI_Waitall", "odd_arguments/MPI_Ssend"];
        for path in completions.chain(others.map(String::from)) {
            assert!(rows[&path].number("calls") >= 4.0, "{path}");
            assert_eq!(rows[&path].text("message_bytes"), "", "{path}");
        }
        let expected = (0..4).flat_map(|rank| {
            [((rank, (rank + 1) % 4), (11, 440)), ((rank, (rank + 3) % 4), (2, 28))]
        });
        assert_eq!(traffic(&run), expected.collect());
        run.says("to 3").says("32 B to under 64 B");
    }
}

/// Open MPI itself takes that address for `MPI_IN_PLACE`, and refuses it.
#[test]
fn an_empty_vec_is_not_taken_for_mpi_in_place() {
    let rows = Mpi::Mpich.job(2, "empty_buffers").run().rows();
    assert_eq!(
        ["MPI_Gatherv", "MPI_Allgatherv", "MPI_Alltoall"]
            .map(|call| rows[call].number("message_bytes")),
        [3.0, 3.0, 0.0]
    );
}

#[test]
fn traffic_equals_open_mpis_own_monitoring() {
    let monitoring = "--mca pml ob1,monitoring --mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename p";
    let mut job = Mpi::Open.launcher().args(monitoring).args("-n 5");
    // The oracle runs without the profiler, whose merge sends messages too.
    job = job.arg(Mpi::Open.build("ranks", "mpi")).args("ring 5");
    let (oracle, mut expected) = (job.run(), BTreeMap::new());
    for line in oracle
        .files()
        .iter()
        .flat_map(|name| oracle.read(name).lines().map(str::to_owned).collect::<Vec<_>>())
    {
        if let ["E", from, to, bytes, "bytes", messages, ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        {
            let [from, to, bytes, messages] =
                [from, to, bytes, messages].map(|number| number.parse().unwrap());
            expected.insert((from, to), (messages, bytes));
        }
    }
    assert_eq!(expected.len(), 5);
    for mpi in BOTH {
        let run = mpi.job(5, "ring").run();
        assert_eq!(traffic(&run), expected);
        assert_eq!(
            run.rows().sum("MPI_Mrecv", "message_bytes"),
            expected.values().map(|sent| sent.1 as f64).sum::<f64>()
        );
    }
}

#[test]
fn different_trees_merge_into_one_report() {
    for mpi in BOTH {
        let run = mpi.job(4, "different").run();
        let rows = run.rows();
        let figures = |path: &str| ["calls", "ranks"].map(|column| rows[path].text(column));
        assert_eq!(
            ["first", "second", "only here[rank=3]/first", "MPI_Finalize"].map(figures),
            [["2", "2"], ["2", "2"], ["1", "1"], ["4", "4"]]
        );
        assert_eq!(
            (
                rows["only here[rank=3]"].text("max_rank"),
                run.stderr.matches("ranks · ").count(),
                run.files().len()
            ),
            ("3", 1, 2)
        );
    }
}

#[test]
fn sixty_four_ranks_merge() {
    let run =
        Mpi::Open.job(64, "ring").env("PROFILED_OUTPUT", "run.csv,run.json,run.trace.json").run();
    let sends: u32 = (0..64).map(|rank| rank % 3 + 1).sum();
    assert_eq!(
        ["calls", "ranks"].map(|column| run.rows()["ring/MPI_Send"].number(column)),
        [sends.into(), 64.0]
    );
    assert_eq!(traffic(&run).len(), 64);
    let trace = run.json("run.trace.json");
    let receives = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["name"] == "MPI_Mrecv" && event["pid"] == 1);
    assert_eq!(
        receives.map(|event| &event["args"]).collect::<Vec<_>>(),
        [&serde_json::json!({"bytes": 100, "peer": 0, "tag": 0})]
    );
}

#[test]
fn the_slow_rank_is_named_and_barriers_part_waiting_from_transfer() {
    for mpi in BOTH {
        let run = mpi.job(3, "slow").run();
        run.says("rank 1 (").says("the others wait for it in MPI_Allreduce");
        let (rows, json) = (run.rows(), run.json("run.json"));
        assert_eq!(rows["whole/step/compute"].text("max_rank"), "1");
        let wall_s = json["ranks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|rank| rank["wall_ns"].as_f64().unwrap())
            .sum::<f64>()
            / 3e9;
        assert!(
            (0.9..=1.0).contains(&(rows["whole"].number("wall_s") / wall_s)),
            "a region that is open at the end"
        );

        let rows = mpi.job(3, "slow").env("PROFILED_BARRIERS", "on").run().rows();
        assert!(
            rows["whole/step/wait before MPI_Allreduce"].number("total_s")
                > 4.0 * rows["whole/step/MPI_Allreduce"].number("total_s")
        );
    }
}

#[test]
fn ranks_with_different_settings_do_not_hang() {
    for mpi in BOTH {
        let job = mpi
            .launcher()
            .args("-n 1 env PROFILED_TIMING=off")
            .arg(mpi.build("ranks", "mpi,profile"))
            .args("slow 3 :");
        let run = mpi.ranks(job, 2, "slow", 3).env("PROFILED_INTERVAL", "0.05").run();
        assert_eq!(
            (run.says("2 of 3 ranks").rows()["whole/step"].text("ranks"), run.files().len()),
            ("2", 2)
        );
    }
}

/// Each rank asserts its sum.
#[test]
fn a_program_without_the_profiler_gets_its_results_and_the_job_ends() {
    let check = |mpi: Mpi, features: [&str; 2], rank: &str| {
        let [first, second] = features.map(|features| mpi.build("ranks", features));
        let job = mpi.launcher().args("-n 2").arg(first).args("duplicate 4 : -n 2").arg(second);
        // Under MPICH, the first program cannot tell that there is another.
        let barriers = if mpi == Mpi::Open { "on" } else { "off" };
        let run = job.args("duplicate 4").env("PROFILED_BARRIERS", barriers).run();
        let rows = Rows::parse(&run.read(&format!("run.{rank}.csv")));
        assert_eq!(rows["MPI_Allreduce"].number("calls"), 1.0);
        let report = profiled(run.path(), ["report", "run.json"]).succeeded();
        report.says("2 of 4 ranks").says("did not merge").says("MPI_Comm_dup");
    };
    std::thread::scope(|scope| {
        for mpi in BOTH {
            scope.spawn(move || check(mpi, ["mpi,profile", "mpi"], "rank1"));
            scope.spawn(move || check(mpi, ["mpi", "mpi,profile"], "rank3"));
        }
    });
}

#[test]
fn a_late_rank_is_waited_for_and_nothing_is_lost_if_it_is_too_late() {
    std::thread::scope(|scope| {
        for mpi in BOTH {
            scope.spawn(move || {
                let run = mpi.job(3, "late").run();
                assert_eq!(run.says("3 ranks").files(), ["run.csv", "run.json"]);
            });
            scope.spawn(move || {
                let run = mpi.job(3, "too_late").run();
                assert_eq!(run.says("did not merge").files().len(), 6);
                let arguments = ["report", "run.json", "--output", "all.csv"];
                profiled(run.path(), arguments).succeeded();
                assert_eq!(Rows::parse(&run.read("all.csv"))["first"].text("ranks"), "3");
            });
        }
    });
}

#[test]
fn threads_may_all_call_mpi() {
    for mpi in BOTH {
        let rows = mpi.job(2, "threads").run().rows();
        assert_eq!(
            ["MPI_Send", "MPI_Irecv"]
                .map(|call| [rows.sum(call, "calls"), rows.sum(call, "message_bytes")]),
            [[1600.0, 4000.0]; 2]
        );
    }
}

#[test]
fn pcontrol_stops_resumes_and_erases_nothing() {
    for mpi in BOTH {
        let rows = mpi.job(2, "controlled").run().rows();
        assert_eq!(rows["controlled/MPI_Barrier"].number("calls"), 4.0);
        // Its requests were made during the pause.
        assert_eq!(rows["controlled/MPI_Startall"].number("message_bytes"), 160.0);
    }
}

#[test]
fn an_interposed_library_is_timed_from_rust_and_from_c() {
    for mpi in BOTH {
        let rows = mpi.job(3, "interposed").run().rows();
        assert_eq!(
            ["HALO_exchange", "exchange_twice_from_c/HALO_exchange"]
                .map(|path| rows[path].number("calls")),
            [3.0, 6.0]
        );
        assert_eq!(rows["HALO_exchange/MPI_Startall"].number("message_bytes"), 3.0 * 256.0);
    }
}

#[test]
fn a_rank_that_fails_ends_the_job_as_it_would_have_and_leaves_its_data() {
    for mpi in BOTH {
        for (case, file) in [("panics", "run.csv"), ("aborts", "run.rank1.csv")] {
            let plain = mpi
                .launcher()
                .args("-n 3")
                .arg(mpi.build("ranks", "mpi"))
                .args(&format!("{case} 3"))
                .finish();
            let run = mpi.job(3, case).finish();
            assert!(
                !plain.status.success() && run.status == plain.status,
                "{case}: {} against {}",
                run.status,
                plain.status
            );
            assert!(Rows::parse(&run.read(file))["doomed"].number("calls") >= 1.0);
        }
    }
}

#[test]
fn the_report_names_the_rank_that_has_crashed_and_where() {
    for mpi in BOTH {
        let run = mpi.job(3, "crashes").finish();
        assert!(!run.says("profiled: rank 1: main aborted in doomed").status.success());
        let report = profiled(run.path(), ["report", "run.json"]).succeeded();
        report.says("rank 1").says("main: crashed, after ");
        if mpi == Mpi::Open {
            // Its own handler still speaks. MPICH's launcher kills the other ranks with no warning.
            run.says("Process received signal");
            report
                .says("rank 1: aborted\nranks 0 2: stopped by SIGTERM")
                .says("rank 1, main: crashed");
        }
    }
}

#[test]
fn a_killed_jobs_files_merge_and_say_where_each_rank_was() {
    for mpi in BOTH {
        let run = mpi.job(3, "hangs").interrupt(|launcher, _| {
            std::thread::sleep(std::time::Duration::from_secs(1));
            // SAFETY: it signals a child that we started and have not yet waited for.
            unsafe { libc::kill(launcher, libc::SIGTERM) };
        });
        let report =
            profiled(run.path(), ["merge", "run.rank0.json", "run.rank1.json", "run.rank2.json"])
                .succeeded();
        report
            .says("ranks 0 1 2: stopped by SIGTERM")
            .says("rank 1, main: still open")
            .says("ranks 0 2, main")
            .says("doomed > MPI_Barrier");
    }
}

#[test]
fn ranks_that_their_launcher_abandons_save_their_files() {
    let files = ["run.rank0.json", "run.rank1.json"];
    let run = Mpi::Open.job(2, "hangs").interrupt(|launcher, directory| {
        for _ in 0..2 {
            std::thread::sleep(std::time::Duration::from_millis(300));
            // SAFETY: it signals a child that we started and have not yet waited for.
            unsafe { libc::kill(launcher, libc::SIGTERM) };
        }
        let is_missing = |_: &u32| !files.iter().all(|file| directory.join(file).exists());
        for _ in (0..200).take_while(is_missing) {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    });
    profiled(run.path(), ["merge", files[0], files[1]]).succeeded().says("doomed > MPI_Barrier");
}

#[test]
fn a_build_that_never_starts_mpi_gives_the_ordinary_report() {
    Job::new(Mpi::Open.build("ranks", "mpi,profile"))
        .arg("never_starts")
        .run()
        .says("first")
        .rows()
        .are(&[("first", 1)]);
}

#[test]
fn the_example_gives_the_same_answer_on_several_ranks() {
    let alone = Job::new(end_to_end::program("amr", "amr", "")).args("--size 64 --steps 9").run();
    for (mpi, ranks) in [(Mpi::Open, 5), (Mpi::Mpich, 2)] {
        let job = mpi.launcher().args(&format!("-n {ranks}")).arg(mpi.build("amr", "mpi,profile"));
        let run = job.args("--size 64 --steps 9").env("RAYON_NUM_THREADS", "1").run();
        assert_eq!(run.says(&format!("{ranks} ranks ×")).stdout, alone.stdout);
        let rows = run.rows();
        assert!(
            rows.sum("MPI_Isend", "message_bytes") > 1e6
                && rows.sum("MPI_Isend", "message_bytes") == rows.sum("MPI_Irecv", "message_bytes")
        );
    }
}

#[test]
fn samples_of_all_ranks_are_merged() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(1, |seconds| seconds.parse().unwrap());
    for mpi in BOTH {
        let job = mpi.launcher().args("-n 2").arg(mpi.build("amr", "mpi,profile"));
        let job = job
            .args(&format!("--size 64 --steps {}", 60 * seconds))
            .env("PROFILED_SAMPLES", "20000");
        let run = job
            .env("PROFILED_OUTPUT", "run.csv,run.json,run.lines.csv")
            .env("RAYON_NUM_THREADS", "1")
            .run();
        let (spots, json) = (Spots::of(run.says("samples, over all ranks")), run.json("run.json"));
        println!("{} samples", spots.sum("samples", &[]));
        let ranks = json["ranks"].as_array().unwrap().iter();
        let ran_s: f64 = ranks.map(|rank| rank["ran_ns"].as_f64().unwrap() / 1e9).sum();
        assert!(
            spots.cpu_s(&[]) > 0.6 * ran_s && spots.cpu_s(&[("function", "State::pressure")]) > 0.0,
            "{}",
            run.stderr
        );
    }
}
