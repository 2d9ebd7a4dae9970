//! The plates and geogrids of a solid model.
//!
//! A plate is a Reissner-Mindlin shell with three rotations at each node, so folds and junctions need nothing special.
//! Its shear strain is interpolated from the edges, as in the MITC elements, which keeps a thin one from locking.

use std::f64::consts::PI;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector, Matrix2, RowDVector};

use super::points::{AXIAL, Point, block_diagonal, diagonal};
use super::{Element, Geometry, Limit, Plate, front};
use crate::element::Shape;
use crate::element::quadrature::{Rule, gauss, triangle};
use crate::tensor::{AXES, Vec3, add_scaled, cross, dot, mean, norm, reject, scaled, sub, unit};

/// Shear is as soft as if the square of the thickness had this share of the facet's area added, for quadratic and for
/// linear facets (Lyly, Stenberg and Vihinen, 1993).
const SOFTENING: [f64; 2] = [0.005, 0.1];
/// The stiffness against rotation about the normal, as a share of that against bending.
const DRILLING: f64 = 0.05;
/// The moment is limited across this many directions, which overstates it by 3.5% at most.
const DIRECTIONS: usize = 12;
const STRAINS: usize = 11;

/// Returns the first axis of a facet: level where the facet is not, and otherwise along x.
pub fn first_axis(shape: Shape, positions: &[Vec3], up: usize) -> Vec3 {
    let normal = front(shape, positions, shape.centre());
    let level = cross(AXES[up], normal);
    unit(if norm(level) > 1e-3 { level } else { reject(AXES[usize::from(up == 0)], &[normal]) })
}

fn rule(shape: Shape) -> Rule {
    match shape {
        Shape::Tri3 | Shape::Tri6 => triangle(3),
        Shape::Quad9 => gauss(shape, 3),
        _ => gauss(shape, 2),
    }
}

/// The surface at one point.
struct Frame {
    /// The two axes in the surface, and its front.
    axes: [Vec3; 3],
    /// How each reference coordinate grows along each of those two, and how each function does.
    rates: Matrix2<f64>,
    slopes: [Vec<f64>; 2],
    area: f64,
}

impl Frame {
    fn new(geometry: &Geometry, first: Vec3, at: Vec3) -> Self {
        let tangents = geometry.tangents(at);
        let product = cross(tangents[0], tangents[1]);
        let (normal, along) = (unit(product), unit(reject(first, &[unit(product)])));
        let axes = [along, cross(normal, along), normal];
        let rates = Matrix2::from_fn(|i, k| dot(axes[i], tangents[k])).try_inverse().unwrap_or_default();
        let gradients = geometry.shape.gradients(at);
        let slopes =
            [0, 1].map(|i| gradients.iter().map(|own| own[0] * rates[(0, i)] + own[1] * rates[(1, i)]).collect());
        Self { axes, rates, slopes, area: norm(product) }
    }
}

/// Returns the fields that the shear strain is a sum of, along the reference axes: a whirl, and the functions' gradients.
fn shear_fields(shape: Shape, at: Vec3) -> Vec<Vec3> {
    let mut fields = shape.gradients(at);
    fields[0] = [-at[1], at[0], 0.0];
    fields
}

/// Returns the shear strain along both reference axes at each point of the rule.
///
/// It is the sum of those fields that agrees with the strain along each edge. A quadratic facet keeps its mean strain too.
fn tie_shear(geometry: &Geometry) -> Vec<[RowDVector<f64>; 2]> {
    let shape = geometry.shape;
    // Each tie is a sum over some places of the strain along a vector.
    let mut ties: Vec<Vec<[Vec3; 2]>> = Vec::new();
    for ends in shape.edges().map(|ends| [ends[0], ends[1]].map(|end| shape.position(end))) {
        let (half, places) =
            (scaled(sub(ends[1], ends[0]), 0.5), gauss(Shape::Line2, 2 - usize::from(shape.is_linear())));
        ties.extend(places.iter().map(|(at, _)| vec![[add_scaled(mean(ends), at[0], half), half]]));
    }
    let inner = |(at, weight): (Vec3, f64)| [at, scaled(shape.gradients(at)[8], weight)];
    ties.extend((shape == Shape::Quad9).then(|| rule(shape).into_iter().map(inner).collect()));
    let strain = |&[at, along]: &[Vec3; 2]| {
        let (tangents, slopes) = (geometry.tangents(at), shape.gradients(at).into_iter().map(|own| dot(own, along)));
        let tangent = add_scaled(scaled(tangents[0], along[0]), along[1], tangents[1]);
        geometry.stretch(at, unit(cross(tangents[0], tangents[1])), tangent, &slopes.collect::<Vec<_>>())
    };
    let strains: Vec<RowDVector<f64>> =
        ties.iter().map(|tie| tie[1..].iter().fold(strain(&tie[0]), |sum, own| sum + strain(own))).collect();
    let value = |tie: usize, k: usize| -> f64 {
        ties[tie].iter().map(|&[at, along]| dot(shear_fields(shape, at)[k], along)).sum()
    };
    let values = DMatrix::from_fn(ties.len(), ties.len(), value);
    let amounts = values.try_inverse().expect("the ties determine the fields") * DMatrix::from_rows(&strains);
    let tied = |at: Vec3, k: usize| {
        RowDVector::from_iterator(ties.len(), shear_fields(shape, at).iter().map(|own| own[k])) * &amounts
    };
    let rule = rule(shape);
    let share = f64::from(!shape.is_linear()) / rule.iter().map(|(_, weight)| weight).sum::<f64>();
    let missed = [0, 1].map(|k| {
        let parts = rule.iter().map(|&(at, weight)| (strain(&[at, AXES[k]]) - tied(at, k)) * (weight * share));
        parts.fold(RowDVector::zeros(amounts.ncols()), |sum, own| sum + own)
    });
    rule.iter().map(|&(at, _)| [0, 1].map(|k| tied(at, k) + &missed[k])).collect()
}

