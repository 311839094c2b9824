//! A driver runs the program's callbacks on threads of its own. CUDA forbids any call from there, and
//! a wait would hold up the very queue that it waits for.

/// Whether a driver has started this thread, and has called what runs now.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn is_a_drivers_thread() -> bool {
    use crate::os::module;
    /// The C library's two, and the function that the thread began in.
    const FIRST_FRAMES: usize = 3;
    let mut frames = [std::ptr::null_mut(); 128];
    // SAFETY: the array has this length.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as _) };
    let frames = &frames[..count.max(0) as usize];
    let is_in_a_driver = |&code: &*mut _| {
        [c"cuInit", c"clGetExtensionFunctionAddress"]
            .into_iter()
            .any(|name| module::exports(code, name))
    };
    crate::os::tasks::own_id() as u32 != std::process::id()
        && !frames.iter().rev().take(FIRST_FRAMES).any(|&code| module::is_ours(code))
        && frames.iter().any(is_in_a_driver)
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn is_a_drivers_thread() -> bool {
    false
}
