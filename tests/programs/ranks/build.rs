//! Builds `calls.c` as a shared library and the others as a static one, to test both ways of linking.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::rerun-if-env-changed=MPICC");
    if std::env::var_os("CARGO_FEATURE_MPI").is_none() {
        return;
    }
    let (out, mpicc) =
        (std::env::var("OUT_DIR").unwrap(), std::env::var("MPICC").unwrap_or("mpicc".into()));
    let sources = std::env::current_dir().unwrap().join("c");
    let run =
        |command: &mut Command| assert!(command.current_dir(&out).status().unwrap().success());
    let compiler = || {
        let mut compiler = Command::new(&mpicc);
        compiler.args(["-fPIC", "-O1", "-Wall", "-Werror", "-Wno-stringop-overflow"]);
        compiler
    };
    run(compiler().args(["-shared", "-o", "libcalls.so"]).arg(sources.join("calls.c")));
    run(compiler().arg("-c").args(["halo.c", "halo_user.c"].map(|name| sources.join(name))));
    run(Command::new("ar").args(["rcs", "libhalo.a", "halo_user.o", "halo.o"]));
    println!("cargo::rustc-link-search={out}\ncargo::rustc-link-arg=-Wl,-rpath,{out}");
    println!("cargo::rustc-link-lib=static=halo\ncargo::rustc-link-lib=dylib=calls");
}
