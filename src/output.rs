//! Tables for people, and JSON for scripts.

use std::io::{Write, stdout};

use anyhow::Result;
use comfy_table::{Row, Table, presets};
use serde::Serialize;

pub fn print_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

pub fn print_table(
    header: impl Into<Row>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    let one_line = |cell: String| inert(&cell).replace('\n', " ");
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(one_line)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    Ok(writeln!(stdout(), "{}", table.trim_fmt())?)
}

/// Other users' text, with nothing in it that a terminal would obey.
pub fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
