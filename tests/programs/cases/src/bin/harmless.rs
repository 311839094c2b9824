//! Opens regions in every way, and prints for each how often that called `malloc` and how many bytes
//! of stack it took at most.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use profiled::{comm, profiled, region, start, work};
    use std::cell::Cell;
    use std::ffi::c_void;
    use std::hint::black_box;
    use std::task::{Context, Poll, Waker};

    thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

    macro_rules! counted {
        ($($name:ident, $real:ident($($argument:ident: $type:ty),*);)*) => {$(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> *mut c_void {
                unsafe extern "C" {
                    fn $real($($argument: $type),*) -> *mut c_void;
                }
                ALLOCATIONS.set(ALLOCATIONS.get() + 1);
                // SAFETY: the caller's promises are passed on.
                unsafe { $real($($argument),*) }
            }
        )*};
    }

    counted! {
        malloc, __libc_malloc(size: usize);
        calloc, __libc_calloc(count: usize, size: usize);
        realloc, __libc_realloc(block: *mut c_void, size: usize);
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn posix_memalign(
        block: &mut *mut c_void,
        alignment: usize,
        size: usize,
    ) -> i32 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        *block = unsafe { libc::memalign(alignment, size) };
        if block.is_null() { libc::ENOMEM } else { 0 }
    }

    const PAINT: u8 = 0xa5;

    /// Returns the lowest address that it has painted.
    #[inline(never)]
    fn paint() -> usize {
        black_box(&mut [PAINT; 32 * 1024]).as_ptr().expose_provenance()
    }

    #[inline(never)]
    fn measure(name: &str, open: &mut dyn FnMut()) {
        let (before, lowest) = (ALLOCATIONS.get(), paint());
        black_box(open)();
        // SAFETY: it reads this thread's stack, below what is in use.
        let is_painted = |at: &usize| unsafe { std::ptr::with_exposed_provenance::<u8>(lowest + at).read_volatile() } == PAINT;
        let (untouched, allocations) =
            ((0..32 * 1024).take_while(is_painted).count(), ALLOCATIONS.get() - before);
        println!("{name}: {allocations} {}", 32 * 1024 - untouched);
    }

    #[profiled]
    #[inline(never)]
    fn leaf() {}

    #[profiled]
    async fn task() {
        std::future::poll_fn(|_| Poll::<()>::Pending).await;
    }

    extern "C" fn on_a_foreign_thread(_: *mut c_void) -> *mut c_void {
        measure("the first on a thread of C's", &mut leaf);
        std::ptr::null_mut()
    }

    pub fn main() {
        leaf();
        measure("the measure itself", &mut || drop(black_box(Box::new([0_u8; 8]))));
        let named = std::thread::Builder::new().name("a thread with a long name".into());
        named
            .spawn(|| measure("the first on a thread of Rust's", &mut leaf))
            .unwrap()
            .join()
            .unwrap();
        // SAFETY: the thread takes no argument, and is joined.
        unsafe {
            let mut thread = 0;
            libc::pthread_create(
                &mut thread,
                std::ptr::null(),
                on_a_foreign_thread,
                std::ptr::null_mut(),
            );
            libc::pthread_join(thread, std::ptr::null_mut());
        }
        let (context, mut future) = (profiled::context(), std::pin::pin!(task()));
        let mut poll = || _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        measure("a first poll", &mut poll);
        region!("elsewhere");
        measure("a later poll", &mut poll);
        measure("a context", &mut || drop(context.enter()));
        measure("turning hot", &mut || (0..3_000_000).for_each(|_| leaf()));
        measure("a message", &mut || comm::op("send").peer(1_000).bytes(8).stop());
        measure("out of order", &mut || drop((start!("first"), start!("second"))));
        measure("past the limits", &mut || {
            for id in 0..600_000 {
                region!("outer", by(id = id / 600, name = "a label that is long"));
                region!("inner", by(id = id % 600), flops = u64::MAX);
                work!(items = 1);
            }
        });
    }
}

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::main();
}
