//! Calls that start and end a job, and make and free communicators. They move no data, but ranks
//! wait for each other in them, which must not pass for computing.

use super::super::function::timed;
use super::super::job::{abort, finalize, init};
use super::types::*;

/// The bindings shadow it if the library has sessions.
#[allow(dead_code, non_camel_case_types)]
type MPI_Session = std::ffi::c_void;

intercept! { plain:
    Init(argc: IntOut, argv: *mut *mut TextOut) => init();
    Init_thread(argc: IntOut, argv: *mut *mut TextOut, required: Int, provided: IntOut) => init();
    Finalize() => finalize();
    Abort(comm: Comm, code: Int) => abort();
    Session_init(info: Info, handler: MPI_Errhandler, session: *mut MPI_Session) => timed();
    Session_finalize(session: *mut MPI_Session) => timed();

    Comm_dup(comm: Comm, new: NewComm) => timed();
    Comm_dup_with_info(comm: Comm, info: Info, new: NewComm) => timed();
    Comm_idup(comm: Comm, new: NewComm, request: Request) => timed();
    Comm_idup_with_info(comm: Comm, info: Info, new: NewComm, request: Request) => timed();
    Comm_split(comm: Comm, colour: Int, key: Int, new: NewComm) => timed();
    Comm_split_type(comm: Comm, kind: Int, key: Int, info: Info, new: NewComm) => timed();
    Comm_create(comm: Comm, group: MPI_Group, new: NewComm) => timed();
    Comm_create_group(comm: Comm, group: MPI_Group, tag: Int, new: NewComm) => timed();
    Comm_create_from_group(group: MPI_Group, tag: Text, info: Info, handler: MPI_Errhandler, new: NewComm) => timed();
    Comm_set_info(comm: Comm, info: Info) => timed();
    Comm_free | Comm_disconnect(comm: *mut Comm) => timed();
    Intercomm_create(comm: Comm, leader: Int, bridge: Comm, other: Int, tag: Int, new: NewComm) => timed();
    Intercomm_create_from_groups(group: MPI_Group, leader: Int, others: MPI_Group, other: Int, tag: Text, info: Info, handler: MPI_Errhandler, new: NewComm)
        => timed();
    Intercomm_merge(comm: Comm, high: Int, new: NewComm) => timed();

    Cart_create(comm: Comm, n: Int, sizes: Ints, periodic: Ints, reorder: Int, new: NewComm) => timed();
    Cart_sub(comm: Comm, kept: Ints, new: NewComm) => timed();
    Graph_create(comm: Comm, n: Int, index: Ints, edges: Ints, reorder: Int, new: NewComm) => timed();
    Dist_graph_create(comm: Comm, n: Int, from: Ints, degrees: Ints, to: Ints, weights: Ints, info: Info, reorder: Int, new: NewComm)
        => timed();
    Dist_graph_create_adjacent(comm: Comm, n: Int, from: Ints, weights: Ints, m: Int, to: Ints, to_weights: Ints, info: Info, reorder: Int, new: NewComm)
        => timed();

    Comm_spawn(program: Text, argv: *mut TextOut, most: Int, info: Info, root: Int, comm: Comm, new: NewComm, codes: IntOut)
        => timed();
    Comm_spawn_multiple(n: Int, programs: *mut TextOut, argvs: *mut *mut TextOut, most: Ints, infos: *const Info, root: Int, comm: Comm, new: NewComm, codes: IntOut)
        => timed();
    Comm_accept | Comm_connect(port: Text, info: Info, root: Int, comm: Comm, new: NewComm) => timed();
    Comm_join(socket: Int, new: NewComm) => timed();
    Open_port(info: Info, port: TextOut) => timed();
    Close_port(port: Text) => timed();
    Publish_name | Unpublish_name(service: Text, info: Info, port: Text) => timed();
    Lookup_name(service: Text, info: Info, port: TextOut) => timed();
}
