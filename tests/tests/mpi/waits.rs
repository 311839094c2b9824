//! Each call that can wait is timed, and has its bytes.

use super::{BOTH, Mpi, traffic};
use end_to_end::{Rows, succeed};
use std::collections::BTreeSet;
use std::process::Command;

/// The calls that wait for no other process and no file. A `*` stands for the rest of a name.
const LOCAL: &str = "T_* Type_* Info_* Group_* Op_* Status_* Errhandler_* Error_* Add_error_* \
    Remove_error_* Attr_* Keyval_* Aint_* Pack* Unpack* Get_address Address Get_count* Get_elements* \
    Get_version Get_library_version Get_processor_name Get_hw_resource_info Alloc_mem Free_mem \
    Buffer_attach* Initialized Finalized Is_thread_main Query_thread Wtime Wtick Dims_create \
    Reduce_local* Register_datarep* Grequest_* Test_cancelled Topo_test Cart_coords Cart_get Cart_map \
    Cart_rank Cart_shift Cartdim_get Graph_get Graph_map Graph_neighbors* Graphdims_get \
    Dist_graph_neighbors* Comm_compare Comm_get_* Comm_group Comm_rank Comm_size Comm_remote_* \
    Comm_test_inter File_get_amode File_get_atomicity File_get_byte_offset File_get_group \
    File_get_info File_get_position File_get_type_extent* File_get_view Win_get_* Win_shared_query* \
    Session_get_*";
const LOCAL_ENDINGS: [&str; 6] = ["_c2f", "_f2c", "_errhandler", "_keyval", "_attr", "_set_name"];

fn is_local(name: &str) -> bool {
    let matches = |local: &str| {
        local.strip_suffix('*').map_or(local == name, |start| name.starts_with(start))
    };
    LOCAL.split(' ').any(matches) || LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The functions of the bindings and those that the profiler defines, without their `MPI_`.
fn declared_and_defined(mpi: Mpi) -> [BTreeSet<String>; 2] {
    let messages = succeed(mpi.cargo("ranks", "mpi,profile").arg("--message-format=json"));
    let messages: Vec<serde_json::Value> =
        messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let find = |get: fn(&serde_json::Value) -> Option<&str>, part: &str| {
        messages.iter().filter_map(get).find(|path| path.contains(part)).unwrap()
    };
    let bindings = find(|message| message["out_dir"].as_str(), "/mpi-sys/").to_owned()
        + "/functions_and_types.rs";
    let library = find(|message| message["filenames"][0].as_str(), "/libprofiled-");
    let names = |text: String, before: &str| {
        let is_end = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        text.split(before)
            .skip(1)
            .map(|rest| rest.split(is_end).next().unwrap().to_owned())
            .collect()
    };
    [
        names(std::fs::read_to_string(bindings).unwrap(), "pub fn MPI_"),
        names(succeed(Command::new("nm").arg(library)), " T MPI_"),
    ]
}

#[test]
fn each_function_of_the_bindings_is_wrapped_or_local() {
    for mpi in BOTH {
        let [declared, defined] = declared_and_defined(mpi);
        let unseen: Vec<&String> =
            declared.difference(&defined).filter(|name| !is_local(name)).collect();
        assert!(declared.len() > 300 && unseen.is_empty(), "{unseen:?}");
        assert_eq!(defined.iter().find(|name| is_local(name)), None);
    }
}

/// In ints, for each of the four ranks.
#[track_caller]
fn have_moved(rows: &Rows, parent: &str, calls: &[(&str, f64)]) {
    for &(call, ints) in calls {
        assert_eq!(
            rows[&format!("{parent}/{call}")].number("message_bytes"),
            16.0 * ints,
            "{call}"
        );
    }
}

#[test]
fn files_have_the_bytes_that_were_written_and_really_read() {
    for mpi in BOTH {
        have_moved(
            &mpi.job(4, "files").run().rows(),
            "files",
            &[
                ("MPI_File_write_at_all", 10.0),
                ("MPI_File_iwrite_at", 5.0),
                ("MPI_File_read_at", 10.0),
                ("MPI_File_iread_at", 7.0),
                ("MPI_File_read_at_all_end", 3.0),
            ],
        );
    }
}

#[test]
fn a_rank_that_holds_up_a_checkpoint_is_named() {
    for mpi in BOTH {
        mpi.job(4, "checkpoint").run().says("rank 1 (").says("wait for it in MPI_File_open");
    }
}

#[test]
fn puts_and_gets_are_in_the_matrix_by_world_rank() {
    for mpi in BOTH {
        let run = mpi.job(4, "windows").env("PROFILED_REPORT", "comm").run();
        have_moved(
            &run.rows(),
            "windows",
            &[
                ("MPI_Put", 10.0),
                ("MPI_Get", 3.0),
                ("MPI_Accumulate", 5.0),
                ("MPI_Fetch_and_op", 2.0),
                ("MPI_Get_accumulate", 2.0),
            ],
        );
        assert_eq!(traffic(&run), (0..4).map(|rank| ((rank, (rank + 3) % 4), (3, 64))).collect());
        let row = run.stderr.lines().find(|line| line.starts_with("from 0")).unwrap();
        assert_eq!(row.split_whitespace().collect::<Vec<_>>().join(" "), "from 0 · 24 B · 64 B");
    }
}

#[test]
fn the_forms_of_mpi_4_are_counted_where_the_library_has_them() {
    have_moved(
        &Mpi::Open.job(4, "newer_forms").run().rows(),
        "newer_forms",
        &[("MPI_Irecv", 10.0)],
    );
    have_moved(
        &Mpi::Mpich.job(4, "newer_forms").run().rows(),
        "newer_forms",
        &[
            ("MPI_Irecv", 10.0),
            ("MPI_Allgatherv_c", 2.5),
            ("MPI_Sendrecv_c", 6.0),
            ("MPI_Isendrecv", 5.0),
            ("MPI_Start", 30.0),
            ("MPI_Startall", 16.0),
        ],
    );
}
