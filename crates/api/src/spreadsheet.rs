//! Usage as CSV that a spreadsheet opens without running any of it.

use anyhow::Result;

use crate::listings::Usage;

const HEADER: [&str; 7] = [
    "user",
    "queue",
    "apps",
    "reserved_memory_mb_seconds",
    "reserved_vcore_seconds",
    "used_memory_mb_seconds",
    "used_vcore_seconds",
];

impl Usage {
    /// What is null in JSON is an empty cell.
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(HEADER)?;
        for row in &self.rows {
            let (reserved, used) = (row.sum.reserved, row.sum.used);
            csv.serialize((
                row.user.as_deref().map(inert),
                row.queue.as_deref().map(inert),
                row.sum.apps,
                reserved.memory_mb_seconds,
                reserved.vcore_seconds,
                used.map(|used| used.memory_mb_seconds),
                used.map(|used| used.vcore_seconds),
            ))?;
        }
        Ok(csv.into_inner()?)
    }
}

/// An apostrophe goes before whatever could start a formula. Where `;` is the separator, a cell
/// may also start after one of those, or on a new line.
fn inert(text: &str) -> String {
    let (mut cell, mut at_start) = (String::new(), true);
    for character in text.chars() {
        if at_start && "=+-@＝＋－＠".contains(character) {
            cell.push('\'');
        }
        cell.push(if character.is_control() { ' ' } else { character });
        let is_blank = character.is_whitespace() || character.is_control() || character == '"';
        at_start = ";,".contains(character) || (at_start && is_blank);
    }
    cell
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cost::Spend;
    use crate::listings::UsageRow;
    use crate::search::Sum;

    fn line_of(user: &str) -> String {
        let reserved = Spend { memory_mb_seconds: 2048, vcore_seconds: 2 };
        let sum = Sum { apps: 1, reserved, used: None };
        let rows = vec![UsageRow { user: Some(user.into()), queue: None, sum }];
        let csv = String::from_utf8(Usage { rows, missing: Vec::new() }.to_csv().unwrap()).unwrap();
        csv.split_once('\n').unwrap().1.into()
    }

    #[test]
    fn no_name_starts_a_formula_or_a_row() {
        for (user, cell) in [
            ("zoë-b@example.org", "zoë-b@example.org"),
            ("=1+1", "'=1+1"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("\t-2", " '-2"),
            ("a;+1", "a;'+1"),
            ("a\r\n=1", "a  =1"),
            ("a,\"=b\"", "\"a,\"\"'=b\"\"\""),
        ] {
            assert_eq!(line_of(user), format!("{cell},,1,2048,2,,\n"));
        }
    }
}
