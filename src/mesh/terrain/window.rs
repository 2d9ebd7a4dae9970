//! The rectangle in plan that is meshed.

use super::Point;
use crate::text::show_place;

/// The number of steps along each side when a window is searched for data.
const STEPS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub low: Point,
    pub high: Point,
}

impl std::fmt::Display for Window {
    /// Writes the window as a deck has it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [low, high] = [self.low, self.high].map(|corner| show_place(&corner).replace('(', "[").replace(')', "]"));
        write!(f, "[{low}, {high}]")
    }
}

impl Window {
    pub fn around(points: impl IntoIterator<Item = Point>) -> Self {
        let [low, high] = crate::tensor::bounds(points.into_iter().map(|[x, y]| [x, y, 0.0]));
        Self { low: [low[0], low[1]], high: [high[0], high[1]] }
    }

    pub fn sides(&self) -> Point {
        [0, 1].map(|axis| self.high[axis] - self.low[axis])
    }

    pub fn area(&self) -> f64 {
        self.sides().iter().product()
    }

    /// Whether both sides are longer than the rounding of the corners.
    pub fn has_area(&self) -> bool {
        let farthest = self.low.iter().chain(&self.high).fold(1e-20, |most: f64, x| most.max(x.abs()));
        self.sides().iter().all(|&side| side > 1e-9 * farthest)
    }

    pub fn holds(&self, at: Point) -> bool {
        (0..2).all(|axis| (self.low[axis]..=self.high[axis]).contains(&at[axis]))
    }

    pub fn overlap(self, other: Self) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis].max(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].min(other.high[axis])),
        }
    }

    /// Returns the map coordinates of a local point. The mesher works from the lowest corner, since map coordinates are
    /// huge beside a cell.
    pub fn on_map(&self, local: Point) -> Point {
        [0, 1].map(|axis| self.low[axis] + local[axis])
    }

    /// Returns a point relative to the lowest corner. One that is on a side but for rounding is put on it.
    pub fn local(&self, at: Point) -> Point {
        [0, 1].map(|axis| match (at[axis] - self.low[axis], self.sides()[axis]) {
            (own, side) if own < 1e-6 * side => 0.0,
            (own, side) if own > (1.0 - 1e-6) * side => side,
            (own, _) => own,
        })
    }

    /// Returns the part of a segment that is in the window.
    pub fn clip(&self, [a, b]: [Point; 2]) -> Option<[Point; 2]> {
        let (mut from, mut to) = (0.0f64, 1.0f64);
        for axis in 0..2 {
            if a[axis] == b[axis] {
                (self.low[axis]..=self.high[axis]).contains(&a[axis]).then_some(())?;
                continue;
            }
            let [s, t] = [self.low, self.high].map(|corner| (corner[axis] - a[axis]) / (b[axis] - a[axis]));
            (from, to) = (from.max(s.min(t)), to.min(s.max(t)));
        }
        (from < to).then(|| [from, to].map(|share| between(a, b, share)))
    }

    fn node(&self, index: [usize; 2]) -> Point {
        self.on_map([0, 1].map(|axis| self.sides()[axis] * (index[axis] as f64 / STEPS as f64)))
    }

    /// Yields an even lattice of points, those on the sides included.
    pub fn lattice(self) -> impl Iterator<Item = Point> {
        (0..=STEPS).flat_map(move |j| (0..=STEPS).map(move |i| self.node([i, j])))
    }

    /// Returns about the largest rectangle within this one that is covered throughout.
    pub fn largest_part(&self, is_covered: impl Fn(Point) -> bool) -> Option<Self> {
        let (mut runs, mut best) = ([0; STEPS + 1], (0, [0; 2], [0; 2]));
        for j in 0..=STEPS {
            // Each run counts the covered nodes that end in this row.
            (0..=STEPS).for_each(|i| runs[i] = if is_covered(self.node([i, j])) { runs[i] + 1 } else { 0 });
            for first in 0..=STEPS {
                let mut rows = usize::MAX;
                for last in (first..=STEPS).take_while(|&last| runs[last] > 0) {
                    rows = rows.min(runs[last]);
                    if (last - first) * (rows - 1) > best.0 {
                        best = ((last - first) * (rows - 1), [first, j + 1 - rows], [last, j]);
                    }
                }
            }
        }
        // The edge of the data may be ragged between nodes, so a side that was moved goes one step further.
        let low = self.node(best.1.map(|index| index + usize::from(index > 0)));
        let high = self.node(best.2.map(|index| index - usize::from(0 < index && index < STEPS)));
        Some(Self { low, high }).filter(Self::has_area)
    }
}

pub fn between(a: Point, b: Point, share: f64) -> Point {
    [0, 1].map(|axis| a[axis] + share * (b[axis] - a[axis]))
}
