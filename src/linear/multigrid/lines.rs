//! Finds lines of nodes across flattened cells.
//!
//! There the nodes of a line are bound to each other far more than to the next line, and smoothing
//! node by node hardly moves a line as a whole. Solving along each line does.

use rayon::prelude::*;

use crate::sparse::Pattern;
use crate::tensor::{Vec3, dot, norm, sub};

const NONE: u32 = u32::MAX;
/// A node is on a line if its neighbours along it are this many times nearer than any across it.
const FLATNESS: f64 = 3.5;
/// The cosine of the angle within which neighbours count as in line.
const IN_LINE: f64 = 0.9;
/// A line is solved in sequence, so a longer one would keep a GPU waiting.
const LONGEST: usize = 96;
/// With a smaller share of the nodes on lines, point smoothing is faster.
const WORTHWHILE: f64 = 0.05;
/// It is also faster below this root mean square of flatness, as in a graded mesh whose flat cells lie in idle ground.
const LEAST_FLATNESS: f64 = 3.0;

/// Returns the nearest neighbour on each side of a node, if it is on a line, and its flatness if it has both.
fn links(pattern: &Pattern, points: &[Vec3], node: usize) -> ([u32; 2], f64) {
    let others = pattern.row(node).iter().filter(|&&other| other as usize != node);
    let offsets = others.map(|&other| (other, sub(points[other as usize], points[node])));
    let closest = offsets.clone().min_by(|a, b| dot(a.1, a.1).total_cmp(&dot(b.1, b.1)));
    let Some((_, along)) = closest.filter(|own| own.1 != [0.0; 3]) else {
        return ([NONE; 2], 0.0);
    };
    // These are the nearest neighbours ahead, behind and across.
    let mut nearest = [(f64::INFINITY, NONE); 3];
    for (other, offset) in offsets {
        let (distance, ahead) = (norm(offset), dot(offset, along) / norm(along));
        let side = if ahead.abs() < IN_LINE * distance { 2 } else { usize::from(ahead < 0.0) };
        if distance < nearest[side].0 {
            nearest[side] = (distance, other);
        }
    }
    let links = [0, 1].map(|side| if FLATNESS * nearest[side].0 <= nearest[2].0 { nearest[side].1 } else { NONE });
    (links, if links.contains(&NONE) { 0.0 } else { nearest[2].0 / nearest[0].0.max(nearest[1].0) })
}

/// The links and the flatness of each node. A ghost has none, so a line ends at the border of its rank.
pub struct Neighbours(Vec<[u32; 2]>, Vec<f64>);

impl Neighbours {
    pub fn new(pattern: &Pattern, points: &[Vec3]) -> Self {
        let (links, flatness) =
            (0..points.len()).into_par_iter().with_min_len(1024).map(|node| links(pattern, points, node)).unzip();
        Self(links, flatness)
    }

    /// Returns the lines, if the ranks together have enough for them to pay. It is collective.
    pub fn lines(&self, pattern: &Pattern) -> Option<Pattern> {
        let mean = |of: fn(f64) -> f64| {
            pattern.ranks().total(self.1.iter().copied().map(of).sum()) / pattern.whole_columns() as f64
        };
        let is_idle = mean(|own| f64::from(own > 0.0)) < WORTHWHILE || mean(|own| own * own).sqrt() < LEAST_FLATNESS;
        (!is_idle).then(|| follow(pattern, &self.0))
    }
}

/// Each row lists a line's nodes in order, and every node is on one, if only alone.
/// No node is coupled to one more than two places along its line.
fn follow(pattern: &Pattern, links: &[[u32; 2]]) -> Pattern {
    let mutual = |node: u32| {
        links[node as usize]
            .into_iter()
            .filter(|&other| other != NONE)
            .filter(move |&other| links[other as usize].contains(&node))
    };
    let mut lines = Pattern::from_lengths(&[], Vec::new(), links.len());
    let mut place = vec![NONE; links.len()];
    // Lines start from their ends first, so the nodes that are left lie on closed rings.
    let nodes = 0..links.len() as u32;
    for start in nodes.clone().filter(|&node| mutual(node).count() < 2).chain(nodes) {
        let mut next = Some(start).filter(|&node| place[node as usize] == NONE);
        let mut first = lines.columns.len() as u32;
        while let Some(node) = next {
            let here = lines.columns.len() as u32;
            let curls_back = pattern
                .row(node as usize)
                .iter()
                .any(|&other| (first..here.saturating_sub(2)).contains(&place[other as usize]));
            if curls_back || (here - first) as usize == LONGEST {
                lines.offsets.push(here);
                first = here;
            }
            place[node as usize] = here;
            lines.columns.push(node);
            next = mutual(node).find(|&other| place[other as usize] == NONE);
        }
        lines.offsets.extend((lines.columns.len() as u32 > first).then_some(lines.columns.len() as u32));
    }
    lines
}
