//! What a group's name means: cells, faces or nodes, according to its use.
//!
//! On one of several ranks the methods are collective. They are right at the nodes that it owns, and may miss members among the ghosts.

mod names;
mod structures;

use names::{Names, Selection};
use rayon::prelude::*;

use crate::deck::{Deck, Name};
use crate::element::Shape;
use crate::error::{Error, Result};
use crate::mesh::topology::{Face, Topology};
use crate::mesh::{Cells, Group, Mesh, Role};
use crate::ranks::Ranks;
use crate::tensor::Vec3;

pub struct Groups<'a> {
    mesh: &'a Mesh,
    topology: &'a Topology,
    pub names: Names<'a>,
    tolerance: f64,
    pub ranks: Ranks,
}

impl<'a> Groups<'a> {
    pub fn new(deck: &Deck, mesh: &'a Mesh, topology: &'a Topology) -> Self {
        let tolerance = mesh.lineage.as_ref().map_or_else(|| mesh.tolerance(), |lineage| lineage.tolerance);
        Self { mesh, topology, names: Names::new(deck, mesh), tolerance, ranks: mesh.ranks() }
    }

    fn is_within(&self, [low, high]: &[Vec3; 2], point: Vec3) -> bool {
        (0..3).all(|i| point[i] >= low[i] - self.tolerance && point[i] <= high[i] + self.tolerance)
    }

    /// Whether a box has the edge, face or cell with these corners, or the one of the deck's mesh that it is part of.
    fn inside(&self, region: &[Vec3; 2], corners: &[u32]) -> bool {
        corners.iter().all(|&node| match &self.mesh.lineage {
            Some(lineage) => lineage.births[node as usize].span.iter().all(|&point| self.is_within(region, point)),
            None => self.is_within(region, self.mesh.points[node as usize]),
        })
    }

    /// A node of the deck's mesh goes by its own place, even in the middle of an edge that leaves the box.
    fn has_node(&self, region: &[Vec3; 2], node: u32) -> bool {
        let is_new = self.mesh.lineage.as_ref().is_some_and(|lineage| !lineage.births[node as usize].is_in_root);
        if is_new { self.inside(region, &[node]) } else { self.is_within(region, self.mesh.points[node as usize]) }
    }

    fn faces_inside(&self, corners: &[Vec3; 2], faces: &[Face]) -> Vec<Face> {
        let inside = |face: &Face| {
            let (nodes, count) = face.corners(self.mesh);
            self.inside(corners, &nodes[..count])
        };
        faces.iter().copied().filter(inside).collect()
    }

    pub fn cells(&self, name: &Name) -> Result<Vec<u32>> {
        let all = 0..self.mesh.cells.len() as u32;
        let cells: Vec<u32> = match self.names.find_for(name, true)? {
            Selection::All => all.collect(),
            Selection::Box(corners) => all
                .into_par_iter()
                .filter(|&cell| self.inside(corners, self.mesh.cells.corners(cell as usize)))
                .collect(),
            Selection::Mesh(groups) => distinct(
                groups
                    .iter()
                    .filter(|group| group.node_set.is_none())
                    .flat_map(|group| group.cells())
                    .copied()
                    .collect(),
            ),
            Selection::Outer(_) | Selection::Heads(_) => Vec::new(),
        };
        if self.ranks.all(cells.is_empty()) { Err(self.names.lacks(name, "cells")) } else { Ok(cells) }
    }

