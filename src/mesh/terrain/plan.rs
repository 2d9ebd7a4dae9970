//! The triangulation of the plan: greedy insertion follows the tops, and Ruppert's refinement keeps angles open.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use spade::handles::FixedVertexHandle;
use spade::{DelaunayTriangulation, Point2, Triangulation};

use super::samples::{Samples, is_on_side};
use super::strata::{Scales, Strata};
use super::{Point, Window, barycentric, distance, turn};
use crate::error::Result;
use crate::mesh::drawing::circumcentre;

/// The most that a circumradius may be of its triangle's shortest side. It keeps angles above 21°.
const RADIUS_RATIO: f64 = 1.39;
/// The most that a circumradius may be of the cells' size.
const RADIUS_SIZE: f64 = 0.8;

/// Three corners, anticlockwise and with the lowest number first.
type Triangle = [usize; 3];

/// How far some triangles lie from the samples over them.
#[derive(Clone, Copy, Default)]
pub struct Departure {
    /// The greatest difference in height, and its place.
    pub height: f64,
    pub at: Point,
    /// The mean over the area, of the top that differs most at each point.
    pub mean: f64,
    /// The sample that is best inserted, with its merit, if any is beyond the tolerance.
    wanted: Option<(f64, Point)>,
}

pub struct Plan {
    pub points: Vec<Point>,
    /// At each point, the top of each layer and then the base.
    pub levels: Vec<Vec<f64>>,
    pub triangles: Vec<Triangle>,
    departures: FxHashMap<Triangle, Departure>,
}

struct Refiner<'a> {
    strata: &'a Strata<'a>,
    samples: &'a Samples,
    scales: &'a Scales,
    plan: Plan,
    delaunay: DelaunayTriangulation<Point2<f64>>,
    /// Where the points stand along each side, in order. The index is the axis across it, and then the end.
    stations: [[Vec<f64>; 2]; 2],
    sides: Point,
}

impl Plan {
    /// Triangulates the window, or returns `None` if that takes over `most` points.
    pub fn new(strata: &Strata, samples: &Samples, scales: &Scales, most: usize) -> Result<Option<Self>> {
        let plan = Self { points: vec![], levels: vec![], triangles: vec![], departures: FxHashMap::default() };
        let (delaunay, stations, sides @ [x, y]) = (Triangulation::new(), Default::default(), strata.window.sides());
        let mut refiner = Refiner { strata, samples, scales, plan, delaunay, stations, sides };
        [[0.0, 0.0], [x, 0.0], [x, y], [0.0, y]].into_iter().try_for_each(|corner| refiner.insert(corner))?;
        while refiner.plan.points.len() <= most {
            refiner.list_triangles();
            if !refiner.follow_tops()? && !refiner.open_angles()? {
                return Ok(Some(refiner.plan));
            }
        }
        Ok(None)
    }

    fn corners(&self, triangle: Triangle) -> [Point; 3] {
        triangle.map(|corner| self.points[corner])
    }

    pub fn departure(&self) -> Departure {
        let (mut whole, mut area) = (Departure::default(), 0.0);
        for &triangle in &self.triangles {
            let (own, [a, b, c]) = (self.departures[&triangle], self.corners(triangle));
            area += turn(a, b, c);
            whole.mean += (own.mean - whole.mean) * turn(a, b, c) / area;
            if own.height > whole.height {
                (whole.height, whole.at) = (own.height, own.at);
            }
        }
        whole
    }
}

