//! The sampler of a process, its signal handler, and its thread, which finds the program's.

use super::machine::Registers;
use super::memory::{Memory, StackMemory};
use super::modules::{Files, Module};
use super::program_time::ProgramTime;
use super::rate::Rate;
use super::signal::Earlier;
use super::sources::{self, CpuClock};
use super::table::{Sample, Table};
use super::threads::{Source, Threads};
use super::unwind::{Process, Unwinder};
use super::workspaces::Workspaces;
use crate::os::bell::Bell;
use crate::os::signal::keeping_errno;
use crate::os::{pages, stderr, tasks, thread};
use crate::samples::taken::{Place, Taken};
use crate::settings::Samples;
use crate::shared::Link;
use libc::{c_int, c_void, siginfo_t};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// The thread looks for new threads this often at first, and then less and less.
const FIRST_ROUND: Duration = Duration::from_millis(2);
const LONGEST_ROUND: Duration = Duration::from_millis(20);
/// With very many threads it rests longer, so many times as long as a look takes.
const REST_PER_WORK: u32 = 200;

/// A handler and a new thread have no other way to it.
static RUNNING: Link<Sampler> = Link::new();

/// They are in pages of their own, which take no memory until they are touched.
struct Tables {
    threads: Threads,
    files: Files,
    workspaces: Workspaces,
    table: Table,
}

struct Started {
    tables: &'static Tables,
    lasting: [Module; 2],
    rate: Rate,
    locate: fn() -> Place,
}

pub struct Sampler {
    started: OnceLock<Started>,
    earlier: Earlier,
    /// The process that it is on in. A forked child has to start it again.
    process: AtomicU32,
    phases: AtomicU32,
    time: ProgramTime,
    lacks_events: AtomicBool,
    must_end: AtomicBool,
    bell: Bell,
}

impl Sampler {
    pub const IS_THERE: bool = true;

    pub const fn new() -> Self {
        Sampler {
            started: OnceLock::new(),
            earlier: Earlier::new(),
            process: AtomicU32::new(0),
            phases: AtomicU32::new(0),
            time: ProgramTime::new(),
            lacks_events: AtomicBool::new(false),
            must_end: AtomicBool::new(false),
            bell: Bell::new(),
        }
    }

    /// The process must have made a thread before. `locate` is called in the handler.
    pub fn start(&'static self, samples: Samples, locate: fn() -> Place) {
        if let Err(cause) = self.try_to_start(samples, locate) {
            stderr::warn(&format!("no samples are taken, since {cause}"));
        }
    }