    /// The group's faces as active cells see them: a face with ground on both sides comes twice.
    /// A region stands for the faces that its absence lays bare.
    pub fn faces(&self, name: &Name, active: &[bool]) -> Result<Vec<Face>> {
        let (mesh, topology) = (self.mesh, self.topology);
        let mut faces = match self.names.find(name)? {
            Selection::Box(corners) => self.faces_inside(corners, &topology.exposed(mesh, active)),
            Selection::Outer(corners) => self.faces_inside(corners, topology.boundary()),
            Selection::Mesh(groups) if groups.iter().any(|group| group.dim + 1 == mesh.dim) => {
                let mut faces = Vec::new();
                // A surface comes before a set of nodes that has its name.
                let of_faces = groups
                    .iter()
                    .filter(|group| group.dim + 1 == mesh.dim)
                    .min_by_key(|group| group.node_set.is_some());
                let alike = groups
                    .iter()
                    .filter(|group| of_faces.is_some_and(|first| first.node_set.is_some() == group.node_set.is_some()));
                for (_, corners) in
                    alike.flat_map(|group| group.sides()).filter(|(shape, _)| shape.dim() + 1 == mesh.dim)
                {
                    let before = faces.len();
                    faces.extend(topology.faces_on(mesh, corners));
                    if faces.len() == before {
                        return Err(self.detached(name));
                    }
                }
                distinct(faces)
            }
            _ => {
                self.names.find_for(name, true)?;
                let region = self.cells(name).map_err(|_| self.names.lacks(name, "faces"))?;
                let bare = |behind: usize| !active[behind] && region.binary_search(&(behind as u32)).is_ok();
                topology.faces_where(mesh, |_, behind| behind.is_some_and(bare))
            }
        };
        faces.retain(|face| active[face.cell as usize]);
        Ok(faces)
    }

    fn detached(&self, name: &Name) -> Error {
        name.place
            .error(format!("part of the group `{}` is not attached to any cell", name.text))
            .remedy("make the group part of the meshed body; in Gmsh, embed the point or line, or use BooleanFragments")
    }

