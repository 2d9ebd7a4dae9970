//! The matrices of pore water. Twin of `kernels/porous.cu`, and of `drain` in `kernels/flow.cuh`.

use std::sync::Arc;

use super::seepage;
use super::vectors::Cpu;
use crate::backend::{Biot, CellPores, Porous};
use crate::element::kinematics::Kinematics;
use crate::element::{MAX_CORNERS, MAX_POINTS};
use crate::error::Result;
use crate::model::Domain;
use crate::sparse::{BlockMatrix, Pattern};
use crate::tensor::{Vec3, add_scaled, sub};

/// An entry below this share of a cell's largest diagonal entry is the rounding of a zero.
const ROUNDING: f64 = 1e-11;

/// The cells' own matrices. For each node of each cell, this has so many `parts` for each of the cell's corners.
struct CellMatrices<'a> {
    domain: &'a Domain,
    values: Vec<f64>,
    parts: usize,
    corners: usize,
}

impl<'a> CellMatrices<'a> {
    /// `fill` is given the rows of each cell that takes part, and their length.
    fn new(
        domain: &'a Domain,
        cells: &[CellPores],
        parts: usize,
        fill: impl Fn(&CellPores, &Kinematics, &mut [f64], usize) + Sync,
    ) -> Self {
        let corners = domain.blocks.iter().map(|block| block.element.shape.corners()).max().unwrap_or(0);
        let (width, mut values) =
            (corners * parts, vec![0.0; domain.mesh.cells.connectivity().len() * corners * parts]);
        domain.for_cells(
            &mut values,
            |element| element.shape.nodes() * width,
            |cell, kinematics, rows| {
                if cells[cell].compliance > 0.0 {
                    fill(&cells[cell], kinematics, rows, width);
                }
            },
        );
        Self { domain, values, parts, corners }
    }

    fn at(&self, place: usize, corner: usize, part: usize) -> f64 {
        self.values[(place * self.corners + corner) * self.parts + part]
    }

    /// Sums a matrix row by row. `terms` is given a row, and each cell at its node with the node's place there.
    fn assemble(
        &self,
        pattern: &Arc<Pattern>,
        node_of: impl Fn(usize) -> usize + Sync,
        terms: impl Fn(usize, usize, usize, &mut dyn FnMut(u32, f64)) + Sync,
    ) -> BlockMatrix {
        let (domain, mut matrix) = (self.domain, BlockMatrix::zeros(pattern.clone(), 1));
        pattern.for_rows(&mut matrix.values, 1, |row, values| {
            let (node, columns) = (node_of(row), pattern.row(row));
            let mut add =
                |column: u32, value: f64| columns.binary_search(&column).into_iter().for_each(|at| values[at] += value);
            for (&cell, &place) in domain.topology.node_cells.row(node).iter().zip(domain.incidence.row(node)) {
                terms(row, cell as usize, place as usize, &mut add);
            }
        });
        matrix
    }

    /// Sums a matrix that has a column for each corner. `locate` gives the node of a row, and its part.
    fn on_corners(&self, pattern: &Arc<Pattern>, locate: impl Fn(usize) -> (usize, usize) + Sync) -> BlockMatrix {
        let (cells, row_of_node) = (&self.domain.mesh.cells, &self.domain.corners().row_of_node);
        self.assemble(
            pattern,
            |row| locate(row).0,
            |row, cell, place, add| {
                for (corner, &node) in cells.corners(cell).iter().enumerate() {
                    add(row_of_node[node as usize], self.at(place, corner, locate(row).1));
                }
            },
        )
    }
}

fn cell_conductance(pores: &CellPores, kinematics: &Kinematics, rows: &mut [f64], width: usize) {
    let (element, volume) = (kinematics.element, kinematics.volume());
    let corners = element.shape.corners();
    // Each corner's gradient as a mean over the cell, and as it is at every corner, with that corner's volume.
    let (mut means, mut fitted) = ([[0.0; 3]; MAX_CORNERS], [[[0.0; 3]; MAX_CORNERS]; MAX_CORNERS]);
    let mut volumes = [0.0; MAX_CORNERS];
    for (q, &weight) in kinematics.weights[..element.points()].iter().enumerate() {
        for (a, gradient) in kinematics.corner_gradients(q).enumerate() {
            means[a] = add_scaled(means[a], weight / volume, gradient);
            volumes[a] += weight * element.corner_table.values(q)[a];
            (0..corners).for_each(|v| fitted[a][v] = add_scaled(fitted[a][v], element.fit(v, q), gradient));
        }
    }
    let flow = |a: Vec3, b: Vec3| (0..3).map(|i| pores.conductivity[i] * a[i] * b[i]).sum::<f64>();
    let entry = |a: usize, b: usize| {
        let varying = |v: usize| volumes[v] * flow(sub(fitted[a][v], means[a]), sub(fitted[b][v], means[b]));
        volume * flow(means[a], means[b]) + (0..corners).map(varying).sum::<f64>()
    };
    let least = ROUNDING * (0..corners).map(|a| entry(a, a)).fold(0.0, f64::max);
    for (a, b) in (0..corners).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let value = Some(entry(a, b)).filter(|value| value.abs() > least).unwrap_or(0.0);
        (rows[a * width + b], rows[b * width + a]) = (value, value);
        rows[a * width + a] -= value;
        rows[b * width + b] -= value;
    }
}

