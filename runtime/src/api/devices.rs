/// CUDA streams. The `cuda` feature works without this module, in its default mode.
pub mod cuda {
    /// A stream that can be watched: cudarc's `Arc<CudaStream>`. Without the `cuda` feature,
    /// anything is, so that calls need no `cfg`.
    pub trait Stream {
        #[doc(hidden)]
        #[inline(always)]
        fn watch_for_profiled(&self) {}
    }

    /// Names a stream that this thread launches on, and keeps it alive. `PROFILED_DEVICE=events`
    /// times the watched streams, and a graph capture on one is left undisturbed in any mode.
    #[inline(always)]
    pub fn watch(stream: &(impl Stream + ?Sized)) {
        stream.watch_for_profiled();
    }

    #[cfg(not(feature = "cuda"))]
    impl<T: ?Sized> Stream for T {}

    #[cfg(feature = "cuda")]
    impl Stream for alloc::sync::Arc<cudarc::driver::CudaStream> {
        #[cfg(feature = "profile")]
        fn watch_for_profiled(&self) {
            use crate::device::cuda::WatchedStream;
            crate::process::watch(|devices| Some(WatchedStream::shared(self, devices.cuda.get()?)));
        }
    }

    #[cfg(feature = "cuda")]
    impl<T: Stream + ?Sized> Stream for &T {
        fn watch_for_profiled(&self) {
            T::watch_for_profiled(self);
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
        fn watch_for_profiled(&self) {}
    }

    /// Names a queue whose work counts for the regions that enqueue it, and keeps it alive.
    #[inline(always)]
    pub fn watch(queue: &(impl Queue + ?Sized)) {
        queue.watch_for_profiled();
    }

    #[cfg(not(feature = "opencl"))]
    impl<T: ?Sized> Queue for T {}

    #[cfg(feature = "opencl")]
    impl Queue for opencl3::command_queue::CommandQueue {
        #[cfg(feature = "profile")]
        fn watch_for_profiled(&self) {
            use crate::device::opencl::ClQueue;
            crate::process::watch(|devices| ClQueue::shared(self, &devices.warnings));
        }
    }

    #[cfg(feature = "opencl")]
    macro_rules! through {
        ($($pointer:ty),*) => {$(
            impl<T: Queue + ?Sized> Queue for $pointer {
                fn watch_for_profiled(&self) {
                    T::watch_for_profiled(self);
                }
            }
        )*};
    }

    #[cfg(feature = "opencl")]
    through!(&T, alloc::sync::Arc<T>, alloc::rc::Rc<T>);
}
