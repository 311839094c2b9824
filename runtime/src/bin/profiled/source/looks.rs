//! What a function's text shows at a glance.

use syn::visit::{self, Visit};
use syn::{Block, Expr, ReturnType, Type};

pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map_or_default(|segment| segment.ident.to_string())
}

/// `()` or some `Result`. A function that returns a value is often a helper in an inner loop.
pub fn returns_no_value(output: &ReturnType) -> bool {
    match output {
        ReturnType::Default => true,
        ReturnType::Type(_, output) => match &**output {
            Type::Tuple(tuple) => tuple.elems.is_empty(),
            Type::Path(named) => last_name(&named.path).ends_with("Result"),
            _ => false,
        },
    }
}

/// By the names of its calls, also inside macros.
pub fn forks(body: &Block) -> bool {
    struct Forks(bool);

    fn is_parallel(name: &str) -> bool {
        name.split('_').any(|part| part == "par")
            || name.starts_with("cfg_") && (name.contains("iter") || name.contains("chunks"))
    }

    impl Forks {
        fn note<'a>(
            &mut self,
            name: &str,
            is_of_a_library: bool,
            mut arguments: impl Iterator<Item = &'a Expr>,
        ) {
            let takes_jobs = ["join", "scope", "spawn", "install", "broadcast"]
                .iter()
                .any(|stem| name.split('_').any(|part| part == *stem));
            let has_job = |argument: &Expr| {
                matches!(argument, Expr::Closure(_))
                    || (name != "join" && matches!(argument, Expr::Path(_)))
            };
            self.0 |=
                is_parallel(name) || (takes_jobs && (is_of_a_library || arguments.any(has_job)));
        }
    }

    impl<'ast> Visit<'ast> for Forks {
        fn visit_expr_method_call(&mut self, call: &'ast syn::ExprMethodCall) {
            self.note(&call.method.to_string(), false, call.args.iter());
            visit::visit_expr_method_call(self, call);
        }

        fn visit_expr_call(&mut self, call: &'ast syn::ExprCall) {
            if let Expr::Path(callee) = &*call.func {
                let is_of_a_library = callee
                    .path
                    .segments
                    .iter()
                    .any(|segment| segment.ident == "rayon" || segment.ident == "thread");
                self.note(&last_name(&callee.path), is_of_a_library, call.args.iter());
            }
            visit::visit_expr_call(self, call);
        }

        fn visit_macro(&mut self, call: &'ast syn::Macro) {
            self.0 |=
                is_parallel(&last_name(&call.path)) || call.tokens.to_string().contains("par_iter");
        }

        fn visit_item(&mut self, _: &'ast syn::Item) {}
    }

    let mut forks = Forks(false);
    forks.visit_block(body);
    forks.0
}
