//! `[region.NAME]` and `mesh.extrude`: ground that is drawn in the deck.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, json_schema};
use serde::Deserialize;
use serde_inline_default::serde_inline_default;

use super::field::Field;
use super::material::MaterialSpec;
use super::node::Name;
use super::positions::GroupKeys;
use super::reader::by_hand;
use super::schema::curve;
use super::stage::StageSpec;
use super::structure::Structure;
use super::values::Placed;
use crate::error::Result;
use crate::mesh::drawing::dxf::Dxf;
use crate::mesh::drawing::{Curve, Drawing, Extrusion, Figure, Mark, Outline, Point, Region, Role, UNDERSIDE};
use crate::tensor::AXIS_NAMES;

const MAX_NAMES: usize = 1000;
const MAX_SLICES: usize = 1000;
/// The line of a structure has at least this many cells along it, in a plane model and in a solid, unless the deck gives their size.
const ALONG_STRUCTURE: [f64; 2] = [16.0, 4.0];
/// In a plane model the toe of a wall has cells of this share of that size. Coarse ones would hold it far too well.
const AT_TOE: f64 = 0.2;

#[derive(Deserialize, JsonSchema)]
pub struct RegionKeys {
    /// Its corners in order, or a DXF file that has its outline on the layer of its name.
    polygon: Option<Placed<Lines>>,
    /// A circle, which stays round under refinement.
    circle: Option<CircleKeys>,
    /// A line of [x, height] pairs, a level, or a DXF file. The region is the ground drawn so far that lies below it.
    layer: Option<Placed<Lines>>,
    /// true leaves it empty.
    #[serde(default)]
    hole: bool,
    /// The size of its cells.
    #[schemars(extend("exclusiveMinimum" = 0))]
    size: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct CircleKeys {
    /// Its x and its height.
    centre: [f64; 2],
    /// Its radius.
    #[schemars(extend("exclusiveMinimum" = 0))]
    radius: f64,
}

#[serde_inline_default]
#[derive(Deserialize, JsonSchema)]
pub struct DxfKeys {
    /// A DXF file, relative to the deck.
    file: String,
    /// Its layer: by default the one that has the name of the region or group.
    layer: Option<String>,
    /// Multiplies its coordinates: 0.001 turns millimetres into metres.
    #[serde_inline_default(1.0)]
    #[schemars(extend("exclusiveMinimum" = 0))]
    scale: f64,
}

/// Points that are written out, a level, or a layer of a DXF file.
pub enum Lines {
    Points(Vec<Point>),
    Level(f64),
    Dxf(DxfKeys),
}

impl Lines {
    fn read(field: &Field) -> Result<Self> {
        let point = |item: &Field| item.read().map(|point: [f64; 2]| point.into());
        match field.text() {
            Ok(file) if file.to_lowercase().ends_with(".dxf") => {
                Ok(Self::Dxf(DxfKeys { file: file.into(), layer: None, scale: 1.0 }))
            }
            _ if field.is_table() => field.read().map(Self::Dxf),
            _ if field.is_list() => field.list()?.iter().map(point).collect::<Result<_>>().map(Self::Points),
            _ => field
                .number()
                .map(Self::Level)
                .map_err(|error| error.or_remedy("list points, as in [[0, 0], [10, 0]], or name a .dxf file")),
        }
    }
}

by_hand!(Lines, Lines::read, |generator| {
    json_schema!({ "anyOf": [curve(), { "type": "number" }, generator.subschema_for::<DxfKeys>()] })
});

/// Turns what a deck draws into curves. It reads each DXF file once.
pub struct Tracer<'a> {
    folder: &'a Path,
    files: HashMap<PathBuf, Dxf>,
}

