//! The intercepted calls.
//!
//! `=> kind(arguments; replaced)` names the function that makes the call and books what
//! it moved. A parameter after the `;` may be replaced, as `MPI_STATUS_IGNORE` has to be.

use super::collectives::{
    all_to_all, among_neighbours, gather, reduce, reduce_scatter, rooted, scatter,
};
use super::completion::{complete_all, complete_any, complete_some, start};
use super::function::{Function, timed};
use super::job::{abort, finalize, init};
use super::point_to_point::{receive, send};
use super::requests::{
    free, match_message, post_matched, post_receive, prepare_receive, prepare_send, receive_matched,
};
use crate::mpi::Counts::{Each, One, Typed};
use crate::mpi::Outgoing;
use crate::profile::Kind;
use crate::site::{Name, Scope, Site};
use mpi_sys::{
    MPI_Aint, MPI_Comm, MPI_Datatype, MPI_Group, MPI_Info, MPI_Message, MPI_Op, MPI_Request,
    MPI_Status, MPI_Win,
};
use std::ffi::{c_char, c_int, c_void};

type In = *const c_void;
type Out = *mut c_void;
type Int = c_int;
type Ints = *const c_int;
type IntOut = *mut c_int;
type Type = MPI_Datatype;
type Types = *const MPI_Datatype;
type Comm = MPI_Comm;
type Request = *mut MPI_Request;
type Status = *mut MPI_Status;
type Matched = *mut MPI_Message;

macro_rules! intercept {
    // A collective and its non-blocking form, which takes a request too.
    ($name:ident / $immediate:ident ($($parameter:ident: $type:ty),*) => $kind:ident $arguments:tt; $($rest:tt)*) => {
        intercept!($name($($parameter: $type),*) => $kind $arguments;
            $immediate($($parameter: $type,)* request: Request) => $kind $arguments;);
        intercept!($($rest)*);
    };
    // Calls that differ only in name.
    ($name:ident | $($other:ident)|+ $(($($parameters:tt)*))? => $kind:ident $arguments:tt; $($rest:tt)*) => {
        intercept!($name $(($($parameters)*))? => $kind $arguments;);
        intercept!($($other)|+ $(($($parameters)*))? => $kind $arguments; $($rest)*);
    };
    ($name:ident($($parameter:ident: $type:ty),*) => $kind:ident($($argument:expr),* $(; $($replaced:ident),*)?); $($rest:tt)*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> c_int {
            unsafe extern "C" {
                #[link_name = concat!("P", stringify!($name))]
                fn forward($($parameter: $type),*) -> c_int;
            }
            // The bindings to the installed MPI vouch for the table.
            const _: unsafe extern "C" fn($($type),*) -> c_int = mpi_sys::$name;
            static SITES: [Site; 2] = [
                Site::built_in(Kind::Comm, Name::Text(stringify!($name)), Scope::Block),
                Site::built_in(Kind::Comm, Name::Text(concat!("wait before ", stringify!($name))), Scope::Block),
            ];
            let function = Function { site: &SITES[0], barrier: (!stringify!($name).starts_with("MPI_I")).then_some(&SITES[1]) };
            // SAFETY: the arguments are the program's, and `forward` makes its call with them.
            unsafe { $kind(function, $($argument,)* $($($replaced,)*)? |$($($replaced),*)?| forward($($parameter),*)) }
        }
        intercept!($($rest)*);
    };
    () => {};
}

