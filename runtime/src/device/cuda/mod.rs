//! CUDA. We call the driver ourselves: cudarc's safe wrappers would rebind the thread's context and
//! take an error that the program has yet to see, and its loader may find the toolkit's stub.

mod contexts;
mod driver;
mod stream;

pub use contexts::Contexts;
pub use driver::Driver;
pub use stream::WatchedStream;
