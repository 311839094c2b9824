//! Random programs, run on the recorder and on the [model](super::model).

use super::model::{Kind, Step, Sums, Thread, Trail};
use super::puppet::{Order, Puppet};
use super::rig::{Rig, leak, on_rig, site};
use crate::profile::{Profile, Tree};
use crate::region::TaskRegion;
use crate::report::Names;
use crate::site::{Scope, Site};
use crate::timing::TRIAL_CALLS;
use crate::tree::Node;
use fastrand::Rng;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default)]
struct Features {
    switches: bool,
    hot_paths: bool,
}

/// A future, with the path of its parent once it has been polled.
struct Future(&'static TaskRegion, usize, Option<Trail>);

/// What a block, a context or a poll leaves to be done at its end.
struct OpenScope {
    call: Option<usize>,
    has_switched: bool,
    future: Option<Future>,
}

struct Actor {
    puppet: Puppet,
    model: Thread,
    scopes: Vec<OpenScope>,
    by_hand: Vec<usize>,
}

/// How much of what the tests are for has been compared.
#[derive(Debug, Default)]
struct Seen {
    profiles: usize,
    with_moved_calls: usize,
    with_switches: usize,
    estimated_rows: usize,
}

struct Program {
    rig: Rig,
    features: Features,
    random: Rng,
    sites: [[&'static Site; 3]; 3],
    actors: Vec<Actor>,
    contexts: Vec<(&'static Node, Trail)>,
    idle_futures: Vec<Future>,
    is_paused: bool,
}

const NAMES: [[&str; 3]; 3] =
    [["block0", "block1", "block2"], ["hand0", "hand1", "hand2"], ["task0", "task1", "task2"]];

fn thread_name(index: usize) -> String {
    format!("puppet {index}")
}

impl Program {
    fn new(rig: Rig, features: Features, seed: u64) -> Self {
        let actor = |index| Actor {
            puppet: Puppet::new(rig, thread_name(index)),
            model: Thread::new(thread_name(index)),
            scopes: Vec::new(),
            by_hand: Vec::new(),
        };
        let sites = [
            NAMES[0].map(|name| site(name, Scope::Block, &["k"])),
            NAMES[1].map(|name| site(name, Scope::Hand, &[])),
            NAMES[2].map(|name| site(name, Scope::Poll, &[])),
        ];
        let (random, actors) = (Rng::with_seed(seed), (0..3).map(actor).collect());
        Program {
            rig,
            features,
            random,
            sites,
            actors,
            contexts: Vec::new(),
            idle_futures: Vec::new(),
            is_paused: false,
        }
    }

    fn pass(&mut self, ns: u64) {
        self.actors.iter_mut().filter(|_| !self.is_paused).for_each(|actor| actor.model.pass(ns));
    }

    /// `id` is new each time.
    fn act(&mut self, id: usize) {
        let (index, which, label) =
            (self.random.usize(..3), self.random.usize(..3), self.random.u8(..2));
        let (Actor { puppet, model, scopes, by_hand }, random) =
            (&mut self.actors[index], &mut self.random);
        let (has_room, is_counted) = (model.depth() < 7, !self.is_paused);
        // Whether a moved call has a row depends on its lane, which a path to switch to does not name.
        let may_be_place = self.features.switches
            && model.path().iter().all(|step| !matches!(step, Step::Moved(_)));
        let (block, block_name) = (self.sites[0][which], format!("{}[k={label}]", NAMES[0][which]));
        match random.u8(..100) {
            ..18 if has_room => {
                if self.features.hot_paths && is_counted && random.u8(..4) == 0 {
                    let calls = TRIAL_CALLS + random.u64(..5_000);
                    puppet.tell(Order::Repeat(block, label, calls, 50));
                    model.open(id, block_name.clone(), Kind::Block, false);
                    model.add_calls(calls);
                    self.pass(calls * 50);
                    self.actors[index].model.end(id);
                }
                let Actor { puppet, model, scopes, .. } = &mut self.actors[index];
                puppet.tell(Order::Enter(block, label));
                model.open(id, block_name, Kind::Block, is_counted);
                scopes.push(OpenScope { call: Some(id), has_switched: false, future: None });
            }
            18..30 if has_room => {
                puppet.tell(Order::Start(self.sites[1][which], id));
                model.open(id, NAMES[1][which].into(), Kind::Hand, is_counted);
                by_hand.push(id);
            }
            30..44 if !by_hand.is_empty() => {
                let id = by_hand.swap_remove(random.usize(..by_hand.len()));
                puppet.tell(Order::Stop(id));
                model.end(id);
            }
            roll @ 44..64 if !scopes.is_empty() => {
                let count = if roll < 47 { random.usize(1..=scopes.len()) } else { 1 };
                puppet.tell(Order::Leave(count));
                for scope in scopes.drain(scopes.len() - count..).rev() {
                    scope.call.inspect(|&id| model.end(id));
                    scope.has_switched.then(|| model.switch_back());
                    self.idle_futures.extend(scope.future);
                }
            }
            64..67 if may_be_place => self
                .contexts
                .push((puppet.tell(Order::Nothing), [model.path(), vec![Step::Context]].concat())),
            67..72 if !self.contexts.is_empty() => {
                let (place, path) = &self.contexts[random.usize(..self.contexts.len())];
                puppet.tell(Order::EnterContext(place));
                model.enter_context(path);
                scopes.push(OpenScope { call: None, has_switched: true, future: None });
            }
            72..74 if self.features.switches => {
                self.idle_futures.push(Future(leak(TaskRegion::new()), which, None))
            }
            74..80 if has_room && may_be_place && !self.idle_futures.is_empty() => {
                let Future(task, which, parent) =
                    self.idle_futures.swap_remove(random.usize(..self.idle_futures.len()));
                puppet.tell(Order::Poll(task, parent.is_none().then_some(self.sites[2][which])));
                let elsewhere = parent.as_ref().filter(|&parent| *parent != model.path());
                let has_switched = elsewhere.inspect(|parent| model.switch(parent)).is_some();
                let future = Some(Future(task, which, Some(model.path())));
                model.open(id, NAMES[2][which].into(), Kind::Poll, is_counted && parent.is_none());
                scopes.push(OpenScope { call: Some(id), has_switched, future });
            }
            80 => {
                let Actor { puppet, mut model, .. } = self.actors.remove(index);
                puppet.end();
                model.replace();
                let puppet = Puppet::new(self.rig, thread_name(index));
                self.actors.insert(
                    index,
                    Actor { puppet, model, scopes: Vec::new(), by_hand: Vec::new() },
                );
            }
            81..84 => {
                let was_paused = std::mem::replace(&mut self.is_paused, random.u8(..3) == 0);
                assert_eq!(self.rig.history().set_paused(self.is_paused), was_paused);
            }
            84 => {
                self.rig.history().reset();
                self.actors.iter_mut().for_each(|actor| actor.model.reset());
            }
            _ => {
                let ns = random.u64(1_000..5_000_000);
                self.rig.clocks.advance(ns);
                self.pass(ns);
            }
        }
    }

    fn compare(&self, seen: &mut Seen, seed: u64) {
        let (mut expected, mut rows) = (Sums::new(), self.rig.rows());
        self.actors.iter().for_each(|actor| actor.model.add_rows_to(&mut expected));
        rows.retain(|path, _| path.contains('/'));
        expected.retain(|path, _| path.contains('/'));
        for path in expected.keys().chain(rows.keys()) {
            let (row, (calls, own_ns)) = (
                rows.get(path).cloned().unwrap_or_default(),
                expected.get(path).copied().unwrap_or_default(),
            );
            let under = expected.iter().filter(|(other, _)| other.starts_with(&format!("{path}/")));
            let ns = own_ns + under.map(|(_, (_, ns))| ns).sum::<u64>();
            assert_eq!(row.calls, calls.into(), "seed {seed}: calls of {path}");
            // Estimates are rounded to whole nanoseconds, row by row.
            let allowed = row.error_ns.unwrap_or(if self.features.hot_paths {
                rows.len() as u128
            } else {
                0
            });
            assert!(
                row.total_ns.abs_diff(ns.into()) <= allowed,
                "seed {seed}: {path} took {ns}: {row:?}"
            );
            assert!(
                self.features.hot_paths || (row.self_ns, row.error_ns) == (own_ns.into(), None),
                "seed {seed}: {path}"
            );
        }
        seen.profiles += 1;
        seen.with_moved_calls +=
            usize::from(self.actors.iter().any(|actor| actor.model.has_moved_calls()));
        seen.with_switches += usize::from(
            self.actors.iter().flat_map(|actor| &actor.scopes).any(|scope| scope.has_switched),
        );
        seen.estimated_rows += rows.values().filter(|row| row.error_ns.is_some()).count();
    }
}

/// Steps and phases read only the nodes that have noted a change, so a change with no note shows here.
fn compare_parts_with_the_whole(profile: &Profile, features: Features, seed: u64) {
    let names = Names::new(profile);
    let figures = |tree: &Tree| -> BTreeMap<_, _> {
        let rows = tree
            .iter()
            .enumerate()
            .filter(|(_, row)| row.key.parent.is_some() && row.stats.calls > 0);
        rows.map(|(id, row)| (names.path(tree, id), (row.stats.calls, row.stats.total_ns)))
            .collect()
    };
    assert_eq!(figures(&profile.phases[0].paths), figures(&profile.paths), "seed {seed}");
    let tops = profile.paths.iter().enumerate().filter(|(_, row)| {
        row.key.parent.is_some_and(|top| profile.paths[top].key.parent.is_none())
    });
    for (id, row) in tops.filter(|_| !features.hot_paths) {
        let in_steps: u128 =
            profile.steps.buckets.iter().map(|bucket| bucket.entry(id).total_ns).sum();
        assert_eq!(
            in_steps,
            row.stats.total_ns,
            "seed {seed}: {:?}",
            names.path(&profile.paths, id)
        );
    }
}

fn run(features: Features, seeds: u64) -> Seen {
    let mut seen = Seen::default();
    for seed in 0..seeds {
        on_rig(|rig| {
            let mut program = Program::new(rig, features, seed);
            let whole = rig.history().begin_phase("whole");
            for id in 0..400 {
                program.act(id);
                match program.random.u8(..6) {
                    0 => rig.history().step(),
                    1 => {
                        let short = rig.history().begin_phase("short");
                        rig.history().end_phase(short);
                    }
                    _ => {}
                }
                if id % 20 == 19 {
                    program.compare(&mut seen, seed);
                }
            }
            rig.history().set_paused(false);
            rig.history().end_phase(whole);
            rig.history().step();
            compare_parts_with_the_whole(&rig.profile(), features, seed);
            program.actors.into_iter().for_each(|actor| actor.puppet.end());
        });
    }
    seen
}

#[test]
fn calls_in_and_out_of_order_give_exactly_the_models_figures() {
    let seen = run(Features::default(), 150);
    assert!(seen.with_moved_calls > seen.profiles / 4, "{seen:?}");
}

#[test]
fn so_do_contexts_and_futures() {
    let seen = run(Features { switches: true, hot_paths: false }, 150);
    assert!(seen.with_switches > seen.profiles / 4, "{seen:?}");
}

#[test]
fn hot_paths_give_exact_counts_and_times_within_their_error() {
    for switches in [false, true] {
        let seen = run(Features { switches, hot_paths: true }, 20);
        assert!(seen.estimated_rows > seen.profiles, "{seen:?}");
    }
}
