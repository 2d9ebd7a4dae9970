//! Probes and reactions, fetched from the back end.

use serde::{Deserialize, Serialize};

use super::equilibrium::Equilibrium;
use super::report::{Reading, Step};
use super::solution::Solution;
use crate::backend::Backend;
use crate::error::Result;
use crate::material::Pores;
use crate::model::structures::Carriers;
use crate::model::{Domain, Model, Probe, Site, Stage, Weights};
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
    let reactions =
        stage.held.iter().map(|held| (held.name.clone(), model.ranks().sums(reaction(&held.components)))).collect();
    problem.solution.moved_in_stage(&mut problem.direction)?;
    Ok(Step {
        stage: index,
        displacement: backend.max_norm(&problem.direction, dim, problem.domain.owned())?,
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
    let probes: Vec<&Probe> = probes.collect();
    let (positions, found): (Vec<_>, Vec<_>) =
        probes.iter().map(|probe| (probe.position, probe.weights(domain, &stage.active))).unzip();
    let weights = || found.iter().flatten();
    let nodes = indices(weights().flat_map(|weights| &weights.nodes).map(|term| term.0), dim);
    let points = indices(weights().flat_map(|weights| &weights.points).map(|term| term.0), components(dim));
    let displacements = solution.backend.gather(&solution.displacement, &nodes)?;
    let stresses = solution.backend.gather(&solution.history.stress, &points)?;
    let (mut displacements, mut stresses) = (displacements.chunks_exact(dim), stresses.chunks_exact(components(dim)));
    let excesses = read_excess(solution, domain, stage, weights())?;
    let mut excesses = excesses.into_iter();
    let shares = found.iter().enumerate().filter_map(|(probe, weights)| {
        let Weights { material, cells, nodes, points, cell, corner_values } = weights.as_ref()?;
        let (displacement, stress) = (weighted(nodes, &mut displacements), weighted(points, &mut stresses));
        let (site, water) = (Site { cell: *cell, position: positions[probe], corner_values }, &stage.water);
        let excess_pore_pressure = excesses.next().unwrap_or(0.0);
        let pore_pressure = water.at(domain, &solution.heads.now, site) + excess_pore_pressure;
        let head = (water.unit_weight > 0.0).then(|| site.position[domain.up] + pore_pressure / water.unit_weight);
        let reading = Reading { displacement, stress, pore_pressure, excess_pore_pressure, head };
        Some(Share { probe, material: *material, cells: *cells, reading })
    });
    let bare = read_bare_plates(solution, domain, stage, &probes)?;
    let (mut shares, mut readings) = (domain.mesh.ranks().gather_all(shares.chain(bare)), vec![None; positions.len()]);
    shares.sort_by_key(|share| (share.probe, share.material));
    shares.chunk_by(|a, b| a.probe == b.probe).for_each(|shares| readings[shares[0].probe] = Some(average(shares)));
    Ok(readings)
}

/// Reads the movement alone of the probes that lie on a plate with no ground beside it.
fn read_bare_plates<B: Backend>(
    solution: &Solution<B>,
    domain: &Domain,
    stage: &Stage,
    probes: &[&Probe],
) -> Result<Vec<Share>> {
    let bare: Vec<_> = probes.iter().enumerate().filter(|own| own.1.cells().any(|cell| !stage.active[cell])).collect();
    let carriers = std::cell::LazyCell::new(|| Carriers::new(domain, &stage.active));
    let read = |(probe, nodes): (usize, Vec<(usize, f64)>)| {
        let values =
            solution.backend.gather(&solution.displacement, &indices(nodes.iter().map(|own| own.0), domain.dim()))?;
        let reading =
            Reading { displacement: weighted(&nodes, &mut values.chunks_exact(domain.dim())), ..Reading::default() };
        Ok(Share { probe, material: u32::MAX, cells: 1, reading })
    };
    bare.into_iter()
        .filter_map(|(index, probe)| Some((index, probe.on_plate(domain, &stage.active, &carriers)?)))
        .map(read)
        .collect()
}

/// Returns the excess pore pressure at each probe, or none if the model has no undrained ground.
/// In a collapse stage its change is in the points' own pressures.
fn read_excess<'w, B: Backend>(
    solution: &Solution<B>,
    domain: &Domain,
    stage: &Stage,
    probes: impl Iterator<Item = &'w Weights> + Clone,
) -> Result<Vec<f64>> {
    let Some(field) = domain.dofs.excess() else { return Ok(Vec::new()) };
    let (rows, width) = (&domain.corners().row_of_node, domain.internal_width());
    let corners = probes.clone().flat_map(|probe| domain.mesh.cells.corners(probe.cell));
    let corners: Vec<u32> = corners.map(|&node| field.dofs.start as u32 + rows[node as usize]).collect();
    let points: Vec<u32> =
        probes.clone().flat_map(|probe| &probe.points).map(|term| ((term.0 + 1) * width - 1) as u32).collect();
    let mut at_corners = solution.backend.gather(&solution.displacement, &corners)?.into_iter();
    let mut at_points = solution.backend.gather(&solution.history.internal, &points)?.into_iter();
    let read = |probe: &Weights| {
        let smooth: f64 = probe.corner_values.iter().zip(&mut at_corners).map(|(weight, value)| weight * value).sum();
        let own: f64 = probe.points.iter().zip(&mut at_points).map(|(term, value)| term.1 * value).sum();
        match stage.active.law(domain, probe.cell).setting.pores {
            Pores::Drained => 0.0,
            _ => smooth + if stage.spec.seeks_collapse() { own } else { 0.0 },
        }
    };
    Ok(probes.map(read).collect())
}

/// What one rank reads of a probe, in so many of its cells. A probe on a border between ranks has several.
#[derive(Serialize, Deserialize)]
struct Share {
    probe: usize,
    material: u32,
    cells: usize,
    reading: Reading,
}

/// Returns the mean over the cells of the first share's material.
fn average(shares: &[Share]) -> Reading {
    let alike = || shares.iter().filter(|share| share.material == shares[0].material);
    let cells: usize = alike().map(|share| share.cells).sum();
    let mean = |k: usize| alike().map(|share| share.cells as f64 / cells as f64 * share.reading.stress[k]).sum();
    Reading { stress: std::array::from_fn(mean), ..shares[0].reading }
}
