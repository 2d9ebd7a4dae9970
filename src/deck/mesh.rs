//! `[mesh]`: a file or a generator, and what is done to it.

use std::ops::Bound::{Excluded, Included};
use std::path::{Path, PathBuf};

use super::field::Field;
use crate::element::{Integration, Shape};
use crate::error::{Place, Result};
use crate::mesh::generate::{Generator, Segment};

const MAX_REFINE: usize = 10;
const MAX_CELLS: usize = 10_000_000;

#[derive(Clone, Debug)]
pub enum MeshSource {
    File(PathBuf),
    /// A file that is part of the program, and its name.
    BuiltIn(&'static str, &'static [u8]),
    Generator(Generator),
}

#[derive(Clone, Debug)]
pub struct MeshSpec {
    pub source: MeshSource,
    pub place: Place,
    /// Whether linear cells become quadratic.
    pub raise: bool,
    pub refine: u32,
    pub integration: Integration,
}

impl MeshSpec {
    pub fn read(field: &Field, dim: usize, folder: &Path) -> Result<Self> {
        let table = field.table(&["file", "box", "annulus", "order", "refine", "integration"])?;
        let (source, from) = match (table.get("file"), table.get("box"), table.get("annulus")) {
            (Some(file), None, None) => (MeshSource::File(folder.join(file.text()?.replace('\\', "/"))), file),
            (None, Some(block), None) => (MeshSource::Generator(read_box(block, dim)?), block),
            (None, None, Some(ring)) => (MeshSource::Generator(read_annulus(ring)?), ring),
            _ => return Err(field.error("needs exactly one of `file`, `box` and `annulus`")),
        };
        let rules = [("auto", Integration::Auto), ("full", Integration::Full)];
        Ok(Self {
            source,
            place: from.place().clone(),
            raise: table.read("order", |order| order.count(1..=2))? != Some(1),
            refine: table.read("refine", |refine| refine.count(0..=MAX_REFINE))?.unwrap_or(0) as u32,
            integration: table.read("integration", |rule| rule.choice(&rules))?.unwrap_or(Integration::Auto),
        })
    }
}

fn read_shape(field: Option<&Field>, dim: usize) -> Result<Shape> {
    let shapes: &[_] = match dim {
        2 => &[("quad", Shape::Quad4), ("tri", Shape::Tri3)],
        _ => &[("hex", Shape::Hex8), ("tet", Shape::Tet4), ("wedge", Shape::Wedge6)],
    };
    field.map_or(Ok(shapes[0].1), |field| field.choice(shapes))
}

/// Refuses a growth that would make the first and last cell differ beyond any use.
fn read_growth(field: &Field, cells: usize) -> Result<f64> {
    let growth = field.positive()?;
    if (growth.ln() * (cells - 1) as f64).abs() > 1e9f64.ln() {
        return Err(field
            .error("makes the largest cell over 1e9 times the smallest")
            .remedy("growth is the ratio of one cell to the one before: bring it nearer to 1"));
    }
    Ok(growth)
}

fn read_box(field: &Field, dim: usize) -> Result<Generator> {
    let table = field.table(&["from", "to", "cells", "growth", "breaks", "shape"])?;
    let (from, to) = (table.need("from")?.vector(dim)?, table.need("to")?.vector(dim)?);
    let per_axis = |field: &_| {
        if Field::is_list(field) {
            field.list_of(dim, "entries, one for each axis")
        } else {
            Ok(vec![field.clone(); dim])
        }
    };
    let cells = per_axis(table.need("cells")?)?;
    let growth = table.read("growth", per_axis)?;
    let breaks = table.read("breaks", |breaks| breaks.list_of(dim, "lists, one for each axis"))?;
    let read_axis = |axis: usize| -> Result<Vec<Segment>> {
        let inner = breaks.as_ref().map(|breaks| breaks[axis].items()).unwrap_or_default();
        let mut ends = vec![from[axis]];
        inner.iter().try_for_each(|at| at.number().map(|at| ends.push(at)))?;
        ends.push(to[axis]);
        if !ends.is_sorted_by(|a, b| a < b) {
            return Err(field.error("must rise from `from` through any `breaks` to `to`, along every axis"));
        }
        let count = ends.len() - 1;
        let per_segment = |field: &_| {
            if Field::is_list(field) {
                field.list_of(count, "entries, one for each stretch between breaks")
            } else {
                Ok(vec![field.clone(); count])
            }
        };
        let (cells, growth) =
            (per_segment(&cells[axis])?, growth.as_ref().map(|growth| per_segment(&growth[axis])).transpose()?);
        let segment = |k: usize| {
            let cells = cells[k].count(1..=MAX_CELLS)?;
            let growth = growth.as_ref().map_or(Ok(1.0), |growth| read_growth(&growth[k], cells))?;
            Ok(Segment { from: ends[k], to: ends[k + 1], cells, growth })
        };
        (0..count).map(segment).collect()
    };
    Ok(Generator::Box {
        axes: (0..dim).map(read_axis).collect::<Result<_>>()?,
        shape: read_shape(table.get("shape"), dim)?,
    })
}

fn read_annulus(field: &Field) -> Result<Generator> {
    let table = field.table(&["inner", "outer", "around", "across", "growth", "angle", "shape"])?;
    let from = table.need("inner")?.positive()?;
    let to = table.need("outer")?.within((Excluded(from), std::ops::Bound::Unbounded))?;
    let angle = table.read("angle", |angle| angle.within((Excluded(0.0), Included(360.0))))?.unwrap_or(360.0);
    let around = table.need("around")?.count((angle / 120.0).ceil() as usize..=MAX_CELLS)?;
    let cells = table.need("across")?.count(1..=MAX_CELLS)?;
    // By default every ring has cells of the same shape.
    let growth =
        table.read("growth", |growth| read_growth(growth, cells))?.unwrap_or((to / from).powf(1.0 / cells as f64));
    Ok(Generator::Annulus {
        radial: Segment { from, to, cells, growth },
        around,
        angle,
        shape: read_shape(table.get("shape"), 2)?,
    })
}
