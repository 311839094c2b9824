//! A parallel iterator whose jobs are timed. Rayon makes one folder for each job, so an item costs
//! nothing, and a loop is still vectorised.

use super::origin::{Job, Origin};
use rayon::iter::plumbing::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer,
};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct Carried<I> {
    iterator: I,
    line: u32,
}

#[inline(always)]
pub fn carry<I: ParallelIterator>(iterator: I, line: u32) -> Carried<I> {
    Carried { iterator, line }
}

impl<I: ParallelIterator> ParallelIterator for Carried<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        Origin::wait_for(self.line, |origin| self.iterator.drive_unindexed(Sent(origin, consumer)))
    }

    fn opt_len(&self) -> Option<usize> {
        self.iterator.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for Carried<I> {
    fn len(&self) -> usize {
        self.iterator.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        Origin::wait_for(self.line, |origin| self.iterator.drive(Sent(origin, consumer)))
    }

    fn with_producer<C: ProducerCallback<I::Item>>(self, callback: C) -> C::Output {
        Origin::wait_for(self.line, |origin| self.iterator.with_producer(Sent(origin, callback)))
    }
}

/// A consumer, a producer or the like, on its way from a fork to a job.
struct Sent<T>(Origin, T);

/// A folder or an iterator that is running. The job ends after it is dropped.
struct InJob<T>(T, Job);

impl<T, C: Consumer<T>> Consumer<T> for Sent<C> {
    type Folder = InJob<C::Folder>;
    type Reducer = Sent<C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right, reducer) = self.1.split_at(index);
        (Sent(self.0, left), Sent(self.0, right), Sent(self.0, reducer))
    }

    #[inline]
    fn into_folder(self) -> Self::Folder {
        let job = self.0.job();
        InJob(self.1.into_folder(), job)
    }

    fn full(&self) -> bool {
        self.1.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Sent<C> {
    fn split_off_left(&self) -> Self {
        Sent(self.0, self.1.split_off_left())
    }

    fn to_reducer(&self) -> Self::Reducer {
        Sent(self.0, self.1.to_reducer())
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Sent<R> {
    fn reduce(self, left: T, right: T) -> T {
        // Joining two results may run the user's code, unless there is nothing to join.
        let _job = (size_of::<(T, R)>() > 0).then(|| self.0.job());
        self.1.reduce(left, right)
    }
}

impl<T, F: Folder<T>> Folder<T> for InJob<F> {
    type Result = F::Result;

    #[inline]
    fn consume(self, item: T) -> Self {
        InJob(self.0.consume(item), self.1)
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        InJob(self.0.consume_iter(items), self.1)
    }

    #[inline]
    fn complete(self) -> F::Result {
        self.0.complete()
    }

    #[inline]
    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Sent<C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Output {
        self.1.callback(Sent(self.0, producer))
    }
}

impl<P: Producer> Producer for Sent<P> {
    type Item = P::Item;
    type IntoIter = InJob<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        // Another adaptor may hold several of these, and drop them in any order.
        let job = self.0.enter();
        InJob(self.1.into_iter(), job)
    }

    fn min_len(&self) -> usize {
        self.1.min_len()
    }

    fn max_len(&self) -> usize {
        self.1.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.1.split_at(index);
        (Sent(self.0, left), Sent(self.0, right))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        self.0.run(|| self.1.fold_with(folder))
    }
}

impl<I: Iterator> Iterator for InJob<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for InJob<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for InJob<I> {}
