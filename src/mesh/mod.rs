//! Meshes: reading, generating, checking, refining and numbering them.

mod abaqus;
mod builder;
mod cells;
mod collapsed;
mod contact;
pub mod generate;
mod gmsh;
mod limits;
mod numbering;
mod orient;
mod raise;
mod refine;
pub mod topology;

use std::collections::BTreeMap;
use std::path::Path;

pub use cells::Cells;
pub use limits::check_room;
use limits::{MAX_CONNECTIVITY, MAX_FILE_BYTES, check_size, read_file};
use rayon::prelude::*;

use crate::element::geometry::Table;
use crate::element::{MAX_NODES, Shape};
use crate::error::{Error, Result};
use crate::sparse::Pattern;
use crate::tensor::{Vec3, bounds, mean, norm, sub};
use crate::text;

/// Stands in a group for a node that no cell uses.
pub const DETACHED: u32 = u32::MAX;

pub const MERGE: &str = "mesh the parts together so that they share nodes; in Gmsh, use BooleanFragments or Coherence";

pub const SAVE_ALL: &str = "MSH 2.2 loses its physical groups when `Mesh.SaveAll` is on: \
                            save it with that off (no `-save_all`), or as MSH 4.1";

const WITHOUT_PYRAMIDS: &str = "mesh with tetrahedra alone, or join hexahedra to tetrahedra through wedges";

#[derive(Clone, Debug)]
pub struct Mesh {
    /// The file or generator, for messages.
    pub name: String,
    pub dim: usize,
    pub points: Vec<Vec3>,
    /// The cells of the top dimension.
    pub cells: Cells,
    /// For each cell, its number in the file, or that of the cell it was refined from.
    pub tags: Vec<u64>,
    pub groups: Vec<Group>,
    /// Regions named after the materials of the file's sections, once [`Mesh::set_sections_aside`] has moved them here.
    pub sections: Vec<Group>,
    pub bad_groups: Vec<BadGroup>,
    /// Whether the file was saved in a way that puts no element in any group.
    pub has_lost_groups: bool,
    /// The keywords and element types that join bodies in the file, and were left out.
    pub lost_joints: Vec<String>,
    /// Whether some cell's Jacobian is negative at a node.
    pub has_folds: bool,
    /// What the user should know of how the file was read.
    pub notes: Vec<String>,
    /// Whether nodes were added to a file's straight edges, which may have stood for curves.
    pub is_polygonal: bool,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: Option<String>,
    /// Gmsh's physical number.
    pub number: Option<u64>,
    pub dim: usize,
    pub members: Members,
    /// For a set of nodes, how many the file lists. The members are what those nodes span.
    pub node_set: Option<usize>,
    /// Whether it is the cells that the file's sections give one material.
    pub is_section: bool,
}

/// A set or surface that could not be read. It is an error only when a deck uses it.
#[derive(Clone, Debug)]
pub struct BadGroup {
    pub name: String,
    /// Whether it lists elements, and not nodes or faces.
    pub is_of_cells: bool,
    pub error: Error,
}

#[derive(Clone, Debug)]
pub enum Members {
    Cells(Vec<u32>),
    /// Faces, edges or points, by their corners alone.
    Sides(Cells),
}

impl Group {
    fn named(name: &str, dim: usize, members: Members) -> Self {
        Self { name: Some(name.into()), number: None, dim, members, node_set: None, is_section: false }
    }

    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.number.unwrap_or(0).to_string())
    }

    pub fn cells(&self) -> &[u32] {
        if let Members::Cells(cells) = &self.members { cells } else { &[] }
    }

    pub fn sides(&self) -> impl Iterator<Item = (Shape, &[u32])> {
        if let Members::Sides(sides) = &self.members { Some(sides) } else { None }.into_iter().flat_map(Cells::iter)
    }

    /// The dimension as the file has it.
    pub fn listed_dim(&self) -> usize {
        if self.node_set.is_some() { 0 } else { self.dim }
    }

    pub fn len(&self) -> usize {
        self.node_set.unwrap_or_else(|| self.cells().len() + self.sides().count())
    }
}

/// The positions of a cell's nodes, on the stack.
pub struct Positions([Vec3; MAX_NODES], usize);

impl std::ops::Deref for Positions {
    type Target = [Vec3];

    #[inline(always)]
    fn deref(&self) -> &[Vec3] {
        &self.0[..self.1]
    }
}

impl Mesh {
    fn new(name: &str, points: Vec<Vec3>, cells: Cells, tags: Vec<u64>) -> Self {
        let dim = cells.shape(0).dim();
        Self {
            name: name.into(),
            dim,
            points,
            cells,
            tags,
            groups: Vec::new(),
            sections: Vec::new(),
            bad_groups: Vec::new(),
            has_lost_groups: false,
            lost_joints: Vec::new(),
            has_folds: false,
            notes: Vec::new(),
            is_polygonal: false,
        }
    }

