//! How the scheduler has treated us. Outside Linux, every answer is 0.

/// The processor time of all threads.
pub fn process_ns() -> u64 {
    cfg_select! {
        target_os = "linux" => processor_ns(libc::RUSAGE_SELF),
        _ => 0,
    }
}

pub fn thread_ns() -> u64 {
    cfg_select! {
        target_os = "linux" => processor_ns(libc::RUSAGE_THREAD),
        _ => 0,
    }
}

/// The system's id of this thread.
pub fn own_task() -> u64 {
    cfg_select! {
        target_os = "linux" => super::tasks::own_id() as u64,
        _ => 0,
    }
}

pub fn ran_and_waited_ns(_task: u64) -> Option<[u64; 2]> {
    cfg_select! {
        target_os = "linux" => (_task != 0).then(|| super::tasks::ran_and_waited_ns(_task as _))?,
        _ => None,
    }
}

/// How often this thread has had the processor taken from it.
pub fn preemptions() -> u64 {
    cfg_select! {
        target_os = "linux" => ask(libc::RUSAGE_THREAD).ru_nivcsw as u64,
        _ => 0,
    }
}

#[cfg(target_os = "linux")]
fn processor_ns(whose: libc::c_int) -> u64 {
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1_000;
    let usage = ask(whose);
    ns(usage.ru_utime) + ns(usage.ru_stime)
}

#[cfg(target_os = "linux")]
pub fn ask(whose: libc::c_int) -> libc::rusage {
    // SAFETY: the struct is plain integers, and the call only fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    }
}
