//! Turns a table's lines into functions.

/// `plain` calls have one form, and `counted` ones also one for large counts, which ends in `_c`.
/// A `collective` has both when it blocks, when it does not, and when it is persistent.
///
/// Which calls a library has cannot be asked in a `cfg`. So each `PMPI_*` is first defined as a
/// failure, which the bindings shadow if they have it. They then vouch for the line's types too.
macro_rules! intercept {
    ($forms:ident: $($($name:ident)|+ ($($parameter:ident: $type:ty),*) => $kind:ident $arguments:tt;)*) => {
        $(intercept!(@line absent $forms [$($name)+] ($($parameter: $type),*) $kind $arguments);)*
        const _: () = {
            use mpi_sys::*;
            $(intercept!(@line wrapper $forms [$($name)+] ($($parameter: $type),*) $kind $arguments);)*
        };
    };
    (@line $define:ident $forms:ident [$($name:ident)+] $parameters:tt $kind:ident $arguments:tt) => {
        $(intercept!(@$forms $define $name Form::Blocking, $parameters $kind $arguments);)+
    };
    (@plain $define:ident $name:ident $form:expr, $($rest:tt)*) => {
        pastey::paste!($define!([<MPI_ $name>] [<PMPI_ $name>] Int Int $form, $($rest)*););
    };
    (@counted $define:ident $name:ident $form:expr, $($rest:tt)*) => {
        intercept!(@plain $define $name $form, $($rest)*);
        pastey::paste!($define!([<MPI_ $name _c>] [<PMPI_ $name _c>] MPI_Count MPI_Aint $form, $($rest)*););
    };
    (@collective $define:ident $name:ident $form:expr, ($($parameters:tt)*) $($rest:tt)*) => {
        intercept!(@counted $define $name $form, ($($parameters)*) $($rest)*);
        pastey::paste! {
            intercept!(@counted $define [<I $name:lower>] Form::Immediate,
                ($($parameters)*, request: Request) $($rest)*);
            intercept!(@counted $define [<$name _init>] Form::Persistent(request),
                ($($parameters)*, info: Info, request: Request) $($rest)*);
        }
    };
}

macro_rules! absent {
    ($name:ident $real:ident $count:ident $offset:ident $form:expr, ($($parameter:ident: $type:ty),*) $($rest:tt)*) => {
        #[allow(dead_code, non_snake_case, unused_variables)]
        unsafe fn $real($($parameter: impl Sized),*) -> Int {
            mpi_sys::MPI_ERR_UNSUPPORTED_OPERATION as Int
        }
    };
}

macro_rules! wrapper {
    ($name:ident $real:ident $count:ident $offset:ident $form:expr, ($($parameter:ident: $type:ty),*)
     $kind:ident($($argument:expr),* $(; $($replaced:ident),*)?)) => {
        #[allow(dead_code)]
        const _: () = {
            use crate::communication::intercepted::function::{Form, Function};
            type N = $count;
            type Ns = *const $count;
            type Unit = $offset;
            type At = *const $offset;

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($parameter: $type),*) -> Int {
                static SITES: [crate::site::Site; 2] =
                    Function::sites(stringify!($name), concat!("wait before ", stringify!($name)));
                let function = Function { sites: &SITES, form: $form };
                // SAFETY: the arguments are the program's, and the closure makes its call with them.
                unsafe { $kind(function, $($argument,)* $($($replaced,)*)? |$($($replaced),*)?| $real($($parameter),*)) }
            }
        };
    };
}
