//! What water meets in each cell, and at each corner.

use crate::backend::CellPores;
use crate::deck::MaterialSpec;
use crate::element::MAX_POINTS;
use crate::material::{Points, plastic_width};
use crate::model::{Domain, Model};

/// Returns the pores of the `cells` that take part. Their conductivity is the permeability over `unit_weight`.
pub fn of_cells(model: &Model, cells: &[bool], unit_weight: f64) -> Vec<CellPores> {
    let (domain, up) = (&model.domain, model.domain.up);
    let (mut pores, internal_width) = (vec![CellPores::default(); cells.len()], domain.internal_width());
    let nothing = &vec![0.0; MAX_POINTS * plastic_width(3).max(internal_width)][..];
    domain.for_cells(
        &mut pores,
        |_| 1,
        |cell, kinematics, own| {
            let positions = &kinematics.positions[..kinematics.element.points()];
            let points = Points {
                dim: domain.dim(),
                up,
                positions,
                stress: nothing,
                plastic: nothing,
                internal: nothing,
                internal_width,
            };
            let mut tensors = [[1.0, 0.0, 0.0, 0.0, 0.0, 0.0]; MAX_POINTS];
            if cells[cell] {
                domain.material_of(cell).stresses(&points, false, &mut tensors);
                let given = tensors
                    .iter()
                    .zip(&kinematics.weights[..positions.len()])
                    .map(|(stress, weight)| weight / stress[0]);
                let permeability =
                    model.deck.materials[domain.cell_materials[cell] as usize].permeability.unwrap_or_default();
                let conductivity = [0, 1, 2].map(|axis| permeability[usize::from(axis == up)] / unit_weight);
                own[0] = CellPores { conductivity, compliance: given.sum::<f64>() / kinematics.volume() };
            }
        },
    );
    pores
}

/// Returns ∫ N ρ for each corner, over the `cells` that take part. `density` gives ρ in each. It is collective.
pub fn lumped(model: &Model, cells: &[bool], density: impl Fn(usize, &MaterialSpec) -> f64 + Sync) -> Vec<f64> {
    let (domain, mut parts) = (&model.domain, vec![0.0; model.domain.mesh.cells.connectivity().len()]);
    domain.for_cells(
        &mut parts,
        |element| element.shape.nodes(),
        |cell, kinematics, parts| {
            let material = &model.deck.materials[domain.cell_materials[cell] as usize];
            for q in (0..kinematics.element.points()).filter(|_| cells[cell]) {
                let weight = kinematics.weights[q] * density(cell, material);
                parts
                    .iter_mut()
                    .zip(kinematics.element.corner_table.values(q))
                    .for_each(|(part, value)| *part += weight * value);
            }
        },
    );
    summed(domain, &parts)
}

/// Sums at each corner the `parts` that the cells have for their nodes. It is collective.
pub fn summed(domain: &Domain, parts: &[f64]) -> Vec<f64> {
    let sum = |&node: &u32| domain.incidence.row(node as usize).iter().map(|&place| parts[place as usize]).sum();
    let mut sums: Vec<f64> = domain.corners().node_of_row.iter().map(sum).collect();
    domain.corners().exchange(&mut sums);
    sums
}
