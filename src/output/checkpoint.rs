//! `checkpoint.h5`: the state after one step, and what had been written by then.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hdf::{self, Sink};
pub use super::record::Record;
use super::seal::{self, Seal};
use crate::analysis::{Ground, Origin, Progress, Snapshot};
use crate::deck::entry;
use crate::error::{Error, Result};
use crate::material::plastic_width;
use crate::model::{History, Model};
use crate::tensor::{components, sub};

const FORMAT: i64 = 1;
/// A resumed deck must keep these, and the stages that were begun.
const SETTLED: [&str; 8] = ["analysis", "up", "material", "supports", "water", "initial", "probes", "lines"];

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    mesh: u64,
    deck: Cow<'a, str>,
    progress: Cow<'a, Progress>,
    record: Cow<'a, Record>,
    /// Whether the file was written with a checksum. Slipline 0.1 wrote none.
    #[serde(default)]
    is_sealed: bool,
}

/// The model that a checkpoint belongs to.
pub struct Identity {
    mesh: u64,
    deck: String,
}

impl Identity {
    pub fn new(model: &Model) -> Self {
        Self { mesh: fingerprint(model), deck: toml::to_string(&model.deck.resolved).unwrap_or_default() }
    }
}

/// FNV-1a over the numbered mesh, its groups and its integration points.
fn fingerprint(model: &Model) -> u64 {
    let mesh = &model.domain.mesh;
    // Single precision forgives the last digit of a generator's sines, which differs between machines.
    let coordinates =
        mesh.points.iter().flat_map(|&point| sub(point, mesh.points[0])).map(|x| (x as f32 + 0.0).to_bits());
    let groups = mesh.groups.iter().flat_map(|group| {
        let members = group.cells().iter().chain(group.sides().flat_map(|(_, nodes)| nodes)).copied();
        group.label().into_bytes().into_iter().map(u32::from).chain(members)
    });
    let words = coordinates
        .chain(mesh.cells.connectivity().iter().copied())
        .chain(groups)
        .chain(mesh.points[0].map(|x| (x as f32).to_bits()));
    let rules =
        model.domain.blocks.iter().flat_map(|block| [block.element.points() as u32, block.element.modes as u32]);
    words.chain(rules).fold(0xcbf2_9ce4_8422_2325, |hash, word| (hash ^ u64::from(word)).wrapping_mul(0x0100_0000_01b3))
}

