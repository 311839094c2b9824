//! Starts a program as cargo would have.

#![allow(unsafe_code)]

use super::shims::{Start, command_of};
use crate::tool::cannot_run;
use profiled::settings::RUNS_VARIABLE;
use std::ffi::OsString;
use std::io::Write;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;

/// The signals that are meant for the program when they are sent to us.
const PASSED_ON: [i32; 8] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGXCPU,
];

pub struct Launch {
    pub start: Start,
    pub runner: Vec<OsString>,
    pub program: PathBuf,
    /// That of its target.
    pub name: String,
    /// Cargo's line about it.
    pub heading: String,
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = command_of([&self.runner[..], &self.start.words].concat());
        command
            .current_dir(&self.start.directory)
            .env_clear()
            .envs(self.start.variables.iter().cloned());
        command
    }

    /// For a run whose profile we go on with: it saves that in `folder`, and reports nothing itself.
    pub fn saving_in(&self, folder: &Path) -> Command {
        let mut command = self.command();
        command
            .env(RUNS_VARIABLE, folder)
            .env("PROFILED_REPORT", "none")
            .env_remove("PROFILED_OUTPUT");
        command
    }

    pub fn announce(&self) {
        _ = std::io::stderr().write_all(self.heading.as_bytes());
    }

    /// The program takes this process's place, so its signals and status need no passing on.
    pub fn replace_us(&self) -> String {
        let mut command = self.command();
        cannot_run(&command)(command.exec())
    }
}

fn set_of(signals: &[i32]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

pub struct Ended {
    pub status: ExitStatus,
    /// Whether somebody has asked us to stop meanwhile.
    pub was_signalled: bool,
}

/// For when there is more to do afterwards. No handler is installed, so that the program inherits what
/// it would have, such as `nohup`'s. This process must have no other thread.
pub fn supervise(command: &mut Command) -> Result<Ended, String> {
    let (awaited, mut before) = (set_of(&[&PASSED_ON[..], &[libc::SIGCHLD]].concat()), set_of(&[]));
    let failed = cannot_run(command);
    // SAFETY: these calls take plain values, and the one in the child is async-signal-safe.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &awaited, &mut before);
        let restore = move || _ = libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        let mut child = command
            .pre_exec(move || {
                restore();
                Ok(())
            })
            .spawn()
            .map_err(&failed)?;
        let (mut signal, mut was_signalled) = (0, false);
        loop {
            if let Some(status) = child.try_wait().map_err(&failed)? {
                restore();
                return Ok(Ended { status, was_signalled });
            }
            libc::sigwait(&awaited, &mut signal);
            // The terminal's keys reach the program by themselves.
            let is_a_key = [libc::SIGINT, libc::SIGQUIT].contains(&signal)
                && (0..3).any(|stream| libc::tcgetpgrp(stream) == libc::getpgrp());
            was_signalled |= [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].contains(&signal);
            if signal != libc::SIGCHLD && !is_a_key {
                libc::kill(child.id() as i32, signal);
            }
        }
    }
}

/// Ends this process as the program has ended.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: these calls take plain values. A core file of ours would replace the program's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(101))
}
