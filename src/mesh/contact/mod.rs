//! Finds cells that touch or overlap without being joined.
//!
//! In a sound mesh, a node of the boundary lies in no cell but its own, and the point just outside a boundary face
//! lies in none. Both are judged in the cells' own coordinates, so the size of the model and its origin play no part.

mod flaw;
mod hull;
mod report;

use std::sync::LazyLock;

use flaw::{DEEP, Finding, Flaw, NARROW, ROUNDING, SLIVER, TOUCHING};
use hull::Hull;
use rayon::prelude::*;
use rstar::{AABB, RTree, RTreeObject};

use super::Mesh;
use super::topology::{Face, Topology};
use crate::element::geometry::face_normal;
use crate::element::{Shape, interpolate};
use crate::error::Result;
use crate::tensor::{Vec3, add_scaled, bounds, dot, mean, norm, sub};

/// The nodes of one face of a shape, and the shape functions at the three distances beyond the face's middle.
struct FaceProbe {
    nodes: Vec<usize>,
    values: [Vec<f64>; 3],
}

static FACE_PROBES: LazyLock<[Vec<FaceProbe>; Shape::ALL.len()]> = LazyLock::new(|| {
    Shape::ALL.map(|shape| {
        let probe = |corners: &&[usize]| {
            let middle = mean(corners.iter().map(|&corner| shape.position(corner)));
            let beyond = |share| shape.values(add_scaled(middle, share, sub(middle, shape.centre())));
            FaceProbe {
                nodes: shape.side(corners).expect("a face is a side").1,
                values: [TOUCHING, NARROW, SLIVER].map(beyond),
            }
        };
        shape.faces().iter().map(probe).collect()
    })
});

struct Search<'a> {
    mesh: &'a Mesh,
    topology: &'a Topology,
}

