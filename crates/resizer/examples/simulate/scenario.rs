//! The kinds of worker and queue that are simulated.

/// What is kept of an attempt that does not finish.
#[derive(Clone, Copy, PartialEq)]
pub enum Credit {
    /// Nothing. A failure shows at the end, as with one build for the batch.
    Nothing,
    /// Nothing, and the worker stops at the record that fails.
    NothingEarly,
    /// The records before the one that fails.
    InOrder,
    /// Every record that there was time for, but the ones that fail.
    EachAlone,
    /// The same, as under `unstall run`: each record may be botched, and every one that fails is blamed.
    Landing,
}

/// How the groups lie in the queue.
#[derive(Clone, Copy)]
pub enum Order {
    Mixed,
    /// In runs of about so many records.
    Runs(usize),
}

/// A limit besides the time budget.
#[derive(Clone, Copy)]
pub enum Limit {
    None,
    /// The context overflows at this total size. A record's size is its group's cost, with its own scatter.
    Context(f64),
    /// Half of the batches of this many records fail, and the hazard goes with the square of the number.
    /// With landing, half of the records at this place in a batch are botched.
    Muddle(f64),
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    pub records: usize,
    /// Seconds for each attempt.
    pub overhead: f64,
    /// Mean seconds for a record, in each group.
    pub groups: &'static [f64],
    pub order: Order,
    /// Whether the queue names the groups.
    pub shows_groups: bool,
    /// The standard deviation of the logarithm of a record's cost.
    pub scatter: f64,
    /// The last record's cost, as a multiple of what it would be at the head of the queue.
    pub drift: f64,
    pub budget: f64,
    pub limit: Limit,
    pub credit: Credit,
    /// The share of records that can never succeed.
    pub bad: f64,
    /// A bad record uses up the budget instead of failing.
    pub hangs: bool,
    /// The chance that the error names a bad record.
    pub blame: f64,
    /// The chance that an attempt fails for no reason. With landing, that a record is botched.
    pub flake: f64,
    /// The chance that an attempt meets a provider's outage.
    pub outage: f64,
    /// Whether the scheduler logs `stop` events.
    pub logs_stops: bool,
}

const SHORT: Scenario = Scenario {
    name: "",
    records: 400,
    overhead: 30.0,
    groups: &[10.0],
    order: Order::Runs(60),
    shows_groups: true,
    scatter: 0.35,
    drift: 1.0,
    budget: 300.0,
    limit: Limit::None,
    credit: Credit::Nothing,
    bad: 0.0,
    hangs: false,
    blame: 0.8,
    flake: 0.05,
    outage: 0.02,
    logs_stops: true,
};

const LONG: Scenario = Scenario { overhead: 200.0, groups: &[120.0], budget: 3600.0, ..SHORT };

const LANDING: Scenario = Scenario { credit: Credit::Landing, flake: 0.1, ..LONG };

/// The scenarios that the planner's priors were chosen on.
#[rustfmt::skip]
pub const TUNING: &[Scenario] = &[
    Scenario { name: "healthy", ..SHORT },
    Scenario { name: "always too large", groups: &[45.0], ..SHORT },
    Scenario { name: "too large, partial credit", groups: &[45.0], credit: Credit::InOrder, bad: 0.01, ..SHORT },
    Scenario { name: "groups in runs", groups: &[6.0, 20.0, 60.0], bad: 0.01, ..SHORT },
    Scenario { name: "groups mixed", groups: &[8.0, 8.0, 80.0], order: Order::Mixed, bad: 0.01, ..SHORT },
    Scenario { name: "unnamed groups in runs", groups: &[6.0, 60.0], shows_groups: false, ..SHORT },
    Scenario { name: "3% bad", bad: 0.03, ..SHORT },
    Scenario { name: "3% bad, low overhead", bad: 0.03, overhead: 5.0, groups: &[15.0], credit: Credit::NothingEarly, ..SHORT },
    Scenario { name: "2% bad, never named", bad: 0.02, blame: 0.0, ..SHORT },
    Scenario { name: "long attempts", groups: &[60.0, 600.0], bad: 0.02, ..LONG },
    Scenario { name: "long, partial credit", groups: &[50.0, 150.0, 500.0], bad: 0.03, credit: Credit::InOrder, ..LONG },
    Scenario { name: "50 records, too large", records: 50, groups: &[60.0], bad: 0.02, ..SHORT },
    Scenario { name: "50 records, groups", records: 50, groups: &[70.0, 700.0], order: Order::Runs(12), ..LONG },
    Scenario { name: "50 records, healthy", records: 50, ..LONG },
    Scenario { name: "costs rise fivefold", groups: &[15.0], drift: 5.0, bad: 0.01, ..SHORT },
    Scenario { name: "wide scatter", groups: &[35.0], scatter: 0.8, ..SHORT },
    Scenario { name: "context overflow", groups: &[4.0, 16.0], limit: Limit::Context(80.0), budget: 900.0, ..SHORT },
    Scenario { name: "context, unnamed groups", groups: &[4.0, 16.0], shows_groups: false, limit: Limit::Context(80.0), budget: 900.0, ..SHORT },
    Scenario { name: "failure rises with size", limit: Limit::Muddle(8.0), ..SHORT },
    Scenario { name: "no stops logged", groups: &[45.0], bad: 0.01, logs_stops: false, ..SHORT },
    Scenario { name: "bad records hang", groups: &[15.0], bad: 0.02, hangs: true, blame: 0.0, ..SHORT },
    Scenario { name: "landing, 3% bad", bad: 0.03, ..LANDING },
    Scenario { name: "landing, too large", groups: &[200.0, 900.0], bad: 0.02, ..LANDING },
    Scenario { name: "landing, context", groups: &[150.0], limit: Limit::Context(900.0), bad: 0.01, ..LANDING },
    Scenario { name: "landing, late botches", groups: &[300.0], limit: Limit::Muddle(9.0), ..LANDING },
];

