//! Takes the lines and arcs on one layer of a DXF drawing, and joins them into paths.

use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::path::Path;

use dxf::entities::{Entity, EntityType};

use super::curve::{Curve, Point};
use super::paths::{bounds, diagonal};
use super::rounding::{Nodes, Rounding};
use crate::error::{Error, Result};
use crate::text::{self, excerpt, show_place};

const MAX_BYTES: u64 = 64 << 20;
const MAX_CURVES: usize = 20_000;
const BINARY: &[u8] = b"AutoCAD Binary DXF";

pub struct Dxf {
    name: String,
    drawing: dxf::Drawing,
}

/// Returns the curves of a polyline, from each vertex's place and the bulge of the side after it.
fn polyline(vertices: Vec<(Point, f64)>, is_closed: bool) -> Vec<Curve> {
    let sides = (0..vertices.len().saturating_sub(usize::from(!is_closed)))
        .map(|k| (vertices[k], vertices[(k + 1) % vertices.len()]));
    sides.flat_map(|((from, bulge), (to, _))| Curve::arc(from, to, 4.0 * bulge.atan())).collect()
}

/// Returns the curves of an entity; an annotation has none. An `Err` names a kind of entity that cannot be read.
fn curves(entity: &Entity) -> std::result::Result<Vec<Curve>, &'static str> {
    let flat = |point: &dxf::Point| Point::new(point.x, point.y);
    let (curves, normal) = match &entity.specific {
        EntityType::Line(line) => return Ok(Curve::through(&[flat(&line.p1), flat(&line.p2)])),
        EntityType::Circle(circle) => (Curve::circle(flat(&circle.center), circle.radius), &circle.normal),
        EntityType::Arc(arc) => {
            let start = arc.start_angle.to_radians();
            let turn = TAU - (start - arc.end_angle.to_radians()).rem_euclid(TAU);
            let at = |share: f64| {
                flat(&arc.center) + arc.radius * Point::new((start + share * turn).cos(), (start + share * turn).sin())
            };
            (
                [0.0, 0.5].iter().flat_map(|&from| Curve::arc(at(from), at(from + 0.5), 0.5 * turn)).collect(),
                &arc.normal,
            )
        }
        EntityType::LwPolyline(line) => {
            let vertices = line.vertices.iter().map(|vertex| (Point::new(vertex.x, vertex.y), vertex.bulge));
            (polyline(vertices.collect(), line.is_closed()), &line.extrusion_direction)
        }
        EntityType::Polyline(line) if line.is_3d_polygon_mesh() || line.is_polyface_mesh() => return Err("a 3D mesh"),
        EntityType::Polyline(line) => {
            let vertices = line.vertices().filter(|vertex| !vertex.is_spline_frame_control_point());
            (polyline(vertices.map(|own| (flat(&own.location), own.bulge)).collect(), line.is_closed()), &line.normal)
        }
        EntityType::Spline(_) => return Err("a spline"),
        EntityType::Ellipse(_) => return Err("an ellipse"),
        EntityType::Insert(_) => return Err("a block"),
        EntityType::MLine(_) | EntityType::Region(_) => return Err("a multiline or a region"),
        _ => return Ok(Vec::new()),
    };
    if normal.x.hypot(normal.y) > 1e-9 * normal.z.abs() {
        return Err("a curve out of the x-y plane");
    }
    // Mirroring turns an entity's own axes over.
    let mirrored = |curve: Curve| Curve { ends: curve.ends.map(|end| Point::new(-end.x, end.y)), turn: -curve.turn };
    Ok(if normal.z < 0.0 { curves.into_iter().map(mirrored).collect() } else { curves })
}

