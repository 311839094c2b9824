/// CUDA streams. The `cuda` feature works without this module, in its default mode.
pub mod cuda {
    /// A stream that can be watched: cudarc's `Arc<CudaStream>`, or a [`RawStream`]. Without the `cuda` feature,
    /// anything is, so that calls need no `cfg`.
    pub trait Stream {
        #[doc(hidden)]
        #[inline(always)]
        fn watch_for_profiled(&self, _is_watched: bool) {}
    }

    /// Names a stream that this thread launches on, and keeps it alive. `PROFILED_DEVICE=events`
    /// times the watched streams, and a graph capture on one is left undisturbed in any mode.
    #[inline(always)]
    pub fn watch(stream: &(impl Stream + ?Sized)) {
        stream.watch_for_profiled(true);
    }

    /// Undoes [`watch`], for all threads. What has been launched so far is still timed.
    #[inline(always)]
    pub fn unwatch(stream: &(impl Stream + ?Sized)) {
        stream.watch_for_profiled(false);
    }

    /// A `CUstream` or `cudaStream_t`, as from C++ or from another version of cudarc.
    #[derive(Clone, Copy, Debug)]
    pub struct RawStream(#[allow(dead_code)] usize);

    impl RawStream {
        /// For a default stream, the context is the one that is current when it is watched.
        ///
        /// # Safety
        /// The stream is valid whenever this is passed to [`watch`] or [`unwatch`], and while it is
        /// watched. Its context stays until the work that was launched meanwhile is reported.
        #[inline(always)]
        pub unsafe fn new<T>(stream: *mut T) -> Self {
            RawStream(stream as usize)
        }
    }

    #[cfg(feature = "cuda")]
    impl Stream for RawStream {
        #[cfg(feature = "profile")]
        fn watch_for_profiled(&self, is_watched: bool) {
            use crate::device::cuda::WatchedStream;
            // SAFETY: the promise to `new`.
            crate::process::watching::watch(is_watched, |devices| unsafe {
                WatchedStream::of_handle(self.0, devices.cuda.get()?)
            });
        }
    }

    #[cfg(not(feature = "cuda"))]
    impl<T: ?Sized> Stream for T {}

    #[cfg(feature = "cuda")]
    impl Stream for alloc::sync::Arc<cudarc::driver::CudaStream> {
        #[cfg(feature = "profile")]
        fn watch_for_profiled(&self, is_watched: bool) {
            use crate::device::cuda::WatchedStream;
            crate::process::watching::watch(is_watched, |devices| {
                Some(WatchedStream::of_cudarc(self, devices.cuda.get()?))
            });
        }
    }

    #[cfg(feature = "cuda")]
    impl<T: Stream + ?Sized> Stream for &T {
        fn watch_for_profiled(&self, is_watched: bool) {
            T::watch_for_profiled(self, is_watched);
        }
    }
}

/// OpenCL queues.
pub mod opencl {
    /// A queue that can be watched: opencl3's `CommandQueue`. Without the `opencl` feature,
    /// anything is, so that calls need no `cfg`.
    pub trait Queue {
        #[doc(hidden)]
        #[inline(always)]
        fn watch_for_profiled(&self, _is_watched: bool) {}
    }

    /// Names a queue whose work counts for the regions that enqueue it, and keeps it alive.
    #[inline(always)]
    pub fn watch(queue: &(impl Queue + ?Sized)) {
        queue.watch_for_profiled(true);
    }

    /// Undoes [`watch`], for all threads. What has been enqueued so far is still timed.
    #[inline(always)]
    pub fn unwatch(queue: &(impl Queue + ?Sized)) {
        queue.watch_for_profiled(false);
    }

    #[cfg(not(feature = "opencl"))]
    impl<T: ?Sized> Queue for T {}

    #[cfg(feature = "opencl")]
    impl Queue for opencl3::command_queue::CommandQueue {
        #[cfg(feature = "profile")]
        fn watch_for_profiled(&self, is_watched: bool) {
            use crate::device::opencl::ClQueue;
            crate::process::watching::watch(is_watched, |devices| {
                ClQueue::shared(self, &devices.warnings)
            });
        }
    }

    #[cfg(feature = "opencl")]
    macro_rules! through {
        ($($pointer:ty),*) => {$(
            impl<T: Queue + ?Sized> Queue for $pointer {
                fn watch_for_profiled(&self, is_watched: bool) {
                    T::watch_for_profiled(self, is_watched);
                }
            }
        )*};
    }

    #[cfg(feature = "opencl")]
    through!(&T, alloc::sync::Arc<T>, alloc::rc::Rc<T>);
}
