//! Collects the triangles of ground into a mesh, with a group for each region and mark.

use rstar::AABB;
use rustc_hash::FxHashMap;
use spade::Triangulation as _;

use super::arrangement::tree_of;
use super::curve::{Curve, Point, bits};
use super::layout::{Fill, Layout};
use super::paths::{Owner, Path};
use super::refinement::Refinement;
use super::segments::Kind;
use super::triangulation::{Triangulation, position};
use super::{Drawing, Figure, Role};
use crate::element::Shape;
use crate::error::Result;
use crate::mesh::{Cells, Group, Members, Mesh};
use crate::tensor::{Vec3, mean};

/// The group of the faces that the ground rests on, where those are not all level.
pub const UNDERSIDE: &str = "underside";

pub struct Section {
    /// The mesh of the section, in linear triangles.
    pub mesh: Mesh,
    /// The middle of each edge that is an arc, by the bits of its ends.
    bulges: FxHashMap<[[u64; 2]; 2], Point>,
}

fn key(ends: [Point; 2]) -> [[u64; 2]; 2] {
    let [a, b] = ends.map(bits);
    [a.min(b), a.max(b)]
}

/// Says of each piece whether it faces down into the air, with nothing of the drawing below it.
fn undersides(layout: &Layout) -> Vec<bool> {
    let tree = tree_of(&layout.pieces);
    let is_under = |piece: usize| {
        let curve = layout.pieces[piece].curve;
        let (middle, width) = (curve.at(0.5), curve.chord().x);
        let is_below = |other: &Curve| {
            let t = (middle.x - other.ends[0].x) / other.chord().x;
            (0.0..=1.0).contains(&t) && other.at(t).y < middle.y
        };
        let mut near = tree.locate_in_envelope_intersecting(AABB::from_corners([middle.x, f64::MIN], middle.into()));
        width != 0.0
            && layout.fills[piece][usize::from(width > 0.0)] == Fill::Air
            && !near.any(|other| other.data != piece && is_below(other.geom()))
    };
    (0..layout.pieces.len()).map(is_under).collect()
}

/// Says whether the triangles at an edge are high enough for it to bend to its `arc`. Those at a sharp tip may not be.
fn has_room(triangulation: &Triangulation, ends: [u32; 2], arc: Curve) -> bool {
    let edge = triangulation.edge(ends).expect("a segment is an edge");
    let mut faces = [edge, edge.rev()].into_iter().filter_map(|side| side.face().as_inner());
    faces.all(|face| 2.0 * face.area() / arc.chord().norm() > 3.5 * arc.sagitta())
}

impl Section {
    pub fn new(drawing: &Drawing, paths: &[Path], layout: &Layout, refinement: &Refinement) -> Self {
        let delaunay = &refinement.triangulation.delaunay;
        let points: Vec<Point> = delaunay.vertices().map(position).collect();
        let (mut cells, mut of_region) = (Cells::default(), vec![Vec::new(); drawing.regions.len()]);
        for face in delaunay.inner_faces() {
            let Some([own, top]) = refinement.fill(face).regions() else { continue };
            of_region[own].push(cells.len() as u32);
            of_region[top].extend((top != own).then_some(cells.len() as u32));
            cells.push(Shape::Tri3, &face.vertices().map(|vertex| vertex.index() as u32));
        }
        let mut segments: Vec<_> = refinement.triangulation.segments.iter().collect();
        segments.retain(|(_, segment)| !matches!(segment.kind, Kind::Collar(_)));
        segments.sort_unstable_by_key(|(ends, _)| **ends);
        let (is_under, mut bulges) = (undersides(layout), FxHashMap::default());
        let (mut of_mark, mut underside) = (vec![Cells::default(); drawing.marks.len()], Cells::default());
        for (ends, segment) in segments {
            let piece = &layout.pieces[segment.piece];
            let mut owners: Vec<Owner> = piece.paths.iter().map(|&path| paths[path].owner).collect();
            owners.sort_unstable();
            owners.dedup();
            for owner in owners {
                if let Owner::Mark(mark) = owner {
                    of_mark[mark].push(Shape::Line2, ends);
                }
            }
            if is_under[segment.piece] {
                underside.push(Shape::Line2, ends);
            }
            if piece.curve.is_arc() && has_room(&refinement.triangulation, *ends, segment.curve) {
                bulges.insert(key(segment.curve.ends), segment.curve.at(0.5));
            }
        }
        for (path, node) in paths.iter().zip(&layout.starts) {
            if let (Owner::Mark(mark), Some(node)) = (path.owner, node)
                && of_mark[mark].len() == 0
            {
                of_mark[mark].push(Shape::Point, &[*node]);
            }
        }
        let regions = drawing.regions.iter().zip(of_region).filter(|(region, _)| region.role != Role::Hole);
        let mut groups: Vec<Group> =
            regions.map(|(own, cells)| Group::named(&own.name, 2, Members::Cells(cells))).collect();
        let marks = drawing.marks.iter().zip(of_mark).filter(|(mark, _)| !matches!(mark.figure, Figure::Box(_)));
        groups.extend(marks.map(|(own, sides)| Group::named(&own.name, sides.shape(0).dim(), Members::Sides(sides))));
        let heights = underside.connectivity().iter().map(|&node| points[node as usize].y);
        if heights.clone().reduce(f64::min) != heights.reduce(f64::max) {
            groups.push(Group::named(UNDERSIDE, 1, Members::Sides(underside)));
        }
        let (tags, points) = ((1..=cells.len() as u64).collect(), points.iter().map(|at| [at.x, at.y, 0.0]).collect());
        let mut mesh = Mesh { groups, ..Mesh::new("the drawing", points, cells, tags) };
        // Renumbering drops the vertices that no cell uses, such as the corners of the frame.
        mesh.renumber();
        Self { mesh, bulges }
    }

    /// Returns the middle of an edge of a mesh that has the section's x and height along these two `axes`.
    pub fn midpoint(&self, ends: [Vec3; 2], axes: [usize; 2]) -> Vec3 {
        let mut middle = mean(ends);
        if let Some(bulge) = self.bulges.get(&key(ends.map(|end| axes.map(|axis| end[axis]).into()))) {
            (middle[axes[0]], middle[axes[1]]) = (bulge.x, bulge.y);
        }
        middle
    }

    /// Returns the mesh with a node on every edge, which follows the arcs.
    pub fn quadratic(&self) -> Result<Mesh> {
        let mut mesh = self.mesh.clone();
        mesh.elevate_order(|a, b| self.midpoint([a, b], [0, 1]))?;
        Ok(mesh)
    }
}