    /// The groups of a name that must mean one thing.
    fn unambiguous(&self, name: &Name, groups: &[&'a Group]) -> Result<Vec<&'a Group>> {
        // Abaqus gives a set of nodes and a set of elements one name, and holds and loads the nodes.
        if let Some(nodes) = groups.iter().find(|group| group.node_set.is_some()) {
            return Ok(vec![nodes]);
        }
        match groups.iter().find(|group| group.dim != groups[0].dim) {
            None => Ok(groups.to_vec()),
            Some(other) => Err(name
                .place
                .error(format!(
                    "`{}` is ambiguous: the mesh has it in dimensions {} and {}",
                    name.text, groups[0].dim, other.dim
                ))
                .remedy("give the two groups different names in the mesh, or use a box in [groups]")),
        }
    }

    /// The members of a mesh group with all their nodes, where an active cell has them.
    fn complete(&self, name: &Name, groups: &[&'a Group], active: Option<&[bool]>) -> Result<Cells> {
        let (cells, is_active) = (&self.mesh.cells, |cell: u32| active.is_none_or(|active| active[cell as usize]));
        let mut members = Cells::default();
        for &cell in groups.iter().flat_map(|group| group.cells()).filter(|&&cell| is_active(cell)) {
            members.push(cells.shape(cell as usize), cells.nodes(cell as usize));
        }
        for (_, corners) in groups.iter().flat_map(|group| group.sides()) {
            let side_of = |cell: u32| {
                let nodes = cells.nodes(cell as usize);
                if let [node] = corners {
                    return Some((Shape::Point, vec![*node]));
                }
                let local = corners
                    .iter()
                    .map(|corner| nodes.iter().position(|node| node == corner))
                    .collect::<Option<Vec<_>>>()?;
                let (shape, local) = cells.shape(cell as usize).side(&local)?;
                Some((shape, local.iter().map(|&a| nodes[a]).collect()))
            };
            let owners = || self.topology.cells_with(self.mesh, corners);
            match owners().filter(|&cell| is_active(cell)).find_map(side_of) {
                Some((shape, nodes)) => members.push(shape, &nodes),
                None if owners().find_map(side_of).is_some() => {}
                None => return Err(self.detached(name)),
            }
        }
        Ok(members)
    }

    pub fn nodes(&self, name: &Name) -> Result<Vec<u32>> {
        let all =
            (0..self.mesh.points.len() as u32).filter(|&node| self.mesh.links.role(node as usize) == Role::Ground);
        let nodes: Vec<u32> = match self.names.find(name)? {
            Selection::All => all.collect(),
            Selection::Box(corners) => {
                self.near_structures(corners, all.filter(|&node| self.has_node(corners, node)).collect())
            }
            Selection::Heads(bar) => self.heads().filter(|own| own.0 == *bar).map(|own| own.1).collect(),
            Selection::Outer(corners) => distinct(
                self.faces_inside(corners, self.topology.boundary())
                    .iter()
                    .flat_map(|face| face.side(self.mesh).1)
                    .collect(),
            ),
            Selection::Mesh(groups) => {
                distinct(self.complete(name, &self.unambiguous(name, groups)?, None)?.connectivity().to_vec())
            }
        };
        if self.ranks.all(nodes.is_empty()) { Err(self.names.lacks(name, "nodes")) } else { Ok(nodes) }
    }

    /// The group's nodes that are `wanted`, with all those among the ghosts.
    pub fn all_nodes(&self, name: &Name, wanted: impl Fn(usize) -> bool) -> Result<Vec<u32>> {
        Ok(self.among_ghosts(self.nodes(name)?, wanted))
    }

    /// Returns those of the `nodes` that are `wanted`, with the ghosts that their owners list.
    pub fn among_ghosts(&self, nodes: impl IntoIterator<Item = u32>, wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut is_member = vec![false; self.mesh.points.len()];
        nodes.into_iter().for_each(|node| is_member[node as usize] = wanted(node as usize));
        self.mesh.exchange_flags(&mut is_member);
        (0..is_member.len() as u32).filter(|&node| is_member[node as usize]).collect()
    }

    /// Takes the entry for a group out of a list, however either spells its name.
    pub fn take<T>(&self, list: &mut Vec<(Name, T)>, name: &Name) -> Result<()> {
        let canonical = self.names.canonical(name)?;
        list.retain(|(known, _)| !self.names.canonical(known).is_ok_and(|known| known == canonical));
        Ok(())
    }

    /// The group's faces, each once.
    pub fn surface(&self, name: &Name, active: &[bool]) -> Result<Cells> {
        let faces = self.faces(name, active)?;
        let first = |face: &&Face| {
            self.topology.neighbour(**face).is_none_or(|behind| !active[behind] || behind > face.cell as usize)
        };
        Ok(faces.iter().filter(first).map(|face| face.side(self.mesh)).collect())
    }

    /// What shares a total force: the group's faces, or else its cells, lines or points.
    /// A set of nodes that spans some of each shares it node by node.
    pub fn carriers(&self, name: &Name, active: &[bool]) -> Result<Cells> {
        let cells = self.mesh.cells.iter().zip(active).filter(|(_, active)| **active).map(|(cell, _)| cell);
        match self.names.find(name)? {
            Selection::All => Ok(cells.collect()),
            Selection::Heads(_) => Ok(Cells::default()),
            Selection::Mesh(groups)
                if self.ranks.any(groups.iter().any(|group| {
                    group.node_set.is_some() && group.sides().any(|(shape, _)| shape.dim() != group.dim)
                })) =>
            {
                let members = self.complete(name, &self.unambiguous(name, groups)?, Some(active))?;
                let corners =
                    distinct((0..members.len()).flat_map(|member| members.corners(member)).copied().collect());
                Ok(corners.into_iter().map(|node| (Shape::Point, [node])).collect())
            }
            Selection::Mesh(groups) if groups.iter().all(|group| group.dim + 1 != self.mesh.dim) => {
                self.complete(name, &self.unambiguous(name, groups)?, Some(active))
            }
            Selection::Box(corners) => {
                let surface = self.surface(name, active)?;
                Ok(if self.ranks.any(surface.len() > 0) { surface } else { self.edges_or_points(corners, cells) })
            }
            _ => self.surface(name, active),
        }
    }

    fn edges_or_points<'c>(&self, corners: &[Vec3; 2], cells: impl Iterator<Item = (Shape, &'c [u32])>) -> Cells {
        let mut found = std::collections::BTreeMap::new();
        for (shape, nodes) in cells {
            for &node in nodes.iter().filter(|&&node| self.has_node(corners, node)) {
                found.insert(vec![node], (Shape::Point, vec![node]));
            }
            for ends in shape.edges().filter(|ends| self.inside(corners, &[nodes[ends[0]], nodes[ends[1]]])) {
                let (line, local) = shape.side(ends).expect("an edge is a side");
                let nodes: Vec<u32> = local.iter().map(|&a| nodes[a]).collect();
                found.insert(distinct(nodes.clone()), (line, nodes));
            }
        }
        let has_lines = self.ranks.any(found.keys().any(|nodes| nodes.len() > 1));
        found.into_values().filter(|(shape, _)| (*shape != Shape::Point) == has_lines).collect()
    }
}

fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
