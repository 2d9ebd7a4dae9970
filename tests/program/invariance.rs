//! Seeded jobs whose answer must not depend on idle ground, the origin, the units or what went before.

use super::*;

/// A footing of half-width 1, or a vertical cut 3 deep.
#[derive(Clone, Debug)]
struct Job {
    is_cut: bool,
    is_round: bool,
    is_at_rest: bool,
    shape: &'static str,
    cohesion: f64,
    friction: f64,
    poisson: f64,
    kind: &'static str,
    /// Whether the box is 100 times as wide, with the same cells near the load.
    is_wide: bool,
    origin: [f64; 2],
    /// The size of a metre and of a kilopascal in the deck's units.
    metre: f64,
    kilopascal: f64,
    /// Stages that come before the last, and keys of the last.
    before: &'static str,
    keys: &'static str,
}

impl Job {
    fn draw(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (is_cut, is_clay) = (seed % 4 == 3, random.bool());
        Self {
            is_cut,
            is_round: !is_cut && random.bool(),
            is_at_rest: random.bool(),
            shape: if random.bool() { "quad" } else { "tri" },
            cohesion: 8.0 + 3.0 * random.f64(),
            friction: if is_clay { 0.0 } else { 5.0 + 10.0 * random.f64() },
            poisson: if is_clay { 0.49 } else { 0.4 },
            kind: ["strength-reduction", "limit-load", "load"][seed as usize % 3],
            is_wide: false,
            origin: [0.0; 2],
            metre: 1.0,
            kilopascal: 1.0,
            before: "",
            keys: "",
        }
    }

    fn deck(&self) -> String {
        let Self { shape, friction, poisson, kind, before, keys, .. } = self;
        let [x, y] = self.origin.map(|origin| move |length: f64| origin + self.metre * length);
        let stress = |value: f64| self.kilopascal * value;
        let (far, more_cells, more_growth) = if self.is_wide { (1000.0, ", 8", ", 1.9") } else { (10.0, "", "") };
        let breaks = if self.is_wide { vec![x(1.0), x(10.0)] } else { vec![x(1.0)] };
        let (group, load) = match (self.is_cut, *kind) {
            (true, "limit-load") => {
                ([x(0.0), y(-3.0), x(1.0), y(0.0)], format!("remove = ['at'], pressure.ymax = {}", stress(1.0)))
            }
            (true, _) => ([x(0.0), y(-3.0), x(1.0), y(0.0)], "remove = ['at'], gravity = 2".into()),
            (false, "load") => ([x(0.0), y(0.0), x(1.0), y(0.0)], format!("pressure.at = {}", stress(400.0))),
            (false, _) => ([x(0.0), y(0.0), x(1.0), y(0.0)], format!("pressure.at = {}", stress(40.0))),
        };
        let compare = if *kind == "load" { "" } else { "compare = false," };
        format!(
            "analysis = '{}'
             mesh.box = {{ from = [{}, {}], to = [{}, {}], breaks = [{breaks:?}, [{}]], \
                           cells = [[3, 6{more_cells}], [1, 5]], growth = [[0.8, 1.45{more_growth}], [1, 0.65]], shape = '{shape}' }}
             groups.at.box = [{:?}, {:?}]
             material.soil = {{ young = {}, poisson = {poisson}, cohesion = {}, friction = {friction}, \
                                dilation = {friction}, unit_weight = {} }}
             supports = {{ xmin = 'x', xmax = 'x', ymin = 'xy' }}
             initial.stress = '{}'
             output.fields = 'none'
             stage = [{before} {{ {keys} {compare} kind = '{kind}', {load} }}]",
            if self.is_round { "axisymmetric" } else { "plane-strain" },
            x(0.0),
            y(-5.0),
            x(far),
            y(0.0),
            y(-3.0),
            &group[..2],
            &group[2..],
            stress(1e4),
            stress(self.cohesion + if self.is_cut { 10.0 } else { 0.0 }),
            stress(18.0) / self.metre,
            if self.is_at_rest { "k0" } else { "none" },
        )
    }

    /// The status and the factor of the last stage.
    fn answer(&self) -> (Value, f64) {
        let site = Site::with(&self.deck());
        let ran = site.run(&[]);
        assert!([0, 3].contains(&ran.code), "{}", ran.err);
        let stage = site.summary()["stages"].as_array().unwrap().last().unwrap().clone();
        let key = if self.kind == "strength-reduction" { "factor_of_safety" } else { "load_factor" };
        assert!(stage["status"] != "not-converged", "{}", self.deck());
        (stage["status"].clone(), number(&stage, key))
    }
}

/// Compares the answers of two variants of each seeded job.
#[track_caller]
fn agree(seeds: std::ops::Range<u64>, tolerance: f64, variants: impl Fn(Job) -> [Job; 2]) {
    for jobs in seeds.map(Job::draw).map(variants) {
        let [(status, factor), (other_status, other)] = jobs.each_ref().map(Job::answer);
        let is_same = status == other_status && (other / factor - 1.0).abs() <= tolerance;
        assert!(is_same, "{status} at {factor}, but {other_status} at {other} for\n{}", jobs[1].deck());
    }
}

#[test]
fn a_box_a_hundred_times_as_wide_gives_the_same_answer() {
    agree(0..12, 0.01, |job| [job.clone(), Job { is_wide: true, ..job }]);
}

#[test]
fn map_coordinates_give_the_same_answer() {
    agree(12..24, 1e-3, |job| {
        let origin = [if job.is_round { 0.0 } else { 512_345.678 }, 5_123_456.789];
        [job.clone(), Job { origin, ..job }]
    });
}

#[test]
fn other_units_give_the_same_answer() {
    agree(24..30, 1e-3, |job| [job.clone(), Job { metre: 1e3, kilopascal: 1e-3, ..job }]);
    agree(30..36, 1e-3, |job| [job.clone(), Job { metre: 1e-3, kilopascal: 1e3, ..job }]);
}

#[test]
fn an_earlier_collapse_stage_changes_no_answer() {
    let before = "{}, { kind = 'limit-load', pressure.ymax = 1, compare = false }, { pressure.ymax = 'none' },";
    agree(36..48, 1e-3, |job| [Job { before: "{},", ..job.clone() }, Job { before, ..job }]);
}

#[test]
fn a_reset_of_displacements_changes_no_answer() {
    let keys = "reset_displacement = true,";
    agree(48..60, 1e-6, |job| [Job { before: "{},", ..job.clone() }, Job { before: "{},", keys, ..job }]);
}
