//! The water table, the ground below it, and the free water that stands on the ground.

use super::camera::{Camera, WIDTH};
use super::canvas::{Canvas, area, line, triangle};
use super::raster::Raster;
use crate::model::{Model, Stage};
use crate::tensor::{Vec3, add_scaled, mean, norm, sub};

/// The straight pieces that the table is drawn in, along each side of the model.
const PIECES: usize = 360;

/// Returns the point of the water table above or below `point`.
fn on_table(stage: &Stage, up: usize, mut point: Vec3) -> Vec3 {
    point[up] = 0.0;
    point[up] = stage.water.table_head(point);
    point
}

fn along(from: Vec3, to: Vec3, pieces: usize) -> impl Iterator<Item = Vec3> {
    (0..=pieces).map(move |k| add_scaled(from, k as f64 / pieces as f64, sub(to, from)))
}

/// Returns the lowest and the highest level of a stage's water table within the model, if it has one.
pub fn levels(model: &Model, stage: &Stage) -> Option<[f64; 2]> {
    let ([low, high], up) = (model.domain.mesh.bounds(), model.domain.up);
    let heights = along(low, high, PIECES).map(|point| on_table(stage, up, point)[up]);
    let range = heights.fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], own| [least.min(own), most.max(own)]);
    stage.water.has_table().then_some(range)
}

/// Returns the box around the ground, raised to take in any water that stands no deeper than the model is large.
pub fn bounds(model: &Model) -> [Vec3; 2] {
    let ([low, mut high], up) = (model.domain.mesh.bounds(), model.domain.up);
    let limit = high[up] + norm(sub(high, low));
    let tops = model.stages.iter().filter_map(|stage| Some(levels(model, stage)?[1]));
    high[up] = tops.fold(high[up], f64::max).min(limit);
    [low, high]
}

/// Returns the corners of the model's plan in order, and the first again. A plane model has only two.
fn plan(camera: &Camera) -> Vec<Vec3> {
    let corner = |ends: &[usize; 2]| {
        let mut corner = camera.bounds[0];
        camera.level.iter().zip(ends).for_each(|(&axis, &end)| corner[axis] = camera.bounds[end][axis]);
        corner
    };
    [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]].iter().take(if camera.dim == 3 { 5 } else { 2 }).map(corner).collect()
}

/// Marks the free water of a plane model: the open pixels below the table that can be reached from where it `presses`.
fn pools(camera: &Camera, raster: &Raster, stage: &Stage, presses: &[[Vec3; 2]]) -> Vec<bool> {
    let [low, high] = camera.bounds;
    let is_water = |pixel: usize| {
        let point = camera.unproject(raster.place(pixel));
        let is_within = (0..2).all(|axis| (low[axis]..=high[axis]).contains(&point[axis]));
        is_within && raster.get(pixel).is_none() && stage.water.table_head(point) > 0.0
    };
    let seed = |&[at, toward]: &[Vec3; 2]| raster.pixel(add_scaled(camera.project(at), -1.5, camera.turn(toward)));
    let (mut marks, mut waiting) = (vec![false; raster.len()], Vec::from_iter(presses.iter().filter_map(seed)));
    while let Some(pixel) = waiting.pop() {
        if marks.get(pixel) == Some(&false) && is_water(pixel) {
            marks[pixel] = true;
            waiting.extend([pixel + 1, pixel + WIDTH, pixel.wrapping_sub(1), pixel.wrapping_sub(WIDTH)]);
        }
    }
    marks
}

/// Marks the free water of a solid: the table, wherever it is in the open.
fn surface(camera: &Camera, raster: &Raster, stage: &Stage) -> Vec<bool> {
    let (corners, mut marks) = (plan(camera), vec![false; raster.len()]);
    let pieces = |to: Vec3| (2.0 * camera.scale * norm(sub(to, corners[0]))).ceil() as usize;
    for start in along(corners[0], corners[1], pieces(corners[1])) {
        for point in along(start, add_scaled(start, 1.0, sub(corners[3], corners[0])), pieces(corners[3])) {
            let place = camera.project(on_table(stage, camera.up, point));
            raster.pixel(place).into_iter().for_each(|pixel| marks[pixel] |= raster.is_open(place));
        }
    }
    marks
}

pub fn draw(canvas: &mut Canvas, camera: &Camera, raster: &Raster, stage: &Stage) {
    if !stage.water.has_table() {
        return;
    }
    let is_wet =
        |pixel| raster.get(pixel).is_some() && stage.water.table_head(camera.unproject(raster.place(pixel))) > 0.0;
    canvas.path("pixels wet", &area(&(0..raster.len()).map(is_wet).collect::<Vec<_>>()));
    if let Some(total) = stage.totals.iter().find(|total| total.label == "free water") {
        let marks =
            if camera.dim == 3 { surface(camera, raster, stage) } else { pools(camera, raster, stage, &total.arrows) };
        canvas.path("pixels pool", &area(&marks));
    }
    let (corners, mut parts) = (plan(camera), Vec::new());
    let slack = 0.5 / camera.scale;
    let range = camera.bounds[0][camera.up] - slack..=camera.bounds[1][camera.up] + slack;
    for side in corners.windows(2) {
        let points: Vec<Vec3> =
            along(side[0], side[1], PIECES).map(|point| on_table(stage, camera.up, point)).collect();
        for piece in points.windows(2).filter(|piece| piece.iter().all(|point| range.contains(&point[camera.up]))) {
            parts.extend(raster.visible_parts(camera.project(piece[0]), camera.project(piece[1])));
        }
    }
    canvas.path("table", &parts.iter().map(|part| line(part)).collect::<String>());
    if let Some(&part) = parts.get(parts.len() / (4 * corners.len())) {
        canvas.path("water", &triangle(mean(part), [0.0, 1.0, 0.0], 10.0, 6.0));
    }
}
