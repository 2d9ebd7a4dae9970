//! Structured meshes: a graded box and an annulus.

use std::ops::Range;

use super::{Cells, Group, Members, Mesh, Partition, check_shares};
use crate::element::Shape;
use crate::error::Result;
use crate::ranks::Ranks;
use crate::tensor::{Vec3, mean, norm, scaled};

/// A stretch of an axis, in which each cell is `growth` times as long as the one before.
#[derive(Clone, Debug)]
pub struct Segment {
    pub from: f64,
    pub to: f64,
    pub cells: usize,
    pub growth: f64,
}

impl Segment {
    /// Yields the grid's coordinates after `from`, with every cell halved `refine` times along the same grading.
    fn coordinates(&self, refine: u32) -> impl Iterator<Item = f64> {
        let (count, rate) = (self.cells << refine, self.growth.ln() * self.cells as f64);
        (1..=count).map(move |k| {
            let even = k as f64 / count as f64;
            let share = if rate == 0.0 { even } else { (rate * even).exp_m1() / rate.exp_m1() };
            if k == count { self.to } else { self.from + (self.to - self.from) * share }
        })
    }
}

fn coordinates(segments: &[Segment], refine: u32) -> Vec<f64> {
    std::iter::once(segments[0].from).chain(segments.iter().flat_map(|segment| segment.coordinates(refine))).collect()
}

#[derive(Clone, Debug)]
pub enum Generator {
    /// A box with two or three axes, each of one or more segments.
    Box { axes: Vec<Vec<Segment>>, shape: Shape },
    /// A ring about the origin, or its first `angle` degrees from the x axis.
    Annulus { radial: Segment, around: usize, angle: f64, shape: Shape },
}

impl Generator {
    /// Returns the number of quadrilaterals or hexahedra in the grid, before any refinement.
    pub fn bricks(&self) -> f64 {
        match self {
            Self::Box { axes, .. } => {
                axes.iter().map(|axis| axis.iter().map(|segment| segment.cells as f64).sum::<f64>()).product()
            }
            Self::Annulus { radial, around, .. } => radial.cells as f64 * *around as f64,
        }
    }

    /// Makes the whole mesh, or for one of several `ranks` the cells near its box of the partition.
    pub fn generate(&self, refine: u32, quadratic: bool, ranks: Ranks) -> Result<(Mesh, Option<Partition>)> {
        let (Self::Box { shape, .. } | Self::Annulus { shape, .. }) = *self;
        let per_brick = split(shape, 0).len() * if quadratic { shape.quadratic() } else { shape }.nodes();
        check_shares(self.bricks() * per_brick as f64 * 2f64.powi(refine as i32 * shape.dim() as i32), ranks)?;
        let (mut mesh, partition, midpoint): (Mesh, _, fn(Vec3, Vec3) -> Vec3) = match self {
            Self::Box { axes, shape } => {
                let lines: Vec<_> = axes.iter().map(|segments| coordinates(segments, refine)).collect();
                let partition = (!ranks.is_alone()).then(|| Partition::of_grid(&lines, ranks));
                (graded_box(&lines, *shape, partition.as_ref()), partition, |a, b| mean([a, b]))
            }
            Self::Annulus { radial, around, angle, shape } => {
                let radii = coordinates(std::slice::from_ref(radial), refine);
                let mut mesh = annulus(&radii, around << refine, *angle, *shape);
                let partition = (!ranks.is_alone()).then(|| Partition::of_mesh(&mesh, ranks));
                partition.iter().for_each(|partition| mesh.keep_near(partition));
                (mesh, partition, |a, b| scaled(mean([a, b]), 0.5 * (norm(a) + norm(b)) / norm(mean([a, b]))))
            }
        };
        if quadratic {
            mesh.elevate_order(midpoint)?;
        }
        mesh.orient()?;
        Ok((mesh, partition))
    }
}

/// Splits one brick into cells, given by its corners: bit 0 is x, bit 1 is y, bit 2 is z.
/// Diagonals alternate with the brick's `parity`, so that the mesh favours no direction.
fn split(shape: Shape, parity: usize) -> Vec<Vec<usize>> {
    let cells: &[&[usize]] = match shape {
        Shape::Quad4 => return vec![vec![0, 1, 3, 2]],
        Shape::Hex8 => return vec![vec![0, 1, 3, 2, 4, 5, 7, 6]],
        Shape::Tri3 => &[&[0, 1, 3], &[0, 3, 2]],
        Shape::Wedge6 => &[&[0, 1, 3, 4, 5, 7], &[0, 3, 2, 4, 7, 6]],
        _ => &[&[0, 1, 3, 7], &[0, 3, 2, 7], &[0, 2, 6, 7], &[0, 6, 4, 7], &[0, 4, 5, 7], &[0, 5, 1, 7]],
    };
    cells.iter().map(|corners| corners.iter().map(|corner| corner ^ parity).collect()).collect()
}

