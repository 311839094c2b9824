//! The ranks of the job, and moving data between them.

use crate::euler::State;
use rayon::prelude::*;

#[cfg_attr(feature = "mpi", path = "world/mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "world/alone.rs")]
mod transport;

pub use transport::World;

/// Where a piece of data goes, and how many states it has.
pub struct Route {
    pub from: usize,
    pub to: usize,
    pub length: usize,
}

impl World {
    /// Makes each job's data on the rank that it comes from, and returns it on the rank that it
    /// goes to; elsewhere it is empty. All ranks pass the same jobs. Each pair of ranks exchanges
    /// one message.
    pub(crate) fn transfer<J: Sync>(
        &self,
        jobs: &[J],
        route: impl Fn(&J) -> Route + Sync,
        make: impl Fn(&J) -> Vec<State> + Sync,
    ) -> Vec<Vec<State>> {
        let rank = self.rank();
        let made = jobs.par_iter().with_min_len(64).map(|job| {
            let route = route(job);
            (if route.from == rank { make(job) } else { Vec::new() }, route)
        });
        let (mut data, routes): (Vec<Vec<State>>, Vec<Route>) = made.unzip();

        let (mut outgoing, mut incoming) =
            (vec![Vec::new(); self.size()], vec![Vec::new(); self.size()]);
        for (route, data) in
            routes.iter().zip(&mut data).filter(|(route, _)| route.from != route.to)
        {
            outgoing[route.to].extend(data.drain(..).flat_map(|state| state.0));
            if route.to == rank {
                incoming[route.from].extend(std::iter::repeat_n(0.0, 4 * route.length));
            }
        }
        self.exchange(&outgoing, &mut incoming);
        let mut received: Vec<_> =
            incoming.iter().map(|values| values.as_chunks().0.iter()).collect();
        for (route, data) in
            routes.iter().zip(&mut data).filter(|(route, _)| route.to == rank && route.from != rank)
        {
            data.extend(received[route.from].by_ref().take(route.length).copied().map(State));
        }
        data
    }
}
