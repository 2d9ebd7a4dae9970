//! Spreads each inflow over its corners.
//!
//! Water that is brought goes evenly. Water that is drawn comes from each part of a well in proportion to its
//! permeability, and the wet parts make up for any that have run dry.

use super::storage::Storing;
use super::surface::Surface;
use crate::analysis::newton::{Convergence, Watch};
use crate::analysis::pores;
use crate::backend::Backend;
use crate::error::Result;
use crate::model::{Condition, Model, Stage};
use crate::ranks::Ranks;

/// A well is served once it misses its rate by less than this share.
const TOLERANCE: f64 = 1e-7;
const MAX_ROUNDS: usize = 40;
/// The wet part of a well draws at most this many times its share, and then the well has run dry.
const MOST_DRAW: f64 = 1e4;

struct Well {
    /// Its place among the stage's boundaries.
    boundary: usize,
    rate: f64,
    /// Its corners that this rank owns, each with its share of the rate.
    shares: Vec<(usize, f64)>,
}

pub struct Wells {
    wells: Vec<Well>,
    ranks: Ranks,
    /// The rate that each of the stage's boundaries achieves. It is zero unless that is an inflow.
    pub delivered: Vec<f64>,
}

impl Wells {
    pub fn new(model: &Model, stage: &Stage) -> Self {
        let (flow, ranks, owned) = (&stage.flow, model.ranks(), model.domain.corners().owned_rows());
        let is_drawn =
            flow.boundaries.iter().any(|own| matches!(own.condition, Condition::Inflow(rate, _) if rate < 0.0));
        let permeabilities = is_drawn.then(|| {
            [
                pores::lumped(model, stage, &flow.cells, |_, own| own.permeability.unwrap_or_default()[0]),
                pores::lumped(model, stage, &flow.cells, |_, _| 1.0),
            ]
        });
        let mut wells = Vec::new();
        for (index, boundary) in flow.boundaries.iter().enumerate() {
            let Condition::Inflow(rate, areas) = &boundary.condition else { continue };
            let ease = |row: usize| {
                permeabilities.as_ref().filter(|_| *rate < 0.0).map_or(1.0, |[sums, volumes]| sums[row] / volumes[row])
            };
            let rows = boundary.rows.iter().map(|&row| row as usize).zip(areas).filter(|(row, _)| *row < owned);
            let weights: Vec<(usize, f64)> = rows.map(|(row, area)| (row, area * ease(row))).collect();
            let total = ranks.total(weights.iter().map(|own| own.1).sum());
            wells.push(Well {
                boundary: index,
                rate: *rate,
                shares: weights.into_iter().map(|(row, own)| (row, own / total)).collect(),
            });
        }
        Self { wells, ranks, delivered: vec![0.0; flow.boundaries.len()] }
    }

    /// Solves for the heads, again and again until each well draws its rate or has run dry.
    pub fn solve<B: Backend>(
        &mut self,
        surface: &mut Surface<B>,
        storing: Option<&Storing>,
        watch: Watch,
    ) -> Result<Convergence> {
        let mut draws = vec![1.0f64; self.wells.len()];
        for _ in 0..MAX_ROUNDS {
            surface.sources.fill(0.0);
            for (well, draw) in self.wells.iter().zip(&draws) {
                well.shares.iter().for_each(|&(row, share)| surface.sources[row] += draw * well.rate * share);
            }
            match surface.solve(storing, watch)? {
                Convergence::Converged => {}
                other => return Ok(other),
            }
            let mut is_served = true;
            for (well, draw) in self.wells.iter().zip(&mut draws) {
                let (mut met, mut wet) = (0.0, 0.0);
                for &(row, share) in &well.shares {
                    let (node, source) = (&surface.nodes[row], surface.sources[row]);
                    let is_dry = source < 0.0
                        && node.free == 0.0
                        && node.head <= node.height - node.drop
                        && surface.residual[row] > 0.0;
                    met += *draw * share * if is_dry { 1.0 + surface.residual[row] / source } else { 1.0 };
                    wet += if is_dry { 0.0 } else { share };
                }
                let [met, wet] = self.ranks.sums([met, wet]);
                self.delivered[well.boundary] = met * well.rate;
                if wet > 0.0 && (1.0 - met).abs() > TOLERANCE && *draw < MOST_DRAW {
                    (*draw, is_served) = ((*draw + (1.0 - met) / wet).min(MOST_DRAW), false);
                }
            }
            if is_served {
                break;
            }
        }
        Ok(Convergence::Converged)
    }
}
