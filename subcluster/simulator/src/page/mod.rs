//! One HTML file that needs no other: the charts, then the tables.

mod chart;

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use chart::{Band, Chart};
use creel_model::Mebibytes;

use crate::report::Course;
use crate::tables::{percent, span};
use crate::{Report, Table, notes, tables};

/// As many as the style sheet has colours for. The other queues share one band.
const MAX_BANDS: usize = 8;

/// The page for one report, or for two side by side.
pub fn page<'a>(title: &'a str, reports: &'a [Report]) -> impl Display + 'a {
    fmt::from_fn(move |f| {
        let (title, style) = (Text(title), include_str!("style.css"));
        writeln!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{title} · Creel simulation</title>\n<style>\n{style}</style>\n\
             <main>\n<p class=\"kicker\">Creel simulation</p>\n<h1>{title}</h1>"
        )?;
        write_runs(f, reports)?;
        tables(reports).iter().try_for_each(|table| write_table(f, table))?;
        for note in notes(reports) {
            writeln!(f, "<p class=\"note\">{}</p>", Text(note))?;
        }
        writeln!(f, "</main>\n</html>")
    })
}

/// Runs share their colours and their scales, so that they compare by eye.
fn write_runs(f: &mut Formatter<'_>, reports: &[Report]) -> fmt::Result {
    let Some(first) = reports.first() else { return Ok(()) };
    let (nodes, vcores, capacity) =
        (first.cluster.nodes, first.cluster.vcores, first.cluster.memory_mb);
    let memory = Mebibytes(capacity);
    writeln!(f, "<p class=\"muted\">Nodes: {nodes} · Memory: {memory} · Vcores: {vcores}</p>")?;
    let named = busiest_queues(reports);
    let end = reports.iter().map(|report| report.span.end).max().unwrap_or_default();
    let used: Vec<_> = reports.iter().map(|it| bands(it, &named, |it| &it.used_mb)).collect();
    let pending: Vec<_> = reports.iter().map(|it| bands(it, &named, |it| &it.pending_mb)).collect();
    let most_pending = pending.iter().map(|bands| chart::peak(bands)).fold(0.0, f64::max);
    writeln!(f, "<div class=\"runs\">")?;
    for ((report, used), pending) in reports.iter().zip(&used).zip(&pending) {
        writeln!(f, "<section class=\"run\">\n<h2>{}</h2>", Text(&report.name))?;
        write_headlines(f, report)?;
        let step_ms = report.courses.values().next().map_or(1, |course| course.step_ms);
        let chart = |title, bands, height, top_mb, capacity_mb| Chart {
            title,
            bands,
            width: if reports.len() > 1 { 540.0 } else { 1120.0 },
            height,
            top_mb,
            capacity_mb,
            step_ms,
            run: report.span.clone(),
            axis_end: end,
        };
        let capacity = capacity as f64;
        write!(f, "{}", chart("Memory in use, by queue", used, 260.0, capacity, Some(capacity)))?;
        if most_pending > 0.0 {
            let title = "Memory asked for and not yet granted";
            write!(f, "{}", chart(title, pending, 160.0, most_pending, None))?;
        }
        writeln!(f, "<ul class=\"legend\">")?;
        for Band { name, colour, .. } in used {
            writeln!(f, "<li><i class=\"c{colour}\"></i>{}</li>", Text(name))?;
        }
        writeln!(f, "</ul>\n</section>")?;
    }
    writeln!(f, "</div>")
}

fn write_headlines(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let summary = &report.summary;
    let figures = [
        ("Memory in use", Some(percent(summary.utilization.memory))),
        ("Mean wait", summary.wait_s.map(|wait| span(wait.mean))),
        ("Mean turnaround", summary.turnaround_s.map(|time| span(time.mean))),
        ("Fairness", summary.fairness.between_apps.map(|index| format!("{index:.3}"))),
    ];
    write!(f, "<dl>")?;
    for (label, figure) in figures {
        write!(f, "<div><dt>{label}</dt><dd>{}</dd></div>", figure.as_deref().unwrap_or("–"))?;
    }
    writeln!(f, "</dl>")
}

/// In order of name.
fn busiest_queues(reports: &[Report]) -> Vec<&str> {
    let mut use_by_queue = BTreeMap::<&str, f64>::new();
    for (path, course) in reports.iter().flat_map(|report| &report.courses) {
        *use_by_queue.entry(path).or_default() += course.used_mb.iter().sum::<f64>();
    }
    let mut paths: Vec<&str> = use_by_queue.keys().copied().collect();
    paths.sort_by(|left, right| use_by_queue[right].total_cmp(&use_by_queue[left]));
    paths.truncate(MAX_BANDS);
    paths.sort_unstable();
    paths
}

fn bands(report: &Report, named: &[&str], levels: fn(&Course) -> &[f64]) -> Vec<Band> {
    let mut bands = BTreeMap::<usize, Band>::new();
    for (path, course) in &report.courses {
        let (colour, name) = match named.iter().position(|name| name == path) {
            Some(colour) => (colour, path.as_str()),
            None => (MAX_BANDS, "other queues"),
        };
        let empty = || Band { name: name.into(), colour, levels: vec![0.0; levels(course).len()] };
        let sums = bands.entry(colour).or_insert_with(empty).levels.iter_mut();
        sums.zip(levels(course)).for_each(|(sum, level)| *sum += level);
    }
    bands.into_values().collect()
}

fn write_table(f: &mut Formatter<'_>, table: &Table) -> fmt::Result {
    writeln!(f, "<section>\n<h2>{}</h2>\n<div class=\"scroll\"><table>", Text(&table.title))?;
    let rows = table.rows.iter().map(|row| ("td", row));
    for (tag, cells) in [("th", &table.header)].into_iter().chain(rows) {
        write!(f, "<tr>")?;
        cells.iter().try_for_each(|cell| write!(f, "<{tag}>{}</{tag}>", Text(cell)))?;
        writeln!(f, "</tr>")?;
    }
    writeln!(f, "</table></div>\n</section>")
}

/// Users' text, which stays text in an element or a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => write!(f, "{c}"),
        })
    }
}
