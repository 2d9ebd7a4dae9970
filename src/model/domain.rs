//! The discretised ground: all that a back end needs to know.

use std::sync::Arc;

use rayon::prelude::*;

use super::block::ElementBlock;
use super::colour::colour;
use super::dofs::DofMap;
use super::groups::Groups;
use super::regions::assign_materials;
use super::space::Space;
use super::structures::Structures;
use crate::deck::{Analysis, Deck, MeshSource, Name};
use crate::element::Element;
use crate::element::kinematics::Kinematics;
use crate::error::Result;
use crate::material::Material;
use crate::mesh::Mesh;
use crate::mesh::topology::Topology;
use crate::ranks::Owned;
use crate::sparse::{Pattern, split_by};

pub struct Domain {
    pub mesh: Mesh,
    pub topology: Topology,
    pub up: usize,
    pub dofs: DofMap,
    pub blocks: Vec<ElementBlock>,
    /// The elements of the whole mesh, each with its number of cells. A rank's blocks may lack some.
    pub elements: Vec<(Element, usize)>,
    /// How many integration points there are.
    pub points: usize,
    pub materials: Vec<Material>,
    /// The material that each cell has until a stage changes it, and whether any does.
    pub first_materials: Arc<Vec<u32>>,
    pub changes_material: bool,
    /// For each node, where it stands in the connectivity.
    pub incidence: Pattern,
    /// For each block, the cells of each colour.
    pub colours: Vec<Vec<Vec<u32>>>,
    /// The functions of all nodes and, in a quadratic mesh, the linear ones of the corners.
    pub spaces: Vec<Space>,
    pub structures: Structures,
}

impl Domain {
    pub fn new(deck: &Deck, mut mesh: Mesh) -> Result<Self> {
        let topology = Topology::new(&mesh)?;
        let (mut blocks, mut cells, mut points) = (Vec::new(), 0, 0);
        let element = |shape| {
            let element = Element::new(shape, deck.mesh.integration, deck.analysis == Analysis::Axisymmetric);
            if deck.mesh.has_limiter { element.limited() } else { element }
        };
        let elements = mesh.whole_shapes().into_iter().map(|(shape, count)| (element(shape), count)).collect();
        for (shape, count) in mesh.shape_counts() {
            let element = element(shape);
            let next_point = points + count * element.points();
            blocks.push(ElementBlock { element, cells: cells..cells + count, first_point: points });
            (cells, points) = (cells + count, next_point);
        }
        let connectivity = mesh.cells.connectivity();
        let pairs = connectivity.iter().enumerate().map(|(place, &node)| (node, place as u32));
        let levels = if blocks[0].element.shape.is_linear() { &[false][..] } else { &[false, true] };
        let materials = || {
            // A generated mesh is whole, and a refined, divided or split one was checked before that.
            let is_checked = matches!(deck.mesh.source, MeshSource::Generator(_))
                || deck.mesh.refine > 0
                || deck.mesh.accuracy.is_some()
                || !deck.structures.is_empty()
                || mesh.part.is_some();
            let warning = if is_checked { None } else { mesh.check_contact(&topology)? };
            assign_materials(deck, &mesh, &Groups::new(deck, &mesh, &topology)).map(|assigned| (assigned, warning))
        };
        let colours = || blocks.iter().map(|block| colour(&mesh, block.cells.clone(), 1)).collect();
        let incidence = || Pattern::from_pairs(mesh.points.len(), connectivity.len(), pairs);
        let spaces =
            || levels.iter().map(|&corners| Space::new(&mesh, &topology, &blocks, corners)).collect::<Result<Vec<_>>>();
        // The first three go cell by cell, so they run beside each other and the last. Only the first is collective.
        let ((materials, colours), (incidence, spaces)) =
            rayon::join(|| rayon::join(materials, colours), || rayon::join(incidence, spaces));
        let (((materials, cell_materials), warning), mut spaces) = (materials?, spaces?);
        spaces.iter_mut().for_each(|space| space.connect(&mesh));
        mesh.notes.extend(warning);
        let corners = spaces[spaces.len() - 1].node_of_row.len();
        let fields = [(DofMap::DISPLACEMENT, mesh.dim, mesh.points.len()), (DofMap::EXCESS, 1, corners)];
        let dofs = DofMap::new(&fields[..1 + usize::from(deck.has_undrained_ground())]);
        Ok(Self {
            structures: Structures::new(deck, &mesh, &materials, &cell_materials),
            mesh,
            topology,
            up: deck.up,
            dofs,
            blocks,
            elements,
            points,
            materials,
            first_materials: cell_materials.into(),
            changes_material: deck.changes_material(),
            incidence,
            colours,
            spaces,
        })
    }

