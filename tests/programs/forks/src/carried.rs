//! Each function forks in one way, and calls `item` in its jobs 12 times.

use profiled::profiled;

#[profiled]
fn item() -> u32 {
    1
}

pub fn all() {
    let pool = std::sync::Arc::new(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    ways::iterators(&[0; 2]);
    ways::collected();
    ways::zipped_and_folded();
    ways::reduced();
    ways::flattened();
    ways::searched();
    ways::in_variables(rayon::iter::repeat_n((), 4), rayon::iter::repeat_n((), 4));
    ways::from_helpers();
    ways::in_macros();
    assert_eq!(ways::with_early_exits(), Err("stopped"));
    ways::joined();
    ways::scoped();
    ways::in_a_pool(&pool);
    ways::spawned(&pool);
    ways::on_threads();
    ways::by_hand();
}

#[profiled]
mod ways {
    use super::item;
    use rayon::prelude::*;
    use rayon::{ThreadPool, ThreadPoolBuilder, join, scope};
    use std::sync::{Arc, mpsc};
    use std::thread;

    pub fn iterators(cells: &[u8]) {
        cells.par_iter().for_each(|_| _ = item());
        (0..2).par_bridge().for_each(|_| _ = item());
        (0..2).into_par_iter().for_each_with(0, |_, _| _ = item());
        [0; 4].par_chunks_mut(2).map(|_| item()).count();
        let sum: u32 = (0..2).into_par_iter().map_init(|| 1, |one, _| *one * item()).sum();
        (0..sum).into_par_iter().rev().enumerate().try_for_each(|_| (item() > 0).then_some(()));
    }

    pub fn collected() {
        let mut all: Vec<u32> = (0..3).into_par_iter().map(|_| item()).collect();
        (0..3).into_par_iter().map(|_| item()).collect_into_vec(&mut all);
        all.par_extend((0..3).into_par_iter().map(|_| item()));
        let (left, _): (Vec<_>, Vec<_>) = all[..3].par_iter().map(|one| (item(), *one)).unzip();
        assert_eq!((all.len(), left), (6, vec![1; 3]));
    }

    pub fn zipped_and_folded() {
        let (mut left, right) = (vec![0; 6], vec![1; 6]);
        left.par_iter_mut()
            .zip(right.par_iter().map(|one| one * item()))
            .for_each(|(to, one)| *to = one);
        assert_eq!(left.into_par_iter().fold(|| 0, |sum, _| sum + item()).sum::<u32>(), 6);
    }

    pub fn reduced() {
        assert_eq!((0..13).into_par_iter().reduce_with(|a, b| a + b * item()), Some(78));
    }

    pub fn flattened() {
        (0..4)
            .into_par_iter()
            .flat_map(|_| (0..2 * item()).into_par_iter())
            .for_each(|_| _ = item());
    }

    pub fn searched() {
        assert_eq!((0..6).into_par_iter().map(|_| item()).position_any(|one| one == 0), None);
        let all_are = (0..6).into_par_iter().all(|_| item() == 1);
        assert!(all_are);
    }

    pub fn in_variables<I: ParallelIterator>(first: impl ParallelIterator, second: I) {
        let third = (0..4).into_par_iter().map(|_| item());
        first.for_each(|_| _ = item());
        second.map(|_| item()).count();
        assert_eq!(third.max(), Some(1));
    }

    #[profiled(skip)]
    fn cells() -> impl ParallelIterator<Item = u32> {
        (0..6).into_par_iter()
    }

    macro_rules! cfg_into_iter {
        ($items:expr) => {
            $items.into_par_iter()
        };
    }

    pub fn from_helpers() {
        cells().for_each(|_| _ = item());
        cfg_into_iter!(0..6).map(|_| item()).min();
    }

    pub fn in_macros() {
        assert_eq!((0..6).into_par_iter().map(|_| item()).sum::<u32>(), 6);
        assert_eq!(
            format!("{:?}", vec![join(|| item() + item() + item(), || item() + item() + item())]),
            "[(3, 3)]"
        );
    }

    pub fn with_early_exits() -> Result<(), &'static str> {
        (0..10).into_par_iter().try_for_each(|_| {
            if item() == 1 {
                return Ok(());
            }
            Err("never")
        })?;
        let parsed =
            || -> Result<u32, &'static str> { Ok("1".parse::<u32>().map_err(|_| "no")? * item()) };
        join(parsed, || Err::<(), _>("stopped").map(|()| 0).or(Ok::<_, ()>(item()))).0?;
        Err("stopped")
    }

    pub fn joined() {
        let (mut left, owned) = (vec![0], String::from("moved"));
        let (borrowed, moved) = rayon::join(|| (item(), &mut left).1, move || (item(), owned).1);
        borrowed.push(moved.len());
        ::rayon::join(item, item);
        join(|| join(item, item), || rayon::join_context(|_| item(), |_| item()));
        let boxes: (Box<dyn Send>, u32) =
            join(|| if item() > 0 { Box::new(1) as Box<dyn Send> } else { Box::new("") }, item);
        let one = boxes.1;
        join(|| one * item(), item);
    }

    pub fn scoped() {
        let mut counts = [0; 4];
        scope(|scope| {
            for count in &mut counts {
                scope.spawn(move |scope| {
                    *count = item();
                    scope.spawn(|_| _ = item());
                });
            }
        });
        rayon::scope_fifo(|jobs| jobs.spawn_fifo(|_| _ = item()));
        scope(|scope| scope.spawn(|_| _ = item()));
        rayon::in_place_scope(|jobs| {
            jobs.spawn(|_| _ = item());
            item()
        });
    }

    pub fn in_a_pool(pool: &Arc<ThreadPool>) {
        pool.install(item);
        pool.install(|| (0..2).into_par_iter().for_each(|_| _ = item()));
        pool.join(item, || item() + 1);
        pool.scope(|jobs| jobs.spawn(|_| _ = item()));
        ThreadPoolBuilder::new()
            .num_threads(2)
            .build()
            .unwrap()
            .install(|| pool.install(|| item() + item()));
        Arc::clone(pool).broadcast(|_| item());
        let owner = (Arc::clone(pool), 0);
        owner.0.install(item);
    }

    pub fn spawned(pool: &ThreadPool) {
        let (send, results) = mpsc::channel();
        for _ in 0..4 {
            let senders = [send.clone(), send.clone(), send.clone()];
            let [first, second, third] = senders;
            rayon::spawn(move || first.send(item()).unwrap());
            rayon::spawn_fifo(move || second.send(item()).unwrap());
            pool.spawn(move || third.send(item()).unwrap());
        }
        assert_eq!(results.iter().take(12).sum::<u32>(), 12);
    }

    pub fn on_threads() {
        let handle = thread::spawn(item);
        let builder = thread::Builder::new();
        let named = thread::Builder::new().name("named".into()).spawn(|| item() + item()).unwrap();
        let sum = handle.join().unwrap()
            + named.join().unwrap()
            + builder.spawn(item).unwrap().join().unwrap();
        std::thread::scope(|threads| {
            let handles: Vec<_> = (0..sum).map(|_| threads.spawn(item)).collect();
            threads.spawn(move || threads.spawn(|| item() + item() + item()).join().unwrap());
            thread::Builder::new().spawn_scoped(threads, item).unwrap();
            handles.into_iter().for_each(|handle| _ = handle.join());
        });
    }

    pub fn by_hand() {
        profiled::carry!((0..6).into_par_iter()).zip(0..6).for_each(|_| _ = item());
        profiled::carry!((0..5).into_par_iter()).for_each(|_| _ = item());
        let context = profiled::context();
        let enter = move || (context.enter(), item()).1;
        assert!(thread::spawn(enter).join().is_ok());
    }
}
