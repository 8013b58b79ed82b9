// Counts numbers by their text, with collections and iterators that are mostly inlined.
use std::collections::BTreeMap;

fn main() {
    let mut counts = BTreeMap::new();
    let mut x = 1u32;
    for _ in 0..2000 {
        x = x.wrapping_mul(1664525).wrapping_add(1013904223);
        *counts.entry((x % 499).to_string()).or_insert(0u32) += 1;
    }
    let mut rows: Vec<_> = counts.into_iter().collect();
    rows.sort_by_key(|row| row.1);
    println!("{}", rows.iter().map(|row| row.1).sum::<u32>());
}
