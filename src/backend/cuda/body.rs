//! The ground on the device.

use std::ops::Range;
use std::sync::Arc;

use super::device::{Buffer, Module, Word, words};
use super::matrix::Matrix;
use super::program::{Program, STRESS_KERNELS};
use super::vectors::{Cuda, Vector};
use crate::backend::{Body, Toward, Vectors, Yielding};
use crate::element::Element;
use crate::element::geometry::Table;
use crate::error::Result;
use crate::material::{Law, Material, iterate_width, plastic_width};
use crate::model::{Constraints, Domain, ElementBlock, History, Makeup};
use crate::tensor::components;

/// This must equal `THREADS` of `kernels/cells.cuh`.
const THREADS: usize = 128;
/// Small models get this many numbers of scratch, so that they need few launches.
const LEAST_SCRATCH: usize = 4 << 20;

/// The history, and the increment of displacement since it was committed.
type State<'a> = (&'a History<Vector>, &'a Vector);

/// The kernels and arrays of one block of cells.
struct DeviceBlock {
    /// The kernels of `tangent.cu`.
    kernels: Module,
    /// For each law that the cells have, its number and its parts of `stress.cu`.
    laws: Vec<(usize, Vec<Module>)>,
    element: Vector,
    /// The cells, colour after colour, counted from the block's first.
    order: Buffer<u32>,
    /// The places in `order` where each colour ends.
    colour_ends: Vec<usize>,
    /// For each space, where each pair of a cell's nodes stands in its row of the matrix.
    slots: Vec<Buffer<u16>>,
    /// What the limiter last left of each cell.
    reliefs: Vector,
}

pub struct CudaBody<'a> {
    cuda: &'a Cuda,
    domain: &'a Domain,
    kernels: Module,
    blocks: Vec<DeviceBlock>,
    coordinates: Vector,
    connectivity: Buffer<u32>,
    /// The offsets and columns of the domain's incidence.
    incidence: [Buffer<u32>; 2],
    /// For each space, `row_of_node` and `node_of_row`.
    spaces: Vec<[Buffer<u32>; 2]>,
    materials: Buffer<u64>,
    material_words: usize,
    cell_materials: Buffer<u32>,
    frames: Vector,
    frame_of_node: Buffer<u32>,
    /// The cells' forces during a residual, the points' tangents during an assembly, and their works in a commit.
    scratch: Vector,
    /// Whether points were let yield in the last internal force.
    may_yield: bool,
    /// For each cell, twice the number of its law, and one more if it is there.
    roles: Buffer<u8>,
    /// Whether each cell's tangent, in the last internal force, was anything but its constant elastic one.
    varying: Buffer<u8>,
    /// Whether the matrices hold anything but that constant stiffness of each cell.
    stale: Buffer<u8>,
    /// Whether each cell adds to a row that is assembled again.
    needed: Buffer<u8>,
    /// For each node, whether its rows are assembled again.
    dirty: Buffer<u8>,
    /// The nodes that are always dirty, since structures add to their rows.
    linked: Buffer<u8>,
    yielded: Buffer<u64>,
    /// What damping keeps of each point's last iterate. It is empty until an iteration is first damped.
    last: Vector,
    is_damped: bool,
}

/// The kernels' `Element`.
pub fn tabulate(element: &Element) -> Vec<f64> {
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

/// The materials, each padded to `words`.
fn pack(materials: &[Material], words: usize) -> Vec<u64> {
    let padded = |material: &Material| {
        material.words().iter().copied().chain(std::iter::repeat(0)).take(words).collect::<Vec<_>>()
    };
    materials.iter().flat_map(padded).collect()
}

/// The laws that a block's cells may have.
fn laws_of(domain: &Domain, block: &ElementBlock) -> Vec<&'static Law> {
    let has = |law: &&Law| {
        domain.changes_material
            || domain.first_materials[block.cells.clone()].iter().any(|&own| domain.materials[own as usize].law == *law)
    };
    Law::all().iter().filter(|law| domain.materials.iter().any(|material| material.law == *law)).filter(has).collect()
}

