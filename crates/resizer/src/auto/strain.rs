//! Learns how failure rises with a batch's size, where neither time nor a bad record is the cause.
//!
//! The hazard is a power of the size: a low power is a worker that slowly gets less reliable, and a high one
//! is a wall, such as a context window. Every such curve is weighed by how well it fits.

use std::array::from_fn;
use std::f64::consts::LN_2;

const POWERS: [i32; 5] = [1, 2, 4, 8, 16];
/// The shares of attempts that may fail whatever their size, each with its prior weight.
const FLAKES: [(f64, f64); 4] = [(0.01, 0.35), (0.05, 0.5), (0.15, 0.12), (0.4, 0.03)];
/// The share of flakes that look like an overflow.
const FALSE_OVERFLOWS: f64 = 0.05;
/// The prior weight of size not mattering. The curves of one power weigh 1 for each factor of e in scale.
const FLAT_WEIGHT: f64 = 40.0;
/// How many attempts ago the worker may have changed, with the prior weight of that. The last is never.
const ERAS: [(usize, f64); 4] = [(5, 0.01), (14, 0.02), (40, 0.04), (usize::MAX, 1.0)];
/// How many sizes the result is tabulated at.
const STEPS: usize = 48;

/// A batch's size by each measure: its number of records, and their cost.
pub(super) type Size = [f64; 2];

/// An attempt that did not time out.
pub(super) struct Load {
    pub size: Size,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy)]
pub(super) struct Failure {
    pub is_overflow: bool,
    /// The likelihood that a bad record lends it.
    pub otherwise: f64,
}

/// One way that failure may rise with size.
#[derive(Clone, Copy)]
struct Curve {
    measure: usize,
    power: i32,
    /// The size at which the hazard is 1.
    scale: f64,
    prior: f64,
}

impl Curve {
    const FLAT: Self = Self { measure: 0, power: 1, scale: f64::INFINITY, prior: FLAT_WEIGHT };

    /// Returns curves from one that hardly explains the largest failure to one that dooms the smallest.
    fn around(failures: &[Size]) -> Vec<Self> {
        let mut curves = vec![Self::FLAT];
        for (measure, power) in (0..2).flat_map(|measure| POWERS.map(|power| (measure, power))) {
            let sizes = || failures.iter().map(|size| size[measure]);
            let (Some(least), Some(most)) = (sizes().reduce(f64::min), sizes().reduce(f64::max)) else {
                break;
            };
            // Each has twice the hazard of the one before.
            let step = LN_2 / f64::from(power);
            let doublings = ((most / least).ln() / step).min(50.0) as i32;
            let scales = (-5..=doublings + 3).map(|doubling| most * (-step * f64::from(doubling)).exp());
            curves.extend(scales.map(|scale| Self { measure, power, scale, prior: step }));
        }
        curves
    }

    fn hazard(&self, size: Size) -> f64 {
        (size[self.measure] / self.scale).powi(self.power)
    }
}

/// The attempts between two of the times at which the worker may have changed.
struct Span<'a> {
    successes: Vec<Size>,
    failures: Vec<(Size, &'a Failure)>,
}

impl<'a> Span<'a> {
    fn of(loads: &'a [Load]) -> Self {
        Self {
            successes: loads.iter().filter(|load| load.failure.is_none()).map(|load| load.size).collect(),
            failures: loads.iter().filter_map(|load| Some((load.size, load.failure.as_ref()?))).collect(),
        }
    }

    /// Returns its likelihood under `curve`, for each rate of flakes.
    fn likelihoods(&self, curve: &Curve) -> [f64; FLAKES.len()] {
        let survival = (-self.successes.iter().map(|size| curve.hazard(*size)).sum::<f64>()).exp();
        if survival < 1e-40 {
            return [0.0; FLAKES.len()];
        }
        let mut likelihoods =
            FLAKES.map(|(flake, _)| survival * (1.0 - flake).powi(self.successes.len() as i32));
        for (size, failure) in &self.failures {
            let survival = (-curve.hazard(*size).min(30.0)).exp();
            for (likelihood, (flake, _)) in likelihoods.iter_mut().zip(FLAKES) {
                let flake = if failure.is_overflow { flake * FALSE_OVERFLOWS } else { flake };
                *likelihood *= (1.0 - (1.0 - flake) * survival + failure.otherwise).min(1.0);
            }
        }
        likelihoods
    }
}

