//! The pieces that every page is made of. All text passes through `escape`.

use crate::text::printable;

/// Makes a user's text safe inside an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

/// Does the same for a message, and sets what it has between backticks in type of its own.
pub fn prose(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let set = |(index, part): (usize, &&str)| match index % 2 {
        0 => escape(part),
        _ if index + 1 == parts.len() => format!("`{}", escape(part)),
        _ => format!("<code>{}</code>", escape(part)),
    };
    parts.iter().enumerate().map(set).collect()
}

pub fn paragraph(class: &str, text: &str) -> String {
    format!("<p class='{class}'>{}</p>", prose(text))
}

/// Makes a box that gives the `lead` in large type, and the `rest` in small.
pub fn answer(label: &str, [lead, rest]: [&str; 2], is_sound: bool) -> String {
    let class = if is_sound { "answer" } else { "answer short" };
    format!("<p class='{class}'><small>{}</small><b>{}</b>{}</p>", escape(label), prose(lead), prose(rest))
}

pub fn heading(names: &[&str]) -> Vec<Vec<String>> {
    vec![names.iter().map(|name| name.to_string()).collect()]
}

/// Makes a table of messages, with the first row as its heading. A heading alone makes nothing.
pub fn table(rows: Vec<Vec<String>>) -> String {
    let cells = |row: &[String], tag: &str| {
        row.iter().map(|cell| format!("<{tag}>{}</{tag}>", prose(cell))).collect::<String>()
    };
    let [head, body @ ..] = &rows[..] else { return String::new() };
    frame(&cells(head, "th"), &body.iter().map(|row| format!("<tr>{}</tr>", cells(row, "td"))).collect::<String>())
}

/// Makes a table of the HTML of its heading's cells and of its rows. It scrolls sideways in a narrow window.
pub fn frame(head: &str, rows: &str) -> String {
    if rows.is_empty() {
        return String::new();
    }
    format!("<div class='table'><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>")
}

/// Lays short texts out in columns.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!(
        "<ul class='keys'>{}</ul>",
        items.into_iter().map(|item| format!("<li>{}</li>", prose(&item))).collect::<String>()
    )
}

/// Puts a heading of the third rank over some HTML, if there is any.
pub fn part(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<h3>{}</h3>{body}", escape(title)) }
}

/// Makes a page that needs no network, of a `body` and the `scripts` that follow its footer.
pub fn document(title: &str, body: &str, scripts: &str) -> String {
    format!(
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\
         <meta name='viewport' content='width=device-width'>\
         <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; \
         script-src 'unsafe-inline'\">\
         <title>{title}</title><style>{}</style></head><body>\
         <h1>{title}</h1><p class='aside' id='stamp'>Calculated with Slipline {version} on {}.</p>\
         {body}<footer>Slipline {version}. End of the record.</footer>\n{scripts}</body></html>\n",
        include_str!("page.css"),
        chrono::Utc::now().format("%Y-%m-%d at %H:%M UTC"),
        title = escape(title),
        version = env!("CARGO_PKG_VERSION"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_backticks_and_stay_text() {
        assert_eq!(prose("in `<b>`, a ` is left"), "in <code>&lt;b&gt;</code>, a ` is left");
    }
}
