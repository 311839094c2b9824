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
        let path = without_closures(&without_parameters(&path));
        Name { shown: without_modules(&path), path }
    }

    /// The crate that it is declared in, or for a trait's method, that of the type.
    pub fn krate(&self) -> &str {
        let path = self.path.trim_start_matches(['<', '&']).trim_start_matches("mut ");
        path.split_once("::").map_or("", |(first, _)| first)
    }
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
    let is_module = |segment: &&str| {
        segment.starts_with(|first: char| first.is_lowercase() || first == '_')
            || segment.starts_with('{')
    };
    let segments: Vec<&str> = path.split("::").collect();
    let modules = segments[..segments.len() - 1].iter().copied().take_while(is_module);
    let name = name_of_function(path, &modules.collect::<Vec<_>>().join("::"));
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
