//! Water in an interface: the pressure that parts its sides, and the flow across it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::in_cell;
use crate::element::geometry::Table;
use crate::mesh::topology::Face;
use crate::mesh::{Form, Link};
use crate::model::domain::Domain;
use crate::model::loads::LoadTarget;
use crate::model::makeup::Makeup;
use crate::model::water::{PorePressure, Site, step_aside};
use crate::sparse::Pattern;
use crate::tensor::{Vec3, add_scaled, scaled};

/// Water crosses an open interface this many times as easily as the tighter cell beside it.
const OPEN: f64 = 100.0;

/// The entries of a matrix that something is added to, and what.
pub type Additions = (Vec<u32>, Vec<f64>);

/// Visits each point of each contact, once for each of its cells that `is_wet`. It is given the site in that cell, and the
/// force that a unit of pressure there puts on each of the link's nodes. With two such cells, each has half.
fn visit(domain: &Domain, active: &Makeup, is_wet: impl Fn(usize) -> bool, mut take: impl FnMut(Site, &[(u32, Vec3)])) {
    for (_, link) in domain.links(active) {
        let Form::Contact { shape, .. } = link.form else { continue };
        let sides: Vec<_> = (link.cells().enumerate().filter(|own| is_wet(own.1)))
            .map(|(side, cell)| (side, cell, step_aside(domain, link.faces[side])))
            .collect();
        for touch in if sides.is_empty() { Vec::new() } else { domain.touches(link) } {
            let values = shape.values(touch.at);
            let shares = values.iter().map(|value| -value).chain(values.iter().copied());
            let force =
                |(&node, share): (&u32, f64)| (node, scaled(touch.axes[0], share * touch.area / sides.len() as f64));
            let forces: Vec<_> = link.nodes.iter().zip(shares).map(force).collect();
            for &(side, cell, aside) in &sides {
                let corner_values =
                    &domain.mesh.cells.shape(cell).linear().values(in_cell(&domain.mesh, link, shape, side, touch.at));
                let position = add_scaled(touch.position, 1.0, aside);
                take(Site { cell, position, corner_values }, &forces);
            }
        }
    }
}

/// Adds the forces of the steady pore pressure in the interfaces.
pub fn press(load: &mut [Vec3], ground: &LoadTarget, water: &PorePressure) {
    let LoadTarget { deck, domain, active, heads, .. } = *ground;
    visit(
        domain,
        active,
        |cell| !water.is_dry() && active.spec(deck, cell).is_porous(),
        |site, forces| {
            let pressure = water.at(domain, heads, site);
            forces
                .iter()
                .for_each(|&(node, force)| load[node as usize] = add_scaled(load[node as usize], pressure, force));
        },
    );
}

/// Sums values by their entry of a pattern. Those in the empty rows of ghosts are dropped.
fn additions(pattern: &Pattern, values: impl Iterator<Item = (u32, u32, f64)>) -> Additions {
    let mut sums = BTreeMap::<u32, f64>::new();
    for (entry, value) in values.filter_map(|(row, column, value)| Some((pattern.find(row as usize, column)?, value))) {
        *sums.entry(entry as u32).or_default() += value;
    }
    sums.into_iter().unzip()
}

/// Returns what the interfaces beside the undrained `cells` add to Q and to Qᵀ, which have these `patterns`.
/// So excess pore pressure parts them too, and a gap must draw its water from the ground.
pub fn coupling(domain: &Domain, active: &Makeup, cells: &[bool], patterns: &[Arc<Pattern>; 2]) -> [Additions; 2] {
    let (dim, rows, mut values) = (domain.dim(), &domain.corners().row_of_node, Vec::new());
    visit(
        domain,
        active,
        |cell| cells[cell],
        |site, forces| {
            for (&corner, share) in
                domain.mesh.cells.corners(site.cell).iter().zip(site.corner_values).filter(|own| own.1.abs() > 1e-12)
            {
                for &(node, force) in forces {
                    values.extend(
                        (0..dim).map(|i| (node * dim as u32 + i as u32, rows[corner as usize], share * force[i])),
                    );
                }
            }
        },
    );
    [
        additions(&patterns[0], values.iter().copied()),
        additions(&patterns[1], values.iter().map(|own| (own.1, own.0, own.2))),
    ]
}

/// Yields each seam that water crosses, with the rows of each pair of corners.
fn open<'a>(domain: &'a Domain, active: &'a Makeup) -> impl Iterator<Item = (&'a Link, [u32; 2])> {
    let seams = domain.links(active).filter(|own| matches!(own.1.form, Form::Seam { .. }));
    seams.flat_map(move |(_, link)| {
        let (near, far) = link.nodes.split_at(link.nodes.len() / 2);
        near.iter().zip(far).map(move |(&a, &b)| (link, [a, b].map(|node| domain.corners().row_of_node[node as usize])))
    })
}

/// Returns what the open seams add to the conductance, given the greatest `conductivity` of each cell.
pub fn conduits(domain: &Domain, active: &Makeup, conductivity: impl Fn(usize) -> f64) -> Additions {
    let entries = |(link, [a, b]): (&Link, [u32; 2])| {
        let (shape, nodes) = link.faces[0].side(&domain.mesh);
        let positions = domain.mesh.positions(&nodes);
        let width = |at: Vec3| if domain.is_axisymmetric() { std::f64::consts::TAU * at[0] } else { 1.0 };
        let area: f64 = Table::exact(shape).samples(&positions).map(|own| own.measure * width(own.position)).sum();
        let ease =
            link.cells().map(|cell| conductivity(cell) / domain.mesh.shortest_edge(cell)).fold(f64::INFINITY, f64::min);
        let value = OPEN * ease * area / shape.corners() as f64;
        [(a, a, value), (a, b, -value), (b, a, -value), (b, b, value)]
    };
    additions(&domain.corners().pattern, open(domain, active).filter(|(_, [a, b])| a != b).flat_map(entries))
}

/// Marks each corner that an open seam joins to a marked one. It is collective.
pub fn spread(domain: &Domain, active: &Makeup, marks: Vec<bool>) -> Vec<bool> {
    let mut marks: Vec<u8> = marks.into_iter().map(u8::from).collect();
    // Four corners meet where two interfaces cross, and opposite ones are two seams apart.
    for (_, [a, b]) in open(domain, active).chain(open(domain, active)) {
        let either = marks[a as usize] | marks[b as usize];
        (marks[a as usize], marks[b as usize]) = (either, either);
    }
    domain.corners().exchange(&mut marks);
    marks.into_iter().map(|mark| mark > 0).collect()
}

/// Returns the faces that water cannot cross.
pub fn closed(domain: &Domain, active: &Makeup) -> BTreeSet<Face> {
    let seams = domain
        .mesh
        .links
        .list
        .iter()
        .zip(&active.links)
        .filter(|(link, is_open)| matches!(link.form, Form::Seam { .. }) && !**is_open);
    seams.flat_map(|(link, _)| link.faces.iter().copied()).collect()
}
