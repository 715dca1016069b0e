//! Writing files so that they appear whole or not at all, and so that text stays text.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};

/// Writes a file through a temporary one beside it, so that it appears whole or not at all.
/// Missing folders are made.
///
/// # Errors
/// [`Error::Io`] if the file cannot be written or `content` fails. An earlier file of that name
/// then stays as it was.
pub fn write_whole(
    path: impl AsRef<Path>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let path = path.as_ref();
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    let draft = path.with_file_name(format!(".dpeval-{}-{count}.tmp", std::process::id()));
    let attempt = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = BufWriter::new(File::create(&draft)?);
        content(&mut file)?;
        file.into_inner()?.sync_all()?;
        fs::rename(&draft, path)
    };
    attempt().map_err(|source| {
        let _ = fs::remove_file(&draft);
        Error::Io { path: path.to_owned(), source }
    })
}

/// `text` as one CSV cell. Text that a spreadsheet would run as a formula gets a leading `'`.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = !is_number && text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula || text.starts_with(['\t', '\r']) { "'" } else { "" };
    if guard.is_empty() && !text.contains([',', ';', '"', '\t', '\r', '\n']) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("\"{guard}{}\"", text.replace('"', "\"\"")))
}
