//! `results.vtkhdf`: an unstructured grid with one time step for each saved step.

use std::collections::BTreeMap;
use std::path::Path;

use hdf5::Result;
use hdf5::types::FixedAscii;
use serde::{Deserialize, Serialize};

use super::arrays::{Arrays, CopyError};
use super::cells::Cells;
use super::fields::View;
use super::funnel::Funnel;
use super::hdf::{self, Sink};
use super::helper::Call;
use super::named::{self, Association, NamedArray};
use crate::analysis::Snapshot;
use crate::model::Model;

const FORMAT: i64 = 1;
const TIMES: &str = "VTKHDF/Steps/Values";
/// The number of times in a chunk. A reader takes in all of them, so the array is unreadable while it gains a chunk.
const TIMES_IN_CHUNK: usize = 1 << 13;

/// How far a file had been written, which is all that is needed to go on with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    /// The number of rows in each array.
    lengths: BTreeMap<String, usize>,
    /// The checksum of the values in those rows. Slipline 0.1 kept none.
    #[serde(default)]
    checksums: BTreeMap<String, u64>,
    /// The offsets of the latest mesh: its part, points, cells and connectivity.
    mesh: [usize; 4],
    /// The stage that the latest mesh was written for. Slipline 0.1 has other cells and points, and another name for
    /// this, so each release writes its own mesh when it carries on the other's file.
    #[serde(rename = "lagrange_mesh_stage")]
    mesh_stage: Option<usize>,
    /// The number of the latest step.
    pub step: usize,
}

/// A results file that is open for more steps.
pub struct ResultsFile {
    arrays: Arrays,
    extent: Extent,
}

impl ResultsFile {
    pub fn create(path: &Path, model: &Model) -> Result<Self> {
        let mut arrays = Arrays::new(Sink::create_growing(path)?);
        let root = arrays.sink.with_room(0)?.create_group("VTKHDF")?;
        // The count of steps and the length of the times are made side by side, so that one write changes both.
        root.create_group("Steps")?.new_attr::<i64>().create("NSteps")?.write_scalar(&0i64)?;
        arrays.create::<f64>(TIMES, None, TIMES_IN_CHUNK)?;
        let sink = &mut arrays.sink;
        let file = sink.with_room(0)?;
        root.new_attr_builder().with_data(&[2i64, 2]).create("Version")?;
        let kind = FixedAscii::<16>::from_ascii("UnstructuredGrid").expect("16 letters");
        root.new_attr::<FixedAscii<16>>().create("Type")?.write_scalar(&kind)?;
        file.create_group("Slipline")?.new_attr::<i64>().create("format")?.write_scalar(&FORMAT)?;
        sink.write_text("Slipline/version", env!("CARGO_PKG_VERSION"))?;
        sink.write_text("Slipline/deck", &toml::to_string(&model.deck.resolved).unwrap_or_default())?;
        Ok(Self { arrays, extent: Extent::default() })
    }

    /// Takes over the steps of an older file, as far as `extent`.
    pub fn adopt(&mut self, older: &Path, extent: &Extent) -> std::result::Result<(), CopyError> {
        let older = hdf::open(older).map_err(CopyError::Reading)?;
        extent.lengths.iter().try_for_each(|(name, &rows)| self.arrays.copy(&older, name, rows))?;
        let found = self.arrays.checksums();
        if let Some((name, _)) = extent.checksums.iter().find(|(name, sum)| found.get(*name) != Some(sum)) {
            return Err(CopyError::Reading(format!("`{name}` does not match its checksum").into()));
        }
        self.extent = extent.clone();
        self.announce().map_err(CopyError::Writing)
    }

    pub fn extent(&self) -> &Extent {
        &self.extent
    }

    /// Brings the count of steps up to their times, in the same flush. VTK overruns a buffer if the times are more.
    fn announce(&mut self) -> Result<()> {
        (self.extent.lengths, self.extent.checksums) = (self.arrays.lengths(), self.arrays.checksums());
        let (sink, steps) = (&mut self.arrays.sink, self.extent.lengths[TIMES] as i64);
        sink.in_place().group("VTKHDF/Steps")?.attr("NSteps")?.write_scalar(&steps)?;
        sink.flush()
    }

    fn count(&mut self, name: &str, width: Option<usize>, count: usize) -> Result<usize> {
        self.arrays.append(&format!("VTKHDF/{name}"), width, &[count as i64])
    }