impl Tracer<'_> {
    /// Returns the paths of the region or group `name`.
    pub fn paths(&mut self, name: &Name, lines: &Placed<Lines>, are_closed: bool) -> Result<Vec<Vec<Curve>>> {
        let fewest = if are_closed { 3 } else { 2 };
        match &lines.value {
            Lines::Points(points) if points.len() >= fewest => {
                Ok(vec![Curve::through(&[points, &points[..usize::from(are_closed)]].concat())])
            }
            Lines::Points(_) | Lines::Level(_) => Err(lines.field.error(format!("must list at least {fewest} points"))),
            Lines::Dxf(DxfKeys { file, layer, scale }) => {
                let (path, here) = (self.folder.join(file.replace('\\', "/")), |error: crate::error::Error| {
                    error.at(lines.field.place())
                });
                let file = match self.files.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Dxf::read(&path).map_err(here)?),
                };
                file.paths(layer.as_ref().unwrap_or(&name.text), *scale, are_closed).map_err(here)
            }
        }
    }

    fn layer(&mut self, name: &Name, lines: &Placed<Lines>) -> Result<Outline> {
        if let Lines::Level(height) = lines.value {
            return Ok(Outline::Level(height));
        }
        let [line] = self.paths(name, lines, false)?.try_into().map_err(|paths: Vec<Vec<Curve>>| {
            let at = crate::text::show_place(paths[1][0].ends[0].as_slice());
            lines
                .field
                .error(format!("must be one line, but another starts at {at}"))
                .remedy("join the lines end to end")
        })?;
        Ok(Outline::Below(line))
    }

    fn outline(&mut self, name: &Name, keys: &Placed<RegionKeys>) -> Result<Outline> {
        match (&keys.value.polygon, &keys.value.circle, &keys.value.layer) {
            (Some(polygon), None, None) => self.paths(name, polygon, true).map(Outline::Rings),
            (None, Some(circle), None) => Ok(Outline::Rings(vec![Curve::circle(circle.centre.into(), circle.radius)])),
            (None, None, Some(layer)) => self.layer(name, layer),
            _ => Err(keys.field.error("needs exactly one of `polygon`, `circle` and `layer`")),
        }
    }
}

/// The parts of a deck that its drawing depends on.
pub struct Plan<'a> {
    pub regions: &'a [(Name, Placed<RegionKeys>)],
    pub groups: &'a [(Name, Placed<GroupKeys>)],
    pub materials: &'a [MaterialSpec],
    pub structures: &'a [Structure],
    pub stages: &'a [StageSpec],
}