/// Returns the chance that each of `curves` is the one that holds now. `loads` are newest first.
fn weigh(curves: &[Curve], loads: &[Load]) -> Vec<f64> {
    let end = |era: usize| ERAS[era].0.min(loads.len());
    let spans: [Span<'_>; ERAS.len()] =
        from_fn(|era| Span::of(&loads[era.checked_sub(1).map_or(0, end)..end(era)]));
    let fits: Vec<_> =
        curves.iter().map(|curve| spans.each_ref().map(|span| span.likelihoods(curve))).collect();
    let joint = |curve: usize, eras: std::ops::Range<usize>| {
        let fit = |flake: usize| fits[curve][eras.clone()].iter().map(|span| span[flake]).product::<f64>();
        curves[curve].prior * (0..FLAKES.len()).map(|flake| FLAKES[flake].1 * fit(flake)).sum::<f64>()
    };
    let mut weights = vec![0.0; curves.len()];
    for (era, (_, prior)) in ERAS.into_iter().enumerate() {
        // What came before a change is explained by a curve of its own.
        let before: f64 = (0..curves.len()).map(|curve| joint(curve, era + 1..ERAS.len())).sum();
        for (curve, weight) in weights.iter_mut().enumerate() {
            *weight += prior * before * joint(curve, 0..era + 1);
        }
    }
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.into_iter().map(|weight| weight / total).collect()
}

/// The chance that a batch fails for its size.
pub(super) struct Strain {
    least: Size,
    /// The logarithm of the ratio between neighbouring sizes in `moments`.
    step: Size,
    /// By measure and size, the mean of the risk and of its square.
    moments: [[[f64; 2]; STEPS]; 2],
}

impl Strain {
    /// Fits `loads`, which are newest first, for batches from `least` to `most`.
    pub fn fit(loads: &[Load], least: Size, most: Size) -> Self {
        let step: Size =
            from_fn(|measure| (most[measure] / least[measure]).ln().max(0.1) / (STEPS - 1) as f64);
        let sizes: [Size; STEPS] =
            from_fn(|place| from_fn(|measure| least[measure] * (place as f64 * step[measure]).exp()));
        let failures: Vec<_> =
            loads.iter().filter(|load| load.failure.is_some()).map(|load| load.size).collect();
        let curves = Curve::around(&failures);
        let mut moments = [[[0.0; 2]; STEPS]; 2];
        for (curve, weight) in curves.iter().zip(weigh(&curves, loads)).filter(|(_, weight)| *weight > 0.001)
        {
            for ([mean, square], size) in moments[curve.measure].iter_mut().zip(sizes) {
                let risk = 1.0 - (-curve.hazard(size)).exp();
                *mean += weight * risk;
                *square += weight * risk * risk;
            }
        }
        Self { least, step, moments }
    }

    /// Returns the chance that a batch fails for its size, less `optimism` standard deviations of it.
    pub fn risk(&self, size: Size, optimism: f64) -> f64 {
        let [mut mean, mut square] = [0.0; 2];
        for (measure, table) in self.moments.iter().enumerate() {
            let place = (size[measure] / self.least[measure]).ln() / self.step[measure];
            let below = (place as usize).min(STEPS - 2);
            let share = (place - below as f64).clamp(0.0, 1.0);
            mean += table[below][0] + share * (table[below + 1][0] - table[below][0]);
            square += table[below][1] + share * (table[below + 1][1] - table[below][1]);
        }
        (mean - optimism * (square - mean * mean).max(0.0).sqrt()).max(0.0)
    }
}
