//! Aligned text tables that fit a terminal.

use super::names::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const WIDTH: usize = 100;
/// The first column gives way to the others, but only down to this.
const NARROWEST_NAME: usize = 24;
const WIDEST_CELL: usize = 52;

#[derive(Clone, Copy, PartialEq)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
    /// It has no heading, and is left out if it would crowd the names.
    Bar,
}

impl<'a> Column<'a> {
    pub fn heading(self) -> &'a str {
        match self {
            Column::Left(heading) | Column::Right(heading) => heading,
            Column::Bar => "",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Heading,
    Faint,
    Bar,
    Warning,
}

impl Style {
    pub fn paint(self, text: &str, colour: bool) -> String {
        let code = match self {
            _ if !colour || text.is_empty() => return text.to_owned(),
            Style::Plain => return text.to_owned(),
            Style::Heading => 1,
            Style::Faint => 2,
            Style::Bar => 36,
            Style::Warning => 33,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// Columns in which every cell is empty are left out.
pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    rows: Vec<(Style, String, Vec<String>)>,
    /// Each with how many rows come before it.
    notes: Vec<(usize, String)>,
}

impl<'a> Table<'a> {
    pub fn new(columns: &[Column<'a>]) -> Self {
        Table { columns: columns.to_vec(), rows: Vec::new(), notes: Vec::new() }
    }

    pub fn row(&mut self, cells: &[String]) {
        self.styled_row(Style::Plain, "", cells);
    }

    /// The guide stands before the first cell, and is never shortened.
    pub fn styled_row(&mut self, style: Style, guide: &str, cells: &[String]) {
        let mut cells: Vec<String> = cells.iter().map(|cell| printable(cell)).collect();
        cells.resize(self.columns.len(), String::new());
        self.rows.push((style, guide.to_owned(), cells));
    }

    /// A line under the latest row, across all columns.
    pub fn note(&mut self, text: &str) {
        if !text.is_empty() {
            self.notes.push((self.rows.len(), format!("    {}", printable(text.trim_start()))));
        }
    }

    fn headings(&self) -> Vec<String> {
        self.columns.iter().map(|column| printable(column.heading())).collect()
    }

    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.columns.len()];
        for (_, guide, cells) in &self.rows {
            for (at, cell) in cells.iter().enumerate() {
                let width = if at == 0 {
                    guide.width() + cell.width()
                } else {
                    cell.width().min(WIDEST_CELL)
                };
                widths[at] = widths[at].max(width);
            }
        }
        for (width, heading) in
            widths.iter_mut().zip(self.headings()).filter(|(width, _)| **width > 0)
        {
            *width = heading.width().max(*width);
        }
        let room = |widths: &[usize]| {
            WIDTH.saturating_sub(widths[1..].iter().filter(|&&w| w > 0).map(|w| w + 2).sum())
        };
        if let Some(bar) = self.columns.iter().position(|&column| column == Column::Bar)
            && room(&widths) < widths[0].min(WIDEST_CELL)
        {
            widths[bar] = 0;
        }
        let deepest = self.rows.iter().map(|(_, guide, _)| guide.width()).max().unwrap_or(0);
        widths[0] =
            widths[0].min(room(&widths).max(NARROWEST_NAME).max(deepest + NARROWEST_NAME / 2));
        widths
    }

    pub fn render(&self, colour: bool) -> String {
        let (widths, mut text) = (self.widths(), String::new());
        let headings = (Style::Heading, String::new(), self.headings());
        let mut notes = self.notes.iter().peekable();
        for (row, (style, guide, cells)) in [&headings].into_iter().chain(&self.rows).enumerate() {
            let mut line = Style::Faint.paint(guide, colour);
            for (at, cell) in cells.iter().enumerate().filter(|&(at, _)| widths[at] > 0) {
                let width = widths[at].saturating_sub(if at == 0 { guide.width() } else { 0 });
                let (cell, column) = (shorten(cell, width), self.columns[at]);
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                let cell =
                    if column == Column::Bar { Style::Bar } else { *style }.paint(&cell, colour);
                line.push_str(if at == 0 { "" } else { "  " });
                line.extend(if let Column::Right(_) = column {
                    [padding, cell]
                } else {
                    [cell, padding]
                });
            }
            text.extend([line.trim_end(), "\n"]);
            if let Some((_, note)) = notes.next_if(|&&(after, _)| after == row) {
                text.extend([&Style::Faint.paint(note, colour), "\n"]);
            }
        }
        text
    }
}

/// Cuts out the middle, since the end of a name holds its labels.
pub fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let fitting = |letters: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        // A selector can widen the letter before it, so it is given a column.
        let columns =
            |letter: char| letter.width().unwrap_or(0).max(usize::from(letter == '\u{fe0f}'));
        letters
            .take_while(|&letter| {
                room.checked_sub(columns(letter)).map(|left| room = left).is_some()
            })
            .collect()
    };
    let room = width.saturating_sub(1);
    let (head, tail) =
        (fitting(&mut text.chars(), room - room / 2), fitting(&mut text.chars().rev(), room / 2));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}
