//! The ground on the device.

use std::ops::Range;
use std::sync::Arc;

use super::device::{Buffer, Module, Word, words};
use super::matrix::Matrix;
use super::{Cuda, Program};
use crate::backend::{Body, State, Toward, plastic_width};
use crate::element::Element;
use crate::element::geometry::Table;
use crate::error::Result;
use crate::material::Material;
use crate::model::{Domain, ElementBlock, Freedom};
use crate::tensor::components;

/// That of `kernels/stress.cu`.
const THREADS: usize = 128;
/// Small models get this many numbers of scratch, so that they need few launches.
const LEAST_SCRATCH: usize = 4 << 20;

/// The cells of one shape.
struct Cells {
    kernels: Module,
    element: Buffer<f64>,
    /// The cells, colour after colour, counted from the block's first.
    order: Buffer<u32>,
    /// The places in `order` where each colour ends.
    colour_ends: Vec<usize>,
    /// For each space.
    slots: Vec<Buffer<u16>>,
}

pub struct CudaBody<'a> {
    cuda: &'a Cuda,
    domain: &'a Domain,
    kernels: Module,
    blocks: Vec<Cells>,
    coordinates: Buffer<f64>,
    connectivity: Buffer<u32>,
    /// The offsets and columns of the domain's incidence.
    incidence: [Buffer<u32>; 2],
    /// For each space, `row_of_node` and `node_of_row`.
    spaces: Vec<[Buffer<u32>; 2]>,
    materials: Buffer<u64>,
    cell_materials: Buffer<u32>,
    frames: Buffer<f64>,
    frame_of_node: Buffer<u32>,
    state: State<Buffer<f64>>,
    /// The cells' forces during a residual, and the points' tangents during an assembly.
    scratch: Buffer<f64>,
    /// Flags for each cell: see the CPU's body.
    active: Buffer<u8>,
    yielding: Buffer<u8>,
    stale: Buffer<u8>,
    needed: Buffer<u8>,
    /// For each node, whether its rows are assembled again.
    dirty: Buffer<u8>,
    yielded: Buffer<u64>,
}

/// The kernels' `Element`.
fn tabulate(element: &Element) -> Vec<f64> {
    let (points, dim) = (0..element.points(), element.shape.dim());
    let mut values: Vec<f64> = element.table.rule.iter().map(|&(_, weight)| weight).collect();
    (0..4).for_each(|mode| values.extend(points.clone().map(|q| element.mode_values(q)[mode])));
    for table in [&element.table, &element.corner_table] {
        let nodes = Table::values(table, 0).len();
        (0..nodes).for_each(|a| values.extend(points.clone().map(|q| table.values(q)[a])));
        (0..nodes * dim).for_each(|k| values.extend(points.clone().map(|q| table.gradients(q)[k / dim][k % dim])));
    }
    values
}

/// The numbers in the kernels' `PointData`.
fn point_data(element: &Element) -> usize {
    let dim = element.shape.dim();
    (components(dim).pow(2) + dim * dim + 2) * element.points()
}

/// The threads for `cells` cells, of which each takes `each` and none is split between blocks.
fn launch_for(cells: usize, each: usize) -> [usize; 2] {
    [cells.div_ceil(THREADS / each) * THREADS, THREADS]
}

