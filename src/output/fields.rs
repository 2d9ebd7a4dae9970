//! The fields of one step, on the ground that is there.

use std::sync::Arc;

use rayon::prelude::*;

use super::centres::Centres;
use crate::analysis::Snapshot;
use crate::element::MAX_CORNERS;
use crate::material::{HARDENING, Pores, plastic_width};
use crate::model::{Domain, Makeup, MaterialNodes, Site, Stage};
use crate::tensor::{Vec3, Voigt, components, padded};

/// The active cells that this rank owns, as output shows them.
pub struct View {
    pub cells: Vec<u32>,
    /// The material of every cell of the domain.
    pub materials: Arc<Vec<u32>>,
    pub nodes: MaterialNodes,
    pub centres: Centres,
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
    /// The highest state of any of the cell's points. Hardening is the lowest but for the elastic one.
    pub plastic_state: u8,
}

impl View {
    /// Makes the view of the `active` cells. It is collective.
    pub fn new(domain: &Domain, active: &Makeup) -> Self {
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
        let cells: Vec<u32> = domain.mesh.own_cells().filter(|&cell| active[cell]).map(|cell| cell as u32).collect();
        let nodes = MaterialNodes::new(domain, active);
        let point = |cell: usize, node: u32| nodes.point(node, active.materials[cell]);
        let centres = Centres::new(domain, &cells, nodes.points.len(), point);
        Self { cells, materials: active.materials.clone(), nodes, centres, shares, recoveries: recoveries.collect() }
    }

    /// Returns the number in the whole grid of each point, ghosts included, and then of each centre. It is collective.
    pub fn numbers(&self) -> Vec<i64> {
        let (halo, centres) = (&self.nodes.halo, self.centres.count());
        let first = halo.ranks.starts(halo.owned.end + centres)[halo.ranks.rank()] as i64;
        let mut numbers: Vec<i64> = (first..).take(self.nodes.points.len()).collect();
        halo.exchange(&mut numbers, 1);
        numbers.extend((first + halo.owned.end as i64..).take(centres));
        numbers
    }

    /// Turns values at all points into those that this rank shows: at its own points, and then at its centres.
    fn shown<const N: usize>(&self, values: Vec<[f64; N]>) -> Vec<[f64; N]> {
        let mut values = self.centres.extend(values);
        values.drain(self.nodes.halo.owned.end..self.nodes.points.len());
        values
    }

    pub fn at_points<const N: usize>(&self, of_node: impl Fn(usize) -> [f64; N] + Sync) -> Vec<[f64; N]> {
        self.shown(self.nodes.points.par_iter().with_min_len(4096).map(|&(node, _)| of_node(node as usize)).collect())
    }

    pub fn vectors(&self, values: &[f64], dim: usize) -> Vec<Vec3> {
        self.at_points(|node| padded(&values[node * dim..][..dim]))
    }

    /// Returns the stress at each point that this rank shows. It is collective.
    pub fn point_stress(&self, domain: &Domain, stage: &Stage, stress: &[f64]) -> Vec<Voigt> {
        let points = self.nodes.points.par_iter().with_min_len(1024);
        let mut values: Vec<_> = points.map(|&point| self.stress_at(domain, stage, stress, point)).collect();
        self.nodes.halo.exchange(&mut values, 1);
        self.shown(values)
    }

