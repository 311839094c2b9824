//! Merging, writing and reading profiles, which are plain data.

use crate::profile::outline::{Order, Outline};
use crate::profile::*;
use crate::report::Names;
use crate::report::{self, Options};
use crate::settings::Format;
use fastrand::Rng;
use std::collections::BTreeMap;

/// One rank's profile, with some of every kind of data.
fn random_profile(random: &mut Rng, rank: u32) -> Profile {
    let mut names: Vec<usize> = (0..6).collect();
    random.shuffle(&mut names);
    let site = |name: &usize| {
        let kind = if *name == 0 { Kind::Comm } else { Kind::Region };
        Site {
            kind,
            module: format!("m{}", name % 2),
            name: format!("s{}", name / 2),
            ..Site::default()
        }
    };
    let mut tree = TreeBuilder::default();
    for _ in 0..random.usize(1..25) {
        let parent = random.usize(..=tree.rows.len()).checked_sub(1);
        let labels = random
            .bool()
            .then(|| Label { name: "level".into(), value: random.u8(..2).to_string() })
            .into_iter()
            .collect();
        let id = tree.row(Key { parent, site: random.usize(..names.len()), labels, fold: None });
        let (ns, mut maybe) =
            (random.u64(..4) * 1_000_000, || random.bool().then(|| random.u128(..1 << 70)));
        tree.rows[id].stats = Stats {
            work: Work { items: maybe(), bytes: maybe(), flops: maybe() },
            error_ns: maybe(),
            message_bytes: maybe(),
            device_ns: maybe(),
            calls: random.u128(1..100),
            total_ns: ns.into(),
            self_ns: (ns / 2).into(),
            max_ns: random.u64(..=ns),
            wall: Spread::of(rank, ns),
            threads: 1,
            self_wall_ns: Some((ns / 2).into()),
            busiest_ns: Some(ns.into()),
            forks: random.bool().then(|| {
                vec![ForkStats {
                    line: random.u32(..3),
                    calls: 1,
                    jobs: 4,
                    elapsed_ns: 5,
                    busy_ns: 9,
                }]
            }),
            ..Stats::default()
        };
    }
    let (paths, last) = (tree.rows.clone(), tree.rows.len() - 1);
    let span = Span {
        path: last,
        start_ns: 5,
        duration_ns: 7,
        message: Some(Message { bytes: Some(8), peer: None, tag: Some(-1) }),
    };
    let process = Rank {
        rank,
        wall_ns: 9_000_000,
        stops: vec![Stop {
            thread: "main".into(),
            path: last,
            open_ns: 3,
            panicked: false,
            crashed: None,
        }],
        peak: Some(Peak { bytes: 1024, path: Some(last) }),
        sent: vec![Traffic { peer: 1, messages: 2, bytes: 16 }],
        timeline: Some(Timeline {
            tracks: vec![Track { spans: vec![span], ..Track::default() }],
            ..Timeline::default()
        }),
        ..Rank::default()
    };
    let bucket = Bucket {
        steps: 1,
        wall_ns: 10,
        entries: vec![PathInBucket {
            path: last,
            calls: 1,
            total_ns: 5,
            ..PathInBucket::default()
        }],
    };
    let function = |name: &usize| Function { name: format!("f{name}"), ..Function::default() };
    let spot = |_| {
        let [caller, function, leaf] = [(); 3].map(|()| random.usize(..names.len()));
        Spot {
            path: random.usize(..=paths.len()).checked_sub(1),
            inferred: false,
            calls: vec![caller, function],
            function,
            line: random.u32(..3),
            leaf: random.bool().then_some(leaf),
            samples: 2,
            cpu_ns: random.u128(1..1_000),
        }
    };
    let (functions, spots) = (names.iter().map(function).collect(), (0..9).map(spot).collect());
    let lines = Some(Lines { functions, spots, unsampled_ns: 4, ..Lines::default() });
    Profile {
        lines: lines.clone(),
        ranks: vec![process],
        sites: names.iter().map(site).collect(),
        phases: vec![Phase {
            name: "setup".into(),
            stats: paths[0].stats.clone(),
            paths: paths.clone(),
            lines,
        }],
        steps: Steps { buckets: vec![bucket; 3] },
        message_sizes: vec![0, 1, 2],
        paths,
        run: Run::default(),
    }
}

