//! The ground itself: the cells of a plane model, or the outer faces of a solid that look toward the camera.
//!
//! Each such facet is a polygon, which stays sharp however far the picture is enlarged. Where they are too many, the
//! picture has the pixels that they cover instead.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};

use super::camera::{Camera, WIDTH};
use super::canvas::{area, line, run, runs};
use super::raster::{Look, Raster, scan};
use super::regions::Regions;
use crate::element::Shape;
use crate::mesh::topology::Face;
use crate::model::{Domain, Makeup};
use crate::tensor::{Vec3, cross, dot, mean, norm, sub, unit};

/// The colours of the materials, which the report's `figures.js` has too.
const SOILS: [[u8; 3]; 8] = [
    [221, 204, 153],
    [153, 187, 204],
    [187, 170, 204],
    [170, 204, 153],
    [221, 170, 153],
    [187, 187, 187],
    [153, 204, 196],
    [204, 187, 102],
];
/// The direction toward the light, in parts to the right, down and away.
const LIGHT: Vec3 = [-0.36, -0.8, -0.48];
/// Facets meet in a crease if the cosine of the angle between them is below this.
const CREASE: f64 = 0.8;
/// The most facets that are put in order behind one another.
const LAYERS: usize = 12;

/// Returns the colour of a material, with this percentage of light.
pub fn colour(material: usize, light: u8) -> String {
    let parts = SOILS[material % SOILS.len()].map(|part| u32::from(part) * u32::from(light) / 100);
    format!("#{:02x}{:02x}{:02x}", parts[0], parts[1], parts[2])
}

/// A cell or face as it appears in the panel.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Facet {
    points: [Vec3; 8],
    normal: Vec3,
    count: u32,
    look: Look,
}

impl Facet {
    fn polygon(&self) -> &[Vec3] {
        &self.points[..self.count as usize]
    }

    /// Returns a width for its edges that leaves room for its colour, in hundredths of a pixel.
    fn edge_width(&self) -> u32 {
        let flat = |point: &Vec3| [point[0] - self.points[0][0], point[1] - self.points[0][1], 0.0];
        let area: f64 = self.polygon().windows(2).map(|pair| cross(flat(&pair[0]), flat(&pair[1]))[2] / 2.0).sum();
        ((6.0 * area.abs().sqrt()) as u32).next_power_of_two().clamp(2, 64)
    }
}

/// This projects cells and faces into facets, and draws them.
pub struct Renderer<'a> {
    pub domain: &'a Domain,
    pub camera: &'a Camera,
    pub regions: &'a Regions,
}

impl Renderer<'_> {
    fn facet(&self, active: &Makeup, cell: usize, shape: Shape, nodes: &[u32]) -> Facet {
        let (mut facet, corners) = (Facet::zeroed(), shape.corners());
        let place = |a: usize| self.camera.project(self.domain.mesh.points[nodes[a] as usize]);
        for a in 0..corners {
            let is_curved = |middle: &Vec3| norm(sub(*middle, mean([place(a), place((a + 1) % corners)]))) > 0.02;
            let middle = (nodes.len() > corners).then(|| place(corners + a)).filter(is_curved);
            for point in [place(a)].into_iter().chain(middle) {
                facet.points[facet.count as usize] = point;
                facet.count += 1;
            }
        }
        let light = if self.camera.dim == 3 {
            // The panel's axes are right-handed, as the model's are.
            facet.normal = unit(cross(sub(place(2), place(0)), sub(place(corners - 1), place(1))));
            2 * (40.0 + 10.0 * dot(facet.normal, LIGHT)).round() as u8
        } else {
            100
        };
        let soil = (active.material(cell) % SOILS.len()) as u8;
        Facet { look: Look { soil, light, region: self.regions.of_cell[cell] }, ..facet }
    }

    /// Yields this rank's own facets. Those of a solid are among its exposed `faces`.
    fn facets(&self, active: &Makeup, faces: &[Face], is_curved: bool) -> impl Iterator<Item = Facet> {
        let mesh = &self.domain.mesh;
        let cells = mesh.own_cells().take_while(|_| mesh.dim == 2).filter(|&cell| active[cell]);
        let of_face = move |face: &Face| {
            let (corners, count) = face.corners(mesh);
            let shape = if count == 3 { Shape::Tri3 } else { Shape::Quad4 };
            let (shape, nodes) = if is_curved { face.side(mesh) } else { (shape, corners[..count].to_vec()) };
            self.facet(active, face.cell as usize, shape, &nodes)
        };
        let outer = faces.iter().filter(|face| face.is_own(mesh)).map(of_face).filter(|facet| facet.normal[2] < 0.0);
        cells.map(|cell| self.facet(active, cell, mesh.cells.shape(cell), mesh.cells.nodes(cell))).chain(outer)
    }

    /// Draws the `active` cells, with their edges if they make no more than `most` facets. It is collective, and only
    /// the root's drawing is whole.
    pub fn draw(&self, active: &Makeup, most: usize) -> Rendering {
        let (mesh, mut raster) = (&self.domain.mesh, Raster::new(self.camera.height));
        let faces = if mesh.dim == 3 { self.domain.topology.exposed(mesh, active) } else { Vec::new() };
        if mesh.ranks().count(self.facets(active, &faces, false).take(most + 1).count()) > most {
            self.facets(active, &faces, false).for_each(|facet| raster.paint(facet.polygon(), 0, facet.look));
            let raster = raster.merged(mesh.ranks());
            return Rendering { drawing: pixels(&raster), raster, has_edges: false };
        }
        let mut facets = mesh.ranks().concat(self.facets(active, &faces, true).collect());
        // This order is the same on any number of ranks.
        facets.sort_by_key(|facet| mean(facet.polygon().iter().copied()).map(f64::to_bits));
        facets.iter().zip(0..).for_each(|(facet, index)| raster.paint(facet.polygon(), index, facet.look));
        Rendering { drawing: polygons(&facets, &raster) + &outline(&facets, &raster), raster, has_edges: true }
    }
}