impl Dxf {
    pub fn read(path: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            return Err(Error::input(format!("{} is over the limit of {} MiB", path.display(), MAX_BYTES >> 20))
                .remedy("save only the layers of the section"));
        }
        Self::parse(&path.display().to_string(), &crate::mesh::limits::read_file(path)?)
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = (!bytes.starts_with(BINARY)).then(|| text::decode(bytes));
        let mut bytes = text.as_ref().map_or(bytes, |text| text.as_bytes());
        let drawing = dxf::Drawing::load_with_encoding(&mut bytes, encoding_rs::UTF_8).map_err(|cause| {
            Error::input(format!("{name}: this cannot be read as DXF: {cause}"))
                .remedy("save it again as DXF; a DWG file is not read")
        })?;
        Ok(Self { name: name.into(), drawing })
    }

    fn error(&self, layer: &str, complaint: String) -> Error {
        Error::input(format!("{}: the layer `{}` {complaint}", self.name, excerpt(layer)))
    }

    fn curves_on(&self, layer: &str, scale: f64) -> Result<Vec<Curve>> {
        let entities = || self.drawing.entities().filter(|entity| !entity.common.is_in_paper_space);
        let is_on = |entity: &&Entity| entity.common.layer.to_lowercase() == layer.to_lowercase();
        let explode = "explode it, or turn it into polylines, or move it to another layer";
        if let Some(block) = self
            .drawing
            .blocks()
            .find(|own| layer != "0" && !own.name.starts_with('*') && own.entities.iter().any(|own| is_on(&own)))
        {
            return Err(self
                .error(layer, format!("has lines inside the block `{}`", excerpt(&block.name)))
                .remedy(explode));
        }
        let mut all = Vec::new();
        for entity in entities().filter(is_on) {
            all.extend(curves(entity).map_err(|what| self.error(layer, format!("has {what}")).remedy(explode))?);
        }
        all.iter_mut().for_each(|curve| curve.ends = curve.ends.map(|end| end * scale));
        if all.is_empty() {
            let layers: BTreeSet<&str> = entities().map(|entity| entity.common.layer.as_str()).collect();
            return Err(self.error(layer, "has no lines".into()).suggest(layer, &Vec::from_iter(layers)));
        }
        if all.len() > MAX_CURVES
            || !all.iter().flat_map(|curve| curve.ends).all(|end| end.iter().all(|x| x.abs() <= 1e30))
        {
            return Err(self
                .error(layer, format!("has over {MAX_CURVES} lines, or a coordinate beyond 1e30"))
                .remedy("simplify it"));
        }
        Ok(all)
    }

    /// Returns a layer's paths, with coordinates times `scale`. They must all close if `are_closed`.
    pub fn paths(&self, layer: &str, scale: f64, are_closed: bool) -> Result<Vec<Vec<Curve>>> {
        let curves = self.curves_on(layer, scale)?;
        let size = diagonal(bounds(&curves));
        // A drawing has every digit, so its rounding does not show. Ends are joined within a fixed share of its size.
        let (nodes, ends) = Nodes::of_curves(&curves, Rounding { least: 2e-5 * size, most: 2e-5 * size });
        let mut leaving: Vec<Vec<(u32, Curve)>> = vec![Vec::new(); nodes.points.len()];
        let is_same = |a: &(u32, Curve), to: u32, turn: f64| a.0 == to && (a.1.turn - turn).abs() < 1e-6;
        for (curve, [a, b]) in curves.iter().zip(ends).filter(|(_, [a, b])| a != b) {
            // Drawings often have a line twice.
            if !leaving[a as usize].iter().any(|own| is_same(own, b, curve.turn)) {
                let curve = Curve { ends: [a, b].map(|node| nodes.points[node as usize]), turn: curve.turn };
                leaving[a as usize].push((b, curve));
                leaving[b as usize].push((a, curve.reversed()));
            }
        }
        let at = |node: usize| show_place(nodes.points[node].as_slice());
        let loose: Vec<usize> = (0..leaving.len()).filter(|&node| leaving[node].len() % 2 == 1).collect();
        if let Some(fork) = leaving.iter().position(|own| own.len() > 2).filter(|_| are_closed) {
            return Err(self
                .error(layer, format!("has lines that fork at {}", at(fork)))
                .remedy("keep only the outline on this layer, or give each part a layer"));
        }
        if let (true, [first, others @ ..]) = (are_closed, &loose[..]) {
            let gap = |node: &&usize| (nodes.points[**node] - nodes.points[*first]).norm();
            let other = others.iter().min_by(|a, b| gap(a).total_cmp(&gap(b))).expect("loose ends come in pairs");
            return Err(self
                .error(layer, format!("has a gap between {} and {}", at(*first), at(*other)))
                .remedy("close the outline there"));
        }
        let mut paths = Vec::new();
        for start in loose.into_iter().chain(0..leaving.len()) {
            while !leaving[start].is_empty() {
                let (mut node, mut path) = (start as u32, Vec::new());
                while let Some((next, curve)) = leaving[node as usize].pop() {
                    leaving[next as usize].retain(|own| !is_same(own, node, -curve.turn));
                    path.push(curve);
                    node = next;
                }
                paths.push(path);
            }
        }
        if paths.is_empty() { Err(self.error(layer, "has only lines of no length".into())) } else { Ok(paths) }
    }
}
