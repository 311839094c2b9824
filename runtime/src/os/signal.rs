//! Signals' actions, and what a handler is told. All of it is safe in a handler.

use libc::{SIG_DFL, SIG_IGN, c_int, c_void, siginfo_t};
use std::mem::{transmute, zeroed};
use std::ptr::{self, NonNull};
use std::time::Duration;

pub type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// What a signal does, or did before we took it.
#[derive(Clone, Copy, PartialEq)]
pub struct Action {
    pub handler: libc::sighandler_t,
    pub flags: c_int,
}

fn whole_action(signal: c_int) -> libc::sigaction {
    // SAFETY: with no new action, the call only fills in `action`.
    unsafe {
        let mut action = zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

impl Action {
    pub const DEFAULT: Action = Action { handler: SIG_DFL, flags: 0 };

    pub fn of(signal: c_int) -> Self {
        let action = whole_action(signal);
        Action { handler: action.sa_sigaction, flags: action.sa_flags }
    }

    pub fn is_handler(self) -> bool {
        ![SIG_DFL, SIG_IGN].contains(&self.handler)
    }

    pub fn has(self, flag: c_int) -> bool {
        self.flags & flag != 0
    }

    /// It keeps the signals that are blocked during the handler.
    ///
    /// # Safety
    /// A handler is async-signal-safe, and has the type that the flags say.
    pub unsafe fn set(self, signal: c_int) {
        let mut action = whole_action(signal);
        (action.sa_sigaction, action.sa_flags) = (self.handler, self.flags);
        // SAFETY: the caller's promise.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }

    /// # Safety
    /// It is a handler from [`Action::of`], and the arguments are those of a signal being handled.
    pub unsafe fn call(self, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        // SAFETY: the flags tell the handler's type.
        unsafe {
            match self.has(libc::SA_SIGINFO) {
                true => transmute::<usize, Handler>(self.handler)(signal, info, context),
                false => transmute::<usize, extern "C" fn(c_int)>(self.handler)(signal),
            }
        }
    }
}

pub fn restore_default(signal: c_int) {
    // SAFETY: it sets no handler.
    unsafe { Action::DEFAULT.set(signal) };
}

/// Ends the process by a signal, from any thread.
pub fn die_of(signal: c_int) -> ! {
    restore_default(signal);
    super::signal_mask::unblock(signal);
    // SAFETY: neither call touches memory. The first process of a container survives `raise`.
    unsafe {
        libc::raise(signal);
        libc::_exit(128 + signal)
    }
}

/// Has SIGALRM come once.
pub fn set_alarm(after: Duration) {
    // The libc crate lacks it on some systems.
    unsafe extern "C" {
        fn setitimer(which: c_int, new: *const libc::itimerval, old: *mut libc::itimerval)
        -> c_int;
    }
    let time = |time: Duration| libc::timeval {
        tv_sec: time.as_secs() as _,
        tv_usec: time.subsec_micros() as _,
    };
    let timer = libc::itimerval { it_interval: time(Duration::ZERO), it_value: time(after) };
    // SAFETY: it only reads `timer`.
    unsafe { setitimer(libc::ITIMER_REAL, &timer, ptr::null_mut()) };
}

/// A handler has to leave `errno` as it found it.
pub fn keeping_errno(work: impl FnOnce()) {
    #[cfg(not(target_vendor = "apple"))]
    use libc::__errno_location as errno;
    #[cfg(target_vendor = "apple")]
    use libc::__error as errno;
    // SAFETY: it is this thread's own.
    unsafe {
        let before = *errno();
        work();
        *errno() = before;
    }
}

/// What the system has told a handler of the signal, and of the thread that it interrupted.
#[derive(Clone, Copy)]
pub struct Delivery {
    info: NonNull<siginfo_t>,
    context: NonNull<libc::ucontext_t>,
}

impl Delivery {
    /// # Safety
    /// They are the arguments of a handler with `SA_SIGINFO`, which has not yet returned.
    pub unsafe fn new(info: *mut siginfo_t, context: *mut c_void) -> Option<Self> {
        Some(Delivery { info: NonNull::new(info)?, context: NonNull::new(context.cast())? })
    }

    fn info(&self) -> &siginfo_t {
        // SAFETY: the promise to `new`.
        unsafe { self.info.as_ref() }
    }

    /// Otherwise a process has sent it.
    pub fn is_from_the_kernel(self) -> bool {
        (1..0x10000).contains(&self.info().si_code)
    }

    pub fn is_from_this_process(self) -> bool {
        // SAFETY: a signal that was sent has a sender.
        !self.is_from_the_kernel() && unsafe { self.info().si_pid() } as u32 == std::process::id()
    }

    /// The stack pointer, and the register with the result of a system call.
    fn registers(self) -> Option<(usize, i64)> {
        // SAFETY: the promise to `new`.
        let _machine = unsafe { &self.context.as_ref().uc_mcontext };
        cfg_select! {
            all(target_os = "linux", target_arch = "x86_64") => Some((
                _machine.gregs[libc::REG_RSP as usize] as usize,
                _machine.gregs[libc::REG_RAX as usize],
            )),
            all(target_os = "linux", target_arch = "aarch64") => {
                Some((_machine.sp as usize, _machine.regs[0] as i64))
            }
            _ => None,
        }
    }

    /// For a fault: whether it is at the tip of the thread's stack.
    pub fn is_stack_overflow(self) -> bool {
        // SAFETY: a fault has an address.
        let address = unsafe { self.info().si_addr() }.addr();
        self.registers().is_some_and(|(tip, _)| tip.abs_diff(address) <= super::pages::PAGE)
    }

    /// Whether `abort` has raised the signal. It ends the program if the handler returns, where a
    /// plain `raise` would not. Only its return address on the stack tells them apart.
    pub fn is_inside_abort(self) -> bool {
        const WORDS_OF_RAISE: usize = 32;
        const BYTES_OF_ABORT: usize = 512;
        let abort = libc::abort as *const () as usize;
        self.registers().is_some_and(|(tip, _)| {
            // SAFETY: the frames of `raise` and of its callers take more than this.
            let word =
                |at| unsafe { ptr::with_exposed_provenance::<usize>(tip).add(at).read_volatile() };
            (0..WORDS_OF_RAISE).any(|at| (abort + 1..abort + BYTES_OF_ABORT).contains(&word(at)))
        })
    }

    /// Whether the thread was asleep in a call, which will fail if the handler returns.
    pub fn has_cut_a_call_short(self) -> bool {
        self.registers().is_some_and(|(_, result)| result == -i64::from(libc::EINTR))
    }

    /// Lets the thread take this signal after the handler has returned.
    pub fn unblock_afterwards(self, signal: c_int) {
        // SAFETY: the promise to `new`.
        unsafe { libc::sigdelset(&raw mut (*self.context.as_ptr()).uc_sigmask, signal) };
    }

    /// The thread gets the signal again as the handler returns. So a core dump shows the program's
    /// own registers and the first cause, and nothing of ours. A faulting instruction must not just run
    /// again: the report's own memory may be at its address by now.
    pub fn repeat(self, signal: c_int) {
        self.unblock_afterwards(signal);
        // SAFETY: the calls only read the info, and the signal is blocked until the handler returns.
        unsafe {
            #[cfg(target_os = "linux")]
            {
                let (process, thread) = (libc::getpid(), super::tasks::own_id());
                let info = self.info.as_ptr();
                if libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, info) == 0 {
                    return;
                }
            }
            libc::raise(signal);
        }
    }
}
