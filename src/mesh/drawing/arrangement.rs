//! Cuts the paths of a drawing where they meet, into pieces that touch only at their ends.

use std::collections::BTreeMap;

use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::curve::{Curve, Point};
use super::rounding::{Nodes, Rounding};
use crate::error::{Error, Result};

const MAX_NODES: usize = 100_000;
/// A piece that is bent through a node may meet others, so cutting is repeated.
const MAX_ROUNDS: usize = 10;

#[derive(Clone)]
pub struct Piece {
    pub ends: [u32; 2],
    pub curve: Curve,
    /// The paths that run along the piece. A path is listed once for each time that it does.
    pub paths: Vec<usize>,
}

impl Piece {
    fn new(nodes: &Nodes, [a, b]: [u32; 2], turn: f64, paths: Vec<usize>) -> Self {
        let (ends, turn) = if a < b { ([a, b], turn) } else { ([b, a], -turn) };
        Self { ends, curve: Curve { ends: ends.map(|node| nodes.points[node as usize]), turn }, paths }
    }
}

pub struct Arrangement {
    pub points: Vec<Point>,
    pub pieces: Vec<Piece>,
    /// The node at which each path starts.
    pub starts: Vec<u32>,
}

/// Returns a tree of the pieces' curves, with their places in the list.
pub fn tree_of(pieces: &[Piece]) -> RTree<GeomWithData<Curve, usize>> {
    RTree::bulk_load(pieces.iter().zip(0..).map(|(piece, index)| GeomWithData::new(piece.curve, index)).collect())
}

impl Arrangement {
    /// Cuts the paths where they meet. No path may be empty; a point is a path of one curve with no length.
    pub fn new(paths: &[&[Curve]], rounding: Rounding) -> Result<Self> {
        let (mut nodes, ends) = Nodes::of_curves(&paths.concat(), rounding);
        let (mut ends, mut pieces, mut starts) = (ends.into_iter().peekable(), Vec::new(), Vec::new());
        for (path, curves) in paths.iter().enumerate() {
            starts.extend(ends.peek().map(|first| first[0]));
            let sides = curves.iter().zip(&mut ends).filter(|(_, [a, b])| a != b);
            pieces.extend(sides.map(|(curve, ends)| Piece::new(&nodes, ends, curve.turn, vec![path])));
        }
        for _ in 0..MAX_ROUNDS {
            let (count, is_cut) = (nodes.points.len(), cut_at_nodes(&nodes, &mut pieces));
            add_crossings(&mut nodes, &pieces)?;
            if !is_cut && nodes.points.len() == count {
                break;
            }
        }
        Ok(Self { points: nodes.points, pieces, starts })
    }
}

/// Cuts each piece at the nodes that lie on it, and merges the pieces that then coincide. Says whether any was cut.
fn cut_at_nodes(nodes: &Nodes, pieces: &mut Vec<Piece>) -> bool {
    let (mut between, mut is_cut) = (BTreeMap::<[u32; 2], Vec<Piece>>::new(), false);
    for Piece { ends, curve, paths } in pieces.drain(..) {
        let tolerances = ends.map(|node| nodes.tolerances[node as usize]);
        let stop = |node: u32| {
            let (point, own) = (nodes.points[node as usize], nodes.tolerances[node as usize]);
            let t = curve.fraction(point);
            let tolerance = own.max((1.0 - t) * tolerances[0] + t * tolerances[1]);
            (!ends.contains(&node) && 0.0 < t && t < 1.0 && curve.distance(point) <= tolerance).then_some((t, node))
        };
        let mut stops: Vec<_> = nodes.near(&curve).filter_map(stop).chain([(0.0, ends[0]), (1.0, ends[1])]).collect();
        stops.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        is_cut |= stops.len() > 2;
        for pair in stops.windows(2) {
            let part = Piece::new(nodes, [pair[0].1, pair[1].1], (pair[1].0 - pair[0].0) * curve.turn, paths.clone());
            let tolerance = part.ends.iter().map(|&node| nodes.tolerances[node as usize]).fold(0.0, f64::max);
            let others = between.entry(part.ends).or_default();
            match others.iter_mut().find(|other| (other.curve.at(0.5) - part.curve.at(0.5)).norm() <= tolerance) {
                Some(same) => same.paths.extend(part.paths),
                None => others.push(part),
            }
        }
    }
    pieces.extend(between.into_values().flatten());
    is_cut
}

fn add_crossings(nodes: &mut Nodes, pieces: &[Piece]) -> Result<()> {
    let (tree, tolerance) = (tree_of(pieces), nodes.rounding.least);
    for (index, piece) in pieces.iter().enumerate() {
        let near = tree.locate_in_envelope_intersecting(piece.curve.reach(tolerance));
        for other in near.filter(|other| other.data > index).map(|other| &pieces[other.data]) {
            let is_joined = piece.ends.iter().any(|end| other.ends.contains(end));
            if !is_joined || piece.curve.is_arc() || other.curve.is_arc() {
                let crossings = piece.curve.crossings(&other.curve, tolerance);
                crossings.into_iter().for_each(|point| _ = nodes.add(point, tolerance));
            }
        }
        if nodes.points.len() > MAX_NODES {
            return Err(Error::input(format!("the drawing has over {MAX_NODES} corners and crossings"))
                .remedy("simplify it, or give a mesh file"));
        }
    }
    Ok(())
}
