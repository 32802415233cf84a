//! Identity, with a real KDC.

mod callers;
mod keytabs;
mod spark;
