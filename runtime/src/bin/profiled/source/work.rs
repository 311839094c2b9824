//! A rough count of what one call of a function does, from its text alone.

use super::looks::last_name;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Lit};

/// The rounds of a loop whose length is not known.
pub const ROUNDS: f64 = 10.0;
/// Those of a loop up to a constant such as `N` or `DIM`, which mostly counts dimensions. A `while` or a
/// `loop` is often a search or a retry, and may have as few.
const FEW_ROUNDS: f64 = 3.0;

#[derive(Default)]
pub struct Work {
    pub operations: f64,
    pub has_loop: bool,
    pub calls: Vec<Call>,
}

pub struct Call {
    pub name: String,
    pub receiver: Receiver,
    pub times: Times,
}

pub enum Receiver {
    /// `f()` or `module::f()`.
    None,
    /// `self.f()` or `Self::f()`.
    Own,
    /// `Type::f()`.
    Named(String),
    /// `value.f()`.
    Unknown,
}

/// How often code runs in one call. A closure may be called once or many times, so there are two.
#[derive(Clone, Copy)]
pub struct Times {
    pub least: f64,
    pub most: f64,
}

pub fn of(body: &Block) -> Work {
    let mut counter = Counter { work: Work::default(), times: Times { least: 1.0, most: 1.0 } };
    counter.visit_block(body);
    counter.work
}

struct Counter {
    work: Work,
    times: Times,
}

impl Counter {
    fn repeated(&mut self, least: f64, most: f64, visit: impl FnOnce(&mut Self)) {
        let outer = self.times;
        self.times = Times { least: outer.least * least, most: outer.most * most };
        visit(self);
        self.times = outer;
    }

    fn call(&mut self, name: String, receiver: Receiver) {
        self.work.calls.push(Call { name, receiver, times: self.times });
    }

    fn call_path(&mut self, path: &syn::Path) {
        let owner = path.segments.iter().nth_back(1).map(|segment| segment.ident.to_string());
        let receiver = match owner.filter(|owner| owner.starts_with(char::is_uppercase)) {
            None => Receiver::None,
            Some(owner) if owner == "Self" => Receiver::Own,
            Some(owner) => Receiver::Named(owner),
        };
        self.call(last_name(path), receiver);
    }

    /// A closure, or a function that is passed by its path, is called at least `rounds` times.
    fn arguments<'a>(&mut self, arguments: impl Iterator<Item = &'a Expr>, rounds: f64) {
        for argument in arguments {
            match argument {
                Expr::Closure(_) => self.repeated(rounds, 1.0, |this| this.visit_expr(argument)),
                Expr::Path(named) if named.path.segments.len() > 1 || rounds > 1.0 => {
                    self.repeated(rounds, ROUNDS, |this| this.call_path(&named.path))
                }
                _ => self.visit_expr(argument),
            }
        }
    }
}

/// How many items an expression gives, if it looks like an iterator.
fn rounds_of(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Paren(inner) => rounds_of(&inner.expr),
        Expr::Array(items) => Some(items.elems.len() as f64),
        Expr::Range(range) => Some(match range.end.as_deref() {
            Some(Expr::Lit(syn::ExprLit { lit: Lit::Int(end), .. })) => {
                end.base10_parse::<f64>().unwrap_or(ROUNDS)
            }
            Some(Expr::Path(end))
                if last_name(&end.path).len() <= 3
                    && !last_name(&end.path).contains(char::is_lowercase) =>
            {
                FEW_ROUNDS
            }
            _ => ROUNDS,
        }),
        Expr::MethodCall(call) => rounds_of(&call.receiver).or_else(|| {
            let name = call.method.to_string();
            let stems = ["iter", "chunks", "windows", "zip", "enumerate", "each", "fold", "sort"];
            name.split('_').any(|part| stems.contains(&part)).then_some(ROUNDS)
        }),
        _ => None,
    }
}

impl<'ast> Visit<'ast> for Counter {
    fn visit_expr(&mut self, expression: &'ast Expr) {
        let is_an_operation = matches!(
            expression,
            Expr::Binary(_)
                | Expr::Assign(_)
                | Expr::Index(_)
                | Expr::Call(_)
                | Expr::MethodCall(_)
        );
        self.work.operations += if is_an_operation { self.times.least } else { 0.0 };
        self.work.has_loop |=
            matches!(expression, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        let inside = |this: &mut Self| visit::visit_expr(this, expression);
        match expression {
            Expr::ForLoop(each) => {
                let rounds = rounds_of(&each.expr).unwrap_or(ROUNDS);
                self.visit_expr(&each.expr);
                // Loops of unknown length are mostly far longer than we count them, so a known one is scaled alike.
                let most = rounds.clamp(1.0, ROUNDS).max(rounds / 1_000.0);
                self.repeated(rounds, most, |this| this.visit_block(&each.body));
            }
            Expr::While(_) | Expr::Loop(_) => self.repeated(FEW_ROUNDS, ROUNDS, inside),
            Expr::Closure(_) => self.repeated(1.0, ROUNDS, inside),
            Expr::Call(call) => {
                match &*call.func {
                    Expr::Path(callee) => self.call_path(&callee.path),
                    other => self.visit_expr(other),
                }
                self.arguments(call.args.iter(), 1.0);
            }
            Expr::MethodCall(call) => {
                let is_own =
                    matches!(&*call.receiver, Expr::Path(own) if own.path.is_ident("self"));
                let receiver = if is_own { Receiver::Own } else { Receiver::Unknown };
                self.call(call.method.to_string(), receiver);
                self.visit_expr(&call.receiver);
                let rounds = (!call.args.is_empty()).then(|| rounds_of(expression)).flatten();
                self.arguments(call.args.iter(), rounds.unwrap_or(1.0));
            }
            _ => inside(self),
        }
    }

    /// Such as `println!("{}", solve())`.
    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let list = syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated;
        call.parse_body_with(list).iter().flatten().for_each(|each| self.visit_expr(each));
    }

    fn visit_item(&mut self, _: &'ast syn::Item) {}
}
