//! A load generator that speaks only YARN's protocols.
