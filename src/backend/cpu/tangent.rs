//! Element tangents, added to the matrix by colours. Twin of `kernels/tangent.cu`.

use std::marker::PhantomData;

use rayon::prelude::*;

use super::cells::{StageCells, Strained, coloured_run, is_relieved};
use super::vectors::vectorized;
use crate::element::kinematics::Kinematics;
use crate::element::{LIMITED_POINTS, MAX_NODES, MAX_POINTS};
use crate::material::{Relief, ReliefTangent, iterate_width, relief_tangent};
use crate::model::{ElementBlock, History, Space};
use crate::sparse::BlockMatrix;
use crate::sparse::block::blocks_mut;
use crate::tensor::{Stiffness, Vec3, Voigt, components};

/// Columns are worked on this many at a time.
const LANES: usize = 8;
type Lanes = [f64; LANES];
/// The rows of one node in a cell's matrix.
type Rows = [[Lanes; (3 * MAX_NODES).div_ceil(LANES)]; 3];

/// A matrix's values, or the points' last iterate, open to every thread that works on one colour.
struct Shared<'a> {
    values: *mut f64,
    len: usize,
    borrowed: PhantomData<&'a mut [f64]>,
}

#[allow(unsafe_code)]
// SAFETY: the only access is `Shared::part`, whose callers keep their parts apart.
unsafe impl Sync for Shared<'_> {}

impl<'a> Shared<'a> {
    fn new(values: &'a mut [f64]) -> Self {
        Self { values: values.as_mut_ptr(), len: values.len(), borrowed: PhantomData }
    }

    /// # Safety
    /// No other thread may use the same part at the same time.
    #[allow(unsafe_code, clippy::mut_from_ref)]
    #[inline(always)]
    unsafe fn part(&self, start: usize, len: usize) -> &mut [f64] {
        assert!(start + len <= self.len);
        // SAFETY: the range is inside the borrowed slice, and the caller has it alone.
        unsafe { std::slice::from_raw_parts_mut(self.values.add(start), len) }
    }
}

/// The state at which a tangent is taken.
pub struct Linearisation<'a> {
    pub history: &'a History,
    pub increment: &'a [f64],
    pub may_yield: bool,
    /// Whether each cell's tangent is anything but its constant elastic one.
    pub varying: &'a [bool],
    /// For each block, what the limiter left of each cell, if it has one.
    pub reliefs: &'a [Vec<Relief>],
    /// The share of elastic stiffness that is mixed in where points yield.
    pub blend: f64,
    /// Whether each node's rows are assembled again.
    pub dirty: &'a [bool],
}

/// Rebuilds the rows of the dirty nodes. It damps the points, and renews their `last` iterate, unless that is empty.
pub fn assemble(body: &StageCells, at: &Linearisation, last: &mut [f64], matrices: &mut [BlockMatrix]) {
    let (domain, dirty) = (body.domain, at.dirty);
    for (matrix, space) in matrices.iter_mut().zip(&domain.spaces) {
        space.pattern.for_rows(&mut matrix.values, matrix.size * matrix.size, |row, values| {
            if dirty[space.node_of_row[row] as usize] {
                values.fill(0.0);
            }
        });
    }
    let shared: Vec<Shared> = matrices.iter_mut().map(|matrix| Shared::new(&mut matrix.values)).collect();
    let last = (!last.is_empty()).then(|| Shared::new(last));
    for (index, block) in domain.blocks.iter().enumerate() {
        let job = Job { body, block, index, at, shared: &shared, last: last.as_ref() };
        for runs in &body.colours[index] {
            runs.par_iter().for_each_init(
                || Scratch::new(block),
                |scratch, &first| {
                    let cells = first as usize..block.cells.end.min(first as usize + coloured_run(block));
                    vectorized(
                        #[inline(always)]
                        || {
                            for cell in cells {
                                if domain.dim() == 3 {
                                    job.add_cell::<3>(cell, scratch)
                                } else {
                                    job.add_cell::<2>(cell, scratch)
                                }
                            }
                        },
                    );
                },
            );
        }
    }
}

struct Job<'a> {
    body: &'a StageCells<'a>,
    block: &'a ElementBlock,
    index: usize,
    at: &'a Linearisation<'a>,
    shared: &'a [Shared<'a>],
    last: Option<&'a Shared<'a>>,
}