    /// Takes the materials of another deck for the same mesh.
    pub fn assign_materials(&mut self, deck: &Deck) -> Result<()> {
        let (materials, of_cells) = assign_materials(deck, &self.mesh, &Groups::new(deck, &self.mesh, &self.topology))?;
        (self.materials, self.first_materials, self.changes_material) =
            (materials, of_cells.into(), deck.changes_material());
        Ok(())
    }

    /// Yields the cells of each of these regions, and none for a name that has no cells. It is collective.
    pub fn regions(&self, deck: &Deck, names: &[Name]) -> impl Iterator<Item = Vec<u32>> {
        let groups = Groups::new(deck, &self.mesh, &self.topology);
        names.iter().map(move |name| groups.cells(name).unwrap_or_default())
    }

    pub fn dim(&self) -> usize {
        self.mesh.dim
    }

    /// Returns the linear functions of the corners, which pore pressure has.
    pub fn corners(&self) -> &Space {
        &self.spaces[self.spaces.len() - 1]
    }

    /// Returns the length of this rank's vectors, ghosts included.
    pub fn unknowns(&self) -> usize {
        self.dofs.len()
    }

    /// Counts the unknowns of displacement on all ranks.
    pub fn whole_unknowns(&self) -> usize {
        self.mesh.whole_nodes() * self.dim()
    }

    /// Returns the unknowns of displacement that this rank owns.
    pub fn owned(&self) -> Owned {
        self.spaces[0].pattern.owned(self.dim())
    }

    /// Returns all of an array that has `width` numbers for each integration point. A ghost's repeat its owner's, so
    /// this serves for a maximum, but not for a sum.
    pub fn at_points(&self, width: usize) -> Owned {
        Owned { len: self.points * width, ranks: self.mesh.ranks() }
    }

    pub fn whole_points(&self) -> usize {
        self.elements.iter().map(|(element, cells)| element.points() * cells).sum()
    }

    pub fn is_axisymmetric(&self) -> bool {
        self.blocks[0].element.axisymmetric
    }

    /// Says whether any cell has the pressure limiter.
    pub fn is_limited(&self) -> bool {
        self.elements.iter().any(|(element, _)| element.is_limited)
    }

    /// The order of size of a diagonal entry of the matrix. It is collective.
    pub fn typical_stiffness(&self) -> f64 {
        let lengths = if self.dim() == 3 || self.is_axisymmetric() {
            self.mesh.extent() / (self.mesh.whole_cells() as f64).cbrt()
        } else {
            1.0
        };
        self.mesh.ranks().of_root(|| self.materials[self.first_materials[0] as usize].traits.shear) * lengths
    }

    /// The name and length of each state variable that the laws in use have of their own.
    pub fn variables(&self) -> Vec<(&'static str, usize)> {
        let all = self.materials.iter().flat_map(|material| &material.law.variables);
        all.map(|own| (own.name, own.columns.len())).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Returns how many numbers each point has for the state variables of its law. Those of every law come first,
    /// and an undrained point's own pressure stands last.
    pub fn internal_width(&self) -> usize {
        self.materials.iter().map(Material::internal_width).max().unwrap_or(0)
    }

    pub fn block_of(&self, cell: usize) -> &ElementBlock {
        self.blocks.iter().find(|block| block.cells.contains(&cell)).expect("the blocks cover the cells")
    }

    /// Visits the cells in parallel, each with its geometry and its part of `values`, which hold
    /// `width(element)` items a cell.
    pub fn for_cells<T: Send>(
        &self,
        values: &mut [T],
        width: impl Fn(&Element) -> usize,
        visit: impl Fn(usize, &Kinematics, &mut [T]) + Sync,
    ) {
        const RUN: usize = 256;
        let parts = split_by(values, self.blocks.iter().map(|block| block.cells.len() * width(&block.element)));
        for (block, part) in self.blocks.iter().zip(parts) {
            let width = width(&block.element);
            part.par_chunks_mut(RUN * width).enumerate().for_each(|(run, part)| {
                let mut kinematics = Kinematics::new(&block.element);
                for (cell, own) in (block.cells.start + run * RUN..).zip(part.chunks_exact_mut(width)) {
                    kinematics.place(&self.mesh.positions(self.mesh.cells.nodes(cell)));
                    visit(cell, &kinematics, own);
                }
            });
        }
    }
}
