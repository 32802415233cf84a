//! Checks each input, whole, and only then enters it in the books.

mod apps;
mod asks;
mod books;
mod containers;
mod nodes;
mod queues;
mod resize;
mod vetting;