fn arrays(snapshot: &Snapshot) -> [(&'static str, &Vec<f64>); 8] {
    let (ground, origin) = (&snapshot.ground, &snapshot.origin);
    [
        ("displacement", &ground.displacement),
        ("stress", &ground.history.stress),
        ("plastic", &ground.history.plastic),
        ("increment", &snapshot.increment),
        ("origin/force", &origin.force),
        ("origin/displacement", &origin.ground.displacement),
        ("origin/stress", &origin.ground.history.stress),
        ("origin/plastic", &origin.ground.history.plastic),
    ]
}

/// Returns the length of its text.
pub fn write(path: &Path, identity: &Identity, snapshot: &Snapshot, record: &Record) -> hdf5::Result<usize> {
    let mut sink = Sink::create(path, seal::BYTES)?;
    sink.with_room(0)?.new_attr::<i64>().create("format")?.write_scalar(&FORMAT)?;
    let contents = Contents {
        mesh: identity.mesh,
        deck: Cow::Borrowed(&identity.deck),
        progress: Cow::Borrowed(&snapshot.progress),
        record: Cow::Borrowed(record),
        is_sealed: true,
    };
    let text = serde_json::to_string(&contents).expect("plain data");
    sink.write_text("contents", &text)?;
    for (name, values) in arrays(snapshot) {
        sink.with_room(size_of_val(&values[..]))?.new_dataset_builder().with_data(&values[..]).create(name)?;
    }
    sink.flush()?;
    drop(sink);
    seal::apply(path).map_err(|cause| cause.to_string())?;
    Ok(text.len())
}

/// Refuses a checkpoint that is damaged, or belongs to another model.
pub fn read(path: &Path, model: &Model) -> Result<(Snapshot, Record)> {
    let refuse = |why: &dyn std::fmt::Display| {
        Error::input(format!("cannot resume from {}: {why}", path.display()))
            .remedy("undo the change, or run without --resume to start afresh")
    };
    let damaged = |cause: &dyn std::fmt::Display| {
        refuse(&format!("it is damaged ({cause})")).remedy("run without --resume to start afresh")
    };
    let seal = seal::inspect(path).map_err(|cause| refuse(&cause).remedy("check that the file can be read"))?;
    if seal == Seal::Broken {
        return Err(damaged(&"it does not match its checksum"));
    }
    let file = hdf::open(path).map_err(|cause| damaged(&cause))?;
    if file.attr("format").and_then(|format| format.read_scalar::<i64>()).map_err(|cause| damaged(&cause))? > FORMAT {
        return Err(refuse(&"a newer Slipline wrote it").remedy("upgrade Slipline"));
    }
    let text = hdf::read_text(&file, "contents").map_err(|cause| damaged(&cause))?;
    let Contents { mesh, deck, progress, record, is_sealed } =
        serde_json::from_str(&text).map_err(|cause| damaged(&cause))?;
    let (progress, record) = (progress.into_owned(), record.into_owned());
    if is_sealed && seal == Seal::Absent {
        return Err(damaged(&"it has lost its checksum"));
    }
    if mesh != fingerprint(model) {
        return Err(refuse(&"the mesh has changed"));
    }
    let deck = toml::from_str(&deck).map_err(|cause| damaged(&cause))?;
    if let Some(key) = first_change(&deck, &model.deck.resolved, progress.stages.len()) {
        return Err(refuse(&format!("`{key}` has changed, and the saved steps depend on it")));
    }
    let array = |name: &str, len: usize| match file.dataset(name) {
        Ok(dataset) if dataset.size() == len => dataset.read_raw::<f64>().map_err(|cause| damaged(&cause)),
        _ => Err(damaged(&format!("`{name}` is missing or has the wrong length"))),
    };
    let (domain, dim) = (&model.domain, model.domain.dim());
    let ground = |prefix: &str, points: usize| -> Result<Ground> {
        Ok(Ground {
            displacement: array(&format!("{prefix}displacement"), domain.unknowns())?,
            history: History {
                internal: Vec::new(),
                stress: array(&format!("{prefix}stress"), points * components(dim))?,
                plastic: array(&format!("{prefix}plastic"), points * plastic_width(dim))?,
            },
        })
    };
    let stage = progress
        .stages
        .len()
        .checked_sub(1)
        .and_then(|index| model.stages.get(index))
        .ok_or_else(|| damaged(&"it has no stage"))?;
    let kept = if stage.spec.seeks_collapse() { domain.points } else { 0 };
    let origin =
        Arc::new(Origin { force: array("origin/force", domain.unknowns())?, ground: ground("origin/", kept)? });
    Ok((
        Snapshot {
            progress,
            ground: ground("", domain.points)?,
            increment: array("increment", domain.unknowns())?,
            origin,
        },
        record,
    ))
}

fn first_change(old: &toml::Value, new: &toml::Value, begun: usize) -> Option<String> {
    fn stage(deck: &toml::Value, index: usize) -> Option<&toml::Value> {
        entry(deck, "stage")
            .and_then(|stages| if stages.is_array() { stages.get(index) } else { (index == 0).then_some(stages) })
    }
    // Tables compare in any order, but results list materials and probes in the order of the deck.
    let order =
        |deck, key| entry(deck, key).and_then(toml::Value::as_table).map(|table| table.keys().collect::<Vec<_>>());
    let is_reordered = |key| ["material", "probes", "lines"].contains(&key) && order(old, key) != order(new, key);
    let mut groups = entry(old, "groups").and_then(toml::Value::as_table).into_iter().flatten();
    (SETTLED.iter().find(|key| entry(old, key) != entry(new, key) || is_reordered(key)).map(|key| key.to_string()))
        .or_else(|| {
            groups
                .find(|(name, group)| entry(new, "groups").and_then(|groups| groups.get(name)) != Some(group))
                .map(|(name, _)| format!("groups.{name}"))
        })
        .or_else(|| {
            (0..begun).find(|&index| stage(old, index) != stage(new, index)).map(|index| format!("stage.{}", index + 1))
        })
}
