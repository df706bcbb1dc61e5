//! Checks that every record's dependencies can be met.

use unstall_resizer::QueueEntry;

use crate::Fault;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    OnPath,
    Cleared,
}

/// Returns the first unknown dependency or cycle, with the position of the record at fault.
pub fn check(
    entries: &[QueueEntry],
    position_of: impl Fn(&str) -> Option<usize>,
) -> Result<(), (usize, Fault)> {
    let mut visits = vec![Visit::New; entries.len()];
    // The search keeps its own stack, as a chain may be a million records long.
    let mut path = Vec::new();
    for (root, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.depends_on.is_empty()) {
        path.push((root, entry.depends_on.iter()));
        visits[root] = Visit::OnPath;
        while let Some((position, unvisited)) = path.last_mut() {
            let position = *position;
            let Some(id) = unvisited.next() else {
                visits[position] = Visit::Cleared;
                path.pop();
                continue;
            };
            let Some(next) = position_of(id) else {
                let fault =
                    Fault::UnknownDependency { id: entries[position].id.clone(), missing: id.clone() };
                return Err((position, fault));
            };
            match visits[next] {
                Visit::Cleared => {}
                Visit::New => {
                    visits[next] = Visit::OnPath;
                    path.push((next, entries[next].depends_on.iter()));
                }
                Visit::OnPath => {
                    let cycle = path.iter().map(|(step, _)| *step).skip_while(|&step| step != next);
                    return Err((next, Fault::Cycle(cycle.map(|step| entries[step].id.clone()).collect())));
                }
            }
        }
    }
    Ok(())
}
