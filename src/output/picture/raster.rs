//! A depth buffer, which says what each pixel of a panel shows.

use bytemuck::{Pod, Zeroable};

use super::camera::WIDTH;
use crate::ranks::Ranks;
use crate::tensor::{Vec3, add_scaled, sub};

/// Depths that differ by less than this many pixels belong to one surface.
const THICKNESS: f64 = 2.0;

/// How a piece of ground appears.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Look {
    /// The place of the material's colour in the palette.
    pub soil: u8,
    /// The percentage of that colour which the light leaves.
    pub light: u8,
    pub region: u16,
}

/// The nearest ground at a pixel.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Sample {
    pub depth: f32,
    pub facet: u32,
    pub look: Look,
}

const EMPTY: Sample = Sample { depth: f32::INFINITY, facet: 0, look: Look { soil: 0, light: 0, region: 0 } };

pub struct Raster(Vec<Sample>);

/// Visits each pixel whose centre lies in a polygon, with the depth there. The polygon is a fan about its first point.
pub fn scan(polygon: &[Vec3], mut visit: impl FnMut(usize, f32)) {
    let first_from = |place: f64| (place - 0.5).ceil() as usize;
    for pair in polygon[1..].windows(2) {
        let mut corners = [polygon[0], pair[0], pair[1]];
        corners.sort_by(|a, b| a[1].total_cmp(&b[1]));
        let [top, middle, bottom] = corners;
        for row in first_from(top[1])..first_from(bottom[1]) {
            let y = row as f64 + 0.5;
            let crossing = |a: Vec3, b: Vec3| add_scaled(a, (y - a[1]) / (b[1] - a[1]), sub(b, a));
            let bent = if y < middle[1] { crossing(top, middle) } else { crossing(middle, bottom) };
            let straight = crossing(top, bottom);
            let [left, right] = if bent[0] < straight[0] { [bent, straight] } else { [straight, bent] };
            for column in first_from(left[0])..first_from(right[0]).min(WIDTH) {
                let share = (column as f64 + 0.5 - left[0]) / (right[0] - left[0]);
                visit(row * WIDTH + column, (left[2] + share * (right[2] - left[2])) as f32);
            }
        }
    }
}

impl Raster {
    pub fn new(height: usize) -> Self {
        Self(vec![EMPTY; WIDTH * height])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn paint(&mut self, polygon: &[Vec3], facet: u32, look: Look) {
        scan(polygon, |pixel, depth| self.offer(pixel, Sample { depth, facet, look }));
    }

    fn offer(&mut self, pixel: usize, sample: Sample) {
        if let Some(own) = self.0.get_mut(pixel).filter(|own| sample.depth < own.depth) {
            *own = sample;
        }
    }

    /// Returns on the root what all ranks have painted. It is collective.
    pub fn merged(&self, ranks: Ranks) -> Self {
        let mut whole = Self(vec![EMPTY; self.len()]);
        let Ok(()) = ranks.funnel(&self.0, |samples| {
            samples.iter().enumerate().for_each(|(pixel, &sample)| whole.offer(pixel, sample));
            Ok::<_, std::convert::Infallible>(())
        });
        whole
    }

    pub fn get(&self, pixel: usize) -> Option<Sample> {
        self.0.get(pixel).copied().filter(|sample| sample.depth.is_finite())
    }

    /// Returns the number of the pixel that a place lies in, if the panel has it.
    pub fn pixel(&self, [x, y, _]: Vec3) -> Option<usize> {
        let is_inside = (0.0..WIDTH as f64).contains(&x) && (0.0..(self.len() / WIDTH) as f64).contains(&y);
        is_inside.then(|| y as usize * WIDTH + x as usize)
    }

    /// Returns the centre of a pixel, at the depth of any ground there.
    pub fn place(&self, pixel: usize) -> Vec3 {
        let depth = self.get(pixel).map_or(0.0, |sample| sample.depth.into());
        [(pixel % WIDTH) as f64 + 0.5, (pixel / WIDTH) as f64 + 0.5, depth]
    }

    /// Returns how far a place lies in front of the ground.
    fn clearance(&self, place: Vec3) -> f64 {
        let sample = self.pixel(place).and_then(|pixel| self.get(pixel));
        sample.map_or(f64::INFINITY, |sample| f64::from(sample.depth) - place[2])
    }

    /// Says whether a place is in the open, and in sight.
    pub fn is_open(&self, place: Vec3) -> bool {
        self.clearance(place) > THICKNESS
    }

    /// Says whether no ground hides a place, which may lie on the surface.
    pub fn shows(&self, place: Vec3) -> bool {
        let around = [[0.0, 0.0], [-1.0, 0.0], [1.0, 0.0], [0.0, -1.0], [0.0, 1.0]];
        around.iter().any(|[x, y]| self.clearance([place[0] + x, place[1] + y, place[2]]) > -THICKNESS)
    }

    /// Returns the parts of a straight line that are in sight.
    pub fn visible_parts(&self, from: Vec3, to: Vec3) -> Vec<[Vec3; 2]> {
        let count = ((to[0] - from[0]).hypot(to[1] - from[1]) / 2.0).ceil().clamp(1.0, WIDTH as f64);
        let at = |step: f64| add_scaled(from, step / count, sub(to, from));
        let steps: Vec<_> = (0..count as u32).map(f64::from).map(|step| (step, self.shows(at(step + 0.5)))).collect();
        let parts = steps.chunk_by(|a, b| a.1 == b.1).filter(|part| part[0].1);
        parts.map(|part| [at(part[0].0), at(part[part.len() - 1].0 + 1.0)]).collect()
    }
}
