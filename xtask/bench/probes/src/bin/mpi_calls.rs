//! What interception adds to a call, on one rank that talks to itself.

use mpi::ffi::*;
use scenarios::{floor, print, time};

/// Prints the time through `MPI_*` less the time through `PMPI_*`, for each call.
macro_rules! compare {
    ($name:literal, $calls:literal, $wrapped:tt / $direct:tt, |$functions:pat_param| $body:expr) => {{
        // SAFETY: the arguments are valid, and each request is completed.
        let call = |is_wrapped: bool| unsafe {
            if is_wrapped {
                let $functions = $wrapped;
                $body;
            } else {
                let $functions = $direct;
                $body;
            }
        };
        probes::print_added($name, 20_000, $calls, |_| call(true), time(20_000, |_| call(false)));
    }};
}

#[profiled::profiled]
fn main() {
    let _universe = mpi::initialize().expect("MPI starts");
    // SAFETY: these are constants of the library.
    let (world, byte, sum, mut requests, ignore) = unsafe {
        (RSMPI_COMM_WORLD, RSMPI_UINT8_T, RSMPI_SUM, [RSMPI_REQUEST_NULL; 2], RSMPI_STATUSES_IGNORE)
    };
    let (mut buffers, requests) = ([[0_u8; 64]; 2], requests.as_mut_ptr());
    let [out, into] = buffers.each_mut().map(|buffer| buffer.as_mut_ptr().cast());
    compare!("barrier", 1, MPI_Barrier / PMPI_Barrier, |barrier| barrier(world));
    compare!("allreduce", 1, MPI_Allreduce / PMPI_Allreduce, |reduce| reduce(
        out, into, 64, byte, sum, world
    ));
    compare!(
        "exchange",
        3,
        (MPI_Irecv, MPI_Isend, MPI_Waitall) / (PMPI_Irecv, PMPI_Isend, PMPI_Waitall),
        |(receive, send, wait)| {
            receive(into, 64, byte, 0, 0, world, requests);
            send(out, 64, byte, 0, 0, world, requests.add(1));
            wait(2, requests, ignore)
        }
    );
    print("floor", floor());
}
