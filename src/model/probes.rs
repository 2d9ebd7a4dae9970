//! Points at which results are read.

use rayon::prelude::*;

use super::domain::Domain;
use crate::deck::Deck;
use crate::element::geometry;
use crate::error::Result;
use crate::tensor::{Vec3, add_scaled, bounds, norm, sub};
use crate::text::show_place;

/// A point this far outside a cell, in its own coordinates, lies on its face.
const ON_FACE: f64 = 1e-6;
/// A point on a true curve may miss the mesh by this much.
const NEAR: f64 = 2e-3;

pub struct Probe {
    pub position: Vec3,
    /// The cells that have the point, and where in each.
    hits: Vec<(usize, Vec3)>,
}

type Named = (String, Probe);

pub struct Line {
    pub name: String,
    pub probes: Vec<Probe>,
}

/// Values at a probe as weighted sums.
pub struct Weights {
    pub nodes: Vec<(usize, f64)>,
    pub points: Vec<(usize, f64)>,
}

impl Probe {
    fn new(domain: &Domain, position: Vec3, candidates: &[(usize, [Vec3; 2])]) -> Self {
        let mesh = &domain.mesh;
        let hit = |&(cell, _): &(usize, _)| {
            let shape = mesh.cells.shape(cell);
            let at = geometry::locate(shape, &mesh.positions(mesh.cells.nodes(cell)), position)?;
            Some((cell, at, shape.excess(at)))
        };
        let found: Vec<_> =
            candidates.iter().filter(|(_, reach)| overlap(reach, &[position; 2])).filter_map(hit).collect();
        let least = found.iter().fold(NEAR, |least, hit| least.min(hit.2.max(0.0)));
        // On a survey grid, the rounding of coordinates is a fair share of a small cell.
        let limit = |cell| least + ON_FACE + (4.0 * f64::EPSILON * norm(position) / mesh.shortest_edge(cell)).min(NEAR);
        Self {
            position,
            hits: found.into_iter().filter(|hit| hit.2 <= limit(hit.0)).map(|(cell, at, _)| (cell, at)).collect(),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = usize> {
        self.hits.iter().map(|hit| hit.0)
    }

    /// `None` where there is no ground. On a boundary between materials, the stress is that of the one listed first.
    pub fn weights(&self, domain: &Domain, active: &[bool]) -> Option<Weights> {
        let hits = self.hits.iter().filter(|(cell, _)| active[*cell]);
        let material = hits.clone().map(|&(cell, _)| domain.cell_materials[cell]).min()?;
        let hits: Vec<_> = hits.filter(|(cell, _)| domain.cell_materials[*cell] == material).collect();
        let &(first, at) = hits[0];
        let cells = &domain.mesh.cells;
        let nodes = cells.nodes(first).iter().map(|&node| node as usize).zip(cells.shape(first).values(at)).collect();
        let points = hits.iter().flat_map(|&&(cell, at)| {
            let block = domain.block_of(cell);
            block.points(cell).zip(block.element.recovery(at))
        });
        Some(Weights { nodes, points: points.map(|(point, weight)| (point, weight / hits.len() as f64)).collect() })
    }
}

fn overlap(a: &[Vec3; 2], b: &[Vec3; 2]) -> bool {
    (0..3).all(|i| a[0][i] <= b[1][i] && b[0][i] <= a[1][i])
}

/// The cells that may reach into `region`, each with a box around it.
fn candidates(domain: &Domain, region: [Vec3; 2]) -> Vec<(usize, [Vec3; 2])> {
    let mesh = &domain.mesh;
    let reach = |cell: usize| {
        let [low, high] = bounds(mesh.cells.nodes(cell).iter().map(|&node| mesh.points[node as usize]));
        // A curved edge bulges past its nodes.
        let margin = 0.15 * norm(sub(high, low));
        (cell, [low.map(|x| x - margin), high.map(|x| x + margin)])
    };
    (0..mesh.cells.len()).into_par_iter().map(reach).filter(|(_, reach)| overlap(reach, &region)).collect()
}

pub fn locate(deck: &Deck, domain: &Domain) -> Result<(Vec<Named>, Vec<Line>)> {
    let span = || {
        let [low, high] = bounds(domain.mesh.points.iter().copied()).map(|corner| show_place(&corner[..domain.dim()]));
        format!("move it into the mesh, which spans {low} to {high}")
    };
    let (mut probes, mut lines) = (Vec::new(), Vec::new());
    for (name, position) in &deck.probes {
        let probe = Probe::new(domain, *position, &candidates(domain, [*position; 2]));
        if probe.hits.is_empty() {
            return Err(name.place.error(format!("the probe `{}` is outside the mesh", name.text)).remedy(span()));
        }
        probes.push((name.text.clone(), probe));
    }
    for line in &deck.lines {
        let ([from, to], candidates) = (line.ends, candidates(domain, bounds(line.ends)));
        let probe = |k: usize| {
            Probe::new(domain, add_scaled(from, k as f64 / (line.points - 1) as f64, sub(to, from)), &candidates)
        };
        let probes: Vec<Probe> = (0..line.points).into_par_iter().map(probe).collect();
        if probes.iter().all(|probe| probe.hits.is_empty()) {
            return Err(line
                .name
                .place
                .error(format!("the line `{}` is outside the mesh", line.name.text))
                .remedy(span()));
        }
        lines.push(Line { name: line.name.text.clone(), probes });
    }
    Ok((probes, lines))
}
