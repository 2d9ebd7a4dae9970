//! Meshes: reading, generating, checking, refining and numbering them.

mod builder;
mod cells;
pub mod generate;
mod gmsh;
mod numbering;
mod orient;
mod refine;
pub mod topology;

use std::collections::BTreeMap;
use std::path::Path;

pub use cells::Cells;
use rayon::prelude::*;

use crate::element::geometry::Table;
use crate::element::{MAX_NODES, Shape};
use crate::error::{Error, Result};
use crate::machine;
use crate::tensor::{Vec3, bounds, mean, norm, sub};

/// Stands in a group for a node that no cell uses.
pub const DETACHED: u32 = u32::MAX;

/// The most nodes that all cells together may list. It keeps every matrix entry within 32-bit indices.
pub const MAX_CONNECTIVITY: usize = 200_000_000;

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
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: Option<String>,
    /// Gmsh's physical number.
    pub number: Option<u64>,
    pub dim: usize,
    pub members: Members,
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

    pub fn len(&self) -> usize {
        self.cells().len() + self.sides().count()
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
    /// Reads a file, and turns its cells the right way out.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).map_err(|cause| {
            Error::input(format!("cannot read the mesh {name}: {cause}"))
                .remedy("check the path; in a deck it is relative to the deck's folder")
        })?;
        Self::parse(&name, &bytes)
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut mesh = gmsh::read(name, &crate::text::to_utf8(bytes))?;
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

    fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }
}

/// Refuses a mesh whose cells would list `connectivity` nodes in all, if that is past the limit.
pub fn check_size(connectivity: f64) -> Result<()> {
    if connectivity <= MAX_CONNECTIVITY as f64 {
        return Ok(());
    }
    Err(Error::input(format!(
        "the mesh would be too large: cells times nodes per cell is {connectivity:.2e}, and the limit is {:.0e}",
        MAX_CONNECTIVITY as f64
    ))
    .remedy("use fewer cells or fewer refinements"))
}

/// As [`check_size`], and refuses a mesh that could not even be set up in the memory that is free.
pub fn check_room(connectivity: f64) -> Result<()> {
    const BYTES_PER_LISTED_NODE: f64 = 80.0;
    check_size(connectivity)?;
    machine::check_memory("host", BYTES_PER_LISTED_NODE * connectivity, machine::free_memory())
}

#[cfg(test)]
mod tests;
