//! Compiles a small expression language with the builder, and runs it with the JIT.
//!
//! ```sh
//! cargo run --example calculator -- 'fn fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2); fib(20) + pow(2, 3)'
//! ```
//!
//! A program is some functions and then an expression. Every value is a `double`, and `sin`, `cos` and `pow` come from
//! the host. On a host that is not POWER, this prints the assembly instead.

use brisel::build::{FloatPredicate, FunctionBuilder, ModuleBuilder, Signature, Symbol, Type, Value};
use brisel::jit::{CAN_RUN, Code};
use brisel::{Compiler, FileType, Input, Options};
use std::error::Error;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAX_NESTING: usize = 200;

extern "C" fn sin(x: f64) -> f64 {
    x.sin()
}

extern "C" fn cos(x: f64) -> f64 {
    x.cos()
}

extern "C" fn pow(x: f64, y: f64) -> f64 {
    x.powf(y)
}

/// Each with its number of parameters.
const HOST_FUNCTIONS: [(&str, usize, *const ()); 3] =
    [("sin", 1, sin as *const ()), ("cos", 1, cos as *const ()), ("pow", 2, pow as *const ())];

fn declare(module: &mut ModuleBuilder, name: &str, params: usize) -> Symbol {
    module.function(name, &Signature::new(&vec![Type::F64; params], Type::F64))
}

/// Builds as it parses, with no tree in between.
struct Parser<'a> {
    rest: &'a str,
    /// Those of the function at hand.
    params: Vec<&'a str>,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// The next name, number or other character; empty at the end.
    fn peek(&self) -> &'a str {
        let text = self.rest.trim_start();
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '.' && c != '_').unwrap_or(text.len());
        &text[..word.max(text.chars().next().map_or(0, char::len_utf8))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start()[token.len()..];
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(format!("expected `{token}`, not `{}`", self.peek()).into()) }
    }

    /// Items between commas, up to a closing parenthesis.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn program(&mut self) -> Result<Input<'static>> {
        let mut module = ModuleBuilder::new();
        // With these declared, a call with the wrong number of arguments is a mistake that the builder reports.
        for (name, params, _) in HOST_FUNCTIONS {
            declare(&mut module, name, params);
        }
        while self.accept("fn") {
            let name = self.next();
            self.expect("(")?;
            let params = self.list(|parser| Ok(parser.next()))?;
            self.expect("=")?;
            self.function(&mut module, name, params)?;
            self.expect(";")?;
        }
        self.function(&mut module, "main", Vec::new())?;
        match self.next() {
            "" => Ok(module.finish()?),
            token => Err(format!("expected the end, not `{token}`").into()),
        }
    }

    fn function(&mut self, module: &mut ModuleBuilder, name: &str, params: Vec<&'a str>) -> Result<()> {
        let symbol = declare(module, name, params.len());
        let mut f = module.define(symbol);
        self.params = params;
        let result = self.expression(&mut f, 0)?;
        f.ret(result);
        Ok(())
    }

    /// An expression whose operators bind more tightly than `level`.
    fn expression(&mut self, f: &mut FunctionBuilder, level: u8) -> Result<Value> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("expressions nest more than {MAX_NESTING} deep").into());
        }
        let mut left = self.operand(f)?;
        while let Some(own) = precedence(self.peek()).filter(|&own| own > level) {
            let operator = self.next();
            let right = self.expression(f, own)?;
            left = apply(f, operator, left, right);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, f: &mut FunctionBuilder) -> Result<Value> {
        match self.next() {
            "if" => self.conditional(f),
            "-" => self.expression(f, u8::MAX).map(|value| f.fneg(value)),
            "(" => self.expression(f, 0).and_then(|value| self.expect(")").map(|()| value)),
            number if number.starts_with(|c: char| c.is_ascii_digit()) => Ok(f.f64(number.parse()?)),
            name if self.accept("(") => {
                let arguments = self.list(|parser| parser.expression(f, 0))?;
                let callee = declare(f.module(), name, arguments.len());
                Ok(f.call(callee, &arguments))
            }
            name => match self.params.iter().position(|&param| param == name) {
                Some(index) => Ok(f.param(index)),
                None => Err(format!("expected a value, not `{name}`").into()),
            },
        }
    }

    fn conditional(&mut self, f: &mut FunctionBuilder) -> Result<Value> {
        let (condition, zero) = (self.expression(f, 0)?, f.f64(0.0));
        let is_true = f.fcmp(FloatPredicate::Une, condition, zero);
        let (yes, no, join) = (f.block(), f.block(), f.block());
        f.branch(is_true, yes, no);
        let mut results = Vec::new();
        for (keyword, block) in [("then", yes), ("else", no)] {
            self.expect(keyword)?;
            f.switch_to(block);
            // An arm may end in another block than it starts in.
            results.push((self.expression(f, 0)?, f.current_block()));
            f.jump(join);
        }
        f.switch_to(join);
        Ok(f.phi(Type::F64, &results))
    }
}

