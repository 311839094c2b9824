//! What a thread's calls and times should be, worked out on plain lists of names.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Name(String),
    /// A call that has moved here, since a region around it was stopped.
    Moved(String),
    /// The thread has switched to this path, with this many earlier switches that suspended a call.
    Switched(Trail, usize),
    /// A context was taken here.
    Context,
    /// And has been entered.
    Job,
}

/// How a thread got to where it is.
pub type Trail = Vec<Step>;

fn then(trail: &[Step], step: Step) -> Trail {
    [trail, &[step]].concat()
}

/// The path at which a trail ends.
fn path(trail: &[Step]) -> Trail {
    trail.iter().fold(Vec::new(), |path, step| match step {
        Step::Switched(other, _) => other.clone(),
        Step::Job => path,
        _ => then(&path, step.clone()),
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Block,
    Hand,
    Poll,
    Job,
}

#[derive(Clone)]
struct OpenCall {
    id: usize,
    name: String,
    kind: Kind,
    trail: Trail,
    began_in: Trail,
    is_counted: bool,
}

struct Switch {
    /// How many calls kept running.
    kept: usize,
    suspended: Vec<OpenCall>,
    left: Trail,
    to_end: Vec<usize>,
}

/// Calls, and nanoseconds of self time.
pub type Sums<Key> = BTreeMap<Key, (u64, u64)>;

#[derive(Default)]
pub struct Thread {
    at: Trail,
    running: Vec<OpenCall>,
    switches: Vec<Switch>,
    sums: Sums<Trail>,
    /// Where the latest call began that moved to each trail.
    moved_from: BTreeMap<Trail, Trail>,
    /// Those at which a moved call was ended by its guard, or moved on.
    confirmed: BTreeSet<Trail>,
}

impl Thread {
    pub fn new(name: String) -> Self {
        Thread { at: vec![Step::Name(name)], ..Thread::default() }
    }

    pub fn path(&self) -> Trail {
        path(&self.at)
    }

    pub fn depth(&self) -> usize {
        self.open_calls().count()
    }

    fn open_calls(&self) -> impl Iterator<Item = &OpenCall> {
        self.running.iter().chain(self.switches.iter().flat_map(|switch| &switch.suspended))
    }

    pub fn has_moved_calls(&self) -> bool {
        self.open_calls().any(|call| call.trail != call.began_in)
    }

    pub fn add_calls(&mut self, calls: u64) {
        self.sums.entry(self.at.clone()).or_default().0 += calls;
    }

    pub fn open(&mut self, id: usize, name: String, kind: Kind, is_counted: bool) {
        self.at.push(Step::Name(name.clone()));
        self.add_calls(is_counted.into());
        self.running.push(OpenCall {
            id,
            name,
            kind,
            trail: self.at.clone(),
            began_in: self.at.clone(),
            is_counted,
        });
    }

    pub fn pass(&mut self, ns: u64) {
        self.running
            .last()
            .inspect(|call| self.sums.entry(call.trail.clone()).or_default().1 += ns);
    }

    pub fn end(&mut self, id: usize) {
        let floor = self.switches.last().map_or(0, |switch| switch.kept);
        let Some(at) =
            self.running.iter().rposition(|call| call.id == id).filter(|&at| at >= floor)
        else {
            return self.switches.last_mut().into_iter().for_each(|switch| switch.to_end.push(id));
        };
        let (inner, ending) = (self.running.split_off(at + 1), self.running.pop().unwrap());
        self.at = ending.trail[..ending.trail.len() - 1].to_vec();
        self.confirmed.insert(ending.trail);
        for call in
            inner.into_iter().filter(|call| ending.kind == Kind::Hand && call.kind != Kind::Poll)
        {
            self.at.push(Step::Moved(call.name.clone()));
            self.sums.entry(call.trail.clone()).or_default().0 -= u64::from(call.is_counted);
            self.add_calls(call.is_counted.into());
            self.confirmed.insert(call.trail.clone());
            self.moved_from.insert(self.at.clone(), call.began_in.clone());
            self.running.push(OpenCall { trail: self.at.clone(), ..call });
        }
    }

    /// The calls that are not on the way to `place` are suspended.
    pub fn switch(&mut self, place: &Trail) {
        let kept = self
            .running
            .iter()
            .rposition(|call| {
                place.starts_with(&path(&call.trail))
                    && !(call.kind == Kind::Job && path(&call.trail) == *place)
            })
            .map_or(0, |at| at + 1);
        let (suspended, left) = (self.running.split_off(kept), self.at.clone());
        self.switches.push(Switch { kept, suspended, left, to_end: Vec::new() });
        let layer = self.switches.iter().filter(|switch| !switch.suspended.is_empty()).count();
        self.at = then(
            self.running.last().map_or(&[], |call| &call.trail),
            Step::Switched(place.clone(), layer),
        );
    }

    pub fn enter_context(&mut self, place: &Trail) {
        self.switch(place);
        self.at.push(Step::Job);
        let (trail, began_in) = (self.at.clone(), self.at.clone());
        self.running.push(OpenCall {
            id: usize::MAX,
            name: String::new(),
            kind: Kind::Job,
            trail,
            began_in,
            is_counted: false,
        });
    }

    pub fn switch_back(&mut self) {
        let switch = self.switches.pop().unwrap();
        self.running.truncate(switch.kept);
        self.running.extend(switch.suspended);
        self.at = switch.left;
        switch.to_end.into_iter().for_each(|id| self.end(id));
    }

    /// The thread ends, and another of its name goes on in its lane.
    pub fn replace(&mut self) {
        self.at = self.switches.first().map_or(&self.at, |first| &first.left)[..1].to_vec();
        (self.running, self.switches) = Default::default();
    }

    pub fn reset(&mut self) {
        self.sums = self
            .open_calls()
            .filter(|call| call.kind != Kind::Job)
            .map(|call| (call.trail.clone(), (1, 0)))
            .collect();
    }

    /// A moved call has a row if it is confirmed, or is the one of its site that is open and is not.
    fn has_row(&self, trail: &[Step]) -> bool {
        let Some(Step::Moved(name)) = trail.last() else { return true };
        let site = |name: &str| name.split('[').next().map(str::to_owned);
        let is_in_doubt = |call: &&OpenCall| {
            call.trail != call.began_in
                && !self.confirmed.contains(&call.trail)
                && site(&call.name) == site(name)
        };
        self.confirmed.contains(trail)
            || self.open_calls().filter(is_in_doubt).map(|call| &call.trail).eq([trail])
    }

    fn row(&self, trail: &[Step]) -> String {
        let with_rows = (0..trail.len()).filter(|&at| self.has_row(&trail[..=at]));
        let names = path(&with_rows.map(|at| trail[at].clone()).collect::<Trail>());
        let name = |step: &Step| match step {
            Step::Name(name) | Step::Moved(name) => Some(name.clone()),
            _ => None,
        };
        names.iter().filter_map(name).collect::<Vec<_>>().join("/")
    }

    pub fn add_rows_to(&self, rows: &mut Sums<String>) {
        for (trail, &(calls, ns)) in &self.sums {
            let counted_in = if self.has_row(trail) { trail } else { &self.moved_from[trail] };
            rows.entry(self.row(counted_in)).or_default().0 += calls;
            // The time of a forgotten call is that of the call around it.
            let is_timed = |&end: &usize| {
                self.has_row(&trail[..end]) && !matches!(trail[end - 1], Step::Switched(..))
            };
            let end = (1..=trail.len()).rev().find(is_timed).unwrap_or(0);
            rows.entry(self.row(&trail[..end])).or_default().1 += ns;
        }
    }
}