/// The numbers in the kernels' `PointData`.
fn point_data(element: &Element) -> usize {
    let dim = element.shape.dim();
    (components(dim).pow(2) + dim * dim + 2) * element.points()
        + element.relief_width()
        + usize::from(element.is_limited)
}

/// The threads for `cells` cells, of which each takes `each` and none is split between blocks.
fn launch_for(cells: usize, each: usize) -> [usize; 2] {
    [cells.div_ceil(THREADS / each) * THREADS, THREADS]
}

impl<'a> CudaBody<'a> {
    pub fn new(cuda: &'a Cuda, domain: &'a Domain) -> Result<Self> {
        let (device, mesh, dim) = (&cuda.device, &domain.mesh, domain.dim());
        let laws: Vec<_> = domain.blocks.iter().map(|block| laws_of(domain, block)).collect();
        let programs = domain.blocks.iter().zip(&laws).flat_map(|(block, laws)| {
            let own = laws.iter().flat_map(|law| Program::stress(&block.element, law));
            own.chain([Program::tangent(&block.element)])
        });
        let mut modules = device
            .modules(
                &programs.chain([Program::node(dim), Program::matrix(dim), Program::vector()]).collect::<Vec<_>>(),
            )?
            .into_iter();
        let mut blocks = Vec::new();
        for (index, block) in domain.blocks.iter().enumerate() {
            let colours = &domain.colours[index];
            let order: Vec<u32> = colours.iter().flatten().map(|cell| cell - block.cells.start as u32).collect();
            let mut parts = |law| modules.by_ref().take(Program::stress(&block.element, law).count()).collect();
            blocks.push(DeviceBlock {
                laws: laws[index].iter().map(|law| (law.number, parts(law))).collect(),
                kernels: modules.next().expect("one for each program"),
                element: device.buffer(&tabulate(&block.element))?,
                order: device.buffer(&order)?,
                colour_ends: colours
                    .iter()
                    .scan(0, |end, cells| Some(*end + cells.len()).inspect(|next| *end = *next))
                    .collect(),
                reliefs: device.zeros(block.cells.len() * block.element.relief_width())?,
                slots: domain.spaces.iter().map(|space| device.buffer(&space.slots[index])).collect::<Result<_>>()?,
            });
        }
        let spaces = domain
            .spaces
            .iter()
            .map(|space| Ok([device.buffer(&space.row_of_node)?, device.buffer(&space.node_of_row)?]));
        let all_points =
            domain.blocks.iter().map(|block| block.cells.len() * point_data(&block.element)).max().unwrap_or(0);
        let material_words = domain.materials.iter().map(|material| material.words().len()).max().unwrap_or(0);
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
            materials: device.buffer(&pack(&domain.materials, material_words))?,
            material_words,
            cell_materials: device.zeros(mesh.cells.len())?,
            frames: device.zeros(0)?,
            frame_of_node: device.zeros(mesh.points.len())?,
            scratch: device.zeros((mesh.cells.connectivity().len() * dim).max(all_points.min(LEAST_SCRATCH)))?,
            may_yield: false,
            roles: flags()?,
            varying: flags()?,
            stale: flags()?,
            needed: flags()?,
            dirty: device.zeros(mesh.points.len())?,
            linked: device.buffer(
                &(0..mesh.points.len())
                    .map(|node| u8::from(node < mesh.owned_nodes() && domain.is_linked(node)))
                    .collect::<Vec<_>>(),
            )?,
            yielded: device.zeros(1)?,
            last: device.zeros(0)?,
            is_damped: false,
        })
    }

    fn connectivity_of(&self, block: &ElementBlock) -> u64 {
        self.connectivity.at(self.domain.mesh.cells.offset(block.cells.start))
    }

    /// The fields of the kernels' `BlockArrays`.
    fn fields(&self, index: usize, law: usize, (history, increment): State) -> [u64; 16] {
        let (block, dim) = (&self.domain.blocks[index], self.domain.dim());
        let (first, internal_width) = (block.cells.start, self.domain.internal_width());
        words![
            self.domain.up,
            law,
            self.blocks[index].element,
            self.connectivity_of(block),
            self.coordinates,
            increment,
            self.materials,
            self.material_words,
            self.cell_materials.at(first),
            self.roles.at(first),
            self.varying.at(first),
            self.blocks[index].reliefs,
            history.stress.at(block.first_point * components(dim)),
            history.plastic.at(block.first_point * plastic_width(dim)),
            history.internal.at(block.first_point * internal_width),
            internal_width,
        ]
    }

    /// Launches a kernel of `stress.cu` with a thread for each point of `count` cells of a block.
    fn for_points(
        &self,
        index: usize,
        name: &'static str,
        count: usize,
        arguments: &[u64],
        state: State,
    ) -> Result<()> {
        self.for_laws(index, name, launch_for(count, self.domain.blocks[index].element.points()), arguments, state)
    }

    /// Launches a kernel of `stress.cu` once for each of a block's laws.
    fn for_laws(
        &self,
        index: usize,
        name: &'static str,
        threads: [usize; 2],
        arguments: &[u64],
        state: State,
    ) -> Result<()> {
        let part = STRESS_KERNELS.iter().position(|own| *own == name).expect("a kernel of stress.cu");
        self.blocks[index].laws.iter().try_for_each(|(law, parts)| {
            self.cuda.device.launch(&parts[part], name, threads, arguments, &self.fields(index, *law, state))
        })
    }

    /// Runs the limiter on a block's cells, if they have one.
    fn relieve(&self, index: usize, state: State) -> Result<()> {
        let (block, count) = (&self.domain.blocks[index], self.domain.blocks[index].cells.len());
        if block.element.is_limited {
            self.for_laws(index, "relieve", launch_for(count, 1), &words![count], state)
        } else {
            Ok(())
        }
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
    fn assemble_batch(
        &self,
        index: usize,
        batch: Range<usize>,
        blend: f64,
        state: State,
        fields: &[u64],
    ) -> Result<()> {
        let (device, cells, element) = (&self.cuda.device, &self.blocks[index], &self.domain.blocks[index].element);
        let (order, may_yield) = (cells.order.at(batch.start), self.may_yield);
        let arguments = words![batch.len(), order, may_yield, blend, self.dirty, self.needed, self.scratch];
        if !self.is_damped {
            self.for_points(index, "point_tangents", batch.len(), &arguments, state)?;
        } else {
            let last = self.last.at(self.domain.blocks[index].first_point * iterate_width(self.domain.dim()));
            self.for_points(index, "damped_tangents", batch.len(), &[&arguments[..], &[last]].concat(), state)?;
        }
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
            device.launch(&cells.kernels, "add_tangents", launch_for(count, columns), &arguments, fields)?;
            start = end;
        }
        Ok(())
    }
}

