//! Messages between two ranks, and the requests that stand for them.

use super::super::completion::{complete_all, complete_any, complete_some, start};
use super::super::function::timed;
use super::super::point_to_point::{receive, send};
use super::super::requests::{
    free, match_message, post_matched, post_receive, prepare_partitions, prepare_receive,
    prepare_send, receive_matched,
};
use super::types::*;
use crate::mpi::{one, outgoing};

intercept! { counted:
    Send | Bsend | Ssend | Rsend(buf: In, n: N, ty: Type, to: Int, tag: Int, comm: Comm)
        => send(outgoing(n, ty, to, tag), comm);
    Isend | Ibsend | Issend | Irsend(buf: In, n: N, ty: Type, to: Int, tag: Int, comm: Comm, request: Request)
        => send(outgoing(n, ty, to, tag), comm);
    Recv(buf: Out, n: N, ty: Type, from: Int, tag: Int, comm: Comm, status: Status)
        => receive(None, comm; status);
    Irecv(buf: Out, n: N, ty: Type, from: Int, tag: Int, comm: Comm, request: Request)
        => post_receive(from, tag, comm, request);
    Sendrecv(out: In, n: N, ty: Type, to: Int, tag: Int, buf: Out, room: N, as_ty: Type, from: Int, with: Int, comm: Comm, status: Status)
        => receive(Some(outgoing(n, ty, to, tag)), comm; status);
    Sendrecv_replace(buf: Out, n: N, ty: Type, to: Int, tag: Int, from: Int, with: Int, comm: Comm, status: Status)
        => receive(Some(outgoing(n, ty, to, tag)), comm; status);
    // MPICH leaves their status as an earlier request had it, so what came is not known.
    Isendrecv(out: In, n: N, ty: Type, to: Int, tag: Int, buf: Out, room: N, as_ty: Type, from: Int, with: Int, comm: Comm, request: Request)
        => send(outgoing(n, ty, to, tag), comm);
    Isendrecv_replace(buf: Out, n: N, ty: Type, to: Int, tag: Int, from: Int, with: Int, comm: Comm, request: Request)
        => send(outgoing(n, ty, to, tag), comm);
    Mrecv(buf: Out, n: N, ty: Type, matched: Matched, status: Status) => receive_matched(matched; status);
    Imrecv(buf: Out, n: N, ty: Type, matched: Matched, request: Request) => post_matched(matched, request);
    Send_init | Bsend_init | Ssend_init | Rsend_init(buf: In, n: N, ty: Type, to: Int, tag: Int, comm: Comm, request: Request)
        => prepare_send(outgoing(n, ty, to, tag), comm, request);
    Recv_init(buf: Out, n: N, ty: Type, from: Int, tag: Int, comm: Comm, request: Request)
        => prepare_receive(from, comm, request);
    Buffer_detach(buf: Out, size: *mut N) => timed();
}

intercept! { plain:
    Probe(from: Int, tag: Int, comm: Comm, status: Status) => timed();
    Iprobe(from: Int, tag: Int, comm: Comm, flag: IntOut, status: Status) => timed();
    Mprobe(from: Int, tag: Int, comm: Comm, matched: Matched, status: Status) => match_message(comm, None, matched);
    Improbe(from: Int, tag: Int, comm: Comm, flag: IntOut, matched: Matched, status: Status)
        => match_message(comm, Some(flag), matched);

    Psend_init(buf: Out, parts: Int, n: MPI_Count, ty: Type, to: Int, tag: Int, comm: Comm, info: Info, request: Request)
        => prepare_send(outgoing(n.saturating_mul(parts.into()), ty, to, tag), comm, request);
    Precv_init(buf: Out, parts: Int, n: MPI_Count, ty: Type, from: Int, tag: Int, comm: Comm, info: Info, request: Request)
        => prepare_partitions(one(n.saturating_mul(parts.into()), ty), from, request);
    Pready(part: Int, request: MPI_Request) => timed();
    Pready_range(low: Int, high: Int, request: MPI_Request) => timed();
    Pready_list(n: Int, parts: IntOut, request: MPI_Request) => timed();
    Parrived(request: MPI_Request, part: Int, flag: IntOut) => timed();

    Start(request: Request) => start(1, request);
    Startall(n: Int, requests: Request) => start(n, requests);
    Request_free(request: Request) => free(request);
    Cancel(request: Request) => timed();
    Request_get_status(request: MPI_Request, flag: IntOut, status: Status)
        => complete_all(1, &raw const request, Some(flag); status);

    Wait(request: Request, status: Status) => complete_all(1, request, None; status);
    Test(request: Request, flag: IntOut, status: Status) => complete_all(1, request, Some(flag); status);
    Waitall(n: Int, requests: Request, statuses: Status) => complete_all(n, requests, None; statuses);
    Testall(n: Int, requests: Request, flag: IntOut, statuses: Status) => complete_all(n, requests, Some(flag); statuses);
    Waitany(n: Int, requests: Request, index: IntOut, status: Status) => complete_any(n, requests, index, None; status);
    Testany(n: Int, requests: Request, index: IntOut, flag: IntOut, status: Status)
        => complete_any(n, requests, index, Some(flag); status);
    Waitsome | Testsome(n: Int, requests: Request, done: IntOut, indices: IntOut, statuses: Status)
        => complete_some(n, requests, done, indices; statuses);

    // MPI 4.1.
    Buffer_flush() => timed();
    Comm_flush_buffer(comm: Comm) => timed();
    Request_get_status_all(n: Int, requests: Request, flag: IntOut, statuses: Status)
        => complete_all(n, requests, Some(flag); statuses);
    Request_get_status_any(n: Int, requests: Request, index: IntOut, flag: IntOut, status: Status)
        => complete_any(n, requests, index, Some(flag); status);
    Request_get_status_some(n: Int, requests: Request, done: IntOut, indices: IntOut, statuses: Status)
        => complete_some(n, requests, done, indices; statuses);
}