    /// Reads a file, and turns its cells the right way out.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &read_file(path)?)
    }

    /// `name` is the file's path, which any includes start from.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let is_abaqus = name.to_lowercase().ends_with(".inp");
        if !is_abaqus && gmsh::is_plain(bytes) {
            return gmsh::read(name, bytes);
        }
        let text = text::decode(bytes);
        Error::refuse_nulls(name, &text)?;
        if is_abaqus || text.trim_ascii_start().starts_with('*') {
            return abaqus::read(name, text);
        }
        gmsh::read(name, text.as_bytes())
    }

    #[inline(always)]
    pub fn positions(&self, nodes: &[u32]) -> Positions {
        let mut positions = Positions([[0.0; 3]; MAX_NODES], nodes.len());
        for (&node, position) in nodes.iter().zip(&mut positions.0) {
            *position = self.points[node as usize];
        }
        positions
    }

    /// As [`Mesh::positions`], but from `origin`: coordinates on a survey grid are huge beside a cell.
    #[inline(always)]
    fn positions_from(&self, origin: Vec3, nodes: &[u32]) -> Positions {
        let mut positions = Positions([[0.0; 3]; MAX_NODES], nodes.len());
        for (&node, position) in nodes.iter().zip(&mut positions.0) {
            *position = sub(self.points[node as usize], origin);
        }
        positions
    }

    fn add_point(&mut self, point: Vec3) -> u32 {
        self.points.push(point);
        self.points.len() as u32 - 1
    }

    /// The cells at each node, ascending.
    fn node_cells(&self) -> Pattern {
        let pairs =
            self.cells.iter().zip(0..).flat_map(|((_, nodes), cell)| nodes.iter().map(move |&node| (node, cell)));
        Pattern::from_pairs(self.points.len(), self.cells.len(), pairs)
    }

    /// The mean of a cell's corners.
    pub fn centre(&self, cell: usize) -> Vec3 {
        mean(self.cells.corners(cell).iter().map(|&node| self.points[node as usize]))
    }

    /// The diagonal of the bounding box.
    pub fn extent(&self) -> f64 {
        let [low, high] = bounds(self.points.iter().copied());
        norm(sub(high, low))
    }

    /// The length of each of a cell's edges, from corner to corner.
    pub fn edge_lengths(&self, cell: usize) -> impl Iterator<Item = f64> {
        let nodes = self.cells.nodes(cell);
        let point = move |corner: usize| self.points[nodes[corner] as usize];
        self.cells.shape(cell).edges().map(move |ends| norm(sub(point(ends[0]), point(ends[1]))))
    }

    pub fn shortest_edge(&self, cell: usize) -> f64 {
        self.edge_lengths(cell).fold(f64::INFINITY, f64::min)
    }

    /// Points nearer than this are in one place. It is far below the shortest edge, however wide the model is,
    /// and above the rounding of its coordinates, however far the origin is.
    pub fn tolerance(&self) -> f64 {
        let [low, high] = bounds(self.points.iter().copied());
        let rounding = 16.0 * f64::EPSILON * norm(low).max(norm(high));
        let edges = (0..self.cells.len()).into_par_iter().map(|cell| self.shortest_edge(cell));
        let shortest = edges.filter(|&edge| edge > rounding).reduce(|| f64::INFINITY, f64::min);
        (1e-8 * norm(sub(high, low))).min(1e-2 * shortest).max(rounding)
    }

    /// Sections only lend their names where no other group has them, and are no part of a checkpoint's mesh.
    pub fn set_sections_aside(&mut self) {
        (self.sections, self.groups) = std::mem::take(&mut self.groups).into_iter().partition(|group| group.is_section);
    }

    /// The area or volume.
    pub fn measure(&self) -> f64 {
        let of_cell = |cell| -> f64 {
            let nodes = self.positions(self.cells.nodes(cell));
            Table::exact(self.cells.shape(cell)).samples(&nodes).map(|sample| sample.measure).sum()
        };
        (0..self.cells.len()).into_par_iter().map(of_cell).collect::<Vec<_>>().iter().sum()
    }

    pub fn shape_counts(&self) -> BTreeMap<Shape, usize> {
        let mut counts = BTreeMap::new();
        for (shape, _) in self.cells.iter() {
            *counts.entry(shape).or_default() += 1;
        }
        counts
    }

    /// As in "120 tri6, 40 quad8".
    pub fn describe_cells(&self) -> String {
        self.shape_counts()
            .iter()
            .map(|(shape, count)| format!("{count} {}", shape.name()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// An input error that names the mesh.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }
}

#[cfg(test)]
mod tests;
