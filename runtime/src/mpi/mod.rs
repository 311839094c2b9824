//! What the profiler asks of the MPI library, and what it remembers of the answers. All of it goes
//! through `PMPI_*`, so none of it is recorded.

mod communicator;
mod job;
mod library;
mod meeting;
mod messages;
mod peers;
mod pending;

pub use communicator::{Communicator, Part, SUCCESS, is_nobody};
pub use job::Job;
pub use library::Library;
pub use meeting::Meeting;
pub use messages::{Counts, Outgoing, incoming, is_in_place, was_cancelled};
pub use peers::Peers;
pub use pending::Pending;