struct Scratch<'a> {
    kinematics: Kinematics<'a>,
    strained: Strained,
    tangents: [Stiffness; MAX_POINTS],
    /// `[group of columns][point][component]`: the weighted stress that each column's unknown causes.
    stresses: Vec<[Lanes; 6]>,
    rows: Rows,
}

impl<'a> Scratch<'a> {
    fn new(block: &'a ElementBlock) -> Self {
        let groups = (block.element.shape.nodes() * 3).div_ceil(LANES);
        Self {
            kinematics: Kinematics::new(&block.element),
            strained: Strained::new(),
            tangents: [[[0.0; 6]; 6]; MAX_POINTS],
            stresses: vec![[[0.0; LANES]; 6]; groups * block.element.points()],
            rows: Rows::default(),
        }
    }
}

#[inline(always)]
fn add_lanes(sum: &mut Lanes, factor: f64, lanes: &Lanes) {
    for k in 0..LANES {
        sum[k] += factor * lanes[k];
    }
}

impl Job<'_> {
    #[inline(always)]
    fn add_cell<const N: usize>(&self, cell: usize, scratch: &mut Scratch) {
        let (body, domain, element) = (self.body, self.body.domain, &self.block.element);
        let nodes = domain.mesh.cells.nodes(cell);
        if !body.active[cell] || !nodes.iter().any(|&node| self.at.dirty[node as usize]) {
            return;
        }
        let Scratch { kinematics, strained, tangents, .. } = scratch;
        kinematics.place(&domain.mesh.positions(nodes));
        let material = body.material(cell);
        let may_yield = self.at.may_yield && self.at.varying[cell];
        let relief =
            self.at.reliefs[self.index].get(cell - self.block.cells.start).filter(|own| may_yield && is_relieved(own));
        if may_yield {
            strained.load::<N>(nodes, kinematics, self.at.increment);
            relief.inspect(|relief| strained.relieve(relief));
        }
        let (points, width) = (self.block.points(cell), iterate_width(N));
        #[allow(unsafe_code)]
        // SAFETY: these numbers are this cell's alone, and one thread adds each cell.
        let last = self.last.map(|last| unsafe { last.part(points.start * width, points.len() * width) });
        material.tangents(
            &body.points(self.at.history, points.start, kinematics),
            may_yield,
            self.at.blend,
            last,
            &strained.strains,
            tangents,
        );
        let relief_tangent = relief
            .map(|relief| relief_tangent(material.law, &kinematics.weights, relief, &tangents[..], self.at.blend));
        for (level, (shared, space)) in self.shared.iter().zip(&domain.spaces).enumerate() {
            if level > 0 {
                scratch.kinematics.select(&element.corner_table);
            }
            let nodes = &nodes[..scratch.kinematics.gradients(0).len()];
            self.column_stresses::<N>(nodes, relief_tangent.as_ref(), scratch);
            self.add_rows::<N>(cell, nodes, space, shared, scratch);
        }
    }

    #[inline(always)]
    fn column_stresses<const N: usize>(
        &self,
        nodes: &[u32],
        relief_tangent: Option<&ReliefTangent>,
        scratch: &mut Scratch,
    ) {
        let (kinematics, points) = (&scratch.kinematics, self.block.element.points());
        let tensors = &mut scratch.strained.strains[..points];
        for (b, &node) in nodes.iter().enumerate() {
            let frame = self.body.constraints.frame(node as usize);
            for j in 0..N {
                let (group, lane) = ((b * N + j) / LANES, (b * N + j) % LANES);
                for (q, strains) in scratch.stresses[group * points..][..points].iter_mut().enumerate() {
                    let strain = kinematics.gradients(q)[b].strain(frame[j]);
                    for k in 0..components(N) {
                        strains[k][lane] = strain[k];
                    }
                }
            }
        }
        for group in scratch.stresses.chunks_exact_mut(points).take((nodes.len() * N).div_ceil(LANES)) {
            project(kinematics, group, tensors);
            for (strains, tangent) in group.iter_mut().zip(&scratch.tangents) {
                let mut stresses = [[0.0; LANES]; 6];
                for i in 0..components(N) {
                    for k in 0..components(N) {
                        add_lanes(&mut stresses[i], tangent[i][k], &strains[k]);
                    }
                }
                *strains = stresses;
            }
            if let Some(relief_tangent) = relief_tangent {
                add_relief(relief_tangent, &scratch.tangents, group);
            }
            project(kinematics, group, tensors);
        }
    }

    #[inline(always)]
    fn add_rows<const N: usize>(
        &self,
        cell: usize,
        nodes: &[u32],
        space: &Space,
        shared: &Shared,
        scratch: &mut Scratch,
    ) {
        /// The stress component on each pair of axes.
        const COMPONENT: [[usize; 3]; 3] = [[0, 3, 5], [3, 1, 4], [5, 4, 2]];
        let Scratch { kinematics, stresses, rows, .. } = scratch;
        let (points, count, constraints) = (self.block.element.points(), nodes.len(), &self.body.constraints);
        let slots = &space.slots[self.index][(cell - self.block.cells.start) * count * count..];
        for (a, &node) in nodes.iter().enumerate() {
            if !self.at.dirty[node as usize] {
                continue;
            }
            for group in 0..(count * N).div_ceil(LANES) {
                let mut force = [[0.0; LANES]; N];
                for (q, stress) in stresses[group * points..][..points].iter().enumerate() {
                    let (gradient, weight) = (kinematics.gradients(q)[a], kinematics.weights[q]);
                    for i in 0..N {
                        for k in 0..N {
                            add_lanes(&mut force[i], weight * gradient.spatial[k], &stress[COMPONENT[i][k]]);
                        }
                    }
                    if N == 2 {
                        add_lanes(&mut force[0], weight * gradient.hoop, &stress[2]);
                    }
                }
                for i in 0..N {
                    rows[i][group] = force[i];
                }
                if constraints.frame_of_node[node as usize] != 0 {
                    turn::<N>(constraints.frame(node as usize), rows, group);
                }
            }
            let range = space.pattern.range(space.row_of_node[node as usize] as usize);
            #[allow(unsafe_code)]
            // SAFETY: this is the row of one of the cell's nodes, and no other run of this colour has that node.
            let row = blocks_mut::<N, _>(unsafe { shared.part(range.start * N * N, range.len() * N * N) });
            for (b, &slot) in slots[a * count..][..count].iter().enumerate() {
                let block = &mut row[usize::from(slot)];
                for i in 0..N {
                    let values = &rows[i].as_flattened()[b * N..][..N];
                    for j in 0..N {
                        block[j][i] += values[j];
                    }
                }
            }
        }
    }
}

