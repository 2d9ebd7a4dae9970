//! The head of the picture: its title, the colours of the materials, and the meaning of the symbols.

use super::camera::WIDTH;
use super::canvas::{Canvas, LETTER, LINE, line};
use super::ground::colour;
use super::{EDGE, marks};
use crate::deck::{ANALYSES, word};
use crate::model::Model;
use crate::tensor::Vec3;
use crate::text::abridged;

/// The most materials that are listed.
const MAX_MATERIALS: usize = 40;
/// The room for a symbol before its words.
const SYMBOL: f64 = 30.0;

/// A function that makes the path of a symbol, given the middle of its left side.
type Symbol<'a> = &'a dyn Fn(Vec3) -> String;

/// Entries that follow each other as the words of a paragraph do.
struct Legend {
    canvas: Canvas,
    next: [f64; 2],
}

impl Legend {
    fn new_line(&mut self) {
        self.next = [EDGE, self.next[1] + 1.3 * LINE];
    }

    /// Writes an entry's words, and returns the middle of the left side of its symbol.
    fn entry(&mut self, words: &str) -> Vec3 {
        let words = abridged(words, 100);
        let width = SYMBOL + LETTER * words.chars().count() as f64;
        if self.next[0] + width > WIDTH as f64 - EDGE {
            self.new_line();
        }
        let [x, y] = self.next;
        self.canvas.text("note", [x + SYMBOL, y], &words);
        self.next[0] += width + 12.0;
        [x, y - 4.0, 0.0]
    }

    fn symbol(&mut self, class: &str, words: &str, path: Symbol) {
        let place = self.entry(words);
        self.canvas.path(class, &path(place));
    }
}

fn swatch(place: Vec3) -> String {
    line(&[place]) + "m0-7h24v14h-24z"
}

/// Returns the head and its height. It explains only the symbols that the `panels` use.
pub fn head(model: &Model, panels: &str) -> (String, f64) {
    let (deck, mut canvas) = (&model.deck, Canvas::default());
    let sizes = format!("{}; {}", word(&ANALYSES, deck.analysis), model.domain.mesh.describe_cells());
    canvas.text("title", [EDGE, 34.0], &abridged(&deck.title, 90));
    canvas.text("aside", [EDGE, 56.0], &sizes);
    let mut legend = Legend { canvas, next: [EDGE, 84.0] };
    for (index, material) in deck.materials.iter().enumerate().take(MAX_MATERIALS) {
        let (name, regions) = (&material.name.text, material.regions.iter().map(|region| region.text.as_str()));
        let regions = regions.collect::<Vec<_>>().join(", ");
        let place = legend.entry(&if regions == *name { regions } else { format!("{name}: {regions}") });
        legend.canvas.add(&format!("<path class='cells' fill='{}' d='{}'/>\n", colour(index, 100), swatch(place)));
    }
    if deck.materials.len() > MAX_MATERIALS {
        legend.entry(&format!("and {} more", deck.materials.len() - MAX_MATERIALS));
    }
    legend.new_line();
    let right = [1.0, 0.0, 0.0];
    let stroke = |place| line(&[place]) + "h24";
    let symbols: [(&str, &str, Symbol); 9] = [
        ("fixed", "held every way", &|[x, y, _]| marks::support([x + 14.0, y - 6.0, 0.0], [0.0, -1.0, 0.0])),
        ("roller", "held the way it points", &|[x, y, _]| marks::support([x + 22.0, y, 0.0], right)),
        ("load", "load", &|place| marks::arrow(place, right, 24.0)),
        ("moved", "prescribed movement", &|place| marks::arrow(place, right, 24.0)),
        ("table", "water table", &stroke),
        ("pixels wet", "ground below the table", &swatch),
        ("pixels pool", "free water", &swatch),
        ("probe", "probe", &|[x, y, _]| marks::probe([x + 18.0, y, 0.0])),
        ("section", "line of probes", &stroke),
    ];
    for (class, words, path) in symbols {
        if ["'", " hidden'"].iter().any(|end| panels.contains(&format!("<path class='{class}{end}"))) {
            legend.symbol(class, words, path);
        }
    }
    (legend.canvas.finish(0.0), legend.next[1] + LINE)
}
