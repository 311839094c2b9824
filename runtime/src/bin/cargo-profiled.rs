//! `cargo profiled …`, which is `profiled …`.

use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let name = format!("profiled{}", std::env::consts::EXE_SUFFIX);
    let program =
        std::env::current_exe().map_or(name.clone().into(), |own| own.with_file_name(name));
    // Cargo passes the subcommand's name first.
    let mut arguments = std::env::args_os().skip(1).peekable();
    arguments.next_if(|first| first == "profiled");
    let mut command = Command::new(&program);
    command.args(arguments);
    let error = cfg_select! {
        unix => std::os::unix::process::CommandExt::exec(&mut command),
        _ => match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(2)),
            Err(error) => error,
        },
    };
    eprintln!("profiled: cannot run {}: {error}", program.display());
    ExitCode::from(2)
}
