//! Tells the user's frames from those of libraries on the JVM, where a frame has a package but no folder.

use foldhash::HashSet;

use crate::line::{Line, Role};

/// Takes all packages for libraries but those that `main` and the tests lie in, if any trace shows one.
pub fn mark_libraries(lines: &mut [Line]) {
    let is_entry = |(line, next): &(&Line, Option<&Line>)| {
        function(line).is_some_and(|function| function.ends_with(".main"))
            || next.and_then(function).is_some_and(|caller| caller.contains(".reflect."))
    };
    let frames = lines.iter().zip(lines.iter().skip(1).map(Some).chain([None]));
    let entries = frames.filter(is_entry).filter(|(line, _)| !line.names_library());
    let own: HashSet<String> =
        entries.filter_map(|(line, _)| Some(owner(function(line)?).to_owned())).collect();
    for line in lines.iter_mut().filter(|_| !own.is_empty()) {
        let is_foreign =
            function(line).map(owner).is_some_and(|owner| !owner.is_empty() && !own.contains(owner));
        if let Some(place) = line.meaning.place.as_mut().filter(|_| is_foreign) {
            place.is_library = true;
        }
    }
}

fn function(line: &Line) -> Option<&str> {
    let location = &line.meaning.place.as_ref().filter(|_| line.role() == Role::Frame)?.location;
    let is_jvm = [".java", ".kt", ".scala", ".groovy"].iter().any(|ending| location.file.ends_with(ending));
    location.function.as_deref().filter(|_| is_jvm).map(|function| function.trim_start_matches("app//"))
}

/// Returns `com.shop` for `com.shop.cart.Cart.add`, `shop` for `shop.cart.Cart.add`, and nothing for `Cart.add`.
fn owner(function: &str) -> &str {
    let package = function.rsplitn(3, '.').nth(2).unwrap_or_default();
    let has_domain = package.find('.').is_some_and(|length| length <= "com".len());
    package.match_indices('.').nth(usize::from(has_domain)).map_or(package, |(end, _)| &package[..end])
}
