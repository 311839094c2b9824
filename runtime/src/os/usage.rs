//! How the scheduler has treated us. Outside Linux, every answer is 0.

/// The processor time of all threads.
pub fn process_ns() -> u64 {
    #[cfg(target_os = "linux")]
    {
        let usage = ask(libc::RUSAGE_SELF);
        let times = [usage.ru_utime, usage.ru_stime];
        times
            .iter()
            .map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1_000)
            .sum()
    }
    #[cfg(not(target_os = "linux"))]
    0
}

/// How often this thread has had the processor taken from it.
pub fn preemptions() -> u64 {
    #[cfg(target_os = "linux")]
    return ask(libc::RUSAGE_THREAD).ru_nivcsw as u64;
    #[cfg(not(target_os = "linux"))]
    0
}

#[cfg(target_os = "linux")]
fn ask(whose: libc::c_int) -> libc::rusage {
    // SAFETY: the struct is plain integers, and the call only fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    }
}
