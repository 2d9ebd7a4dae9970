//! The flow net of a seepage stage: lines of equal head, lines of flow and the free surface.
//!
//! A 3D model shows its middle section, and has no lines of flow there, since water crosses that.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::sketch::Sketch;
use crate::analysis::linear_system;
use crate::backend::cpu::Cpu;
use crate::deck::Quantity;
use crate::linear::ScalarSolver;
use crate::model::{Model, Stage};
use crate::profile::Profile;
use crate::sparse::Pattern;
use crate::tensor::{AXIS_NAMES, mean};
use crate::text::show;

/// The drops of head, and the channels of flow, that the net has.
const DROPS: usize = 12;
const CHANNELS: usize = 8;
/// The ends of lines are stored as whole steps, and the section is this many across.
const STEPS: f64 = 10_000.0;
/// The weight of a dry triangle in the fit of the stream function.
const DRY: f64 = 1e-6;

/// A point of the section: its place along it, its height and its pressure head.
type Point = [f64; 3];

/// Triangles, whose points are those of one material each.
#[derive(Default)]
struct Section {
    points: Vec<Point>,
    triangles: Vec<[usize; 3]>,
}

impl Section {
    /// Cuts the tetrahedra where `beyond` changes its sign.
    fn through(points: &[Point], beyond: &[f64], tetrahedra: impl Iterator<Item = [u32; 4]>) -> Self {
        let (mut section, mut known) = (Self::default(), BTreeMap::new());
        for corners in tetrahedra.map(|own| own.map(|vertex| vertex as usize)) {
            let pairs = corners.iter().flat_map(|&a| corners.map(|b| (a, b)));
            let cut = |(a, b): (usize, usize)| {
                *known.entry((a, b)).or_insert_with(|| {
                    section.points.push(between(points[a], points[b], beyond[a] / (beyond[a] - beyond[b])));
                    section.points.len() - 1
                })
            };
            let ends: Vec<usize> = pairs.filter(|&(a, b)| beyond[a] > 0.0 && beyond[b] <= 0.0).map(cut).collect();
            section.triangles.extend(ends.windows(3).map(|own| [own[0], own[1], own[2]]));
        }
        section
    }

    /// Yields the edges that only one triangle has, which bound each material.
    fn outline(&self) -> impl Iterator<Item = [Point; 2]> {
        let mut counts = BTreeMap::new();
        for &[a, b, c] in &self.triangles {
            [[a, b], [b, c], [c, a]].iter().for_each(|&[a, b]| *counts.entry([a.min(b), a.max(b)]).or_insert(0) += 1);
        }
        counts.into_iter().filter(|own| own.1 == 1).map(|(ends, _)| ends.map(|end| self.points[end]))
    }

    /// Yields the pieces of the line on which a field has this `level`.
    fn contour(&self, field: &[f64], level: f64) -> impl Iterator<Item = [Point; 2]> {
        self.triangles.iter().filter_map(move |&[a, b, c]| {
            let crossed =
                [[a, b], [b, c], [c, a]].into_iter().filter(|&[a, b]| (field[a] > level) != (field[b] > level));
            let mut ends = crossed
                .map(|[a, b]| between(self.points[a], self.points[b], (level - field[a]) / (field[b] - field[a])));
            Some([ends.next()?, ends.next()?])
        })
    }

    /// Returns the wet parts of the lines that divide the wet range of a field into so many `parts`, and that range.
    fn wet_contours(&self, field: &[f64], parts: usize) -> (Vec<[Point; 2]>, [f64; 2]) {
        let wet = self.triangles.iter().filter(|own| self.is_wet(own)).flatten().map(|&point| field[point]);
        let [low, high] = wet.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)]);
        let clip = |[a, b]: [Point; 2]| {
            let surface = between(a, b, a[2] / (a[2] - b[2]));
            (a[2].max(b[2]) > 0.0).then(|| [a, b].map(|end| if end[2] < 0.0 { surface } else { end }))
        };
        let levels = (1..parts).map(|k| low + (high - low) * k as f64 / parts as f64).filter(|_| low < high);
        (levels.flat_map(|level| self.contour(field, level)).filter_map(clip).collect(), [low, high])
    }

    fn is_wet(&self, triangle: &[usize; 3]) -> bool {
        let heads = triangle.map(|point| self.points[point][2]);
        heads.iter().all(|&head| head >= 0.0) && heads.iter().any(|&head| head > 0.0)
    }
}

fn between(a: Point, b: Point, share: f64) -> Point {
    std::array::from_fn(|k| a[k] + share * (b[k] - a[k]))
}

