//! The points at which the mesh is held to the surveys.

use rayon::prelude::*;

use super::strata::Strata;
use super::window::between;
use super::{Point, Window, distance};
use crate::error::{Error, Result};
use crate::machine;
use crate::sparse::Pattern;

/// Long edges of a survey are sampled at this share of the window's diagonal, or more coarsely if that would give over
/// `MAX_ON_EDGES` points.
const STEP: f64 = 2e-3;
const MAX_ON_EDGES: f64 = 1e6;
const MAX_SAMPLES: usize = 30_000_000;
const PER_BUCKET: f64 = 8.0;

/// Points of the window, relative to its lowest corner, with the height of every top at each.
pub struct Samples {
    points: Vec<Point>,
    tops: Vec<f64>,
    layers: usize,
    /// The points in each square of an even grid.
    buckets: Pattern,
    counts: [usize; 2],
    sides: Point,
}

/// Returns the surveys' own points, points along their edges and the window's sides, and a lattice.
fn points(strata: &Strata) -> Vec<Point> {
    let window @ Window { low, high } = strata.window;
    let mut points: Vec<Point> = window.lattice().collect();
    let outline = [low, [high[0], low[1]], high, [low[0], high[1]], low];
    let edges = || {
        let surveyed = strata.surveys().flat_map(|survey| survey.edges()).filter_map(|edge| window.clip(edge));
        surveyed.chain(outline.windows(2).map(|ends| [ends[0], ends[1]]))
    };
    let step = (STEP * distance(low, high)).max(edges().map(|[a, b]| distance(a, b)).sum::<f64>() / MAX_ON_EDGES);
    for [a, b] in edges() {
        let parts = (distance(a, b) / step).round() as usize;
        points.extend((1..parts).map(|k| between(a, b, k as f64 / parts as f64)));
        points.extend([a, b].into_iter().filter(|&end| is_on_side(window.local(end), window.sides())));
    }
    let surveyed = strata.surveys().flat_map(|survey| survey.points()).filter(|&at| window.holds(at));
    points.extend(surveyed.take(MAX_SAMPLES));
    points.iter_mut().for_each(|point| *point = window.local(*point));
    points
}

pub fn is_on_side(at: Point, sides: Point) -> bool {
    (0..2).any(|axis| at[axis] == 0.0 || at[axis] == sides[axis])
}

fn bucket(at: Point, sides: Point, counts: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| ((at[axis] / sides[axis] * counts[axis] as f64) as usize).min(counts[axis] - 1))
}

impl Samples {
    /// Samples the strata, and gives them their base.
    pub fn new(strata: &mut Strata) -> Result<Self> {
        let (points, layers, sides) = (points(strata), strata.layers(), strata.window.sides());
        if points.len() > MAX_SAMPLES {
            return Err(Error::input(format!("the surveys have over {MAX_SAMPLES} points in the window"))
                .remedy("choose a smaller `window`, or export coarser surveys"));
        }
        machine::check_memory("host", (8 * (layers + 1) * points.len()) as f64, machine::free_memory())?;
        let mut tops = vec![0.0; layers * points.len()];
        let sample = |(tops, &at): (&mut [f64], &Point)| strata.tops(at, tops).err().map(|layer| (layer, at));
        if let Some((layer, at)) = tops.par_chunks_mut(layers).zip(&points).find_map_first(sample) {
            return Err(strata.uncovered(layer, at));
        }
        let width = (PER_BUCKET * strata.window.area() / points.len() as f64).sqrt();
        let counts = sides.map(|side| ((side / width) as usize).clamp(1, points.len()));
        let pairs = points.iter().zip(0..).map(|(&at, index)| {
            let [i, j] = bucket(at, sides, counts);
            ((i + counts[0] * j) as u32, index)
        });
        let buckets = Pattern::from_pairs(counts[0] * counts[1], points.len(), pairs);
        let mut samples = Self { points, tops, layers, buckets, counts, sides };
        strata.set_base(&samples)?;
        samples.tops.iter_mut().for_each(|top| *top = top.max(strata.base));
        Ok(samples)
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    fn get(&self, index: usize) -> (Point, &[f64]) {
        (self.points[index], &self.tops[index * self.layers..][..self.layers])
    }

    pub fn iter(&self) -> impl Iterator<Item = (Point, &[f64])> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Returns the least and the greatest of a function of the tops.
    pub fn range(&self, value: impl Fn(&[f64]) -> f64) -> [f64; 2] {
        let values = self.iter().map(|(_, tops)| value(tops));
        values.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], own| [least.min(own), most.max(own)])
    }

    /// Yields the samples in a rectangle, and some around it.
    pub fn near(&self, within: Window) -> impl Iterator<Item = (Point, &[f64])> {
        let [low, high] = [within.low, within.high].map(|at| bucket(at, self.sides, self.counts));
        let buckets = (low[1]..=high[1]).flat_map(move |j| (low[0]..=high[0]).map(move |i| i + self.counts[0] * j));
        buckets.flat_map(|bucket| self.buckets.row(bucket)).map(|&index| self.get(index as usize))
    }
}
