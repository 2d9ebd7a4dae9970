//! Heights on an even grid, which are bilinear between its nodes.

use super::{Point, Source, Window};
use crate::error::Result;
use crate::machine;

const MAX_CELLS: f64 = 1e8;
/// A hole is filled if it has at most the first number of cells, or 1% of the grid's up to the second.
const SMALL_HOLE: [usize; 2] = [4, 400];

/// Where the nodes of a grid lie. A node is the centre of a raster's cell.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The first node.
    pub origin: Point,
    /// The step to the next column, and to the next row.
    pub steps: [Point; 2],
}

impl Frame {
    pub fn at(&self, [column, row]: [f64; 2]) -> Point {
        [0, 1].map(|axis| self.origin[axis] + column * self.steps[0][axis] + row * self.steps[1][axis])
    }

    fn index(&self, at: Point) -> [f64; 2] {
        let ([x, y], [u, v]) = ([0, 1].map(|axis| at[axis] - self.origin[axis]), self.steps);
        [x * v[1] - y * v[0], y * u[0] - x * u[1]].map(|own| own / (u[0] * v[1] - u[1] * v[0]))
    }
}

pub struct Grid {
    frame: Frame,
    /// The numbers of columns and rows.
    counts: [usize; 2],
    /// The heights, row after row, with NaN where there are no data.
    pub heights: Vec<f64>,
    /// The nodes whose heights were filled in.
    filled: Vec<usize>,
}

/// Refuses a grid by its numbers of columns and rows, before anything is set aside for it.
pub fn check_counts(source: &Source, [columns, rows]: [usize; 2]) -> Result<()> {
    let cells = columns as f64 * rows as f64;
    if columns < 2 || rows < 2 || cells > MAX_CELLS {
        return Err(source
            .error(format!("the grid is {columns} by {rows}, and must be from 2 by 2 to 100 million cells"))
            .remedy("export the site and some ground around it"));
    }
    machine::check_memory("host", 20.0 * cells, machine::free_memory())
}

impl Grid {
    /// Takes counts that have passed [`check_counts`], and fills the small holes.
    pub fn new(source: &Source, frame: Frame, counts: [usize; 2], heights: Vec<f64>) -> Result<Self> {
        let mut grid = Self { frame, counts, heights, filled: Vec::new() };
        let (bounds, [column, row]) = (grid.bounds(), frame.index(frame.at([1.0, 1.0])));
        let is_in_range = bounds.low.iter().chain(&bounds.high).all(|x| x.abs() <= 1e30);
        if !(is_in_range && bounds.has_area() && (column - 1.0).abs() + (row - 1.0).abs() < 1e-3) {
            return Err(source
                .error("the grid's cells have no size, or its position is out of range")
                .remedy("check its cell size and its origin"));
        }
        if grid.heights.iter().all(|height| height.is_nan()) {
            return Err(source.error("no cell has data").remedy("check the extent that was exported"));
        }
        grid.fill_holes();
        Ok(grid)
    }

    fn node(&self, index: usize) -> Point {
        self.frame.at([index % self.counts[0], index / self.counts[0]].map(|own| own as f64))
    }

    pub fn points(&self) -> impl Iterator<Item = Point> {
        (0..self.heights.len()).map(|index| self.node(index))
    }

    pub fn filled(&self) -> impl Iterator<Item = Point> {
        self.filled.iter().map(|&index| self.node(index))
    }

    /// Yields the ends of each row and column.
    pub fn lines(&self) -> impl Iterator<Item = [Point; 2]> {
        let [columns, rows] = self.counts;
        let across = (0..rows).map(move |row| [row * columns, (row + 1) * columns - 1]);
        let down = (0..columns).map(move |column| [column, (rows - 1) * columns + column]);
        across.chain(down).map(|ends| ends.map(|end| self.node(end)))
    }

    pub fn bounds(&self) -> Window {
        let (columns, all) = (self.counts[0], self.heights.len());
        Window::around([0, columns - 1, all - columns, all - 1].map(|corner| self.node(corner)))
    }

    /// Returns the height at a point, if there are data. The surface is extrapolated for half a cell beyond the outer
    /// nodes, to the edge of the raster.
    pub fn height(&self, at: Point) -> Option<f64> {
        const ROUNDING: f64 = 1e-6;
        let index = self.frame.index(at);
        (0..2).all(|k| (-0.5 - ROUNDING..self.counts[k] as f64 - 0.5 + ROUNDING).contains(&index[k])).then_some(())?;
        let first = [0, 1].map(|k| (index[k] as usize).min(self.counts[k] - 2));
        let [s, t] = [0, 1].map(|k| index[k] - first[k] as f64);
        let blend = |a: f64, b: f64, share: f64| match (a.is_nan(), b.is_nan()) {
            (false, true) if share.abs() < ROUNDING => a,
            (true, false) if (share - 1.0).abs() < ROUNDING => b,
            _ => a + share * (b - a),
        };
        let [near, far] = [0, 1].map(|row| &self.heights[first[0] + (first[1] + row) * self.counts[0]..]);
        Some(blend(blend(near[0], near[1], s), blend(far[0], far[1], s), t)).filter(|height| !height.is_nan())
    }

    fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> + use<> {
        let ([columns, rows], [column, row]) = (self.counts, [node % self.counts[0], node / self.counts[0]]);
        let before = [(column > 0).then(|| node - 1), (row > 0).then(|| node - columns)];
        let after = [(column + 1 < columns).then_some(node + 1), (row + 1 < rows).then_some(node + columns)];
        before.into_iter().chain(after).flatten()
    }

    fn fill_holes(&mut self) {
        let small = (self.heights.len() / 100).clamp(SMALL_HOLE[0], SMALL_HOLE[1]);
        let mut is_seen = vec![false; self.heights.len()];
        for seed in 0..self.heights.len() {
            if !self.heights[seed].is_nan() || std::mem::replace(&mut is_seen[seed], true) {
                continue;
            }
            let (mut hole, mut next, mut rim) = (vec![seed], 0, 0.0);
            while let Some(&node) = hole.get(next) {
                for other in self.neighbours(node) {
                    if !self.heights[other].is_nan() {
                        rim = self.heights[other];
                    } else if !std::mem::replace(&mut is_seen[other], true) {
                        hole.push(other);
                    }
                }
                next += 1;
            }
            if hole.len() <= small {
                self.fill(&hole, rim);
                self.filled.extend(hole);
            }
        }
    }

    /// Solves Laplace's equation in a hole by over-relaxation, so that a plane stays a plane.
    fn fill(&mut self, hole: &[usize], guess: f64) {
        let width = (hole.len() as f64).sqrt();
        let relaxation = 2.0 / (1.0 + (std::f64::consts::PI / (width + 1.0)).sin());
        hole.iter().for_each(|&node| self.heights[node] = guess);
        for &node in hole.iter().cycle().take(hole.len() * (10.0 * width) as usize) {
            let around = self.neighbours(node).map(|other| self.heights[other] - self.heights[node]);
            let (sum, count) = around.fold((0.0, 0.0), |(sum, count), rise| (sum + rise, count + 1.0));
            self.heights[node] += relaxation * sum / count;
        }
    }
}