intercept! {
    MPI_Init(argc: IntOut, argv: *mut *mut *mut c_char) => init();
    MPI_Init_thread(argc: IntOut, argv: *mut *mut *mut c_char, required: Int, provided: IntOut) => init();
    MPI_Finalize() => finalize();
    MPI_Abort(comm: Comm, code: Int) => abort();

    MPI_Send | MPI_Bsend | MPI_Ssend | MPI_Rsend(buf: In, n: Int, ty: Type, to: Int, tag: Int, comm: Comm)
        => send(Outgoing(n, ty, to, tag), comm);
    MPI_Isend | MPI_Ibsend | MPI_Issend | MPI_Irsend(buf: In, n: Int, ty: Type, to: Int, tag: Int, comm: Comm, request: Request)
        => send(Outgoing(n, ty, to, tag), comm);
    MPI_Recv(buf: Out, n: Int, ty: Type, from: Int, tag: Int, comm: Comm, status: Status)
        => receive(None, comm; status);
    MPI_Irecv(buf: Out, n: Int, ty: Type, from: Int, tag: Int, comm: Comm, request: Request)
        => post_receive(from, tag, comm, request);
    MPI_Sendrecv(out: In, n: Int, ty: Type, to: Int, tag: Int, buf: Out, room: Int, as_ty: Type, from: Int, with: Int, comm: Comm, status: Status)
        => receive(Some(Outgoing(n, ty, to, tag)), comm; status);
    MPI_Sendrecv_replace(buf: Out, n: Int, ty: Type, to: Int, tag: Int, from: Int, with: Int, comm: Comm, status: Status)
        => receive(Some(Outgoing(n, ty, to, tag)), comm; status);

    MPI_Probe(from: Int, tag: Int, comm: Comm, status: Status) => timed();
    MPI_Iprobe(from: Int, tag: Int, comm: Comm, flag: IntOut, status: Status) => timed();
    MPI_Mprobe(from: Int, tag: Int, comm: Comm, matched: Matched, status: Status) => match_message(comm, None, matched);
    MPI_Improbe(from: Int, tag: Int, comm: Comm, flag: IntOut, matched: Matched, status: Status)
        => match_message(comm, Some(flag), matched);
    MPI_Mrecv(buf: Out, n: Int, ty: Type, matched: Matched, status: Status) => receive_matched(matched; status);
    MPI_Imrecv(buf: Out, n: Int, ty: Type, matched: Matched, request: Request) => post_matched(matched, request);
}

intercept! {
    MPI_Send_init | MPI_Bsend_init | MPI_Ssend_init | MPI_Rsend_init(buf: In, n: Int, ty: Type, to: Int, tag: Int, comm: Comm, request: Request)
        => prepare_send(Outgoing(n, ty, to, tag), comm, request);
    MPI_Recv_init(buf: Out, n: Int, ty: Type, from: Int, tag: Int, comm: Comm, request: Request)
        => prepare_receive(from, comm, request);
    MPI_Start(request: Request) => start(1, request);
    MPI_Startall(n: Int, requests: Request) => start(n, requests);
    MPI_Request_free(request: Request) => free(request);
    MPI_Cancel(request: Request) => timed();
    MPI_Request_get_status(request: MPI_Request, flag: IntOut, status: Status) => timed();

    MPI_Wait(request: Request, status: Status) => complete_all(1, request, None; status);
    MPI_Test(request: Request, flag: IntOut, status: Status) => complete_all(1, request, Some(flag); status);
    MPI_Waitall(n: Int, requests: Request, statuses: Status) => complete_all(n, requests, None; statuses);
    MPI_Testall(n: Int, requests: Request, flag: IntOut, statuses: Status) => complete_all(n, requests, Some(flag); statuses);
    MPI_Waitany(n: Int, requests: Request, index: IntOut, status: Status) => complete_any(n, requests, index, None; status);
    MPI_Testany(n: Int, requests: Request, index: IntOut, flag: IntOut, status: Status)
        => complete_any(n, requests, index, Some(flag); status);
    MPI_Waitsome | MPI_Testsome(n: Int, requests: Request, done: IntOut, indices: IntOut, statuses: Status)
        => complete_some(n, requests, done, indices; statuses);
}

