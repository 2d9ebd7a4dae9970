//! Where a mesh of simplices is too coarse, by Zienkiewicz and Zhu's comparison with a recovered field.
//!
//! The indicator of a cell is V ‖Δσ‖ ‖Δε‖, where Δ is the difference at its corners from the mean over the cells of its
//! material there. In elastic ground that is the error in energy. At collapse it is the work that the wrong stress
//! does on the wrong strain, which goes with the error of the factor. Where water flows, the flux and the gradient of the head
//! take their places, and it goes with the error of the flow.

use rayon::prelude::*;

use crate::deck::Kind;
use crate::material::plastic_width;
use crate::mesh::Mesh;
use crate::model::{Domain, History, MaterialNodes, Model, Stage};
use crate::tensor::{Vec3, Voigt, add_scaled, components, padded};

/// The share of the refinement that goes evenly to ground that yields, where another mechanism may lie in wait.
const YIELDING: f64 = 0.1;
/// The share that goes to the cells at probes, if their movement is what is wanted.
const PROBED: f64 = 0.05;
/// The share that the flow of water gets where a collapse is sought, since its pore pressures are the load.
const BEFORE_COLLAPSE: f64 = 0.3;

pub struct Indicator {
    /// The sum over the cells, as a share of ∫ ‖σ‖ ‖ε‖ dV.
    pub total: f64,
    /// The share of the refinement that each cell deserves. A ghost's is not used.
    pub shares: Vec<f64>,
}

/// The stress and the strain at a corner, with shears scaled so that the plain norm is the tensor's.
type Pair = [Voigt; 2];

/// Returns the product of the root mean squares of the stresses and of the strains.
fn product(pairs: impl Iterator<Item = Pair>) -> f64 {
    let (mut squares, mut count) = ([0.0; 2], 0.0);
    for pair in pairs {
        (0..2).for_each(|k| squares[k] += pair[k].iter().map(|part| part * part).sum::<f64>());
        count += 1.0;
    }
    squares[0].sqrt() * squares[1].sqrt() / count
}

/// Returns the pair at each corner of each cell, with the cell's volume.
fn at_corners(domain: &Domain, movement: &[f64], stress: &[f64]) -> Vec<(Pair, f64)> {
    let (dim, element) = (domain.dim(), &domain.blocks[0].element);
    let recovery: Vec<_> = (0..=dim).map(|corner| element.recovery(element.shape.position(corner))).collect();
    let mut corners = vec![([[0.0; 6]; 2], 0.0); (dim + 1) * domain.mesh.cells.len()];
    domain.for_cells(
        &mut corners,
        |_| dim + 1,
        |cell, kinematics, own| {
            let nodes = domain.mesh.cells.nodes(cell).iter();
            let moves: Vec<Vec3> = nodes.map(|&node| padded(&movement[node as usize * dim..][..dim])).collect();
            let mut strains = vec![[0.0; 6]; element.points()];
            kinematics.strains(&moves, &mut strains);
            for ((pair, volume), weights) in own.iter_mut().zip(&recovery) {
                *volume = kinematics.volume();
                for ((point, strain), weight) in domain.blocks[0].points(cell).zip(&strains).zip(weights) {
                    for k in 0..components(dim) {
                        let scale = if k < 3 { 1.0 } else { std::f64::consts::SQRT_2 };
                        pair[0][k] += weight * stress[point * components(dim) + k] * scale;
                        pair[1][k] += weight * strain[k] / scale;
                    }
                }
            }
        },
    );
    corners
}

/// Adds `share` to the `shares`, in proportion to the weights.
fn spread(mesh: &Mesh, shares: &mut [f64], share: f64, weight: impl Fn(usize) -> f64) {
    let total = mesh.ranks().total(mesh.own_cells().map(&weight).sum());
    if total > 0.0 {
        shares.iter_mut().enumerate().for_each(|(cell, own)| *own += share * weight(cell) / total);
    }
}

