//! The arrays of a run that refines its mesh: the splits that made the mesh, and what the next one will need.

use super::format2::{Reader, write_fields};
use super::source::{Refusal, Source};
use crate::analysis::Refinement;
use crate::mesh::Bisection;
use crate::model::{Domain, Model};
use crate::output::hdf::Sink;

const SPLITS: &str = "refinement/splits";
const SHARES: &str = "refinement/shares";

fn guide_group(index: usize) -> String {
    format!("refinement/guide-{}", index + 1)
}

pub fn write(sink: &mut Sink, domain: &Domain, refinement: &Refinement) -> hdf5::Result<()> {
    if !refinement.trials.is_empty() {
        sink.write_array(SPLITS, 2, domain.mesh.splits().as_flattened())?;
    }
    let shares = refinement.shares.iter().copied().chain(std::iter::repeat(0.0));
    sink.write_array(SHARES, 1, &shares.take(domain.mesh.cells.len()).collect::<Vec<_>>())?;
    let mut guides = refinement.guides.iter().enumerate();
    guides.try_for_each(|(index, guide)| write_fields(sink, domain, &guide_group(index), &guide.movement))
}

/// Makes the checkpoint's mesh again from the deck's, and returns the model on it.
pub fn model(source: &Source, root: &Model) -> Result<Model, Refusal> {
    let splits: Vec<u32> = source.0.dataset(SPLITS).and_then(|splits| splits.read_raw()).map_err(Refusal::damaged)?;
    let bisection = Bisection::replay(&root.domain.mesh, splits.as_chunks().0).ok_or_else(Refusal::other_mesh)?;
    root.refined(&bisection)
        .map_err(|error| Refusal::Changed(format!("the deck does not fit its refined mesh: {error}")))
}

pub fn read(reader: &Reader, refinement: &mut Refinement) -> Result<(), Refusal> {
    refinement.shares = reader.array(SHARES.into(), 1, &reader.rows.cells)?.into();
    for (index, guide) in refinement.guides.iter_mut().enumerate() {
        guide.movement = reader.fields(&guide_group(index))?.into();
    }
    Ok(())
}
