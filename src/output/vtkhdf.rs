//! `results.vtkhdf`: an unstructured grid with one time step for each saved step.

use std::collections::BTreeMap;
use std::path::Path;

use bytemuck::Pod;
use hdf5::types::FixedAscii;
use hdf5::{H5Type, Result};
use serde::{Deserialize, Serialize};

use super::arrays::{Arrays, CopyError};
use super::cells::Cells;
use super::fields::View;
use super::hdf::{self, Sink};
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
pub struct Results {
    arrays: Arrays,
    extent: Extent,
}

impl Results {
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

    fn field<T: H5Type + Pod + Sync>(
        &mut self,
        kind: &str,
        name: &str,
        width: Option<usize>,
        values: &[T],
    ) -> Result<()> {
        let first = self.arrays.append(&format!("VTKHDF/{kind}Data/{name}"), width, values)?;
        self.count(&format!("Steps/{kind}DataOffsets/{name}"), None, first).map(|_| ())
    }

    fn add_mesh(&mut self, model: &Model, view: &View) -> Result<[usize; 4]> {
        let domain = &model.domain;
        let Cells { connectivity, offsets, types } = Cells::new(domain, view);
        let points = view.at_points(|node| domain.mesh.points[node]);
        self.count("NumberOfCells", None, types.len())?;
        self.count("NumberOfConnectivityIds", None, connectivity.len())?;
        let materials: Vec<i64> = view.cells.iter().map(|&cell| domain.cell_materials[cell as usize].into()).collect();
        self.arrays.append("VTKHDF/CellData/material", None, &materials)?;
        self.arrays.append("VTKHDF/Offsets", None, &offsets)?;
        Ok([
            self.count("NumberOfPoints", None, points.len())?,
            self.arrays.append("VTKHDF/Points", Some(3), points.as_flattened())?,
            self.arrays.append("VTKHDF/Types", None, &types)?,
            self.arrays.append("VTKHDF/Connectivity", None, &connectivity)?,
        ])
    }

    fn needs_mesh(&self, model: &Model, snapshot: &Snapshot) -> bool {
        self.extent
            .mesh_stage
            .is_none_or(|written| model.stages[written].active != model.stages[snapshot.step().stage].active)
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
        named::for_each(model, view, snapshot, |NamedArray { association, name, width, values, is_code }| {
            let (kind, width) =
                (if association == Association::Point { "Point" } else { "Cell" }, (width > 1).then_some(width));
            if is_code {
                return self.field(kind, name, width, &values.iter().map(|&code| code as u8).collect::<Vec<_>>());
            }
            self.field(kind, name, width, &values)
        })?;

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
