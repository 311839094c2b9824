//! Jobs that a launcher starts, and that are merged afterwards.

use end_to_end::{Rows, case, profiled};

#[test]
fn a_batch_script_is_no_rank_and_a_step_has_its_own_size() {
    let slurm = |step: &str| {
        let job = case("levels").env("PROFILED_OUTPUT", "run.json").env("SLURM_JOB_ID", "7");
        let job = job.env("SLURM_PROCID", "0").env("SLURM_NTASKS", "8");
        job.env("SLURM_STEP_NUM_TASKS", "2").env("SLURM_STEP_ID", step).run()
    };
    for step in ["-5", "4294967290"] {
        assert_eq!(slurm(step).files(), ["run.json"]);
    }
    assert_eq!(slurm("0").says("rank 0 of 2").files(), ["run.rank0.json"]);
}

#[test]
fn restarts_on_other_numbers_of_ranks_add_up_their_elapsed_times() {
    let directory = tempfile::tempdir().unwrap();
    let merge = |files: &[String]| {
        let options = ["--output", "all.csv", "--output", "all.json"];
        let arguments = ["merge"].into_iter().chain(files.iter().map(String::as_str));
        let report = profiled(directory.path(), arguments.clone()).succeeded();
        profiled(directory.path(), arguments.chain(options)).succeeded();
        let rows = Rows::parse(&std::fs::read_to_string(directory.path().join("all.csv")).unwrap());
        (report, rows["evolve/advance[level=0]"].number("wall_s"))
    };
    let jobs = [1, 2, 4].map(|size| {
        let run = |rank: u32| {
            let output = directory.path().join(format!("on{size}.json"));
            let job = case("levels").env("PMI_RANK", rank.to_string());
            job.env("PMI_SIZE", size.to_string()).env("PROFILED_OUTPUT", output).run();
            format!(
                "on{size}{}.json",
                if size > 1 { format!(".rank{rank}") } else { String::new() }
            )
        };
        (0..size).map(run).collect::<Vec<_>>()
    });
    let apart: f64 = jobs.iter().map(|files| merge(files).1).sum();
    let (report, together) = merge(&jobs.concat());
    report.says("different numbers of ranks, so no rank is named as slow");
    assert!((together / apart - 1.0).abs() < 1e-3, "{together} against {apart}");

    merge(&[jobs[2][0].clone(), jobs[2][1].clone(), jobs[2][3].clone()])
        .0
        .says("there is no profile of rank 2");
}
