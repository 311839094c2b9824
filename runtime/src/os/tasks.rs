//! The process's threads, as Linux lists them in `/proc`. Nothing here allocates, so it is safe in a
//! signal handler. Without `/proc`, no thread is found.

use libc::{c_int, pid_t};
use std::ffi::CStr;
use std::io::Write;

pub fn own_id() -> pid_t {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as pid_t }
}

fn with_file<T>(path: &CStr, work: impl FnOnce(c_int) -> T) -> Option<T> {
    // The C library's own calls would act on a `pthread_cancel` that is pending.
    // SAFETY: the path is a C string, and the descriptor is our own.
    unsafe {
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), libc::O_CLOEXEC)
            as c_int;
        (file >= 0).then(|| (work(file), libc::syscall(libc::SYS_close, file)).0)
    }
}

pub fn each(visit: impl FnMut(pid_t)) {
    each_number_in(c"/proc/self/task", visit);
}

/// Those of this thread, but for the one that the listing takes.
#[cfg(feature = "lines")]
pub fn each_descriptor(visit: impl FnMut(c_int)) {
    each_number_in(c"/proc/thread-self/fd", visit);
}

fn each_number_in(path: &CStr, mut visit: impl FnMut(c_int)) {
    const NAME_AT: usize = std::mem::offset_of!(libc::dirent64, d_name);
    const LENGTH_AT: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
    let mut buffer = [0_u8; 256];
    with_file(path, |directory| {
        let is_its_own = |number: &c_int| path.to_bytes().ends_with(b"fd") && *number == directory;
        loop {
            // SAFETY: the buffer has this length.
            let read = unsafe {
                libc::syscall(libc::SYS_getdents64, directory, buffer.as_mut_ptr(), buffer.len())
            };
            let Ok(read @ 1..) = usize::try_from(read) else { return };
            let mut rest = &buffer[..read];
            while rest.len() > NAME_AT {
                let name = CStr::from_bytes_until_nul(&rest[NAME_AT..]).unwrap_or_default();
                name.to_str()
                    .ok()
                    .and_then(|name| name.parse().ok())
                    .filter(|number| !is_its_own(number))
                    .map(&mut visit);
                rest = &rest[u16::from_ne_bytes([rest[LENGTH_AT], rest[LENGTH_AT + 1]]).into()..];
            }
        }
    });
}

/// The first words of one of a thread's files.
fn words<'a>(thread: pid_t, file: &str, buffer: &'a mut [u8; 48]) -> impl Iterator<Item = &'a str> {
    let mut path = [0; 48];
    _ = write!(&mut path[..], "/proc/self/task/{thread}/{file}");
    let text = CStr::from_bytes_until_nul(&path).ok().and_then(|path| read(path, buffer));
    text.unwrap_or_default().split_whitespace()
}

/// For how long a thread has run, and for how long it has been ready to and had no processor.
pub fn ran_and_waited_ns(thread: pid_t) -> Option<[u64; 2]> {
    /// Even an idle processor takes up to this long to start a thread, which is no shortage.
    const WAKING_NS: u64 = 100_000;
    let buffer = &mut [0; _];
    let mut numbers = words(thread, "schedstat", buffer).map(str::parse::<u64>);
    let [ran, waited, turns] = [(); 3].map(|()| numbers.next()?.ok());
    Some([ran?, waited?.saturating_sub(turns?.saturating_mul(WAKING_NS))])
}

/// As much of a file as fits.
pub(super) fn read<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a str> {
    // SAFETY: the buffer has this length.
    let read = |file: c_int| unsafe {
        libc::syscall(libc::SYS_read, file, buffer.as_mut_ptr(), buffer.len())
    };
    let length = usize::try_from(with_file(path, read)?).ok()?;
    str::from_utf8(&buffer[..length]).ok()
}

pub fn signal_all_others(signal: c_int) {
    let (process, own) = (std::process::id(), own_id());
    // SAFETY: it signals a thread of this process.
    let send = |thread: pid_t| unsafe { libc::syscall(libc::SYS_tgkill, process, thread, signal) };
    each(|thread| _ = (thread != own).then(|| send(thread)));
}

pub enum Activity {
    /// Or it cannot be told.
    Running,
    /// For another thread, as at a lock.
    Waiting,
    InAnotherCall,
}

pub fn activity(thread: pid_t) -> Activity {
    match words(thread, "syscall", &mut [0; _]).next().and_then(|number| number.parse().ok()) {
        Some(libc::SYS_futex | libc::SYS_nanosleep | libc::SYS_clock_nanosleep) => {
            Activity::Waiting
        }
        Some(_) => Activity::InAnotherCall,
        None => Activity::Running,
    }
}

/// Whether the main thread has ended, and every other thread has this name.
pub fn are_all_named(name: &CStr) -> bool {
    // The link goes with the main thread. Unlike opening a file, this takes no descriptor that the
    // program may be counting on.
    // SAFETY: the buffer has room for the one byte.
    if unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), [0].as_mut_ptr(), 1) } >= 0 {
        return false;
    }
    let (mut has_named, mut has_other) = (false, false);
    each(|thread| {
        if !has_other && thread as u32 != std::process::id() {
            let is_named = words(thread, "comm", &mut [0; _]).next() == name.to_str().ok();
            (has_named, has_other) = (is_named, !is_named);
        }
    });
    has_named
}

/// Whether the parent has made this process to run the parent's own program: by `fork` alone, or as
/// Python's `multiprocessing` does when it spawns.
pub fn is_a_worker() -> bool {
    const FORKED_WITHOUT_EXEC: u64 = 0x40;
    let (mut own, mut other, mut path) = ([0; 512], [0; 512], [0; 48]);
    let flags = read(c"/proc/self/stat", &mut other)
        .and_then(|stat| stat.rsplit_once(") ")?.1.split(' ').nth(6)?.parse::<u64>().ok());
    let Some(command) = read(c"/proc/self/cmdline", &mut own) else { return false };
    // A daemon has forked too, but another process has adopted it.
    let mut parents_command = || {
        write!(&mut path[..], "/proc/{}/cmdline", std::os::unix::process::parent_id()).ok()?;
        Some(read(CStr::from_bytes_until_nul(&path).ok()?, &mut other)? == command)
    };
    command.ends_with("\0--multiprocessing-fork\0")
        || (flags.is_some_and(|flags| flags & FORKED_WITHOUT_EXEC != 0)
            && parents_command() == Some(true))
}
