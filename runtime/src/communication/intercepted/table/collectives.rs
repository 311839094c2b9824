//! Collectives.

use super::super::collectives::{
    all_to_all, among_neighbours, gather, reduce, reduce_scatter, rooted, scatter,
    to_all_neighbours,
};
use super::super::function::timed;
use super::types::*;
use crate::mpi::{each, one, typed};

intercept! { plain:
    Barrier(comm: Comm) => timed();
    Ibarrier(comm: Comm, request: Request) => timed();
    Barrier_init(comm: Comm, info: Info, request: Request) => timed();
}

intercept! { collective:
    Bcast(buf: Out, n: N, ty: Type, root: Int, comm: Comm) => rooted(one(n, ty), root, comm);
    Reduce(out: In, buf: Out, n: N, ty: Type, op: MPI_Op, root: Int, comm: Comm)
        => rooted(one(n, ty), root, comm);
    Allreduce(out: In, buf: Out, n: N, ty: Type, op: MPI_Op, comm: Comm) => reduce(one(n, ty), comm);
    Scan(out: In, buf: Out, n: N, ty: Type, op: MPI_Op, comm: Comm) => reduce(one(n, ty), comm);
    Exscan(out: In, buf: Out, n: N, ty: Type, op: MPI_Op, comm: Comm) => reduce(one(n, ty), comm);
    Reduce_scatter_block(out: In, buf: Out, n: N, ty: Type, op: MPI_Op, comm: Comm)
        => reduce_scatter(one(n, ty), comm);
    Reduce_scatter(out: In, buf: Out, ns: Ns, ty: Type, op: MPI_Op, comm: Comm)
        => reduce_scatter(each(ns, ty), comm);

    Gather(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, root: Int, comm: Comm)
        => gather(out, one(n, ty), one(m, as_ty), Some(root), comm);
    Gatherv(out: In, n: N, ty: Type, buf: Out, ms: Ns, at: At, as_ty: Type, root: Int, comm: Comm)
        => gather(out, one(n, ty), each(ms, as_ty), Some(root), comm);
    Allgather(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, comm: Comm)
        => gather(out, one(n, ty), one(m, as_ty), None, comm);
    Allgatherv(out: In, n: N, ty: Type, buf: Out, ms: Ns, at: At, as_ty: Type, comm: Comm)
        => gather(out, one(n, ty), each(ms, as_ty), None, comm);
    Scatter(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, root: Int, comm: Comm)
        => scatter(one(n, ty), one(m, as_ty), root, comm);
    Scatterv(out: In, ns: Ns, at: At, ty: Type, buf: Out, m: N, as_ty: Type, root: Int, comm: Comm)
        => scatter(each(ns, ty), one(m, as_ty), root, comm);
    Alltoall(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, comm: Comm)
        => all_to_all(out, one(n, ty), one(m, as_ty), comm);
    Alltoallv(out: In, ns: Ns, from: At, ty: Type, buf: Out, ms: Ns, at: At, as_ty: Type, comm: Comm)
        => all_to_all(out, each(ns, ty), each(ms, as_ty), comm);
    Alltoallw(out: In, ns: Ns, from: At, tys: Types, buf: Out, ms: Ns, at: At, as_tys: Types, comm: Comm)
        => all_to_all(out, typed(ns, tys), typed(ms, as_tys), comm);

    Neighbor_allgather(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, comm: Comm)
        => to_all_neighbours(one(n, ty), comm);
    Neighbor_allgatherv(out: In, n: N, ty: Type, buf: Out, ms: Ns, at: At, as_ty: Type, comm: Comm)
        => to_all_neighbours(one(n, ty), comm);
    Neighbor_alltoall(out: In, n: N, ty: Type, buf: Out, m: N, as_ty: Type, comm: Comm)
        => among_neighbours(one(n, ty), comm);
    Neighbor_alltoallv(out: In, ns: Ns, from: At, ty: Type, buf: Out, ms: Ns, at: At, as_ty: Type, comm: Comm)
        => among_neighbours(each(ns, ty), comm);
    Neighbor_alltoallw(out: In, ns: Ns, from: *const MPI_Aint, tys: Types, buf: Out, ms: Ns, at: *const MPI_Aint, as_tys: Types, comm: Comm)
        => among_neighbours(typed(ns, tys), comm);
}
