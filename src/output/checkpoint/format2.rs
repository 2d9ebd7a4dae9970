//! The arrays of format 2. Each has a name, and a row for each node or integration point of the stored mesh.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::mesh::{RowMap, own_links, own_parts};
use super::source::{Refusal, Source};
use crate::analysis::{Heads, Origin, Progress, Snapshot, State};
use crate::material::{Material, Pores};
use crate::model::{Domain, History, Model, Stage};
use crate::output::funnel::Funnel;
use crate::output::hdf::Sink;
use crate::tensor::components;

/// Returns the name and the columns of each part of a point's plastic record.
fn plastic_parts(dim: usize) -> [(&'static str, Range<usize>); 4] {
    let width = components(dim);
    [
        ("plastic_strain", 0..width),
        ("equivalent_plastic_strain", width..width + 1),
        ("plastic_strain_increment", width + 1..width + 2),
        ("plastic_state", width + 2..width + 3),
    ]
}

/// The name of the pressure that each point of undrained ground has of its own.
const POINT_PRESSURE: &str = "point_pressure";
/// The name of the states of the structures' elements.
const LINKS: &str = "structures";
/// The arrays of [`Heads`].
const HEADS: [&str; 2] = ["state/pressure_head", "state/pressure_head_before"];

/// Returns the name and length of all that the history's `internal` holds.
fn variables(domain: &Domain) -> impl Iterator<Item = (&'static str, usize)> {
    domain.variables().into_iter().chain(domain.dofs.excess().map(|_| (POINT_PRESSURE, 1)))
}

/// Returns the points whose law has the variable `name`, each with its places in the history's `internal`.
fn places<'a>(domain: &'a Domain, stage: &'a Stage, name: &'a str) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
    let width = domain.internal_width();
    let of_material = |own: &Material| {
        own.law
            .columns_of(name)
            .or((name == POINT_PRESSURE && own.setting.pores != Pores::Drained).then(|| width - 1..width))
    };
    let columns: Vec<_> = domain.materials.iter().map(of_material).collect();
    (0..domain.mesh.cells.len()).flat_map(move |cell| {
        let (columns, points) = (columns[stage.active.material(cell)].clone(), domain.block_of(cell).points(cell));
        points.filter_map(move |point| {
            columns.clone().map(|own| (point, point * width + own.start..point * width + own.end))
        })
    })
}

/// Writes a vector of all unknowns as one array for each field.
pub fn write_fields(funnel: &mut Funnel<Sink>, domain: &Domain, group: &str, vector: &[f64]) -> hdf5::Result<()> {
    let field = domain.dofs.displacement();
    funnel.write(
        &format!("{group}/{}", field.name),
        field.components,
        &vector[field.up_to(domain.mesh.owned_nodes())],
    )?;
    domain.dofs.excess().map_or(Ok(()), |own| {
        write_corners(funnel, domain, &format!("{group}/{}", own.name), &vector[own.dofs.clone()])
    })
}

/// Writes a value for each corner, with zero at the other nodes.
fn write_corners(funnel: &mut Funnel<Sink>, domain: &Domain, name: &str, values: &[f64]) -> hdf5::Result<()> {
    let rows = &domain.corners().row_of_node[..domain.mesh.owned_nodes()];
    funnel.write(name, 1, &rows.iter().map(|&row| values.get(row as usize).copied().unwrap_or(0.0)).collect::<Vec<_>>())
}

fn write_state(
    funnel: &mut Funnel<Sink>,
    domain: &Domain,
    stage: &Stage,
    group: &str,
    state: &State,
) -> hdf5::Result<()> {
    let (history, widths) = (&state.history, History::widths(domain));
    write_fields(funnel, domain, group, &state.displacement)?;
    if history.stress.is_empty() {
        return Ok(());
    }
    let mut write = |name: &str, width: usize, values: &[f64]| {
        let of_cell = |cell: usize| {
            let points = domain.block_of(cell).points(cell);
            points.start * width..points.end * width
        };
        funnel.write_parts(&format!("{group}/{name}"), width, &own_parts(domain, values, of_cell))
    };
    write("stress", widths.stress, &history.stress)?;
    for (name, columns) in plastic_parts(domain.dim()) {
        let mut values = vec![0.0; domain.points * columns.len()];
        let rows = values.par_chunks_mut(columns.len()).zip(history.plastic.par_chunks(widths.plastic));
        rows.with_min_len(1 << 14).for_each(|(row, record)| row.copy_from_slice(&record[columns.clone()]));
        write(name, columns.len(), &values)?;
    }
    for (name, length) in variables(domain) {
        let mut values = vec![0.0; domain.points * length];
        for (point, places) in places(domain, stage, name) {
            values[point * length..][..length].copy_from_slice(&history.internal[places]);
        }
        write(name, length, &values)?;
    }
    if domain.mesh.links.are_absent() {
        return Ok(());
    }
    let states = own_links(domain).flat_map(|link| &history.links[domain.structures.state(link)]);
    funnel.write(&format!("{group}/{LINKS}"), 1, &states.copied().collect::<Vec<_>>())
}

