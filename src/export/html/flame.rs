//! The tree that `page/flame.js` draws.

use serde::Serialize;

use crate::report::{PathCost, Summarized};

/// A frame with its own cost. The frames that it called follow it, one level deeper.
#[derive(Serialize)]
pub struct Node {
    depth: usize,
    name: String,
    #[serde(flatten)]
    cost: PathCost,
}

pub fn nodes(summary: &Summarized) -> Vec<Node> {
    let (mut nodes, mut before) = (Vec::new(), Vec::new());
    // In sorted order, a path comes right after those that it begins with.
    for (path, cost) in summary.paths() {
        let shared = path.iter().zip(&before).take_while(|(name, earlier)| name == earlier).count();
        for (depth, name) in path.iter().enumerate().skip(shared) {
            let cost = if depth + 1 == path.len() { cost } else { PathCost::default() };
            nodes.push(Node { depth, name: name.clone(), cost });
        }
        before = path;
    }
    nodes
}
