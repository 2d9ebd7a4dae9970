//! Elements on a line: the plates and geogrids of a plane model, and bolts and piles.
//!
//! They are Timoshenko's beams, with one Gauss point fewer than nodes, so neither shear nor stretch locks them.

use std::f64::consts::PI;

use nalgebra::DVector;

use super::points::{AXIAL, MOMENT, Point, SHEAR, block_diagonal, diagonal};
use super::{Element, Geometry, Limit, Plate, RESULTANTS, Section};
use crate::element::quadrature::gauss;
use crate::tensor::{AXES, Vec3, cross, norm, reject, scaled, unit};

/// What keeps a bolt in the air from swaying, and a pile from spinning, as a share of its own stiffness.
const STEADYING: f64 = 1e-7;
/// A round pile's moment is limited about this many axes, which overstates it by under 1%.
const DIRECTIONS: usize = 12;

/// Returns the unit tangent, the front, and the third axis of a line. In 2D the front is to the left.
pub fn axes(dim: usize, tangent: Vec3) -> [Vec3; 3] {
    let along = unit(tangent);
    let across = if dim == 2 { cross(AXES[2], along) } else { AXES[usize::from(along[0].abs() > 0.9)] };
    let front = unit(reject(across, &[along]));
    [along, front, cross(along, front)]
}

/// Makes the points of a line of this `width`. `rows` is given each one's place, axes and slopes.
fn points(
    geometry: &Geometry,
    width: impl Fn(Vec3) -> f64,
    rows: impl Fn(Vec3, [Vec3; 3], &[f64]) -> Vec<nalgebra::RowDVector<f64>>,
) -> Vec<Point> {
    let point = |(at, weight): (Vec3, f64)| {
        let tangent = geometry.tangents(at)[0];
        let slopes: Vec<f64> = geometry.shape.gradients(at).iter().map(|own| own[0] / norm(tangent)).collect();
        Point { at, weight: weight * norm(tangent) * width(at), rows: rows(at, axes(geometry.dim, tangent), &slopes) }
    };
    gauss(geometry.shape, geometry.shape.nodes() - 1).into_iter().map(point).collect()
}

/// Returns the row of the movement and the rotation along two vectors, over the radius. It is zero in plane strain.
fn hoop(geometry: &Geometry, at: Vec3, parts: [Vec3; 2]) -> nalgebra::RowDVector<f64> {
    let (values, per_radius) =
        (geometry.shape.values(at), if geometry.is_axisymmetric { 1.0 / geometry.position(at)[0] } else { 0.0 });
    geometry.row(|a| parts.map(|part| scaled(part, values[a] * per_radius)))
}

impl Element {
    /// Reads the `resultant` at each end as the moment `about` an axis that the element puts on its node, which is exact.
    /// The middle follows from the ends and the Gauss points.
    fn balance_moments(&mut self, geometry: &Geometry, width: impl Fn(Vec3) -> f64, resultant: usize, about: Vec3) {
        let (arm, row) = (geometry.arm.unwrap_or(0.0), |node: usize| RESULTANTS * node + resultant);
        for end in 0..2 {
            let (at, pick) = (geometry.shape.position(end), |a| [[0.0; 3], scaled(about, f64::from(a == end))]);
            if width(at) > 0.0 {
                let moment = geometry.row(pick) * self.strains.transpose() * (arm * arm * at[0] / width(at));
                self.readout.set_row(row(end), &moment);
            }
        }
        if geometry.shape.nodes() == 3 {
            let middle = self.readout.row(row(2)) * 1.5 - (self.readout.row(row(0)) + self.readout.row(row(1))) * 0.25;
            self.readout.set_row(row(2), &middle);
        }
    }

    /// Makes the sections one, which yields at the nodes. So a hinge forms where the moment is greatest.
    /// `limits` is given the rows that pick each resultant at a node.
    fn limit_nodes(&mut self, limits: impl Fn(&[DVector<f64>]) -> Vec<Limit>) {
        let rows: Vec<DVector<f64>> = self.readout.row_iter().map(|row| row.transpose()).collect();
        let blocks: Vec<_> = self.sections.drain(..).map(|section| section.stiffness).collect();
        let limits = rows.chunks(RESULTANTS).flat_map(limits).collect();
        self.sections.push(Section { first: 0, stiffness: block_diagonal(&blocks), limits });
    }
}