/// Scenarios that no prior or rule was chosen on. Keep it so.
#[rustfmt::skip]
pub const HELD_OUT: &[Scenario] = &[
    Scenario { name: "healthy, 1,000 records", records: 1000, overhead: 90.0, groups: &[20.0, 40.0], ..LONG },
    Scenario { name: "5,000 records", records: 5000, overhead: 45.0, groups: &[7.0, 25.0, 70.0, 12.0], order: Order::Runs(150), bad: 0.01, budget: 420.0, ..SHORT },
    Scenario { name: "one or two fit", records: 200, overhead: 20.0, groups: &[110.0], scatter: 0.2, bad: 0.005, ..SHORT },
    Scenario { name: "high overhead", overhead: 700.0, groups: &[180.0], budget: 1800.0, bad: 0.02, credit: Credit::NothingEarly, ..LONG },
    Scenario { name: "eight groups mixed", groups: &[40.0, 60.0, 90.0, 130.0, 180.0, 250.0, 320.0, 400.0], order: Order::Mixed, budget: 1500.0, bad: 0.015, ..LONG },
    Scenario { name: "unnamed groups mixed", groups: &[5.0, 50.0], order: Order::Mixed, shows_groups: false, budget: 240.0, bad: 0.01, ..SHORT },
    Scenario { name: "a check for each record", groups: &[9.0, 90.0], order: Order::Runs(25), credit: Credit::EachAlone, budget: 600.0, bad: 0.03, ..SHORT },
    Scenario { name: "60 records, three groups", records: 60, overhead: 15.0, groups: &[4.0, 40.0, 14.0], order: Order::Runs(20), budget: 180.0, bad: 0.02, ..SHORT },
    Scenario { name: "costs fall, many outages", records: 800, groups: &[900.0], drift: 0.15, outage: 0.15, bad: 0.01, ..LONG },
    Scenario { name: "poor blame, more flakes", groups: &[28.0], bad: 0.025, blame: 0.5, flake: 0.1, ..SHORT },
    Scenario { name: "context, groups mixed", groups: &[30.0, 300.0], order: Order::Mixed, limit: Limit::Context(1000.0), bad: 0.01, ..LONG },
    Scenario { name: "long, failure rises with size", records: 150, limit: Limit::Muddle(6.0), bad: 0.01, credit: Credit::NothingEarly, ..LONG },
];

/// The same, with landing.
#[rustfmt::skip]
pub const HELD_OUT_LANDING: &[Scenario] = &[
    Scenario { name: "careful worker", records: 100, overhead: 300.0, groups: &[150.0, 240.0], flake: 0.03, ..LANDING },
    Scenario { name: "sloppy worker, 5% bad", records: 200, overhead: 240.0, groups: &[200.0], flake: 0.25, bad: 0.05, ..LANDING },
    Scenario { name: "three or four fit", records: 120, overhead: 150.0, groups: &[450.0], budget: 1800.0, bad: 0.02, ..LANDING },
    Scenario { name: "small context, groups mixed", groups: &[60.0, 400.0], order: Order::Mixed, limit: Limit::Context(1100.0), bad: 0.02, ..LANDING },
    Scenario { name: "tires early", records: 250, overhead: 120.0, groups: &[220.0], limit: Limit::Muddle(6.0), bad: 0.01, ..LANDING },
    Scenario { name: "bad records hang", records: 200, groups: &[100.0], budget: 1500.0, bad: 0.02, hangs: true, ..LANDING },
];

/// Draws a scenario at random, with a number of records in this range. Learning is much of a short queue's cost.
pub fn drawn(seed: u64, (least, most): (f64, f64)) -> Scenario {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let mut between = |low: f64, high: f64| low * (high / low).powf(rng.f64());
    let budget = between(120.0, 3600.0);
    let (overhead, dearest) = (budget * between(0.02, 0.35), budget * between(0.015, 0.35));
    let (records, scatter, run) =
        (between(least, most) as usize, between(0.15, 0.6), between(10.0, 80.0) as usize);
    let (drift, limit) = (between(0.25, 2.5), between(3.0, 12.0));
    let groups: &[f64] =
        pick(rng, &[&[1.0][..], &[1.0], &[1.0, 0.1], &[1.0, 0.3, 0.1], &[1.0, 0.5, 0.3, 0.2, 0.1]]);
    Scenario {
        name: "drawn at random",
        records,
        overhead,
        groups: Vec::leak(groups.iter().map(|share| share * dearest).collect()),
        order: pick(rng, &[Order::Mixed, Order::Runs(run), Order::Runs(run)]),
        shows_groups: rng.f64() < 0.8,
        scatter,
        drift: pick(rng, &[1.0, 1.0, 1.0, drift]),
        budget,
        limit: match rng.u8(..10) {
            0 => Limit::Context(limit * dearest * 0.7),
            1 => Limit::Muddle(limit + 2.0),
            _ => Limit::None,
        },
        credit: pick(
            rng,
            &[
                Credit::Nothing,
                Credit::Nothing,
                Credit::NothingEarly,
                Credit::InOrder,
                Credit::EachAlone,
                Credit::Landing,
            ],
        ),
        bad: pick(rng, &[0.0, 0.0, 0.01, 0.02, 0.03]),
        blame: pick(rng, &[0.7, 0.8, 0.9]),
        ..SHORT
    }
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