/// The profile without what depends on the order of its sites and rows.
fn canonical(mut profile: Profile) -> impl PartialEq + std::fmt::Debug {
    let names = Names::new(&profile);
    let by_path = |tree: &Tree| -> BTreeMap<_, _> {
        (0..tree.len()).map(|id| (names.path(tree, id), tree[id].stats.clone())).collect()
    };
    let (paths, phase) = (by_path(&profile.paths), by_path(&profile.phases[0].paths));
    let by_names = |lines: &Option<Lines>, tree: &Tree| {
        let (lines, mut sums) = (lines.as_ref().unwrap(), BTreeMap::<_, Sum>::new());
        for mut spot in lines.spots.clone() {
            let functions: Vec<String> =
                spot.functions_mut().map(|id| lines.functions[*id].name.clone()).collect();
            *sums
                .entry((spot.path.map(|id| names.path(tree, id)), functions, spot.line))
                .or_default() += spot.cpu_ns;
        }
        (sums, lines.unsampled_ns)
    };
    let samples = [
        by_names(&profile.lines, &profile.paths),
        by_names(&profile.phases[0].lines, &profile.phases[0].paths),
    ];
    let order: Vec<usize> = (0..profile.paths.len())
        .map(|id| paths.keys().position(|path| *path == names.path(&profile.paths, id)).unwrap())
        .collect();
    profile.each_reference(|row| *row = order[*row]);
    profile.steps.buckets.iter_mut().for_each(Bucket::tidy);
    (paths, phase, samples, profile.ranks, profile.steps, profile.message_sizes)
}

fn merged(mut one: Profile, other: Profile, join: Join) -> Profile {
    one.merge(other, join);
    one
}

#[test]
fn hatchet_gets_the_calls_of_ranks_with_no_figures_of_their_own() {
    let random = &mut Rng::with_seed(1);
    let ranks = (0..300).map(|rank| random_profile(random, rank));
    let job = ranks.reduce(|job, rank| merged(job, rank, Join::Ranks)).unwrap();
    let mut file = Vec::new();
    report::render(&job, Format::Hatchet, &Options::default(), &mut file).unwrap();
    let file: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let calls = file["data"].as_array().unwrap().iter().map(|row| row[4].as_u64().unwrap());
    assert_eq!(Sum::from(calls.sum::<u64>()), job.paths.iter().map(|row| row.stats.calls).sum());
}

#[cfg(feature = "cli")]
#[test]
fn a_step_keeps_its_elapsed_time_in_a_merge_of_jobs_of_other_sizes() {
    let job = |size: u32| {
        let rank = |rank| {
            let mut profile = random_profile(&mut Rng::with_seed(5), rank);
            profile.run.job_size = size;
            let stats = &mut profile.paths.last_mut().unwrap().stats;
            (stats.total_ns, stats.wall) = (15, Spread::of(rank, 15));
            profile
        };
        (0..size).map(rank).reduce(|job, rank| merged(job, rank, Join::Ranks)).unwrap()
    };
    let all = Profile::in_turn([1, 2, 4].map(job).into());
    let elapsed = |bucket: &Bucket| all.elapsed_in(bucket, bucket.entries[0].path);
    assert_eq!(all.steps.buckets.iter().map(elapsed).collect::<Vec<_>>(), [5.0; 9]);
    let flat = |job: &Profile| {
        let lines = flat::flatten(&Outline::new(&job.paths, Order::Total));
        let sum = |of: fn(&flat::Line) -> f64| lines.iter().map(of).sum::<f64>() / job.rank_count();
        [sum(|line| line.self_ns), sum(|line| line.scaled_calls), job.wall_ns()]
    };
    assert_eq!(flat(&all), flat(&job(1)).map(|one| 3.0 * one));
}

#[test]
fn merging_ranks_is_associative_and_commutative() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        // Some ranks are past the limit on detail.
        let [a, b, c] =
            [0, 1, 2].map(|rank| random_profile(random, rank * (seed as u32 % 200 + 1)));
        let join = |one: &Profile, other: &Profile| merged(one.clone(), other.clone(), Join::Ranks);
        let expected = canonical(join(&join(&a, &b), &c));
        assert_eq!(canonical(join(&a, &join(&b, &c))), expected, "seed {seed}");
        assert_eq!(canonical(join(&join(&c, &a), &b)), expected, "seed {seed}");
    }
}

