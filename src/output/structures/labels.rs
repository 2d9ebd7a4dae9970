//! The texts of a diagram, each where it meets no other.

use std::fmt::Write;

use super::diagram::path;
use crate::output::report::escape;
use crate::tensor::{Vec3, add_scaled, norm, padded, sub};
use crate::text::{round_step, show_coordinate};

/// The room that a letter takes, and the least between two ticks along each axis, in pixels.
const LETTER: [f64; 2] = [16.0, 44.0];
const TICKS: [f64; 2] = [130.0, 60.0];

/// The centre of a text, and how far it reaches each way.
type Extent = (Vec3, [f64; 2]);

pub struct Labels {
    size: [f64; 2],
    taken: Vec<Extent>,
    /// Places that a text had better not hide.
    crowded: Vec<Vec3>,
    pub svg: String,
}

/// Returns places along a line that no text could fall between.
fn along([from, to]: [Vec3; 2]) -> impl Iterator<Item = Vec3> {
    let count = (norm(sub(to, from)) / 12.0).ceil().max(1.0);
    (0..=count as usize).map(move |k| add_scaled(from, k as f64 / count, sub(to, from)))
}

fn meet(a: &Extent, b: &Extent) -> bool {
    (0..2).all(|k| (a.0[k] - b.0[k]).abs() < a.1[k] + b.1[k])
}

fn half_of(text: &str) -> [f64; 2] {
    [0.5 * LETTER[0] * text.chars().count() as f64, 0.5 * LETTER[1]]
}

impl Labels {
    /// Starts the texts of a figure of this `size`, which has these `lines`.
    pub fn new(size: [f64; 2], lines: impl Iterator<Item = [Vec3; 2]>) -> Self {
        Self { size, taken: Vec::new(), crowded: lines.flat_map(along).collect(), svg: String::new() }
    }

    /// Writes a text, unless it would meet another.
    fn write(&mut self, class: &str, at: Vec3, text: &str) {
        let own = (at, half_of(text));
        if !self.taken.iter().any(|other| meet(other, &own)) {
            _ = write!(
                self.svg,
                "<text class='{class}' x='{:.0}' y='{:.0}'>{}</text>",
                at[0],
                at[1] + 9.0,
                escape(text)
            );
            self.taken.push(own);
        }
    }

    /// Graduates the left and the lower edge. The model's `origin` is at this pixel, and a unit of it takes `scale` pixels.
    pub fn axes(&mut self, titles: [String; 2], origin: Vec3, scale: f64) {
        let [width, height] = self.size;
        self.write("axis", [width - half_of(&titles[0])[0], height - 20.0, 0.0], &titles[0]);
        self.write("axis", [half_of(&titles[1])[0], 20.0, 0.0], &titles[1]);
        for (k, sign) in [(0, 1.0), (1, -1.0)] {
            let step = round_step(TICKS[k] / scale);
            let [a, b] = [70.0, self.size[k] - 70.0].map(|pixel| sign * (pixel - origin[k]) / (scale * step));
            for tick in (a.min(b).ceil() as i64..=a.max(b).floor() as i64).take(12) {
                let (pixel, text) =
                    (origin[k] + sign * scale * step * tick as f64, show_coordinate(step * tick as f64));
                let (at, end) = match k {
                    0 => ([pixel, height - 20.0, 0.0], [[pixel, height - 40.0, 0.0], [pixel, 40.0, 0.0]]),
                    _ => (
                        [half_of(&text)[0], pixel, 0.0],
                        [[2.0 * half_of(&text)[0] + 4.0, pixel, 0.0], [width, pixel, 0.0]],
                    ),
                };
                self.svg.insert_str(0, &format!("<path class='grid' d='{}'/>", path(end)));
                self.write("axis", at, &text);
            }
        }
    }

    /// Writes a text near a `spot`, with a leader to it.
    pub fn point_at(&mut self, spot: Vec3, text: &str) {
        let half = half_of(text);
        let sides = [-1.0, 0.0, 1.0].map(|side| side * (half[0] + 24.0));
        let within = |by: [f64; 2]| padded(&[0, 1].map(|k| (spot[k] + by[k]).min(self.size[k] - half[k]).max(half[k])));
        let leader = |at: Vec3| [spot, padded(&[0, 1].map(|k| spot[k].clamp(at[k] - half[k], at[k] + half[k])))];
        let cost = |at: Vec3| {
            let clashes = self.taken.iter().any(|own| meet(own, &(at, half)));
            let hides = self.crowded.iter().any(|&own| meet(&(own, [6.0; 2]), &(at, half)));
            let crosses = along(leader(at)).any(|place| self.taken.iter().any(|own| meet(own, &(place, [0.0; 2]))));
            let distance = (at[1] - spot[1]).abs() + 0.05 * (at[0] - spot[0]).abs();
            1e6 * f64::from(clashes) + 500.0 * f64::from(hides) + 1000.0 * f64::from(crosses) + distance
        };
        let places = (-12..=12).flat_map(|row| sides.map(|side| within([side, f64::from(row) * LETTER[1]])));
        let at = places.map(|at| (cost(at), at)).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(spot, |own| own.1);
        let [x, y, _] = spot;
        _ = write!(self.svg, "<path class='leader' d='{}'/><circle cx='{x:.0}' cy='{y:.0}' r='5'/>", path(leader(at)));
        self.crowded.extend(along(leader(at)));
        self.write("value", at, text);
    }
}
