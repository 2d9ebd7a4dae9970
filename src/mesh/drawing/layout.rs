//! Finds what lies on each side of each piece, and keeps the pieces that the mesh must follow.

use spade::Triangulation as _;

use super::arrangement::{Arrangement, Piece};
use super::curve::Point;
use super::paths::{Owner, Path};
use super::segments::divide;
use super::triangulation::{Face, Triangulation, position};
use super::{Drawing, Role, faults};
use crate::error::Result;

/// What a part of the plane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fill {
    Air,
    Hole,
    /// Ground, with the region that gives its material and the region on top. They differ under an overlay.
    Ground([usize; 2]),
}

impl Fill {
    pub fn regions(self) -> Option<[usize; 2]> {
        if let Self::Ground(regions) = self { Some(regions) } else { None }
    }

    pub fn is_ground(self) -> bool {
        self.regions().is_some()
    }

    /// Returns what this fill becomes when a region is drawn over it, or `None` if that leaves it alone.
    fn under(self, drawing: &Drawing, index: usize) -> Option<Self> {
        let region = &drawing.regions[index];
        match (region.role, self.regions()) {
            (Role::Overlay, ground) => ground.map(|[own, _]| Self::Ground([own, index])),
            (_, None) if region.is_layer() => None,
            (Role::Hole, _) => Some(Self::Hole),
            (Role::Ground | Role::Doubtful, _) => Some(Self::Ground([index; 2])),
        }
    }
}

/// The drawing as it is to be meshed.
pub struct Layout {
    pub points: Vec<Point>,
    pub pieces: Vec<Piece>,
    /// What lies to the left and to the right of each piece.
    pub fills: Vec<[Fill; 2]>,
    /// The fill around each node that is on no piece.
    pub lone_fills: Vec<Option<Fill>>,
    /// The node at which each path starts, if it is kept.
    pub starts: Vec<Option<u32>>,
    /// The area of each fill of ground, with arcs as their chords.
    pub areas: std::collections::BTreeMap<Fill, f64>,
    /// The doubtful regions that lie partly on earlier ground, and partly in the air.
    pub overhanging: Vec<usize>,
}

/// What a region has changed.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub covers_ground: bool,
    pub adds_ground: bool,
}

/// Returns the fill of each face, and the effect of each region.
///
/// The flood spreads from outside, and enters or leaves an outline at each piece, so rounding cannot misplace a face.
fn flood(
    drawing: &Drawing,
    paths: &[Path],
    pieces: &[Piece],
    triangulation: &Triangulation,
) -> (Vec<Option<Fill>>, Vec<Effect>) {
    let (mut fills, mut effects) =
        (vec![None; triangulation.delaunay.num_all_faces()], vec![Effect::default(); drawing.regions.len()]);
    let mut entries: Vec<(Face, Vec<usize>)> = vec![(triangulation.outside(), Vec::new())];
    while let Some((entry, within)) = entries.pop() {
        let mut fill = Fill::Air;
        for region in within.iter().filter_map(|&path| paths[path].region()) {
            let next = fill.under(drawing, region);
            effects[region].covers_ground |= next.is_some() && fill.is_ground();
            effects[region].adds_ground |= next.is_some_and(Fill::is_ground) && !fill.is_ground();
            fill = next.unwrap_or(fill);
        }
        let mut faces = vec![entry];
        while let Some(face) = faces.pop() {
            if fills[face.index()].replace(fill).is_some() {
                continue;
            }
            for edge in face.adjacent_edges() {
                let Some(next) = edge.rev().face().as_inner().filter(|next| fills[next.index()].is_none()) else {
                    continue;
                };
                let Some((piece, _)) = triangulation.piece(edge) else {
                    faces.push(next);
                    continue;
                };
                let mut beyond = within.clone();
                for &path in pieces[piece].paths.iter().filter(|&&path| paths[path].region().is_some()) {
                    match beyond.binary_search(&path) {
                        Ok(place) => _ = beyond.remove(place),
                        Err(place) => beyond.insert(place, path),
                    }
                }
                entries.push((next, beyond));
            }
        }
    }
    (fills, effects)
}

impl Layout {
    pub fn new(drawing: &Drawing, paths: &[Path], arrangement: &Arrangement) -> Result<Self> {
        let Arrangement { points, pieces, starts } = arrangement;
        faults::check_outlines(drawing, paths, arrangement)?;
        let triangulation = Triangulation::new(points, &divide(points, pieces, |_, _| f64::INFINITY))?;
        let (of_face, effects) = flood(drawing, paths, pieces, &triangulation);
        let fill = |face: Face| of_face[face.index()].expect("the flood reaches every face");
        let (mut sides, mut areas) = (vec![[Fill::Air; 2]; pieces.len()], std::collections::BTreeMap::new());
        for face in triangulation.delaunay.inner_faces() {
            let beside = face.adjacent_edges().into_iter().filter_map(|edge| triangulation.piece(edge));
            beside.for_each(|(piece, side)| sides[piece][side] = fill(face));
            if let (Fill::Ground(_), [a, b, c]) = (fill(face), face.vertices().map(position)) {
                *areas.entry(fill(face)).or_default() += 0.5 * (b - a).perp(&(c - a));
            }
        }
        faults::check_regions(drawing, paths, areas.keys(), &effects)?;
        faults::check_gaps(drawing, &triangulation, &fill, pieces, &sides)?;
        let ground_at = |node: u32| triangulation.faces_at(node).map(fill).find(|fill| fill.is_ground());
        faults::check_marks(drawing, paths, arrangement, &sides, |node| ground_at(node).is_some())?;

        let overhanging = (0..effects.len())
            .filter(|&k| {
                drawing.regions[k].role == Role::Doubtful && effects[k].covers_ground && effects[k].adds_ground
            })
            .collect();
        let mut own = Self {
            points: vec![],
            pieces: vec![],
            fills: vec![],
            lone_fills: vec![],
            starts: vec![],
            areas,
            overhanging,
        };
        let mut numbers = vec![None; points.len()];
        let mut keep = |node: u32, lone: Option<Fill>| {
            *numbers[node as usize].get_or_insert_with(|| {
                own.points.push(points[node as usize]);
                own.lone_fills.push(lone);
                own.points.len() as u32 - 1
            })
        };
        let is_mark = |&path: &usize| matches!(paths[path].owner, Owner::Mark(_));
        for (piece, &[left, right]) in
            pieces.iter().zip(&sides).filter(|(_, sides)| sides.iter().any(|own| own.is_ground()))
        {
            if left != right || piece.paths.iter().any(is_mark) {
                own.pieces.push(Piece { ends: piece.ends.map(|node| keep(node, None)), ..piece.clone() });
                own.fills.push([left, right]);
            }
        }
        for (path, &node) in starts.iter().enumerate() {
            own.starts.push(ground_at(node).filter(|_| is_mark(&path)).map(|fill| keep(node, Some(fill))));
        }
        Ok(own)
    }
}