intercept! {
    MPI_Barrier / MPI_Ibarrier(comm: Comm) => timed();
    MPI_Bcast / MPI_Ibcast(buf: Out, n: Int, ty: Type, root: Int, comm: Comm) => rooted(One(n, ty), root, comm);
    MPI_Reduce / MPI_Ireduce(out: In, buf: Out, n: Int, ty: Type, op: MPI_Op, root: Int, comm: Comm)
        => rooted(One(n, ty), root, comm);
    MPI_Allreduce / MPI_Iallreduce(out: In, buf: Out, n: Int, ty: Type, op: MPI_Op, comm: Comm) => reduce(One(n, ty), comm);
    MPI_Scan / MPI_Iscan(out: In, buf: Out, n: Int, ty: Type, op: MPI_Op, comm: Comm) => reduce(One(n, ty), comm);
    MPI_Exscan / MPI_Iexscan(out: In, buf: Out, n: Int, ty: Type, op: MPI_Op, comm: Comm) => reduce(One(n, ty), comm);
    MPI_Reduce_scatter_block / MPI_Ireduce_scatter_block(out: In, buf: Out, n: Int, ty: Type, op: MPI_Op, comm: Comm)
        => reduce_scatter(One(n, ty), comm);
    MPI_Reduce_scatter / MPI_Ireduce_scatter(out: In, buf: Out, ns: Ints, ty: Type, op: MPI_Op, comm: Comm)
        => reduce_scatter(Each(ns, ty), comm);

    MPI_Gather / MPI_Igather(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, root: Int, comm: Comm)
        => gather(out, One(n, ty), One(m, as_ty), Some(root), comm);
    MPI_Gatherv / MPI_Igatherv(out: In, n: Int, ty: Type, buf: Out, ms: Ints, at: Ints, as_ty: Type, root: Int, comm: Comm)
        => gather(out, One(n, ty), Each(ms, as_ty), Some(root), comm);
    MPI_Allgather / MPI_Iallgather(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, comm: Comm)
        => gather(out, One(n, ty), One(m, as_ty), None, comm);
    MPI_Allgatherv / MPI_Iallgatherv(out: In, n: Int, ty: Type, buf: Out, ms: Ints, at: Ints, as_ty: Type, comm: Comm)
        => gather(out, One(n, ty), Each(ms, as_ty), None, comm);
    MPI_Scatter / MPI_Iscatter(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, root: Int, comm: Comm)
        => scatter(One(n, ty), One(m, as_ty), root, comm);
    MPI_Scatterv / MPI_Iscatterv(out: In, ns: Ints, at: Ints, ty: Type, buf: Out, m: Int, as_ty: Type, root: Int, comm: Comm)
        => scatter(Each(ns, ty), One(m, as_ty), root, comm);
    MPI_Alltoall / MPI_Ialltoall(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, comm: Comm)
        => all_to_all(out, One(n, ty), One(m, as_ty), comm);
    MPI_Alltoallv / MPI_Ialltoallv(out: In, ns: Ints, from: Ints, ty: Type, buf: Out, ms: Ints, at: Ints, as_ty: Type, comm: Comm)
        => all_to_all(out, Each(ns, ty), Each(ms, as_ty), comm);
    MPI_Alltoallw / MPI_Ialltoallw(out: In, ns: Ints, from: Ints, tys: Types, buf: Out, ms: Ints, at: Ints, as_tys: Types, comm: Comm)
        => all_to_all(out, Typed(ns, tys), Typed(ms, as_tys), comm);
}

intercept! {
    MPI_Neighbor_allgather / MPI_Ineighbor_allgather(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, comm: Comm)
        => among_neighbours(One(n, ty), comm);
    MPI_Neighbor_allgatherv / MPI_Ineighbor_allgatherv(out: In, n: Int, ty: Type, buf: Out, ms: Ints, at: Ints, as_ty: Type, comm: Comm)
        => among_neighbours(One(n, ty), comm);
    MPI_Neighbor_alltoall / MPI_Ineighbor_alltoall(out: In, n: Int, ty: Type, buf: Out, m: Int, as_ty: Type, comm: Comm)
        => among_neighbours(One(n, ty), comm);
    MPI_Neighbor_alltoallv / MPI_Ineighbor_alltoallv(out: In, ns: Ints, from: Ints, ty: Type, buf: Out, ms: Ints, at: Ints, as_ty: Type, comm: Comm)
        => among_neighbours(Each(ns, ty), comm);
    MPI_Neighbor_alltoallw / MPI_Ineighbor_alltoallw(out: In, ns: Ints, from: *const MPI_Aint, tys: Types, buf: Out, ms: Ints, at: *const MPI_Aint, as_tys: Types, comm: Comm)
        => among_neighbours(Typed(ns, tys), comm);

    // Ranks wait for each other in these too, which must not pass for computing.
    MPI_Comm_dup(comm: Comm, new: *mut Comm) => timed();
    MPI_Comm_split(comm: Comm, colour: Int, key: Int, new: *mut Comm) => timed();
    MPI_Comm_split_type(comm: Comm, kind: Int, key: Int, info: MPI_Info, new: *mut Comm) => timed();
    MPI_Comm_create(comm: Comm, group: MPI_Group, new: *mut Comm) => timed();
    MPI_Cart_create(comm: Comm, n: Int, sizes: Ints, periodic: Ints, reorder: Int, new: *mut Comm) => timed();
    MPI_Win_fence(mode: Int, window: MPI_Win) => timed();
    MPI_Win_unlock | MPI_Win_flush(rank: Int, window: MPI_Win) => timed();
    MPI_Win_unlock_all | MPI_Win_flush_all | MPI_Win_complete | MPI_Win_wait(window: MPI_Win) => timed();
}
