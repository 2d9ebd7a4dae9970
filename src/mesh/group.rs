//! Named groups of cells, faces, edges or points.

use super::cells::Cells;
use crate::element::Shape;
use crate::error::Error;

/// The index that stands in a group for a node that no cell uses.
pub const DETACHED: u32 = u32::MAX;

/// A named or numbered set of cells or sides, such as a physical group of Gmsh or a set or surface of Abaqus.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: Option<String>,
    /// The group's number in the file, such as Gmsh's physical number.
    pub number: Option<u64>,
    pub dim: usize,
    pub members: Members,
    /// The number of nodes that the file lists, if this is a node set. The members are what those nodes span.
    pub node_set: Option<usize>,
    /// Whether the group holds the cells to which the file's sections give one material.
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
    /// The members are faces, edges or points, given by their corners alone.
    Sides(Cells),
}

impl Group {
    pub(super) fn named(name: &str, dim: usize, members: Members) -> Self {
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

    /// Returns the dimension as the file has it, which is 0 for a node set.
    pub fn listed_dim(&self) -> usize {
        if self.node_set.is_some() { 0 } else { self.dim }
    }

    pub fn len(&self) -> usize {
        self.node_set.unwrap_or_else(|| self.cells().len() + self.sides().count())
    }
}
