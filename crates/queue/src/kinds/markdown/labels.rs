//! Turns the labels that tasks say they wait for, such as `T012`, into dependencies.

use hashbrown::HashMap;

use super::title;
use crate::error::{Fault, QueueError};
use crate::kinds::phrases;
use crate::listing::{Listing, Place};
use crate::source::Span;

/// Ranges can make a short file ask for very many.
const MAX_NEEDS: usize = 5_000_000;

#[derive(Default)]
pub struct Awaited<'a>(Vec<(Place, &'a str)>);

impl<'a> Awaited<'a> {
    /// Takes a line of the task at `place`.
    pub fn add(&mut self, place: Place, line: &'a str) {
        self.0.extend(phrases::awaited(line).into_iter().map(|label| (place, label)));
    }

    /// A label that names no task is only prose.
    pub fn resolve(self, text: &str, listing: &mut Listing) -> Result<(), QueueError> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (mut labelled, mut by_label) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (place, label) in
            listing.tasks().filter_map(|(at, node)| Some((at, title::label(node.title(text))?)))
        {
            by_label.entry(label).or_default().push(labelled.len());
            labelled.push(place);
        }
        let mut needs = Vec::new();
        for (place, label) in self.0 {
            // Where numbers start again in each section, the nearest one above is meant.
            let find = |label| {
                let numbers = by_label.get(label)?;
                let above = numbers.partition_point(|&number| labelled[number] < place);
                Some(numbers[above.saturating_sub(1)])
            };
            let range = |(at, _)| Some(find(&label[..at])?..=find(&label[at + 1..])?);
            let numbers =
                find(label).map(|one| one..=one).or_else(|| label.match_indices('-').find_map(range));
            let awaited = numbers.into_iter().flatten().map(|number| labelled[number]);
            needs.extend(awaited.filter(|&other| other != place).map(|other| (place, other)));
            if needs.len() > MAX_NEEDS {
                return Err(Fault::Expands("ranges of tasks").at(text, Span::of(text, label).start()));
            }
        }
        drop(by_label);
        listing.needs = needs;
        Ok(())
    }
}
