#[derive(clap::Args)]
pub struct Arguments {}
pub fn bench(_: &Arguments) -> crate::error::Result<u8> {
    Ok(0)
}