/// Takes one group of a node's rows from the axes to its unknowns.
#[inline(never)]
fn turn<const N: usize>(frame: &[Vec3; 3], rows: &mut Rows, group: usize) {
    let along_axes: [Lanes; N] = std::array::from_fn(|i| std::mem::take(&mut rows[i][group]));
    for i in 0..N {
        for k in 0..N {
            add_lanes(&mut rows[i][group], frame[i][k], &along_axes[k]);
        }
    }
}

/// Adds to the stresses of each column of a group those of the change in the cell's relief.
#[inline(always)]
fn add_relief(relief_tangent: &ReliefTangent, tangents: &[Stiffness], group: &mut [[Lanes; 6]]) {
    let (mut reliefs, part) = ([[0.0; LANES]; LIMITED_POINTS], 1.0 / 3.0);
    for (stresses, column) in group.iter().zip(relief_tangent) {
        let mut pressures = [0.0; LANES];
        stresses[..3].iter().for_each(|normal| add_lanes(&mut pressures, part, normal));
        reliefs.iter_mut().zip(column).for_each(|(relief, &by)| add_lanes(relief, by, &pressures));
    }
    for ((stresses, tangent), relief) in group.iter_mut().zip(tangents).zip(&reliefs) {
        for (stress, row) in stresses.iter_mut().zip(tangent) {
            add_lanes(stress, part * row[..3].iter().sum::<f64>(), relief);
        }
    }
}

/// B-bar on each column of a group. `tensors` is scratch.
#[inline(always)]
fn project(kinematics: &Kinematics, group: &mut [[Lanes; 6]], tensors: &mut [Voigt]) {
    if kinematics.element.modes == 0 {
        return;
    }
    for lane in 0..LANES {
        for (tensor, columns) in tensors.iter_mut().zip(&*group) {
            for k in 0..3 {
                tensor[k] = columns[k][lane];
            }
        }
        kinematics.project(tensors);
        for (tensor, columns) in tensors.iter().zip(&mut *group) {
            for k in 0..3 {
                columns[k][lane] = tensor[k];
            }
        }
    }
}
