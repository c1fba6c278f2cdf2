//! Messages for people, on stderr.

use std::fmt::{self, Write};
use std::sync::OnceLock;

use anstyle::Style;
use banister::config::ConfigError;
use banister::text::printable;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::style::{ALARM, ASIDE, NOTICE};

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub fn start(verbose: bool, format: Format) {
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    // Other crates' events are left out at every level: they can hold what a plugin or a model sent.
    let ours = filter_fn(move |metadata| {
        metadata.is_event()
            && *metadata.level() <= level
            && metadata.target().starts_with("banister")
    });
    let registry = tracing_subscriber::registry().with(ours);
    match FORMAT.get_or_init(|| format) {
        Format::Text => registry.with(Stderr).init(),
        Format::Json => {
            let lines = tracing_subscriber::fmt::layer().json().flatten_event(true);
            registry.with(lines.log_internal_errors(false).with_writer(std::io::stderr)).init();
        }
    }
}

fn is_json() -> bool {
    matches!(FORMAT.get(), Some(Format::Json))
}

/// Logs `label: message`, for labels that are not log levels.
pub fn say(style: Style, label: &str, message: impl fmt::Display) {
    if is_json() {
        tracing::info!("{label}: {message}");
    } else {
        write_line(style, label, &printable(&message.to_string()));
    }
}

/// Logs an error with its causes.
pub fn error(error: &anyhow::Error) {
    let outermost = error.chain().next().and_then(|error| error.downcast_ref::<ConfigError>());
    match outermost.and_then(ConfigError::coloured) {
        Some(diagnostic) if !is_json() => write_line(ALARM, "error", diagnostic),
        _ => tracing::error!("{error:#}"),
    }
}

/// A failure to write is ignored, since there is nowhere to report it.
fn write_line(style: Style, label: &str, styled: &str) {
    let line = format!("{style}{}:{style:#} {styled}\n", printable(label));
    let _ = std::io::Write::write_all(&mut anstream::stderr().lock(), line.as_bytes());
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        match *event.metadata().level() {
            Level::ERROR => say(ALARM, "error", message),
            Level::WARN => say(NOTICE, "warning", message),
            Level::INFO => say(ASIDE, "note", message),
            _ => say(ASIDE, "debug", message),
        }
    }
}
