//! Whole functions: their signatures, their bodies, and the test that calls each.

use super::memory::Place;
use super::types::{self, Kind, Shape, Type};
use super::{Body, Generator, LOG_BYTES, Part, pick};
use fastrand::Rng;

const ATTRIBUTES: [&str; 6] =
    ["optsize", "minsize optsize", "cold", "sspstrong", "\"frame-pointer\"=\"all\"", "\"probe-stack\"=\"inline-asm\""];

#[derive(Clone)]
pub enum Parameter {
    /// With its attribute.
    Value(Shape, &'static str),
    /// A copy of so many bytes, with this alignment.
    ByValue(u32, u32),
}

impl Parameter {
    /// What comes before the name or the argument.
    pub fn prefix(&self) -> String {
        match self {
            Parameter::Value(shape, attribute) => format!("{shape} {attribute}"),
            Parameter::ByValue(bytes, align) => format!("ptr byval([{bytes} x i8]) align {align}"),
        }
    }
}

/// What callers must know of a function. Cutting parts never changes it.
#[derive(Clone)]
pub struct Plan {
    palette: Vec<Type>,
    aggregates: Vec<Shape>,
    /// How many variables it has besides its parameters.
    locals: u32,
    is_leaf: bool,
    linkage: &'static str,
    pub convention: &'static str,
    pub result: Shape,
    pub result_attribute: &'static str,
    pub parameters: Vec<Parameter>,
    /// What every call passes after the parameters. Empty unless the function is variadic.
    pub variadic: Vec<Type>,
    pub may_unwind: bool,
    /// A function with the same prototype, to which it may make a `musttail` call.
    pub twin: Option<usize>,
}

fn any_shape(random: &mut Rng, palette: &[Type], aggregates: &[Shape]) -> Shape {
    let is_simple = aggregates.is_empty() || random.u32(..3) > 0;
    if is_simple { Shape::Simple(pick(random, palette)) } else { pick(random, aggregates) }
}

fn extension(random: &mut Rng, shape: &Shape) -> &'static str {
    let is_narrow = matches!(shape, Shape::Simple(Type { kind: Kind::Int, bits: ..64, lanes: 0 }));
    if is_narrow { pick(random, &["", "signext", "zeroext"]) } else { "" }
}

impl Plan {
    /// The plan of the function that comes after those `earlier`.
    pub fn new(earlier: &[Plan], seed: Part) -> Plan {
        let random = &mut Rng::with_seed(seed).fork();
        let (is_leaf, linkage) = (earlier.len().is_multiple_of(2), pick(random, &["", "dso_local", "internal"]));
        let twin = earlier.len().saturating_sub(random.usize(1..3));
        if !is_leaf && random.u32(..5) == 0 && earlier[twin].variadic.is_empty() {
            return Plan { is_leaf, linkage, twin: Some(twin), ..earlier[twin].clone() };
        }
        let is_crowded = random.u32(..16) == 0;
        let palette = if is_crowded { types::every_file(random) } else { types::palette(random) };
        let kinds = if is_crowded { 0 } else { pick(random, &[0, 0, 0, 0, 1]) };
        let aggregates: Vec<_> = (0..kinds).map(|_| Shape::aggregate(random, &palette, 1)).collect();
        let most = pick(random, &[2, 3, 4, 4, 4, 4, 10, if aggregates.is_empty() { 28 } else { 12 }]);
        let parameters = (0..random.u32(1..=most)).map(|_| {
            if random.u32(..16) == 0 {
                let align = pick(random, &[1, 2, 4, 8, 8, 16]);
                return Parameter::ByValue(random.u32(1..90).next_multiple_of(align), align);
            }
            let shape = any_shape(random, &palette, &aggregates);
            let attribute = extension(random, &shape);
            Parameter::Value(shape, attribute)
        });
        let parameters = parameters.collect();
        let extra = if random.u32(..12) == 0 { random.u32(1..14) } else { 0 };
        let variadic =
            (0..extra).map(|_| pick(random, &[Type::I32, Type::I64, Type::float(64), Type::POINTER])).collect();
        let result = any_shape(random, &palette, &aggregates);
        Plan {
            locals: if is_crowded { random.u32(20..100) } else { random.u32(1..5) },
            is_leaf,
            linkage,
            twin: None,
            convention: if extra == 0 { pick(random, &["", "", "fastcc"]) } else { "" },
            result_attribute: extension(random, &result),
            may_unwind: random.u32(..5) == 0,
            palette,
            aggregates,
            result,
            parameters,
            variadic,
        }
    }
}

