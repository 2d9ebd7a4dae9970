//! `checkpoint.h5`: the state after one step, its mesh, and what had been written by then.

mod changes;
mod format1;
mod format2;
mod mesh;
mod refinement;
mod source;

use std::borrow::Cow;
use std::path::Path;

use mesh::Outline;
use serde::{Deserialize, Serialize};
use source::{Refusal, Source};

use super::funnel::Funnel;
use super::hdf::{self, Sink};
use super::helper::Call;
use super::record::Record;
use super::seal::{self, Seal};
use crate::analysis::{Progress, Snapshot};
use crate::error::{Error, Result};
use crate::model::Model;

const FORMAT: i64 = 2;

/// The mesh, as each format describes it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Mesh {
    Fingerprint(u64),
    Stored(Outline),
}

/// The text of a checkpoint.
#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    mesh: Cow<'a, Mesh>,
    deck: Cow<'a, str>,
    progress: Cow<'a, Progress>,
    record: Cow<'a, Record>,
    /// Whether the file was written with a checksum, which format 1 need not have.
    #[serde(default)]
    is_sealed: bool,
}

/// What every checkpoint of a run says of its model.
pub struct Identity {
    mesh: Mesh,
    deck: String,
}

impl Identity {
    /// Describes the model's mesh and deck. It is collective.
    pub fn new(model: &Model) -> Self {
        let deck = toml::to_string(&model.deck.resolved).unwrap_or_default();
        Self { mesh: Mesh::Stored(Outline::new(&model.domain)), deck }
    }
}

/// What a run goes on from.
pub struct Checkpoint {
    /// The checkpoint's own model, if it has a refinement of the deck's mesh, or began with another element.
    pub model: Option<Model>,
    pub snapshot: Snapshot,
    pub record: Record,
}

/// Writes a checkpoint to `path`, and returns the length of its JSON text.
pub fn write(
    path: &Path,
    model: &Model,
    identity: &Identity,
    snapshot: &Snapshot,
    record: &Record,
) -> hdf5::Result<usize> {
    let mut sink = Sink::create(path, seal::BYTES)?;
    sink.with_room(0)?.new_attr::<i64>().create("format")?.write_scalar(&FORMAT)?;
    let contents = Contents {
        mesh: Cow::Borrowed(&identity.mesh),
        deck: Cow::Borrowed(&identity.deck),
        progress: Cow::Borrowed(&snapshot.progress),
        record: Cow::Borrowed(record),
        is_sealed: true,
    };
    let text = serde_json::to_string(&contents).expect("plain data");
    sink.write_text("contents", &text)?;
    Call::Checkpoint.announce(model.ranks());
    write_arrays(&mut Funnel { ranks: model.ranks(), file: Some(&mut sink) }, model, snapshot)?;
    sink.flush()?;
    drop(sink);
    seal::apply(path).map_err(|cause| cause.to_string())?;
    Ok(text.len())
}

/// Writes the mesh and the state of all ranks. It is collective.
pub fn write_arrays(funnel: &mut Funnel<Sink>, model: &Model, snapshot: &Snapshot) -> hdf5::Result<()> {
    mesh::write(funnel, &model.domain)?;
    if snapshot.has_step() {
        format2::write(funnel, model, snapshot)?;
    }
    snapshot.progress.refinement.iter().try_for_each(|own| refinement::write(funnel, &model.domain, own))
}

/// Reads this rank's part of any format, whatever ranks wrote it. It refuses a checkpoint that is damaged, or belongs to another model.
pub fn read(path: &Path, model: &Model) -> Result<Checkpoint> {
    let refuse = |why: &dyn std::fmt::Display| Error::input(format!("cannot resume from {}: {why}", path.display()));
    let explain = |refusal| match refusal {
        Refusal::Damaged(how) => {
            refuse(&format!("it is damaged ({how})")).remedy("run without --resume to start afresh")
        }
        Refusal::Changed(what) => refuse(&what).remedy("undo the change, or run without --resume to start afresh"),
    };
    let damaged = |cause: hdf5::Error| explain(Refusal::damaged(cause));
    let inspect = || seal::inspect(path).map_err(|cause| refuse(&cause).remedy("check that the file can be read"));
    let seal = model.ranks().of_root(inspect)?;
    if seal == Seal::Broken {
        return Err(explain(Refusal::damaged("it does not match its checksum")));
    }
    let file = hdf::open(path).map_err(damaged)?;
    if file.attr("format").and_then(|format| format.read_scalar::<i64>()).map_err(damaged)? > FORMAT {
        return Err(refuse(&"a newer Slipline wrote it").remedy("upgrade Slipline"));
    }
    restore(&Source(file), seal, model).map_err(explain)
}

