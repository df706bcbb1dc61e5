//! The log in a PostgreSQL database, for workers on several machines.
//!
//! A [`Target`] says where the log is, as `psql` would understand it. A [`PostgresLog`] connects on first use.

#![warn(missing_docs)]

mod connection;
mod fault;
mod log;
mod server;
mod target;
mod tls;

pub use log::PostgresLog;
pub use target::{Target, TargetError};