#[test]
fn restarts_add_each_ranks_time() {
    let job = |times: [u64; 2]| {
        let of_rank = |rank: u32| {
            let mut profile = random_profile(&mut Rng::with_seed(1), rank);
            profile.paths[0].stats.wall = Spread::of(rank, times[rank as usize]);
            profile
        };
        merged(of_rank(0), of_rank(1), Join::Ranks)
    };
    let whole = merged(job([10, 1]), job([2, 30]), Join::InTurn);
    assert_eq!(
        whole.paths[0].stats.wall,
        Spread { ranks: 2, sum_ns: 43, min_ns: 12, min_rank: 0, max_ns: 31, max_rank: 1 }
    );
    assert_eq!(
        (whole.ranks.len(), whole.ranks[1].wall_ns, whole.steps.count()),
        (2, 18_000_000, 6)
    );
}

#[cfg(feature = "mpi")]
#[test]
fn every_rank_reaches_the_root_once() {
    fn gathered(rank: u32, size: u32) -> Vec<u32> {
        let children = gather::plan(rank, size).filter_map(|step| match step {
            gather::Step::Receive(child) => Some(child),
            gather::Step::Send(_) => None,
        });
        let checked = children.inspect(|&child| {
            assert_eq!(gather::plan(child, size).last(), Some(gather::Step::Send(rank)))
        });
        [rank].into_iter().chain(checked.flat_map(|child| gathered(child, size))).collect()
    }
    for size in [1, 2, 3, 7, 64, 1000] {
        assert_eq!(gathered(0, size), Vec::from_iter(0..size));
    }
}

fn read(text: &str) -> Result<Profile, String> {
    serde_json::from_str(text).map_err(|error| error.to_string()).and_then(check::check)
}

fn written(profile: &Profile) -> String {
    let mut json = Vec::new();
    report::render(profile, Format::Json, &Options::default(), &mut json).unwrap();
    String::from_utf8(json).unwrap()
}

#[cfg(feature = "mpi")]
#[test]
fn a_profile_survives_the_way_to_the_root() {
    let [mut root, child] =
        [0, 1].map(|rank| random_profile(&mut Rng::with_seed(rank.into()), rank));
    let expected = merged(root.clone(), child.clone(), Join::Ranks);
    gather::absorb(&mut root, &gather::encode(&child), 1);
    assert_eq!(root, expected);
}

#[test]
fn a_profile_survives_writing_and_reading() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let profile = merged(random_profile(random, 0), random_profile(random, 1), Join::Ranks);
        assert_eq!(read(&written(&profile)), Ok(profile));
    }
}

#[test]
fn no_damage_to_a_file_makes_the_reader_or_a_report_panic() {
    use crate::settings::{Choice, View};
    let extremes = [0, 1, 7, u32::MAX.into(), u64::MAX.into(), u128::MAX]
        .map(|number: u128| number.to_string());
    let options = Options {
        views: View::WORDS.iter().map(|&(_, view)| view).collect(),
        ..Options::default()
    };
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        let original = merged(random_profile(random, 0), random_profile(random, 1), Join::Ranks);
        let mut text = written(&original);
        for _ in 0..random.usize(1..6) {
            let at = random.usize(..text.len());
            let number = text[at..]
                .find(|letter: char| letter.is_ascii_digit())
                .map_or(at, |found| at + found);
            let digits = text[number..].bytes().take_while(u8::is_ascii_digit).count();
            match random.u8(..20) {
                0 => text.truncate(at + 1),
                1 => text.replace_range(at..=at, &random.char(' '..='~').to_string()),
                _ => text.replace_range(number..number + digits, random.choice(&extremes).unwrap()),
            }
        }
        let Ok(damaged) = read(&text) else {
            refused += 1;
            continue;
        };
        accepted += 1;
        let joins =
            [Join::Ranks, Join::InTurn].map(|join| merged(damaged.clone(), damaged.clone(), join));
        for profile in joins.iter().chain([&damaged]) {
            Format::WORDS.iter().for_each(|&(_, format)| {
                _ = report::render(profile, format, &options, &mut std::io::sink())
            });
        }
        let gate = report::diff::Options {
            top: 5,
            limit: Some(0.1),
            markdown: seed % 2 == 0,
            colour: false,
        };
        report::diff::render(&diff::Diff::new([vec![original], vec![damaged]]), &gate);
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}

