//! The constrained Delaunay triangulation of a drawing's segments, which spade keeps.

use rustc_hash::FxHashMap;
use spade::handles::{DirectedEdgeHandle, FaceHandle, FixedVertexHandle, InnerTag, VertexHandle};
use spade::{CdtEdge, ConstrainedDelaunayTriangulation, Point2, Triangulation as _};

use super::curve::{Point, bits};
use super::segments::{Kind, Segment};
use crate::error::{Error, Result};
use crate::text::show_place;

pub type Edge<'a> = DirectedEdgeHandle<'a, Point2<f64>, (), CdtEdge<()>, ()>;
pub type Face<'a> = FaceHandle<'a, InnerTag, Point2<f64>, (), CdtEdge<()>, ()>;

/// The drawing's nodes are the first vertices, and the corners of a frame around it come next.
pub struct Triangulation {
    pub delaunay: ConstrainedDelaunayTriangulation<Point2<f64>>,
    /// Each segment, by the vertices that it runs from and to.
    pub segments: FxHashMap<[u32; 2], Segment>,
    pub nodes: usize,
}

pub fn position(vertex: VertexHandle<Point2<f64>, (), CdtEdge<()>, ()>) -> Point {
    Point::new(vertex.position().x, vertex.position().y)
}

pub fn for_spade(point: Point) -> Point2<f64> {
    spade::mitigate_underflow(Point2::new(point.x, point.y))
}

pub fn ends(edge: Edge) -> [u32; 2] {
    edge.vertices().map(|vertex| vertex.index() as u32)
}

fn handle(vertex: u32) -> FixedVertexHandle {
    FixedVertexHandle::from_index(vertex as usize)
}

fn too_close(at: Point) -> Error {
    Error::input(format!("lines of the drawing run too close to be told apart near {}", show_place(at.as_slice())))
        .remedy("let them share their corners there, or move them apart")
}

impl Triangulation {
    pub fn new(nodes: &[Point], segments: &[Segment]) -> Result<Self> {
        let (low, high) = nodes.iter().fold((nodes[0], nodes[0]), |(low, high), node| (low.inf(node), high.sup(node)));
        let margin = (high - low).norm();
        let frame = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];
        let mut points = nodes.to_vec();
        points.extend(frame.map(|corner| 0.5 * (low + high) + 2.0 * margin * Point::from(corner)));
        let mut numbers: FxHashMap<_, usize> = points.iter().map(|&point| bits(point)).zip(0..).collect();
        let mut number = |point: Point| {
            *numbers.entry(bits(point)).or_insert_with(|| {
                points.push(point);
                points.len() - 1
            })
        };
        let edges: Vec<[usize; 2]> = segments.iter().map(|segment| segment.curve.ends.map(&mut number)).collect();
        let (vertices, mut conflict) = (points.iter().copied().map(for_spade).collect(), None);
        let delaunay = ConstrainedDelaunayTriangulation::try_bulk_load_cdt(vertices, edges.clone(), |edge| {
            conflict = Some(edge[0])
        })
        .map_err(|_| Error::input("the drawing's coordinates are too large"))?;
        // Points that coincide are merged, which shifts the later ones, and a point on an edge splits it.
        let has_moved = |&k: &usize| {
            k >= delaunay.num_vertices() || *delaunay.vertex(handle(k as u32)).data() != for_spade(points[k])
        };
        let is_lost = |edge: &&[usize; 2]| !delaunay.exists_constraint(handle(edge[0] as u32), handle(edge[1] as u32));
        let fault =
            conflict.or_else(|| (0..points.len()).find(has_moved)).or_else(|| Some(edges.iter().find(is_lost)?[0]));
        if let Some(vertex) = fault {
            return Err(too_close(points[vertex]));
        }
        let segments = edges.iter().map(|edge| edge.map(|end| end as u32)).zip(segments.iter().copied()).collect();
        Ok(Self { delaunay, segments, nodes: nodes.len() })
    }

    /// Returns a face that is outside the drawing.
    pub fn outside(&self) -> Face<'_> {
        let corner = self.delaunay.vertex(handle(self.nodes as u32));
        corner.out_edges().find_map(|edge| edge.face().as_inner()).expect("the frame encloses faces")
    }

    pub fn edge(&self, [from, to]: [u32; 2]) -> Option<Edge<'_>> {
        self.delaunay.get_edge_from_neighbors(handle(from), handle(to))
    }

    /// Returns the faces at a vertex.
    pub fn faces_at(&self, vertex: u32) -> impl Iterator<Item = Face<'_>> {
        self.delaunay.vertex(handle(vertex)).out_edges().filter_map(|edge| edge.face().as_inner())
    }

    /// Returns the segment that an edge is, with the side of it that the edge's face is on: 0 for the left.
    pub fn segment(&self, edge: Edge) -> Option<(Segment, usize)> {
        let [from, to] = edge.is_constraint_edge().then(|| ends(edge))?;
        let on_side = |key: [u32; 2], side| self.segments.get(&key).map(|&segment| (segment, side));
        on_side([from, to], 0).or_else(|| on_side([to, from], 1))
    }

    /// Returns the piece that an edge is part of, with the side of it that the edge's face is on.
    pub fn piece(&self, edge: Edge) -> Option<(usize, usize)> {
        let (segment, side) = self.segment(edge)?;
        (!matches!(segment.kind, Kind::Collar(_))).then_some((segment.piece, side))
    }

    /// Adds a vertex that lies near the one called `near`, and returns it.
    pub fn insert(&mut self, point: Point, near: u32) -> Result<u32> {
        let count = self.delaunay.num_vertices();
        let vertex = self.delaunay.insert_with_hint(for_spade(point), handle(near));
        vertex.ok().filter(|vertex| vertex.index() == count).map(|_| count as u32).ok_or_else(|| too_close(point))
    }

    /// Halves a segment at a point of its true curve, and returns the new vertex.
    pub fn split(&mut self, [from, to]: [u32; 2]) -> Result<u32> {
        let segment = self.segments.remove(&[from, to]).expect("it is a segment");
        let point = segment.curve.at(0.5);
        let middle = self.insert(point, from)?;
        for (half, [a, b]) in segment.halves().into_iter().zip([[from, middle], [middle, to]]) {
            if self.delaunay.try_add_constraint(handle(a), handle(b)).len() != 1 {
                return Err(too_close(point));
            }
            self.segments.insert([a, b], half);
        }
        // The old edge is still there unless the point lay exactly on it.
        if let Some(edge) = self.edge([from, to]).map(|edge| edge.fix().as_undirected()) {
            self.delaunay.remove_constraint_edge(edge);
        }
        Ok(middle)
    }
}