impl Generator<'_> {
    fn begin(&mut self, number: usize, recorded: u32) -> Plan {
        let plan = self.plans[number].clone();
        self.body = Body { palette: plan.palette.clone(), places: Place::globals(), recorded, ..Body::default() };
        plan
    }

    fn finish(&mut self, header: &str, metadata: &str) {
        let Body { allocas, text, .. } = &self.body;
        let personality = if text.contains("landingpad") { "personality ptr @__gcc_personality_v0" } else { "" };
        self.module += &format!("define {header} noinline uwtable {personality} {metadata} {{\n{allocas}{text}}}\n");
    }

    pub(super) fn function(&mut self, number: usize) {
        self.random = Rng::with_seed(self.program.function_part(number));
        let plan = self.begin(number, if self.plans[number].is_leaf { LOG_BYTES / 8 } else { LOG_BYTES / 2 });
        self.body.may_unwind = plan.may_unwind;
        self.body.callees = (0..number).filter(|&callee| !plan.is_leaf && self.plans[callee].is_leaf).collect();
        let parameters = self.receive(&plan);
        for _ in 0..plan.locals {
            let shape = any_shape(&mut self.random, &plan.palette, &plan.aggregates);
            let value = self.initial(&shape);
            self.declare(&shape, &value);
        }
        // A quick way out lets the frame be set up late.
        if self.one_in(3) {
            self.optional(|this| {
                write_ir!(this, "br i1 {}, label %quick, label %slow{}\nquick:", this.condition(0, 0), this.bias());
                this.scoped(|this| this.give_result(&plan, 0));
                write_ir!(this, "slow:");
            });
        }
        let blocks = self.pick(&[1, 1, 1, 2, 3, 5]);
        self.graph(number, blocks);
        if plan.locals > 8 {
            self.optional(|this| write_ir!(this, "call void @clobber()"));
        }
        self.observe_variables();
        self.give_result(&plan, 3);

        let Plan { linkage, convention, result, result_attribute, .. } = &plan;
        let attribute = if self.one_in(4) { self.pick(&ATTRIBUTES) } else { "" };
        let count = self.sometimes(2, "!prof !{!\"function_entry_count\", i64 100000}");
        self.finish(
            &format!("{linkage} {convention} {result_attribute} {result} @f{number}({parameters}) {attribute}"),
            count,
        );
    }

    /// Makes variables and places of the arguments, and returns the list of parameters.
    fn receive(&mut self, plan: &Plan) -> String {
        let mut list = Vec::new();
        for (index, parameter) in plan.parameters.iter().enumerate() {
            let name = format!("%arg{index}");
            list.push(format!("{} {name}", parameter.prefix()));
            match *parameter {
                Parameter::Value(ref shape, _) => self.declare(shape, &name),
                Parameter::ByValue(bytes, align) => self.body.places.push(Place { pointer: name, bytes, align }),
            }
        }
        if !plan.variadic.is_empty() {
            list.push("...".into());
            // Large enough for the `va_list` of any host.
            let cursor = self.alloca("[4 x i64]");
            write_ir!(self, "call void @llvm.va_start(ptr {cursor})");
            for &ty in &plan.variadic {
                let value = emit!(self, "va_arg ptr {cursor}, {ty}");
                self.declare(&Shape::Simple(ty), &value);
            }
            write_ir!(self, "call void @llvm.va_end(ptr {cursor})");
        }
        list.join(", ")
    }

    fn give_result(&mut self, plan: &Plan, depth: u32) {
        let computed = |this: &mut Self| match plan.result {
            Shape::Simple(ty) => this.expression(ty, depth),
            _ => this.whole(&plan.result),
        };
        let value = self.part(|this| this.tail_call(plan).unwrap_or_else(|| computed(this)), computed);
        write_ir!(self, "ret {} {value}", plan.result);
    }

    /// A function without parameters for `runtime.c` to call.
    pub(super) fn test(&mut self, number: usize) {
        let part = self.program.test_part(number);
        self.parts.push(part);
        self.random = Rng::with_seed(part);
        let plan = self.begin(number, 0);
        let value = self.input(Type::I32);
        self.declare(&Shape::Simple(Type::I32), &value);
        self.guarded_call(number, Self::initial, |this, result| this.observe(result, &plan.result));
        write_ir!(self, "ret void");
        self.finish(&format!("void @test{number}()"), "");
    }
}
