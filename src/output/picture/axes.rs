//! Rulers along the box around the model, in its own coordinates.

use super::camera::Camera;
use super::canvas::{Canvas, LETTER, LINE, line};
use crate::tensor::{AXES, AXIS_NAMES, Vec3, add_scaled, mean, norm, sub};
use crate::text::{round_step, show};

/// A ruler stands this many pixels from the model, which leaves room for its supports.
const OFFSET: f64 = 24.0;

/// Returns the round values from `low` to `high` that are at least `gap` apart, each with all the digits that it needs.
fn ticks(low: f64, high: f64, gap: f64) -> Vec<(f64, String)> {
    let step = round_step(gap);
    let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let tick = |k: i64| {
        let value = k as f64 * step;
        (value, if (1e-6..1e9).contains(&step) { format!("{value:.decimals$}") } else { show(value) })
    };
    ((low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64).map(tick).collect()
}

/// Draws the ruler of an axis from a corner of the box, on the side that is `outward` in the panel.
fn ruler(canvas: &mut Canvas, camera: &Camera, (axis, name): (usize, &str), corner: Vec3, outward: Vec3) {
    let [low, high] = camera.bounds.map(|end| end[axis]);
    let place = |value: f64, beyond: f64| {
        add_scaled(camera.project(add_scaled(corner, value - low, AXES[axis])), OFFSET + beyond, outward)
    };
    let [across, down, _] = camera.turn(AXES[axis]).map(|part| part.abs() * camera.scale);
    // Neighbouring numbers must be clear of each other either across or down.
    let gap = |width: f64| ((width + 30.0) / across).min(2.2 * LINE / down);
    let width = |ticks: &[(f64, String)]| LETTER * ticks.iter().map(|tick| tick.1.len()).max().unwrap_or(0) as f64;
    let mut marks = ticks(low, high, gap(width(&ticks(low, high, gap(30.0))).max(30.0)));
    if marks.is_empty() {
        marks = ticks(low, high, (high - low) / 3.0).into_iter().take(1).collect();
    }
    let mut path = line(&[place(low, 0.0), place(high, 0.0)]);
    for (value, text) in &marks {
        path += &line(&[place(*value, 0.0), place(*value, 5.0)]);
        canvas.label("tick", place(*value, 5.0), outward, text);
    }
    canvas.path("ruler", &path);
    if axis == camera.up {
        canvas.label("axis", add_scaled(place(high, 0.0), -8.0, AXES[1]), [0.0, -1.0, 0.0], name);
    } else {
        let beyond = 10.0 + outward[1].abs() * LINE + outward[0].abs() * width(&marks);
        canvas.label("axis", mean([place(low, beyond), place(high, beyond)]), outward, name);
    }
}

pub fn draw(canvas: &mut Canvas, camera: &Camera, is_axisymmetric: bool) {
    let ([low, high], [first, second]) = (camera.bounds, camera.level);
    let named = |axis: usize| (axis, if is_axisymmetric && axis == 0 { "x, the radius" } else { AXIS_NAMES[axis] });
    let mut leftmost = low;
    leftmost[second] = high[second];
    ruler(canvas, camera, named(camera.up), leftmost, [-1.0, 0.0, 0.0]);
    if camera.dim == 2 {
        ruler(canvas, camera, named(first), low, [0.0, 1.0, 0.0]);
    } else {
        ruler(canvas, camera, named(first), low, [0.5, 0.87, 0.0]);
        ruler(canvas, camera, named(second), low, [-0.5, 0.87, 0.0]);
    }
    let ends = [low, high].map(|end| camera.project([0.0, end[1], 0.0]));
    if is_axisymmetric && norm(sub(ends[0], camera.project(low))) < OFFSET {
        canvas.path("centre", &line(&[add_scaled(ends[0], 16.0, AXES[1]), add_scaled(ends[1], -50.0, AXES[1])]));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_round_and_keep_their_digits_on_a_survey_grid() {
        let texts = |low, high, gap| super::ticks(low, high, gap).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(texts(-10.0, 11.0, 6.0), ["-10", "0", "10"]);
        assert_eq!(texts(0.0, 0.3, 0.1), ["0.0", "0.1", "0.2", "0.3"]);
        assert_eq!(texts(5_123_456.7, 5_123_457.6, 0.3), ["5123457.0", "5123457.5"]);
    }
}
