//! Whether a figure that was sampled at even intervals is still growing.

/// The first third of a run fills caches and histories, and is not judged.
const WARM_UP_DIVISOR: usize = 3;
/// A rise over the rest counts as growth past this part of the figure, and past its noise.
const TOLERANCE: f64 = 0.05;

pub struct Trend<'a> {
    name: String,
    read: Box<dyn Fn() -> f64 + Sync + 'a>,
    noise: f64,
    samples: std::sync::Mutex<Vec<f64>>,
}

impl<'a> Trend<'a> {
    pub fn new(name: String, noise: f64, read: impl Fn() -> f64 + Sync + 'a) -> Self {
        Self { name, read: Box::new(read), noise, samples: Default::default() }
    }

    pub fn sample(&self) {
        self.samples.lock().unwrap().push((self.read)());
    }

    /// Prints the verdict, with the level in each tenth of the run.
    pub fn is_flat(&self) -> bool {
        let samples = self.samples.lock().unwrap();
        let judged = &samples[samples.len() / WARM_UP_DIVISOR..];
        let (level, rise) = (median(judged.into()), slope(judged) * judged.len() as f64);
        let is_flat = rise <= self.noise.max(level * TOLERANCE);
        let tenths = samples.chunks(samples.len().div_ceil(10)).map(|it| median(it.into()));
        println!(
            "  {:<7} {:<26} {level:>7.1} {rise:>+7.1}  {:.1?}",
            if is_flat { "flat" } else { "GROWING" },
            self.name,
            Vec::from_iter(tenths)
        );
        is_flat
    }
}

/// Theil and Sen's: the median over all pairs of samples, which a few spikes cannot move.
fn slope(samples: &[f64]) -> f64 {
    let pairs = (0..samples.len()).flat_map(|late| (0..late).map(move |early| (early, late)));
    let slope =
        |(early, late): (usize, usize)| (samples[late] - samples[early]) / (late - early) as f64;
    median(pairs.map(slope).collect())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
