use profiled::profiled;
use std::ffi::{c_char, c_int};

struct A;
struct B(u32);
struct Wrapper<T>(T);

trait Left {
    fn run(&self);
}

#[profiled]
trait Right {
    const SIZE: usize = { 1 + 1 };
    fn run(&self);
    fn provided(&self) -> usize {
        Self::SIZE
    }
}

impl A {
    #[profiled]
    fn run(&self) {}
}

#[profiled]
impl Left for A {
    fn run(&self) {}
}

#[profiled]
impl Right for A {
    fn run(&self) {}
}

macro_rules! method {
    ($visibility:vis $name:ident($receiver:ident) $body:block) => {
        #[profiled(name = concat!("made ", stringify!($name)), by(value = $receiver.0))]
        $visibility fn $name(&$receiver) -> u32 $body
    };
}

macro_rules! all_of {
    ($($item:item)*) => {
        #[profiled]
        impl B {
            $($item)*
        }
    };
}

all_of! {
    fn run(&self) {}

    const fn constant() {}

    #[inline]
    fn inlined(&self) {}

    #[inline(never)]
    fn outlined(&self) {}

    #[profiled(skip)]
    fn skipped(&self) {}

    #[inline]
    #[profiled(name = "own")]
    fn with_own(&self) {}
}

impl B {
    method!(pub double(self) { self.0 * 2 });
}

#[profiled]
impl<T> Wrapper<T> {
    fn get(&self) -> &T {
        &self.0
    }
}

mod renamed {
    pub use ::profiled as timing;
}

#[profiled(crate = crate::items::renamed::timing)]
mod outer {
    #![allow(clippy::module_inception)]

    pub fn twin() {}

    pub mod inner {
        pub fn twin() {}

        impl super::super::A {
            pub fn elsewhere(&self) {}
        }
    }

    #[profiled(skip)]
    pub mod quiet {
        pub fn unseen() {}

        #[profiled]
        pub fn seen() {}
    }
}

const N: c_int = -3;

#[profiled]
#[allow(clippy::non_minimal_cfg)]
unsafe extern "C" {
    safe fn abs(N: c_int) -> c_int;
    #[cfg_attr(all(), link_name = "tolower")]
    safe fn lower(_: c_int) -> c_int;
    #[link_name = "strlen"]
    fn length(text: *const c_char) -> usize;
    #[profiled(skip)]
    safe fn toupper(letter: c_int) -> c_int;
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    #[cfg(target_os = "linux")]
    static environ: *const *const c_char;
}

pub fn run() {
    A.run();
    Left::run(&A);
    Right::run(&A);
    A.elsewhere();
    assert_eq!(A.provided(), 2);
    let b = B(2);
    const { B::constant() };
    [B::run, B::inlined, B::outlined, B::skipped, B::with_own].iter().for_each(|method| method(&b));
    assert_eq!(b.double(), 4);
    assert_eq!((Wrapper(1).get(), Wrapper("a").get()), (&1, &"a"));
    [outer::twin, outer::inner::twin, outer::quiet::unseen, outer::quiet::seen]
        .iter()
        .for_each(|function| function());

    assert_eq!((abs(N), toupper(97), lower(65)), (3, 65, 97));
    // SAFETY: the strings end in a zero, and nothing is written to a buffer of no size.
    unsafe {
        assert_eq!(
            (length(c"four".as_ptr()), snprintf(std::ptr::null_mut(), 0, c"%d".as_ptr(), 123)),
            (4, 3)
        );
        #[cfg(target_os = "linux")]
        assert!(!environ.is_null());
    }
}
