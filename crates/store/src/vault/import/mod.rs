//! Other programs' files. One that has a fault changes nothing.

mod passwords;
mod storage_state;
mod values;

pub use passwords::{CsvFile, Imported};
pub use storage_state::StateCounts;
