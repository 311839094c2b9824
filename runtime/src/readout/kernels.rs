//! Gives each kernel a row under the path that launched it, and each stream a track.

use super::rows::Rows;
use crate::measures::kernels::{Books, LoggedKernel, NameId, Totals};
use crate::profile::{Join, Key, Kind, Message, RowId, Site, SiteId, Span, Spread, Stats, Track};
use crate::sorting::Sorting;
use crate::tree::Node;
use rustc_hash::FxHashMap;
use std::sync::MutexGuard;

/// The kernels' sums, which stand still while this is there.
pub struct KernelRows {
    books: MutexGuard<'static, Books>,
    sites: FxHashMap<NameId, SiteId>,
}

impl KernelRows {
    pub fn new(rows: &Rows) -> Option<Self> {
        Some(KernelRows { books: rows.recorder.kernels()?.books(), sites: FxHashMap::default() })
    }

    pub fn has_left_out_of_a_phase(&self) -> bool {
        self.books.has_left_out_of_a_phase
    }

    fn totals(&self, phase: Option<usize>) -> Option<&Totals> {
        phase.map_or(Some(&self.books.run), |id| self.books.phases.get(&id))
    }

    fn row(&mut self, rows: &mut Rows, node: Option<&'static Node>, name: NameId) -> RowId {
        let site = *self.sites.entry(name).or_insert_with(|| {
            let name = self.books.names.get(name).to_owned();
            rows.site_id(Site { kind: Kind::Kernel, name, ..Site::default() })
        });
        let parent = node.and_then(|node| rows.row_of(node));
        rows.tree.row(Key { parent, site, ..Key::default() })
    }

    /// For the finished tree of `rows`, which is a phase's or the run's. A phase that has been folded
    /// has no paths.
    pub fn place(&mut self, rows: &mut Rows, phase: Option<usize>, has_paths: bool) {
        let Some(totals) = self.totals(phase) else { return };
        for (place, ns) in totals.busy_ns().filter(|_| has_paths) {
            if let Some(row) = rows.is_shown(place).then(|| rows.row_of(place)).flatten() {
                let stats = &mut rows.tree.rows[row].stats;
                *stats.device_ns.get_or_insert(0) += ns;
                stats.device_is_per_rank = Some(true);
                // A thread that launches and opens no region has had no row so far.
                if stats.wall.ranks == 0 {
                    (stats.calls, stats.wall, stats.threads) = (1, Spread::of(rows.rank, 0), 1);
                }
            }
        }
        let mut kernels: Vec<_> = totals.kernels().collect();
        kernels.order_by_key(|kernel| (kernel.name, kernel.node.index));
        for kernel in kernels {
            let row = self.row(rows, has_paths.then_some(kernel.node), kernel.name);
            let stats = Stats {
                calls: kernel.calls.into(),
                max_ns: kernel.longest_ns,
                wall: Spread::of(rows.rank, 0),
                threads: 1,
                inferred: kernel.is_guessed,
                device_ns: Some(kernel.ns),
                device_is_per_rank: Some(true),
                message_bytes: kernel.bytes,
                ..Stats::default()
            };
            rows.tree.rows[row].stats.merge(&stats, Join::InTurn);
        }
    }

    /// Spans on a track must not overlap, and a graph's kernels may. Their stream then has several.
    pub fn tracks(&mut self, rows: &mut Rows) -> Vec<Track> {
        let start_ns =
            |rows: &Rows, kernel: &LoggedKernel| rows.ns(kernel.launched_at) + kernel.delay_ns;
        let (mut kernels, mut tracks) = (self.books.log.kernels.clone(), Vec::<Track>::new());
        kernels.order_by_key(|kernel| (kernel.stream, start_ns(rows, kernel)));
        for of_stream in kernels.chunk_by(|a, b| a.stream == b.stream) {
            let first = tracks.len();
            for kernel in of_stream {
                let span = Span {
                    path: self.row(rows, Some(kernel.node), kernel.name),
                    start_ns: start_ns(rows, kernel),
                    duration_ns: kernel.ns,
                    message: kernel
                        .bytes
                        .map(|bytes| Message { bytes: Some(bytes), ..Message::default() }),
                };
                let is_over = |last: &Span| last.start_ns + last.duration_ns <= span.start_ns;
                match tracks[first..]
                    .iter_mut()
                    .find(|track| track.spans.last().is_some_and(is_over))
                {
                    Some(track) => track.spans.push(span),
                    None => tracks.push(Track {
                        thread: format!(
                            "GPU {}, stream {}",
                            kernel.stream.device, kernel.stream.stream
                        ),
                        spans: vec![span],
                        ..Track::default()
                    }),
                }
            }
        }
        if let Some(track) = tracks.first_mut() {
            (track.left_out, track.shortest_ns) =
                (self.books.log.left_out, self.books.log.shortest_ns());
        }
        tracks
    }
}
