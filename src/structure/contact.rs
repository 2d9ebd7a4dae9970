//! Interfaces: stiff springs between two faces, which slip by Coulomb's rule and open under tension.
//!
//! The stresses of a point are its effective normal traction, positive in tension, and then its shears.

use nalgebra::DMatrix;

use super::points::diagonal;
use super::{Element, Geometry, SLACK, Section, YIELDING};
use crate::element::quadrature::{gauss, triangle};
use crate::tensor::{AXES, Vec3, cross, norm, padded, unit};

/// A gap has lost all adhesion once closing it would take this many times that stress from the normal spring.
const PARTED: f64 = 10.0;

/// An integration point of a face.
pub struct ContactPoint {
    /// Its reference coordinates in the face.
    pub at: Vec3,
    pub position: Vec3,
    pub area: f64,
    /// The normal out of the first face's cell, and two tangents.
    pub axes: [Vec3; 3],
}

pub fn touches(geometry: &Geometry) -> Vec<ContactPoint> {
    let shape = geometry.shape;
    let touch = |(at, weight): (Vec3, f64)| {
        let [first, second, _] = geometry.tangents(at);
        let product = cross(first, if shape.dim() == 1 { AXES[2] } else { second });
        let axes = [unit(product), unit(first), unit(cross(product, first))];
        ContactPoint { at, position: geometry.position(at), area: weight * norm(product) * geometry.width(at), axes }
    };
    let rule = if shape.corners() == 3 { triangle(6) } else { gauss(shape, 3 - usize::from(shape.is_linear())) };
    rule.into_iter().map(touch).collect()
}

/// Makes the element between a face and its twin, whose nodes follow in the same order.
pub fn element(geometry: &Geometry, [normal, shear]: [f64; 2]) -> Element {
    let (dim, count, touches) = (geometry.dim, geometry.shape.nodes(), touches(geometry));
    let values: Vec<Vec<f64>> = touches.iter().map(|own| geometry.shape.values(own.at)).collect();
    let entry = |row: usize, column: usize| {
        let (touch, node) = (&touches[row / dim], column / dim);
        let sign = if node < count { -1.0 } else { 1.0 };
        sign * touch.area * values[row / dim][node % count] * touch.axes[row % dim][column % dim]
    };
    let section = |(q, touch): (usize, &ContactPoint)| Section {
        first: q * dim,
        stiffness: diagonal(&[normal, shear, shear][..dim]) / touch.area,
        limits: Vec::new().into(),
    };
    Element {
        strains: DMatrix::from_fn(touches.len() * dim, 2 * count * dim, entry),
        sections: touches.iter().enumerate().map(section).collect(),
        readout: DMatrix::zeros(0, 0),
    }
}

/// The strength of a point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coulomb {
    pub cohesion: f64,
    /// The tangents of the angles.
    pub friction: f64,
    pub dilation: f64,
    /// The most tension, short of the apex.
    pub cutoff: f64,
    /// Whether friction acts on the normal stress that the stage began with, as in undrained ground that is brought to collapse.
    pub is_sealed: bool,
}

impl Coulomb {
    /// The strength of a bond that never fails.
    pub const ENDLESS: Self =
        Self { cohesion: f64::INFINITY, friction: 0.0, dilation: 0.0, cutoff: f64::INFINITY, is_sealed: false };

    pub fn is_associated(&self) -> bool {
        self.is_sealed || self.dilation >= self.friction
    }

    /// Returns a trial `traction` to the strength. `memory` has the tension that the gap stands for, and the normal traction at rest.
    /// If the point is not elastic, this returns its mode and the stiffness that its tangent lacks.
    pub(super) fn return_map(
        &self,
        stiffness: &DMatrix<f64>,
        traction: &mut [f64],
        memory: &mut [f64],
    ) -> Option<(f64, DMatrix<f64>)> {
        let (dim, kn, ks) = (traction.len(), stiffness[(0, 0)], stiffness[(1, 1)]);
        let Self { mut cohesion, mut friction, mut dilation, cutoff, is_sealed } = *self;
        if is_sealed {
            (cohesion, friction, dilation) = ((cohesion - friction * memory[1]).max(0.0), 0.0, 0.0);
        }
        // The gap is that of the last commit, which keeps each step's problem free of softening.
        let touching = if memory[0] > 0.0 { (1.0 - memory[0] / (PARTED * cohesion)).max(0.0) } else { 1.0 };
        let apex = if friction > 0.0 { cohesion / friction } else { f64::INFINITY };
        let (cohesion, cutoff) = (touching * cohesion, if touching > 0.0 { touching * cutoff.min(apex) } else { 0.0 });
        let (normal, shear) = (traction[0] + memory[0], norm(padded(&traction[1..])));
        let slip = ((shear + friction * normal - cohesion) / (ks + kn * friction * dilation)).max(0.0);
        let is_open = normal - kn * dilation * slip > cutoff;
        let slip = if is_open { ((shear - (cohesion - friction * cutoff).max(0.0)) / ks).max(0.0) } else { slip };
        let dilated = normal - kn * dilation * slip;
        traction[0] = if is_open { cutoff } else { dilated };
        (memory[0], memory[1]) = (dilated - traction[0], if is_sealed { memory[1] } else { traction[0] });
        if !is_open && slip == 0.0 {
            return None;
        }
        let mut loss = DMatrix::zeros(dim, dim);
        if slip > 0.0 {
            let way: Vec<f64> = (0..dim).map(|i| if i == 0 { 0.0 } else { traction[i] / shear }).collect();
            let (lost, [friction, dilation]) =
                (ks * slip / shear, if is_open { [0.0; 2] } else { [friction, dilation] });
            let part = |i: usize, slope: f64| if i == 0 { kn * slope } else { ks * way[i] };
            loss = DMatrix::from_fn(dim, dim, |i, j| {
                let across = f64::from(i == j && i > 0) - way[i] * way[j];
                part(i, dilation) * part(j, friction) / (ks + kn * friction * dilation) + ks * lost * across
            });
            traction[1..].iter_mut().for_each(|part| *part *= 1.0 - lost);
        }
        if is_open {
            loss[(0, 0)] = kn;
        }
        Some((if is_open { SLACK } else { YIELDING }, loss))
    }
}
