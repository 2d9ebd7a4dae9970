//! Turns nodal forces into stresses, which compare between small cells and large.

use rayon::prelude::*;

use crate::model::Domain;
use crate::tensor::norm;

/// For each unknown, what its force is multiplied by.
pub struct Tributary {
    /// One over the node's area, which is the force that a unit stress exerts on it: the integral of |∇N|.
    pub per_area: Vec<f64>,
    /// The same, lessened where cells are thicker than the median. Weight over area is the stress across one cell,
    /// so this keeps the large cells of idle ground from setting the scale.
    pub per_area_near: Vec<f64>,
}

impl Tributary {
    pub fn new(domain: &Domain) -> Self {
        // The area and volume that each cell gives each of its nodes.
        let mut parts = vec![[0.0; 2]; domain.mesh.cells.connectivity().len()];
        domain.for_cells(
            &mut parts,
            |element| element.shape.nodes(),
            |_, kinematics, parts| {
                let volume = kinematics.volume() / parts.len() as f64;
                for (q, weight) in kinematics.weights[..kinematics.element.points()].iter().enumerate() {
                    for (part, gradient) in parts.iter_mut().zip(kinematics.gradients(q)) {
                        *part = [part[0] + weight * norm(gradient.spatial), volume];
                    }
                }
            },
        );
        let of_node = |node: usize| {
            let places = domain.incidence.row(node).iter().map(|&place| parts[place as usize]);
            let [area, volume] = places.fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]);
            (area, volume / area)
        };
        let (mut areas, mut thicknesses): (Vec<f64>, Vec<f64>) =
            (0..domain.mesh.points.len()).into_par_iter().map(of_node).unzip();
        let mesh = &domain.mesh;
        let median_of = |values: &[f64]| {
            let own: Vec<f64> = values[..mesh.owned_nodes()].iter().copied().filter(|&value| value > 0.0).collect();
            let count = mesh.ranks().count(own.len());
            mesh.ranks().nth(own, count / 2)
        };
        let median = median_of(&thicknesses);
        // A node that is in no cell counts as a typical one of the ground.
        if !mesh.links.are_absent() {
            let area = median_of(&areas);
            areas
                .iter_mut()
                .zip(&mut thicknesses)
                .filter(|own| *own.0 == 0.0)
                .for_each(|own| (*own.0, *own.1) = (area, median));
        }
        let each = |value: &(dyn Fn(usize) -> f64 + Sync)| {
            domain
                .dofs
                .displacement()
                .dofs
                .clone()
                .into_par_iter()
                .map(|unknown| value(unknown / domain.dim()))
                .collect()
        };
        Self {
            per_area: each(&|node| 1.0 / areas[node]),
            per_area_near: each(&|node| (median / thicknesses[node]).min(1.0) / areas[node]),
        }
    }
}
