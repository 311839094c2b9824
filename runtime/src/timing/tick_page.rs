//! Linux's coarse clock, and the two words in which the kernel keeps it.
//!
//! Asking for the time costs a call, yet a hot region only needs to know that it has not changed.
//! The kernel maps those words into every process, at the start of `[vvar]`. The page's
//! layout is private, so we look for the clock's present value in it. The words only ever tell
//! us when to ask; the time itself comes from `clock_gettime`.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

const PAGE_WORDS: usize = 512;

fn ask(
    question: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int,
) -> [u64; 2] {
    let mut time = libc::timespec::default();
    // SAFETY: both functions that are passed here just fill in `time`.
    unsafe { question(libc::CLOCK_MONOTONIC_COARSE, &mut time) };
    [time.tv_sec as u64, time.tv_nsec as u64]
}

fn in_ns([seconds, nanoseconds]: [u64; 2]) -> u64 {
    seconds * 1_000_000_000 + nanoseconds
}

pub fn coarse_ns() -> u64 {
    in_ns(ask(libc::clock_gettime))
}

/// The time between ticks, if this kernel really has them.
pub fn tick_ns() -> Option<u64> {
    Some(in_ns(ask(libc::clock_getres))).filter(|ns| (500_000..=10_000_000).contains(ns))
}

/// `None` under an emulator, or wherever else the words are not there.
pub fn find() -> Option<&'static [AtomicU64; 2]> {
    let first = vvar_address()? as *const u64;
    // In a time namespace, the first page describes the namespace.
    [first, first.wrapping_add(PAGE_WORDS)].into_iter().find_map(|page| {
        // A tick may come between the copy and the question.
        let at = (0..3).find_map(|_| {
            let (copy, now) = (copy_page(page)?, ask(libc::clock_gettime));
            copy.windows(2).position(|words| words == now)
        })?;
        // SAFETY: the page is readable and stays mapped, and relaxed loads may read read-only memory.
        Some(unsafe { &*page.add(at).cast() })
    })
}

/// It reads with a fixed buffer, because the hot path may be inside the global allocator.
fn vvar_address() -> Option<usize> {
    let (mut maps, mut buffer) = (File::open("/proc/self/maps").ok()?, [0; 8192]);
    let mut kept = 0;
    loop {
        let end = kept + maps.read(&mut buffer[kept..]).ok().filter(|&read| read > 0)?;
        let mut lines = buffer[..end].split(|&byte| byte == b'\n');
        kept = lines.next_back()?.len();
        if let Some(line) = lines.find(|line| line.ends_with(b" [vvar]")) {
            return usize::from_str_radix(str::from_utf8(line).ok()?.split('-').next()?, 16).ok();
        }
        buffer.copy_within(end - kept..end, 0);
    }
}

/// Copies through a pipe, so that an unreadable page is an error and not a signal.
fn copy_page(page: *const u64) -> Option<[u64; PAGE_WORDS]> {
    let ((reader, writer), mut copy) = (std::io::pipe().ok()?, [0_u64; PAGE_WORDS]);
    let bytes = size_of_val(&copy);
    // SAFETY: the kernel checks the source, `copy` has room, and an empty pipe takes a page.
    let copied = unsafe {
        libc::write(writer.as_raw_fd(), page.cast(), bytes) == bytes as isize
            && libc::read(reader.as_raw_fd(), copy.as_mut_ptr().cast(), bytes) == bytes as isize
    };
    copied.then_some(copy)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn the_words_that_are_found_follow_the_coarse_clock() {
        let words = super::find();
        // An emulator has no such page; a kernel that shows one must let us find the words.
        assert_eq!(words.is_some(), super::vvar_address().is_some());
        for words in words.into_iter().cycle().take(5) {
            std::thread::sleep(std::time::Duration::from_millis(11));
            let agree = || {
                super::in_ns(words.each_ref().map(|word| word.load(Relaxed))) == super::coarse_ns()
            };
            assert!((0..3).any(|_| agree()));
        }
    }
}
