//! A function's name, as readable as a region's. All instances and closures of one share it.

use crate::site::name_of_function;

pub struct Name {
    /// With its modules and without its parameters.
    pub path: String,
    /// It is empty for a closure that the line tables do not place in a function.
    pub shown: String,
}

impl Name {
    /// From a symbol, or from the plain name that line tables have for inlined code.
    pub fn of(symbol: &str) -> Name {
        let path = match rustc_demangle::try_demangle(symbol) {
            Ok(rust) => format!("{rust:#}"),
            Err(_) if symbol.contains(['<', '{']) => symbol.to_owned(),
            Err(_) => {
                let shown = of_another_language(symbol);
                return Name { path: shown.clone(), shown };
            }
        };
        let mut path = without_closures(&without_parameters(&path));
        if is_provided_by_a_trait(symbol)
            && let Some((_, in_trait)) = path.rsplit_once(" as ")
        {
            path = in_trait.replacen(">::", "::", 1);
        }
        Name { shown: without_modules(&path), path }
    }

    /// The module that it is declared in, or for a trait's method, that of the type. It is empty for
    /// other languages.
    pub fn module(&self) -> &str {
        let path = self.path.trim_start_matches(['<', '&']).trim_start_matches("mut ");
        if self.path == self.shown { "" } else { leading_modules(path) }
    }

    /// `sort::recurse` says more than `recurse`, of code that the user has never seen.
    pub fn for_a_stranger(&self) -> String {
        match self.module().rsplit("::").next() {
            Some(last)
                if !last.is_empty()
                    && !self.shown.contains("::")
                    && !self.shown.starts_with("__") =>
            {
                format!("{last}::{}", self.shown)
            }
            _ => self.shown.clone(),
        }
    }
}

/// Such a method is the trait's code for every type, but demangles as a type's own does. Only the
/// symbol tells: its path starts at a `Y`, under any nesting (`N` and a namespace) and generics (`I`).
fn is_provided_by_a_trait(symbol: &str) -> bool {
    let Some(mut path) = symbol.as_bytes().strip_prefix(b"_R") else { return false };
    while let [b'I', inner @ ..] | [b'N', _, inner @ ..] = path {
        path = inner;
    }
    path.starts_with(b"Y")
}

fn leading_modules(path: &str) -> &str {
    let is_module = |segment: &str| {
        !segment.starts_with(char::is_uppercase)
            && segment.chars().all(|letter| letter.is_alphanumeric() || "_{}#".contains(letter))
    };
    let ends = path.match_indices("::").map(|(at, _)| at);
    let end = ends.take_while(|&end| path[..end].rsplit("::").next().is_some_and(is_module)).last();
    &path[..end.unwrap_or(0)]
}

/// The function that a line of Rust is in, by the indentation of the source.
pub fn function_in_source(text: &str, line: u32) -> Option<&str> {
    let lines: Vec<&str> = text.lines().take(line as usize).collect();
    let (mut depth, filled) =
        (usize::MAX, lines.into_iter().rev().filter(|line| !line.trim().is_empty()));
    // A signature of several lines ends in one that is no deeper than its first.
    let mut around = filled.filter(|line| {
        let own = line.len() - line.trim_start().len();
        let is_around = own < depth
            && !line.trim_start().starts_with([')', '{', '/'])
            && line.trim() != "where";
        depth = if is_around { own } else { depth };
        is_around
    });
    around.find_map(|line| {
        let name = line.split_whitespace().skip_while(|&word| word != "fn").nth(1)?;
        name.split(['(', '<']).next()
    })
}

fn of_another_language(symbol: &str) -> String {
    // Compilers name the parts of a function `f.cold` or `f._omp_fn.0`, and linkers add `@VERSION`.
    let symbol = symbol.split(['.', '@']).find(|part| !part.is_empty()).unwrap_or(symbol);
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok())??;
        Some(without_parameters(&parsed.demangle_with_options(&options).ok()?))
    };
    let fortran = || Some(symbol.strip_prefix("__")?.split_once("_MOD_")?.1.to_owned());
    cpp().or_else(fortran).unwrap_or_else(|| symbol.to_owned())
}

