//! The intercepted calls, without their `MPI_`. A test holds them against the bindings.
//!
//! `=> kind(arguments; replaced)` names the function that makes the call and books what it moved.
//! A parameter after the `;` may be replaced, as `MPI_STATUS_IGNORE` has to be.

#[macro_use]
mod define;

mod collectives;
mod communicators;
mod files;
mod point_to_point;
mod windows;

/// Short names for the parameters' types. `N`, `Ns`, `At` and `Unit` depend on the form.
mod types {
    use mpi_sys::*;
    use std::ffi::{c_char, c_int, c_void};

    pub type In = *const c_void;
    pub type Out = *mut c_void;
    pub type Text = *const c_char;
    pub type TextOut = *mut c_char;
    pub type Int = c_int;
    pub type Ints = *const c_int;
    pub type IntOut = *mut c_int;
    pub type Type = MPI_Datatype;
    pub type Types = *const MPI_Datatype;
    pub type Comm = MPI_Comm;
    pub type NewComm = *mut MPI_Comm;
    pub type Info = MPI_Info;
    pub type Request = *mut MPI_Request;
    pub type Status = *mut MPI_Status;
    pub type Matched = *mut MPI_Message;
}