impl Body<Cuda> for CudaBody<'_> {
    fn configure(&mut self, active: &Arc<Makeup>, constraints: &Arc<Constraints>) -> Result<()> {
        let device = &self.cuda.device;
        self.frames = device.buffer(constraints.frames.as_flattened().as_flattened())?;
        device.write(&constraints.frame_of_node, &mut self.frame_of_node)?;
        device.write(&active.materials, &mut self.cell_materials)?;
        let role = |cell: usize| 2 * active.law(self.domain, cell).law.number as u8 + u8::from(active[cell]);
        device.write(&(0..active.len()).map(role).collect::<Vec<_>>(), &mut self.roles)?;
        device.write(&vec![1; active.len()], &mut self.stale)
    }

    fn set_materials(&mut self, materials: &[Material]) -> Result<()> {
        self.cuda.device.write(&pack(materials, self.material_words), &mut self.materials)
    }

    fn rotate(&self, x: &Vector, toward: Toward, y: &mut Vector) -> Result<()> {
        let arguments = words![
            y.len,
            self.domain.dofs.displacement().dofs.end,
            self.frames,
            self.frame_of_node,
            (toward == Toward::Axes),
            x,
            y
        ];
        self.cuda.device.launch(&self.kernels, "rotate", [y.len, THREADS], &arguments, &[])
    }

    fn internal_force(
        &mut self,
        history: &History<Vector>,
        increment: &Vector,
        may_yield: bool,
        force: &mut Vector,
    ) -> Result<()> {
        let (device, domain) = (&self.cuda.device, self.domain);
        self.may_yield = may_yield;
        for (index, block) in domain.blocks.iter().enumerate() {
            let forces = self.scratch.at(domain.mesh.cells.offset(block.cells.start) * domain.dim());
            let count = block.cells.len();
            if may_yield {
                self.relieve(index, (history, increment))?;
            }
            self.for_points(index, "cell_forces", count, &words![count, may_yield, forces], (history, increment))?;
        }
        let arguments = words![
            force.len,
            domain.dofs.displacement().dofs.end,
            self.incidence[0],
            self.incidence[1],
            self.scratch,
            force
        ];
        device.launch(&self.kernels, "sum_forces", [force.len, THREADS], &arguments, &[])
    }

    fn restart(&mut self, is_damped: bool) -> Result<()> {
        self.is_damped = is_damped;
        if is_damped && self.last.len == 0 {
            self.last = self.cuda.device.zeros(self.domain.points * iterate_width(self.domain.dim()))?;
        } else if is_damped {
            self.cuda.device.clear(&mut self.last)?;
        }
        Ok(())
    }

    fn assemble(
        &mut self,
        history: &History<Vector>,
        increment: &Vector,
        blend: f64,
        matrices: &mut [Matrix],
    ) -> Result<()> {
        let (device, domain) = (&self.cuda.device, self.domain);
        device.copy(&self.linked, &mut self.dirty)?;
        for (block, cells) in domain.blocks.iter().zip(&self.blocks) {
            let (count, first, connectivity) = (block.cells.len(), block.cells.start, self.connectivity_of(block));
            let arguments = words![
                count,
                domain.mesh.owned_nodes(),
                connectivity,
                self.varying.at(first),
                self.stale.at(first),
                self.dirty
            ];
            device.launch(&cells.kernels, "mark_dirty", [count, THREADS], &arguments, &[])?;
        }
        for (matrix, [_, node_of_row]) in matrices.iter().zip(&self.spaces) {
            let arguments = words![matrix.rows(), matrix.pattern.offsets, node_of_row, self.dirty, matrix.values];
            device.launch(&self.kernels, "clear_rows", [8 * matrix.rows(), THREADS], &arguments, &[])?;
        }
        for (index, block) in domain.blocks.iter().enumerate() {
            let (count, capacity) = (block.cells.len(), self.scratch.len / point_data(&block.element));
            let fields = self.assembly_fields(index, matrices);
            (0..count).step_by(capacity).try_for_each(|start| {
                self.assemble_batch(index, start..count.min(start + capacity), blend, (history, increment), &fields)
            })?;
        }
        Ok(())
    }

    fn commit(&mut self, history: &mut History<Vector>, increment: &Vector, is_sequel: bool) -> Result<Yielding> {
        let (device, owned, ranks) = (&self.cuda.device, self.domain.mesh.owned_nodes(), self.domain.mesh.ranks());
        device.clear(&mut self.yielded)?;
        for (index, block) in self.domain.blocks.iter().enumerate() {
            let arguments =
                words![block.cells.len(), owned, is_sequel, self.yielded, self.scratch.at(block.first_point)];
            self.relieve(index, (history, increment))?;
            self.for_points(index, "commit", block.cells.len(), &arguments, (history, increment))?;
        }
        let work = self.cuda.weighted_dots(&[(&self.scratch, &self.scratch, None)], 0..self.domain.points, ranks)?[0];
        Ok(Yielding { points: ranks.count(device.read(&self.yielded)?[0] as usize), work })
    }
}