pub fn write(funnel: &mut Funnel<Sink>, model: &Model, snapshot: &Snapshot) -> hdf5::Result<()> {
    let (domain, stage) = (&model.domain, &model.stages[snapshot.step().stage]);
    write_state(funnel, domain, stage, "state", &snapshot.state)?;
    let Heads { now, before } = &snapshot.state.heads;
    if domain.mesh.ranks().any(!now.is_empty()) {
        write_corners(funnel, domain, HEADS[0], now)?;
        write_corners(funnel, domain, HEADS[1], before)?;
    }
    write_fields(funnel, domain, "increment", &snapshot.increment)?;
    write_fields(funnel, domain, "origin/force", &snapshot.origin.force)?;
    write_state(funnel, domain, stage, "origin/state", &snapshot.origin.state)
}

/// Reads arrays into the numbering of a model.
pub struct Reader<'a> {
    pub source: &'a Source,
    pub domain: &'a Domain,
    pub rows: RowMap,
}

impl Reader<'_> {
    pub fn fields(&self, group: &str) -> Result<Vec<f64>, Refusal> {
        let (dofs, nodes) = (&self.domain.dofs, self.domain.mesh.whole_nodes());
        let field = dofs.displacement();
        let mut values =
            self.source.pick(&format!("{group}/{}", field.name), [nodes, field.components], &self.rows.nodes)?;
        if let Some(field) = dofs.excess() {
            values.extend(self.corners(&format!("{group}/{}", field.name))?);
        }
        Ok(values)
    }

    fn corners(&self, name: &str) -> Result<Vec<f64>, Refusal> {
        let values = self.source.pick::<f64>(name, [self.domain.mesh.whole_nodes(), 1], &self.rows.nodes)?;
        Ok(self.domain.corners().node_of_row.iter().map(|&node| values[node as usize]).collect())
    }

    fn history(&self, stage: &Stage, group: &str) -> Result<History, Refusal> {
        let (domain, widths) = (self.domain, History::widths(self.domain));
        let array = |name: &str, width: usize| {
            self.source.pick::<f64>(&format!("{group}/{name}"), [domain.whole_points(), width], &self.rows.points)
        };
        let [mut plastic, mut internal] =
            [widths.plastic, widths.internal].map(|width| vec![0.0; domain.points * width]);
        for (name, columns) in plastic_parts(domain.dim()) {
            let values = array(name, columns.len())?;
            let rows = plastic.chunks_mut(widths.plastic).zip(values.chunks(columns.len()));
            rows.for_each(|(record, row)| record[columns.clone()].copy_from_slice(row));
        }
        for (name, length) in variables(domain) {
            let values = array(name, length)?;
            for (point, places) in places(domain, stage, name) {
                internal[places].copy_from_slice(&values[point * length..][..length]);
            }
        }
        let (stored, rows) = &self.rows.links;
        let links =
            if *stored > 0 { self.source.pick(&format!("{group}/{LINKS}"), [*stored, 1], rows)? } else { Vec::new() };
        Ok(History { stress: array("stress", widths.stress)?, plastic, internal, links })
    }

    /// Reads the state of a step in `stage`. A collapse stage keeps its whole starting state too.
    pub fn snapshot(&self, progress: Progress, stage: &Stage) -> Result<Snapshot, Refusal> {
        let state = |group: &str, has_history: bool| -> Result<State, Refusal> {
            let history = if has_history { self.history(stage, group)? } else { History::default() };
            Ok(State { displacement: self.fields(group)?, history, ..State::default() })
        };
        let origin = Arc::new(Origin {
            force: self.fields("origin/force")?,
            state: state("origin/state", stage.spec.is_aside())?,
        });
        let mut now = state("state", true)?;
        if stage.water.is_seeping() {
            now.heads = Heads { now: self.corners(HEADS[0])?.into(), before: self.corners(HEADS[1])?.into() };
        }
        Ok(Snapshot { progress, state: now, increment: self.fields("increment")?, origin })
    }
}
