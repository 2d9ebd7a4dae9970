//! Sweeps a section along its normal, in slices.

use std::ops::Range;

use super::section::{Section, UNDERSIDE};
use crate::element::Shape;
use crate::error::Result;
use crate::mesh::{Cells, Group, Members, Mesh, check_room};

#[derive(Clone, Debug)]
pub struct Extrusion {
    /// Where the slices start and end, from 0 up.
    pub slices: Vec<f64>,
    /// Other places that cells must end at.
    pub stops: Vec<f64>,
    /// The length of cells along the sweep. By default it is their size in the section.
    pub size: Option<f64>,
    /// The vertical axis, y or z. The sweep goes along the other.
    pub up: usize,
}

impl Extrusion {
    pub fn axis(&self) -> usize {
        3 - self.up
    }

    /// Returns the places of the planes of nodes along the sweep. `cells` is the number of cells in the section.
    fn planes(&self, size: f64, cells: usize) -> Result<Vec<f64>> {
        let length = self.slices[self.slices.len() - 1];
        check_room(
            (length / size + (self.slices.len() + self.stops.len()) as f64) * (cells * Shape::Wedge15.nodes()) as f64,
        )
        .map_err(|error| error.remedy("raise the `size` of the cells, in [mesh] or in `mesh.extrude`"))?;
        let mut ends = self.slices.clone();
        for &stop in self.stops.iter().filter(|&&stop| 0.0 < stop && stop < length) {
            if ends.iter().all(|end| (end - stop).abs() > 1e-9 * length) {
                ends.push(stop);
            }
        }
        ends.sort_by(f64::total_cmp);
        let between = ends.windows(2).flat_map(|ends| {
            let count = ((ends[1] - ends[0]) / size - 1e-6).ceil().max(1.0);
            (0..count as usize).map(move |k| ends[0] + (ends[1] - ends[0]) * k as f64 / count)
        });
        Ok(between.chain([length]).collect())
    }

    /// Makes the wedges. With several slices, each group `G` of the section also gives `G-1`, `G-2` and so on.
    pub fn sweep(&self, section: &Section, size: f64) -> Result<Mesh> {
        let flat = &section.mesh;
        let planes = self.planes(self.size.unwrap_or(size), flat.cells.len())?;
        let (nodes, cells) = (flat.points.len() as u32, flat.cells.len() as u32);
        let place =
            |along: f64, [x, height, _]: [f64; 3]| if self.up == 2 { [x, along, height] } else { [x, height, along] };
        let points =
            planes.iter().flat_map(|&along| flat.points.iter().map(move |&point| place(along, point))).collect();
        let swept = |list: &Cells, layers: Range<u32>| -> Cells {
            let prism = |layer: u32, (shape, corners): (Shape, &[u32])| {
                let [near, mut far] =
                    [layer, layer + 1].map(|plane| corners.iter().map(|node| node + plane * nodes).collect::<Vec<_>>());
                if shape == Shape::Line2 {
                    far.reverse();
                }
                ([Shape::Line2, Shape::Quad4, Shape::Wedge6][shape.dim()], [near, far].concat())
            };
            layers.flat_map(|layer| list.iter().map(move |cell| prism(layer, cell))).collect()
        };
        let group = |own: &Group, name: &str, layers: Range<u32>| {
            let members = match &own.members {
                Members::Cells(own) => {
                    Members::Cells(layers.flat_map(|layer| own.iter().map(move |cell| cell + layer * cells)).collect())
                }
                Members::Sides(sides) => Members::Sides(swept(sides, layers)),
            };
            Group::named(name, own.dim + 1, members)
        };
        let all = 0..planes.len() as u32 - 1;
        let mut groups: Vec<Group> = flat.groups.iter().map(|own| group(own, &own.label(), all.clone())).collect();
        for (ends, number) in self.slices.windows(2).zip(1..).filter(|_| self.slices.len() > 2) {
            let [first, end] = [ends[0], ends[1]].map(|end| planes.partition_point(|&plane| plane < end) as u32);
            for own in flat.groups.iter().filter(|own| own.label() != UNDERSIDE) {
                let name = format!("{}-{number}", own.label());
                if flat.groups.iter().any(|other| other.label().to_lowercase() == name.to_lowercase()) {
                    return Err(flat
                        .error(format!("`{name}` is both a name of the section and a slice of `{}`", own.label()))
                        .remedy("rename one of the two"));
                }
                groups.push(group(own, &name, first..end));
            }
        }
        let wedges = swept(&flat.cells, all);
        let tags = (1..=wedges.len() as u64).collect();
        let mut mesh = Mesh { groups, ..Mesh::new(&flat.name, points, wedges, tags) };
        mesh.elevate_order(|a, b| section.midpoint([a, b], [0, self.up]))?;
        Ok(mesh)
    }
}