/// Returns Johansen's limits on the moment across any direction, each with the axial force there.
pub fn limits(plate: &Plate) -> Arc<[Limit]> {
    let across = |k: usize| {
        let (sin, cos) = (PI * k as f64 / DIRECTIONS as f64).sin_cos();
        let [axial, moment] = [0, 3].map(|first| {
            let mut row = DVector::zeros(STRAINS);
            row.rows_mut(first, 3).copy_from_slice(&[cos * cos, sin * sin, 2.0 * sin * cos]);
            row
        });
        Limit::diamond([&axial, &moment], plate.strength)
    };
    (0..DIRECTIONS).flat_map(across).collect()
}

/// Makes a facet of a plate with those `limits`.
pub fn plate(geometry: &Geometry, up: usize, plate: &Plate, limits: &Arc<[Limit]>) -> Element {
    let first = first_axis(geometry.shape, geometry.positions, up);
    let point = |((at, weight), tied): ((Vec3, f64), [RowDVector<f64>; 2])| {
        let Frame { axes, rates, slopes, area } = Frame::new(geometry, first, at);
        let stretch = |i: usize, j: usize| geometry.stretch(at, axes[i], axes[j], &slopes[j]);
        let bend = |i: usize, j: usize| geometry.bend(axes[i], &slopes[j]);
        let shear = |i: usize| -(&tied[0] * rates[(0, i)] + &tied[1] * rates[(1, i)]);
        let rows = vec![
            stretch(0, 0),
            stretch(1, 1),
            stretch(0, 1) + stretch(1, 0),
            -bend(1, 0),
            bend(0, 1),
            bend(0, 0) - bend(1, 1),
            shear(0),
            shear(1),
            stretch(1, 0) - stretch(0, 1),
            bend(2, 0),
            bend(2, 1),
        ];
        Point { at, weight: weight * area, rows }
    };
    let points: Vec<Point> = rule(geometry.shape).into_iter().zip(tie_shear(geometry)).map(point).collect();
    let (area, square) = (points.iter().map(|own| own.weight).sum::<f64>(), plate.thickness().powi(2));
    let shear = plate.shear() * square / (square + SOFTENING[usize::from(geometry.shape.is_linear())] * area);
    let drilling = DRILLING * plate.ei;
    let stiffness = block_diagonal(&[
        plate.in_plane(plate.ea, 3),
        plate.in_plane(plate.ei, 3),
        diagonal(&[shear, shear, 10.0 * drilling / (area + square), drilling, drilling]),
    ]);
    let mut element = geometry.element(&points, &stiffness, &[0, 1, 2, 3, 4, 5, 6, 7]);
    element.sections.iter_mut().for_each(|section| section.limits = limits.clone());
    element
}

/// Makes a facet of a grid, whose ribs lie along its two axes.
pub fn geogrid(geometry: &Geometry, up: usize, ea: f64, strength: f64) -> Element {
    let first = first_axis(geometry.shape, geometry.positions, up);
    let point = |(at, weight): (Vec3, f64)| {
        let Frame { axes, slopes, area, .. } = Frame::new(geometry, first, at);
        Point {
            at,
            weight: weight * area,
            rows: (0..2).map(|i| geometry.stretch(at, axes[i], axes[i], &slopes[i])).collect(),
        }
    };
    let points: Vec<Point> = rule(geometry.shape).into_iter().map(point).collect();
    geometry.element(&points, &diagonal(&[ea; 2]), &[AXIAL, AXIAL + 1]).pulling_only(strength)
}