impl Search<'_> {
    fn probe(&self, face: Face) -> &'static FaceProbe {
        &FACE_PROBES[self.mesh.cells.shape(face.cell as usize) as usize][face.local as usize]
    }

    fn cells_at(&self, node: u32) -> impl Iterator<Item = usize> {
        self.topology.node_cells.row(node as usize).iter().map(|&cell| cell as usize)
    }

    /// Whether two neighbours meet because one is folded. Such a cell reaches over others, and has had its own warning.
    fn is_fold(&self, [cell, other]: [usize; 2]) -> bool {
        let mesh = self.mesh;
        mesh.has_folds
            && mesh.cells.corners(cell).iter().any(|node| mesh.cells.corners(other).contains(node))
            && (mesh.is_folded(cell) || mesh.is_folded(other))
    }

    /// Returns the flaw, if any, with which a node meets a cell that does not have it.
    fn node_flaw(&self, node: u32, other: &Hull) -> Option<Flaw> {
        let (mesh, point) = (self.mesh, self.mesh.points[node as usize]);
        let nodes = mesh.cells.nodes(other.cell);
        if nodes.contains(&node) {
            return None;
        }
        let excess = other.excess(mesh, point, [0.0; 3])?;
        // Beyond a thin layer, a large cell is near by its own measure, so the smallest cell at hand sets the scale.
        let edges = self.cells_at(node).chain([other.cell]).map(|cell| mesh.shortest_edge(cell));
        let near = TOUCHING * edges.fold(f64::INFINITY, f64::min);
        if excess < -DEEP {
            Some(Flaw::Overlap)
        } else if nodes.iter().any(|&theirs| norm(sub(mesh.points[theirs as usize], point)) <= near) {
            Some(Flaw::Doubled)
        } else {
            (excess <= ROUNDING + near / mesh.edge_lengths(other.cell).fold(0.0, f64::max)).then_some(Flaw::Hanging)
        }
    }

    /// Whether a face that looks the other way meets this one at each of its corners, as where a curve or a warped
    /// face was split on one side only. The faces of a notch meet at its root alone.
    fn closes_sliver(&self, face: Face) -> bool {
        let mesh = self.mesh;
        let normal = |face: Face| {
            let (shape, nodes) = face.side(mesh);
            face_normal(shape, &mesh.positions(&nodes), shape.centre())
        };
        let (own, (corners, count)) = (normal(face), face.corners(mesh));
        corners[..count].iter().all(|&node| {
            let around = self.cells_at(node).filter(|&cell| cell != face.cell as usize);
            (around.flat_map(|cell| Face::of_cell(mesh, cell)))
                .filter(|&other| self.topology.neighbour(other).is_none() && other.corners(mesh).0.contains(&node))
                .any(|other| dot(own, normal(other)) < -0.8)
        })
    }

    fn boundary_face(&self, face: Face, hulls: &RTree<Hull>) -> Vec<Finding> {
        let (mesh, cell) = (self.mesh, face.cell as usize);
        let (corners, count) = face.corners(mesh);
        let origin = mesh.points[corners[0] as usize];
        let nodes = mesh.positions_from(origin, mesh.cells.nodes(cell));
        let beyond = self.probe(face).values.each_ref().map(|values| interpolate(values, &nodes));
        let place = |offset: Vec3| add_scaled(origin, 1.0, offset);
        let points = corners[..count].iter().map(|&node| mesh.points[node as usize]);
        let [low, high] = bounds(points.chain(beyond.map(place)));
        let mut findings = Vec::new();
        for other in hulls.locate_in_envelope_intersecting(AABB::from_corners(low, high)) {
            let cells = [cell, other.cell];
            if other.cell == cell {
                continue;
            }
            let of_node = |&node: &u32| Some((self.node_flaw(node, other)?, mesh.points[node as usize]));
            let inside = |k: usize| other.excess(mesh, origin, beyond[k]).filter(|&excess| excess <= ROUNDING);
            let of_face = match inside(0) {
                Some(excess) => Some(if excess < -DEEP { Flaw::Overlap } else { Flaw::Unmatched }),
                None if inside(1).or_else(|| inside(2)).is_some() && self.closes_sliver(face) => Some(Flaw::Unmatched),
                None => inside(1).map(|_| Flaw::NarrowGap),
            };
            // This takes the point back from beyond the face to its middle.
            let middle = || place(add_scaled(beyond[0], TOUCHING / (TOUCHING - NARROW), sub(beyond[1], beyond[0])));
            let found = corners[..count].iter().filter_map(of_node).chain(of_face.map(|flaw| (flaw, middle())));
            findings.extend(found.filter(|_| !self.is_fold(cells)).map(|(flaw, at)| Finding { flaw, cells, at }));
        }
        findings
    }

    fn along_boundary(&self) -> Vec<Finding> {
        /// A mesh in which nothing is joined has a flaw at every face, and a few of them tell the story.
        const ENOUGH: usize = 2000;
        const BATCH: usize = 8192;
        let boundary = self.topology.boundary();
        let mut cells: Vec<usize> = boundary.iter().map(|face| face.cell as usize).collect();
        cells.dedup();
        let hulls = RTree::bulk_load(cells.into_par_iter().map(|cell| Hull::new(self.mesh, cell)).collect());
        let mut findings: Vec<Finding> = Vec::new();
        for batch in boundary.chunks(BATCH) {
            findings.par_extend(batch.par_iter().flat_map_iter(|&face| self.boundary_face(face, &hulls)));
            if findings.iter().filter(|finding| finding.flaw != Flaw::NarrowGap).count() >= ENOUGH {
                break;
            }
        }
        findings
    }

    /// Finds the nodes between the corners of a face that only one of its two cells has.
    fn unshared_middles(&self) -> Vec<Finding> {
        let mesh = self.mesh;
        let finding = |face: Face| {
            let cells = [face.cell as usize, self.topology.neighbour(face)?];
            let (corners, [own, theirs]) =
                (mesh.cells.shape(cells[0]).corners(), cells.map(|cell| mesh.cells.nodes(cell)));
            // Cells of one shape are compared once, and a linear neighbour is yet to be made quadratic.
            let shape = mesh.cells.shape(cells[1]);
            if shape.is_linear() || (cells[1] < cells[0] && shape == mesh.cells.shape(cells[0])) {
                return None;
            }
            let lone = self.probe(face).nodes.iter().find(|&&a| a >= corners && !theirs.contains(&own[a]))?;
            Some(Finding { flaw: Flaw::Hanging, cells, at: mesh.points[own[*lone] as usize] })
        };
        let cells = (0..mesh.cells.len()).into_par_iter().filter(|&cell| !mesh.cells.shape(cell).is_linear());
        cells.filter_map(|cell| Face::of_cell(mesh, cell).find_map(finding)).collect()
    }

    /// Finds bodies that lie wholly within another. They meet none of its faces, so a point of each is sought in every
    /// cell.
    fn buried_bodies(&self) -> Vec<Finding> {
        let mesh = self.mesh;
        let pieces = self.topology.pieces(mesh, &vec![true; mesh.cells.len()], &Default::default());
        if pieces.len() == 1 {
            return Vec::new();
        }
        let seed = |piece: &Vec<usize>| {
            let (shape, nodes) = (mesh.cells.shape(piece[0]), mesh.cells.nodes(piece[0]));
            rstar::primitives::GeomWithData::new(
                interpolate(&shape.values(shape.centre()), &mesh.positions(nodes)),
                piece[0],
            )
        };
        let seeds = RTree::bulk_load(pieces.iter().map(seed).collect());
        let finding = |other: usize| {
            let hull = Hull::new(mesh, other);
            seeds.locate_in_envelope(hull.envelope()).find_map(|seed| {
                let (cells, at) = ([seed.data, other], *seed.geom());
                let is_inside = seed.data != other && hull.excess(mesh, at, [0.0; 3])? <= ROUNDING;
                (is_inside && !self.is_fold(cells)).then_some(Finding { flaw: Flaw::Overlap, cells, at })
            })
        };
        (0..mesh.cells.len()).into_par_iter().filter_map(finding).collect()
    }
}

impl Mesh {
    /// Refuses cells that touch or overlap without being joined. Returns a warning if some very nearly do.
    pub fn check_contact(&self, topology: &Topology) -> Result<Option<String>> {
        let search = Search { mesh: self, topology };
        let (mut findings, (middles, buried)) = rayon::join(
            || search.along_boundary(),
            || rayon::join(|| search.unshared_middles(), || search.buried_bodies()),
        );
        findings.extend(middles.into_iter().chain(buried));
        report::verdict(self, findings)
    }
}

#[cfg(test)]
mod tests;
