//! Points at which results are read.

use rayon::prelude::*;

use super::domain::Domain;
use super::makeup::Makeup;
use super::structures::Carriers;
use crate::deck::{Deck, Name};
use crate::element::geometry;
use crate::error::Result;
use crate::tensor::{Vec3, add_scaled, bounds, norm, sub};
use crate::text::show_place;

/// A point this far outside a cell, in its own coordinates, lies on its face.
const ON_FACE: f64 = 1e-6;
/// A point on a true curve may miss the mesh by this much.
const NEAR: f64 = 2e-3;

/// A cell, a place in its reference coordinates, and how far outside the cell that lies.
type Hit = (usize, Vec3, f64);

pub struct Probe {
    pub position: Vec3,
    /// This rank's own cells that have the point, and where in each.
    hits: Vec<(usize, Vec3)>,
}

type Named = (String, Probe);

pub struct Line {
    pub name: String,
    pub probes: Vec<Probe>,
}

/// Values at a probe as weighted sums.
pub struct Weights {
    /// The material that they are of, and in how many of this rank's cells.
    pub material: u32,
    pub cells: usize,
    /// The first of those, and its linear functions at the probe.
    pub cell: usize,
    pub corner_values: Vec<f64>,
    pub nodes: Vec<(usize, f64)>,
    pub points: Vec<(usize, f64)>,
}

/// Makes a probe at each of the `positions`, or returns `None` if all are outside the mesh. It is collective.
fn place(domain: &Domain, positions: &[Vec3]) -> Option<Vec<Probe>> {
    let (mesh, candidates) = (&domain.mesh, candidates(domain, bounds(positions.iter().copied())));
    let find = |&position: &Vec3| -> Vec<Hit> {
        let hit = |&(cell, _): &(usize, _)| {
            let shape = mesh.cells.shape(cell);
            let at = geometry::locate(shape, &mesh.positions(mesh.cells.nodes(cell)), position)?;
            Some((cell, at, shape.excess(at)))
        };
        candidates.iter().filter(|(_, reach)| overlap(reach, &[position; 2])).filter_map(hit).collect()
    };
    let found: Vec<_> = positions.par_iter().map(find).collect();
    let least = found.iter().map(|hits| hits.iter().fold(NEAR, |least, hit| least.min(hit.2.max(0.0))));
    let of_ranks = mesh.ranks().concat(least.collect());
    let probe = |(index, (&position, hits)): (usize, (&Vec3, Vec<Hit>))| {
        let least = of_ranks[index..].iter().step_by(positions.len()).fold(NEAR, |least, own| own.min(least));
        // On a survey grid, the rounding of coordinates is a fair share of a small cell.
        let limit = |cell| least + ON_FACE + (4.0 * f64::EPSILON * norm(position) / mesh.shortest_edge(cell)).min(NEAR);
        let hits = hits.into_iter().filter(|hit| hit.2 <= limit(hit.0)).map(|(cell, at, _)| (cell, at));
        Probe { position, hits: hits.collect() }
    };
    let probes: Vec<_> = positions.iter().zip(found).enumerate().map(probe).collect();
    mesh.ranks().any(probes.iter().any(|probe| !probe.hits.is_empty())).then_some(probes)
}

impl Probe {
    pub fn cells(&self) -> impl Iterator<Item = usize> {
        self.hits.iter().map(|hit| hit.0)
    }

    /// Returns the shares of the nodes at a probe that lies on a plate with no ground on either side.
    pub fn on_plate(&self, domain: &Domain, active: &Makeup, carriers: &Carriers) -> Option<Vec<(usize, f64)>> {
        let shares = |&(cell, at): &(usize, Vec3)| {
            let (cells, is_bare) = (&domain.mesh.cells, self.cells().all(|cell| !active[cell]));
            let shares = cells.nodes(cell).iter().zip(cells.shape(cell).values(at)).filter(|own| own.1.abs() > ON_FACE);
            shares.map(|(&node, share)| Some((carriers.twin(node).filter(|_| is_bare)? as usize, share))).collect()
        };
        self.hits.iter().find_map(shares)
    }

    /// Returns the weights that read results at the probe, or `None` where there is no ground.
    /// On a boundary between materials, the stress is that of the one listed first.
    pub fn weights(&self, domain: &Domain, active: &Makeup) -> Option<Weights> {
        let hits = self.hits.iter().filter(|(cell, _)| active[*cell]);
        let material = hits.clone().map(|&(cell, _)| active.materials[cell]).min()?;
        let hits: Vec<_> = hits.filter(|(cell, _)| active.materials[*cell] == material).collect();
        let &(first, at) = hits[0];
        let cells = &domain.mesh.cells;
        let nodes = cells.nodes(first).iter().map(|&node| node as usize).zip(cells.shape(first).values(at)).collect();
        let points = hits.iter().flat_map(|&&(cell, at)| {
            let block = domain.block_of(cell);
            block.points(cell).zip(block.element.recovery(at))
        });
        let points = points.map(|(point, weight)| (point, weight / hits.len() as f64)).collect();
        let corner_values = cells.shape(first).linear().values(at);
        Some(Weights { material, cells: hits.len(), cell: first, corner_values, nodes, points })
    }
}

fn overlap(a: &[Vec3; 2], b: &[Vec3; 2]) -> bool {
    (0..3).all(|i| a[0][i] <= b[1][i] && b[0][i] <= a[1][i])
}

/// This rank's own cells that may reach into `region`, each with a box around it.
fn candidates(domain: &Domain, region: [Vec3; 2]) -> Vec<(usize, [Vec3; 2])> {
    let mesh = &domain.mesh;
    let cells = (0..mesh.cells.len()).into_par_iter().filter(|&cell| mesh.owns_cell(cell));
    cells.map(|cell| (cell, mesh.reach(cell))).filter(|(_, reach)| overlap(reach, &region)).collect()
}

pub fn locate(deck: &Deck, domain: &Domain) -> Result<(Vec<Named>, Vec<Line>)> {
    let locate = |what: &str, name: &Name, positions: &[Vec3]| {
        place(domain, positions).ok_or_else(|| {
            let [low, high] = domain.mesh.bounds().map(|corner| show_place(&corner[..domain.dim()]));
            let error = name.place.error(format!("the {what} `{}` is outside the mesh", name.text));
            error.remedy(format!("move it into the mesh, which spans {low} to {high}"))
        })
    };
    let (mut probes, mut lines) = (Vec::new(), Vec::new());
    for (name, position) in &deck.probes {
        probes.push((name.text.clone(), locate("probe", name, &[*position])?.remove(0)));
    }
    for line in &deck.lines {
        let [from, to] = line.ends;
        let position = |k: usize| add_scaled(from, k as f64 / (line.points - 1) as f64, sub(to, from));
        let probes = locate("line", &line.name, &(0..line.points).map(position).collect::<Vec<_>>())?;
        lines.push(Line { name: line.name.text.clone(), probes });
    }
    Ok((probes, lines))
}
