//! The results of structures: `structures.csv`, `structures.vtu`, the report's diagrams, and words and summaries.

mod diagram;
mod labels;
pub mod summary;
mod table;
mod vtu;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::names::{STRUCTURES, STRUCTURES_GRID};
use super::rows::{CsvFile, Prefix};
use crate::analysis::stations::{Piece, Spans, Station, widen};
use crate::deck::Member;
use crate::error::Result;
use crate::model::{Model, Stage};

/// The most bytes that the report's diagrams may take. Those of the earliest stages give way.
const DIAGRAM_BYTES: usize = 700_000;

/// What a run remembers of its structures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StructureRecord {
    /// The length and checksum of `structures.csv` at the latest step.
    pub file: Option<Prefix>,
    /// The least and the greatest so far of each quantity, at each station of each piece.
    envelopes: BTreeMap<u32, Vec<Spans>>,
    /// The pieces of the members that a stage removes, for the diagrams of the envelopes.
    #[serde(default)]
    temporary: BTreeMap<u32, Piece>,
    /// The diagrams of each stage, and of the envelopes.
    pub diagrams: BTreeMap<usize, Arc<str>>,
    pub envelope_diagrams: Arc<str>,
}

impl StructureRecord {
    fn envelope(&self, piece: &Piece, station: usize) -> Option<Spans> {
        self.envelopes.get(&piece.id)?.get(station).copied()
    }

    /// Remembers those of a stage's `members` that a later one may lack. A resume may add such stages after any other.
    fn keep_temporary(&mut self, model: &Model, stage: usize, members: &[&Piece]) {
        let later = &model.stages[stage + 1..];
        for pieces in members.chunk_by(|a, b| a.structure == b.structure) {
            let structure = pieces[0].structure;
            // A geogrid is dug away with its ground.
            let is_grid = matches!(model.deck.structures[structure].member, Member::Geogrid(_));
            let is_changed = |own: &Stage| !own.has_ground_of(&model.stages[stage]);
            if later.iter().any(|own| !own.active.structures[structure] || (is_grid && is_changed(own))) {
                let loaded = pieces.iter().filter(|piece| self.envelopes.contains_key(&piece.id));
                self.temporary.extend(loaded.map(|&piece| (piece.id, piece.clone())));
            }
        }
    }

    /// Takes in the `members` of a stage that stands.
    fn add(&mut self, model: &Model, members: &[&Piece]) {
        members.iter().for_each(|piece| self.widen(piece));
        let present: BTreeSet<u32> = members.iter().map(|piece| piece.id).collect();
        let removed = self.temporary.values().filter(|piece| !present.contains(&piece.id));
        let all: Vec<&Piece> = members.iter().copied().chain(removed).collect();
        self.envelope_diagrams = diagram::figures(model, &all, |piece, a| self.envelope(piece, a)).into();
    }

    fn widen(&mut self, piece: &Piece) {
        let widened = |(a, station): (usize, &Station)| {
            self.envelope(piece, a).map_or(station.spans, |own| widen(own, &station.spans))
        };
        self.envelopes.insert(piece.id, piece.stations.iter().enumerate().map(widened).collect());
    }
}

/// The files of a model's structures.
pub struct Files<'a> {
    model: &'a Model,
    folder: &'a Folder,
    rows: Option<CsvFile<'a>>,
}

impl<'a> Files<'a> {
    pub fn new(model: &'a Model, folder: &'a Folder) -> Self {
        Self { model, folder, rows: None }
    }

    pub fn so_far(&self) -> Option<Prefix> {
        self.rows.as_ref().map(CsvFile::so_far)
    }

    fn start(&self) -> Result<CsvFile<'a>> {
        let mut rows = CsvFile::draft(self.folder, STRUCTURES)?;
        rows.append(&table::header(self.model)).map(|()| rows)
    }

    /// Takes the table back to the start of the stage that is resumed, whose end is reported again.
    pub fn carry_on(&mut self, kept: &StructureRecord) -> Result<()> {
        let Some(prefix) = kept.file else { return Ok(()) };
        let rows = CsvFile::carry_on(self.folder, STRUCTURES, prefix)?.map_or_else(|| self.start(), Ok)?;
        if rows.so_far() != prefix {
            let file = self.folder.file(STRUCTURES);
            self.folder
                .warn(format!("{} was changed or removed, so the new one lacks the earlier stages", file.display()));
        }
        self.rows = Some(rows.publish()?);
        Ok(())
    }

    /// Takes in the end of a stage. The envelopes and the grid have it only if it `stands`.
    pub fn add(&mut self, stage: usize, stands: bool, pieces: &[Piece], kept: &mut StructureRecord) -> Result<()> {
        let (model, is_member) =
            (self.model, |piece: &&Piece| !self.model.deck.structures[piece.structure].is_interface());
        let members: Vec<&Piece> = pieces.iter().filter(is_member).filter(|piece| !piece.stations.is_empty()).collect();
        if stands {
            kept.add(model, &members);
        }
        kept.keep_temporary(model, stage, &members);
        let mut rows = self.rows.take().map_or_else(|| self.start(), Ok)?;
        rows.append(&table::rows(model, stage, pieces, kept))?;
        self.rows = Some(rows.publish()?);
        if !members.is_empty() && (stands || kept.envelopes.is_empty()) {
            self.folder.replace(STRUCTURES_GRID, vtu::grid(&members, table::quantities(model), kept).as_bytes())?;
        }
        kept.diagrams.insert(stage, diagram::figures(model, &members, |piece, a| Some(piece.stations[a].spans)).into());
        while kept.diagrams.values().chain([&kept.envelope_diagrams]).map(|own| own.len()).sum::<usize>()
            > DIAGRAM_BYTES
        {
            if kept.diagrams.pop_first().is_none() {
                kept.envelope_diagrams = Arc::default();
            }
        }
        Ok(())
    }
}

/// Returns the end of a span that is further from zero.
pub fn peak([low, high]: [f64; 2]) -> f64 {
    if -low > high { low } else { high }
}
