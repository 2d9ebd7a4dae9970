//! Meshes: reading, generating, checking, refining and numbering them.

mod abaqus;
mod bisection;
mod builder;
mod cells;
mod collapsed;
mod contact;
pub mod drawing;
mod formats;
pub mod generate;
mod gmsh;
mod group;
mod limits;
mod links;
mod numbering;
mod order;
mod orient;
mod part;
mod partition;
mod read;
mod refine;
mod remedies;
mod simplices;
mod split;
pub mod terrain;
pub mod topology;

use std::collections::BTreeMap;

pub use bisection::Bisection;
use bisection::{Edge, Lineage};
pub use cells::Cells;
pub use group::{BadGroup, DETACHED, Group, Members};
pub use limits::{check_room, check_shares};
pub use links::{Form, Link, Links, Role};
use part::Part;
pub use partition::Partition;
use rayon::prelude::*;
pub use remedies::{MERGE, SAVE_ALL};
pub use split::DisjointSets;

use crate::element::geometry::Table;
use crate::element::{MAX_NODES, Shape};
use crate::error::Error;
use crate::ranks::Ranks;
use crate::sparse::Pattern;
use crate::tensor::{Vec3, bounds, mean, norm, sub};

/// The nodes, cells and groups of a body, with what its reader noticed about the file.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// The name of the file or generator, for messages.
    pub name: String,
    pub dim: usize,
    pub points: Vec<Vec3>,
    /// The cells of the top dimension.
    pub cells: Cells,
    /// Each cell's number in the file, or that of the cell it was refined from.
    pub tags: Vec<u64>,
    /// Each cell's place in the whole mesh before [`Mesh::renumber`]. It lasts whatever the numbering and the ranks are.
    pub cell_ids: Vec<u32>,
    /// The ids of the whole mesh's pyramids, once cells have been dropped. Refinement needs them to number the rest.
    pub pyramid_ids: Vec<u32>,
    pub groups: Vec<Group>,
    /// The regions named after the materials of the file's sections, once [`Mesh::set_sections_aside`] has run.
    pub sections: Vec<Group>,
    pub bad_groups: Vec<BadGroup>,
    /// Whether the file was saved in a way that puts no element in any group.
    pub has_lost_groups: bool,
    /// The keywords and element types that join bodies in the file, and were left out.
    pub lost_joints: Vec<String>,
    /// Whether some cell's Jacobian is negative at a node.
    pub has_folds: bool,
    /// The warnings about how the file was read.
    pub notes: Vec<String>,
    /// Whether nodes were added to a file's straight edges, which may have stood for curves.
    pub is_polygonal: bool,
    /// How the mesh comes from the deck's own, if it was refined for an accuracy.
    pub lineage: Option<Lineage>,
    /// What is known of the whole mesh, if this is one rank's part of it.
    pub part: Option<Part>,
    pub links: Links,
}

/// The positions of a cell's nodes, held on the stack.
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
            cell_ids: Vec::new(),
            pyramid_ids: Vec::new(),
            has_folds: false,
            notes: Vec::new(),
            is_polygonal: false,
            lineage: None,
            part: None,
            links: Links::default(),
        }
    }

    #[inline(always)]
    pub fn positions(&self, nodes: &[u32]) -> Positions {
        let mut positions = Positions([[0.0; 3]; MAX_NODES], nodes.len());
        for (&node, position) in nodes.iter().zip(&mut positions.0) {
            *position = self.points[node as usize];
        }
        positions
    }

    /// Returns the positions of `nodes` relative to `origin`, since coordinates on a survey grid are huge beside a
    /// cell.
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

    /// Returns the cells at each node, in ascending order.
    fn node_cells(&self) -> Pattern {
        let pairs =
            self.cells.iter().zip(0..).flat_map(|((_, nodes), cell)| nodes.iter().map(move |&node| (node, cell)));
        Pattern::from_pairs(self.points.len(), self.cells.len(), pairs)
    }

    /// Returns the mean of a cell's corners.
    pub fn centre(&self, cell: usize) -> Vec3 {
        mean(self.cells.corners(cell).iter().map(|&node| self.points[node as usize]))
    }

    /// Returns a box around a cell, whose curved edges may bulge past its nodes.
    pub fn reach(&self, cell: usize) -> [Vec3; 2] {
        let [low, high] = bounds(self.cells.nodes(cell).iter().map(|&node| self.points[node as usize]));
        let margin = 0.15 * norm(sub(high, low));
        [low.map(|x| x - margin), high.map(|x| x + margin)]
    }

    /// Returns the box around the whole mesh, but for any bars that stand out of it.
    pub fn bounds(&self) -> [Vec3; 2] {
        let ground = self.points.iter().enumerate().filter(|own| self.links.role(own.0) == Role::Ground);
        self.part.as_ref().map_or_else(|| bounds(ground.map(|own| *own.1)), |part| part.bounds)
    }

    /// Returns the length of the diagonal of [`Self::bounds`].
    pub fn extent(&self) -> f64 {
        let [low, high] = self.bounds();
        norm(sub(high, low))
    }

    /// Yields the length of each of a cell's edges, from corner to corner.
    pub fn edge_lengths(&self, cell: usize) -> impl Iterator<Item = f64> {
        let nodes = self.cells.nodes(cell);
        let point = move |corner: usize| self.points[nodes[corner] as usize];
        self.cells.shape(cell).edges().map(move |ends| norm(sub(point(ends[0]), point(ends[1]))))
    }

    pub fn shortest_edge(&self, cell: usize) -> f64 {
        self.edge_lengths(cell).fold(f64::INFINITY, f64::min)
    }

    /// Returns the distance within which points coincide. It is far below the shortest edge, however wide the model is,
    /// and above the rounding of its coordinates, however far the origin is.
    pub fn tolerance(&self) -> f64 {
        self.part.as_ref().map_or_else(|| self.tolerance_within(self.bounds(), Ranks::ALONE), |part| part.tolerance)
    }

    fn tolerance_within(&self, [low, high]: [Vec3; 2], ranks: Ranks) -> f64 {
        let rounding = 16.0 * f64::EPSILON * norm(low).max(norm(high));
        let edges = (0..self.cells.len()).into_par_iter().map(|cell| self.shortest_edge(cell));
        let shortest = ranks.min(edges.filter(|&edge| edge > rounding).reduce(|| f64::INFINITY, f64::min));
        (1e-8 * norm(sub(high, low))).min(1e-2 * shortest).max(rounding)
    }

    /// Returns the edges whose bisection made this mesh from the deck's own.
    pub fn splits(&self) -> &[Edge] {
        self.lineage.as_ref().map_or(&[], |lineage| &lineage.splits)
    }

    /// Moves the sections out of `groups`. They only lend their names where no other group has them, and are no part of
    /// a checkpoint's mesh.
    pub fn set_sections_aside(&mut self) {
        (self.sections, self.groups) = std::mem::take(&mut self.groups).into_iter().partition(|group| group.is_section);
    }

    /// Returns the mesh's area in 2D, or its volume in 3D.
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

    /// Counts the cells of each shape, as in "120 tri6, 40 quad8".
    pub fn describe_cells(&self) -> String {
        self.whole_shapes()
            .iter()
            .map(|(shape, count)| format!("{count} {}", shape.name()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Makes an input error that names the mesh.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }
}

#[cfg(test)]
mod tests;
