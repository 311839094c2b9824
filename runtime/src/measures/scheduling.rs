//! For how long a lane's threads have run, and for how long they have waited for a processor.

use crate::os::usage;
use crate::shared::Counter;

#[derive(Default)]
pub struct Scheduling {
    /// The system's id of the thread that has the lane, or 0.
    task: Counter,
    /// Of the threads that have ended, less what the main thread had before. They wrap.
    earlier_ns: [Counter; 2],
}

impl Scheduling {
    fn add(&self, times: [u64; 2]) {
        self.earlier_ns.iter().zip(times).for_each(|(sum, ns)| sum.set(sum.get().wrapping_add(ns)));
    }

    pub fn begin_thread(&self) {
        self.task.set(usage::own_task());
        // The main thread's figures go back to the shell or the cargo that became this program.
        if self.task.get() == u64::from(std::process::id()) {
            usage::ran_and_waited_ns(self.task.get())
                .inspect(|times| self.add(times.map(u64::wrapping_neg)));
        }
    }

    /// In a forked child, whose one thread has its parent's lane.
    pub fn begin_process(&self) {
        self.earlier_ns.iter().for_each(|sum| sum.set(0));
        if self.task.get() != 0 {
            self.begin_thread();
        }
    }

    pub fn end_thread(&self) {
        let task = self.task.get();
        // Asking for the wait takes a file, which a short thread that was never put off can spare.
        let times = match usage::preemptions() {
            0 => Some([usage::thread_ns(), 0]),
            _ => usage::ran_and_waited_ns(task),
        };
        self.task.set(0);
        times.filter(|_| task != 0).inspect(|&times| self.add(times));
    }

    /// `None` where the system does not tell.
    pub fn ran_and_waited_ns(&self) -> Option<[u64; 2]> {
        let task = self.task.get();
        let now = usage::ran_and_waited_ns(task).filter(|_| self.task.get() == task);
        let now = now.or((self.task.get() == 0).then_some([0; 2]))?;
        Some(
            [0, 1].map(|at| (self.earlier_ns[at].get().wrapping_add(now[at]) as i64).max(0) as u64),
        )
    }
}