/// `Mesh<2>::fill::<f64>` → `Mesh::fill`. The brackets of `<A as B>` and `<impl A>` stay.
fn without_parameters(path: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0_usize);
    for (at, letter) in path.char_indices() {
        let follows_a_name =
            kept.ends_with(|last: char| last.is_alphanumeric() || "_:}".contains(last));
        match letter {
            '<' if depth > 0 => depth += 1,
            '<' if follows_a_name
                && !path[at..].starts_with("<impl ")
                && !kept.ends_with("operator") =>
            {
                kept.truncate(kept.trim_end_matches("::").len());
                depth = 1;
            }
            '>' if depth > 0 && !path[..at].ends_with('-') => depth -= 1,
            _ if depth == 0 => kept.push(letter),
            _ => {}
        }
    }
    kept
}

fn without_closures(path: &str) -> String {
    let mut path = path;
    while path.ends_with('}') {
        path = path.rsplit_once("::{").map_or("", |(outer, _)| outer);
    }
    path.to_owned()
}

fn without_modules(path: &str) -> String {
    let name = name_of_function(path, leading_modules(path));
    // The newer mangling writes a type's own method as `<Type>::method`.
    match name.strip_prefix('<').and_then(|rest| rest.split_once(">::")) {
        Some((owner, method)) if !owner.contains(" as ") => format!("{owner}::{method}"),
        _ => name,
    }
}

#[cfg(test)]
#[test]
fn symbols_of_each_language_get_plain_names() {
    for (symbol, shown) in [
        ("_ZN3amr5euler4flux17h0123456789abcdefE", "flux"),
        (
            "_ZN3amr5patch5Patch7advance28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.12",
            "Patch::advance",
        ),
        (
            "<amr::Mesh<2, alloc::vec::Vec<f64>>>::fill::<fn() -> u8>::{closure#0}::{closure#1}",
            "Mesh::fill",
        ),
        ("<alloc::vec::Vec<T,A> as core::clone::Clone>::clone", "<Vec as Clone>::clone"),
        ("amr::grid::<impl amr::patch::Patch<_>>::fill", "Patch::fill"),
        ("core::f64::<impl f64>::min", "f64::min"),
        ("<f64>::sqrt", "f64::sqrt"),
        ("<amr::State as core::ops::Mul<f64>>::mul", "<State as Mul>::mul"),
        ("_RNvYNtC3amr5PatchNtB4_6Solver4stepB4_", "Solver::step"),
        ("_RNCINvYNtC3amr5PatchNtB7_6Solver4stepdE0B7_", "Solver::step"),
        ("_RNvXC3amrNtB2_5PatchNtB2_6Solver4step", "<Patch as Solver>::step"),
        ("evaluate<2, amr::Wave>", "evaluate"),
        ("{closure#0}<2>", ""),
        ("_ZN5amrex4GridILi3EE4fillEd", "amrex::Grid::fill"),
        ("__hydro_MOD_riemann", "riemann"),
        ("smooth._omp_fn.0", "smooth"),
        ("dgemm_", "dgemm_"),
    ] {
        assert_eq!(Name::of(symbol).shown, shown);
    }
}

#[cfg(test)]
#[test]
fn a_line_is_in_the_function_around_it_and_not_in_an_earlier_inner_one() {
    let text = "impl A {\n    pub async fn outer<T>(\n        a: T,\n    ) {\n        fn inner() {\n            b();\n        }\n\n        c(|| d());\n";
    assert_eq!(
        [1, 6, 9].map(|line| function_in_source(text, line)),
        [None, Some("inner"), Some("outer")]
    );
}
