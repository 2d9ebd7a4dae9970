//! Ground that is drawn in the deck, and its mesh.
//!
//! The regions and marks become paths, which are cut where they meet. A first triangulation shows what lies between
//! the pieces. A second follows only the pieces that part one thing from another, and is refined into the mesh.

mod arrangement;
mod curve;
pub mod dxf;
mod extrusion;
mod faults;
mod layout;
mod paths;
mod refinement;
mod rounding;
mod section;
mod segments;
mod sizes;
mod triangulation;

use arrangement::Arrangement;
pub use curve::{Curve, Point};
pub use extrusion::Extrusion;
use layout::Layout;
use refinement::Refinement;
pub use refinement::circumcentre;
use section::Section;
pub use section::UNDERSIDE;
use sizes::Sizes;

use super::{Mesh, check_room};
use crate::element::Shape;
use crate::error::{Location, Result};

/// A mesh may have this many more vertices than twice what its sizes ask for. Only a sliver needs more.
const SLIVER_VERTICES: usize = 150_000;

#[derive(Clone, Debug)]
pub struct Drawing {
    /// A later region is cut out of the earlier ones.
    pub regions: Vec<Region>,
    pub marks: Vec<Mark>,
    pub size: Option<f64>,
    /// Whether the mesh will be refined for an accuracy, so that it may start coarse.
    pub is_adapted: bool,
    pub extrusion: Option<Extrusion>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub name: String,
    pub place: Location,
    pub outline: Outline,
    pub role: Role,
    pub size: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Outline {
    /// All that lies within any of these closed paths.
    Rings(Vec<Vec<Curve>>),
    /// The ground drawn so far that lies below this line.
    Below(Vec<Curve>),
    /// The ground drawn so far that lies below this height.
    Level(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ground,
    /// The region only names a part of the ground drawn so far, which stays in its own regions too.
    Overlay,
    /// It is ground, but may have been meant as an overlay: a stage digs it, and only `all` gives it a material.
    Doubtful,
    Hole,
}

/// A group that the mesh follows.
#[derive(Clone, Debug)]
pub struct Mark {
    pub name: String,
    pub place: Location,
    pub figure: Figure,
    pub size: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Figure {
    Lines(Vec<Vec<Curve>>),
    Point(Point),
    /// The deck's box picks the members, so this makes no group. It may reach outside the ground.
    Box([Point; 2]),
}

impl Region {
    fn is_layer(&self) -> bool {
        !matches!(self.outline, Outline::Rings(_))
    }
}

impl Drawing {
    /// Makes a mesh of tri6, or of wedge15 if the section is extruded.
    pub fn mesh(&self) -> Result<Mesh> {
        let (paths, rounding) = paths::of_drawing(self)?;
        let arrangement = Arrangement::new(&paths.iter().map(|path| &path.curves[..]).collect::<Vec<_>>(), rounding)?;
        let layout = Layout::new(self, &paths, &arrangement)?;
        let sizes = Sizes::new(self, &paths, &layout);
        let cells = sizes.cells(&layout);
        check_room(cells * Shape::Tri6.nodes() as f64)
            .map_err(|error| error.remedy("raise the `size` of the cells"))?;
        let refinement = Refinement::run(&layout, &sizes, cells as usize + SLIVER_VERTICES)?;
        let section = Section::new(self, &paths, &layout, &refinement);
        let mut mesh = match &self.extrusion {
            Some(extrusion) => extrusion.sweep(&section, sizes.general)?,
            None => section.quadratic()?,
        };
        mesh.orient()?;
        mesh.notes.extend(layout.overhanging.iter().map(|&region| faults::overhang(&self.regions[region])));
        Ok(mesh)
    }
}

#[cfg(test)]
mod tests;
