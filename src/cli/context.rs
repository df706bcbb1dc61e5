//! The options that every command takes.

#[derive(clap::Args)]
pub struct Context {
    /// Print JSON instead of text for people
    #[arg(long, global = true)]
    pub json: bool,
}
