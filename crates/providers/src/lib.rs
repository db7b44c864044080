//! Browsers on other machines. A provider leases one, and hands back a context like any other. It knows no sessions.

mod anchor;
mod cdp_url;
mod kubernetes;
mod lease;
mod leftovers;
mod link;
mod options;
mod service;
mod socket;
pub mod worker;

pub use cdp_url::CdpUrl;
pub use options::{Options, Order, Provider, seconds};
pub use service::{Error, Providers};
