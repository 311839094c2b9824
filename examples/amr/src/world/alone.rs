/// A job of one rank.
pub struct World(());

impl World {
    pub fn start() -> Self {
        World(())
    }

    pub fn rank(&self) -> usize {
        0
    }

    pub fn size(&self) -> usize {
        1
    }

    pub(crate) fn max(&self, own: f64) -> f64 {
        own
    }

    pub(crate) fn gather(&self, own: &[u64]) -> Vec<u64> {
        own.to_vec()
    }

    pub(crate) fn exchange(&self, _outgoing: &[Vec<f64>], _incoming: &mut [Vec<f64>]) {}
}
