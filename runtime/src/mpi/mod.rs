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
pub use job::{Job, call_at_finalize, is_running, is_running_on_this_thread};
pub use library::Library;
pub use meeting::Meeting;
pub use messages::{
    Counts, Outgoing, bytes_in, each, incoming, is_in_place, is_no_op, one, outgoing, typed,
};
pub use peers::{Peers, ranks_of_window};
pub use pending::Pending;
