//! Weight, seismic load and pore water, as forces on the nodes.

use rayon::prelude::*;

use super::loads::LoadTarget;
use super::water::{PorePressure, Site};
use crate::tensor::{AXES, Vec3, add_scaled, scaled};

/// Adds to `load` the forces of the body, and of the pore water on the skeleton. Returns the total body force.
pub fn add(load: &mut [Vec3], ground: &LoadTarget, acceleration: Vec3, water: &PorePressure) -> Vec3 {
    let LoadTarget { deck, domain, active, heads, .. } = *ground;
    let weightless = deck.materials.iter().all(|material| material.unit_weight == 0.0);
    if water.is_dry() && (weightless || acceleration == [0.0; 3]) {
        return [0.0; 3];
    }
    let connectivity = domain.mesh.cells.connectivity();
    // The force of each cell on each of its nodes, and the part of it that is weight.
    let mut forces: Vec<_> = rayon::iter::repeat_n(([0.0; 3], 0.0), connectivity.len()).collect();
    domain.for_cells(
        &mut forces,
        |element| element.shape.nodes(),
        |cell, kinematics, forces| {
            let material = active.spec(deck, cell);
            for q in (0..kinematics.element.points()).filter(|_| active[cell]) {
                let (site, volume) = (Site::at_point(cell, kinematics, q), kinematics.weights[q]);
                let is_wet = water.pressure_head(domain, heads, site) > 0.0;
                let weight = volume * if is_wet { material.unit_weight_saturated } else { material.unit_weight };
                let pressure = volume * water.at(domain, heads, site);
                let functions = kinematics.element.table.values(q).iter().zip(kinematics.gradients(q));
                for ((force, own_weight), (value, gradient)) in forces.iter_mut().zip(functions) {
                    *force = add_scaled(*force, pressure, gradient.force(&[1., 1., 1., 0., 0., 0.]));
                    *own_weight += weight * value;
                }
            }
        },
    );
    let gather = |(node, load): (usize, &mut Vec3)| {
        domain.incidence.row(node).iter().fold(0.0, |total, &place| {
            let (force, weight) = forces[place as usize];
            *load = add_scaled(*load, 1.0, add_scaled(force, weight, acceleration));
            total + weight
        })
    };
    let weights: Vec<f64> = load.par_iter_mut().enumerate().with_min_len(1024).map(gather).collect();
    scaled(acceleration, domain.mesh.ranks().total(weights[..domain.mesh.owned_nodes()].iter().sum()))
}

/// The body force on a unit of weight.
pub fn acceleration(up: usize, gravity: f64, seismic: Vec3) -> Vec3 {
    add_scaled(seismic, -gravity, AXES[up])
}
