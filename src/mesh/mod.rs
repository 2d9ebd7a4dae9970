//! Meshes: reading, generating, checking, refining and numbering them.

mod abaqus;
mod builder;
mod cells;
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
}

#[derive(Clone, Debug)]
pub enum Members {
    Cells(Vec<u32>),
    /// Faces, edges or points, by their corners alone.
    Sides(Cells),
}

impl Group {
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
        Self { name: name.into(), dim, points, cells, tags, groups: Vec::new(), notes: Vec::new(), is_polygonal: false }
    }

    /// Reads a file, and turns its cells the right way out.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &read_file(path)?)
    }

    /// `name` is the file's path, which any includes start from.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let bytes = text::normalise(bytes);
        if bytes.trim_ascii_start().starts_with(b"*") || name.to_lowercase().ends_with(".inp") {
            return abaqus::read(name, &bytes);
        }
        let mut mesh = gmsh::read(name, &bytes)?;
        mesh.orient()?;
        Ok(mesh)
    }

    #[inline(always)]
    pub fn positions(&self, nodes: &[u32]) -> Positions {
        let mut positions = Positions([[0.0; 3]; MAX_NODES], nodes.len());
        for (&node, position) in nodes.iter().zip(&mut positions.0) {
            *position = self.points[node as usize];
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

    /// Points nearer than this are in one place.
    pub fn tolerance(&self) -> f64 {
        1e-8 * self.extent()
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
