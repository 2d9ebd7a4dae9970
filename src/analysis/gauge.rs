//! The forces whose work a step prescribes, when the loads themselves will not do.
//!
//! Most of the work of gravity is done in idle ground, which settles as it weakens. A step scaled to that would
//! pass a small mechanism by. So the step prescribes the work of distortion, Σ w s : dε, where s is the deviator of
//! the stress and the weight w caps each cell's volume. Every mechanism does such work, even in ground with no cohesion.

use crate::material::plastic_width;
use crate::model::{Domain, Makeup};
use crate::tensor::{Vec3, Voigt, components, padded};

/// A cell counts for no more than the volume of the cell at this quantile.
const QUANTILE: f64 = 0.25;

pub struct Gauge {
    /// The nodal forces whose work is that of distortion, along the axes.
    pub forces: Vec<f64>,
    /// The work of distortion over the plastic strain so far.
    pub plastic_work: f64,
}

/// The weight of each cell; zero where it is absent or elastic.
pub fn weights(domain: &Domain, active: &Makeup) -> Vec<f64> {
    let mut volumes = vec![0.0; active.len()];
    domain.for_cells(&mut volumes, |_| 1, |_, kinematics, volume| volume[0] = kinematics.volume());
    let may_yield = |cell: usize| active[cell] && active.law(domain, cell).traits.yields;
    let present: Vec<f64> = domain.mesh.own_cells().filter(|&cell| may_yield(cell)).map(|cell| volumes[cell]).collect();
    let (ranks, count) = (domain.mesh.ranks(), domain.mesh.ranks().count(present.len()));
    if count == 0 {
        return vec![0.0; active.len()];
    }
    let cap = ranks.nth(present, (QUANTILE * count as f64) as usize);
    (0..active.len()).map(|cell| if may_yield(cell) { (cap / volumes[cell]).min(1.0) } else { 0.0 }).collect()
}

pub fn distortion(domain: &Domain, weights: &[f64], stress: &[f64], plastic: &[f64]) -> Gauge {
    let (dim, width) = (domain.dim(), components(domain.dim()));
    // The force of each cell on each of its nodes. The cell's plastic work stands beside the first.
    let mut parts: Vec<(Vec3, f64)> = vec![([0.0; 3], 0.0); domain.mesh.cells.connectivity().len()];
    domain.for_cells(
        &mut parts,
        |element| element.shape.nodes(),
        |cell, kinematics, parts| {
            let (mut deviators, mut forces) = (Vec::new(), vec![[0.0; 3]; parts.len()]);
            for (point, volume) in domain.block_of(cell).points(cell).zip(kinematics.weights) {
                let stress: Voigt = padded(&stress[point * width..][..width]);
                let mean = (stress[0] + stress[1] + stress[2]) / 3.0;
                let deviator: Voigt =
                    std::array::from_fn(|k| weights[cell] * (stress[k] - if k < 3 { mean } else { 0.0 }));
                let strain = &plastic[point * plastic_width(dim)..][..width];
                parts[0].1 += volume * strain.iter().zip(deviator).map(|(strain, stress)| strain * stress).sum::<f64>();
                deviators.push(deviator);
            }
            kinematics.forces(&mut deviators, &mut forces);
            parts.iter_mut().zip(forces).for_each(|(part, force)| part.0 = force);
        },
    );
    let mut forces = vec![0.0; domain.unknowns()];
    for (&node, (force, _)) in domain.mesh.cells.connectivity().iter().zip(&parts) {
        (0..dim).for_each(|i| forces[node as usize * dim + i] += force[i]);
    }
    let work = domain.mesh.own_cells().map(|cell| parts[domain.mesh.cells.offset(cell)].1).sum();
    Gauge { forces, plastic_work: domain.mesh.ranks().total(work) }
}
