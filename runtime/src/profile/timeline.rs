//! When each call ran.

use super::json::{stored, stored_words};
use super::tree::RowId;

stored! {
    /// Times count from the rank's start.
    #[derive(Default)]
    pub struct Timeline {
        pub tracks: Vec<Track>,
        pub marks: Vec<Mark>,
        pub marks_left_out: u64,
    }

    #[derive(Default)]
    pub struct Track {
        pub thread: String,
        pub spans: Vec<Span>,
        pub left_out: u64,
        /// Spans shorter than this were dropped to make room.
        pub shortest_ns: u64,
    }

    #[derive(Copy)]
    pub struct Span {
        pub path: RowId,
        pub start_ns: u64,
        pub duration_ns: u64,
        pub message: Option<Message>,
    }

    #[derive(Copy, Default)]
    pub struct Message {
        pub bytes: Option<u64>,
        pub peer: Option<u32>,
        pub tag: Option<i32>,
    }

    /// A phase, a step or a named point.
    pub struct Mark {
        pub kind: MarkKind,
        pub name: String,
        pub start_ns: u64,
        pub duration_ns: u64,
    }
}

stored_words! {
    pub enum MarkKind {
        Phase = "phase",
        Step = "step",
        Point = "point",
    }
}
