//! The level below which a result is only rounding, and is shown as zero.

use crate::analysis::{Reading, StageReport, Step};
use crate::model::{Model, Stage};
use crate::tensor::norm;

/// Rounding is this share of what the stage's forces would do to the whole model, if it were all of its stiffest material.
const OF_MODEL: f64 = 1e-9;
/// The solver's tolerance leaves this share of the largest component in the others.
pub const OF_LARGEST: f64 = 1e-7;

#[derive(Clone, Copy)]
pub struct Noise {
    pub length: f64,
    pub stress: f64,
    force: f64,
}

/// Returns the values, with those that are below a `floor` or negligible beside the others set to zero.
pub fn cleaned<const N: usize>(values: [f64; N], floor: f64) -> [f64; N] {
    let floor = values.iter().fold(floor, |most, own| most.max(OF_LARGEST * own.abs()));
    values.map(|own| if own.abs() <= floor { 0.0 } else { own })
}

impl Noise {
    pub fn new(model: &Model, stage: &Stage, step: &Step) -> Self {
        let (domain, extent) = (&model.domain, model.domain.mesh.extent());
        let forces = stage.totals.iter().map(|total| total.force).chain(step.reactions.iter().map(|own| own.1));
        let force = OF_MODEL * forces.map(norm).fold(0.0, f64::max);
        let stress = force / if domain.dim() == 3 || domain.is_axisymmetric() { extent * extent } else { extent };
        let stiffest = domain.materials.iter().map(|law| law.traits.shear).fold(f64::MIN_POSITIVE, f64::max);
        Self { length: stress / stiffest * extent, stress, force }
    }

    pub fn reading(&self, reading: &Reading) -> Reading {
        let [pore_pressure, excess_pore_pressure] =
            cleaned([reading.pore_pressure, reading.excess_pore_pressure], self.stress);
        Reading {
            displacement: cleaned(reading.displacement, self.length),
            stress: cleaned(reading.stress, self.stress),
            pore_pressure,
            excess_pore_pressure,
            head: reading.head,
        }
    }

    pub fn movement(&self, movement: f64) -> f64 {
        cleaned([movement], self.length)[0]
    }
}

/// Returns a stage's report as it is shown.
pub fn without_noise(model: &Model, stage: &Stage, report: &StageReport) -> StageReport {
    let (noise, mut report) = (Noise::new(model, stage, &report.last), report.clone());
    report.movement = report.movement.map(|own| noise.movement(own));
    report.water.excess = report.water.excess.map(|own| cleaned([own], noise.stress)[0]);
    let last = &mut report.last;
    last.displacement = noise.movement(last.displacement);
    last.probes.iter_mut().flatten().for_each(|reading| *reading = noise.reading(reading));
    last.reactions.iter_mut().for_each(|(_, force)| *force = cleaned(*force, noise.force));
    let flow = OF_LARGEST * last.flows.iter().fold(0.0, |most, own| own.1.abs().max(most));
    last.flows.iter_mut().for_each(|(_, rate)| *rate = cleaned([*rate], flow)[0]);
    report
}
