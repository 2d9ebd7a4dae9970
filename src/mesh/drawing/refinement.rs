//! Delaunay refinement: Ruppert's for the shape of triangles, and Chew's for their size.
//!
//! Spade's refinement knows one size and no arcs, and fills a sharp wedge with needles. So Spade triangulates, and the
//! points are chosen here.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use spade::Triangulation as _;

use super::curve::Point;
use super::layout::{Fill, Layout};
use super::segments::{Kind, LEAST_ANGLE, Segment, divide};
use super::sizes::Sizes;
use super::triangulation::{Face, Triangulation, ends, position};
use crate::error::{Error, Result};
use crate::text::show_place;

/// The angle that is aimed at wherever the drawing leaves room.
const GOOD_ANGLE: f64 = 27f64.to_radians();
/// The largest circumradius over the size. It makes the mean edge about that size.
const RADIUS: f64 = 0.72;

pub struct Refinement<'a> {
    pub triangulation: Triangulation,
    layout: &'a Layout,
    sizes: &'a Sizes,
    /// The fill around each vertex that is on no segment.
    fills: Vec<Option<Fill>>,
    /// The nodes that have a collar.
    sharp: FxHashSet<u32>,
    /// Triangles to look at, by their corners. Some have since been replaced.
    queue: VecDeque<[u32; 3]>,
}

fn corners(face: Face) -> [u32; 3] {
    face.vertices().map(|vertex| vertex.index() as u32)
}

/// Returns the centre of the circle through three points.
pub fn circumcentre([a, b, c]: [Point; 3]) -> Point {
    let (u, v) = (b - a, c - a);
    let arm = u.norm_squared() * v - v.norm_squared() * u;
    a + Point::new(arm.y, -arm.x) / (2.0 * u.perp(&v))
}

impl<'a> Refinement<'a> {
    /// Refines until every triangle of ground is good. It is an error if that takes over `most` vertices.
    pub fn run(layout: &'a Layout, sizes: &'a Sizes, most: usize) -> Result<Self> {
        let segments = divide(&layout.points, &layout.pieces, |piece, at| sizes.at(at, sizes.of_piece[piece]));
        let triangulation = Triangulation::new(&layout.points, &segments)?;
        let mut fills = layout.lone_fills.clone();
        fills.extend([Some(Fill::Air); 4]);
        fills.resize(triangulation.delaunay.num_vertices(), None);
        let corner = |segment: &Segment| if let Kind::Tip(node) = segment.kind { Some(node) } else { None };
        let sharp = segments.iter().filter_map(corner).collect();
        let queue = triangulation.delaunay.inner_faces().map(corners).collect();
        let mut own = Self { triangulation, layout, sizes, fills, sharp, queue };
        while let Some(triangle) = own.queue.pop_front() {
            own.improve(triangle)?;
            if own.fills.len() > most {
                return Err(own.too_thin());
            }
        }
        Ok(own)
    }

    fn too_thin(&self) -> Error {
        let edges = self.triangulation.delaunay.directed_edges();
        let shortest = edges.min_by(|a, b| a.length_2().total_cmp(&b.length_2())).expect("there are edges");
        let at = show_place(position(shortest.from()).as_slice());
        Error::input(format!("the drawing has a sliver near {at}, too thin for any mesh of well-shaped cells"))
            .remedy("let the lines on its two sides share their corners, or make it thicker")
    }

    /// Returns what a triangle lies in.
    pub fn fill(&self, face: Face) -> Fill {
        corners(face).iter().find_map(|&corner| self.fills[corner as usize]).unwrap_or_else(|| {
            let fan = std::iter::successors(Some(face.adjacent_edge()), |edge| Some(edge.cw()));
            let (segment, side) =
                { fan }.find_map(|edge| self.triangulation.segment(edge)).expect("the fan is endless");
            self.layout.fills[segment.piece][if let Kind::Collar(beside) = segment.kind { beside } else { side }]
        })
    }

    fn improve(&mut self, triangle @ [a, b, c]: [u32; 3]) -> Result<()> {
        let edge = self.triangulation.edge([a, b]).filter(|edge| ends(edge.next())[1] == c);
        let Some(face) = edge.and_then(|edge| edge.face().as_inner()) else { return Ok(()) };
        let fill = self.fill(face);
        let Some(size) = self.sizes.of_fill(fill) else { return Ok(()) };
        if triangle.iter().any(|corner| self.sharp.contains(corner)) || !self.is_bad(face, size) {
            return Ok(());
        }
        let centre = circumcentre(face.vertices().map(position));
        let segments = self.encroached(face, centre);
        if segments.is_empty() {
            return self.triangulation.insert(centre, a).map(|vertex| self.add(vertex, Some(fill)));
        }
        for segment in segments {
            let vertex = self.triangulation.split(segment)?;
            self.add(vertex, None);
        }
        self.queue.push_back(triangle);
        Ok(())
    }

    fn add(&mut self, vertex: u32, fill: Option<Fill>) {
        self.fills.push(fill);
        self.queue.extend(self.triangulation.faces_at(vertex).map(corners));
    }

    fn is_bad(&self, face: Face, size: f64) -> bool {
        let points = face.vertices().map(position);
        let radius = (circumcentre(points) - points[0]).norm();
        let edges = face.adjacent_edges();
        let shortest = edges.into_iter().min_by(|a, b| a.length_2().total_cmp(&b.length_2())).expect("there are three");
        // Between two lines the least angle must do, since each split of one calls for a split of the other.
        let is_wedged = ends(shortest).iter().all(|&end| self.fills[end as usize].is_none());
        let angle = if is_wedged { LEAST_ANGLE } else { GOOD_ANGLE };
        shortest.length_2().sqrt() < 2.0 * radius * angle.sin()
            || radius > RADIUS * self.sizes.at(points.iter().sum::<Point>() / 3.0, size)
    }

    /// Returns the segments that a triangle's circumcentre would come too near to, or lie behind.
    fn encroached(&self, face: Face, centre: Point) -> Vec<[u32; 2]> {
        let (mut cavity, mut edges, mut encroached) = (vec![face], face.adjacent_edges().to_vec(), Vec::new());
        while let Some(edge) = edges.pop() {
            let [from, to] = edge.vertices().map(|vertex| position(vertex) - centre);
            if let Some((_, side)) = self.triangulation.segment(edge) {
                if from.perp(&to) <= 0.0 || from.dot(&to) < 0.0 {
                    encroached.push(ends(if side == 0 { edge } else { edge.rev() }));
                }
            } else if let Some(next) = edge.rev().face().as_inner().filter(|next| !cavity.contains(next)) {
                let points = next.vertices().map(position);
                let own = circumcentre(points);
                if (centre - own).norm() < (points[0] - own).norm() {
                    cavity.push(next);
                    edges.extend([edge.rev().next(), edge.rev().prev()]);
                }
            }
        }
        encroached.sort_unstable();
        encroached.dedup();
        encroached
    }
}
