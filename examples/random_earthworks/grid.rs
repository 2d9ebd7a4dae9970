//! A field of a solved stage, sampled on a grid for the slices to read.

use slipline::Stage;

/// The rows of a grid.
const ROWS: usize = 60;

pub struct Grid {
    low: [f64; 2],
    step: f64,
    columns: Vec<[f64; ROWS]>,
}

impl Grid {
    /// `value` gives the field at each of the stage's points. Outside the ground it is that of the ground below.
    pub fn new(stage: &Stage, value: impl Fn(usize) -> f64) -> Self {
        let points: Vec<&[f64]> = stage.points().rows().collect();
        let extreme = |axis: usize, pick: fn(f64, f64) -> f64| points.iter().map(|own| own[axis]).reduce(pick).unwrap();
        let (low, high) = ([0, 1].map(|axis| extreme(axis, f64::min)), [0, 1].map(|axis| extreme(axis, f64::max)));
        let step = (high[1] - low[1]) / (ROWS as f64 - 0.5);
        let mut grid = Self { low, step, columns: vec![[f64::NAN; ROWS]; ((high[0] - low[0]) / step) as usize + 1] };
        for cell in stage.cells() {
            let corners = [cell[0], cell[1], cell[2]];
            let places = corners.map(|corner| grid.place(points[corner][0], points[corner][1]));
            let span = |k: usize| {
                places.iter().map(|own| own[k]).min().unwrap()..=places.iter().map(|own| own[k]).max().unwrap()
            };
            for (i, j) in span(0).flat_map(|i| span(1).map(move |j| (i, j))) {
                let [x, y] = [low[0] + (i as f64 + 0.5) * step, low[1] + (j as f64 + 0.5) * step];
                let areas = [0, 1, 2].map(|k| {
                    let [a, b] = [points[corners[(k + 1) % 3]], points[corners[(k + 2) % 3]]];
                    (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)
                });
                let whole: f64 = areas.iter().sum();
                if areas.iter().all(|own| own / whole >= 0.0) {
                    grid.columns[i][j] = (0..3).map(|k| areas[k] / whole * value(corners[k])).sum();
                }
            }
        }
        for column in &mut grid.columns {
            for j in 0..ROWS {
                column[j] =
                    if column[j].is_nan() { j.checked_sub(1).map_or(0.0, |below| column[below]) } else { column[j] };
            }
        }
        grid
    }

    fn place(&self, x: f64, y: f64) -> [usize; 2] {
        [(x - self.low[0]) / self.step, (y - self.low[1]) / self.step].map(|own| own as usize)
    }

    pub fn at(&self, x: f64, y: f64) -> f64 {
        let [i, j] = self.place(x, y);
        self.columns[i.min(self.columns.len() - 1)][j.min(ROWS - 1)]
    }
}
