//! The arrays of a run that refines its mesh: the splits that made the mesh, and what the next one will need.

use super::format2::{Reader, write_fields};
use super::mesh::own_parts;
use super::source::{Refusal, Source};
use crate::analysis::Refinement;
use crate::mesh::Bisection;
use crate::model::{Domain, Model};
use crate::output::funnel::Funnel;
use crate::output::hdf::Sink;

const SPLITS: &str = "refinement/splits";
const SHARES: &str = "refinement/shares";

fn guide_group(index: usize) -> String {
    format!("refinement/guide-{}", index + 1)
}

pub fn write(funnel: &mut Funnel<Sink>, domain: &Domain, refinement: &Refinement) -> hdf5::Result<()> {
    if !refinement.trials.is_empty() {
        funnel.write(SPLITS, 2, if funnel.ranks.is_root() { domain.mesh.splits().as_flattened() } else { &[] })?;
    }
    let shares = refinement.shares.iter().copied().chain(std::iter::repeat(0.0));
    let shares: Vec<f64> = shares.take(domain.mesh.cells.len()).collect();
    funnel.write_parts(SHARES, 1, &own_parts(domain, &shares, |cell| cell..cell + 1))?;
    let mut guides = refinement.guides.iter().enumerate();
    guides.try_for_each(|(index, guide)| write_fields(funnel, domain, &guide_group(index), &guide.movement))
}

/// Makes the checkpoint's mesh again from the deck's, and returns the model on it.
pub fn model(source: &Source, root: &Model) -> Result<Model, Refusal> {
    let splits: Vec<u32> = source.0.dataset(SPLITS).and_then(|splits| splits.read_raw()).map_err(Refusal::damaged)?;
    let bisection = Bisection::replay(root.root_mesh(), splits.as_chunks().0).ok_or_else(Refusal::other_mesh)?;
    root.refined(&bisection)
        .map_err(|error| Refusal::Changed(format!("the deck does not fit its refined mesh: {error}")))
}

pub fn read(reader: &Reader, refinement: &mut Refinement) -> Result<(), Refusal> {
    refinement.shares = reader.source.pick(SHARES, [reader.domain.mesh.whole_cells(), 1], &reader.rows.cells)?.into();
    for (index, guide) in refinement.guides.iter_mut().enumerate() {
        guide.movement = reader.fields(&guide_group(index))?.into();
    }
    Ok(())
}
