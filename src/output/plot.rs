//! Line charts, as SVG.

use crate::text::show;

const SIZE: [f64; 2] = [520.0, 300.0];
/// Left, right, top and bottom.
const MARGINS: [f64; 4] = [72.0, 18.0, 12.0, 44.0];
/// Okabe and Ito's, which stay distinct to the colour-blind.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
/// A longer line gets no markers, and is thinned to ten times this.
const MARKED: usize = 80;

/// Makes a user's text safe inside an element or an attribute.
pub fn escape(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !c.is_whitespace(), "");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

pub struct Series {
    pub name: String,
    pub points: Vec<[f64; 2]>,
}

/// Round values that span `values`.
fn ticks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (low, high) =
        values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    let (low, high) = if low <= high { (low, high) } else { (0.0, 1.0) };
    let span = if high - low > 1e-5 * high.abs() {
        high - low
    } else if high == 0.0 {
        1.0
    } else {
        0.1 * high.abs()
    };
    let power = 10f64.powf((span / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0].map(|k| k * power).into_iter().find(|step| span / step <= 6.0).unwrap_or(span);
    let first = (low / step + 1e-9).floor();
    (0..=((high / step - 1e-9).ceil() - first).clamp(1.0, 12.0) as usize).map(|k| (first + k as f64) * step).collect()
}

/// Series with a name are listed below the chart.
pub fn chart(labels: [&str; 2], series: &[Series]) -> String {
    let ([width, height], [left, right, top, bottom]) = (SIZE, MARGINS);
    let [xs, ys] = [0, 1].map(|axis| ticks(series.iter().flat_map(|series| &series.points).map(|point| point[axis])));
    let share = |ticks: &[f64], value: f64| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let (x, y) = (
        |value| left + share(&xs, value) * (width - left - right),
        |value| height - bottom - share(&ys, value) * (height - top - bottom),
    );
    let mut body = String::new();
    let (floor, edge) = (height - bottom, width - right);
    let text = |place: String, anchor: &str, text: &str| {
        format!(r#"<text {place} text-anchor="{anchor}">{}</text>"#, escape(text))
    };
    let at = |x: f64, y: f64| format!(r#"x="{x:.1}" y="{y:.1}""#);
    for &tick in &xs {
        body += &format!(r##"<path d="M{:.1} {top}V{floor}" stroke="#e3e3e3"/>"##, x(tick));
        body += &text(at(x(tick), floor + 16.0), "middle", &show(tick));
    }
    for &tick in &ys {
        body += &format!(r##"<path d="M{left} {:.1}H{edge}" stroke="#e3e3e3"/>"##, y(tick));
        body += &text(at(left - 6.0, y(tick) + 4.0), "end", &show(tick));
    }
    body += &text(at((left + edge) / 2.0, height - 6.0), "middle", labels[0]);
    body += &text(format!(r#"transform="translate(12 {}) rotate(-90)""#, (top + floor) / 2.0), "middle", labels[1]);
    let mut end = height;
    for (Series { name, points }, colour) in series.iter().zip(COLOURS.iter().cycle()) {
        let shown = points.iter().step_by(points.len().div_ceil(10 * MARKED).max(1)).chain(points.last());
        let path: String = shown.map(|point| format!("{:.1},{:.1} ", x(point[0]), y(point[1]))).collect();
        body += &format!(r#"<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.6"/>"#);
        for point in points.iter().filter(|_| points.len() <= MARKED) {
            body += &format!(r#"<circle cx="{:.1}" cy="{:.1}" r="2.4" fill="{colour}"/>"#, x(point[0]), y(point[1]));
        }
        if !name.is_empty() {
            end += 16.0;
            body += &format!(r#"<path d="M{left} {}h18" stroke="{colour}" stroke-width="3"/>"#, end - 8.0);
            body += &text(at(left + 24.0, end - 4.0), "start", name);
        }
    }
    let style = r##"font-family="sans-serif" font-size="11.5" fill="#222" style="background:#fff""##;
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {end}" role="img" {style}>{body}</svg>"#)
}
