//! What water meets in each cell, and at each corner.

use rayon::prelude::*;

use crate::backend::{CellPores, Porous};
use crate::deck::{InitialStress, MaterialSpec};
use crate::error::Result;
use crate::material::{Material, Sample};
use crate::model::structures::water::conduits;
use crate::model::{Domain, Model, Overburden, Stage};
use crate::tensor::Vec3;

/// The strain over which a law that hardens shows its compliance.
const SQUEEZE: f64 = 1e-3;
/// Such a law is asked under the weight above, or this share of its typical stress if that is more.
const LEAST_STRESS: f64 = 0.1;

/// Returns the compliance of a material under a load with no lateral strain, from a vertical `stress` at rest.
fn compliance(law: &Material, k0: f64, position: Vec3, stress: f64) -> f64 {
    let (mut sample, up) = (Sample::new(law, position), law.setting.up as usize);
    let mut strain = [0.0; 6];
    strain[up] = -SQUEEZE;
    if law.traits.depends_on_path {
        sample.start_from(std::array::from_fn(|k| {
            -stress
                * if k == up {
                    1.0
                } else if k < 3 {
                    k0
                } else {
                    0.0
                }
        }));
    }
    SQUEEZE / (sample.stress[up] - sample.stress_after(strain, law.traits.depends_on_path)[up])
}

/// Returns the pores of a stage's `cells` that take part. Their conductivity is the permeability over `unit_weight`. It is collective.
pub fn of_cells(model: &Model, stage: &Stage, cells: &[bool], unit_weight: f64) -> Vec<CellPores> {
    let (deck, domain, mut pores) = (&model.deck, &model.domain, vec![CellPores::default(); cells.len()]);
    let table = deck.water.as_ref().and_then(|water| water.table.clone());
    let overburden = domain
        .materials
        .iter()
        .any(|own| own.traits.depends_on_path)
        .then(|| Overburden::new(deck, domain, &stage.active, table));
    let given = if let InitialStress::Uniform(stress) = deck.initial.stress { -stress[deck.up] } else { 0.0 };
    let of_cell = |(cell, own): (usize, &mut CellPores)| {
        let (law, spec, centre) =
            (stage.active.law(domain, cell), stage.active.spec(deck, cell), domain.mesh.centre(cell));
        let stress =
            (given + overburden.as_ref().map_or(0.0, |own| own.at(centre))).max(LEAST_STRESS * law.setting.stress);
        let permeability = spec.permeability.unwrap_or_default();
        let conductivity = [0, 1, 2].map(|axis| permeability[usize::from(axis == deck.up)] / unit_weight);
        *own = CellPores { conductivity, compliance: compliance(law, spec.k0, centre, stress) };
    };
    pores.par_iter_mut().enumerate().with_min_len(1024).filter(|own| cells[own.0]).for_each(of_cell);
    pores
}

/// Assembles the conductance of the cells, and of the interfaces that water crosses.
pub fn conductance<B: Porous>(backend: &B, domain: &Domain, stage: &Stage, pores: &[CellPores]) -> Result<B::Matrix> {
    let mut matrix = backend.conductance(domain, pores)?;
    let (entries, values) =
        conduits(domain, &stage.active, |cell| pores[cell].conductivity.into_iter().fold(0.0, f64::max));
    backend.add_blocks(&values, &entries, &mut matrix).map(|()| matrix)
}

/// Returns ∫ N ρ for each corner, over the `cells` that take part. `density` gives ρ in each. It is collective.
pub fn lumped(
    model: &Model,
    stage: &Stage,
    cells: &[bool],
    density: impl Fn(usize, &MaterialSpec) -> f64 + Sync,
) -> Vec<f64> {
    let (domain, mut parts) = (&model.domain, vec![0.0; model.domain.mesh.cells.connectivity().len()]);
    domain.for_cells(
        &mut parts,
        |element| element.shape.nodes(),
        |cell, kinematics, parts| {
            let material = stage.active.spec(&model.deck, cell);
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
