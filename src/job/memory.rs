//! An estimate of the memory that a solve will take, beyond the model that is already built.

use crate::analysis::linear_system;
use crate::deck::{Method, Solver, Structure};
use crate::material::{Flow, iterate_width, plastic_width};
use crate::model::{Model, Stage};
use crate::tensor::components;

/// The vectors of a stage, of Newton's method and of the preconditioner.
const COMMON_VECTORS: usize = 18;
/// The vectors that the bordered system adds when a stage is controlled by work.
const BORDER_VECTORS: usize = 3;
/// The vectors of Anderson acceleration.
const ANDERSON_VECTORS: usize = 63;
/// The measured memory of an LU, as a multiple of Cholesky's. The factors double, but the fronts do not.
const LU_FILL: f64 = 1.5;
/// The bytes that the matrices of pore pressure take, with their multigrid, for each pair of corners.
const SCALAR_BYTES: usize = 80;
/// The bytes that any run takes on the host, for the libraries and the report.
const FIXED_BYTES: f64 = 20e6;

/// The memory that a solve needs, in bytes.
pub struct Needs {
    /// The bytes on the back end: matrices, vectors and the state of the integration points.
    pub solve: f64,
    /// The bytes on the host: states that wait to be written, the set-up of multigrid, and a direct solve's factors.
    pub host: f64,
}

fn is_symmetric(model: &Model, stage: &Stage) -> bool {
    let mut materials = model.domain.materials.iter().zip(&model.deck.materials);
    materials.all(|(law, spec)| stage.spec.law_of(law, spec).traits.has_symmetric_tangent)
        && (stage.spec.flow != Flow::NonAssociated || !model.deck.structures.iter().any(Structure::is_interface))
}

/// The most vectors that the back end holds. Each kind is kept once a stage has needed it.
fn vectors(model: &Model) -> usize {
    let (settings, mut scratch, mut recycled, mut blocks) = (&model.deck.solver, 0, 0, 0);
    for stage in &model.stages {
        let [work, deflation] = linear_system::settings(settings).vectors(is_symmetric(model, stage));
        scratch = scratch.max(work);
        if !stage.ties.is_empty() || (model.deck.has_undrained_ground() && stage.spec.is_coupled()) {
            blocks = linear_system::settings(&Solver::default()).vectors(false)[0];
        }
        if stage.spec.seeks_collapse() {
            recycled = recycled.max(BORDER_VECTORS + deflation);
        }
    }
    COMMON_VECTORS
        + blocks
        + scratch
        + recycled
        + if settings.method == Method::InitialStiffness { ANDERSON_VECTORS } else { 0 }
}

/// Estimates the bytes of a direct solve's factors and fronts, whether it is the first choice or takes over from multigrid.
fn factors(model: &Model) -> f64 {
    let (domain, settings, unknowns) = (&model.domain, &model.deck.solver, model.domain.whole_unknowns() as f64);
    if !model.ranks().is_root() || !linear_system::settings(settings).may_factor(&linear_system::layout(domain)) {
        return 0.0;
    }
    // Fill grows as n log n in 2D, and as n^(4/3) or a little faster in 3D.
    let fill = if domain.dim() == 2 { 250.0 * unknowns * unknowns.log2() } else { 600.0 * unknowns.powf(1.4) };
    if model.stages.iter().all(|stage| is_symmetric(model, stage)) { fill } else { LU_FILL * fill }
}

/// Estimates the bytes of the matrices of water on the back end, and of what the host takes to make them.
fn water(model: &Model) -> (f64, f64) {
    let (domain, dim, pattern) = (&model.domain, model.domain.dim(), &model.domain.spaces[0].pattern);
    let scalar = if model.deck.has_moving_water() { SCALAR_BYTES * domain.corners().pattern.entries() } else { 0 };
    let corners = domain.corners().node_of_row.iter().filter(|_| model.deck.has_undrained_ground());
    let coupled = 2 * dim * corners.map(|&node| pattern.range(node as usize).len()).sum::<usize>();
    ((scalar + 12 * coupled) as f64, (scalar + 4 * coupled) as f64)
}

pub fn needs(model: &Model) -> Needs {
    let domain = &model.domain;
    let (dim, unknowns) = (domain.dim(), domain.unknowns() as f64);
    let matrices: Vec<f64> =
        domain.spaces.iter().map(|space| (space.pattern.entries() * (12 * dim * dim + 4)) as f64).collect();
    // The levels below the last assembled one, with their transfers and half products.
    let aggregated = 2.5 * matrices[matrices.len() - 1];
    let state = (8 * domain.points * (components(dim) + plastic_width(dim) + domain.internal_width())) as f64;
    let cells = domain.mesh.cells.connectivity().len() * (8 * dim + 8)
        + 2 * domain.spaces.iter().flat_map(|space| &space.slots).map(Vec::len).sum::<usize>();
    let vectors = 8.0 * unknowns * vectors(model) as f64;
    let reliefs: usize = domain.blocks.iter().map(|block| block.cells.len() * block.element.relief_width()).sum();
    // A slow step is damped, and its closure works on a copy of the state.
    let (iterate, states) = (domain.points * iterate_width(dim), 2.0 * state);
    let (water, on_host) = water(model);
    let tied = if model.stages.iter().any(|stage| !stage.ties.is_empty()) { 5.0 / 3.0 } else { 1.0 };
    Needs {
        solve: water
            + tied * matrices.iter().sum::<f64>()
            + aggregated
            + states
            + (cells + 8 * (reliefs + iterate)) as f64
            + vectors,
        host: FIXED_BYTES + on_host + factors(model) + aggregated.max(3.0 * (state + 40.0 * unknowns)),
    }
}
