//! MPI programs for the tests to run; the first argument picks one, and the second is the size
//! that the job must have. Under the wrong launcher it would run as many jobs of one rank.

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use profiled::{profiled, region};
use std::thread::sleep;
use std::time::Duration;

#[profiled]
unsafe extern "C" {
    safe fn every_completion();
    safe fn persistent();
    safe fn odd_arguments();
    safe fn collectives();
    safe fn controlled();
    safe fn files();
    safe fn windows();
    safe fn newer_forms();
    safe fn exchange_twice_from_c(value: f64) -> f64;
}

#[profiled(interpose = "P")]
unsafe extern "C" {
    safe fn HALO_declare(to: i32, from: i32);
    safe fn HALO_exchange(value: f64) -> f64;
    safe fn HALO_free();
}

#[profiled]
fn first() {}

#[profiled]
fn second() {}

fn run(case: &str, world: &SimpleCommunicator) {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    match case {
        "calls" => [every_completion, persistent, odd_arguments, collectives]
            .into_iter()
            .for_each(|calls| calls()),
        "controlled" => controlled(),
        "files" => files(),
        "windows" => windows(),
        "newer_forms" => newer_forms(),
        "after" => first(),
        "tail" => {
            world.barrier();
            region!("tail");
            sleep(Duration::from_millis(if rank == 1 { 1_000 } else { 0 }));
        }
        "checkpoint" => {
            sleep(Duration::from_millis(if rank == 1 { 1_000 } else { 0 }));
            files();
        }
        "spawn" => match world.parent() {
            Some(parent) => (second(), parent.barrier()).1,
            None => {
                let mut children = std::process::Command::new(std::env::current_exe().unwrap());
                first();
                world.process_at_rank(0).spawn(children.args(["spawn", "2"]), 2).unwrap().barrier();
            }
        },
        "interposed" => {
            HALO_declare(next, previous);
            assert_eq!(HALO_exchange(rank.into()), previous.into());
            assert_eq!(exchange_twice_from_c(rank.into()), ((rank + size - 2) % size).into());
            HALO_free();
        }
        "different" => match rank {
            0 => (first(), second()).1,
            1 => (second(), first()).1,
            2 => {}
            _ => {
                region!("only here", by = rank);
                first();
            }
        },
        "ring" => {
            region!("ring");
            for round in 0..=rank % 3 {
                world
                    .process_at_rank(next)
                    .send(&vec![0_u8; 100 * (rank + round + 1) as usize][..]);
            }
            for _ in 0..=previous % 3 {
                world.any_process().receive_vec::<u8>();
            }
        }
        "empty_buffers" => empty_buffers(world),
        "duplicate" => {
            let mut sum = 0;
            world.duplicate().all_reduce_into(&(rank + 1), &mut sum, SystemOperation::sum());
            assert_eq!(sum, size * (size + 1) / 2);
        }
        "late" | "too_late" => {
            first();
            let seconds = if case == "late" { 4 } else { 28 };
            sleep(Duration::from_secs(if rank == 1 { seconds } else { 0 }));
        }
        "threads" => std::thread::scope(|scope| {
            for tag in 0..4 {
                scope.spawn(move || (0..200).for_each(|_| exchange(tag, next, previous)));
            }
        }),
        "slow" => {
            for _ in 0..3 {
                region!("step");
                {
                    region!("compute");
                    sleep(Duration::from_millis(if rank == 1 { 500 } else { 10 }));
                }
                world.all_reduce_into(&1, &mut 0, SystemOperation::sum());
            }
        }
        "panics" | "crashes" | "aborts" | "hangs" => {
            region!("doomed");
            world.barrier();
            match (case, rank) {
                ("panics", 1) => panic!("on purpose"),
                ("panics", _) => {}
                ("crashes", 1) => std::process::abort(),
                ("aborts", 1) => world.abort(9),
                (_, 1) => sleep(Duration::from_secs(60)),
                _ => {
                    println!("ready");
                    world.barrier();
                }
            }
        }
        _ => panic!("unknown case"),
    }
}

/// Rank 0 gives three bytes, and rank 1 an empty `Vec`, whose address is 1.
fn empty_buffers(world: &SimpleCommunicator) {
    let (own, root) = (vec![7_u8; 3 * usize::from(world.rank() == 0)], world.process_at_rank(0));
    let (mut all, mut none) = ([0_u8; 3], [0_u8; 0]);
    let mut parts = PartitionMut::new(&mut all[..], [3, 0], [0, 3]);
    match world.rank() {
        0 => root.gather_varcount_into_root(&own[..], &mut parts),
        _ => root.gather_varcount_into(&own[..]),
    }
    world.all_gather_varcount_into(&own[..], &mut parts);
    world.all_to_all_into(&own[..0], &mut none[..]);
    assert_eq!(all, [7; 3]);
}

fn exchange(tag: i32, next: i32, previous: i32) {
    let (world, mut room) = (SimpleCommunicator::world(), [0_u8; 100]);
    mpi::request::scope(|scope| {
        let receive = world.process_at_rank(previous).immediate_receive_into_with_tag(
            scope,
            &mut room[..],
            tag,
        );
        world.process_at_rank(next).send_with_tag(&[0_u8; 10][..=tag as usize], tag);
        let mut pending = Err(receive);
        while let Err(receive) = pending {
            std::thread::yield_now();
            pending = receive.test();
        }
    });
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments[0] == "never_starts" {
        return first();
    }
    if arguments[0] == "hidden" {
        // SAFETY: MPI is started and ended once, as Open MPI's Fortran bindings do it.
        return unsafe {
            mpi::ffi::PMPI_Init(std::ptr::null_mut(), std::ptr::null_mut());
            run("ring", &SimpleCommunicator::world());
            run("tail", &SimpleCommunicator::world());
            mpi::ffi::PMPI_Finalize();
        };
    }
    let whole = ["slow", "after"].contains(&&*arguments[0]).then(|| profiled::start!("whole"));
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Multiple).unwrap();
    assert_eq!(universe.world().size().to_string(), arguments[1]);
    run(&arguments[0], &universe.world());
    let is_late = arguments[0] == "after" && universe.world().rank() == 1;
    drop(universe);
    if is_late {
        region!("postprocess");
        sleep(Duration::from_millis(300));
    }
    drop(whole);
}
