//! Memory and the time at the end, far past each limit.

use super::{build, heading, parse_figures, row};
use anyhow::{Result, ensure};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;
use xshell::{Shell, cmd};

const LIMITS: [&str; 8] = [
    "paths",
    "shared paths",
    "paths, steps and a phase",
    "depth",
    "labels",
    "phases",
    "steps",
    "timeline",
];

/// The seconds from the end of the program's work to that of the process, and its peak in MiB.
#[allow(clippy::zombie_processes, reason = "`wait4` waits for it")]
fn measure(mut command: Command) -> Result<(f64, f64)> {
    // A child begins with its parent's peak, which the large reports have raised.
    _ = std::fs::write("/proc/self/clear_refs", "5");
    let (mut child, mut output) =
        (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?, String::new());
    child.stdout.take().map(|mut stdout| stdout.read_to_string(&mut output)).transpose()?;
    // SAFETY: the struct is plain integers, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as _, &mut 0, 0, &mut usage);
        usage
    };
    Ok((
        UNIX_EPOCH.elapsed()?.as_secs_f64() - parse_figures(&output)["ended"],
        usage.ru_maxrss as f64 / 1024.0,
    ))
}

pub fn limits(shell: &Shell) -> Result<()> {
    let probe = build(shell, "probes", "limits", "")?;
    heading();
    for limit in LIMITS {
        let (mut seconds, mut mib) = (0.0_f64, 0.0_f64);
        for ending in [None, Some("term")] {
            let (output, timing) = if limit == "timeline" {
                ("limit.trace.json", "exact")
            } else {
                ("limit.json", "auto")
            };
            shell.remove_path(output)?;
            let settings = [
                ("PROFILED_OUTPUT", output),
                ("PROFILED_REPORT", "auto"),
                ("PROFILED_TIMING", timing),
            ];
            let run = measure(cmd!(shell, "{probe} {limit} {ending...}").envs(settings).into())?;
            ensure!(shell.path_exists(output), "{limit}: there is no profile");
            (seconds, mib) = (seconds.max(run.0), mib.max(run.1));
        }
        row(
            &format!("ten times the limit on {limit}: the slower of exit and SIGTERM"),
            seconds,
            " s",
            Some(2.0),
        );
        row("the same: the process's peak", mib, " MiB", Some(400.0));
    }
    Ok(())
}
