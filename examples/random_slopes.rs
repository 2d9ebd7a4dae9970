//! Finds the factor of safety F of seeded random slopes, and confirms each with ordinary load stages:
//! with its strength divided by 0.98 F a slope must stand, and by 1.02 F it must collapse.
//!
//! Usage: `cargo run --release --example random_slopes -- [COUNT [FIRST]]`

use std::fmt::Write;
use std::path::Path;

use rayon::prelude::*;
use slipline::{Backend, Model, Options, Results};

const HEIGHT: f64 = 10.0;
const FOUNDATION: f64 = 5.0;
/// Cells along the face and up it, beside it on each side, and down the foundation.
const CELLS: [usize; 3] = [12, 7, 4];

struct Soil {
    cohesion: f64,
    friction: f64,
    dilation: f64,
    unit_weight: f64,
}

struct Slope {
    /// The horizontal length of the face.
    run: f64,
    /// From the bottom up, each with the first row of cells above it.
    layers: Vec<(usize, Soil)>,
    /// The height of the water table behind the crest; it falls to the toe.
    water: Option<f64>,
    flow: &'static str,
}

impl Slope {
    fn draw(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
        let (rows, count) = (CELLS[0] + CELLS[2], between(1.0, 4.0) as usize);
        let layer = |k: usize| {
            let friction = if between(0.0, 1.0) < 0.15 { 0.0 } else { between(0.0, 45.0) };
            // Cohesion goes down to nearly nothing, where friction is there to hold the slope.
            let cohesion = 10f64.powf(between(if friction < 10.0 { 0.7 } else { -2.0 }, 1.8));
            let top =
                if k == count { rows } else { (rows as f64 * (k as f64 + between(-0.3, 0.3)) / count as f64) as usize };
            (
                top,
                Soil {
                    cohesion,
                    friction,
                    dilation: friction * between(-1.0, 1.0).max(0.0),
                    unit_weight: between(16.0, 22.0),
                },
            )
        };
        let layers = (1..=count).map(layer).collect();
        let water = Some(between(-0.9, 0.9) * HEIGHT).filter(|&height| height > 0.0);
        Self {
            run: HEIGHT / between(15.0, 70.0).to_radians().tan(),
            layers,
            water,
            flow: if seed.is_multiple_of(4) { "associated" } else { "davis" },
        }
    }

    /// Triangles in level rows, as MSH 2.2. The toe is at the origin, and the slope rises toward -x.
    fn mesh(&self) -> String {
        let [face, side, below] = CELLS;
        let (columns, rows, toe) = (face + 2 * side, face + below, face + side);
        let graded = |k: usize, count: usize| (k as f64 / count as f64).powf(1.6);
        let (mut nodes, mut cells) = (String::new(), Vec::new());
        for (j, i) in (0..=rows).flat_map(|j| (0..=columns).map(move |i| (j, i))) {
            let y = if j < below {
                -FOUNDATION * graded(below - j, below)
            } else {
                HEIGHT * (j - below) as f64 / face as f64
            };
            let (edge, back) = (-self.run * y.max(0.0) / HEIGHT, -self.run - 1.5 * HEIGHT);
            let x = if i > toe {
                1.5 * HEIGHT * graded(i - toe, side)
            } else {
                edge + (back - edge) * graded(toe - i, toe)
            };
            let node = j * (columns + 1) + i + 1;
            writeln!(nodes, "{node} {x} {y} 0").unwrap();
            if j < rows && i < if j < below { columns } else { toe } {
                let (layer, above) =
                    (1 + self.layers.iter().position(|layer| j < layer.0).unwrap(), node + columns + 1);
                for [a, b, c] in [[node, node + 1, above], [node + 1, above + 1, above]] {
                    cells.push(format!("{} 2 2 {layer} 1 {a} {b} {c}\n", cells.len() + 1));
                }
            }
        }
        let (count, total) = ((rows + 1) * (columns + 1), cells.len());
        format!(
            "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{count}\n{nodes}$EndNodes\n$Elements\n{total}\n\
             {}$EndElements\n",
            cells.concat()
        )
    }

