//! MPI-IO.

use super::super::files::{post_read, read, write};
use super::super::function::timed;
use super::types::*;
use crate::mpi::one;
use mpi_sys::{MPI_File as File, MPI_Offset as Offset};

intercept! { counted:
    File_write | File_write_all | File_write_shared | File_write_ordered(file: File, buf: In, n: N, ty: Type, status: Status)
        => write(one(n, ty));
    File_write_at | File_write_at_all(file: File, at: Offset, buf: In, n: N, ty: Type, status: Status) => write(one(n, ty));
    File_iwrite | File_iwrite_all | File_iwrite_shared(file: File, buf: In, n: N, ty: Type, request: Request)
        => write(one(n, ty));
    File_iwrite_at | File_iwrite_at_all(file: File, at: Offset, buf: In, n: N, ty: Type, request: Request)
        => write(one(n, ty));
    File_write_all_begin | File_write_ordered_begin(file: File, buf: In, n: N, ty: Type) => write(one(n, ty));
    File_write_at_all_begin(file: File, at: Offset, buf: In, n: N, ty: Type) => write(one(n, ty));

    File_read | File_read_all | File_read_shared | File_read_ordered(file: File, buf: Out, n: N, ty: Type, status: Status)
        => read(; status);
    File_read_at | File_read_at_all(file: File, at: Offset, buf: Out, n: N, ty: Type, status: Status) => read(; status);
    File_iread | File_iread_all | File_iread_shared(file: File, buf: Out, n: N, ty: Type, request: Request)
        => post_read(request);
    File_iread_at | File_iread_at_all(file: File, at: Offset, buf: Out, n: N, ty: Type, request: Request)
        => post_read(request);
    File_read_all_begin | File_read_ordered_begin(file: File, buf: Out, n: N, ty: Type) => timed();
    File_read_at_all_begin(file: File, at: Offset, buf: Out, n: N, ty: Type) => timed();
}

intercept! { plain:
    File_write_all_end | File_write_at_all_end | File_write_ordered_end(file: File, buf: In, status: Status) => timed();
    File_read_all_end | File_read_at_all_end | File_read_ordered_end(file: File, buf: Out, status: Status) => read(; status);

    File_open(comm: Comm, name: Text, mode: Int, info: Info, file: *mut File) => timed();
    File_close(file: *mut File) => timed();
    File_delete(name: Text, info: Info) => timed();
    File_sync(file: File) => timed();
    File_set_size | File_preallocate(file: File, size: Offset) => timed();
    File_get_size | File_get_position_shared(file: File, answer: *mut Offset) => timed();
    File_seek | File_seek_shared(file: File, at: Offset, whence: Int) => timed();
    File_set_view(file: File, at: Offset, unit: Type, layout: Type, representation: Text, info: Info) => timed();
    File_set_info(file: File, info: Info) => timed();
    File_set_atomicity(file: File, flag: Int) => timed();
}
