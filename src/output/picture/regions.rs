//! The named regions of the ground, and where to write their names.

use super::camera::WIDTH;
use super::canvas::Canvas;
use super::raster::Raster;
use crate::deck::Name;
use crate::model::Model;

/// No more regions than these are told apart, and named in one panel.
const MAX_REGIONS: usize = 200;
const MAX_LABELS: usize = 30;

pub struct Regions {
    /// The materials' names come first. They stand for the cells that are in no region.
    names: Vec<String>,
    /// The smallest region that each cell is in.
    pub of_cell: Vec<u16>,
}

impl Regions {
    /// Takes the regions that the deck uses, and then those that the mesh names. It is collective.
    pub fn new(model: &Model) -> Self {
        let (deck, domain) = (&model.deck, &model.domain);
        let used = deck.materials.iter().flat_map(|material| &material.regions).chain(&deck.initial.inactive);
        let used = used
            .chain(deck.stages.iter().flat_map(|stage| {
                stage.remove.iter().chain(&stage.add).chain(stage.materials.iter().map(|own| &own.0))
            }))
            .cloned();
        let groups = domain.mesh.groups.iter().filter(|group| group.listed_dim() == domain.dim());
        // Abaqus starts the names of its own sets with an underscore.
        let named = groups.filter_map(|group| group.name.clone().filter(|name| !name.starts_with('_')));
        let mut wanted: Vec<Name> = Vec::new();
        for name in used.chain(named.map(|text| Name { text, place: deck.mesh.place.clone() })) {
            if wanted.len() < MAX_REGIONS && name.text != "all" && wanted.iter().all(|own| own.text != name.text) {
                wanted.push(name);
            }
        }
        let mut names: Vec<String> = deck.materials.iter().map(|material| material.name.text.clone()).collect();
        let mut of_cell: Vec<u16> = domain.first_materials.iter().map(|&material| material as u16).collect();
        let mut sizes = vec![usize::MAX; of_cell.len()];
        for (name, cells) in wanted.iter().zip(domain.regions(deck, &wanted)) {
            let size = model.ranks().count(cells.iter().filter(|&&cell| domain.mesh.owns_cell(cell as usize)).count());
            for cell in cells.into_iter().map(|cell| cell as usize) {
                if size < sizes[cell] {
                    (sizes[cell], of_cell[cell]) = (size, names.len() as u16);
                }
            }
            names.push(name.text.clone());
        }
        Self { names, of_cell }
    }

    /// Writes the name of each region that is in sight, at the pixel that lies deepest within it.
    pub fn label(&self, canvas: &mut Canvas, raster: &Raster) {
        let region = |pixel: usize| raster.get(pixel).map(|sample| usize::from(sample.look.region));
        // This is the distance transform of Rosenfeld and Pfaltz. A name is wide, so a step down counts for more.
        let (count, steps) = (raster.len(), [(1, 1), (WIDTH, 2)]);
        let mut distances = vec![u32::MAX; count];
        let forward = (0..count).map(|pixel| (pixel, steps.map(|(by, cost)| (pixel.wrapping_sub(by), cost))));
        let backward = (0..count).rev().map(|pixel| (pixel, steps.map(|(by, cost)| (pixel + by, cost))));
        for (pixel, neighbours) in forward.chain(backward).filter(|(pixel, _)| region(*pixel).is_some()) {
            for (other, cost) in neighbours {
                let beyond = if region(other) == region(pixel) { distances[other] } else { 0 };
                distances[pixel] = distances[pixel].min(beyond + cost);
            }
        }
        let mut deepest = vec![(0, Vec::new()); self.names.len()];
        for (pixel, region) in (0..count).filter_map(|pixel| Some((pixel, region(pixel)?))) {
            let (distance, pixels) = &mut deepest[region];
            if distances[pixel] > *distance {
                (*distance, *pixels) = (distances[pixel], Vec::new());
            }
            pixels.extend((distances[pixel] == *distance).then_some(pixel));
        }
        let mut seen: Vec<_> =
            deepest.into_iter().zip(&self.names).filter(|((distance, _), _)| *distance > 0).collect();
        seen.sort_by_key(|((distance, _), _)| std::cmp::Reverse(*distance));
        for ((_, mut pixels), name) in seen.into_iter().take(MAX_LABELS) {
            pixels.sort_by_key(|pixel| pixel % WIDTH);
            // A name that was moved aside would seem to be another region's, so it is left out instead.
            let places = [2, 1, 3].map(|quarters| raster.place(pixels[quarters * pixels.len() / 4]));
            if let Some(place) = places.into_iter().find(|&place| canvas.has_room(place, name)) {
                canvas.label("region", place, [0.0; 3], name);
            }
        }
    }
}
