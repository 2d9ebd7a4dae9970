//! Charts, drawn as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::text::{printable, show};

/// The size of a chart without its legend. Plotters rounds to whole pixels, so this is twice the size in the report.
const WIDTH: u32 = 1040;
const HEIGHT: u32 = 600;
/// The room for the labels of the vertical axis, where the legend starts too.
const LEFT: i32 = 150;
const LEGEND_ROW: i32 = 32;
const FONT: (&str, u32, &RGBColor) = ("sans-serif", 29, &RGBColor(34, 34, 34));
const GRID: RGBColor = RGBColor(227, 227, 227);
/// Okabe and Ito's palette, whose colours stay distinct to the colour-blind.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    BLACK,
];
/// The most points that get markers. A longer line is thinned to ten times as many points.
const MARKED: usize = 80;

/// One line of a chart. It is in the legend unless its name is empty.
pub struct Series {
    pub name: String,
    pub points: Vec<[f64; 2]>,
}

/// How the points of a series are drawn.
#[derive(Clone, Copy)]
enum Style<'a> {
    /// They are joined, and what was measured for each series is set beside it.
    Lines(&'a [Series]),
    Dots,
    /// Each two are opposite corners of a bar. An upright line stands at each of these places.
    Bars(&'a [f64]),
}

impl Series {
    pub fn unnamed(points: Vec<[f64; 2]>) -> Self {
        Self { name: String::new(), points }
    }

    fn finite_points(&self) -> impl Iterator<Item = &[f64; 2]> {
        self.points.iter().filter(|point| point.iter().all(|value| value.is_finite()))
    }
}

/// An axis in multiples of a power of ten, since plotters finds ticks only in a range of moderate size.
struct Axis {
    unit: f64,
    range: Range<f64>,
}

impl Axis {
    /// Makes an axis that spans `values` with a margin. Values that differ only by rounding lie on a level line.
    fn spanning(values: impl Iterator<Item = f64>) -> Self {
        let bounds = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = bounds.filter(|&bounds| bounds != (0.0, 0.0)).unwrap_or((0.0, 1.0));
        let unit = 10f64.powf(high.max(-low).max(f64::MIN_POSITIVE).log10().floor());
        let (low, high) = (low / unit, high / unit);
        let margin = if high - low > 1e-4 { 0.04 * (high - low) } else { 0.1 };
        Self { unit, range: low - margin..high + margin }
    }

    fn label(&self, tick: f64) -> String {
        show((tick * 1e9).round() / 1e9 * self.unit)
    }
}

/// Draws `series` against axes with these `titles`, and lists those that have a name below the chart.
pub fn chart(titles: [&str; 2], series: &[Series]) -> String {
    chart_beside(titles, series, &[])
}

/// Does the same, with what was `measured` for each series as rings of its colour.
pub fn chart_beside(titles: [&str; 2], series: &[Series], measured: &[Series]) -> String {
    let named = series.iter().chain(measured).filter(|series| !series.name.is_empty()).count();
    render(titles, series, Style::Lines(measured), named)
}

pub fn scatter(titles: [&str; 2], points: Vec<[f64; 2]>) -> String {
    render(titles, &[Series::unnamed(points)], Style::Dots, 0)
}

/// Counts `values` in bars of equal width, of which one starts at the first of the `limits`.
pub fn histogram(title: &str, values: &[f64], limits: &[f64]) -> String {
    let [low, high] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(0.0));
    let span = Some(high - low).filter(|&own| own > 1e-9 * high.abs()).unwrap_or(0.01 * high.abs().max(1e-30));
    let (width, origin) =
        (span / (values.len() as f64).sqrt().clamp(1.0, 40.0), limits.first().copied().unwrap_or(low));
    let mut counts = std::collections::BTreeMap::<i64, f64>::new();
    values.iter().for_each(|value| *counts.entry(((value - origin) / width).floor() as i64).or_default() += 1.0);
    let bar =
        |(bin, count): (i64, f64)| [[origin + width * bin as f64, 0.0], [origin + width * (bin as f64 + 1.0), count]];
    render([title, "samples"], &[Series::unnamed(counts.into_iter().flat_map(bar).collect())], Style::Bars(limits), 0)
}

/// Makes the SVG of a chart whose legend has so many `rows`.
fn render(titles: [&str; 2], series: &[Series], style: Style, rows: usize) -> String {
    let mut svg = String::new();
    let backend = SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT + LEGEND_ROW as u32 * rows as u32));
    draw(backend.into_drawing_area(), titles, series, style).expect("drawing into a string cannot fail");
    svg
}

/// Joins charts, of which none names more than so many `series`, into one picture.
pub fn side_by_side(charts: &[String], series: usize) -> String {
    let placed =
        charts.iter().zip(0..).map(|(chart, k)| format!("<g transform='translate({})'>{chart}</g>", k * WIDTH));
    let (width, height) = (WIDTH * charts.len() as u32, HEIGHT + LEGEND_ROW as u32 * series as u32);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}'>{}</svg>\n",
        placed.collect::<String>()
    )
}

