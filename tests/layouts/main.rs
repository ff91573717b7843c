//! Fixed layouts: views of existing data, and migration to and from AUTO.

mod access;
mod attach;
mod cluster;
mod deadlines;
mod estimate;
mod in_place;
mod interruption;
mod midway;
mod migrate;
mod obstacles;
mod plain;
mod refusals;
mod sets;
mod views;
