//! The results of structures: `structures.csv`, `structures.vtu`, the report's diagrams, and words and summaries.

mod diagram;
mod labels;
pub mod summary;
mod table;
mod vtu;
pub mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::names::{STRUCTURES, STRUCTURES_GRID};
use super::rows::{CsvFile, Prefix};
use crate::analysis::stations::{Piece, Spans, Station, widen};
use crate::error::Result;
use crate::model::Model;

/// The most bytes that the report's diagrams may take. Those of the earliest stages give way.
const DIAGRAM_BYTES: usize = 700_000;

/// What a run remembers of its structures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StructureRecord {
    /// The length and checksum of `structures.csv` at the latest step.
    pub file: Option<Prefix>,
    /// The least and the greatest axial force, shear and moment so far, at each station of each piece.
    envelopes: BTreeMap<u32, Vec<[[f64; 2]; 3]>>,
    /// The diagrams of each stage, and of the envelopes.
    pub diagrams: BTreeMap<usize, Arc<str>>,
    pub envelope_diagrams: Arc<str>,
}

impl StructureRecord {
    /// Returns the envelope at a station. Deflection and the hoop quantities have none, and are zero.
    fn envelope(&self, piece: &Piece, station: usize) -> Option<Spans> {
        let own = self.envelopes.get(&piece.id)?.get(station)?;
        Some(std::array::from_fn(|k| own.get(k).copied().unwrap_or_default()))
    }

    fn add(&mut self, piece: &Piece) {
        let widened = |(a, station): (usize, &Station)| {
            let spans = self.envelope(piece, a).map_or(station.spans, |own| widen(own, &station.spans));
            [spans[0], spans[1], spans[2]]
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
        members.iter().filter(|_| stands).for_each(|piece| kept.add(piece));
        let mut rows = self.rows.take().map_or_else(|| self.start(), Ok)?;
        rows.append(&table::rows(model, stage, pieces, kept))?;
        self.rows = Some(rows.publish()?);
        if !members.is_empty() && (stands || kept.envelopes.is_empty()) {
            self.folder.replace(STRUCTURES_GRID, vtu::grid(&members, kept).as_bytes())?;
        }
        kept.diagrams.insert(stage, diagram::figures(model, &members, |piece, a| Some(piece.stations[a].spans)).into());
        if stands {
            kept.envelope_diagrams = diagram::figures(model, &members, |piece, a| kept.envelope(piece, a)).into();
        }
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