fn restore(source: &Source, seal: Seal, root: &Model) -> std::result::Result<Checkpoint, Refusal> {
    let text = hdf::read_text(&source.0, "contents").map_err(Refusal::damaged)?;
    let Contents { mesh, deck, progress, record, is_sealed } = serde_json::from_str(&text).map_err(Refusal::damaged)?;
    if is_sealed && seal == Seal::Absent {
        return Err(Refusal::damaged("it has lost its checksum"));
    }
    let (mut progress, record) = (progress.into_owned(), record.into_owned());
    if progress.refinement.is_some() != root.deck.mesh.accuracy.is_some() {
        return Err(Refusal::Changed("`mesh.accuracy` has been added or removed".into()));
    }
    let trials = progress.refinement.as_ref().map(|own| own.trials.clone()).unwrap_or_default();
    let is_limited = matches!(&*mesh, Mesh::Stored(outline) if outline.is_limited());
    let own_model = if !trials.is_empty() {
        Some(refinement::model(source, root)?)
    } else if root.domain.is_limited() && !is_limited && progress.refinement.is_none() {
        // Slipline 0.1 had no limiter, and its stresses need not lie within one.
        Some(root.without_limiter().map_err(|error| Refusal::Changed(error.to_string()))?)
    } else {
        None
    };
    let model = own_model.as_ref().unwrap_or(root);
    let whole = if matches!(*mesh, Mesh::Fingerprint(_)) { format1::whole(model)? } else { None };
    let rows = match &*mesh {
        Mesh::Stored(outline) => Some(outline.locate(source, &model.domain)?),
        Mesh::Fingerprint(stored) if *stored == format1::fingerprint(whole.as_ref().unwrap_or(model)) => None,
        Mesh::Fingerprint(_) => return Err(Refusal::other_mesh()),
    };
    let begun = trials.iter().map(|trial| trial.stages.len()).fold(progress.stages.len(), usize::max);
    let begun = begun - model.stages.iter().take(begun).filter(|stage| stage.spec.is_inserted()).count();
    if let Some(key) =
        changes::first_change(&toml::from_str(&deck).map_err(Refusal::damaged)?, &model.deck.resolved, begun)
    {
        return Err(Refusal::Changed(format!("`{key}` has changed, and the saved steps depend on it")));
    }
    let reader = rows.map(|rows| format2::Reader { source, domain: &model.domain, rows });
    if let Some((reader, own)) = reader.as_ref().zip(progress.refinement.as_mut()) {
        refinement::read(reader, own)?;
    }
    let stage = progress.stages.len().checked_sub(1).and_then(|index| model.stages.get(index));
    let snapshot = match (stage, reader) {
        (Some(stage), Some(reader)) => reader.snapshot(progress, stage)?,
        (Some(stage), None) => match (&whole, stage.spec.seeks_collapse()) {
            (Some(whole), has_origin) => {
                format1::share(format1::snapshot(source, whole, progress, has_origin)?, &whole.domain, &model.domain)
            }
            (None, has_origin) => format1::snapshot(source, model, progress, has_origin)?,
        },
        (None, _) if !trials.is_empty() && progress.stages.is_empty() => Snapshot { progress, ..Snapshot::default() },
        (None, _) => return Err(Refusal::damaged("it has no stage")),
    };
    Ok(Checkpoint { model: own_model, snapshot, record })
}

#[cfg(test)]
mod tests;