    fn try_to_start(
        &'static self,
        samples: Samples,
        locate: fn() -> Place,
    ) -> Result<(), &'static str> {
        if self.started.get().is_none() {
            let start =
                pages::has_room(4 * size_of::<Tables>()).then(|| pages::map(size_of::<Tables>()));
            // SAFETY: the pages are never unmapped, and zeros are valid for each of the tables.
            let tables: &Tables =
                unsafe { start.flatten().ok_or("memory is short")?.cast().as_ref() };
            let lasting =
                tables.files.add_lasting().ok_or("the program's headers cannot be read")?;
            _ = self.started.set(Started { tables, lasting, rate: Rate::new(samples), locate });
        }
        RUNNING.set(self);
        self.earlier
            .replace(on_signal)
            .then_some(())
            .ok_or("the C library has no signal to share")?;
        self.started.get().inspect(|started| started.tables.threads.forget_all());
        self.time.watcher.store(0, SeqCst);
        self.process.store(std::process::id(), SeqCst);
        self.thread_begins();
        // Without the thread, those that open regions are still sampled.
        _ = thread::spawn(|| _ = RUNNING.get().inspect(|sampler| sampler.watch()));
        Ok(())
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.started.get().is_some()
    }

    fn running(&self) -> Option<&Started> {
        self.started.get().filter(|_| self.process.load(Relaxed) == std::process::id())
    }

    /// A short thread would end before the sampler's had found it.
    pub fn thread_begins(&self) {
        self.running().and_then(|on| on.tables.threads.add(tasks::own_id(), on.rate.period_ns()));
    }

    pub fn thread_ends(&self) {
        if let Some(on) = self.running().filter(|_| !self.time.is_paused()) {
            on.tables.threads.leave(tasks::own_id());
        }
    }

    pub fn leave_out_this_thread(&self) {
        self.time.helper.store(tasks::own_id(), SeqCst);
    }

    /// Callers take turns. It may come before the start.
    pub fn set_paused(&self, paused: bool) {
        self.time.set_paused(paused);
    }

    /// Later samples carry this number.
    pub fn set_phases(&self, phases: u32) {
        self.phases.store(phases, Relaxed);
    }

    /// The process calls it as it is loaded too, so the time before the start counts as unsampled.
    pub fn reset(&self) {
        self.time.reset();
        if let Some(Started { tables, .. }) = self.started.get() {
            tables.table.clear_sums();
            tables.threads.forget_left_over();
            tables.threads.slots().for_each(|thread| thread.cost_ns.store(0, Relaxed));
        }
    }

    /// For when the program's threads have all ended. The last thread runs the exit handlers, and
    /// the sampler's has none of the program's files.
    pub fn end_own_thread(&self) {
        self.must_end.store(true, SeqCst);
        self.bell.ring();
        let task = self.time.watcher.load(SeqCst);
        while self.running().is_some() && task != 0 && CpuClock::Precise.read(task).is_some() {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    pub(super) fn files(&self) -> Option<&'static Files> {
        self.started.get().map(|started| &started.tables.files)
    }

    pub fn read(&self) -> Option<Taken> {
        let Started { tables, .. } = self.running()?;
        let all_ns = self.time.since_reset_ns();
        let stacks = tables.table.stacks();
        let notes = [
            (
                self.lacks_events.load(Relaxed),
                "without perf events, samples come at the kernel's ticks and may misjudge a loop paced by the clock",
            ),
            (
                !Memory::of_this_thread().is_readable(),
                "process_vm_readv is not allowed here, so samples have no callers and no libraries",
            ),
            (
                tables.table.has_cut_stacks_short(),
                "there were too many different stacks, so the later ones lack their callers",
            ),
        ];
        Some(Taken {
            unsampled_ns: all_ns.saturating_sub(stacks.iter().map(|stack| stack.cpu_ns).sum()),
            cost_ns: tables
                .threads
                .slots()
                .map(|thread| thread.cost_ns.load(Relaxed))
                .max()
                .unwrap_or(0),
            notes: notes
                .iter()
                .filter(|(holds, _)| *holds)
                .map(|(_, note)| note.to_string())
                .collect(),
            stacks,
        })
    }

    /// It never allocates, so it holds no lock when the program forks or dies.
    fn watch(&self) {
        let Some(Started { tables, rate, .. }) = self.started.get() else { return };
        let own = tasks::own_id();
        self.time.watcher.store(own, SeqCst);
        thread::name_as_ours();
        let is_apart = sources::leave_the_programs_descriptors();
        let is_allowed =
            is_apart && sources::most_events() > 0 && sources::is_unfiltered() && rate.measure(own);
        self.lacks_events.store(!is_allowed, Relaxed);
        let mut round = FIRST_ROUND;
        loop {
            let (rings, began_ns) = (self.bell.rings(), CpuClock::Precise.read(own));
            if self.must_end.load(SeqCst) {
                return;
            }
            let add = |task| tables.threads.add(task, rate.period_ns());
            tasks::each(|task| _ = (!self.time.leaves_out(task)).then(|| add(task)));
            tables
                .threads
                .tend(rate.period_ns(), if is_allowed { sources::most_events() } else { 0 });
            let work_ns =
                CpuClock::Precise.read(own).zip(began_ns).map_or(0, |(now, began)| now - began);
            let rest = (REST_PER_WORK * Duration::from_nanos(work_ns)).min(10 * round);
            self.bell.wait(rings, round.max(rest));
            round = LONGEST_ROUND.min(2 * round);
        }
    }

    fn take(&self, source: Source, registers: Registers, unwinder: &mut Unwinder) -> Option<()> {
        let memory = Memory::of_this_thread();
        let Started { tables, lasting, rate, locate } = self.started.get()?;
        let thread = tables
            .threads
            .find(memory.task)
            .filter(|thread| thread.is_ready() && !self.time.leaves_out(memory.task))?;
        let weight = tables.threads.weigh(memory.task, thread, source, rate);
        if self.time.is_paused() {
            return None;
        }
        if let Some(weight) = weight {
            let (mut addresses, is_main) =
                ([0; _], memory.task as u32 == self.process.load(Relaxed));
            let stack = StackMemory::new(memory, is_main, registers.stack, &thread.stack_bottom);
            let process = Process { memory, files: &tables.files, stack, lasting };
            let count = unwinder.unwind(&process, registers, &mut addresses);
            tables.table.add(Sample {
                place: locate(),
                phases: self.phases.load(Relaxed),
                is_in_kernel: weight.is_in_kernel,
                addresses: &addresses[..count],
                cpu_ns: weight.cpu_ns,
            });
        }
        thread.end_sample(memory.task, rate.delivery_ns());
        Some(())
    }
}

/// It uses no thread-local: in a library that was loaded late, that may allocate.
extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(sampler) = RUNNING.get() else { return };
    // SAFETY: the arguments come from the kernel.
    let (code, interrupted) = unsafe { ((*info).si_code, &*context.cast()) };
    let source = match code {
        libc::SI_TIMER => Some(Source::Timer),
        1.. => Some(Source::Event),
        _ => None,
    };
    if let Some((source, started)) = source.zip(sampler.started.get()) {
        keeping_errno(|| {
            started
                .tables
                .workspaces
                .with(|unwinder| _ = sampler.take(source, Registers::of(interrupted), unwinder))
        });
    }
    // SAFETY: as above.
    unsafe { sampler.earlier.call(signal, info, context) };
}