impl Refiner<'_> {
    /// Returns the tops and the base at a point. A layer that has all but pinched out gives way to its neighbour.
    fn levels(&self, at: Point) -> Result<Vec<f64>> {
        let (layers, base) = (self.strata.layers(), self.strata.base);
        let mut levels = vec![base; layers + 1];
        self.strata.tops(at, &mut levels[..layers]).map_err(|layer| self.strata.uncovered(layer, at))?;
        for layer in 1..layers {
            if levels[layer - 1] - levels[layer] < self.scales.thinnest(layer - 1) {
                levels[layer] = levels[layer - 1];
            } else if levels[layer] - base < self.scales.thinnest(layer) {
                levels[layer..].fill(base);
            }
        }
        Ok(levels)
    }

    fn insert(&mut self, at: Point) -> Result<()> {
        let vertex = self.delaunay.insert(spade::mitigate_underflow(Point2::new(at[0], at[1])));
        if vertex.is_ok_and(|vertex| vertex.index() == self.plan.points.len()) {
            self.plan.levels.push(self.levels(at)?);
            self.plan.points.push(at);
            for (axis, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                if at[axis] == end as f64 * self.sides[axis] {
                    let stations = &mut self.stations[axis][end];
                    stations.insert(stations.partition_point(|&station| station < at[1 - axis]), at[1 - axis]);
                }
            }
        }
        Ok(())
    }

    fn list_triangles(&mut self) {
        let listed = self.delaunay.inner_faces().map(|face| {
            let corners = face.vertices().map(|vertex| vertex.fix().index());
            let first = (0..3).min_by_key(|&k| corners[k]).unwrap_or(0);
            [0, 1, 2].map(|k| corners[(first + k) % 3])
        });
        self.plan.triangles = listed.collect();
    }

    /// Inserts the point of each triangle that still stands, by falling merit. Returns whether the plan has changed.
    fn insert_all(
        &mut self,
        mut wanted: Vec<((f64, Point), Triangle)>,
        place: fn(&Self, Point) -> Point,
    ) -> Result<bool> {
        let before = self.plan.points.len();
        wanted.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        for ((_, at), triangle) in wanted {
            let [a, b, c] = triangle.map(FixedVertexHandle::from_index);
            let apex = self.delaunay.get_edge_from_neighbors(a, b).and_then(|edge| edge.opposite_vertex());
            if apex.is_some_and(|apex| apex.fix() == c) {
                self.insert(place(self, at))?;
            }
        }
        Ok(self.plan.points.len() > before)
    }

    /// Returns how near a sample may be put to a corner. It ends the refinement of a vertical wall.
    fn gap(&self) -> f64 {
        (0.5 * self.scales.tolerance).min(0.1 * self.scales.size)
    }

    fn measure(&self, triangle: Triangle) -> Departure {
        let (corners, levels) = (self.plan.corners(triangle), triangle.map(|corner| &self.plan.levels[corner]));
        let (mut departure, mut count) = (Departure::default(), 0.0);
        for (at, tops) in self.samples.near(Window::around(corners)) {
            let weights = barycentric(corners, at);
            if weights.iter().any(|&weight| weight < -1e-9) {
                continue;
            }
            // The excess is the worst error of a height or a thickness, over what is allowed.
            let (mut height, mut excess, mut below) = (0.0f64, 0.0f64, 0.0);
            for (layer, top) in tops.iter().enumerate().rev() {
                let error = (0..3).map(|k| weights[k] * (levels[k][layer] - top)).sum::<f64>();
                height = height.max(error.abs());
                excess = excess.max((error - below).abs() / self.scales.thickness_tolerance(layer));
                below = error;
            }
            excess = excess.max(height / self.scales.tolerance);
            count += 1.0;
            departure.mean += (height - departure.mean) / count;
            if height > departure.height {
                (departure.height, departure.at) = (height, at);
            }
            if excess > 1.0 {
                // A point that is close to a corner or to a side of the window would force small cells.
                let room = corners.iter().map(|&corner| distance(corner, at)).fold(f64::INFINITY, f64::min);
                let to_side = (0..2).map(|axis| at[axis].min(self.sides[axis] - at[axis])).fold(room, f64::min);
                let merit = excess * if is_on_side(at, self.sides) { room } else { to_side }.sqrt();
                if room > self.gap() && departure.wanted.is_none_or(|(best, _)| merit > best) {
                    departure.wanted = Some((merit, at));
                }
            }
        }
        departure
    }

    fn follow_tops(&mut self) -> Result<bool> {
        let Plan { triangles, departures, .. } = &self.plan;
        let measure = |own: &Triangle| (*own, departures.get(own).copied().unwrap_or_else(|| self.measure(*own)));
        let measured: Vec<_> = triangles.par_iter().map(measure).collect();
        let wanted = measured.iter().filter_map(|(triangle, departure)| Some((departure.wanted?, *triangle))).collect();
        self.plan.departures = measured.into_iter().collect();
        self.insert_all(wanted, |_, at| at)
    }

    fn open_angles(&mut self) -> Result<bool> {
        let wanted = self.plan.triangles.iter().filter_map(|&triangle| {
            let [a, b, c] = self.plan.corners(triangle);
            let centre: Point = circumcentre([a, b, c].map(Into::into)).into();
            let (radius, shortest) = (distance(a, centre), distance(a, b).min(distance(b, c)).min(distance(c, a)));
            let is_skinny = radius > RADIUS_RATIO * shortest && radius > 0.5 * self.gap();
            (is_skinny || radius > RADIUS_SIZE * self.scales.size).then_some(((radius, centre), triangle))
        });
        self.insert_all(wanted.collect(), Self::unencroaching)
    }

    /// Returns a point, or the middle of the stretch of the window's side that it encroaches on or lies beyond.
    fn unencroaching(&self, at: Point) -> Point {
        for (axis, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (stations, along) = (&self.stations[axis][end], at[1 - axis]);
            let next = stations.partition_point(|&station| station < along).clamp(1, stations.len() - 1);
            let mut middle = [0.5 * (stations[next - 1] + stations[next]); 2];
            middle[axis] = end as f64 * self.sides[axis];
            let is_beyond = if end == 0 { at[axis] <= 0.0 } else { at[axis] >= self.sides[axis] };
            if is_beyond || distance(at, middle) < 0.5 * (stations[next] - stations[next - 1]) {
                return middle;
            }
        }
        at
    }
}
