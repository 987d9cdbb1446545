//! Standard output, and the exit code that a report calls for.

use super::Exit;
use crate::report::{Presentation, Report};
use anyhow::{Context, Result};
use std::io::{self, BufWriter, Write};

/// A reader that has had enough, as `head` does, is no error and changes no exit code.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// True on a terminal, unless `NO_COLOR` or the like says otherwise.
pub fn stdout_has_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

pub fn print_report(report: &Report, presentation: Presentation) -> Result<Exit> {
    to_stdout(|out| report.write(presentation, stdout_has_colour(), out))?;
    Ok(exit_for(report))
}

pub fn exit_for(report: &Report) -> Exit {
    match report.summary() {
        summary if summary.errors > 0 => Exit::Incomplete,
        summary if summary.denied > 0 => Exit::Denied,
        _ => Exit::Clean,
    }
}
