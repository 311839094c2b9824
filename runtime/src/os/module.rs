//! The program and its shared libraries, as the dynamic loader sees them. These calls take its lock.

use std::ffi::{CStr, c_void};

fn describe(code: *const c_void) -> Option<libc::Dl_info> {
    // SAFETY: the struct is plain pointers, and the call only fills it in.
    unsafe {
        let mut info = std::mem::zeroed();
        (libc::dladdr(code, &mut info) != 0).then_some(info)
    }
}

pub fn are_in_one(a: *const c_void, b: *const c_void) -> bool {
    describe(a).zip(describe(b)).is_some_and(|(a, b)| a.dli_fbase == b.dli_fbase)
}

/// Whether the code is in the same file as the profiler.
pub fn is_ours(code: *const c_void) -> bool {
    are_in_one(code, is_ours as *const c_void)
}

/// Leaves no error for the program to find.
fn checked(address: *mut c_void) -> Option<*const c_void> {
    if address.is_null() {
        // SAFETY: it only clears this thread's error.
        unsafe { libc::dlerror() };
    }
    (!address.is_null()).then_some(address)
}

/// A function that the program or one of its libraries exports.
pub fn symbol(name: &CStr) -> Option<*const c_void> {
    // SAFETY: it only looks the name up.
    checked(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// Whether the library with this code itself exports the function.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn exports(code: *const c_void, name: &CStr) -> bool {
    // SAFETY: with `RTLD_NOLOAD`, nothing new is loaded, and the handle is given back.
    let look_up = |info: libc::Dl_info| unsafe {
        let library =
            checked(libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD))?.cast_mut();
        (checked(libc::dlsym(library, name.as_ptr())), libc::dlclose(library)).0
    };
    describe(code).and_then(look_up).is_some_and(|found| are_in_one(found, code))
}

/// Keeps `dlclose` from unmapping our handlers. Returns whether we are in a shared library.
pub fn stay_loaded() -> bool {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: with `RTLD_NOLOAD`, nothing new is loaded.
    let keep = |info: libc::Dl_info| checked(unsafe { libc::dlopen(info.dli_fname, flags) });
    describe(stay_loaded as *const c_void).and_then(keep).is_some()
}
