//! Probes and reactions, fetched from the back end.

use super::equilibrium::Equilibrium;
use super::report::{Reading, Step};
use super::solution::Solution;
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Domain, Model, Probe, Stage};
use crate::tensor::{Vec3, add_scaled, components, dot, padded};

/// Returns the entries of the items, each of which has `width` of them.
fn indices(items: impl Iterator<Item = usize>, width: usize) -> Vec<u32> {
    items.flat_map(|item| (item * width) as u32..((item + 1) * width) as u32).collect()
}

/// Takes one row for each of `weights`, and sums them.
fn weighted<'a, const N: usize>(weights: &[(usize, f64)], rows: &mut impl Iterator<Item = &'a [f64]>) -> [f64; N] {
    weights
        .iter()
        .zip(rows)
        .fold([0.0; N], |sum, ((_, weight), row)| std::array::from_fn(|k| sum[k] + weight * row.get(k).unwrap_or(&0.0)))
}

/// Returns a step of the stage at `index` with its readings alone. The imbalance must be that of the committed state.
pub fn read<B: Backend>(problem: &mut Equilibrium<B>, model: &Model, index: usize) -> Result<Step> {
    let (backend, stage, dim) = (problem.backend, &model.stages[index], model.domain.dim());
    let nodes = stage.held.iter().flat_map(|held| &held.components).map(|&(node, _)| node as usize);
    let imbalance = backend.gather(&problem.imbalance, &indices(nodes, dim))?;
    let mut rows = imbalance.chunks_exact(dim);
    let mut reaction = |components: &[(u32, Vec3)]| {
        components
            .iter()
            .zip(&mut rows)
            .fold([0.0; 3], |sum, (&(_, along), row)| add_scaled(sum, -dot(along, padded(row)), along))
    };
    let reactions = stage.held.iter().map(|held| (held.name.clone(), reaction(&held.components))).collect();
    problem.solution.moved_in_stage(&mut problem.direction)?;
    Ok(Step {
        stage: index,
        displacement: backend.max_norm(&problem.direction, dim)?,
        probes: read_probes(&problem.solution, &model.domain, stage, model.probes.iter().map(|(_, probe)| probe))?,
        reactions,
        ..Step::default()
    })
}

/// Returns the reading of each probe, or `None` where its ground is absent.
pub fn read_probes<'p, B: Backend>(
    solution: &Solution<B>,
    domain: &Domain,
    stage: &Stage,
    probes: impl Iterator<Item = &'p Probe>,
) -> Result<Vec<Option<Reading>>> {
    let dim = domain.dim();
    let found: Vec<_> = probes.map(|probe| Some((probe.position, probe.weights(domain, &stage.active)?))).collect();
    let weights = || found.iter().flatten().map(|(_, weights)| weights);
    let nodes = indices(weights().flat_map(|weights| &weights.nodes).map(|term| term.0), dim);
    let points = indices(weights().flat_map(|weights| &weights.points).map(|term| term.0), components(dim));
    let displacements = solution.backend.gather(&solution.displacement, &nodes)?;
    let stresses = solution.backend.gather(&solution.history.stress, &points)?;
    let (mut displacements, mut stresses) = (displacements.chunks_exact(dim), stresses.chunks_exact(components(dim)));
    let readings = found.iter().map(|found| {
        found.as_ref().map(|(position, weights)| Reading {
            displacement: weighted(&weights.nodes, &mut displacements),
            stress: weighted(&weights.points, &mut stresses),
            pore_pressure: stage.water.at(*position),
        })
    });
    Ok(readings.collect())
}