pub fn plate(geometry: &Geometry, plate: &Plate) -> Element {
    let rows = |at: Vec3, [along, front, out]: [Vec3; 3], slopes: &[f64]| {
        vec![
            geometry.stretch(at, along, along, slopes),
            hoop(geometry, at, [AXES[0], [0.0; 3]]),
            geometry.bend(out, slopes),
            hoop(geometry, at, [[0.0; 3], scaled(out, along[0])]),
            -geometry.stretch(at, front, along, slopes),
        ]
    };
    let width = |at: Vec3| geometry.width(at);
    let stiffness =
        block_diagonal(&[plate.in_plane(plate.ea, 2), plate.in_plane(plate.ei, 2), diagonal(&[plate.shear()])]);
    let resultants = [AXIAL, AXIAL + 1, MOMENT, MOMENT + 1, SHEAR];
    let mut element = geometry.element(&points(geometry, width, rows), &stiffness, &resultants);
    element.balance_moments(geometry, width, MOMENT, AXES[2]);
    element.limit_nodes(|rows| {
        let directions = 0..1 + usize::from(geometry.is_axisymmetric);
        directions.flat_map(|k| Limit::diamond([&rows[AXIAL + k], &rows[MOMENT + k]], plate.strength)).collect()
    });
    element
}

pub fn geogrid(geometry: &Geometry, ea: f64, strength: f64) -> Element {
    let size = 1 + usize::from(geometry.is_axisymmetric);
    let rows = |at: Vec3, [along, ..]: [Vec3; 3], slopes: &[f64]| {
        [geometry.stretch(at, along, along, slopes), hoop(geometry, at, [AXES[0], [0.0; 3]])][..size].to_vec()
    };
    let points = points(geometry, |at| geometry.width(at), rows);
    geometry.element(&points, &diagonal(&[ea; 2][..size]), &[AXIAL, AXIAL + 1]).pulling_only(strength)
}

impl Element {
    /// Lets each stress go slack in place of pushing, and yield at a `strength`.
    pub(super) fn pulling_only(mut self, strength: f64) -> Self {
        let size = self.sections[0].stiffness.nrows();
        let both = |k: usize| [Limit::on(size, k, -1.0, 0.0), Limit::on(size, k, 1.0, strength)];
        let limits: std::sync::Arc<[Limit]> = (0..size).flat_map(both).flatten().collect();
        self.sections.iter_mut().for_each(|section| section.limits = limits.clone());
        self
    }
}

/// Makes a length of so many bolts.
pub fn bolt(geometry: &Geometry, count: f64, ea: f64, capacity: f64) -> Element {
    let rows = |at: Vec3, axes: [Vec3; 3], slopes: &[f64]| {
        axes[..geometry.dim].iter().map(|&axis| geometry.stretch(at, axis, axes[0], slopes)).collect()
    };
    let stiffness = diagonal(&[ea, STEADYING * ea, STEADYING * ea][..geometry.dim]);
    let mut element = geometry.element(&points(geometry, |_| count, rows), &stiffness, &[AXIAL]);
    element.limit_nodes(|rows| Limit::diamond([&rows[AXIAL], &rows[MOMENT]], [capacity, f64::INFINITY]));
    element
}

/// Makes a length of so many round piles. The `section` is that of one.
pub fn pile(geometry: &Geometry, count: f64, section: &Plate) -> Element {
    let (size, twisting) = (if geometry.dim == 2 { 3 } else { 7 }, section.ei / (1.0 + section.poisson));
    let rows = |at: Vec3, [along, front, third]: [Vec3; 3], slopes: &[f64]| {
        let values = geometry.shape.values(at);
        [
            geometry.stretch(at, along, along, slopes),
            geometry.bend(third, slopes),
            -geometry.stretch(at, front, along, slopes),
            -geometry.bend(front, slopes),
            -geometry.stretch(at, third, along, slopes),
            geometry.bend(along, slopes),
            geometry.row(|a| [[0.0; 3], scaled(along, values[a])]),
        ][..size]
            .to_vec()
    };
    let (Plate { ea, ei, .. }, shear) = (*section, section.shear());
    let stiffness = diagonal(&[ea, ei, shear, ei, shear, twisting, STEADYING * ea][..size]);
    let resultants = [AXIAL, MOMENT, SHEAR, MOMENT + 1, SHEAR + 1];
    let mut element = geometry.element(&points(geometry, |_| count, rows), &stiffness, &resultants);
    let [_, front, third] = axes(geometry.dim, geometry.tangents([0.0; 3])[0]);
    element.balance_moments(geometry, |_| count, MOMENT, third);
    element.balance_moments(geometry, |_| count, MOMENT + 1, scaled(front, -1.0));
    let directions = if geometry.dim == 3 && section.strength[1].is_finite() { DIRECTIONS } else { 1 };
    element.limit_nodes(|rows| {
        let about = |k: usize| {
            let (sin, cos) = (PI * k as f64 / directions as f64).sin_cos();
            Limit::diamond([&rows[AXIAL], &(&rows[MOMENT] * cos + &rows[MOMENT + 1] * sin)], section.strength)
        };
        (0..directions).flat_map(about).collect()
    });
    element
}
