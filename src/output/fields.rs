//! The fields of one step, on the ground that is there.

use rayon::prelude::*;

use super::centres::Centres;
use crate::analysis::Snapshot;
use crate::material::plastic_width;
use crate::model::{Domain, Stage};
use crate::tensor::{Vec3, Voigt, components, padded};

/// The active cells as output shows them. A node stands once for each material at it, so that stress is never averaged
/// across materials.
pub struct View {
    pub cells: Vec<u32>,
    /// The node and material of each point.
    pub points: Vec<(u32, u32)>,
    pub centres: Centres,
    /// The first point of each node.
    first_points: Vec<u32>,
    /// The fraction of its cell's volume that each integration point stands for.
    shares: Vec<f64>,
    /// The weights that extrapolate values to a node, indexed as `[block][node][point]`.
    recoveries: Vec<Vec<Vec<f64>>>,
}

/// The fields of a cell, as means over its volume.
#[derive(Clone, Copy, Default)]
pub struct CellValues {
    pub stress: Voigt,
    /// The plastic strain with tensor shears, which are half the engineering ones.
    pub plastic_strain: Voigt,
    pub equivalent_plastic_strain: f64,
    pub plastic_strain_increment: f64,
    /// The highest state of any of the cell's points.
    pub plastic_state: u8,
}

impl View {
    pub fn new(domain: &Domain, active: &[bool]) -> Self {
        let (mut points, mut first_points) = (Vec::new(), Vec::with_capacity(domain.mesh.points.len()));
        for node in 0..domain.mesh.points.len() as u32 {
            let first = points.len();
            first_points.push(first as u32);
            for &cell in domain.topology.node_cells.row(node as usize).iter().filter(|&&cell| active[cell as usize]) {
                let point = (node, domain.cell_materials[cell as usize]);
                if !points[first..].contains(&point) {
                    points.push(point);
                }
            }
        }
        let mut shares = vec![0.0; domain.points];
        domain.for_cells(
            &mut shares,
            |element| element.points(),
            |_, kinematics, shares| {
                let volume: f64 = kinematics.weights[..shares.len()].iter().sum();
                shares.iter_mut().zip(kinematics.weights).for_each(|(share, weight)| *share = weight / volume);
            },
        );
        let recoveries = domain.blocks.iter().map(|block| {
            let shape = block.element.shape;
            (0..shape.nodes()).map(|node| block.element.recovery(shape.position(node))).collect()
        });
        let cells = (0..active.len() as u32).filter(|&cell| active[cell as usize]).collect();
        let (centres, recoveries) = (Centres::default(), recoveries.collect());
        let view = Self { cells, points, centres, first_points, shares, recoveries };
        Self {
            centres: Centres::new(domain, &view.cells, view.points.len(), |cell, node| view.point(domain, cell, node)),
            ..view
        }
    }

    /// Returns the point that stands for `node` in `cell`.
    pub fn point(&self, domain: &Domain, cell: usize, node: u32) -> usize {
        let first = self.first_points[node as usize] as usize;
        first
            + self.points[first..]
                .iter()
                .position(|point| point.1 == domain.cell_materials[cell])
                .expect("an active cell's node")
    }

    /// Evaluates a nodal field at the `points`, and then at the `centres`. The next two methods use the same order.
    pub fn at_points<const N: usize>(&self, of_node: impl Fn(usize) -> [f64; N] + Sync) -> Vec<[f64; N]> {
        self.centres
            .extend(self.points.par_iter().with_min_len(4096).map(|&(node, _)| of_node(node as usize)).collect())
    }

    pub fn vectors(&self, values: &[f64], dim: usize) -> Vec<Vec3> {
        self.at_points(|node| padded(&values[node * dim..][..dim]))
    }

    pub fn point_stress(&self, domain: &Domain, stage: &Stage, stress: &[f64]) -> Vec<Voigt> {
        let points = self.points.par_iter().with_min_len(1024);
        self.centres.extend(points.map(|&point| self.stress_at(domain, stage, stress, point)).collect())
    }

    /// Returns the mean of the stresses that the material's active cells extrapolate to the node.
    pub fn stress_at(&self, domain: &Domain, stage: &Stage, stress: &[f64], (node, material): (u32, u32)) -> Voigt {
        let width = components(domain.dim());
        let (mut sum, mut count) = ([0.0; 6], 0.0);
        let around = domain.topology.node_cells.row(node as usize).iter().zip(domain.incidence.row(node as usize));
        for (cell, place) in around.map(|(&cell, &place)| (cell as usize, place as usize)) {
            if stage.active[cell] && domain.cell_materials[cell] == material {
                let block = domain.blocks.partition_point(|block| block.cells.end <= cell);
                let weights = &self.recoveries[block][place - domain.mesh.cells.offset(cell)];
                for (point, weight) in domain.blocks[block].points(cell).zip(weights) {
                    sum.iter_mut()
                        .zip(&stress[point * width..][..width])
                        .for_each(|(sum, value)| *sum += weight * value);
                }
                count += 1.0;
            }
        }
        sum.map(|sum| sum / count)
    }

    pub fn cell_values(&self, domain: &Domain, snapshot: &Snapshot) -> Vec<CellValues> {
        let (width, plastic_width) = (components(domain.dim()), plastic_width(domain.dim()));
        let of_cell = |&cell: &u32| {
            let mut values = CellValues::default();
            for point in domain.block_of(cell as usize).points(cell as usize) {
                let (share, plastic) =
                    (self.shares[point], &snapshot.state.history.plastic[point * plastic_width..][..plastic_width]);
                for k in 0..width {
                    values.stress[k] += share * snapshot.state.history.stress[point * width + k];
                    values.plastic_strain[k] += share * plastic[k] * if k < 3 { 1.0 } else { 0.5 };
                }
                values.equivalent_plastic_strain += share * plastic[width];
                values.plastic_strain_increment += share * plastic[width + 1];
                values.plastic_state = values.plastic_state.max(plastic[width + 2] as u8);
            }
            values
        };
        self.cells.par_iter().with_min_len(1024).map(of_cell).collect()
    }

    /// Returns the mean in each cell of a state variable of its law, or zero if that law has none of this name.
    pub fn variable(&self, domain: &Domain, internal: &[f64], name: &str) -> Vec<[f64; 1]> {
        let width = domain.internal_width();
        let of_cell = |&cell: &u32| {
            let column = domain.material_of(cell as usize).law.variables.iter().position(|own| *own == name);
            let points = domain.block_of(cell as usize).points(cell as usize);
            [column
                .map_or(0.0, |column| points.map(|point| self.shares[point] * internal[point * width + column]).sum())]
        };
        self.cells.par_iter().with_min_len(1024).map(of_cell).collect()
    }
}
