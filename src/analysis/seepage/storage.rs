//! The water that the ground takes in or gives up as its heads change.
//!
//! Below the free surface that is the elastic storage γw (c + n / Kw), for a skeleton that cannot spread. Where the
//! surface moves, the pores fill or empty.

use crate::analysis::clock::Tick;
use crate::analysis::pores;
use crate::backend::{CellPores, SeepNode};
use crate::deck::MaterialSpec;
use crate::model::{Model, Stage};

/// The porosity of a material that gives none.
pub const USUAL_POROSITY: f64 = 0.3;

/// The capacities of each corner.
pub struct Storage {
    /// The water that it stores elastically under a unit of pressure head.
    pub elastic: Vec<f64>,
    /// The pores below it, which fill as the water rises through its drop.
    pores: Vec<f64>,
    /// The part of those whose porosity is assumed.
    assumed: Vec<f64>,
}

/// Returns the share of a corner's pores that a pressure head fills.
fn saturation(pressure_head: f64, drop: f64) -> f64 {
    if drop > 0.0 { (1.0 + pressure_head / drop).clamp(0.0, 1.0) } else { 1.0 }
}

/// Gives each cell's volume, times `share`, to its corners in proportion to their heights above its lowest.
fn under_corners(model: &Model, stage: &Stage, share: impl Fn(&MaterialSpec) -> f64 + Sync) -> Vec<f64> {
    let (domain, mesh) = (&model.domain, &model.domain.mesh);
    let mut parts = vec![0.0; mesh.cells.connectivity().len()];
    domain.for_cells(
        &mut parts,
        |element| element.shape.nodes(),
        |cell, kinematics, parts| {
            let heights = || mesh.cells.corners(cell).iter().map(|&node| mesh.points[node as usize][domain.up]);
            let lowest = heights().fold(f64::INFINITY, f64::min);
            let volume = kinematics.volume() * share(stage.active.spec(&model.deck, cell));
            let each =
                if stage.flow.cells[cell] { volume / heights().map(|own| own - lowest).sum::<f64>() } else { 0.0 };
            parts.iter_mut().zip(heights()).for_each(|(part, height)| *part = each * (height - lowest));
        },
    );
    pores::summed(domain, &parts)
}

impl Storage {
    pub fn new(model: &Model, stage: &Stage, pores: &[CellPores]) -> Self {
        let water = model.deck.water.as_ref().map_or(0.0, |water| water.unit_weight);
        Self {
            elastic: pores::lumped(model, stage, &stage.flow.cells, |cell, material| {
                water * (pores[cell].compliance + material.storage)
            }),
            pores: under_corners(model, stage, |material| material.porosity.unwrap_or(USUAL_POROSITY)),
            assumed: under_corners(
                model,
                stage,
                |material| if material.porosity.is_some() { 0.0 } else { USUAL_POROSITY },
            ),
        }
    }

    /// Returns the water that has entered or left pores of an assumed porosity, since the pressure heads `before`.
    pub fn assumed_water(&self, nodes: &[SeepNode], before: &[f64]) -> f64 {
        let change = |((node, before), pores): ((&SeepNode, &f64), &f64)| {
            pores * (saturation(node.head - node.height, node.drop) - saturation(*before, node.drop)).abs()
        };
        nodes.iter().zip(before).zip(&self.assumed).map(change).sum()
    }
}

/// The storage in one step of time.
///
/// The pores take a difference of first order, since one of second order would go on draining those that are empty.
pub struct Storing<'a> {
    pub storage: &'a Storage,
    pub tick: Tick,
    /// The pressure heads at the start of the step, and at that of the last.
    pub heads: [&'a [f64]; 2],
}

impl Storing<'_> {
    /// Returns the rate at which a corner takes water in.
    pub fn rate(&self, row: usize, node: &SeepNode) -> f64 {
        let (now, [start, earlier]) = (node.head - node.height, self.heads.map(|heads| heads[row]));
        let change = now.max(0.0) - start.max(0.0) - self.tick.memory() * (start.max(0.0) - earlier.max(0.0));
        let filled = saturation(now, node.drop) - saturation(start, node.drop);
        self.storage.elastic[row] * change / self.tick.span() + self.storage.pores[row] * filled / self.tick.length
    }

    /// Returns the derivative of that by its head, on the side toward which the head `falls` or rises.
    pub fn slope(&self, row: usize, node: &SeepNode, falls: bool) -> f64 {
        if node.drop > 0.0 && (node.head < node.height || (node.head == node.height && falls)) {
            self.storage.pores[row] / (node.drop * self.tick.length)
        } else {
            self.storage.elastic[row] / self.tick.span()
        }
    }
}
