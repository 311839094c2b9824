//! Binds the functions of one of NVIDIA's libraries, which is loaded at run time.

macro_rules! calls {
    ($visibility:vis struct Calls -> $result:ty; $($field:ident = $($symbol:literal)|+ ($($parameter:ty),*);)*) => {
        $visibility struct Calls {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Calls {
            /// The error is a symbol that the library lacks.
            fn find(library: &libloading::Library) -> Result<Calls, &'static str> {
                Ok(Calls {$($field: {
                    let names = [$($symbol),+];
                    // SAFETY: each has the type that NVIDIA documents for all of its names.
                    *names.iter().find_map(|&name| unsafe { library.get(name) }.ok()).ok_or(names[0])?
                },)*})
            }
        }
    };
}

pub(super) use calls;
