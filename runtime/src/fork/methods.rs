//! Stand-ins for the methods that fork. Each has the signature of the real one.

use super::origin::Origin;
use rayon::{BroadcastContext, Scope, ScopeFifo, ThreadPool};
use std::ops::Deref;
use std::thread::{self, Builder, JoinHandle, ScopedJoinHandle};

/// A pool, a scope or the like, with the line of the call that is about to be made on it.
pub struct Forker<T>(pub T, pub u32);

/// The types whose methods fork. The attribute carries only those with the names below.
pub trait Forks {}

/// A pool, or a pointer to one.
pub trait Pool {
    fn pool(&self) -> &ThreadPool;
}

impl Pool for ThreadPool {
    fn pool(&self) -> &ThreadPool {
        self
    }
}

macro_rules! pointers_to_pools {
    ($($pointer:ty),*) => {$(
        impl<P: Pool> Pool for $pointer {
            fn pool(&self) -> &ThreadPool {
                P::pool(Deref::deref(self))
            }
        }
    )*};
}

pointers_to_pools!(
    &P,
    &mut P,
    Box<P>,
    std::rc::Rc<P>,
    std::sync::Arc<P>,
    std::sync::LazyLock<P>,
    std::sync::MutexGuard<'_, P>
);

impl<P: Pool> Forks for P {}
impl Forks for Builder {}
impl Forks for thread::Scope<'_, '_> {}
impl<T> Forks for JoinHandle<T> {}
impl<T> Forks for ScopedJoinHandle<'_, T> {}

/// The types for which [`Forker`] has methods.
pub trait HasStandIn {}

impl<P: Pool> HasStandIn for P {}
impl HasStandIn for Builder {}
impl HasStandIn for &Scope<'_> {}
impl HasStandIn for &ScopeFifo<'_> {}
impl HasStandIn for &thread::Scope<'_, '_> {}
impl<T> HasStandIn for JoinHandle<T> {}
impl<T> HasStandIn for ScopedJoinHandle<'_, T> {}

macro_rules! scopes_of_a_pool {
    ($($name:ident($scope:ident) $(+ $send:ident)?;)*) => {$(
        pub fn $name<'s, F: FnOnce(&$scope<'s>) -> R $(+ $send)?, R $(: $send)?>(&self, body: F) -> R {
            Origin::wait_for(self.1, |origin| self.0.pool().$name(|jobs| origin.run(|| body(jobs))))
        }
    )*};
}

impl<P: Pool> Forker<P> {
    pub fn install<F: FnOnce() -> R + Send, R: Send>(&self, work: F) -> R {
        Origin::wait_for(self.1, |origin| self.0.pool().install(origin.carry(work)))
    }

    pub fn join<A, B, RA: Send, RB: Send>(&self, a: A, b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
    {
        Origin::wait_for(self.1, |origin| self.0.pool().join(origin.carry(a), origin.carry(b)))
    }

    pub fn broadcast<F: Fn(BroadcastContext<'_>) -> R + Sync, R: Send>(&self, work: F) -> Vec<R> {
        Origin::wait_for(self.1, |origin| self.0.pool().broadcast(|at| origin.run(|| work(at))))
    }

    pub fn spawn<F: FnOnce() + Send + 'static>(&self, work: F) {
        self.0.pool().spawn(Origin::spawning(self.1).carry(work));
    }

    pub fn spawn_fifo<F: FnOnce() + Send + 'static>(&self, work: F) {
        self.0.pool().spawn_fifo(Origin::spawning(self.1).carry(work));
    }

    scopes_of_a_pool! {
        scope(Scope) + Send;
        scope_fifo(ScopeFifo) + Send;
        in_place_scope(Scope);
        in_place_scope_fifo(ScopeFifo);
    }
}

impl<'s> Forker<&Scope<'s>> {
    pub fn spawn<F: FnOnce(&Scope<'s>) + Send + 's>(&self, work: F) {
        let origin = Origin::spawning(self.1);
        self.0.spawn(move |jobs| origin.run(|| work(jobs)));
    }
}

impl<'s> Forker<&ScopeFifo<'s>> {
    pub fn spawn_fifo<F: FnOnce(&ScopeFifo<'s>) + Send + 's>(&self, work: F) {
        let origin = Origin::spawning(self.1);
        self.0.spawn_fifo(move |jobs| origin.run(|| work(jobs)));
    }
}

impl<'s> Forker<&'s thread::Scope<'s, '_>> {
    pub fn spawn<F: FnOnce() -> R + Send + 's, R: Send + 's>(
        &self,
        work: F,
    ) -> ScopedJoinHandle<'s, R> {
        self.0.spawn(Origin::spawning(self.1).carry(work))
    }
}

impl Forker<Builder> {
    pub fn spawn<F: FnOnce() -> R + Send + 'static, R: Send + 'static>(
        self,
        work: F,
    ) -> std::io::Result<JoinHandle<R>> {
        self.0.spawn(Origin::spawning(self.1).carry(work))
    }

    pub fn spawn_scoped<'s, F: FnOnce() -> R + Send + 's, R: Send + 's>(
        self,
        threads: &'s thread::Scope<'s, '_>,
        work: F,
    ) -> std::io::Result<ScopedJoinHandle<'s, R>> {
        self.0.spawn_scoped(threads, Origin::spawning(self.1).carry(work))
    }
}

impl<T> Forker<JoinHandle<T>> {
    pub fn join(self) -> thread::Result<T> {
        Origin::wait_for(self.1, |_| self.0.join())
    }
}

impl<T> Forker<ScopedJoinHandle<'_, T>> {
    pub fn join(self) -> thread::Result<T> {
        Origin::wait_for(self.1, |_| self.0.join())
    }
}