fn precedence(operator: &str) -> Option<u8> {
    match operator {
        "<" | ">" | "=" => Some(1),
        "+" | "-" => Some(2),
        "*" | "/" => Some(3),
        _ => None,
    }
}

fn apply(f: &mut FunctionBuilder, operator: &str, left: Value, right: Value) -> Value {
    let predicate = match operator {
        "+" => return f.fadd(left, right),
        "-" => return f.fsub(left, right),
        "*" => return f.fmul(left, right),
        "/" => return f.fdiv(left, right),
        "<" => FloatPredicate::Olt,
        ">" => FloatPredicate::Ogt,
        _ => FloatPredicate::Oeq,
    };
    let holds = f.fcmp(predicate, left, right);
    f.uitofp(holds, Type::F64)
}

fn run(program: &str) -> Result<String> {
    let module = Parser { rest: program, params: Vec::new(), depth: 0 }.program()?;
    let mut compiler = Compiler::new(Options { file_type: FileType::Assembly, ..Options::default() });
    if !CAN_RUN {
        return Ok(String::from_utf8(compiler.compile(&module)?)?);
    }
    let resolve = |name: &[u8]| HOST_FUNCTIONS.iter().find(|host| host.0.as_bytes() == name).map(|host| host.2);
    // SAFETY: every function was declared with the signature that it has, and `code` outlives the call.
    unsafe {
        let code = Code::load(&compiler.image(&module)?, resolve)?;
        let main: extern "C" fn() -> f64 = code.function("main").ok_or("there is no `main`")?;
        Ok(main().to_string())
    }
}

fn main() -> ExitCode {
    let program = std::env::args().nth(1).ok_or("usage: calculator PROGRAM".into());
    match program.and_then(|program| run(&program)) {
        Ok(result) => println!("{result}"),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

#[test]
fn programs_give_their_values_on_power_and_assembly_elsewhere() {
    let programs = [
        ("1 + 2 * 3 - 8 / -4", "9"),
        ("fn fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2); fib(20) + pow(2, 3)", "6773"),
        ("fn even(n) = if n = 0 then 1 else odd(n - 1); fn odd(n) = if n then even(n - 1) else 0; odd(7)", "1"),
        ("fn sign(x) = if x > 0 then 1 else if x < 0 then -1 else 0; sign(-2.5) * (cos(0) + sin(0))", "-1"),
    ];
    for (program, value) in programs {
        let output = run(program).unwrap();
        assert!(if CAN_RUN { output == value } else { output.contains("\nmain:") }, "{program}: {output}");
    }
}

#[test]
fn faulty_programs_are_refused() {
    for (program, message) in [("(1", "expected `)`"), ("x", "expected a value"), ("sin(1, 2)", "`sin` is declared")] {
        assert!(run(program).unwrap_err().to_string().starts_with(message), "{program}");
    }
}
