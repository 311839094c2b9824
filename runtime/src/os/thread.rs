//! What the recorder needs to know of threads, beyond the standard library.

#[cfg(target_os = "linux")]
pub fn is_main(_name: Option<&str>) -> bool {
    // The name will not do: a C program's main thread has none.
    // SAFETY: the call has no arguments and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) };
    thread == std::process::id() as libc::c_long
}

#[cfg(not(target_os = "linux"))]
pub fn is_main(name: Option<&str>) -> bool {
    name == Some("main")
}

/// A `thread_local!` destructor would run too early: before other destructors that enter regions,
/// and in `exit`, before the report has seen what is open. A pthread key's does neither.
#[cfg(unix)]
pub fn call_at_exit(callback: fn()) {
    use std::ffi::c_void;
    use std::sync::OnceLock;

    extern "C" fn destructor(callback: *mut c_void) {
        // SAFETY: the key's only values are made from `fn()`, below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(callback)() }
    }

    // Like a thread-local, the key is the same for the whole life of the process.
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        stay_loaded(destructor as *const c_void);
        let mut key = 0;
        // SAFETY: `key` is valid to write.
        (unsafe { libc::pthread_key_create(&mut key, Some(destructor)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key was made above.
        unsafe { libc::pthread_setspecific(key, callback as *const c_void) };
    }
}

/// Keeps `dlclose` from unmapping a shared library that holds our destructor and handlers.
#[cfg(unix)]
fn stay_loaded(code: *const std::ffi::c_void) {
    // SAFETY: `dladdr` fills in `info`, and with `RTLD_NOLOAD` nothing new is loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if libc::dladdr(code, &mut info) != 0 && libc::dlopen(info.dli_fname, flags).is_null() {
            // We are in the program itself. Leave no error for it to find.
            libc::dlerror();
        }
    }
}

#[cfg(not(unix))]
pub fn call_at_exit(callback: fn()) {
    struct AtExit(std::cell::Cell<Option<fn()>>);

    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.take().inspect(|callback| callback());
        }
    }

    thread_local!(static AT_EXIT: AtExit = const { AtExit(std::cell::Cell::new(None)) });
    _ = AT_EXIT.try_with(|at_exit| at_exit.0.set(Some(callback)));
}
