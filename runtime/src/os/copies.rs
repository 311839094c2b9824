//! A program and each shared library that it loads may have a copy of the profiler, each with a
//! profile of its own. They must not write to the same files.

/// Returns how many copies have registered before this one.
///
/// Copies share no symbol, so each leaves a named mapping for the later ones to count.
#[cfg(target_os = "linux")]
pub fn register() -> usize {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    // SAFETY: the mapping is new and is never accessed, and the descriptor is our own.
    unsafe {
        let file = libc::syscall(libc::SYS_memfd_create, c"profiled".as_ptr(), libc::MFD_CLOEXEC)
            as libc::c_int;
        if file >= 0 {
            libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE, file, 0);
            libc::close(file);
        }
    }
    String::from_utf8_lossy(&maps).matches("/memfd:profiled ").count()
}

#[cfg(not(target_os = "linux"))]
pub fn register() -> usize {
    0
}
