//! Joins jobs that ran one after another.

use super::spread::Join;
use super::whole::Profile;

impl Profile {
    pub fn in_turn(mut jobs: Vec<Profile>) -> Profile {
        let size = jobs.iter().map(|job| job.run.job_size).max().unwrap_or(0);
        let is_resized = jobs.iter().any(|job| job.run.job_size != size);
        let length_ns =
            (jobs.len() > 1).then(|| jobs.iter().map(Profile::wall_ns).sum::<f64>() as u64);
        if jobs.len() > 1 {
            jobs.iter_mut().for_each(Profile::fix_elapsed_in_steps);
        }
        let mut merged = Profile::default();
        for mut job in jobs {
            if is_resized {
                job.as_if_on(size);
            }
            merged.merge(job, if is_resized { Join::Resized } else { Join::InTurn });
        }
        if is_resized {
            merged.run.incomparable = Some("the runs had different numbers of ranks".into());
        }
        merged.run.length_ns = length_ns.or(merged.run.length_ns);
        merged
    }

    /// Thread time is turned into elapsed time by a ratio that holds for this job alone.
    fn fix_elapsed_in_steps(&mut self) {
        let mut buckets = std::mem::take(&mut self.steps.buckets);
        for bucket in &mut buckets {
            for at in 0..bucket.entries.len() {
                let elapsed_ns = self.elapsed_in(bucket, bucket.entries[at].path);
                bucket.entries[at].elapsed_ns = Some(elapsed_ns.round() as u64);
            }
        }
        self.steps.buckets = buckets;
    }

    /// What all of the job's ranks ran counts as run by all of `size`.
    fn as_if_on(&mut self, size: u32) {
        let all = self.ranks.len() as u32;
        let phases = self.phases.iter_mut().flat_map(|phase| {
            phase.paths.iter_mut().map(|row| &mut row.stats).chain([&mut phase.stats])
        });
        for stats in self.paths.iter_mut().map(|row| &mut row.stats).chain(phases) {
            stats.as_if_on(if stats.wall.ranks == all { size } else { stats.wall.ranks });
        }
    }
}
