//! A stacked chart of memory over time, as SVG.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use creel_model::Time;

use super::Text;
use crate::tables::span;

const LEFT: f64 = 56.0;
const RIGHT: f64 = 20.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 24.0;

/// Round distances between labels, in seconds. Beyond the last, it doubles.
const TIME_TICKS: [u64; 17] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200];

pub(super) struct Band {
    pub(super) name: String,
    pub(super) colour: usize,
    /// Mebibytes in each step.
    pub(super) levels: Vec<f64>,
}

pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    pub(super) bands: &'a [Band],
    pub(super) width: f64,
    pub(super) height: f64,
    pub(super) top_mb: f64,
    /// With this, the scale is in percent of it.
    pub(super) capacity_mb: Option<f64>,
    pub(super) step_ms: u64,
    pub(super) run: Range<Time>,
    pub(super) axis_end: Time,
}

/// The height of the whole stack at its highest.
pub(super) fn peak(bands: &[Band]) -> f64 {
    let steps = 0..bands.first().map_or(0, |band| band.levels.len());
    steps.map(|step| bands.iter().map(|band| band.levels[step]).sum()).fold(0.0, f64::max)
}

impl Display for Chart<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { title, width, height, .. } = self;
        writeln!(f, "<h3>{title}</h3>")?;
        writeln!(f, "<svg viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{title}\">")?;
        self.write_memory_axis(f)?;
        self.write_time_axis(f)?;
        let mut floor = vec![0.0; self.bands.first().map_or(0, |band| band.levels.len())];
        for band in self.bands {
            let roof: Vec<f64> = floor.iter().zip(&band.levels).map(|(low, it)| low + it).collect();
            write!(f, "<polygon class=\"c{}\" points=\"", band.colour)?;
            let outline = self.edge(&roof).into_iter().chain(self.edge(&floor).into_iter().rev());
            outline.into_iter().try_for_each(|(x, y)| write!(f, "{x:.1},{y:.1} "))?;
            let highest = memory(peak(std::slice::from_ref(band)));
            writeln!(f, "\"><title>{}: up to {highest}</title></polygon>", Text(&band.name))?;
            floor = roof;
        }
        writeln!(f, "</svg>")
    }
}

impl Chart<'_> {
    fn x(&self, time_ms: u64) -> f64 {
        let part = time_ms.saturating_sub(self.run.start.0) as f64 / self.length_ms().max(1) as f64;
        LEFT + part * (self.width - LEFT - RIGHT)
    }

    fn y(&self, mebibytes: f64) -> f64 {
        TOP + (1.0 - mebibytes / self.top_mb.max(1.0)) * (self.height - TOP - BOTTOM)
    }

    fn length_ms(&self) -> u64 {
        self.axis_end.0.saturating_sub(self.run.start.0)
    }

    /// The corners of a line that holds each level for its step.
    fn edge(&self, levels: &[f64]) -> Vec<(f64, f64)> {
        let mut corners = Vec::new();
        let mut time = self.run.start.0;
        for flat in levels.chunk_by(|left, right| (self.y(*left) - self.y(*right)).abs() < 0.01) {
            corners.push((self.x(time), self.y(flat[0])));
            time = time.saturating_add(self.step_ms.saturating_mul(flat.len() as u64));
            corners.push((self.x(time.min(self.run.end.0)), self.y(flat[0])));
        }
        corners
    }

    fn write_memory_axis(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let round = || (self.top_mb / 4.0).max(1.0).log2().ceil().exp2();
        let tick = self.capacity_mb.map_or_else(round, |capacity| capacity / 4.0);
        for level in (0..=4).map(|n| f64::from(n) * tick).filter(|level| *level <= self.top_mb) {
            let label = match self.capacity_mb {
                Some(capacity) => format!("{:.0}%", level / capacity * 100.0),
                None => memory(level),
            };
            let (y, right, label_x) = (self.y(level), self.width - RIGHT, LEFT - 8.0);
            write!(f, "<path d=\"M{LEFT} {y:.1}H{right}\"/>")?;
            writeln!(f, "<text class=\"y\" x=\"{label_x}\" y=\"{y:.1}\">{label}</text>")?;
        }
        Ok(())
    }

    fn write_time_axis(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let room = (self.width / 75.0) as u64;
        let days = (0..30).map(|doublings| 86_400 << doublings);
        let mut ticks = TIME_TICKS.into_iter().chain(days).map(|seconds| seconds * 1000);
        let Some(tick) = ticks.find(|tick| self.length_ms() / tick < room) else { return Ok(()) };
        for time in (self.run.start.0.div_ceil(tick)..=self.axis_end.0 / tick).map(|n| n * tick) {
            let (x, floor, label) = (self.x(time), self.y(0.0), span(time as f64 / 1000.0));
            write!(f, "<path d=\"M{x:.1} {floor}v5\"/>")?;
            writeln!(f, "<text x=\"{x:.1}\" y=\"{}\">{label}</text>", self.height - 5.0)?;
        }
        Ok(())
    }
}

fn memory(mebibytes: f64) -> String {
    let units = [("PiB", 1 << 30), ("TiB", 1 << 20), ("GiB", 1 << 10)];
    let found = units.into_iter().find(|(_, scale)| mebibytes >= f64::from(*scale));
    let (unit, scale) = found.unwrap_or(("MiB", 1));
    format!("{}{unit}", (mebibytes / f64::from(scale) * 10.0).round() / 10.0)
}
