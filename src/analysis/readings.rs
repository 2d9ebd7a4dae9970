//! Probes and reactions, fetched from the back end.

use super::Run;
use super::report::{Reading, Step};
use crate::backend::{Backend, Body};
use crate::error::Result;
use crate::model::Probe;
use crate::tensor::{Vec3, add_scaled, components, dot, padded};

/// The entries of the items, each of which has `width` of them.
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

impl<B: Backend> Run<'_, B> {
    /// A step with its readings alone. The imbalance must be that of the committed state.
    pub(super) fn read(&mut self) -> Result<Step> {
        let (stage, dim) = (self.current(), self.model.domain.dim());
        let nodes = stage.held.iter().flat_map(|held| &held.components).map(|&(node, _)| node as usize);
        let imbalance = self.backend.gather(&self.state.imbalance, &indices(nodes, dim))?;
        let mut rows = imbalance.chunks_exact(dim);
        let mut reaction = |components: &[(u32, Vec3)]| {
            components
                .iter()
                .zip(&mut rows)
                .fold([0.0; 3], |sum, (&(_, along), row)| add_scaled(sum, -dot(along, padded(row)), along))
        };
        let reactions = stage.held.iter().map(|held| (held.name.clone(), reaction(&held.components))).collect();
        Ok(Step {
            stage: self.progress.stages.len() - 1,
            displacement: self.furthest_moved()?,
            probes: self.read_probes(self.model.probes.iter().map(|(_, probe)| probe))?,
            reactions,
            ..Step::default()
        })
    }

    /// The direction is scratch between steps.
    fn furthest_moved(&mut self) -> Result<f64> {
        self.backend.combine(&mut self.state.direction, 0.0, &[(1.0, &self.displacement), (-1.0, &self.start)])?;
        self.backend.longest(&self.state.direction, self.model.domain.dim())
    }

    pub(super) fn read_probes<'p>(&mut self, probes: impl Iterator<Item = &'p Probe>) -> Result<Vec<Option<Reading>>> {
        let (stage, domain, dim) = (self.current(), &self.model.domain, self.model.domain.dim());
        let found: Vec<_> = probes.map(|probe| Some((probe.position, probe.weights(domain, &stage.active)?))).collect();
        let weights = || found.iter().flatten().map(|(_, weights)| weights);
        let nodes = indices(weights().flat_map(|weights| &weights.nodes).map(|term| term.0), dim);
        let points = indices(weights().flat_map(|weights| &weights.points).map(|term| term.0), components(dim));
        let displacements = self.backend.gather(&self.displacement, &nodes)?;
        let stresses = self.backend.gather(&self.state.body.state().stress, &points)?;
        let (mut displacements, mut stresses) =
            (displacements.chunks_exact(dim), stresses.chunks_exact(components(dim)));
        let readings = found.iter().map(|found| {
            found.as_ref().map(|(position, weights)| Reading {
                displacement: weighted(&weights.nodes, &mut displacements),
                stress: weighted(&weights.points, &mut stresses),
                pore_pressure: stage.water.at(*position),
            })
        });
        Ok(readings.collect())
    }
}
