//! Divides space among the ranks, by recursive coordinate bisection (Berger and Bokhari, 1987).
//!
//! A node belongs to the rank in whose box it lies. So every rank knows the owner of any node that refinement makes,
//! and need not ask.

use std::ops::Range;

use super::Mesh;
use crate::ranks::Ranks;
use crate::tensor::{Vec3, bounds};

/// The cuts of a mesh are placed by about this many of its cells for each rank.
const SAMPLES: usize = 1 << 13;

pub struct Partition {
    pub ranks: Ranks,
    tree: Tree,
}

enum Tree {
    Leaf(usize),
    /// The first half has what lies below `at`.
    Cut {
        axis: usize,
        at: f64,
        halves: Box<[Tree; 2]>,
    },
}

impl Tree {
    /// `split` returns the axis and place of a cut that leaves a share of some ground below it, with the two halves.
    fn new<G>(ground: G, ranks: Range<usize>, split: &impl Fn(G, f64) -> (usize, f64, [G; 2])) -> Self {
        if ranks.len() == 1 {
            return Self::Leaf(ranks.start);
        }
        let middle = ranks.start + ranks.len() / 2;
        let (axis, at, [below, above]) = split(ground, (middle - ranks.start) as f64 / ranks.len() as f64);
        let halves = [Self::new(below, ranks.start..middle, split), Self::new(above, middle..ranks.end, split)];
        Self::Cut { axis, at, halves: Box::new(halves) }
    }

    fn owner(&self, point: Vec3) -> usize {
        match self {
            Self::Leaf(rank) => *rank,
            Self::Cut { axis, at, halves } => halves[usize::from(point[*axis] >= *at)].owner(point),
        }
    }

    fn reaches(&self, rank: usize, [low, high]: [Vec3; 2]) -> bool {
        match self {
            Self::Leaf(own) => *own == rank,
            Self::Cut { axis, at, halves } => {
                (low[*axis] <= *at && halves[0].reaches(rank, [low, high]))
                    || (high[*axis] >= *at && halves[1].reaches(rank, [low, high]))
            }
        }
    }

    /// Shares the boxes equally among the ranks. Each cut is across the axis on which it passes through the fewest.
    fn of_boxes(boxes: Vec<[Vec3; 2]>, dim: usize, ranks: usize) -> Self {
        Self::new(boxes, 0..ranks, &|boxes: Vec<[Vec3; 2]>, share| {
            let centre = |[low, high]: &[Vec3; 2], axis: usize| 0.5 * (low[axis] + high[axis]);
            let cut = |axis: usize| {
                let mut centres: Vec<f64> = boxes.iter().map(|own| centre(own, axis)).chain([f64::INFINITY]).collect();
                let at = *centres.select_nth_unstable_by((share * boxes.len() as f64) as usize, f64::total_cmp).1;
                (boxes.iter().filter(|[low, high]| low[axis] <= at && at <= high[axis]).count(), axis, at)
            };
            let (_, axis, at) = (0..dim).map(cut).min_by_key(|cut| cut.0).expect("a mesh has axes");
            let (below, above) = boxes.iter().partition(|own| centre(own, axis) < at);
            (axis, at, [below, above])
        })
    }

    /// Shares the bricks of a grid equally among the ranks. Each cut is across the axis with the most bricks.
    fn of_grid(lines: &[Vec<f64>], ranks: usize) -> Self {
        let whole: Vec<[f64; 2]> = lines.iter().map(|own| [0.0, (own.len() - 1) as f64]).collect();
        Self::new(whole, 0..ranks, &|spans: Vec<[f64; 2]>, share| {
            let length = |axis: &usize| spans[*axis][1] - spans[*axis][0];
            let axis = (0..spans.len()).min_by(|a, b| length(b).total_cmp(&length(a))).expect("a grid has axes");
            let place = spans[axis][0] + share * length(&axis);
            let [from, to] = [0, 1].map(|end| lines[axis][place as usize + end]);
            let mut halves = [spans.clone(), spans];
            (halves[0][axis][1], halves[1][axis][0]) = (place, place);
            (axis, from + place.fract() * (to - from), halves)
        })
    }
}

impl Partition {
    /// Divides a mesh that every rank has whole. The cells weigh the same, since all will be refined equally.
    pub fn of_mesh(mesh: &Mesh, ranks: Ranks) -> Self {
        let cells = (0..mesh.cells.len()).step_by(mesh.cells.len().div_ceil(SAMPLES * ranks.size()));
        let boxes = cells.map(|cell| bounds(mesh.positions(mesh.cells.corners(cell)).iter().copied()));
        Self { ranks, tree: Tree::of_boxes(boxes.collect(), mesh.dim, ranks.size()) }
    }

    /// Divides a grid with these `lines` along each axis.
    pub fn of_grid(lines: &[Vec<f64>], ranks: Ranks) -> Self {
        Self { ranks, tree: Tree::of_grid(lines, ranks.size()) }
    }

    pub fn owner(&self, point: Vec3) -> usize {
        self.tree.owner(point)
    }

    /// Says whether a box touches this rank's.
    pub fn reaches(&self, corners: [Vec3; 2]) -> bool {
        self.tree.reaches(self.ranks.rank(), corners)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_balanced(tree: &Tree, centres: &[Vec3], ranks: usize) {
        for rank in 0..ranks {
            let own: Vec<_> = centres.iter().filter(|&&centre| tree.owner(centre) == rank).collect();
            let share = (own.len() * ranks) as f64 / centres.len() as f64;
            assert!((0.85..1.15).contains(&share), "rank {rank} of {ranks} has {share} of its share");
            assert!(own.iter().all(|&&centre| tree.reaches(rank, [centre; 2])));
        }
    }

    #[test]
    fn any_number_of_ranks_get_equal_shares_of_a_graded_grid() {
        let lines: Vec<Vec<f64>> = [90, 50].map(|count| (0..=count).map(|k| 1.05f64.powi(k)).collect()).into();
        let spans = |axis: usize| lines[axis].windows(2);
        let boxes: Vec<_> =
            spans(0).flat_map(|x| spans(1).map(move |y| [[x[0], y[0], 0.0], [x[1], y[1], 0.0]])).collect();
        let centres: Vec<_> = boxes.iter().map(|&own| crate::tensor::mean(own)).collect();
        for ranks in [2, 3, 7, 16] {
            assert_balanced(&Tree::of_boxes(boxes.clone(), 2, ranks), &centres, ranks);
            assert_balanced(&Tree::of_grid(&lines, ranks), &centres, ranks);
        }
    }
}
