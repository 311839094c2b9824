//! Threaded programs under the address and thread sanitizers.

use crate::{scratch, shell};
use anyhow::Result;
use xshell::cmd;

const CASES: [&str; 9] = [
    "soak",
    "nested_loops",
    "nested_carried",
    "recursive_join",
    "contexts",
    "in_destructors",
    "forgotten",
    "hot",
    "operations",
];

pub fn check() -> Result<()> {
    let shell = shell()?;
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    // Sanitizers are unstable. So is building the standard library, which the thread sanitizer has to see into.
    shell.set_var("RUSTC_BOOTSTRAP", "1");
    // Full optimisation would double the time of the builds, and find nothing more.
    shell.set_var("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1");
    shell.set_var("CARGO_PROFILE_RELEASE_LTO", "off");
    // The helper thread reads every lane while the others write.
    shell.set_var("PROFILED_INTERVAL", "0.2");
    shell.set_var("PROFILED_OUTPUT", scratch("sanitized.trace.json"));
    shell.set_var("PROFILED_REPORT", "none");
    for (sanitizer, options) in [("address", &[][..]), ("thread", &["-Zbuild-std"])] {
        let target = scratch(sanitizer);
        cmd!(shell, "cargo build --quiet --release --package cases --features profile --bin cases --bin memory --target {host} --target-dir {target} {options...}")
            .env("RUSTFLAGS", format!("-Zsanitizer={sanitizer}"))
            .run()?;
        let programs = target.join(&host).join("release");
        for case in CASES {
            cmd!(shell, "{programs}/cases {case}").quiet().ignore_stdout().run()?;
        }
        cmd!(shell, "{programs}/memory").quiet().ignore_stdout().run()?;
    }
    Ok(())
}