    /// Returns the mean of the stresses that the material's active cells extrapolate to the node.
    pub fn stress_at(&self, domain: &Domain, stage: &Stage, stress: &[f64], (node, material): (u32, u32)) -> Voigt {
        let width = components(domain.dim());
        let (mut sum, mut count) = ([0.0; 6], 0.0);
        let around = domain.topology.node_cells.row(node as usize).iter().zip(domain.incidence.row(node as usize));
        for (cell, place) in around.map(|(&cell, &place)| (cell as usize, place as usize)) {
            if stage.active[cell] && self.materials[cell] == material {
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

    /// Returns the whole pore pressure at each point, the part of it that is excess, and the height.
    pub fn point_water(&self, domain: &Domain, stage: &Stage, snapshot: &Snapshot) -> Vec<[f64; 3]> {
        let of_point = |&point: &(u32, u32)| {
            let [whole, excess, _] = self.water_at(domain, stage, snapshot, point);
            [whole, excess, domain.mesh.points[point.0 as usize][domain.up]]
        };
        let mut values: Vec<_> = self.nodes.points.par_iter().with_min_len(1024).map(of_point).collect();
        self.nodes.halo.exchange(&mut values, 1);
        self.shown(values)
    }

    /// Returns the whole pore pressure of a material at a node, the part of it that is excess, and the pressure head of the rest.
    /// That is negative in dry ground.
    pub fn water_at(
        &self,
        domain: &Domain,
        stage: &Stage,
        snapshot: &Snapshot,
        (node, material): (u32, u32),
    ) -> [f64; 3] {
        let around = domain.topology.node_cells.row(node as usize).iter().zip(domain.incidence.row(node as usize));
        let mut alike = around
            .map(|(&cell, &place)| (cell as usize, place as usize))
            .filter(|&(cell, _)| stage.active[cell] && self.materials[cell] == material)
            .peekable();
        let Some(&(cell, place)) = alike.peek() else { return [0.0; 3] };
        let (parents, mut values) =
            (domain.mesh.cells.shape(cell).parents(place - domain.mesh.cells.offset(cell)), [0.0; MAX_CORNERS]);
        parents.iter().for_each(|&corner| values[corner] = 1.0 / parents.len() as f64);
        let (state, site) =
            (&snapshot.state, Site { cell, position: domain.mesh.points[node as usize], corner_values: &values });
        let field = domain.dofs.excess().filter(|_| stage.active.law(domain, cell).setting.pores != Pores::Drained);
        let mut excess = field.map_or(0.0, |field| site.interpolate(domain, &state.displacement[field.dofs.clone()]));
        // In a collapse stage its change is in the points' own pressures.
        if field.is_some() && stage.spec.seeks_collapse() {
            let points: Vec<usize> = alike.flat_map(|(cell, _)| domain.block_of(cell).points(cell)).collect();
            let pressures =
                points.iter().map(|point| state.history.internal[(point + 1) * domain.internal_width() - 1]);
            excess += pressures.sum::<f64>() / points.len() as f64;
        }
        [
            stage.water.at(domain, &state.heads.now, site) + excess,
            excess,
            stage.water.pressure_head(domain, &state.heads.now, site),
        ]
    }

    pub fn cell_values(&self, domain: &Domain, snapshot: &Snapshot) -> Vec<CellValues> {
        self.cells.par_iter().with_min_len(1024).map(|&cell| self.values_of(domain, snapshot, cell as usize)).collect()
    }

    pub fn values_of(&self, domain: &Domain, snapshot: &Snapshot, cell: usize) -> CellValues {
        let (width, plastic_width) = (components(domain.dim()), plastic_width(domain.dim()));
        let (history, mut values) = (&snapshot.state.history, CellValues::default());
        for point in domain.block_of(cell).points(cell) {
            let (share, plastic) = (self.shares[point], &history.plastic[point * plastic_width..][..plastic_width]);
            for k in 0..width {
                values.stress[k] += share * history.stress[point * width + k];
                values.plastic_strain[k] += share * plastic[k] * if k < 3 { 1.0 } else { 0.5 };
            }
            values.equivalent_plastic_strain += share * plastic[width];
            values.plastic_strain_increment += share * plastic[width + 1];
            let rank = |state: &u8| if *state == HARDENING { 1 } else { 2 * state };
            values.plastic_state = std::cmp::max_by_key(values.plastic_state, plastic[width + 2] as u8, rank);
        }
        values
    }

    /// Returns the mean in each cell of a state variable of its law, or zero if that law has none of this name.
    pub fn variable(&self, domain: &Domain, internal: &[f64], name: &str) -> Vec<[f64; 1]> {
        let width = domain.internal_width();
        let of_cell = |&cell: &u32| {
            let column =
                domain.materials[self.materials[cell as usize] as usize].law.columns_of(name).map(|own| own.start);
            let points = domain.block_of(cell as usize).points(cell as usize);
            [column
                .map_or(0.0, |column| points.map(|point| self.shares[point] * internal[point * width + column]).sum())]
        };
        self.cells.par_iter().with_min_len(1024).map(of_cell).collect()
    }
}
