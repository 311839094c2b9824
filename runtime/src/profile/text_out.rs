//! Text on its way to a file. A large profile's files would take more memory than the profile.

use std::io::{self, Write};
use std::ops::{Deref, DerefMut};

const PIECE: usize = 1 << 16;

/// A `String` that is emptied into the file now and then. Writers need not check for errors.
pub struct TextOut<'a> {
    text: String,
    file: &'a mut dyn Write,
    outcome: io::Result<()>,
}

impl<'a> TextOut<'a> {
    pub fn new(file: &'a mut dyn Write) -> Self {
        TextOut { text: String::new(), file, outcome: Ok(()) }
    }

    /// A writer calls it after each item of a long list.
    #[inline]
    pub fn spill(&mut self) {
        if self.text.len() >= PIECE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.file.write_all(self.text.as_bytes());
        }
        self.text.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush();
        self.outcome
    }
}

impl Deref for TextOut<'_> {
    type Target = String;

    #[inline]
    fn deref(&self) -> &String {
        &self.text
    }
}

impl DerefMut for TextOut<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut String {
        &mut self.text
    }
}

impl json_writer::JSONWriter for TextOut<'_> {
    #[inline]
    fn json_string(&mut self, value: &str) {
        self.text.json_string(value);
    }

    #[inline]
    fn json_string_part(&mut self, value: &str) {
        self.text.json_string_part(value);
    }

    #[inline]
    fn json_fragment(&mut self, value: &str) {
        self.text.push_str(value);
    }

    #[inline]
    fn json_begin_array_value(&mut self, is_first: bool) {
        self.spill();
        self.text.json_begin_array_value(is_first);
    }
}
