//! A Redis module that keeps large hashes, sets and sorted sets in compact shards.