impl<'a> CudaBody<'a> {
    pub fn new(cuda: &'a Cuda, domain: &'a Domain) -> Result<Self> {
        let (device, mesh, dim) = (&cuda.device, &domain.mesh, domain.dim());
        let programs = domain.blocks.iter().map(|block| Program::element(&block.element));
        let mut modules = device
            .modules(&programs.chain([Program::node(dim), Program::matrix(dim)]).collect::<Vec<_>>())?
            .into_iter();
        let mut blocks = Vec::new();
        for ((index, block), kernels) in domain.blocks.iter().enumerate().zip(modules.by_ref()) {
            let colours = &domain.colours[index];
            let order: Vec<u32> = colours.iter().flatten().map(|cell| cell - block.cells.start as u32).collect();
            blocks.push(Cells {
                kernels,
                element: device.buffer(&tabulate(&block.element))?,
                order: device.buffer(&order)?,
                colour_ends: colours
                    .iter()
                    .scan(0, |end, cells| Some(*end + cells.len()).inspect(|next| *end = *next))
                    .collect(),
                slots: domain.spaces.iter().map(|space| device.buffer(&space.slots[index])).collect::<Result<_>>()?,
            });
        }
        let spaces = domain
            .spaces
            .iter()
            .map(|space| Ok([device.buffer(&space.row_of_node)?, device.buffer(&space.node_of_row)?]));
        let all_points =
            domain.blocks.iter().map(|block| block.cells.len() * point_data(&block.element)).max().unwrap_or(0);
        let flags = || device.zeros(mesh.cells.len());
        Ok(Self {
            cuda,
            domain,
            kernels: modules.next().expect("one for each program"),
            blocks,
            coordinates: device
                .buffer(&mesh.points.iter().flat_map(|point| &point[..dim]).copied().collect::<Vec<_>>())?,
            connectivity: device.buffer(mesh.cells.connectivity())?,
            incidence: [device.buffer(&domain.incidence.offsets)?, device.buffer(&domain.incidence.columns)?],
            spaces: spaces.collect::<Result<_>>()?,
            materials: device.buffer(bytemuck::cast_slice(&domain.materials))?,
            cell_materials: device.buffer(&domain.cell_materials)?,
            frames: device.zeros(0)?,
            frame_of_node: device.zeros(mesh.points.len())?,
            state: State::new(cuda, domain)?,
            scratch: device.zeros((mesh.cells.connectivity().len() * dim).max(all_points.min(LEAST_SCRATCH)))?,
            active: flags()?,
            yielding: flags()?,
            stale: flags()?,
            needed: flags()?,
            dirty: device.zeros(mesh.points.len())?,
            yielded: device.zeros(1)?,
        })
    }

    fn connectivity_of(&self, block: &ElementBlock) -> u64 {
        self.connectivity.at(self.domain.mesh.cells.offset(block.cells.start))
    }

    /// The fields of the kernels' `Cells`.
    fn fields(&self, index: usize, increment: &Buffer<f64>) -> [u64; 11] {
        let (block, dim) = (&self.domain.blocks[index], self.domain.dim());
        let first = block.cells.start;
        words![
            self.domain.up,
            self.blocks[index].element,
            self.connectivity_of(block),
            self.coordinates,
            increment,
            self.materials,
            self.cell_materials.at(first),
            self.active.at(first),
            self.yielding.at(first),
            self.state.stress.at(block.first_point * components(dim)),
            self.state.plastic.at(block.first_point * plastic_width(dim)),
        ]
    }

    /// The fields of the kernels' `Assembly`.
    fn assembly_fields(&self, index: usize, matrices: &[Matrix]) -> Vec<u64> {
        let (cells, connectivity) = (&self.blocks[index], self.connectivity_of(&self.domain.blocks[index]));
        let space = |level: usize| {
            matrices.get(level).map_or([0; 4], |matrix| {
                words![self.spaces[level][0], matrix.pattern.offsets, cells.slots[level], matrix.values]
            })
        };
        [&words![cells.element, connectivity, self.frames, self.frame_of_node, self.dirty][..], &space(0), &space(1)]
            .concat()
    }

    /// Assembles the cells at the places `batch` of a block's order, which fit in the scratch together.
    fn assemble_batch(&self, index: usize, batch: Range<usize>, blend: f64, fields: [&[u64]; 2]) -> Result<()> {
        let (device, cells, element) = (&self.cuda.device, &self.blocks[index], &self.domain.blocks[index].element);
        let arguments = words![batch.len(), cells.order.at(batch.start), blend, self.dirty, self.needed, self.scratch];
        device.launch(
            &cells.kernels,
            "point_tangents",
            launch_for(batch.len(), element.points()),
            &arguments,
            fields[0],
        )?;
        // A cell of many points has a block to itself.
        let columns = if element.points() > 9 { THREADS } else { element.shape.nodes() * element.shape.dim() };
        let mut start = batch.start;
        for end in cells.colour_ends.iter().map(|&end| end.clamp(batch.start, batch.end)) {
            let (count, skipped) = (end - start, start - batch.start);
            let arguments = words![
                count,
                cells.order.at(start),
                self.needed.at(skipped),
                self.scratch.at(skipped * point_data(element))
            ];
            device.launch(&cells.kernels, "add_tangents", launch_for(count, columns), &arguments, fields[1])?;
            start = end;
        }
        Ok(())
    }
}

