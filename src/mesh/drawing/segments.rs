//! Divides the pieces of a drawing into the segments that a triangulation starts from.

use std::f64::consts::{FRAC_PI_3, FRAC_PI_4, TAU};

use rstar::RTree;

use super::arrangement::{Piece, tree_of};
use super::curve::{Curve, Point};

/// No angle of the mesh is below this, but at a sharper corner of the drawing.
pub const LEAST_ANGLE: f64 = 20.001f64.to_radians();
/// The most that an arc turns along one cell. A parabola then departs from it by two millionths of its radius.
pub const MOST_TURN: f64 = 10f64.to_radians();
const MAX_HALVINGS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    /// The segment runs from this node, a corner sharper than [`LEAST_ANGLE`], to the collar around it.
    Tip(u32),
    /// The segment is part of a ring around a sharp corner. It is not on its piece, but on this side of it.
    /// Within the ring the cells are a fan, and outside it no angle is small (Pav and Walkington, 2005).
    Collar(usize),
}

/// A curve whose chord is one edge of the triangulation.
#[derive(Clone, Copy)]
pub struct Segment {
    pub curve: Curve,
    pub piece: usize,
    pub kind: Kind,
}

impl Segment {
    pub fn halves(&self) -> [Self; 2] {
        [0.0, 0.5].map(|from| Self { curve: self.curve.part(from, from + 0.5), ..*self })
    }
}

/// A piece, and the end of it that is at some node.
type Arm = (usize, usize);

/// Returns the fraction of a piece that lies at a distance from one of its ends.
fn fraction(pieces: &[Piece], (piece, end): Arm, distance: f64) -> f64 {
    let share = distance / pieces[piece].curve.length();
    if end == 0 { share } else { 1.0 - share }
}

/// Returns each arm of a node with the next one anticlockwise, and the angle between them at a `radius`.
fn sectors(pieces: &[Piece], node: Point, arms: &[Arm], radius: f64) -> Vec<([Arm; 2], f64)> {
    let bearing = |&arm: &Arm| {
        let out = pieces[arm.0].curve.at(fraction(pieces, arm, radius)) - node;
        (out.y.atan2(out.x), arm)
    };
    let mut fan: Vec<_> = arms.iter().map(bearing).collect();
    fan.sort_by(|a, b| a.0.total_cmp(&b.0));
    let pairs = (0..fan.len()).map(|k| (fan[k], fan[(k + 1) % fan.len()]));
    pairs.map(|(a, b)| ([a.1, b.1], (b.0 - a.0).rem_euclid(TAU))).collect()
}

/// A node at which two pieces are less than 60° apart. All its pieces get a vertex at one distance from it, so that
/// their splits do not chase each other into the corner (Ruppert, 1995).
struct Corner {
    radius: f64,
    /// The ring of segments around the corner. It is empty unless the corner is sharper than [`LEAST_ANGLE`].
    collar: Vec<Segment>,
}

fn corners(points: &[Point], pieces: &[Piece], size: &impl Fn(usize, Point) -> f64) -> Vec<Option<Corner>> {
    let (lines, nodes) = (tree_of(pieces), RTree::<[f64; 2]>::bulk_load(points.iter().map(|&at| at.into()).collect()));
    let mut fans: Vec<Vec<Arm>> = vec![Vec::new(); points.len()];
    for (index, piece) in pieces.iter().enumerate() {
        (0..2).for_each(|end| fans[piece.ends[end] as usize].push((index, end)));
    }
    let corner = |(arms, node): (Vec<Arm>, u32)| {
        let at = points[node as usize];
        let line = lines.nearest_neighbor_iter(at.into()).find(|other| !pieces[other.data].ends.contains(&node));
        let clear = (Point::from(*nodes.nearest_neighbor_iter(at.into()).nth(1)?) - at).norm();
        let room = line.map_or(clear, |other| other.geom().distance(at).min(clear)) / 3.0;
        // The side of a tip may have to stay straight, so it is kept short on an arc.
        let own = arms.iter().map(|&(piece, _)| size(piece, at).min(0.25 * MOST_TURN * pieces[piece].curve.radius()));
        let radius = own.fold(room, f64::min);
        let sectors = sectors(pieces, at, &arms, radius);
        let least = sectors.iter().map(|sector| sector.1).reduce(f64::min).filter(|_| arms.len() > 1)?;
        let ring = sectors.into_iter().filter(|_| least < LEAST_ANGLE).flat_map(|(arms, turn)| {
            let ends = arms.map(|arm| pieces[arm.0].curve.at(fraction(pieces, arm, radius)));
            let parts = Curve { ends, turn }.parts((turn / FRAC_PI_4).ceil() as usize);
            parts.map(move |curve| Segment { curve, piece: arms[0].0, kind: Kind::Collar(arms[0].1) })
        });
        (least < FRAC_PI_3).then(|| Corner { radius, collar: ring.collect() })
    };
    fans.into_iter().zip(0..).map(corner).collect()
}