/// Compares the pairs at the `corners` of each cell with their means.
fn compare(domain: &Domain, stage: &Stage, corners: &[(Pair, f64)]) -> Indicator {
    let (mesh, cells, dim) = (&domain.mesh, &domain.mesh.cells, domain.dim());
    let (width, own) = (cells.shape(0).nodes(), |cell: usize| &corners[cell * (dim + 1)..][..dim + 1]);
    let nodes = MaterialNodes::new(domain, &stage.active);
    let mean = |&(node, material): &(u32, u32)| -> Pair {
        let places =
            domain.incidence.row(node as usize).iter().map(|&place| (place as usize / width, place as usize % width));
        let is_alike =
            |&(cell, a): &(usize, usize)| a <= dim && stage.active[cell] && stage.active.materials[cell] == material;
        let (mut sum, mut count) = ([[0.0; 6]; 2], 0.0);
        for (cell, corner) in places.filter(is_alike) {
            sum.as_flattened_mut()
                .iter_mut()
                .zip(own(cell)[corner].0.as_flattened())
                .for_each(|(sum, part)| *sum += part);
            count += 1.0;
        }
        sum.map(|tensor| tensor.map(|sum| sum / count))
    };
    let mut means: Vec<Pair> = nodes.points.par_iter().map(mean).collect();
    nodes.halo.exchange(&mut means, 1);
    let difference = |cell: usize, corner: usize| {
        let mean = &means[nodes.point(cells.nodes(cell)[corner], stage.active.materials[cell])];
        [0, 1].map(|k| std::array::from_fn(|i| own(cell)[corner].0[k][i] - mean[k][i]))
    };
    let error_and_work = |cell: usize| {
        if !stage.active[cell] {
            return (0.0, 0.0);
        }
        let (volume, error) = (own(cell)[0].1, product((0..=dim).map(|corner| difference(cell, corner))));
        (volume * error, volume * product(own(cell).iter().map(|corner| corner.0)))
    };
    let (errors, work): (Vec<f64>, Vec<f64>) = (0..cells.len()).into_par_iter().map(error_and_work).unzip();
    let mut shares = vec![0.0; cells.len()];
    spread(mesh, &mut shares, 1.0, |cell| errors[cell]);
    let [error, work] = mesh.ranks().sums([errors, work].map(|values| mesh.own_cells().map(|cell| values[cell]).sum()));
    Indicator { total: error / work.max(f64::MIN_POSITIVE), shares }
}

/// Measures the error of a `movement` that led to the `history`. It `is_mechanism` if it is the last step of a collapse.
pub fn measure(model: &Model, stage: &Stage, movement: &[f64], history: &History, is_mechanism: bool) -> Indicator {
    let (domain, mesh, dim) = (&model.domain, &model.domain.mesh, model.domain.dim());
    let corners = at_corners(domain, movement, &history.stress);
    let Indicator { total, mut shares } = compare(domain, stage, &corners);
    let size = |cell: usize| corners[cell * (dim + 1)].1 * domain.mesh.edge_lengths(cell).fold(0.0, f64::max);
    let yields = |cell: usize| {
        let increment = |point: usize| history.plastic[point * plastic_width(dim) + components(dim) + 1];
        stage.active[cell] && domain.blocks[0].points(cell).any(|point| increment(point) > 0.0)
    };
    spread(mesh, &mut shares, YIELDING, |cell| if yields(cell) { size(cell) } else { 0.0 });
    for (_, probe) in model.probes.iter().filter(|_| !is_mechanism) {
        let count = (model.probes.len() * mesh.ranks().count(probe.cells().count())) as f64;
        probe.cells().for_each(|cell| shares[cell] += PROBED / count);
    }
    Indicator { total, shares }
}

/// Measures the error of the flow in a stage of seepage or consolidation.
/// `pressures` has the pressure head or the excess pore pressure at each corner.
pub fn measure_flow(model: &Model, stage: &Stage, pressures: &[f64]) -> Indicator {
    let (domain, mesh, dim) = (&model.domain, &model.domain.mesh, model.domain.dim());
    let (mut corners, seeps) =
        (vec![([[0.0; 6]; 2], 0.0); (dim + 1) * mesh.cells.len()], stage.spec.kind == Kind::Seepage);
    domain.for_cells(
        &mut corners,
        |_| dim + 1,
        |cell, kinematics, own| {
            let (mut gradient, mut wet) = ([0.0; 3], 0.0);
            for (&node, slope) in mesh.cells.corners(cell).iter().zip(kinematics.corner_gradients(0)) {
                let pressure = pressures[domain.corners().row_of_node[node as usize] as usize];
                let height = if seeps { mesh.points[node as usize][domain.up] } else { 0.0 };
                gradient = add_scaled(gradient, pressure + height, slope);
                wet += f64::from(stage.flow.cells[cell] && (pressure >= 0.0 || !seeps)) / (dim + 1) as f64;
            }
            let permeability = stage.active.spec(&model.deck, cell).permeability.unwrap_or_default();
            // The root on both sides gives the norm of energy, whatever the anisotropy is.
            let part = |axis: usize| wet * permeability[usize::from(axis == domain.up)].sqrt() * gradient[axis];
            own.fill(([[part(0), part(1), part(2), 0.0, 0.0, 0.0]; 2], kinematics.volume()));
        },
    );
    let mut found = compare(domain, stage, &corners);
    let share = if model.deck.seeks_collapse() { BEFORE_COLLAPSE } else { 1.0 };
    found.shares.iter_mut().for_each(|own| *own *= share);
    found
}
