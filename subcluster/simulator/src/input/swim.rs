//! SWIM traces: a line for each MapReduce job, with its time and its bytes.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Result;
use creel_model::{Mebibytes, Resource, Time};
use csv::{ReaderBuilder, StringRecord, Trim};
use serde::Deserialize;

use super::apps::Span;
use super::{Scenario, Source, room_for_apps};
use crate::workload::{App, DEFAULT_CONTAINER, Tasks};

const COLUMNS: [&str; 6] =
    ["name", "submission time", "gap", "input bytes", "shuffle bytes", "output bytes"];

/// Turns bytes into containers, about which a SWIM trace says nothing.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Model {
    map_input: Mebibytes,
    reduce_input: Mebibytes,
    max_tasks: NonZeroU32,
    task_startup: Span,
    /// What one task reads and writes in a second.
    task_speed: Mebibytes,
    memory: Mebibytes,
    users: NonZeroU32,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            map_input: Mebibytes(128),
            reduce_input: Mebibytes(1024),
            max_tasks: const { NonZeroU32::new(1000).unwrap() },
            task_startup: Span(Duration::from_secs(5)),
            task_speed: Mebibytes(8),
            memory: Mebibytes(DEFAULT_CONTAINER.memory_mb),
            users: const { NonZeroU32::new(10).unwrap() },
        }
    }
}

pub(super) fn read(source: &Source, model: &Model) -> Result<Scenario> {
    let delimiter = b"\t;,".iter().copied().find(|it| source.text.as_bytes().contains(it));
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or(b' '))
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(source.text.as_bytes());
    let (mut apps, mut record) = (Vec::new(), StringRecord::new());
    while reader.read_record(&mut record)? {
        let cells: Vec<&str> = record.iter().filter(|cell| !cell.is_empty()).collect();
        let is_comment = cells.first().is_none_or(|first| first.starts_with('#'));
        let is_heading = apps.is_empty() && cells.iter().all(|cell| cell.parse::<f64>().is_err());
        if is_comment || is_heading {
            continue;
        }
        let app = room_for_apps(apps.len(), 1).and_then(|()| model.job(&cells, apps.len()));
        // The reader has passed the line's first end, and nothing else.
        let line_end = (reader.position().byte() as usize).saturating_sub(1);
        apps.push(app.map_err(|problem| source.error_at(line_end, problem))?);
    }
    if apps.is_empty() {
        return Err(source.error_on(1, "this is not a scenario in TOML, or a SWIM or SLS trace"));
    }
    Ok(Scenario { apps, notes: vec![model.describe()], ..Scenario::default() })
}

/// Digits, or the `12.0` or `5.3E+10` that a spreadsheet makes of them.
fn whole(cell: &str) -> Option<u64> {
    let cell = cell.strip_suffix(".0").unwrap_or(cell);
    let scientific = || cell.parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
    cell.parse().ok().or_else(|| Some(scientific().filter(|_| cell.contains(['e', 'E']))? as u64))
}

impl Model {
    fn job(&self, cells: &[&str], index: usize) -> Result<App, String> {
        if cells.len() != COLUMNS.len() {
            let (found, columns) = (cells.len(), COLUMNS.join(", "));
            return Err(format!(
                "a SWIM line has six columns with tabs between ({columns}), and this has {found}"
            ));
        }
        if ["total", "totals", "sum"].contains(&&*cells[0].to_lowercase()) {
            return Err("this looks like a row of totals; remove it, or rename the job".into());
        }
        let number = |column: usize| {
            let (name, cell) = (COLUMNS[column], cells[column]);
            whole(cell)
                .ok_or_else(|| format!("{name} is {cell:?}; write a whole number, in digits"))
        };
        let (at, input, shuffle, output) = (number(1)?, number(3)?, number(4)?, number(5)?);
        let stages = match shuffle {
            0 => vec![self.stage(input, self.map_input, output)],
            _ => vec![
                self.stage(input, self.map_input, shuffle),
                self.stage(shuffle, self.reduce_input, output),
            ],
        };
        Ok(App {
            name: cells[0].into(),
            user: format!("user{}", index % self.users.get() as usize + 1),
            at: Time(0) + Duration::from_secs(at),
            master: Some(self.size()),
            stages,
            ..App::default()
        })
    }

    fn stage(&self, read: u64, per_task: Mebibytes, written: u64) -> Vec<Tasks> {
        let bytes = |size: Mebibytes| size.0.max(1).saturating_mul(1 << 20);
        // Some jobs read next to nothing and write terabytes, which no one task would do.
        let count =
            read.max(written).div_ceil(bytes(per_task)).clamp(1, self.max_tasks.get().into());
        let seconds = read.saturating_add(written) / count / bytes(self.task_speed);
        let duration = self.task_startup.0.saturating_add(Duration::from_secs(seconds));
        vec![Tasks { count: count as u32, size: self.size(), duration, ..Tasks::default() }]
    }

    fn size(&self) -> Resource {
        Resource::new(self.memory.0, 1)
    }

    fn describe(&self) -> String {
        let Self { map_input, reduce_input, max_tasks, task_speed, memory, users, .. } = self;
        let startup = humantime::format_duration(self.task_startup.0);
        format!(
            "SWIM records only bytes, so the rest is derived: a map for each {map_input} and \
             then a reduce for each {reduce_input} that the stage reads, or writes if that is more; \
             at most {max_tasks} of either. A task \
             takes {startup}, plus a second for each {task_speed} read or written. Tasks and masters \
             take {memory} and one vcore. Jobs are dealt in turn to {users} users and to the leaf queues."
        )
    }
}
