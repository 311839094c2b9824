//! What a rank does after `MPI_Finalize`. It can no longer reach the others, so that is a profile of
//! its own, which the command joins to the job's.

use crate::profile::{Profile, Rank};

/// The phase that measures it.
pub const PHASE: &str = "after MPI_Finalize";
/// Under this part of the run, or this long, it is not worth a report from each rank on stderr.
const NOTICEABLE: f64 = 0.01;
const NOTICEABLE_NS: f64 = 2e8;

pub struct Sequel {
    /// The length of the rank's part in the job's profile.
    earlier_ns: u64,
    earlier_phases: Vec<String>,
}

impl Sequel {
    /// `None` with recording off.
    pub fn after(own: &Profile) -> Option<Sequel> {
        Some(Sequel {
            earlier_ns: own.ranks.first()?.wall_ns,
            earlier_phases: own.phases.iter().map(|phase| phase.name.clone()).collect(),
        })
    }

    /// Takes it out of the profile of the whole process. `None` if the regions that were open have
    /// merely ended.
    pub fn cut(&self, whole: Profile) -> Option<Profile> {
        let Profile { mut run, mut ranks, sites, mut phases, .. } = whole;
        let own = phases.remove(phases.iter().position(|phase| phase.name == PHASE)?);
        own.paths
            .iter()
            .find(|row| row.stats.calls > 0 || self.is_noticeable(row.stats.wall.max_ns as f64))?;
        phases.retain(|phase| !self.earlier_phases.contains(&phase.name));
        let Rank { rank, host, started_ns, threads, ending, clock, tick_ns, .. } = ranks.pop()?;
        run.warnings = vec![format!("this has only what ran {PHASE}")];
        let rank = Rank {
            rank,
            host,
            // This ties it to its job, whose files a later one may replace.
            started_ns: started_ns + self.earlier_ns,
            wall_ns: own.stats.wall.max_ns,
            outside_mpi_ns: Some(own.stats.wall.max_ns),
            threads,
            ending,
            clock,
            tick_ns,
            ..Rank::default()
        };
        Some(Profile {
            run,
            ranks: vec![rank],
            sites,
            paths: own.paths,
            lines: own.lines,
            phases,
            ..Profile::default()
        })
    }

    pub fn is_noticeable(&self, ns: f64) -> bool {
        ns > NOTICEABLE_NS.max(NOTICEABLE * self.earlier_ns as f64)
    }
}
