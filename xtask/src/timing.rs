//! Times whole programs.

use anyhow::Result;
use std::time::Instant;
use xshell::Cmd;

pub fn seconds(command: Cmd) -> Result<f64> {
    let start = Instant::now();
    command.quiet().ignore_stdout().ignore_stderr().run()?;
    Ok(start.elapsed().as_secs_f64())
}

/// That of the command and of all that it starts.
pub fn processor_seconds(command: Cmd) -> Result<f64> {
    let of_children = || {
        // SAFETY: zeros are a valid `rusage`, and the call only writes to it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|time| time.tv_sec as f64 + 1e-6 * time.tv_usec as f64)
            .sum::<f64>()
    };
    let before = of_children();
    seconds(command)?;
    Ok(of_children() - before)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs the commands in turn, so that they meet the same weather. Gives the first one's median
/// time, and for each other that times its median ratio to the first.
pub fn compare_runs<'a, const N: usize>(
    rounds: usize,
    commands: [impl Fn() -> Cmd<'a>; N],
) -> Result<[f64; N]> {
    let round = |_| commands.iter().map(|command| seconds(command())).collect::<Result<Vec<f64>>>();
    let rounds: Vec<Vec<f64>> = (0..rounds).map(round).collect::<Result<_>>()?;
    let first = median(rounds.iter().map(|times| times[0]).collect());
    Ok(std::array::from_fn(|at| {
        first * median(rounds.iter().map(|times| times[at] / times[0]).collect())
    }))
}
