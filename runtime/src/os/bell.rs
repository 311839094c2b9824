//! Lets a thread sleep until another rings. Both are safe in a signal handler.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

pub struct Bell(AtomicU32);

impl Bell {
    pub const fn new() -> Self {
        Bell(AtomicU32::new(0))
    }

    /// How often it has rung. A sleeper asks before it looks for work, so that it misses no ring.
    pub fn rings(&self) -> u32 {
        self.0.load(SeqCst)
    }

    #[cfg(unix)]
    pub fn ring(&self) {
        self.0.fetch_add(1, SeqCst);
        #[cfg(target_os = "linux")]
        self.futex(libc::FUTEX_WAKE, i32::MAX as u32, Duration::ZERO);
    }

    /// Sleeps unless it has rung more than `rings` times. It may wake early.
    pub fn wait(&self, rings: u32, longest: Duration) {
        cfg_select! {
            target_os = "linux" => self.futex(libc::FUTEX_WAIT, rings, longest),
            _ => {
                if self.rings() == rings {
                    std::thread::sleep(longest.min(Duration::from_millis(50)));
                }
            }
        }
    }

    #[cfg(target_os = "linux")]
    fn futex(&self, operation: libc::c_int, value: u32, longest: Duration) {
        let mut time = libc::timespec::default();
        (time.tv_sec, time.tv_nsec) = (longest.as_secs() as _, longest.subsec_nanos() as _);
        let operation = operation | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the word and the time outlive the call.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, value, &time) };
    }
}