/// Fits a function at each point whose gradient is Darcy's flow turned through a right angle. Equal flows pass between its contours.
fn stream_function(model: &Model, (sketch, materials): (&Sketch, &[u32]), section: &Section) -> Option<Vec<f64>> {
    let mut numbers = BTreeMap::new();
    let rows: Vec<u32> = (sketch.vertices.iter())
        .map(|&(node, _)| {
            let next = numbers.len() as u32;
            *numbers.entry(node).or_insert(next)
        })
        .collect();
    let count = numbers.len();
    let pairs = section.triangles.iter().flat_map(|own| own.iter().flat_map(|&a| own.map(|b| (rows[a], rows[b]))));
    let listed = Pattern::from_pairs(count, count, pairs.chain((0..count as u32).map(|row| (row, row))));
    let pattern = Arc::new(Pattern::from_rows(count, count, |row, set| set.extend(listed.row(row))));
    let profile = Profile::default();
    let mut solver =
        ScalarSolver::new(&Cpu, &pattern, 2, linear_system::settings(&Default::default()), &profile).ok()?;
    let mut sums = vec![0.0; count];
    for triangle in &section.triangles {
        let [a, b, c] = triangle.map(|point| section.points[point]);
        let doubled = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
        if doubled == 0.0 {
            continue;
        }
        let gradients =
            [[b, c], [c, a], [a, b]].map(|[from, to]| [(from[1] - to[1]) / doubled, (to[0] - from[0]) / doubled]);
        let slope =
            |k: usize| [a, b, c].iter().zip(gradients).map(|(point, own)| (point[1] + point[2]) * own[k]).sum::<f64>();
        let permeability = model.deck.materials[materials[triangle[0]] as usize].permeability.unwrap_or_default();
        let ring = if model.domain.is_axisymmetric() { a[0] + b[0] + c[0] } else { 1.0 };
        let (weight, turned) = match section.is_wet(triangle) {
            true => (doubled.abs(), [ring * permeability[1] * slope(1), -ring * permeability[0] * slope(0)]),
            false => (DRY * doubled.abs(), [0.0; 2]),
        };
        for (&point, own) in triangle.iter().zip(gradients) {
            sums[rows[point] as usize] += weight * (own[0] * turned[0] + own[1] * turned[1]);
            for (&other, theirs) in triangle.iter().zip(gradients) {
                solver.matrix.values[pattern.find(rows[point] as usize, rows[other])?] +=
                    weight * (own[0] * theirs[0] + own[1] * theirs[1]);
            }
        }
    }
    // The function's constant is free, so a trace of each diagonal entry settles it.
    for row in 0..count {
        solver.matrix.values[pattern.find(row, row as u32)?] += 1e-5 * DRY;
    }
    solver.refresh(true, None).ok()?;
    let (values, _) = solver.solve(&sums, 1e-8).ok()?;
    Some(rows.iter().map(|&row| values[row as usize]).collect())
}

/// Returns the net's lines, its place and its caption. Each vertex has one of `materials` and of the pressure `heads`,
/// and `activity` says which simplices are there.
pub fn flow_net(
    model: &Model,
    stage: &Stage,
    (sketch, materials): (&Sketch, &[u32]),
    activity: &[bool],
    heads: &[f64],
) -> Value {
    let (domain, up) = (&model.domain, model.domain.up);
    let (along, extent, [low, high]) = (usize::from(up == 0), domain.mesh.extent(), domain.mesh.bounds());
    let points: Vec<Point> =
        sketch.positions.iter().zip(heads).map(|(at, head)| [at[along], at[up], head.max(-extent)]).collect();
    let simplices = sketch.simplices.iter().zip(activity).filter(|own| *own.1).map(|own| *own.0);
    let (across, mut origin) = (3 - up - along, mean([low, high]));
    let (section, title) = if domain.dim() == 2 {
        let triangles = simplices.map(|own| [0, 1, 2].map(|k| own[k] as usize)).collect();
        (Section { points, triangles }, "flow net".into())
    } else {
        let beyond: Vec<f64> = sketch.positions.iter().map(|at| at[across] - origin[across]).collect();
        let title = format!("heads on the section at {} = {}", AXIS_NAMES[across], show(origin[across]));
        (Section::through(&points, &beyond, simplices), title)
    };
    let total: Vec<f64> = section.points.iter().map(|point| point[1] + point[2]).collect();
    let (mut equal, [least, most]) = section.wet_contours(&total, DROPS);
    let flows = most - least > 1e-9 * extent;
    let is_steady = flows && domain.dim() == 2 && stage.spec.water.time.is_none();
    let stream = is_steady.then(|| stream_function(model, (sketch, materials), &section)).flatten();
    let mut caption = String::from("The heavy line is the free surface.");
    if flows {
        let (from, to) = (show(least), model.deck.with_unit(show(most), Quantity::Length));
        caption += &format!(" Grey lines divide the heads from {from} to {to} into {DROPS} equal drops.");
    } else {
        equal.clear();
    }
    caption += if stream.is_some() { " Equal flows pass between the blue lines." } else { "" };

    let step = (high[along] - low[along]).max(high[up] - low[up]) / STEPS;
    (origin[along], origin[up]) = (low[along], low[up]);
    let stored = |pieces: &mut dyn Iterator<Item = [Point; 2]>| -> Vec<[[i32; 2]; 2]> {
        let steps = |end: Point| [end[0] - low[along], end[1] - low[up]].map(|x| (x / step).round() as i32);
        pieces.map(|ends| ends.map(steps)).filter(|[a, b]| a != b).collect()
    };
    let pressures: Vec<f64> = section.points.iter().map(|point| point[2]).collect();
    json!({
        "title": title,
        "caption": caption,
        "origin": origin,
        "along": along,
        "step": step,
        "equal": stored(&mut equal.into_iter()),
        "flow": stored(&mut stream.iter().flat_map(|own| section.wet_contours(own, CHANNELS).0)),
        "outline": stored(&mut section.outline()),
        "surface": stored(&mut section.contour(&pressures, 1e-9 * extent)),
    })
}
