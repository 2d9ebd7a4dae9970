//! The effective weight of the ground above a point.
//!
//! Along a vertical, the unit weight changes only at the surface and between materials. So the
//! weight is a sum over the faces of that kind which the vertical crosses, whatever lies between. Every rank has all of those.

use bytemuck::{Pod, Zeroable};

use super::domain::Domain;
use super::makeup::Makeup;
use super::water::head_under;
use crate::deck::{Deck, WaterTable};
use crate::sparse::Pattern;
use crate::tensor::{Vec3, bounds, norm};

/// A triangle, or in 2D a line, of one material's surface. Corners are two plan coordinates and a height.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Facet {
    corners: [Vec3; 3],
    /// The dry and the buoyant unit weight. They are negated where the material lies above the facet.
    unit_weights: [f64; 2],
}

pub struct Overburden {
    dim: usize,
    /// The two plan axes, then the vertical.
    axes: [usize; 3],
    table: Option<WaterTable>,
    /// The unit weight of water.
    water: f64,
    facets: Vec<Facet>,
    /// The facets over each square of a grid in plan.
    squares: Pattern,
    grid: Grid,
    pub is_level: bool,
}

struct Grid {
    bounds: [Vec3; 2],
    counts: [usize; 2],
}

impl Grid {
    fn index(&self, point: Vec3, axis: usize) -> usize {
        let [low, high] = self.bounds.map(|corner| corner[axis]);
        (((point[axis] - low) / (high - low) * self.counts[axis] as f64) as usize).min(self.counts[axis] - 1)
    }
}

/// Twice the signed area in plan. Swapping `b` and `c` negates it exactly, so facets that share an edge leave no gap.
fn area(a: Vec3, b: Vec3, c: Vec3) -> f64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

impl Overburden {
    pub fn new(deck: &Deck, domain: &Domain, active: &Makeup, water_table: Option<WaterTable>) -> Self {
        let (water, is_dry) = (deck.water.as_ref().map_or(0.0, |water| water.unit_weight), water_table.is_none());
        let (mesh, dim, up) = (&domain.mesh, domain.dim(), deck.up);
        let axes = if dim == 3 { [(up + 1) % 3, (up + 2) % 3, up] } else { [1 - up, 2, up] };
        let unit_weights = |cell: usize| {
            let material = active.spec(deck, cell);
            [material.unit_weight, material.unit_weight_saturated - water]
        };
        let borders = |cell: usize, behind: Option<usize>| {
            active[cell] && behind.is_none_or(|behind| !active[behind] || unit_weights(behind) != unit_weights(cell))
        };
        // Map coordinates are rounded coarsely, which tilts a vertical face a little.
        let rounding = 16.0 * f64::EPSILON * norm(mesh.bounds()[0]);
        let tolerance = mesh.tolerance().max(rounding);
        let (mut facets, mut is_level, mut table) = (Vec::new(), true, None);
        for face in domain.topology.faces_where(mesh, borders).into_iter().filter(|face| face.is_own(mesh)) {
            let (nodes, count) = face.corners(mesh);
            let corner = |k: usize| axes.map(|axis| mesh.points[nodes[k] as usize][axis]);
            for fan in 0..(count - 2).max(1) {
                let corners = if dim == 3 {
                    [corner(0), corner(fan + 1), corner(fan + 2)]
                } else {
                    [corner(0), corner(1), corner(1)]
                };
                let [low, high] = bounds(corners);
                let width = (high[0] - low[0]).max(high[1] - low[1]);
                let upward = match dim {
                    3 => area(corners[0], corners[1], corners[2]) / width,
                    _ => (corners[0][0] - corners[1][0]) * if up == 1 { 1.0 } else { -1.0 },
                };
                if upward.abs() > rounding.max(1e-3 * tolerance) {
                    let is_base = upward < 0.0 && domain.topology.neighbour(face).is_none();
                    let level = corners[0][2] + head_under(&water_table, up, mesh.points[nodes[0] as usize]);
                    let table = *table.get_or_insert(level);
                    is_level &=
                        (is_base || high[2] - low[2] <= tolerance) && (is_dry || (level - table).abs() <= tolerance);
                    facets.push(Facet {
                        corners,
                        unit_weights: unit_weights(face.cell as usize).map(|weight| weight * upward.signum()),
                    });
                }
            }
        }
        let (ranks, tables) = (mesh.ranks(), mesh.ranks().gather_all(table));
        let is_level = ranks.all(is_level) && (is_dry || tables.iter().all(|own| (own - tables[0]).abs() <= tolerance));
        let facets = ranks.concat(facets);
        let side = (facets.len() as f64).powf(1.0 / (dim - 1) as f64).ceil().clamp(1.0, 1024.0) as usize;
        let grid = Grid {
            bounds: bounds(facets.iter().flat_map(|facet| facet.corners)),
            counts: [side, if dim == 3 { side } else { 1 }],
        };
        let pairs = facets.iter().enumerate().flat_map(|(index, facet)| {
            let [low, high] = bounds(facet.corners);
            let [columns, rows] = [0, 1].map(|axis| grid.index(low, axis)..=grid.index(high, axis));
            rows.flat_map(move |j| columns.clone().map(move |i| ((j * side + i) as u32, index as u32)))
        });
        let squares = Pattern::from_pairs(grid.counts[0] * grid.counts[1], facets.len(), pairs);
        Self { dim, axes, table: water_table, water, facets, squares, grid, is_level }
    }

    fn depth(&self, point: Vec3) -> f64 {
        head_under(&self.table, self.axes[2], point).max(0.0)
    }

    /// Returns the whole weight above a point, that of free water included.
    pub fn total_at(&self, point: Vec3) -> f64 {
        self.at(point) + self.water * self.depth(point)
    }

    /// Returns the effective weight above a point: the whole weight less the pressure of the water table.
    pub fn at(&self, point: Vec3) -> f64 {
        let at = self.axes.map(|axis| point[axis]);
        let height = at[2];
        let head = self.depth(point);
        let facets = self.squares.row(self.grid.index(at, 1) * self.grid.counts[0] + self.grid.index(at, 0));
        let weight_up_to = |facet: &Facet| {
            let [a, b, c] = facet.corners;
            let shares = if self.dim == 3 {
                [area(at, b, c), area(at, c, a), area(at, a, b)]
            } else {
                [b[0] - at[0], at[0] - a[0], 0.0]
            };
            let whole: f64 = shares.iter().sum();
            // A vertical through an edge passes just beside it, toward +x and then +y, so that it counts once.
            let beside = |from: Vec3, to: Vec3| if from[1] != to[1] { from[1] - to[1] } else { to[0] - from[0] };
            let drifts = if self.dim == 3 { [beside(b, c), beside(c, a), beside(a, b)] } else { [-1.0, 1.0, 0.0] };
            if (0..3).any(|k| whole * if shares[k] == 0.0 { drifts[k] } else { shares[k] } < 0.0) {
                return 0.0;
            }
            let above = ((shares[0] * (a[2] - height) + shares[1] * (b[2] - height) + shares[2] * (c[2] - height))
                / whole)
                .max(0.0);
            let wet = above.min(head);
            facet.unit_weights[0] * (above - wet) + facet.unit_weights[1] * wet
        };
        facets.iter().map(|&facet| weight_up_to(&self.facets[facet as usize])).sum()
    }
}
