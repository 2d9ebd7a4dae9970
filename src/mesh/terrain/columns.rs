//! Cuts the ground under each triangle of the plan into tetrahedra.
//!
//! Each point of the plan has nodes of its own on the vertical below it. A triangle sinks through a layer one corner at
//! a time, and each step sweeps a tetrahedron, whose volume is a third of the step times the triangle's area. All
//! triangles take the steps in one order, so neighbours cut their common wall alike. Where a layer has pinched out, a
//! corner has no step to take.

use super::plan::Plan;
use super::{distance, turn};
use crate::error::Result;
use crate::mesh::check_room;
use crate::tensor::Vec3;

/// The spacing of nodes gains this much for each unit of distance from a layer's top or bottom.
const GROWTH: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Tet {
    pub corners: [u32; 4],
    pub layer: usize,
}

/// Tetrahedra, placed relative to the window's lowest corner.
#[derive(Default)]
pub struct Solid {
    pub points: Vec<Vec3>,
    /// Whether each point is on the ground's surface.
    pub is_on_ground: Vec<bool>,
    pub tets: Vec<Tet>,
}

/// Returns the heights of the nodes below `top`, down to `bottom`. Their spacing grows from `least` to `most`.
fn heights(top: f64, bottom: f64, [least, most]: [f64; 2]) -> impl Iterator<Item = f64> {
    // The count of spacings out to a distance is logarithmic as far as `graded`, and then linear.
    let (graded, within) = ((most - least) / GROWTH, (most / least).ln() / GROWTH);
    let count = |out: f64| (GROWTH * out.min(graded) / least).ln_1p() / GROWTH + (out - graded).max(0.0) / most;
    let out = move |n: f64| least * (GROWTH * n.min(within)).exp_m1() / GROWTH + (n - within).max(0.0) * most;
    let whole = 2.0 * count(0.5 * (top - bottom));
    let steps = if top > bottom { (whole.round() as usize).max(1) } else { 0 };
    (1..=steps).map(move |k| {
        let [above, below] = [k, steps - k].map(|own| whole * own as f64 / steps as f64);
        if above < below { top - out(above) } else { bottom + out(below) }
    })
}

/// Returns the mean length of the edges at each point.
fn spacings(plan: &Plan) -> Vec<f64> {
    let mut sums = vec![[0.0; 2]; plan.points.len()];
    for &[a, b, c] in &plan.triangles {
        for [own, next, last] in [[a, b, c], [b, c, a], [c, a, b]] {
            sums[own][0] +=
                [next, last].map(|other| distance(plan.points[own], plan.points[other])).iter().sum::<f64>();
            sums[own][1] += 2.0;
        }
    }
    sums.into_iter().map(|[sum, count]| sum / count).collect()
}

impl Solid {
    pub fn under(plan: &Plan, size: f64) -> Result<Self> {
        let (mut solid, spacings) = (Self::default(), spacings(plan));
        let below = |point: usize, layer: usize| {
            heights(plan.levels[point][layer], plan.levels[point][layer + 1], [spacings[point].min(size), size])
        };
        let layers = plan.levels[0].len() - 1;
        let nodes = (0..plan.points.len()).flat_map(|point| (0..layers).map(move |layer| below(point, layer).count()));
        check_room(30.0 * nodes.sum::<usize>() as f64)
            .map_err(|error| error.remedy("raise `mesh.size` or `mesh.terrain.tolerance`"))?;
        // The nodes under a point are consecutive. For each point, this lists the node at each top and at the base.
        let mut marks: Vec<Vec<u32>> = Vec::new();
        for (point, &[x, y]) in plan.points.iter().enumerate() {
            let mut own = vec![solid.points.len() as u32];
            solid.points.push([x, y, plan.levels[point][0]]);
            solid.is_on_ground.push(true);
            for layer in 0..layers {
                solid.points.extend(below(point, layer).map(|z| [x, y, z]));
                own.push(solid.points.len() as u32 - 1);
            }
            solid.is_on_ground.resize(solid.points.len(), false);
            marks.push(own);
        }
        for (triangle, layer) in plan.triangles.iter().flat_map(|own| (0..layers).map(move |layer| (own, layer))) {
            let [top, bottom] = [layer, layer + 1].map(|level| triangle.map(|point| marks[point][level]));
            solid.sink(top, bottom, layer);
        }
        Ok(solid)
    }

    /// Takes a triangle from `front` to `bottom`, the highest step first.
    fn sink(&mut self, mut front: [u32; 3], bottom: [u32; 3], layer: usize) {
        let middle = |node: u32| self.points[node as usize][2] + self.points[node as usize + 1][2];
        let order = |a: u32, b: u32| middle(a).total_cmp(&middle(b)).then(a.cmp(&b));
        while let Some(k) = (0..3).filter(|&k| front[k] < bottom[k]).max_by(|&j, &k| order(front[j], front[k])) {
            self.tets.push(Tet { corners: [front[0], front[2], front[1], front[k] + 1], layer });
            front[k] += 1;
        }
    }

    /// Returns the faces of the ground's surface, anticlockwise from above.
    pub fn ground_faces(&self) -> Vec<[u32; 3]> {
        let outward = |&Tet { corners: [a, b, c, d], .. }: &Tet| [[a, c, b], [a, b, d], [b, c, d], [a, d, c]];
        let sorted = |mut face: [u32; 3]| {
            face.sort_unstable();
            face
        };
        let is_on_ground = |face: &[u32; 3]| face.iter().all(|&node| self.is_on_ground[node as usize]);
        let mut faces: Vec<_> = self.tets.iter().flat_map(outward).filter(is_on_ground).collect();
        faces.sort_by_key(|&face| sorted(face));
        let looks_up = |face: &[u32; 3]| {
            let [a, b, c] = face.map(|node| [0, 1].map(|axis| self.points[node as usize][axis]));
            turn(a, b, c) > 0.0
        };
        let outer = faces.chunk_by(|&a, &b| sorted(a) == sorted(b)).filter(|copies| copies.len() == 1);
        outer.map(|copies| copies[0]).filter(looks_up).collect()
    }
}
