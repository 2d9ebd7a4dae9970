//! What a solve will take, beyond the model that is already built.

use super::Engine;
use crate::backend::cpu::Cpu;
use crate::backend::{Backend, plastic_width};
use crate::deck::{Linear, Method};
use crate::error::Result;
use crate::linear;
use crate::machine;
use crate::model::Model;
use crate::tensor::components;

/// Bytes.
pub struct Needs {
    /// On the back end.
    pub solve: f64,
    /// On the host: states that wait to be written, the set-up of multigrid, and the factors of a direct solve.
    pub host: f64,
}

pub fn needs(model: &Model) -> Needs {
    let (domain, settings) = (&model.domain, &model.deck.solver);
    let (dim, unknowns) = (domain.dim(), domain.unknowns() as f64);
    let matrices: Vec<f64> =
        domain.spaces.iter().map(|space| (space.pattern.entries() * (12 * dim * dim + 4)) as f64).collect();
    // The levels below the last assembled one, with their transfers and half products.
    let aggregated = 2.5 * matrices[matrices.len() - 1];
    let state = (8 * domain.points * (components(dim) + plastic_width(dim))) as f64;
    let cells = domain.mesh.cells.connectivity().len() * (8 * dim + 8)
        + 2 * domain.spaces.iter().flat_map(|space| &space.slots).map(Vec::len).sum::<usize>();
    let is_symmetric = domain.materials.iter().all(|material| material.has_symmetric_tangent());
    let vectors = [
        (20.0, true),
        (60.0, settings.linear == Linear::Gmres || !is_symmetric),
        (27.0, model.stages.iter().any(|stage| stage.spec.seeks_collapse())),
        (63.0, settings.method == Method::InitialStiffness),
    ];
    let vectors: f64 = vectors.iter().filter(|(_, wanted)| *wanted).map(|(count, _)| 8.0 * count * unknowns).sum();
    // Fill grows as n log n in 2D, and as n^(4/3) or a little faster in 3D.
    let fill = if dim == 2 { 250.0 * unknowns * unknowns.log2() } else { 400.0 * unknowns.powf(1.4) };
    let factors = if linear::is_direct(settings, domain, Cpu::DIRECT_LIMITS) { fill } else { aggregated };
    Needs {
        solve: matrices.iter().sum::<f64>() + aggregated + state + cells as f64 + vectors,
        host: factors.max(3.0 * (state + 40.0 * unknowns)),
    }
}

pub fn check(model: &Model, engine: Engine) -> Result<()> {
    let Needs { solve, host } = needs(model);
    match engine {
        Engine::Cpu => machine::check_memory("host", solve + host, machine::free_memory()),
        Engine::Cuda(cuda) => machine::check_memory("device", solve, cuda.free_memory()?).and(machine::check_memory(
            "host",
            host,
            machine::free_memory(),
        )),
    }
}
