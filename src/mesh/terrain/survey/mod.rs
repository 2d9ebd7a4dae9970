//! Survey files, each read as a height over the plan.

mod esri;
mod geotiff;
mod grid;
mod header;
mod stl;
mod table;
mod tin;

use std::fmt::Display;
use std::path::Path;

use grid::Grid;
use rayon::iter::Either;
use tin::Tin;

use super::{Point, Window};
use crate::error::{Error, Result};
use crate::machine;
use crate::text::{self, show, show_place};

const MAX_BYTES: u64 = 1 << 30;
/// The most points of a table, or facets of an STL file.
const MAX_POINTS: usize = 10_000_000;
/// The heights that programs write for "no data" without saying so.
const BLANKS: [f64; 5] = [-9999.0, -99999.0, -999999.0, -32767.0, -32768.0];

const FORMATS: &str = "a survey is a table of x, y and z, an ESRI ASCII grid, a GeoTIFF or an STL file";
const PROJECT: &str = "project it to a map grid in the unit of its heights, as gdalwarp -t_srs does";

enum Surface {
    Grid(Grid),
    Tin(Tin),
}

pub struct Survey {
    pub name: String,
    surface: Surface,
    /// The warnings about how the file was read.
    notes: Vec<String>,
}

/// A file that is being read.
struct Source<'a> {
    name: &'a str,
    notes: Vec<String>,
}

impl Source<'_> {
    fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }

    fn error_at(&self, line: usize, message: impl Display) -> Error {
        Error::input(format!("{}:{line}: {message}", self.name))
    }

    fn note(&mut self, message: impl Display) {
        self.notes.push(format!("{}: {message}", self.name));
    }
}

/// Returns a height, or NaN if it stands for no data.
fn height_or_blank(value: f64) -> f64 {
    if value.abs() < 1e30 && !BLANKS.contains(&value) { value } else { f64::NAN }
}

/// Reads any number, perhaps with Fortran's exponent.
fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| text::coordinate(word))
}

impl Survey {
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn Display| {
            Error::input(format!("cannot read the survey {}: {cause}", path.display()))
                .remedy("check the path; in a deck it is relative to the deck's folder")
        };
        let file = path.metadata().map_err(|cause| unreadable(&cause))?;
        if !file.is_file() {
            return Err(unreadable(&"it is not a plain file"));
        }
        if file.len() > MAX_BYTES {
            return Err(unreadable(&"it is over the limit of 1 GiB").remedy("export only the site, or a coarser grid"));
        }
        machine::check_memory("host", 10.0 * file.len() as f64, machine::free_memory())?;
        Self::parse(&path.display().to_string(), &std::fs::read(path).map_err(|cause| unreadable(&cause))?)
    }

    /// Parses the contents of a survey file, which tell its format. `name` is for messages.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut source = Source { name, notes: Vec::new() };
        let surface = if geotiff::is_tiff(bytes) {
            Surface::Grid(geotiff::read(&source, bytes)?)
        } else if stl::is_binary(bytes) {
            Surface::Tin(stl::read_binary(&mut source, bytes)?)
        } else {
            let text = text::decode(bytes);
            if text.contains('\0') {
                return Err(source
                    .error("this is not text, a TIFF or a whole binary STL file")
                    .remedy(format!("{FORMATS}; export it as one of those, or restore it if it was cut short")));
            }
            if stl::is_text(&text) {
                Surface::Tin(stl::read_text(&source, &text)?)
            } else if esri::is_grid(&text) {
                Surface::Grid(esri::read(&source, &text)?)
            } else {
                table::read(&mut source, &text)?
            }
        };
        let survey = Self { name: name.into(), surface, notes: std::mem::take(&mut source.notes) };
        survey.refuse_degrees(&source)?;
        Ok(survey)
    }

    /// Refuses a survey that seems to be in degrees. Most formats do not state their units, but such ground is far
    /// taller than it is wide.
    fn refuse_degrees(&self, source: &Source) -> Result<()> {
        let (bounds, [lowest, highest]) = match &self.surface {
            Surface::Grid(grid) => (grid.bounds(), range(grid.heights.iter().copied())),
            Surface::Tin(tin) => (tin.bounds, range(tin.points.iter().map(|point| point[2]))),
        };
        let width = bounds.sides()[0].max(bounds.sides()[1]);
        let is_on_globe = bounds.low.iter().chain(&bounds.high).all(|x| x.abs() <= 360.0);
        if is_on_globe && width < 5.0 && highest - lowest > 30.0 * width {
            let [width, relief] = [width, highest - lowest].map(show);
            return Err(source
                .error(format!("x and y look like degrees: the survey is {width} wide and {relief} high"))
                .remedy(PROJECT));
        }
        Ok(())
    }

    /// Returns the height at a point, if there are data.
    pub fn height(&self, at: Point) -> Option<f64> {
        match &self.surface {
            Surface::Grid(grid) => grid.height(at),
            Surface::Tin(tin) => tin.height(at),
        }
    }

    /// Returns the rectangle around the surveyed points.
    pub fn bounds(&self) -> Window {
        match &self.surface {
            Surface::Grid(grid) => grid.bounds(),
            Surface::Tin(tin) => tin.bounds,
        }
    }

    pub(super) fn points(&self) -> impl Iterator<Item = Point> {
        match &self.surface {
            Surface::Grid(grid) => Either::Left(grid.points()),
            Surface::Tin(tin) => Either::Right(tin.points.iter().map(|&[x, y, _]| [x, y])),
        }
    }

    /// Yields the segments along which the surface may have a crease.
    pub(super) fn edges(&self) -> impl Iterator<Item = [Point; 2]> {
        match &self.surface {
            Surface::Grid(grid) => Either::Left(grid.lines()),
            Surface::Tin(tin) => Either::Right(tin.edges()),
        }
    }

    /// Returns the warnings that concern a window.
    pub(super) fn notes_within(&self, window: Window) -> Vec<String> {
        let mut notes = self.notes.clone();
        if let Surface::Grid(grid) = &self.surface {
            let mut filled = grid.filled().filter(|&at| window.holds(at));
            if let Some(first) = filled.next() {
                let (count, first) = (1 + filled.count(), show_place(&first));
                let cells = if count == 1 { "1 cell has".into() } else { format!("{count} cells have") };
                notes.push(format!("{}: {cells} no data, as at {first}; the heights around fill the gap", self.name));
            }
        }
        notes
    }
}

/// Returns the least and the greatest of the values that are numbers.
fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], own| [least.min(own), most.max(own)])
}

#[cfg(test)]
mod tests;