impl Body<Cuda> for CudaBody<'_> {
    fn configure(&mut self, active: &Arc<Vec<bool>>, freedom: &Arc<Freedom>) -> Result<()> {
        let device = &self.cuda.device;
        self.frames = device.buffer(freedom.frames.as_flattened().as_flattened())?;
        device.write(&freedom.frame_of_node, &mut self.frame_of_node)?;
        device.write(bytemuck::cast_slice(active), &mut self.active)?;
        device.write(&vec![1; active.len()], &mut self.stale)
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.cuda.device.write(bytemuck::cast_slice(materials), &mut self.materials)
    }

    fn rotate(&self, x: &Buffer<f64>, toward: Toward, y: &mut Buffer<f64>) -> Result<()> {
        let arguments = words![y.len, self.frames, self.frame_of_node, (toward == Toward::Axes), x, y];
        self.cuda.device.launch(&self.kernels, "rotate", [y.len, THREADS], &arguments, &[])
    }

    fn internal_force(&mut self, increment: &Buffer<f64>, may_yield: bool, force: &mut Buffer<f64>) -> Result<()> {
        let (device, domain) = (&self.cuda.device, self.domain);
        for (index, (block, cells)) in domain.blocks.iter().zip(&self.blocks).enumerate() {
            let (count, forces) =
                (block.cells.len(), self.scratch.at(domain.mesh.cells.offset(block.cells.start) * domain.dim()));
            let threads = launch_for(count, block.element.points());
            device.launch(
                &cells.kernels,
                "cell_forces",
                threads,
                &words![count, may_yield, forces],
                &self.fields(index, increment),
            )?;
        }
        let arguments = words![force.len, self.incidence[0], self.incidence[1], self.scratch, force];
        device.launch(&self.kernels, "sum_forces", [force.len, THREADS], &arguments, &[])
    }

    fn assemble(&mut self, increment: &Buffer<f64>, blend: f64, matrices: &mut [Matrix]) -> Result<()> {
        let (device, domain) = (&self.cuda.device, self.domain);
        device.clear(&mut self.dirty)?;
        for (index, (block, cells)) in domain.blocks.iter().zip(&self.blocks).enumerate() {
            let arguments = words![block.cells.len(), self.stale.at(block.cells.start), self.dirty];
            device.launch(
                &cells.kernels,
                "mark_dirty",
                [block.cells.len(), THREADS],
                &arguments,
                &self.fields(index, increment),
            )?;
        }
        for (matrix, [_, node_of_row]) in matrices.iter().zip(&self.spaces) {
            let arguments = words![matrix.rows(), matrix.pattern.offsets, node_of_row, self.dirty, matrix.values];
            device.launch(&self.kernels, "clear_rows", [8 * matrix.rows(), THREADS], &arguments, &[])?;
        }
        for (index, block) in domain.blocks.iter().enumerate() {
            let (count, capacity) = (block.cells.len(), self.scratch.len / point_data(&block.element));
            let fields = [&self.fields(index, increment)[..], &self.assembly_fields(index, matrices)];
            (0..count)
                .step_by(capacity)
                .try_for_each(|start| self.assemble_batch(index, start..count.min(start + capacity), blend, fields))?;
        }
        Ok(())
    }

    fn commit(&mut self, increment: &Buffer<f64>) -> Result<usize> {
        let device = &self.cuda.device;
        device.clear(&mut self.yielded)?;
        for (index, (block, cells)) in self.domain.blocks.iter().zip(&self.blocks).enumerate() {
            let threads = launch_for(block.cells.len(), block.element.points());
            device.launch(
                &cells.kernels,
                "commit",
                threads,
                &words![block.cells.len(), self.yielded],
                &self.fields(index, increment),
            )?;
        }
        Ok(device.read(&self.yielded)?[0] as usize)
    }

    fn state(&mut self) -> &mut State<Buffer<f64>> {
        &mut self.state
    }
}