    fn add_mesh(&mut self, model: &Model, view: &View) -> Result<[usize; 4]> {
        let rows =
            |arrays: &Arrays| ["Points", "Types", "Connectivity"].map(|name| arrays.rows(&format!("VTKHDF/{name}")));
        let ([points, cells, connectivity], ranks) = (rows(&self.arrays), model.ranks());
        Call::Mesh.announce(ranks);
        write_mesh(&mut Funnel { ranks, file: Some(&mut self.arrays) }, model, view)?;
        let ends = rows(&self.arrays);
        self.count("NumberOfCells", None, ends[1] - cells)?;
        self.count("NumberOfConnectivityIds", None, ends[2] - connectivity)?;
        Ok([self.count("NumberOfPoints", None, ends[0] - points)?, points, cells, connectivity])
    }

    fn needs_mesh(&self, model: &Model, snapshot: &Snapshot) -> bool {
        self.extent
            .mesh_stage
            .is_none_or(|written| !model.stages[written].has_ground_of(&model.stages[snapshot.step().stage]))
    }

    /// Whether a reader would find the file whole while the step is added. VTK takes a file of one step and two meshes
    /// for one of two pieces.
    pub fn can_grow_in_view(&self, model: &Model, snapshot: &Snapshot) -> bool {
        self.extent.lengths[TIMES] > 1 || !self.needs_mesh(model, snapshot)
    }

    /// Appends a step. If the disk has no room for all of it, the file is left as it was. Nothing may be added after an
    /// error.
    pub fn add_step(&mut self, model: &Model, view: &View, snapshot: &Snapshot) -> Result<()> {
        let added = self.append_step(model, view, snapshot);
        if added.is_err() && self.arrays.sink.is_sound() {
            self.arrays.cut_back(&self.extent.lengths)?;
        }
        added.and_then(|()| self.announce())
    }

    fn append_step(&mut self, model: &Model, view: &View, snapshot: &Snapshot) -> Result<()> {
        let step = snapshot.step();
        if self.needs_mesh(model, snapshot) {
            (self.extent.mesh, self.extent.mesh_stage) = (self.add_mesh(model, view)?, Some(step.stage));
        }
        let (before, ranks) = (self.arrays.lengths(), model.ranks());
        Call::Fields.announce(ranks);
        for (kind, name) in write_fields(&mut Funnel { ranks, file: Some(&mut self.arrays) }, model, view, snapshot)? {
            let first = before.get(&format!("VTKHDF/{kind}Data/{name}")).copied().unwrap_or(0);
            self.count(&format!("Steps/{kind}DataOffsets/{name}"), None, first)?;
        }

        let [part, points, cells, connectivity] = self.extent.mesh;
        // The materials are stored once for each mesh.
        self.count("Steps/CellDataOffsets/material", None, cells)?;
        self.count("Steps/NumberOfParts", None, 1)?;
        self.count("Steps/PartOffsets", None, part)?;
        self.count("Steps/PointOffsets", None, points)?;
        self.count("Steps/CellOffsets", Some(1), cells)?;
        self.count("Steps/ConnectivityIdOffsets", Some(1), connectivity)?;
        // A reader sees the step once it has a time, so the rest goes to the file first.
        self.arrays.sink.flush()?;
        self.arrays.append(TIMES, None, &[step.number as f64])?;
        self.extent.step = step.number;
        Ok(())
    }
}

/// Writes the ground of all ranks as one grid. It is collective.
pub fn write_mesh(funnel: &mut Funnel<Arrays>, model: &Model, view: &View) -> Result<()> {
    let domain = &model.domain;
    let Cells { connectivity, offsets, types } = Cells::new(domain, view);
    let materials: Vec<i64> = view.cells.iter().map(|&cell| view.materials[cell as usize].into()).collect();
    funnel.write("VTKHDF/CellData/material", 1, &materials)?;
    funnel.write("VTKHDF/Offsets", 1, &offsets)?;
    funnel.write("VTKHDF/Points", 3, view.at_points(|node| domain.mesh.points[node]).as_flattened())?;
    funnel.write("VTKHDF/Types", 1, &types)?;
    funnel.write("VTKHDF/Connectivity", 1, &connectivity)
}

/// Writes the arrays of a step, and returns the kind and name of each. It is collective.
pub fn write_fields(
    funnel: &mut Funnel<Arrays>,
    model: &Model,
    view: &View,
    snapshot: &Snapshot,
) -> Result<Vec<(&'static str, &'static str)>> {
    let mut written = Vec::new();
    named::for_each(model, view, snapshot, |NamedArray { association, name, width, values, is_code }| {
        let kind = if association == Association::Point { "Point" } else { "Cell" };
        let path = format!("VTKHDF/{kind}Data/{name}");
        written.push((kind, name));
        if is_code {
            return funnel.write(&path, width, &values.iter().map(|&code| code as u8).collect::<Vec<_>>());
        }
        funnel.write(&path, width, &values)
    })?;
    Ok(written)
}
