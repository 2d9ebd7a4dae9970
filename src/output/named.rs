//! The arrays of a step under their names, as the results and the Rust interface both give them.

use rayon::prelude::*;

use super::fields::{CellValues, View};
use crate::analysis::Snapshot;
use crate::model::Model;

/// What an array has a row for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    Point,
    Cell,
}

pub struct NamedArray {
    pub association: Association,
    pub name: &'static str,
    /// The number of values in each row.
    pub width: usize,
    pub values: Vec<f64>,
    /// Whether the values are small whole numbers that stand for categories.
    pub is_code: bool,
}

fn named<const N: usize>(association: Association, name: &'static str, rows: Vec<[f64; N]>) -> NamedArray {
    NamedArray { association, name, width: N, values: rows.into_flattened(), is_code: false }
}

fn column<const N: usize>(cells: &[CellValues], name: &'static str, pick: fn(&CellValues) -> [f64; N]) -> NamedArray {
    named(Association::Cell, name, cells.par_iter().with_min_len(8192).map(pick).collect())
}

/// Hands each array of a step to `visit`. They are made one at a time, so that only one takes memory.
pub fn for_each<E>(
    model: &Model,
    view: &View,
    snapshot: &Snapshot,
    mut visit: impl FnMut(NamedArray) -> Result<(), E>,
) -> Result<(), E> {
    let (domain, stage, state) = (&model.domain, &model.stages[snapshot.step().stage], &snapshot.state);
    visit(named(Association::Point, "displacement", view.vectors(&state.displacement, domain.dim())))?;
    visit(named(Association::Point, "stress", view.point_stress(domain, stage, &state.history.stress)))?;
    let deck = &model.deck;
    if deck.water.is_some() || deck.has_moving_water() || deck.materials.iter().any(|own| own.ru.is_some()) {
        let water = view.point_water(domain, stage, snapshot);
        let array = |name, pick: &dyn Fn(&[f64; 3]) -> f64| {
            named(Association::Point, name, water.iter().map(|own| [pick(own)]).collect())
        };
        visit(array("pore_pressure", &|own| own[0]))?;
        if deck.has_undrained_ground() {
            visit(array("excess_pore_pressure", &|own| own[1]))?;
        }
        if deck.water.is_some() && deck.has_moving_water() {
            let weight = stage.water.unit_weight;
            visit(array("head", &|own| own[2] + if weight > 0.0 { own[0] / weight } else { 0.0 }))?;
        }
    }
    visit(named(Association::Point, "displacement_increment", view.vectors(&snapshot.increment, domain.dim())))?;
    let cells = view.cell_values(domain, snapshot);
    visit(column(&cells, "stress", |cell| cell.stress))?;
    visit(column(&cells, "plastic_strain", |cell| cell.plastic_strain))?;
    visit(column(&cells, "equivalent_plastic_strain", |cell| [cell.equivalent_plastic_strain]))?;
    visit(column(&cells, "plastic_strain_increment", |cell| [cell.plastic_strain_increment]))?;
    visit(NamedArray { is_code: true, ..column(&cells, "plastic_state", |cell| [cell.plastic_state.into()]) })?;
    let mut variables = domain.variables().into_iter().filter(|own| own.1 == 1);
    variables.try_for_each(|(name, _)| {
        visit(named(Association::Cell, name, view.variable(domain, &state.history.internal, name)))
    })
}
