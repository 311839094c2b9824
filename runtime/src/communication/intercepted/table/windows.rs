//! One-sided communication.

use super::super::function::timed;
use super::super::windows::{free, given_with, transfer};
use super::types::*;
use crate::mpi::one;
use mpi_sys::{MPI_Aint as Address, MPI_Win as Window};

intercept! { counted:
    Put(buf: In, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, window: Window)
        => transfer(Some(one(n, ty)), None, rank, window);
    Rput(buf: In, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, window: Window, request: Request)
        => transfer(Some(one(n, ty)), None, rank, window);
    Get(buf: Out, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, window: Window)
        => transfer(None, Some(one(n, ty)), rank, window);
    Rget(buf: Out, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, window: Window, request: Request)
        => transfer(None, Some(one(n, ty)), rank, window);
    Accumulate(buf: In, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, op: MPI_Op, window: Window)
        => transfer(Some(one(n, ty)), None, rank, window);
    Raccumulate(buf: In, n: N, ty: Type, rank: Int, at: Address, m: N, as_ty: Type, op: MPI_Op, window: Window, request: Request)
        => transfer(Some(one(n, ty)), None, rank, window);
    Get_accumulate(out: In, n: N, ty: Type, buf: Out, room: N, buf_ty: Type, rank: Int, at: Address, m: N, as_ty: Type, op: MPI_Op, window: Window)
        => transfer(given_with(op, one(n, ty)), Some(one(m, as_ty)), rank, window);
    Rget_accumulate(out: In, n: N, ty: Type, buf: Out, room: N, buf_ty: Type, rank: Int, at: Address, m: N, as_ty: Type, op: MPI_Op, window: Window, request: Request)
        => transfer(given_with(op, one(n, ty)), Some(one(m, as_ty)), rank, window);

    Win_create(base: Out, size: Address, unit: Unit, info: Info, comm: Comm, window: *mut Window) => timed();
    Win_allocate | Win_allocate_shared(size: Address, unit: Unit, info: Info, comm: Comm, base: Out, window: *mut Window)
        => timed();
}

intercept! { plain:
    Fetch_and_op(out: In, buf: Out, ty: Type, rank: Int, at: Address, op: MPI_Op, window: Window)
        => transfer(given_with(op, one(1, ty)), Some(one(1, ty)), rank, window);
    Compare_and_swap(out: In, expected: In, buf: Out, ty: Type, rank: Int, at: Address, window: Window)
        => transfer(Some(one(1, ty)), Some(one(1, ty)), rank, window);

    Win_create_dynamic(info: Info, comm: Comm, window: *mut Window) => timed();
    Win_attach(window: Window, base: Out, size: Address) => timed();
    Win_detach(window: Window, base: In) => timed();
    Win_set_info(window: Window, info: Info) => timed();
    Win_free(window: *mut Window) => free(window);

    Win_fence | Win_lock_all(mode: Int, window: Window) => timed();
    Win_lock(kind: Int, rank: Int, mode: Int, window: Window) => timed();
    Win_unlock | Win_flush | Win_flush_local(rank: Int, window: Window) => timed();
    Win_post | Win_start(group: MPI_Group, mode: Int, window: Window) => timed();
    Win_test(window: Window, flag: IntOut) => timed();
    Win_unlock_all | Win_flush_all | Win_flush_local_all | Win_sync | Win_complete | Win_wait(window: Window) => timed();
}
