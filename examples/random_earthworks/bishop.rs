//! Bishop's simplified method over many circles: the hand calculation.

pub const WATER: f64 = 9.81;
const SLICES: usize = 30;

/// The ground at one point.
#[derive(Clone, Copy)]
pub struct Soil {
    pub weight: f64,
    pub cohesion: f64,
    pub tan_friction: f64,
    pub pore_pressure: f64,
}

impl Soil {
    /// Applies Davis' rule for no dilation.
    pub fn weakened(self) -> Self {
        let share = self.tan_friction.atan().cos();
        Self { cohesion: share * self.cohesion, tan_friction: share * self.tan_friction, ..self }
    }
}

/// One face of an earthwork. It falls toward +x.
pub struct Face<'a> {
    pub surface: &'a dyn Fn(f64) -> f64,
    pub soil: &'a dyn Fn(f64, f64) -> Soil,
    /// Circles enter and leave the ground between these, and stay above the `base`.
    pub span: [f64; 2],
    pub base: f64,
    /// The level of the free water that stands against it.
    pub pool: f64,
}

impl Face<'_> {
    /// Returns the factor on the arc between two places on the surface, which bulges by this share of half its chord.
    fn on_arc(&self, [from, to]: [f64; 2], bulge: f64) -> Option<f64> {
        let (high, low) = ((self.surface)(from), (self.surface)(to));
        let (half, width) = (0.5 * (to - from).hypot(high - low), (to - from) / SLICES as f64);
        let radius = half * (1.0 + bulge * bulge) / (2.0 * bulge);
        let offset = (radius - bulge * half) / (2.0 * half);
        let centre = [0.5 * (from + to) + offset * (high - low), 0.5 * (high + low) + offset * (to - from)];
        let (mut slices, mut driving) = (Vec::new(), 0.0);
        for x in (0..SLICES).map(|k| from + (k as f64 + 0.5) * width) {
            let sin = (centre[0] - x) / radius;
            let (foot, top) = (centre[1] - radius * (1.0 - sin * sin).sqrt(), (self.surface)(x));
            if centre[1] < high || foot >= top || foot < self.base {
                return None;
            }
            // Below the pool, still water is taken from the weights and the pressures alike.
            let weight = |k: usize| {
                let y = foot + (top - foot) * (k as f64 + 0.5) / 8.0;
                ((self.soil)(x, y).weight - if y < self.pool { WATER } else { 0.0 }) * (top - foot) / 8.0
            };
            let (load, soil) = ((0..8).map(weight).sum::<f64>(), (self.soil)(x, foot));
            let effective = (load - soil.pore_pressure + WATER * (self.pool - foot).max(0.0)).max(0.0);
            slices.push((soil.cohesion + effective * soil.tan_friction, sin, soil.tan_friction));
            driving += load * sin;
        }
        let next = |factor: f64| {
            let resist = |&(strength, sin, tan): &(f64, f64, f64)| {
                strength / ((1.0 - sin * sin).sqrt() + sin * tan / factor).max(0.2)
            };
            slices.iter().map(resist).sum::<f64>() / driving
        };
        (driving > 0.0).then(|| (0..20).fold(1.0, |factor, _| next(factor)))
    }

    /// Returns the least factor of safety.
    pub fn factor(&self) -> f64 {
        let place = |k: usize| self.span[0] + (self.span[1] - self.span[0]) * k as f64 / 40.0;
        let chords = (0..38).flat_map(|first| (first + 3..=40).map(move |last| [place(first), place(last)]));
        let arcs = chords.flat_map(|chord| (1..=16).map(move |k| (chord, 0.05 * f64::from(k))));
        arcs.filter_map(|(chord, bulge)| self.on_arc(chord, bulge)).fold(f64::INFINITY, f64::min)
    }
}