    fn solve(&self, mesh: &Path, kind: &str, reduction: f64) -> Result<Results, slipline::Error> {
        let mut deck = format!(
            "analysis = 'plane-strain'\nmesh.file = {mesh:?}\nsupports = {{ xmin = 'x', xmax = 'x', ymin = 'xy' }}\n"
        );
        let compare = if kind == "load" { "" } else { ", compare = false" };
        writeln!(deck, "stage = [{{ name = 'slope', kind = '{kind}', flow = '{}'{compare} }}]", self.flow).unwrap();
        if let Some(height) = self.water {
            writeln!(deck, "water = {{ unit_weight = 9.81, table = [[{}, {height}], [0, 0]] }}", -self.run).unwrap();
        }
        for (k, (_, soil)) in self.layers.iter().enumerate() {
            let [friction, dilation] =
                [soil.friction, soil.dilation].map(|angle| (angle.to_radians().tan() / reduction).atan().to_degrees());
            let (cohesion, weight) = (soil.cohesion / reduction, soil.unit_weight);
            let strength = format!("cohesion = {cohesion}, friction = {friction}, dilation = {dilation}");
            writeln!(deck, "material.{} = {{ young = 1e5, poisson = 0.3, {strength}, unit_weight = {weight} }}", k + 1)
                .unwrap();
        }
        Model::from_toml(&deck)?.run(&Options::default().backend(Backend::Cpu))
    }
}

/// The confirmed factor, or what went wrong.
fn confirm(seed: u64) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let (mut slope, folder) = (Slope::draw(seed), tempfile::tempdir()?);
    let mesh = folder.path().join("slope.msh");
    std::fs::write(&mesh, slope.mesh())?;
    let (mut results, mut remark) = (slope.solve(&mesh, "strength-reduction", 1.0)?, "");
    // Davis' rule caps the strength however low the factor goes, so under it a steep slope may have none.
    if results.has_collapsed() && slope.flow == "davis" && slope.solve(&mesh, "load", 0.01)?.has_collapsed() {
        (slope.flow, remark) = ("associated", " with associated flow; it cannot stand under Davis' rule");
        results = slope.solve(&mesh, "strength-reduction", 1.0)?;
    }
    let factor = results.value("slope", "factor_of_safety").ok_or("no factor was found")?;
    if !slope.solve(&mesh, "load", 0.98 * factor)?.is_complete() {
        return Err(format!("it does not stand at 0.98 times {factor:.4}").into());
    }
    if !slope.solve(&mesh, "load", 1.02 * factor)?.has_collapsed() {
        return Err(format!("it does not collapse at 1.02 times {factor:.4}").into());
    }
    Ok(format!("{factor:.3}{remark}"))
}

fn main() -> std::process::ExitCode {
    let argument = |place: usize, default: u64| {
        std::env::args().nth(place).map_or(default, |text| text.parse().expect("a whole number"))
    };
    let (count, first) = (argument(1, 200), argument(2, 1));
    let report = |&seed: &u64| {
        let verdict = confirm(seed);
        println!("slope {seed}: {}", verdict.as_ref().map_or_else(|fault| format!("FAILED: {fault}"), String::clone));
        verdict.is_ok()
    };
    let confirmed = (first..first + count).into_par_iter().filter(report).count() as u64;
    println!("{confirmed} of {count} confirmed");
    u8::from(confirmed < count).into()
}

#[test]
fn the_first_few_are_confirmed() {
    for seed in 1..=6 {
        confirm(seed).unwrap();
    }
}

#[test]
fn a_light_skin_that_slides_ends_as_a_collapse() {
    confirm(38).unwrap();
}

#[test]
fn a_search_that_starts_close_to_collapse_finds_its_factor() {
    confirm(276).unwrap();
}