pub struct Rendering {
    /// The SVG elements of the ground.
    pub drawing: String,
    pub raster: Raster,
    pub has_edges: bool,
}

/// Returns a layer for each facet that is in sight, above the layers of those that it hides in part.
fn layers(facets: &[Facet], raster: &Raster) -> Vec<Option<usize>> {
    let shows = |facet: &Facet| raster.shows(mean(facet.polygon().iter().copied())).then_some(0);
    let (mut layers, mut overlaps): (Vec<_>, Vec<_>) = (facets.iter().map(shows).collect(), Vec::new());
    for (index, facet) in facets.iter().enumerate() {
        scan(facet.polygon(), |pixel, depth| match raster.get(pixel) {
            Some(front) if front.facet as usize == index => layers[index] = Some(0),
            Some(front) if front.depth + 1.0 < depth => overlaps.push((index, front.facet as usize)),
            _ => {}
        });
    }
    overlaps.sort_unstable();
    overlaps.dedup();
    for _ in 0..LAYERS {
        for &(behind, front) in &overlaps {
            layers[front] = layers[front].max(layers[behind].map(|layer| layer + 1));
        }
    }
    layers
}

fn polygons(facets: &[Facet], raster: &Raster) -> String {
    let mut paths: BTreeMap<_, String> = BTreeMap::new();
    for (facet, layer) in facets.iter().zip(layers(facets, raster)).filter(|(_, layer)| layer.is_some()) {
        let key = (layer, facet.look.soil, facet.look.light, facet.edge_width());
        *paths.entry(key).or_default() += &(line(facet.polygon()) + "z");
    }
    let element = |((_, soil, light, width), path): ((_, u8, u8, u32), String)| {
        let (fill, width) = (colour(soil.into(), light), f64::from(width) / 100.0);
        format!("<path class='cells' fill='{fill}' stroke-width='{width}' d='{path}'/>\n")
    };
    paths.into_iter().map(element).collect()
}

/// Draws the silhouette, the creases and the borders between regions.
fn outline(facets: &[Facet], raster: &Raster) -> String {
    let mut edges: BTreeMap<[[u64; 3]; 2], &Facet> = BTreeMap::new();
    for facet in facets {
        for (a, b) in facet.polygon().iter().zip(facet.polygon().iter().cycle().skip(1)) {
            let mut ends = [a, b].map(|end| end.map(f64::to_bits));
            ends.sort_unstable();
            let is_smooth = |other: &Facet| facet.normal == other.normal || dot(facet.normal, other.normal) > CREASE;
            let is_alike = |other: &Facet| (other.look.region, other.look.soil) == (facet.look.region, facet.look.soil);
            if edges.insert(ends, facet).is_some_and(|other| is_alike(other) && is_smooth(other)) {
                edges.remove(&ends);
            }
        }
    }
    let ends = edges.into_keys().map(|ends| ends.map(|end| end.map(f64::from_bits)));
    let path: String = ends.flat_map(|[a, b]| raster.visible_parts(a, b)).map(|part| line(&part)).collect();
    format!("<path class='outline' d='{path}'/>\n")
}

fn pixels(raster: &Raster) -> String {
    let looks: Vec<Option<Look>> = (0..raster.len()).map(|pixel| Some(raster.get(pixel)?.look)).collect();
    let mut paths: BTreeMap<_, String> = BTreeMap::new();
    for (look, first, count) in runs(&looks).filter_map(|(first, count)| Some((looks[first]?, first, count))) {
        *paths.entry((look.soil, look.light)).or_default() += &run(first, count);
    }
    let element = |((soil, light), path): ((u8, u8), String)| {
        format!("<path class='pixels' fill='{}' d='{path}'/>\n", colour(soil.into(), light))
    };
    let region = |pixel: usize| looks.get(pixel).copied().flatten().map(|look| (look.region, look.soil));
    let is_border = |pixel: usize| [1, WIDTH].iter().any(|step| region(pixel + step) != region(pixel));
    let borders = area(&(0..raster.len()).map(is_border).collect::<Vec<_>>());
    paths.into_iter().map(element).collect::<String>() + &format!("<path class='pixels border' d='{borders}'/>\n")
}
