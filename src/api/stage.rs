//! The end of one stage, with its numbers and its arrays.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use crate::analysis::{Snapshot, StageReport};
use crate::model::Model;
use crate::output::cells::Cells;
use crate::output::fields::View;
use crate::output::named::{self, Association, NamedArray};
use crate::output::summary;

/// Numbers in rows of equal length.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Array<'a> {
    /// Returns every number, row after row.
    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    /// Returns the length of a row: 1 for a scalar, 3 for a vector, and 6 for a tensor as XX, YY, ZZ, XY, YZ, XZ.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Returns the row of each point or cell.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &'a [f64]> + use<'a> {
        self.values.chunks_exact(self.width)
    }
}

/// The ground that is there, and its arrays.
struct Grid {
    positions: Vec<f64>,
    cells: Cells,
    arrays: Vec<NamedArray>,
}

/// A stage that has ended. Its points, cells and arrays are those of its last step in `results.vtkhdf`.
pub struct Stage {
    model: Arc<Model>,
    index: usize,
    summary: serde_json::Value,
    /// The state of the last step. A stage that found no equilibrium at all has none.
    snapshot: Option<Arc<Snapshot>>,
    /// The grid is made when it is first asked for.
    grid: OnceLock<Grid>,
}

impl Stage {
    pub(super) fn new(model: Arc<Model>, index: usize, report: &StageReport, snapshot: Option<Arc<Snapshot>>) -> Self {
        let summary = summary::stage(&model, &model.stages[index], report);
        Self { model, index, summary, snapshot, grid: OnceLock::new() }
    }

    /// Returns its name in the deck.
    pub fn name(&self) -> &str {
        &self.model.stages[self.index].spec.name
    }

    /// Says whether it carried its load or found its factor. If not, it is the last, and its arrays are those of the
    /// last load that it did carry.
    pub fn is_complete(&self) -> bool {
        self.summary["status"] == "completed"
    }

    /// Returns a number by its path, as [`Results::value`](crate::Results::value) does.
    pub fn value(&self, path: &str) -> Option<f64> {
        summary::number(&self.summary, path)
    }

    /// Returns the stage's entry in `summary.json`.
    pub fn to_json(&self) -> String {
        format!("{:#}", self.summary)
    }

    /// Returns the name of each array. One that is on both the points and the cells comes twice.
    pub fn array_names(&self) -> impl Iterator<Item = &str> {
        self.grid().arrays.iter().map(|array| array.name)
    }

    /// Returns the position of each point. A node on a border between materials stands once for each.
    pub fn points(&self) -> Array<'_> {
        Array { values: &self.grid().positions, width: 3 }
    }

    /// Returns the points of each cell, in VTK's order.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Vec<usize>> {
        let Cells { connectivity, offsets, .. } = &self.grid().cells;
        offsets
            .windows(2)
            .map(|ends| connectivity[ends[0] as usize..ends[1] as usize].iter().map(|&point| point as usize).collect())
    }

    /// Returns an array on the points, such as `"displacement"` or `"stress"`, if the stage has it.
    pub fn point_array(&self, name: &str) -> Option<Array<'_>> {
        self.array(Association::Point, name)
    }

    /// Returns an array on the cells, such as `"equivalent_plastic_strain"`, if the stage has it.
    pub fn cell_array(&self, name: &str) -> Option<Array<'_>> {
        self.array(Association::Cell, name)
    }

    fn array(&self, association: Association, name: &str) -> Option<Array<'_>> {
        let found = self.grid().arrays.iter().find(|array| array.association == association && array.name == name)?;
        Some(Array { values: &found.values, width: found.width })
    }

    fn grid(&self) -> &Grid {
        self.grid.get_or_init(|| {
            let (domain, mut arrays) = (&self.model.domain, Vec::new());
            let view = View::new(domain, &self.model.stages[self.index].active);
            if let Some(snapshot) = &self.snapshot {
                let Ok(()) = named::for_each::<Infallible>(&self.model, &view, snapshot, |array| {
                    arrays.push(array);
                    Ok(())
                });
            }
            let positions = view.at_points(|node| domain.mesh.points[node]).into_flattened();
            Grid { positions, cells: Cells::new(domain, &view), arrays }
        })
    }
}
