//! The results of `check` and `audit`, and the formats that show them.

mod coverage;
mod excerpt;
mod format;
mod github;
mod html;
pub mod inspection;
mod json;
mod junit;
mod results;
mod sarif;
mod summary;
mod text;
mod wording;

pub use format::Presentation;
pub use results::{Judged, Report};
pub use wording::printable;