fn draw(
    page: DrawingArea<SVGBackend, Shift>,
    titles: [&str; 2],
    series: &[Series],
    style: Style,
) -> DrawResult<(), SVGBackend<'static>> {
    let (measured, limits): (&[Series], &[f64]) = match style {
        Style::Lines(measured) => (measured, &[]),
        Style::Dots => (&[], &[]),
        Style::Bars(limits) => (&[], limits),
    };
    page.fill(&WHITE)?;
    let (above, legend) = page.split_vertically(HEIGHT);
    let points = || {
        series.iter().chain(measured).flat_map(Series::finite_points).copied().chain(limits.iter().map(|&x| [x, 0.0]))
    };
    let [x, y] = [0, 1].map(|k| Axis::spanning(points().map(|point| point[k])));
    let place = |point: &[f64; 2]| (point[0] / x.unit, point[1] / y.unit);
    let mut chart = ChartBuilder::on(&above)
        .margin(6)
        .margin_top(20)
        .margin_right(36)
        .x_label_area_size(76)
        .y_label_area_size(LEFT)
        .build_cartesian_2d(x.range.clone(), y.range.clone())?;
    chart
        .configure_mesh()
        .x_desc(printable(titles[0]))
        .y_desc(printable(titles[1]))
        .x_labels(8)
        .y_labels(8)
        .x_label_formatter(&|&tick| x.label(tick))
        .y_label_formatter(&|&tick| y.label(tick))
        .label_style(FONT)
        .max_light_lines(0)
        .bold_line_style(GRID.stroke_width(2))
        .axis_style(TRANSPARENT)
        .draw()?;
    let name_style = FONT.into_text_style(&legend).pos(Pos::new(HPos::Left, VPos::Center));
    let mut row = LEGEND_ROW / 2;
    for (series, colour) in series.iter().zip(COLOURS.iter().cycle()) {
        let count = series.points.len();
        let stride = count.div_ceil(10 * MARKED).max(1);
        match style {
            Style::Lines(_) => {
                let radius = if count <= MARKED && measured.is_empty() { 5 } else { 0 };
                // A point with no value is a gap in the line.
                for stretch in series.points.split(|point| !point.iter().all(|value| value.is_finite())) {
                    let points = stretch.iter().step_by(stride).chain(stretch.last().filter(|_| stride > 1)).map(place);
                    chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(3)).point_size(radius))?;
                }
            }
            Style::Dots => {
                let dot = |point| Circle::new(place(point), 5, colour.mix(0.6).filled());
                chart.draw_series(series.finite_points().step_by(stride).map(dot))?;
            }
            Style::Bars(_) => {
                for fill in [colour.filled(), WHITE.stroke_width(2)] {
                    chart.draw_series(
                        series.points.chunks_exact(2).map(|own| Rectangle::new([place(&own[0]), place(&own[1])], fill)),
                    )?;
                }
            }
        }
        if !series.name.is_empty() {
            legend.draw(&Rectangle::new([(LEFT, row - 3), (LEFT + 36, row + 3)], colour.filled()))?;
            legend.draw_text(&printable(&series.name), &name_style, (LEFT + 48, row))?;
            row += LEGEND_ROW;
        }
    }
    for limit in limits {
        chart.draw_series(LineSeries::new(
            [y.range.start, y.range.end].map(|own| (limit / x.unit, own)),
            COLOURS[1].stroke_width(4),
        ))?;
    }
    for (series, colour) in measured.iter().zip(COLOURS.iter().cycle()).filter(|own| !own.0.points.is_empty()) {
        let ring = |point: &[f64; 2]| Circle::new(place(point), 7, colour.stroke_width(2));
        chart.draw_series(series.finite_points().map(ring))?;
        legend.draw(&Circle::new((LEFT + 18, row), 7, colour.stroke_width(2)))?;
        legend.draw_text(&printable(&series.name), &name_style, (LEFT + 48, row))?;
        row += LEGEND_ROW;
    }
    page.present()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(svg: &str) -> Vec<&str> {
        svg.split("</text>").filter_map(|part| Some(part.rsplit_once('>')?.1.trim())).collect()
    }

    #[test]
    fn a_users_text_stays_text() {
        let text = "</text><script>\u{1}&";
        let svg = chart([text, text], &[Series { name: text.into(), points: vec![[0.0, 1.0], [1.0, 2.0]] }]);
        assert_eq!(texts(&svg).iter().filter(|&&own| own == "&lt;/text&gt;&lt;script&gt;&amp;").count(), 3);
    }

    #[test]
    fn values_of_any_size_get_a_few_distinct_ticks() {
        let spans = [[0.0, 0.0], [1.0, 1.0 + 1e-9], [1.0, 1.0002], [-3e-20, 7e-20], [-1e308, 1e308], [-0.7, -0.1]];
        for values in spans.iter().map(|span| &span[..]).chain([&[][..], &[f64::NAN, f64::INFINITY, 2.0]]) {
            let axis = Axis::spanning(values.iter().copied().filter(|value| value.is_finite()));
            let points = values.iter().map(|&value| [value, value]).collect();
            let svg = chart(["x", "y"], &[Series { name: String::new(), points }]);
            let ticks: Vec<f64> = texts(&svg).iter().filter_map(|text| text.parse().ok()).collect();
            let ticks = &ticks[..ticks.len() / 2];
            assert!((2..=9).contains(&ticks.len()) && ticks.is_sorted_by(|a, b| a < b), "{values:?}: {ticks:?}");
            assert!(values.iter().all(|value| !value.is_finite() || axis.range.contains(&(value / axis.unit))));
        }
    }
}
