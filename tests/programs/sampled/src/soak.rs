//! All that a sample might catch at a bad moment, at once, for some seconds of processor time.

use crate::{burn, cpu_time, harm, spin, with_plugin};
use profiled::profiled;
use std::ffi::c_void;
use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;
use std::time::Duration;

#[profiled]
fn panics(depth: u32) {
    let _dropped = black_box(vec![0_u8; 100]);
    if depth == 0 { std::panic::resume_unwind(Box::new(())) } else { panics(depth - 1) }
}

#[profiled]
fn allocates() {
    let blocks: Vec<Vec<u8>> = (0..500).map(|size| vec![1; size * 37 % 5_000]).collect();
    black_box(blocks);
}

#[profiled]
fn forks_and_execs() {
    let mut command = Command::new("/proc/self/exe");
    assert!(command.arg("exits").status().unwrap().success());
    // SAFETY: it only computes, and makes the standard library use `fork`.
    unsafe {
        command.pre_exec(|| {
            burn!(black_box(50_000));
            Ok(())
        })
    };
    assert!(command.status().unwrap().success());
    spin(3);
}

/// The thread has the smallest stack that there is, half of it in use, and no signal stack.
#[profiled]
fn runs_on_a_small_stack() {
    extern "C" fn run(_: *mut c_void) -> *mut c_void {
        black_box(&mut [0_u8; 5_000]);
        spin(30);
        null_mut()
    }
    // SAFETY: each call gets valid attributes.
    unsafe {
        let (mut thread, mut attributes) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, libc::PTHREAD_STACK_MIN);
        assert_eq!(libc::pthread_create(&mut thread, &attributes, run, null_mut()), 0);
        libc::pthread_join(thread, null_mut());
    }
}

#[profiled]
fn churns() {
    std::thread::scope(|scope| {
        (0..8).for_each(|ms| _ = scope.spawn(move || spin(ms * ms / 4)));
    });
}

/// Its stack is a block of the heap.
#[profiled]
fn runs_a_coroutine() {
    extern "C" fn run() {
        spin(2);
    }
    let mut stack = vec![0xab_u8; 1 << 16];
    // SAFETY: the stack and both contexts outlive the coroutine.
    unsafe {
        let (mut back, mut there): (libc::ucontext_t, libc::ucontext_t) = std::mem::zeroed();
        libc::getcontext(&mut there);
        (there.uc_stack.ss_sp, there.uc_stack.ss_size) = (stack.as_mut_ptr().cast(), stack.len());
        there.uc_link = &raw mut back;
        libc::makecontext(&mut there, run, 0);
        libc::swapcontext(&raw mut back, &there);
    }
}

pub fn soak(seconds: f64, plugin: &str) {
    profiled::region!("soak");
    let has_time = || cpu_time(libc::CLOCK_PROCESS_CPUTIME_ID) < Duration::from_secs_f64(seconds);
    // SAFETY: the path is a C string.
    let zeros = unsafe { libc::open(c"/dev/zero".as_ptr(), libc::O_CLOEXEC) };
    let chores: [&(dyn Fn() + Sync); _] = [
        &|| assert!(std::panic::catch_unwind(|| panics(20)).is_err()),
        &|| (allocates(), allocates(), runs_a_coroutine()).0,
        &|| with_plugin(plugin, |compute| _ = compute(50_000)),
        &|| (forks_and_execs(), runs_on_a_small_stack(), churns()).0,
        &|| harm::sleep_and_read(zeros, &mut [0; 1 << 16]),
    ];
    std::thread::scope(|scope| {
        for chore in chores {
            scope.spawn(move || {
                while has_time() {
                    chore();
                }
            });
        }
    });
    // The new program must not get a signal that was meant for this one.
    profiled::save();
    panic!("{}", Command::new("/proc/self/exe").arg("exits").exec());
}
