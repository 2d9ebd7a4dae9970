//! The layers' tops as heights over the window, and the scales that follow from them.

use super::samples::Samples;
use super::survey::Survey;
use super::{NAME, Point, Terrain, Top, Window, rounded};
use crate::error::{Error, Result};
use crate::text::{show, show_place};

/// A default window may be trimmed to this share of its area, to leave out a ragged edge of the data.
const LEAST_KEPT: f64 = 0.7;
/// The default tolerance, as a share of the relief.
const TOLERANCE: f64 = 0.01;
/// By default, the ground has the volume of this many cubes of the cells' size.
const CUBES: f64 = 400.0;

pub struct Strata<'a> {
    terrain: &'a Terrain,
    /// The survey of each layer that has one.
    surveys: Vec<Option<Survey>>,
    pub window: Window,
    /// The height of the base, which is infinitely deep until [`Self::set_base`] has run.
    pub base: f64,
    pub notes: Vec<String>,
}

impl<'a> Strata<'a> {
    pub fn read(terrain: &'a Terrain) -> Result<Self> {
        let read = |top: &Top| match top {
            Top::File(path) => Survey::read(path).map(Some),
            Top::BuiltIn(name, bytes) => Survey::parse(name, bytes).map(Some),
            Top::Level(_) | Top::Depth(_) => Ok(None),
        };
        let surveys = terrain.layers.iter().map(|layer| read(&layer.top).map_err(|error| error.at(&layer.place)));
        let surveys: Vec<_> = surveys.collect::<Result<_>>()?;
        let window = terrain.window.or_else(|| shared_bounds(&surveys)).expect("a deck has a window or a survey");
        let mut strata = Self { terrain, surveys, window, base: f64::NEG_INFINITY, notes: Vec::new() };
        if !window.has_area() {
            return Err(Error::input(format!("the surveys share no ground: {}", strata.describe_bounds()))
                .remedy("export them in one coordinate system, with x as the easting"));
        }
        if terrain.window.is_none() && !window.lattice().all(|at| strata.covers(at)) {
            strata.trim();
        }
        let notes: Vec<_> = strata.surveys().flat_map(|survey| survey.notes_within(strata.window)).collect();
        strata.notes.extend(notes);
        Ok(strata)
    }

    pub fn layers(&self) -> usize {
        self.surveys.len()
    }

    pub fn surveys(&self) -> impl Iterator<Item = &Survey> {
        self.surveys.iter().flatten()
    }

    fn covers(&self, at: Point) -> bool {
        self.surveys().all(|survey| survey.height(at).is_some())
    }

    fn trim(&mut self) {
        let part = self.window.largest_part(|at| self.covers(at));
        if let Some(part) = part.filter(|part| part.area() >= LEAST_KEPT * self.window.area()) {
            self.notes.push(format!("{NAME}: the data do not fill {}, so `window` is {part}", self.window));
            self.window = part;
        }
    }

    fn describe_bounds(&self) -> String {
        let spans = self.surveys().map(|survey| format!("{} spans {}", survey.name, survey.bounds()));
        spans.collect::<Vec<_>>().join(", and ")
    }

    /// Makes the error for a point at which a layer's survey has no height.
    pub fn uncovered(&self, layer: usize, local: Point) -> Error {
        let name = self.surveys[layer].as_ref().map_or("", |survey| &survey.name);
        let at = show_place(&self.window.on_map(local));
        let within = shared_bounds(&self.surveys).map(|bounds| bounds.overlap(self.window)).filter(Window::has_area);
        let remedy = match within.and_then(|within| within.largest_part(|at| self.covers(at))) {
            Some(part) => format!("fill the survey there, or keep to the data with `window = {part}`"),
            None => format!("move the window onto the data: {}", self.describe_bounds()),
        };
        let message = format!("{name} has no data at {at}, which is in the window {}", self.window);
        self.terrain.layers[layer].place.error(message).remedy(remedy)
    }

