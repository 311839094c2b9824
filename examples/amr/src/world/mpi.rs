use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::environment::Universe;
use mpi::traits::*;

/// The ranks of an MPI job.
pub struct World(Universe);

impl World {
    pub fn start() -> Self {
        World(mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once").0)
    }

    pub fn rank(&self) -> usize {
        self.0.world().rank() as usize
    }

    pub fn size(&self) -> usize {
        self.0.world().size() as usize
    }

    pub(crate) fn max(&self, own: f64) -> f64 {
        let mut max = own;
        self.0.world().all_reduce_into(&own, &mut max, SystemOperation::max());
        max
    }

    /// Every rank's values, in order of rank.
    pub(crate) fn gather(&self, own: &[u64]) -> Vec<u64> {
        let mut counts = vec![0_i32; self.size()];
        self.0.world().all_gather_into(&(own.len() as i32), &mut counts[..]);
        let starts: Vec<i32> = counts
            .iter()
            .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
            .collect();
        let mut all = vec![0; counts.iter().sum::<i32>() as usize];
        self.0
            .world()
            .all_gather_varcount_into(own, &mut PartitionMut::new(&mut all[..], counts, starts));
        all
    }

    /// Sends and fills one buffer for each rank; empty ones need no message.
    pub(crate) fn exchange(&self, outgoing: &[Vec<f64>], incoming: &mut [Vec<f64>]) {
        let world = self.0.world();
        mpi::request::multiple_scope(2 * self.size(), |scope, requests| {
            for (peer, buffer) in (0..).zip(incoming).filter(|(_, buffer)| !buffer.is_empty()) {
                requests.add(
                    world.process_at_rank(peer).immediate_receive_into(scope, &mut buffer[..]),
                );
            }
            for (peer, buffer) in (0..).zip(outgoing).filter(|(_, buffer)| !buffer.is_empty()) {
                requests.add(world.process_at_rank(peer).immediate_send(scope, &buffer[..]));
            }
            requests.wait_all(&mut Vec::new());
        });
    }
}
