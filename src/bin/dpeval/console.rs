//! Printing that survives a closed pipe.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use dpeval::{Error, Result};

/// Writes to standard output. A reader that has left, as `head` does, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::unsupported("writing to standard output", cause))
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// One line of a summary.
pub fn row(out: &mut dyn Write, name: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{name:<22}{}", plain(&value))
}

pub fn warning(text: &dyn Display) {
    let _ = writeln!(io::stderr(), "warning: {}", plain(text));
}

pub fn error(text: &dyn Display) {
    let _ = writeln!(io::stderr(), "error: {}", plain(text));
}

/// Names come from users' files, and must not steer the terminal.
pub fn plain(text: &dyn Display) -> String {
    text.to_string().replace(char::is_control, "\u{fffd}")
}

/// Four significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e5).contains(&size) => {
            format!("{value:.*}", (3 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}