impl Plan<'_> {
    /// A region that is dug out, and that no material names, keeps the materials of the ground that it is drawn on.
    fn role(&self, name: &Name, keys: &RegionKeys) -> Role {
        let own = name.text.to_lowercase();
        let is_named =
            |other: &Name| other.unsliced().into_iter().chain([&*other.text]).any(|text| text.to_lowercase() == own);
        let covered = || self.materials.iter().flat_map(|own| &own.regions);
        let mut changed =
            self.stages.iter().flat_map(|stage| stage.remove.iter().chain(stage.materials.iter().map(|own| &own.0)));
        if keys.hole {
            Role::Hole
        } else if covered().any(is_named) || !changed.any(is_named) {
            Role::Ground
        } else if keys.circle.is_none() && covered().any(|own| own.text.eq_ignore_ascii_case("all")) {
            // A circle that is dug is a tunnel, though `all` covers it.
            Role::Doubtful
        } else {
            Role::Overlay
        }
    }

    /// Refuses a name that stands for two things.
    fn check_names(&self) -> Result<()> {
        let mut taken = HashSet::from(["all", "boundary", UNDERSIDE].map(String::from));
        taken.extend(AXIS_NAMES.iter().flat_map(|axis| [format!("{axis}min"), format!("{axis}max")]));
        let mut names = self.regions.iter().map(|own| &own.0).chain(self.groups.iter().map(|own| &own.0));
        names.find(|name| !taken.insert(name.text.to_lowercase())).map_or(Ok(()), |name| {
            let message = format!("`{}` is already the name of a region or of a built-in group", name.text);
            Err(name.place.error(message).remedy("choose another name"))
        })
    }

    /// Gives the lines of structures enough cells, and a node at each end of a bar that lies on one. Returns those ends.
    fn fit_structures(&self, marks: &mut Vec<Mark>, up: usize, is_solid: bool) -> Vec<crate::tensor::Vec3> {
        let (mut curves, mut toes) = (Vec::new(), Vec::new());
        for mark in marks.iter_mut() {
            let is_used = |group: &Name| group.text.to_lowercase() == mark.name.to_lowercase();
            if let (Figure::Lines(paths), true) =
                (&mark.figure, self.structures.iter().flat_map(Structure::groups).any(is_used))
            {
                let longest = paths.iter().map(|path| path.iter().map(Curve::length).sum()).fold(0.0, f64::max);
                let size = Some(AT_TOE * *mark.size.get_or_insert(longest / ALONG_STRUCTURE[usize::from(is_solid)]));
                let mut interfaces =
                    self.structures.iter().filter(|own| own.is_interface()).flat_map(Structure::groups);
                for path in paths.iter().take(if !is_solid && interfaces.any(is_used) { usize::MAX } else { 0 }) {
                    let (from, to) = (path[0].ends[0], path[path.len() - 1].ends[1]);
                    let (name, place) = (format!("{}.toe-{}", mark.name, toes.len() + 1), mark.place.clone());
                    let figure = Figure::Point(if from.y < to.y { from } else { to });
                    toes.extend(((from.y - to.y).abs() > (from.x - to.x).abs()).then_some(Mark {
                        name,
                        place,
                        figure,
                        size,
                    }));
                }
                curves.extend(paths.iter().flatten().copied());
            }
        }
        marks.extend(toes);
        let (mut joints, mut points) = (Vec::new(), Vec::new());
        for Structure { name, member } in self.structures {
            for &end in member.bars().as_flattened() {
                let point = Point::from([end[0], end[up]]);
                if curves.iter().any(|curve| curve.distance(point) < 1e-9 * curve.length()) {
                    joints.push(end);
                    if !points.contains(&point) {
                        points.push(point);
                        let (place, name) = (name.place.clone(), format!("{}.joint-{}", name.text, points.len()));
                        marks.push(Mark { name, place, figure: Figure::Point(point), size: None });
                    }
                }
            }
        }
        joints
    }

    /// Returns the drawing, if there are regions. Paths start from `folder`, and `up` is the vertical axis.
    pub fn drawing(&self, folder: &Path, extrude: Option<&Placed<ExtrudeKeys>>, up: usize) -> Result<Option<Drawing>> {
        let Some((_, first)) = self.regions.first() else {
            return self.groups.iter().try_for_each(|(_, group)| group.check_is_box()).map(|()| None);
        };
        self.check_names()?;
        if first.field.dim == 3 && extrude.is_none() {
            return Err(first
                .field
                .error("is a section, but the analysis is 3D")
                .remedy("sweep it, as in mesh.extrude = { length = 20 }"));
        }
        if up == 0 {
            return Err(first.field.error("is a section with x across it, so x cannot be `up`"));
        }
        if self.regions.len() + self.groups.len() > MAX_NAMES {
            return Err(first
                .field
                .error(format!("is one of over {MAX_NAMES} regions and groups"))
                .remedy("give a mesh file"));
        }
        let (mut tracer, mut regions) = (Tracer { folder, files: HashMap::new() }, Vec::new());
        for (name, keys) in self.regions {
            let (outline, role) = (tracer.outline(name, keys)?, self.role(name, &keys.value));
            regions.push(Region {
                name: name.text.clone(),
                place: name.place.clone(),
                outline,
                role,
                size: keys.value.size,
            });
        }
        let mut marks =
            self.groups.iter().map(|(name, keys)| keys.mark(name, &mut tracer, up)).collect::<Result<_>>()?;
        let joints = self.fit_structures(&mut marks, up, extrude.is_some());
        let mut extrusion = extrude.map(|own| own.value.extrusion(&own.field, up)).transpose()?;
        if let Some(own) = &mut extrusion {
            let corners = self.groups.iter().filter_map(|(_, keys)| keys.bounds()).flatten();
            own.stops = corners.chain(joints).map(|corner| corner[own.axis()]).collect();
        }
        Ok(Some(Drawing { regions, marks, size: None, is_adapted: false, extrusion }))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ends {
    #[default]
    Smooth,
    Fixed,
}

#[derive(Deserialize, JsonSchema)]
pub struct ExtrudeKeys {
    /// How far the section is swept.
    #[schemars(extend("exclusiveMinimum" = 0))]
    length: f64,
    /// The number of equal slices. Each region or group G gives G-1, G-2 and so on.
    #[schemars(range(min = 1, max = MAX_SLICES))]
    slices: Option<Placed<usize>>,
    /// For unequal slices, where one ends and the next begins.
    #[schemars(length(min = 0, max = MAX_SLICES))]
    breaks: Option<Placed<Vec<f64>>>,
    /// The length of cells along the sweep: by default their size in the section.
    #[schemars(extend("exclusiveMinimum" = 0))]
    size: Option<f64>,
    /// How the two ends are held, in a deck with no [supports]: "smooth" by default.
    pub ends: Option<Placed<Ends>>,
}

impl ExtrudeKeys {
    /// `field` is that of the table, and `up` the vertical axis.
    fn extrusion(&self, field: &Field, up: usize) -> Result<Extrusion> {
        let slices = match (&self.breaks, &self.slices) {
            (Some(_), Some(slices)) => return Err(slices.field.unwanted("says nothing beside `breaks`")),
            (Some(breaks), None) => [&[0.0][..], &breaks.value, &[self.length]].concat(),
            (None, slices) => {
                let count = slices.as_ref().map_or(1, |slices| slices.value);
                (0..count).map(|k| self.length * k as f64 / count as f64).chain([self.length]).collect()
            }
        };
        if !slices.is_sorted_by(|a, b| a < b) {
            return Err(field.error("must have `breaks` that rise from 0 to its `length`"));
        }
        Ok(Extrusion { slices, stops: Vec::new(), size: self.size, up })
    }
}
