//! What the recorder needs to know of threads, beyond the standard library.

/// Tells the threads that are alive apart. It is never 0, and is safe to ask in a signal handler.
pub fn id() -> usize {
    cfg_select! {
        // SAFETY: the call has no arguments and cannot fail.
        unix => unsafe { libc::pthread_self() as usize },
        _ => {
            thread_local!(static OWN: u8 = const { 0 });
            OWN.with(|own| std::ptr::from_ref(own).addr())
        }
    }
}

/// What the system calls the profiler's own threads.
#[cfg(target_os = "linux")]
pub const OUR_NAME: &std::ffi::CStr = c"profiled-helper";

#[cfg(target_os = "linux")]
pub fn name_as_ours() {
    // SAFETY: the name is a C string.
    unsafe { libc::prctl(libc::PR_SET_NAME, OUR_NAME.as_ptr()) };
}

/// The thread calls `malloc` only if `work` does, so until then it has no share in the allocator's
/// locks. It takes none of the program's signals.
#[cfg(unix)]
pub fn spawn(work: fn()) -> std::io::Result<()> {
    use std::ffi::c_void;

    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the argument is made from `fn()`, below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(work)() };
        std::ptr::null_mut()
    }

    // SAFETY: each call gets valid attributes, and `run` the argument that it expects.
    unsafe {
        let (mut thread, mut attributes) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        // The program's thread-locals are in it too, so it cannot be much smaller.
        libc::pthread_attr_setstacksize(&mut attributes, 2 << 20);
        let create = || libc::pthread_create(&mut thread, &attributes, run, work as *mut c_void);
        let error = super::signal_mask::all_blocked(create);
        libc::pthread_attr_destroy(&mut attributes);
        if error == 0 { Ok(()) } else { Err(std::io::Error::from_raw_os_error(error)) }
    }
}

#[cfg(not(unix))]
pub fn spawn(work: fn()) -> std::io::Result<()> {
    std::thread::Builder::new().spawn(work).map(drop)
}

/// Calls a function when a thread ends. A `thread_local!` destructor would run too early: before
/// other destructors that enter regions, and in `exit`, before the report has seen what is open. A
/// pthread key's does neither.
#[cfg(unix)]
pub struct ExitHook(std::sync::OnceLock<Option<libc::pthread_key_t>>);

#[cfg(unix)]
impl ExitHook {
    pub const fn new() -> Self {
        ExitHook(std::sync::OnceLock::new())
    }

    /// The first keys of a process are set without `malloc`, so it is best made early.
    pub fn key(&self) -> Option<libc::pthread_key_t> {
        extern "C" fn destructor(callback: *mut std::ffi::c_void) {
            // SAFETY: the key's only values are made from `fn()`, below.
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, fn()>(callback)() }
        }
        *self.0.get_or_init(|| {
            let mut key = 0;
            // SAFETY: `key` is valid to write.
            (unsafe { libc::pthread_key_create(&mut key, Some(destructor)) } == 0).then_some(key)
        })
    }

    pub fn set(&self, callback: fn()) {
        if let Some(key) = self.key() {
            // SAFETY: the key is valid.
            unsafe { libc::pthread_setspecific(key, callback as *const _) };
        }
    }
}

#[cfg(not(unix))]
pub struct ExitHook;

#[cfg(not(unix))]
impl ExitHook {
    pub const fn new() -> Self {
        ExitHook
    }

    pub fn set(&self, callback: fn()) {
        struct AtExit(std::cell::Cell<Option<fn()>>);

        impl Drop for AtExit {
            fn drop(&mut self) {
                self.0.take().inspect(|callback| callback());
            }
        }

        thread_local!(static AT_EXIT: AtExit = const { AtExit(std::cell::Cell::new(None)) });
        _ = AT_EXIT.try_with(|at_exit| at_exit.0.set(Some(callback)));
    }
}
