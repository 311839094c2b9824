//! Linux's coarse clock, and the two words in which the kernel keeps it.
//!
//! Asking for the time costs a call, yet a hot region only needs to know that it has not changed.
//! The kernel maps those words into every process, in `[vvar]`. Its layout is private, so we look
//! for the clock's present value in it. The words only ever tell us when to ask; the time itself
//! comes from `clock_gettime`.
//!
//! We look for the time of day, which moves with the same tick. In a time namespace, the monotonic
//! clock has an offset that the words do not show.

use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

const PAGE_WORDS: usize = 512;

fn ask(
    clock: libc::clockid_t,
    question: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int,
) -> [u64; 2] {
    let mut time = libc::timespec::default();
    // SAFETY: both functions that are passed here just fill in `time`.
    unsafe { question(clock, &mut time) };
    [time.tv_sec as u64, time.tv_nsec as u64]
}

fn in_ns([seconds, nanoseconds]: [u64; 2]) -> u64 {
    seconds * 1_000_000_000 + nanoseconds
}

pub fn coarse_ns() -> u64 {
    in_ns(ask(libc::CLOCK_MONOTONIC_COARSE, libc::clock_gettime))
}

/// The time between ticks, if this kernel really has them.
pub fn tick_ns() -> Option<u64> {
    Some(in_ns(ask(libc::CLOCK_MONOTONIC_COARSE, libc::clock_getres)))
        .filter(|ns| (500_000..=10_000_000).contains(ns))
}

fn time_of_day() -> [u64; 2] {
    ask(libc::CLOCK_REALTIME_COARSE, libc::clock_gettime)
}

/// `None` under an emulator, or wherever else the words are not there.
pub fn find() -> Option<&'static [AtomicU64; 2]> {
    // In a time namespace, the first page describes the namespace, and a later one has the clocks.
    vvar_pages()?.step_by(PAGE_WORDS * size_of::<u64>()).find_map(|page| {
        let page = page as *const u64;
        // A tick may come between the copy and the question.
        let at = (0..3).find_map(|_| {
            let (copy, now) = (copy_page(page)?, time_of_day());
            copy.windows(2).position(|words| words == now)
        })?;
        // SAFETY: the page is readable and stays mapped, and relaxed loads may read read-only memory.
        Some(unsafe { &*page.add(at).cast() })
    })
}

fn vvar_pages() -> Option<std::ops::Range<usize>> {
    // Valgrind hides the code that reads those pages, and takes each read of them for an error.
    // SAFETY: it only asks.
    (unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } != 0).then_some(())?;
    let maps = std::fs::read("/proc/thread-self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let (start, end) =
        maps.lines().find(|line| line.ends_with(" [vvar]"))?.split(' ').next()?.split_once('-')?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

/// Copies through a pipe, so that an unreadable page is an error and not a signal.
fn copy_page(page: *const u64) -> Option<Vec<u64>> {
    let ((reader, writer), mut copy) = (std::io::pipe().ok()?, vec![0_u64; PAGE_WORDS]);
    let bytes = size_of_val(&copy[..]);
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
        assert_eq!(words.is_some(), super::vvar_pages().is_some());
        for words in words.into_iter().cycle().take(5) {
            std::thread::sleep(std::time::Duration::from_millis(11));
            let agree = || words.each_ref().map(|word| word.load(Relaxed)) == super::time_of_day();
            assert!((0..3).any(|_| agree()));
        }
    }
}