    /// Writes the height of each layer's top at a point, or returns the layer that has no data there.
    /// A layer is cut off by the ground, by the later layers and by the base, so the heights never rise.
    pub fn tops(&self, local: Point, tops: &mut [f64]) -> std::result::Result<(), usize> {
        for (index, (layer, survey)) in self.terrain.layers.iter().zip(&self.surveys).enumerate() {
            tops[index] = match layer.top {
                Top::Level(level) => level,
                Top::Depth(depth) => tops[0] - depth,
                _ => survey.as_ref().and_then(|survey| survey.height(self.window.on_map(local))).ok_or(index)?,
            };
        }
        let mut floor = self.base;
        for index in (1..tops.len()).rev() {
            floor = floor.max(tops[index]);
            tops[index] = floor.min(tops[0]);
        }
        Ok(())
    }

    /// Takes the deck's base, or chooses one that leaves room for a deep slip.
    pub fn set_base(&mut self, samples: &Samples) -> Result<()> {
        let ([lowest, highest], [x, y]) = (samples.range(|tops| tops[0]), self.window.sides());
        let Some((base, place)) = &self.terrain.base else {
            let [deepest, _] = samples.range(|tops| tops[tops.len() - 1]);
            self.base = deepest - (highest - lowest).max(0.1 * x.min(y));
            return Ok(());
        };
        if lowest - base <= 1e-5 * (highest - base).max(x).max(y) {
            let at = samples.iter().find(|sample| sample.1[0] == lowest).map_or([0.0; 2], |sample| sample.0);
            let [base, lowest, at] = [show(*base), show(lowest), show_place(&self.window.on_map(at))];
            return Err(place
                .error(format!("`{NAME}.base` is {base}, but the ground comes down to {lowest} at {at}"))
                .remedy("lower it, or remove the key; it is a level, and not a depth"));
        }
        self.base = *base;
        Ok(())
    }
}

fn shared_bounds(surveys: &[Option<Survey>]) -> Option<Window> {
    surveys.iter().flatten().map(Survey::bounds).reduce(Window::overlap)
}

/// The lengths that govern the mesh.
pub struct Scales {
    pub size: f64,
    pub tolerance: f64,
    /// The mean height of the ground above the base.
    pub depth: f64,
    /// The greatest thickness of each layer.
    thicknesses: Vec<f64>,
}

impl Scales {
    pub fn new(strata: &Strata, samples: &Samples) -> Self {
        let layers = 0..strata.layers();
        let depth = samples.iter().map(|(_, tops)| tops[0] - strata.base).sum::<f64>() / samples.len() as f64;
        let size = strata.terrain.size.unwrap_or_else(|| (strata.window.area() * depth / CUBES).cbrt());
        let relief = |layer: usize| {
            let [lowest, highest] = samples.range(|tops| tops[layer]);
            highest - lowest
        };
        // Under level ground, the deeper tops give the scale.
        let relief = relief(0).max(0.25 * layers.clone().map(relief).fold(0.0, f64::max));
        let tolerance = strata.terrain.tolerance.unwrap_or_else(|| rounded((TOLERANCE * relief).max(1e-3 * size)));
        let thickness = |layer: usize| samples.range(|tops| tops[layer] - tops.get(layer + 1).unwrap_or(&strata.base));
        Self { size, tolerance, depth, thicknesses: layers.map(|layer| thickness(layer)[1]).collect() }
    }

    /// Returns the error that is allowed in a layer's thickness. It keeps a lens that is thinner than the tolerance.
    pub fn thickness_tolerance(&self, layer: usize) -> f64 {
        (0.1 * self.thicknesses[layer]).clamp(0.1 * self.tolerance, 2.0 * self.tolerance)
    }

    /// Returns the thickness below which a layer is taken to have pinched out.
    pub fn thinnest(&self, layer: usize) -> f64 {
        (0.25 * self.tolerance).min(0.03 * self.thicknesses[layer]).max(1e-6 * self.size)
    }
}