/// Fills a `window` of a grid of `counts` bricks; `node` numbers the grid points.
fn grid(
    name: &str,
    points: Vec<Vec3>,
    shape: Shape,
    (counts, window): ([usize; 2], [Range<usize>; 3]),
    node: impl Fn([usize; 3]) -> usize,
) -> Mesh {
    let splits: Vec<_> = (0..8).map(|parity| split(shape, parity)).collect();
    let (mut cells, mut ids, mut nodes) = (Cells::default(), Vec::new(), Vec::new());
    for [i, j, k] in indices(&window) {
        let first = (i + counts[0] * (j + counts[1] * k)) * splits[0].len();
        for (corners, id) in splits[i % 2 + j % 2 * 2 + k % 2 * 4].iter().zip(first..) {
            nodes.clear();
            nodes.extend(corners.iter().map(|c| node([i + c % 2, j + c / 2 % 2, k + c / 4]) as u32));
            cells.push(shape, &nodes);
            ids.push(id as u32);
        }
    }
    let tags = ids.iter().map(|&id| u64::from(id) + 1).collect();
    Mesh { cell_ids: ids, ..Mesh::new(name, points, cells, tags) }
}

/// Yields the indices within three ranges, the first changing fastest.
fn indices([x, y, z]: &[Range<usize>; 3]) -> impl Iterator<Item = [usize; 3]> {
    z.clone().flat_map(move |k| y.clone().flat_map(move |j| x.clone().map(move |i| [i, j, k])))
}

/// Makes the bricks between these `lines` of each axis, or only those that touch this rank's box of a `partition`.
fn graded_box(lines: &[Vec<f64>], shape: Shape, partition: Option<&Partition>) -> Mesh {
    let bricks = |axis: usize| {
        let Some(own) = lines.get(axis) else { return 0..1 };
        let is_near = |&k: &usize| {
            let mut slab = [[f64::NEG_INFINITY; 3], [f64::INFINITY; 3]];
            (slab[0][axis], slab[1][axis]) = (own[k], own[k + 1]);
            partition.is_none_or(|partition| partition.reaches(slab))
        };
        let mut near = (0..own.len() - 1).filter(is_near);
        let first = near.next().unwrap_or(0);
        first..near.next_back().unwrap_or(first) + 1
    };
    let window = [0, 1, 2].map(bricks);
    let [x, y, z] = [0, 1, 2].map(|axis| window[axis].start..window[axis].end + usize::from(axis < lines.len()));
    let node = |[i, j, k]: [usize; 3]| i - x.start + x.len() * (j - y.start + y.len() * (k - z.start));
    let point = |at: [usize; 3]| [0, 1, 2].map(|axis| lines.get(axis).map_or(0.0, |own| own[at[axis]]));
    let points = indices(&[x.clone(), y.clone(), z.clone()]).map(point).collect();
    grid("mesh.box", points, shape, ([lines[0].len() - 1, lines[1].len() - 1], window), node)
}

fn annulus(radii: &[f64], around: usize, angle: f64, shape: Shape) -> Mesh {
    let spokes = if angle == 360.0 { around } else { around + 1 };
    let point = |n: usize| {
        let (sin, cos) = (angle * (n / radii.len()) as f64 / around as f64).to_radians().sin_cos();
        // Nodes on an axis lie exactly on it, so that a box of no width finds them.
        [cos, sin, 0.0].map(|x| if x.abs() < 1e-14 { 0.0 } else { x * radii[n % radii.len()] })
    };
    let node = |[i, j, _]: [usize; 3]| i + radii.len() * (j % spokes);
    let points = (0..radii.len() * spokes).map(point).collect();
    let rings = radii.len() - 1;
    let mut mesh = grid("mesh.annulus", points, shape, ([rings, around], [0..rings, 0..around, 0..1]), node);
    for (name, ring) in [("inner", 0), ("outer", radii.len() - 1)] {
        let edges = (0..around).map(|j| (Shape::Line2, [j, j + 1].map(|j| node([ring, j, 0]) as u32)));
        mesh.groups.push(Group::named(name, 1, Members::Sides(edges.collect())));
    }
    mesh
}
