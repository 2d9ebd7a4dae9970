//! The curve of factor against work: what it shows, and how far its next step goes.

use super::snapshot::Position;

/// A factor has levelled off once it gains less than this while the work doubles.
pub const LEVEL: f64 = 2e-3;
/// A curve that cannot be followed further ends at its peak if that gained less than this while the work doubled.
const NEARLY_LEVEL: f64 = 0.02;
/// The share by which the solver's tolerance may let a factor fall.
const NOISE: f64 = 2e-3;
/// A smaller load factor is found as closely as this one would be, since ground may carry nothing at all.
pub const LEAST_LOAD: f64 = 1e-3;
/// A step is easy up to this many iterations, and hard above the next.
const EASY: usize = 20;
const HARD: usize = 50;

/// The highest factor that the curve has reached by so much work.
fn best_at(curve: &[[f64; 2]], work: f64) -> f64 {
    let after = curve.partition_point(|point| point[0] < work);
    let ([x0, y0], [x1, y1]) = (curve[after - 1], curve[after]);
    curve[..after].iter().fold(y0 + (y1 - y0) * (work - x0) / (x1 - x0), |best, point| best.max(point[1]))
}

pub fn is_nearly_level(curve: &[[f64; 2]]) -> bool {
    let [_, _, .., [work, _]] = *curve else { return false };
    best_at(curve, 0.5 * work) > (1.0 - NEARLY_LEVEL) * best_at(curve, work)
}

pub fn peak(curve: &[[f64; 2]]) -> f64 {
    curve.iter().fold(f64::NEG_INFINITY, |best, point| best.max(point[1]))
}

/// Says whether the last factor lies further below the peak than the solver's tolerance explains.
pub fn has_fallen(curve: &[[f64; 2]]) -> bool {
    curve.last().is_some_and(|[_, last]| peak(curve) - last > NOISE * peak(curve).max(LEAST_LOAD))
}

/// The factor that a curve shows, if it shows one.
///
/// With associated flow a factor cannot fall as the work grows, but a small mechanism can hide within the tolerance
/// until it runs. So a fallen curve shows its last factor once that has come to rest. Until then it shows solver trouble.
pub fn settled_factor(curve: &[[f64; 2]], is_convex: bool, lowest: f64) -> Option<f64> {
    match *curve {
        [.., _] if !is_convex || !has_fallen(curve) => Some(peak(curve)),
        [.., [_, a], [_, b], [_, last]]
            if last >= lowest && [a, b].iter().all(|own| (own - last).abs() < NOISE * last) =>
        {
            Some(last)
        }
        _ => None,
    }
}

/// Returns the share of a load stage that the ground has carried. The peak of a convex curve that has fallen only
/// lay within the solver's tolerance.
pub fn carried(position: &Position, is_convex: bool) -> f64 {
    let Position { ref curve, load_factor, .. } = *position;
    if is_convex && has_fallen(curve) { load_factor } else { peak(curve).max(load_factor) }
}

/// Says whether the position's curve of work and factor has levelled off, to a gain of `level` while the work doubles.
/// Gains are measured against at least `least`.
///
/// A gain that is small but still growing only means that the steps are short, and so does any gain
/// over work that the solver's `tolerance` could hide.
/// Where steps have been cut too short to double the work, a `convex` problem may show it by its slope alone.
pub fn has_levelled(position: &Position, [level, least]: [f64; 2], tolerance: f64, convex: bool) -> bool {
    let curve = &position.curve;
    let [_, first, .., last] = curve[..] else { return false };
    let best_at = |work: f64| best_at(curve, work);
    let whole = best_at(last[0]);
    let scale = whole.abs().max(least);
    let hidden = position.hidden_work.max(30.0 * tolerance * position.elastic_work * scale.min(1.0));
    // The last three steps. The curve is concave, so its slope there bounds all that is to come.
    if let [_, .., from, _, _, _] = curve[..]
        && convex
        && (hidden..0.25 * last[0]).contains(&(last[0] - from[0]))
        && (whole - best_at(from[0])) / (last[0] - from[0]) * last[0] < level * scale
    {
        return true;
    }
    // A guided curve starts where another had all but levelled off, so its steps are not short.
    if position.is_guided && last[0] >= (1.99 * first[0]).max(hidden) {
        return whole - best_at((0.5 * last[0]).max(first[0])) < level * scale;
    }
    if last[0] < (3.99 * first[0]).max(hidden) {
        return false;
    }
    let [quarter, half] = [0.25, 0.5].map(|share| best_at(share * last[0]));
    whole - half < level * scale && whole - half <= half - quarter + tolerance * scale
}

/// The work of the step after one that did `step` in so many `iterations`, and brought the total to `work`.
pub fn next_work_step(step: f64, work: f64, iterations: usize) -> f64 {
    if iterations <= 2 {
        8.0 * step
    } else if iterations <= EASY {
        (2.0 * step).min(work)
    } else if iterations <= HARD {
        // From here on, one long step costs more than two short ones.
        // But on some meshes no step is easy, and the work must still grow geometrically.
        (0.1 * work).clamp(step, 2.0 * step)
    } else {
        step
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps that multiply the work by 1000, if each takes so many `iterations`.
    fn steps_to_grow(iterations: usize) -> usize {
        let next = |&(step, work): &(f64, f64)| {
            let step = next_work_step(step, work, iterations);
            Some((step, work + step))
        };
        std::iter::successors(Some((1.0, 1.0)), next).take_while(|&(_, work)| work < 1e3).count()
    }

    #[test]
    fn the_work_grows_geometrically_unless_steps_are_hard() {
        assert_eq!(steps_to_grow(EASY), 10);
        // Nine equal steps, then a tenth more in each.
        assert_eq!(steps_to_grow(EASY + 1), 9 + 100f64.log(1.1).ceil() as usize);
        assert_eq!(steps_to_grow(HARD + 1), 999);
    }

    #[test]
    fn a_load_stage_carries_its_peak_unless_a_convex_curve_falls_from_it() {
        let carried = |last: f64, is_convex| {
            let mut position = Position::new(1);
            (position.curve, position.load_factor) = (vec![[0.0, 0.5], [1.0, 0.8], [2.0, last]], last);
            carried(&position, is_convex)
        };
        assert_eq!([carried(0.7, true), carried(0.7, false), carried(0.7999, true)], [0.7, 0.8, 0.8]);
    }

    #[test]
    fn a_fallen_curve_shows_no_factor_until_it_recovers_or_rests() {
        let factors = |factors: &[f64]| {
            let curve: Vec<_> = factors.iter().enumerate().map(|(work, &factor)| [work as f64, factor]).collect();
            (3..=curve.len()).map(|points| settled_factor(&curve[..points], true, 0.01)).collect::<Vec<_>>()
        };
        assert_eq!(factors(&[1.0, 1.2, 1.199, 1e-8, 1e-8, 1e-8, 1.2]), [Some(1.2), None, None, None, Some(1.2)]);
        assert_eq!(factors(&[1.0, 3.43, 3.36, 3.36, 3.36]), [None, None, Some(3.36)]);
    }
}
