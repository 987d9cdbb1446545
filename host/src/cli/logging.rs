//! The log, which goes to stderr.

use std::io::{IsTerminal, stderr};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, registry};

#[derive(clap::Args)]
pub struct LogArgs {
    /// trace, debug, info, warn or error
    #[arg(long, env = "USHER_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    pub log_level: Level,
    /// The log's format
    #[arg(long, env = "USHER_LOG_FMT", value_enum, default_value = "text", value_name = "FORMAT")]
    pub log_fmt: LogFormat,
    /// No colour in the log, as with NO_COLOR
    #[arg(long)]
    log_no_color: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

impl LogArgs {
    pub fn start(&self) {
        // Libraries log bodies and headers at their finer levels, and a module's look-ups show its keys.
        let filter = Targets::new()
            .with_default(self.log_level.min(Level::WARN))
            // It would log each retry of a failure that usher reports once.
            .with_target("kube_client::client::builder", tracing::level_filters::LevelFilter::OFF)
            .with_target("usher", self.log_level)
            .with_target("usher::module", self.log_level.min(Level::DEBUG));
        let layer = fmt::layer().with_writer(stderr).with_target(false);
        match self.log_fmt {
            LogFormat::Text => registry().with(filter).with(layer.with_ansi(has_colour() && !self.log_no_color)).init(),
            LogFormat::Json => registry().with(filter).with(layer.json().flatten_event(true)).init(),
        }
    }
}

/// For commands that run once: what modules log, from this level up.
pub fn modules_only(level: Level) {
    let layer = fmt::layer().with_writer(stderr).with_target(false).without_time().with_ansi(has_colour());
    registry().with(Targets::new().with_target("usher::module", level)).with(layer).init();
}

fn has_colour() -> bool {
    stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}