/// The parts are the force along each axis, the mass, and its unseen part.
fn cell_coupling(pores: &CellPores, kinematics: &Kinematics, rows: &mut [f64], width: usize) {
    let (element, dim) = (kinematics.element, kinematics.element.shape.dim());
    let (table, points) = (&element.corner_table, element.points());
    for corner in 0..element.shape.corners() {
        let mut projected = [[0.0; 6]; MAX_POINTS];
        (0..points).for_each(|q| projected[q][..3].fill(table.values(q)[corner]));
        kinematics.project(&mut projected[..points]);
        for (q, &weight) in kinematics.weights[..points].iter().enumerate() {
            let (value, seen) = (table.values(q)[corner], projected[q][0]);
            for (a, (row, gradient)) in rows.chunks_exact_mut(width).zip(kinematics.gradients(q)).enumerate() {
                let (parts, mass) = (
                    &mut row[corner * (dim + 2)..][..dim + 2],
                    pores.compliance * table.values(q).get(a).unwrap_or(&0.0),
                );
                let force = gradient.force(&[seen, seen, seen, 0.0, 0.0, 0.0]);
                (0..dim).for_each(|i| parts[i] += weight * force[i]);
                parts[dim] += weight * mass * value;
                parts[dim + 1] += weight * mass * (value - seen);
            }
        }
    }
}

impl Porous for Cpu {
    fn conductance(&self, domain: &Domain, cells: &[CellPores]) -> Result<BlockMatrix> {
        let (corners, own) = (domain.corners(), CellMatrices::new(domain, cells, 1, cell_conductance));
        Ok(own.on_corners(&corners.pattern, |row| (corners.node_of_row[row] as usize, 0)))
    }

    fn biot(
        &self,
        domain: &Domain,
        cells: &[CellPores],
        [pushing, swelling]: &[Arc<Pattern>; 2],
    ) -> Result<Biot<BlockMatrix>> {
        let (dim, corners) = (domain.dim(), domain.corners());
        let (own, node_of) =
            (CellMatrices::new(domain, cells, dim + 2, cell_coupling), |row: usize| corners.node_of_row[row] as usize);
        let transposed = |_, cell: usize, place: usize, add: &mut dyn FnMut(u32, f64)| {
            let first = domain.mesh.cells.offset(cell);
            for (a, &node) in domain.mesh.cells.nodes(cell).iter().enumerate() {
                (0..dim).for_each(|i| add(node * dim as u32 + i as u32, own.at(first + a, place - first, i)));
            }
        };
        Ok(Biot {
            mass: own.on_corners(&corners.pattern, |row| (node_of(row), dim)),
            unseen: own.on_corners(&corners.pattern, |row| (node_of(row), dim + 1)),
            pushing: own.on_corners(pushing, |row| (row / dim, row % dim)),
            swelling: own.assemble(swelling, node_of, transposed),
        })
    }

    fn drain(
        &self,
        [conductance, mass, unseen]: [&BlockMatrix; 3],
        [span, lumping]: [f64; 2],
        [storage, free]: [&Vec<f64>; 2],
        [block, schur]: [&mut BlockMatrix; 2],
    ) -> Result<()> {
        let pattern = &conductance.pattern;
        pattern.for_rows(&mut block.values, 1, |row, values| {
            let (mut diagonal, mut place) = (storage[row], None);
            for (k, entry) in pattern.range(row).enumerate() {
                if pattern.columns[entry] as usize == row {
                    place = Some(k);
                    continue;
                }
                let flow = span * conductance.values[entry];
                values[k] = flow + unseen.values[entry] - lumping * (mass.values[entry] + flow.min(0.0)).max(0.0);
                diagonal -= values[k];
            }
            place.into_iter().for_each(|k| values[k] = diagonal);
        });
        pattern.for_rows(&mut schur.values, 1, |row, values| {
            for (value, entry) in values.iter_mut().zip(pattern.range(row)) {
                let column = pattern.columns[entry] as usize;
                let is_free = free[row] * free[column] > 0.0;
                *value = if is_free {
                    block.values[entry] + mass.values[entry] - unseen.values[entry]
                } else {
                    f64::from(column == row)
                };
            }
        });
        Ok(())
    }

    fn seep(
        &self,
        conductance: &BlockMatrix,
        nodes: &Vec<f64>,
        flows: &mut Vec<f64>,
        jacobian: &mut BlockMatrix,
    ) -> Result<()> {
        seepage::seep(conductance, bytemuck::cast_slice(nodes), flows.as_chunks_mut().0, &mut jacobian.values);
        Ok(())
    }
}
