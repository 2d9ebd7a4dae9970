use super::*;
pub fn drawing(_: &Model, _: &fields::View, _: &Snapshot) -> String {
    String::new()
}
pub fn page(_: &Model, _: &Summary, _: &Record) -> String {
    String::new()
}