/// Parent, site, level, elapsed time, self time and items.
type Sketch = (Option<RowId>, SiteId, Option<u8>, u64, Sum, Option<Sum>);

fn tree(rows: &[Sketch]) -> Tree {
    let row = |&(parent, site, level, ns, self_ns, items): &Sketch| PathRow {
        key: Key {
            parent,
            site,
            labels: level
                .map(|level| Label { name: "level".into(), value: level.to_string() })
                .into_iter()
                .collect(),
            fold: None,
        },
        stats: Stats {
            calls: 1,
            total_ns: ns.into(),
            self_ns,
            wall: Spread::of(0, ns),
            work: Work { items, ..Work::default() },
            ..Stats::default()
        },
    };
    rows.iter().map(row).collect()
}

#[test]
fn levels_leave_out_nested_levels_and_count_work_once() {
    let rows = tree(&[
        (None, 0, Some(0), 100, 10, Some(50)),
        (Some(0), 1, None, 20, 20, Some(50)),
        (Some(0), 0, Some(1), 70, 30, Some(400)),
        (Some(2), 1, None, 40, 40, Some(400)),
        (None, 2, Some(1), 5, 5, None),
    ]);
    let outline = Outline::new(&rows, Order::Total);
    let figures = |group: &labels::Group| {
        (group.value.to_owned(), group.wall_ns, group.thread_ns, group.work[0].1.items)
    };
    let groups: Vec<_> = labels::groups(&outline).iter().map(figures).collect();
    assert_eq!(groups, [("0".into(), 30.0, 30.0, Some(50)), ("1".into(), 75.0, 75.0, Some(400))]);
    assert_eq!(outline.working_ns()[..3], [30.0, 20.0, 70.0]);
    let recursive = flat::flatten(&outline).into_iter().find(|line| line.site == 0).unwrap();
    assert_eq!((recursive.calls, recursive.self_ns, recursive.inclusive_ns), (2.0, 40.0, 100.0));
}

#[test]
fn rows_that_ran_side_by_side_on_different_ranks_do_not_add_their_time() {
    let mut rows = tree(&[0, 1, 2, 3].map(|patch| (None, 0, Some(patch), 100, 100, Some(50))));
    for (rank, row) in (0..).zip(&mut rows) {
        (row.stats.wall, row.stats.cost_ns) = (Spread::of(rank, 100), 1);
    }
    let outline = Outline::new(&rows, Order::Total);
    assert!(
        labels::groups(&outline).iter().all(|group| group.wall_ns / group.ranks.count() == 100.0)
    );
    let line = &flat::flatten(&outline)[0];
    assert_eq!((line.work.items, line.working_ns, line.cost_ns), (Some(200), 100.0, 4.0));
}

#[test]
fn the_gate_trips_on_real_slow_downs_only() {
    const MS: u64 = 1_000_000;
    // A run of 1 s, with a child of the given time and error. The parent makes up the rest.
    let run = |child_ms: u64, error_ms: u64| {
        let mut paths = tree(&[
            (None, 0, None, 1000 * MS, ((1000 - child_ms) * MS).into(), None),
            (Some(0), 1, None, child_ms * MS, (child_ms * MS).into(), None),
        ]);
        paths[1].stats.error_ns = Some((error_ms * MS).into());
        let sites =
            ["outer", "inner"].map(|name| Site { name: name.into(), ..Site::default() }).into();
        Profile {
            sites,
            paths,
            ranks: vec![Rank { wall_ns: 1000 * MS, ..Rank::default() }],
            ..Profile::default()
        }
    };
    let fails = |old: &[u64], new: &[u64], error_ms| {
        diff::Diff::new([old, new].map(|side| side.iter().map(|&ms| run(ms, error_ms)).collect()))
            .fails(0.1)
    };
    assert!(fails(&[200], &[250], 0));
    assert!(fails(&[199, 200, 201], &[249, 250, 251], 0));
    assert!(!fails(&[200], &[215], 0), "under the limit");
    assert!(!fails(&[1], &[8], 0), "tiny");
    assert!(!fails(&[200], &[250], 30), "within the estimate's error");
    assert!(!fails(&[150, 200, 250], &[200, 250, 300], 0), "within noise");
    assert!(!fails(&[600], &[100], 0), "time moved to the parent");
}
