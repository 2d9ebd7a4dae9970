//! The size of cell that is wanted at each point.

use std::collections::BTreeMap;

use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::curve::{Curve, Point};
use super::layout::{Fill, Layout};
use super::paths::{Owner, Path, bounds, diagonal};
use super::segments::MOST_TURN;
use super::{Drawing, Figure};

/// The size grows by this share of the distance from smaller cells.
const GRADING: f64 = 0.3;
/// The area of a cell over the square of its size.
const CELL_AREA: f64 = 0.4;

/// Returns the cell counts that the default sizes aim at: in the section, and at least along each region or line.
fn default_counts(drawing: &Drawing) -> [f64; 2] {
    match (drawing.is_adapted, drawing.extrusion.is_some()) {
        (false, false) => [1000.0, 12.0],
        (true, false) => [80.0, 4.0],
        (false, true) => [200.0, 4.0],
        (true, true) => [60.0, 2.0],
    }
}

pub struct Sizes {
    /// The size wherever nothing asks for another.
    pub general: f64,
    of_region: Vec<f64>,
    pub of_piece: Vec<f64>,
    /// The lines and points that have smaller cells than some region, with those sizes. The sizes in one tree are within
    /// a factor of two, so its nearest member counts most. The least of them stands beside it.
    sources: Vec<(f64, RTree<GeomWithData<Curve, f64>>)>,
}

impl Sizes {
    pub fn new(drawing: &Drawing, paths: &[Path], layout: &Layout) -> Self {
        let [cells, along] = default_counts(drawing);
        let general = drawing.size.unwrap_or_else(|| (layout.areas.values().sum::<f64>() / (CELL_AREA * cells)).sqrt());
        let mut spans = (vec![0.0; drawing.regions.len()], vec![0.0; drawing.marks.len()]);
        for path in paths {
            let span: &mut f64 = match path.owner {
                Owner::Region(region) => &mut spans.0[region],
                Owner::Mark(mark) => &mut spans.1[mark],
            };
            *span = span.max(diagonal(bounds(&path.curves)));
        }
        let fitted = |span: f64| if drawing.size.is_none() && span > 0.0 { span / along } else { f64::INFINITY };
        let regions = drawing.regions.iter().zip(spans.0);
        let of_region: Vec<f64> = regions.map(|(own, span)| own.size.unwrap_or(general.min(fitted(span)))).collect();
        let of_path = |path: usize| match paths[path].owner {
            Owner::Mark(mark) => drawing.marks[mark].size.unwrap_or(match drawing.marks[mark].figure {
                Figure::Point(_) => f64::INFINITY,
                _ => fitted(spans.1[mark]),
            }),
            Owner::Region(_) => f64::INFINITY,
        };
        let mut own = Self { general, of_region, of_piece: Vec::new(), sources: Vec::new() };
        let pieces = layout.pieces.iter().zip(&layout.fills).map(|(piece, fills)| {
            let asked =
                fills.iter().filter_map(|&fill| own.of_fill(fill)).chain(piece.paths.iter().map(|&path| of_path(path)));
            asked.fold(MOST_TURN * piece.curve.radius(), f64::min)
        });
        own.of_piece = pieces.collect();
        let lines = layout.pieces.iter().map(|piece| piece.curve).zip(own.of_piece.iter().copied());
        let points = layout.starts.iter().enumerate().filter_map(|(path, node)| {
            let point = layout.points[(*node)? as usize];
            Some((Curve::straight(point, point), of_path(path)))
        });
        let (largest, mut octaves) =
            (own.of_region.iter().copied().fold(0.0, f64::max), BTreeMap::<i32, Vec<_>>::new());
        for (curve, size) in lines.chain(points).filter(|source| source.1 < largest) {
            octaves.entry((size / largest).log2() as i32).or_default().push(GeomWithData::new(curve, size));
        }
        let tree = |list: Vec<GeomWithData<Curve, f64>>| {
            (list.iter().map(|own| own.data).fold(largest, f64::min), RTree::bulk_load(list))
        };
        own.sources = octaves.into_values().map(tree).collect();
        own
    }

    /// Returns the size that ground asks for.
    pub fn of_fill(&self, fill: Fill) -> Option<f64> {
        fill.regions().map(|[own, top]| self.of_region[own].min(self.of_region[top]))
    }

    /// Returns the size at a point whose own region or line asks for `size`.
    pub fn at(&self, point: Point, size: f64) -> f64 {
        self.sources.iter().fold(size, |size, (least, tree)| {
            let nearest = (*least < size).then(|| tree.nearest_neighbor_with_distance_2(point.into())).flatten();
            nearest.map_or(size, |(source, square)| size.min(source.data + GRADING * square.sqrt()))
        })
    }

    /// Estimates the number of cells that the sizes ask for.
    pub fn cells(&self, layout: &Layout) -> f64 {
        let inside = layout.areas.iter().filter_map(|(&fill, area)| Some(area / self.of_fill(fill)?.powi(2)));
        let beside =
            layout.pieces.iter().zip(&self.of_piece).map(|(piece, size)| piece.curve.length() / (size * GRADING));
        inside.chain(beside).sum::<f64>() / CELL_AREA
    }
}
