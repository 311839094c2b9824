use crate::drops::block_on;
use profiled::profiled;
use std::fmt::Display;

struct Grid(Vec<u32>);
struct Array<const N: usize>;

/// Defines each function in its plain, unsafe and async forms.
macro_rules! three_ways {
    ($($qualifier:ident)?: $module:ident) => {
        #[profiled]
        pub mod $module {
            use super::*;

            pub $($qualifier)? fn iterator(fails: bool) -> Result<impl Iterator<Item = u32>, String> {
                if fails {
                    Err("failed")?;
                }
                Ok(0..3)
            }

            pub $($qualifier)? fn captured<'a>(text: &'a str, _other: &str) -> impl Display + use<'a> {
                text
            }

            pub $($qualifier)? fn coerced(number: bool) -> Box<dyn Display> {
                if number {
                    return Box::new(1);
                }
                Box::new("one")
            }

            pub $($qualifier)? fn closure(step: u32) -> (impl Fn(u32) -> u32, &'static [u8]) {
                (move |value| value + step, &[1, 2])
            }

            pub $($qualifier)? fn never() -> ! {
                std::panic::resume_unwind(Box::new(()))
            }

            pub(super) struct Holder(pub Grid);

            impl Holder {
                pub $($qualifier)? fn first(&mut self) -> &mut u32 {
                    &mut self.0.0[0]
                }
            }
        }
    };
}

three_ways!(: plain);
three_ways!(unsafe: dangerous);
three_ways!(async: later);

macro_rules! check {
    ($module:ident, $finish:expr) => {
        assert_eq!($finish($module::iterator(false)).unwrap().sum::<u32>(), 3);
        assert!($finish($module::iterator(true)).is_err());
        let shown = $finish($module::captured("kept", &1.to_string()));
        assert_eq!(
            format!(
                "{shown} {} {}",
                $finish($module::coerced(true)),
                $finish($module::coerced(false))
            ),
            "kept 1 one"
        );
        assert_eq!($finish($module::closure(2)).0(1), 3);
        let mut holder = $module::Holder(Grid(vec![1]));
        *$finish(holder.first()) += 1;
        assert_eq!(holder.0.0, [2]);
        #[allow(unreachable_code, clippy::diverging_sub_expression)]
        let outcome = std::panic::catch_unwind(|| {
            $finish($module::never());
        });
        assert!(outcome.is_err());
    };
}

#[profiled]
fn inner_attribute(#[cfg(any())] absent: u32, __profiled_guard: u32) -> u32 {
    #![allow(unused_variables)]
    let unused = 1;
    __profiled_guard
}

#[profiled]
async fn async_inner_attribute(
    #[cfg(any())] absent: u32,
    &(__profiled_task, _): &(u32, String),
    cell: std::cell::Cell<u32>,
) -> u32 {
    #![allow(unused_variables)]
    let unused = 1;
    __profiled_task + cell.get()
}

#[profiled]
fn braces_in_generics<const N: usize>(_: Array<N>) -> Array<{ 1 + 1 }>
where
    Array<N>: Sized,
    fn() -> u32: Copy,
{
    Array
}

#[profiled(by(ty = std::any::type_name::<Result<T, u8>>()), items = only_here.len())]
fn generic<T>(only_here: &[T]) {}

#[profiled]
extern "C" fn r#type() {}

pub fn run() {
    use std::convert::identity;
    check!(plain, identity);
    // SAFETY: none of them does anything unsafe.
    unsafe {
        check!(dangerous, identity);
    }
    check!(later, block_on);

    fn sendable<T: Send>(value: T) -> T {
        value
    }
    // A dependency of ours that compared numbers with a type of its own would make these ambiguous.
    assert_eq!(inner_attribute(4), [1, 3].into_iter().sum());
    assert_eq!(Vec::<u8>::new(), vec![]);
    assert_eq!(block_on(sendable(async_inner_attribute(&(4, String::new()), 1.into()))), 5);
    braces_in_generics(Array::<1>);
    generic(&[1_u8]);
    generic(&[1.0_f32, 2.0]);
    r#type();
}