/// Returns fractions from `from` to `to` that are evenly spaced in the measure of the `size`.
fn spaced(curve: &Curve, [from, to]: [f64; 2], size: impl Fn(Point) -> f64) -> Vec<f64> {
    const SAMPLES: f64 = 4.0;
    // An arc takes several segments, which keeps the area under it right, and parts it from a line between its ends.
    let longest = if curve.is_arc() { (MOST_TURN / curve.turn.abs()).min(0.25) } else { 1.0 };
    let (mut samples, mut count) = (vec![from], 0.0);
    while let Some(&last) = samples.last().filter(|&&last| last < to) {
        // A shorter step would be lost in rounding, and the loop would never end.
        let step = (size(curve.at(last)) / curve.length()).clamp(1e-12, longest) / SAMPLES;
        count += ((to - last) / step).min(1.0);
        samples.push((last + step).min(to));
    }
    let parts = (count / SAMPLES - 1e-6).ceil().max(1.0) as usize;
    let at = |place: f64| {
        let k = (place as usize).min(samples.len() - 2);
        samples[k] + (samples[k + 1] - samples[k]) * (place - k as f64) / (count - k as f64).min(1.0)
    };
    (0..parts).map(|part| at(count * part as f64 / parts as f64)).chain([to]).collect()
}

/// Returns the segments of all pieces and collars. `size` gives the length that is wanted at a point of a piece.
pub fn divide(points: &[Point], pieces: &[Piece], size: impl Fn(usize, Point) -> f64) -> Vec<Segment> {
    let (corners, mut segments) = (corners(points, pieces, &size), Vec::new());
    for (piece, Piece { ends, curve, .. }) in pieces.iter().enumerate() {
        let mut span = [0.0, 1.0];
        for (end, &node) in ends.iter().enumerate() {
            let Some(Corner { radius, collar }) = &corners[node as usize] else { continue };
            span[end] = fraction(pieces, (piece, end), *radius);
            let curve = if end == 0 { curve.part(0.0, span[0]) } else { curve.part(span[1], 1.0) };
            segments.push(Segment {
                curve,
                piece,
                kind: if collar.is_empty() { Kind::Plain } else { Kind::Tip(node) },
            });
        }
        let stops = spaced(curve, span, |at| size(piece, at));
        segments.extend(stops.windows(2).map(|pair| Segment {
            curve: curve.part(pair[0], pair[1]),
            piece,
            kind: Kind::Plain,
        }));
    }
    segments.extend(corners.into_iter().flatten().flat_map(|corner| corner.collar));
    for _ in 0..MAX_HALVINGS {
        if !pieces.iter().any(|piece| piece.curve.is_arc()) || !halve_crowded_arcs(points, &mut segments) {
            break;
        }
    }
    segments
}

/// Halves each segment of an arc that has another vertex near its bulge, which its chord might pass on the wrong side of.
fn halve_crowded_arcs(points: &[Point], segments: &mut Vec<Segment>) -> bool {
    let vertices = segments.iter().map(|segment| segment.curve.ends[0]).chain(points.iter().copied());
    let (tree, count) = (RTree::<[f64; 2]>::bulk_load(vertices.map(Into::into).collect()), segments.len());
    for segment @ Segment { curve: arc, kind, .. } in std::mem::take(segments) {
        let (chord, margin) = (Curve::straight(arc.ends[0], arc.ends[1]), 3.0 * arc.sagitta());
        let is_near = |&vertex: &[f64; 2]| {
            let vertex = Point::from(vertex);
            !arc.ends.contains(&vertex)
                && (-0.1..=1.1).contains(&chord.fraction(vertex))
                && chord.distance(vertex) < margin
        };
        if arc.is_arc() && kind == Kind::Plain && tree.locate_in_envelope(arc.reach(margin)).any(is_near) {
            segments.extend(segment.halves());
        } else {
            segments.push(segment);
        }
    }
    segments.len() > count
}
