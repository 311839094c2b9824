//! Memory straight from the system. Unlike `malloc`, these calls take no lock in the process, so
//! they are safe in a signal handler and inside an allocator.

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
#[cfg(unix)]
use std::sync::atomic::Ordering::AcqRel;

/// Every mapping is aligned at least this far.
pub const PAGE: usize = 4096;

#[cfg(unix)]
fn map_as(sharing: libc::c_int, bytes: usize) -> Option<NonNull<u8>> {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_ANON);
    // SAFETY: the system picks an address that is not in use.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
}

/// Zeroed pages, which take no memory until they are touched.
#[cfg(unix)]
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    map_as(libc::MAP_PRIVATE, bytes)
}

/// Likewise, and forked children see the same pages.
#[cfg(unix)]
pub fn map_shared(bytes: usize) -> Option<NonNull<u8>> {
    map_as(libc::MAP_SHARED, bytes)
}

/// # Safety
/// The pages come from [`map`] with this size, and nothing uses them.
#[cfg(unix)]
pub(super) unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::munmap(start.as_ptr().cast(), bytes) };
}

#[cfg(not(unix))]
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    use std::alloc::{GlobalAlloc, Layout, System};
    let layout = Layout::from_size_align(bytes.max(1), PAGE).ok()?;
    // SAFETY: the layout is not empty.
    NonNull::new(unsafe { System.alloc_zeroed(layout) })
}

/// Whether the limits on the process, such as `ulimit -v`, leave it this much more. To try would
/// take that room from the program's other threads for a moment.
#[cfg(target_os = "linux")]
pub fn has_room(bytes: usize) -> bool {
    // Each limit comes with the column that it bounds.
    [(libc::RLIMIT_AS, 0), (libc::RLIMIT_DATA, 5)].into_iter().all(|(resource, column)| {
        let (mut limit, mut buffer) =
            (libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 }, [0; 80]);
        // SAFETY: the calls only ask.
        let page =
            unsafe { (libc::getrlimit(resource, &mut limit), libc::sysconf(libc::_SC_PAGESIZE)).1 };
        let mut used = || {
            let pages = super::tasks::read(c"/proc/thread-self/statm", &mut buffer)?
                .split(' ')
                .nth(column)?;
            Some(pages.parse::<libc::rlim_t>().ok()? * page as libc::rlim_t)
        };
        limit.rlim_cur == libc::RLIM_INFINITY
            || used().is_none_or(|used| used + bytes as libc::rlim_t <= limit.rlim_cur)
    })
}

#[cfg(not(target_os = "linux"))]
pub fn has_room(_bytes: usize) -> bool {
    true
}

/// Address space that is set aside, so that there is some left when the program has used all.
#[cfg_attr(not(unix), allow(dead_code))]
pub struct Reserve(AtomicPtr<u8>);

impl Reserve {
    pub const BYTES: usize = 16 << 20;

    pub const fn new() -> Self {
        Reserve(AtomicPtr::new(ptr::null_mut()))
    }

    /// It is called once.
    pub fn set_aside(&self) {
        #[cfg(unix)]
        map(Self::BYTES).inspect(|start| _ = self.0.swap(start.as_ptr(), AcqRel));
    }

    pub fn release(&self) {
        #[cfg(unix)]
        if let Some(start) = NonNull::new(self.0.swap(ptr::null_mut(), AcqRel)) {
            // SAFETY: the pages come from `set_aside`, and the swap gives them to one thread.
            unsafe { unmap(start, Self::BYTES) };
        }
    }
}
