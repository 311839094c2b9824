//! The manual's code samples, as doc tests.

#![cfg(doctest)]

macro_rules! pages {
    ($($module:ident $path:literal)*) => {$(
        #[doc = include_str!(concat!("../../../../", $path))]
        mod $module {}
    )*};
}

pages! {
    readme "README.md"
    gpus "docs/gpus.md"
    libraries "docs/libraries.md"
    mpi "docs/mpi.md"
    reference "docs/reference.md"
    threads "docs/threads.md"
}
