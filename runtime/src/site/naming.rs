//! A function's name, from the compiler's name for a type that is declared inside it.

/// The name to show, and the name with its types' paths if that differs.
pub fn of_marker(marker: &str, module: &str) -> (String, Option<String>) {
    let path = marker.trim_suffix("::__Profiled");
    let path = path.replace("::__PROFILED_SITE", "").replace("::{{closure}}", "");
    let (short, qualified) = (name_of_function(&path, module), qualified(&path, module));
    let differs = short != qualified;
    (short, differs.then_some(qualified))
}

fn qualified(path: &str, module: &str) -> String {
    plain_impl(&drop_placeholders(&drop_module(path, module)))
}

pub fn name_of_function(path: &str, module: &str) -> String {
    drop_parameters(&drop_type_paths(&qualified(path, module)))
}

/// The pieces of a name that is good enough to find the function by.
#[cfg(unix)]
pub fn rough<'a>(marker: &'a str, module: &'a str) -> impl Iterator<Item = &'a str> {
    let path = marker
        .split("::__PROFILED_SITE")
        .next()
        .unwrap_or(marker)
        .trim_end_matches("::{{closure}}");
    let (bracket, path) = path.split_at(usize::from(path.starts_with('<')));
    let inside = path.strip_prefix(module).and_then(|rest| rest.strip_prefix("::"));
    [bracket, inside.unwrap_or(path)].into_iter()
}

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | ':' | '#')
}

/// Rewrites each `a::b::C` in the text. `edit` is told whether it stands in angle brackets.
fn edit_paths(text: &str, edit: impl Fn(&str, bool) -> &str) -> String {
    let (mut edited, mut depth) = (String::new(), 0_usize);
    for piece in text.split_inclusive(|letter| !is_in_path(letter)) {
        let (path, end) =
            piece.split_at(piece.find(|letter| !is_in_path(letter)).unwrap_or(piece.len()));
        edited.extend([edit(path, depth > 0), end]);
        let closes = end == ">" && !edited.ends_with("->");
        depth = (depth + usize::from(end == "<")).saturating_sub(usize::from(closes));
    }
    edited
}

fn drop_module(text: &str, module: &str) -> String {
    let prefix = format!("{}::", module.replace("r#", ""));
    edit_paths(&text.replace("r#", ""), |path, _| {
        path.strip_prefix(&prefix).filter(|_| !module.is_empty()).unwrap_or(path)
    })
}

/// `Grid<'_, _>` → `Grid`, since compilers differ in how they print a type's parameters.
fn drop_placeholders(text: &str) -> String {
    let mut text = text.replace("'_, ", "").replace("<'_>", "");
    while text.contains("<_, _") {
        text = text.replace("<_, _", "<_");
    }
    text.replace("<_>", "")
}

/// `<impl Trait for Type>::f` → `<Type as Trait>::f`, and `<impl Type>::f` → `Type::f`, which are
/// the forms that an `impl` gets in the type's own module.
fn plain_impl(text: &str) -> String {
    let Some((header, function)) =
        text.strip_prefix("<impl ").and_then(|rest| rest.rsplit_once(">::"))
    else {
        return text.to_owned();
    };
    match header.split_once(" for ") {
        Some((interface, implementor)) => format!("<{implementor} as {interface}>::{function}"),
        None => format!("{header}::{function}"),
    }
}

/// `<a::Grid as b::Fill>::f` → `<Grid as Fill>::f`, and `a::Grid::f` → `Grid::f`.
fn drop_type_paths(text: &str) -> String {
    edit_paths(text, |path, in_brackets| {
        let mut starts = path.match_indices("::").map(|(at, _)| at + 2).filter(|&at| at > 2);
        let start = match in_brackets {
            // It goes on from something in brackets, and needs its `::`.
            true if path.starts_with(':') => path.rfind("::"),
            true => starts.last(),
            false if path.starts_with(char::is_uppercase) || path.starts_with(':') => None,
            false => starts.find(|&at| path[at..].starts_with(char::is_uppercase)),
        };
        &path[start.unwrap_or(0)..]
    })
}

/// `Mesh<N, _>::fill` → `Mesh::fill`. The compiler prints a const parameter by its name.
fn drop_parameters(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_parameters =
            |list: &str| list.chars().all(|letter| letter.is_uppercase() || "_, ".contains(letter));
        match piece.split_once('>') {
            Some((list, rest)) if kept.ends_with(char::is_alphanumeric) && is_parameters(list) => {
                kept.push_str(rest)
            }
            _ => kept.extend(["<", piece]),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_have_one_form_wherever_the_impl_stands() {
        for (path, shown) in [
            ("amr::grid::advance", "advance"),
            ("amr::grid::advance::{{closure}}::{{closure}}", "advance"),
            ("amr::grid::outer::inner", "outer::inner"),
            ("amr::grid::Grid<'_, _, _>::fill", "Grid::fill"),
            ("<amr::grid::Grid<N, _> as amr::Fill<ORDER>>::f", "<Grid as Fill>::f"),
            ("amr::grid::Grid<f32>::fill", "Grid<f32>::fill"),
            ("amr::grid::<impl amr::patch::Patch<_>>::fill", "Patch::fill"),
            ("<amr::grid::Grid as core::ops::Add<amr::Cell>>::add", "<Grid as Add<Cell>>::add"),
            ("amr::grid::<impl amr::Flux for alloc::vec::Vec<f64>>::f", "<Vec<f64> as Flux>::f"),
        ] {
            let marker = format!("{path}::__PROFILED_SITE::__Profiled");
            assert_eq!(super::of_marker(&marker, "amr::grid").0, shown);
        }
    }
}
