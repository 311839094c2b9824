//! Code that only has the names of forks. It must compile and run as it does with no attribute.

use profiled::profiled;
use std::cell::RefCell;

trait Serial {
    fn par_iter(&self) -> std::slice::Iter<'_, u32>;
}

impl Serial for Vec<u32> {
    fn par_iter(&self) -> std::slice::Iter<'_, u32> {
        self.iter()
    }
}

/// Not an iterator, and not `Copy`.
struct Grid(Vec<u32>);

impl Grid {
    fn par_view(&self) -> &Grid {
        self
    }

    fn par_copy(&self) -> Grid {
        Grid(self.0.clone())
    }

    fn sum(&self) -> u32 {
        self.0.iter().sum()
    }
}

fn join(first: fn(&str) -> usize, second: impl Fn() -> usize + Copy) -> usize {
    first("four") + second() + second()
}

fn scope<T>(mut body: impl FnMut(&mut Queue) -> T) -> T {
    body(&mut Queue(0));
    body(&mut Queue(1))
}

#[track_caller]
fn spawn(_: u8) -> u32 {
    std::panic::Location::caller().line()
}

mod rayon {
    pub const fn join(left: u8, right: u8) -> u8 {
        left + right
    }
}

struct Queue(usize);

impl Queue {
    fn spawn(&mut self, mut job: impl FnMut(&str) -> usize) {
        self.0 += job("ab") + job("c");
    }

    fn install(&mut self, hook: fn() -> usize) -> &mut Self {
        self.0 += hook();
        self
    }

    fn join(self) -> usize {
        self.0
    }
}

struct Executor;

impl Executor {
    fn spawn(&self, job: impl Fn() -> Box<dyn ToString>) -> String {
        job().to_string() + &job().to_string()
    }
}

struct Noisy<'a>(&'a RefCell<Vec<&'static str>>, &'static str);

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

#[profiled]
fn iterators() {
    let cells = vec![1, 2, 3];
    assert_eq!(cells.par_iter().map(|cell| cell * 2).sum::<u32>(), 12);
    let mut rest = cells.par_iter();
    assert!(rest.any(|&cell| cell == 1) && rest.count() == 2);
    let grid = Grid(cells);
    let (view, copy) = (grid.par_view(), grid.par_copy());
    let other = grid.par_copy();
    assert_eq!([view.sum(), copy.sum(), other.sum(), other.sum(), grid.par_view().sum()], [6; 5]);
}

#[profiled]
fn functions(spawn_fifo: impl Fn(u8) -> u8) {
    const THREE: u8 = rayon::join(1, 2);
    const fn five() -> u8 {
        rayon::join(2, 3)
    }
    assert_eq!([0; rayon::join(1, 1) as usize].len(), 2);
    assert_eq!((rayon::join(THREE, five()), join(|text| text.len(), || 1)), (8, 6));
    let (at, line) = (spawn(0), line!());
    assert_eq!((at, spawn_fifo(1), spawn_fifo(2)), (line, 2, 3));
    let total = scope(|queue| {
        queue.spawn(|text| text.len());
        queue.spawn(str::len);
        queue.0
    });
    let owned = String::from("kept");
    let broadcast = move |more: usize| owned.len() + more;
    assert_eq!((total, broadcast(1), broadcast(2)), (7, 5, 6));
}

#[profiled]
fn methods() {
    let mut queue = Queue(0);
    queue.install(|| 1).install(|| 2);
    queue.spawn(|text| text.len());
    assert_eq!((queue.join(), Queue(4).join()), (6, 4));
    let executor = Executor;
    assert_eq!(executor.spawn(|| Box::new(1)), "11");
    let (words, path) = (["a", "b"], std::path::PathBuf::from("a"));
    assert_eq!((words.join("-"), path.join("b").iter().count()), ("a-b".into(), 2));
    assert_eq!(stringify!(join(a, b)), "join(a, b)");
}

struct OwnPool(Queue);

impl OwnPool {
    fn scope<T>(&mut self, body: impl FnOnce(&mut Queue) -> T) -> T {
        body(&mut self.0)
    }
}

#[allow(non_camel_case_types)]
enum Operation {
    join(u8),
}

#[profiled]
#[allow(clippy::extra_unused_lifetimes, clippy::never_loop)]
fn odd_places<'scope>() {
    let mut pool = OwnPool(Queue(0));
    pool.scope(|queue| queue.spawn(|text| text.len()));
    let pair: &'scope (u8, u8) = &(1, 2);
    let Operation::join(number) = Operation::join(pair.0);
    let borrowed = &mut ::rayon::join(|| number, || 2);
    let left = 'outer: loop {
        break 'outer ::rayon::join(|| borrowed.0, || ()).0;
    };
    let sum: u8 =
        std::thread::scope(|s| vec![s.spawn(|| 1)].into_iter().map(|s| s.join().unwrap()).sum());
    assert_eq!(((pool.0).0, left, sum), (3, 1, 1));
}

#[profiled]
fn drops() {
    let order = RefCell::new(Vec::new());
    let (moved, borrowed) = (Noisy(&order, "moved"), Noisy(&order, "borrowed"));
    ::rayon::in_place_scope(|_| drop((moved, &borrowed, Noisy(&order, "local"))));
    order.borrow_mut().push("after");
    drop(borrowed);
    assert_eq!(*order.borrow(), ["moved", "local", "after", "borrowed"]);
}

macro_rules! with_fragments {
    ($factor:expr, $kind:ty, $range:expr) => {
        #[profiled]
        fn fragments() {
            let product: ($kind, $kind) = ::rayon::join(|| 2 * $factor, || $factor * 2);
            let nested = if product.0 > 0 { ::rayon::join(|| 1, || 1).0 * $factor * 10 } else { 0 };
            let (outer, negative): (Vec<$kind>, _) = (vec![], -($factor as i8));
            let top = $factor * 10;
            let count = ::rayon::iter::IntoParallelIterator::into_par_iter($range);
            let length = $range.len();
            assert_eq!((product, nested, top, negative, length), ((6, 6), 30, 30, -3, 4));
            drop((outer, count));
        }
    };
}

with_fragments!(1 + 2, u8, 0..4);

pub fn all() {
    let step = String::from("1");
    iterators();
    functions(move |number| number + step.len() as u8);
    methods();
    odd_places();
    drops();
    fragments();
}
