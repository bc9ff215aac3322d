//! Random, well-defined IR of the kinds that C never gives: odd widths, odd vectors, irreducible loops, many live
//! values and calls with many arguments.
//!
//! Variables are stack slots, which `opt` later turns into SSA values. Every back edge burns fuel, divisors and shift
//! amounts are masked, and a NaN is replaced before its bits can be seen, so one result is right on any machine.

use std::fmt::{self, Display, Write};

const WIDTHS: [u32; 20] = [1, 1, 8, 8, 16, 16, 32, 32, 32, 32, 64, 64, 64, 3, 24, 33, 47, 65, 128, 200];
const BUFFER_BYTES: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    bits: u32,
    float: bool,
    /// 0 for a scalar.
    lanes: u32,
}

impl Type {
    const fn int(bits: u32) -> Type {
        Type { bits, float: false, lanes: 0 }
    }

    fn scalar(self) -> Type {
        Type { lanes: 0, ..self }
    }

    fn with_int(self, bits: u32) -> Type {
        Type { bits, float: false, ..self }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.float, self.bits) {
            (1.., ..) => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            (_, true, 32) => f.write_str("float"),
            (_, true, _) => f.write_str("double"),
            (.., bits) => write!(f, "i{bits}"),
        }
    }
}

/// The types of a result and then of the parameters, each with its attribute.
type Signature = Vec<(Type, &'static str)>;

struct Generator {
    random: fastrand::Rng,
    text: String,
    names: u32,
    variables: Vec<Type>,
    /// The functions that call no others, and their numbers.
    leaves: Vec<(usize, Signature)>,
    may_call: bool,
}

/// A module of `count` functions, whose `main` prints a line for each.
pub fn module(seed: u64, count: usize) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let text = format!(
        "@format = constant [9 x i8] c\"%d %llx\\0A\\00\"\n@memory = global [{BUFFER_BYTES} x i8] zeroinitializer, align 16\n\
         @state = global i64 {seed}\ndeclare i32 @printf(ptr, ...)\n"
    );
    let mut generator =
        Generator { random, text, names: 0, variables: Vec::new(), leaves: Vec::new(), may_call: false };
    (0..count).for_each(|number| generator.function(number));
    generator.line("define i32 @main() {");
    (0..count).for_each(|number| generator.line(format_args!("call void @test{number}()")));
    generator.line("ret i32 0\n}");
    generator.text
}

impl Generator {
    fn line(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn fresh(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn emit(&mut self, instruction: impl Display) -> String {
        let name = format!("%t{}", self.fresh());
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Type {
        let mut ty = match self.random.u32(..7) {
            0 => Type { float: true, ..Type::int(self.pick(&[32, 64])) },
            _ => Type::int(self.pick(&WIDTHS)),
        };
        if self.random.u32(..8) == 0 && ty.bits <= 64 && ty.bits.is_power_of_two() {
            ty.lanes = self.pick(&[1, 2, 2, 3, 4, 4, 6, 8, 12, 16]);
        }
        ty
    }

    fn literal(ty: Type, number: i128) -> String {
        let unused = 128u32.saturating_sub(ty.bits);
        let scalar = if ty.float {
            format!("{:.3}", f32::from(number as i16) / 8.0)
        } else {
            (number << unused >> unused).to_string()
        };
        if ty.lanes == 0 { scalar } else { format!("splat ({} {scalar})", ty.scalar()) }
    }

    fn constant(&mut self, ty: Type) -> String {
        let [low, high] = [(); 2].map(|()| self.random.u32(..ty.bits.min(126)));
        let choices = [
            0,
            1,
            -1,
            self.random.i128(-40..40),
            1 << low,
            (2 << high) - (1 << low),
            self.random.i128(..),
            self.random.i32(..).into(),
        ];
        Self::literal(ty, self.pick(&choices))
    }

    fn variable(&mut self) -> (usize, Type) {
        let index = self.random.usize(..self.variables.len());
        (index, self.variables[index])
    }

    fn read(&mut self, ty: Type) -> String {
        let candidates = [(); 4].map(|()| self.variable());
        let (index, own) = candidates.into_iter().find(|candidate| candidate.1 == ty).unwrap_or(candidates[0]);
        let value = self.emit(format_args!("load {own}, ptr %v{index}"));
        self.convert(value, own, ty)
    }

    fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        if from == to {
            return value;
        }
        if from.lanes != to.lanes && from.lanes > 0 {
            let lane = self.random.u32(..from.lanes);
            let scalar = self.emit(format_args!("extractelement {from} {value}, i32 {lane}"));
            return self.convert(scalar, from.scalar(), to);
        }
        if from.lanes != to.lanes {
            let (scalar, base, lane) =
                (self.convert(value, from, to.scalar()), self.constant(to), self.random.u32(..to.lanes));
            return self.emit(format_args!("insertelement {to} {base}, {} {scalar}, i32 {lane}", to.scalar()));
        }
        let op = match (from.float, to.float, from.bits < to.bits) {
            (true, true, wider) => ["fptrunc", "fpext"][usize::from(wider)],
            (true, false, _) if matches!(to.bits, 8 | 16 | 32 | 64) && self.random.bool() => {
                let sign = self.pick(&["s", "u"]);
                return self.emit(format_args!("call {to} @llvm.fpto{sign}i.sat({from} {value})"));
            }
            (true, false, _) => {
                let bits = self.bits_of(&value, from);
                return self.convert(bits, from.with_int(from.bits), to);
            }
            (false, true, _) if from.bits > 64 => {
                let narrow = self.convert(value, from, from.with_int(64));
                return self.convert(narrow, from.with_int(64), to);
            }
            (false, true, _) => self.pick(&["sitofp", "uitofp"]),
            (false, false, true) => self.pick(&["sext", "zext"]),
            (false, false, false) => "trunc",
        };
        self.emit(format_args!("{op} {from} {value} to {to}"))
    }

    fn bits_of(&mut self, value: &str, ty: Type) -> String {
        let is_nan = self.emit(format_args!("fcmp uno {ty} {value}, {value}"));
        let number = self.emit(format_args!("select {} {is_nan}, {ty} zeroinitializer, {ty} {value}", ty.with_int(1)));
        self.emit(format_args!("bitcast {ty} {number} to {}", ty.with_int(ty.bits)))
    }

    fn condition(&mut self, lanes: u32, depth: u32) -> String {
        let (result, mut ty) = (Type { lanes, ..Type::int(1) }, Type { lanes, ..self.variable().1 });
        if lanes > 0 && !(ty.bits <= 64 && ty.bits.is_power_of_two()) {
            ty.bits = 32;
        }
        if depth > 0 && self.random.u32(..4) == 0 {
            let (a, b) = (self.condition(lanes, depth - 1), self.condition(lanes, depth - 1));
            let op = self.pick(&["and", "or", "xor"]);
            return self.emit(format_args!("{op} {result} {a}, {b}"));
        }
        let (a, b) = (self.expression(ty, depth), self.operand(ty, 0));
        let test = match ty.float {
            true => {
                format!("fcmp {}", self.pick(&["oeq", "one", "olt", "oge", "ult", "ugt", "ueq", "une", "ole", "ord"]))
            }
            false => {
                format!("icmp {}", self.pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]))
            }
        };
        self.emit(format_args!("{test} {ty} {a}, {b}"))
    }

    fn operand(&mut self, ty: Type, depth: u32) -> String {
        if self.random.u32(..5) < 2 { self.constant(ty) } else { self.expression(ty, depth) }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.read(ty) };
        match self.random.u32(..12) {
            0 | 1 => {
                let lanes = self.pick(&[0, ty.lanes]);
                let (test, a, b) = (self.condition(lanes, depth), self.operand(ty, depth), self.operand(ty, 0));
                self.emit(format_args!("select {} {test}, {ty} {a}, {ty} {b}", Type { lanes, ..Type::int(1) }))
            }
            2 => {
                let test = self.condition(ty.lanes, depth);
                self.convert(test, ty.with_int(1), ty)
            }
            3 => {
                let other = self.any_type();
                let value = self.expression(other, depth);
                self.convert(value, other, ty)
            }
            4 if ty.lanes > 0 => {
                let (a, b) = (self.expression(ty, depth), self.read(ty));
                let mask: Vec<_> = (0..ty.lanes).map(|_| format!("i32 {}", self.random.u32(..2 * ty.lanes))).collect();
                self.emit(format_args!("shufflevector {ty} {a}, {ty} {b}, {} <{}>", ty.with_int(32), mask.join(", ")))
            }
            _ if ty.float => {
                let (a, b, op) =
                    (self.expression(ty, depth), self.operand(ty, 0), self.pick(&["fadd", "fsub", "fmul", "fdiv"]));
                self.emit(format_args!("{op} {ty} {a}, {b}"))
            }
            5 | 6 if ty.bits > 1 => self.intrinsic(ty, depth),
            _ => self.arithmetic(ty, depth),
        }
    }

    fn arithmetic(&mut self, ty: Type, depth: u32) -> String {
        let ops = [
            "add", "sub", "mul", "and", "or", "xor", "add", "and", "or", "shl", "lshr", "ashr", "shl", "lshr", "udiv",
            "sdiv", "urem", "srem",
        ];
        let (op, a) = (self.pick(&ops[..if ty.bits > 2 { ops.len() } else { 6 }]), self.expression(ty, depth));
        let b = match op {
            "shl" | "lshr" | "ashr" if self.random.u32(..3) > 0 => Self::literal(ty, self.random.u32(..ty.bits).into()),
            "shl" | "lshr" | "ashr" => {
                let amount = self.read(ty);
                self.emit(format_args!("and {ty} {amount}, {}", Self::literal(ty, (1 << ty.bits.ilog2()) - 1)))
            }
            "udiv" | "sdiv" | "urem" | "srem" if self.random.bool() => {
                let magnitude = self.random.u32(1..ty.bits.min(40) - 1);
                Self::literal(ty, self.random.i128(2..=1 << magnitude) * self.pick(&[1, 1, -1]))
            }
            "udiv" | "sdiv" | "urem" | "srem" => {
                let divisor = self.read(ty);
                let even = self.emit(format_args!("and {ty} {divisor}, {}", Self::literal(ty, -2)));
                self.emit(format_args!("or {ty} {even}, {}", Self::literal(ty, 2)))
            }
            _ => self.operand(ty, depth),
        };
        self.emit(format_args!("{op} {ty} {a}, {b}"))
    }

    fn intrinsic(&mut self, ty: Type, depth: u32) -> String {
        let (a, b, sign) = (self.expression(ty, depth), self.operand(ty, 0), self.pick(&["s", "u"]));
        let call = match self.random.u32(..8) {
            0 | 1 => format!("{sign}{}({ty} {a}, {ty} {b})", self.pick(&["min", "max"])),
            2 => format!("{sign}{}.sat({ty} {a}, {ty} {b})", self.pick(&["add", "sub"])),
            3 => format!("{}({ty} {a}, i1 false)", self.pick(&["abs", "ctlz", "cttz"])),
            4 => format!(
                "{}({ty} {a})",
                self.pick(&["ctpop", "bitreverse", "bswap"][..2 + usize::from(ty.bits.is_multiple_of(16))])
            ),
            5 if ty.bits <= 128 => {
                format!("{}({ty} {a}, {ty} {}, {ty} {b})", self.pick(&["fshl", "fshr"]), self.operand(ty, 0))
            }
            6 => format!("{sign}cmp({ty} {a}, {ty} {b})"),
            _ => {
                let (op, flag) = (self.pick(&["add", "sub", "mul"][..2 + usize::from(ty.bits <= 64)]), ty.with_int(1));
                let pair =
                    self.emit(format_args!("call {{{ty}, {flag}}} @llvm.{sign}{op}.with.overflow({ty} {a}, {ty} {b})"));
                let [sum, overflow] =
                    [0, 1].map(|index| self.emit(format_args!("extractvalue {{{ty}, {flag}}} {pair}, {index}")));
                return self.emit(format_args!("select {flag} {overflow}, {ty} {b}, {ty} {sum}"));
            }
        };
        self.emit(format_args!("call {ty} @llvm.{call}"))
    }

    fn assign(&mut self, value: String, from: Type) {
        let (index, ty) = self.variable();
        let value = self.convert(value, from, ty);
        self.line(format_args!("store {ty} {value}, ptr %v{index}"));
    }

    fn call(&mut self, number: usize, signature: &Signature) -> String {
        let arguments: Vec<_> =
            signature[1..].iter().map(|&(ty, attribute)| format!("{ty} {attribute} {}", self.operand(ty, 0))).collect();
        self.emit(format_args!("call {} {} @f{number}({})", signature[0].1, signature[0].0, arguments.join(", ")))
    }

    /// Loads or stores near `index`, which is under 64.
    fn access(&mut self, index: &str) {
        let ty = Type { lanes: self.pick(&[0, 0, 0, 0, 2]), ..Type::int(self.pick(&[8, 16, 32, 64])) };
        let (element, offset) = (self.pick(&["i8", "i32", "i64"]), self.random.u32(..64));
        let row = self.emit(format_args!("getelementptr {element}, ptr @memory, i64 {index}"));
        let address = self.emit(format_args!("getelementptr i8, ptr {row}, i64 {offset}"));
        if self.random.bool() {
            let value = self.emit(format_args!("load {ty}, ptr {address}, align 1"));
            return self.assign(value, ty);
        }
        let value = self.operand(ty, 1);
        self.line(format_args!("store {ty} {value}, ptr {address}, align 1"));
    }

    fn counted_loop(&mut self) {
        let (id, ty, step) = (self.fresh(), Type::int(self.pick(&[32, 64, 64])), self.pick(&[1, 1, 2, 4, -1]));
        let seed = self.read(ty);
        let span = self.emit(format_args!("and {ty} {seed}, 28"));
        let top = self.emit(format_args!("add {ty} {span}, 4"));
        let (start, end) = if step > 0 { ("0", &*top) } else { (&*top, "0") };
        self.line(format_args!("br label %before{id}\nbefore{id}:\nbr label %loop{id}\nloop{id}:"));
        let counter = self.emit(format_args!("phi {ty} [{start}, %before{id}], [%next{id}, %loop{id}]"));
        let index = self.convert(counter.clone(), ty, Type::int(64));
        (0..self.random.u32(1..5)).for_each(|_| self.access(&index));
        self.line(format_args!("%next{id} = add {ty} {counter}, {step}"));
        let predicate = if step > 0 { self.pick(&["ne", "slt", "ult"]) } else { self.pick(&["ne", "sgt"]) };
        let tested = if self.random.bool() { counter } else { format!("%next{id}") };
        let again = self.emit(format_args!("icmp {predicate} {ty} {tested}, {end}"));
        self.line(format_args!("br i1 {again}, label %loop{id}, label %after{id}\nafter{id}:"));
    }

    fn statement(&mut self) {
        match self.random.u32(..12) {
            0 | 1 if self.may_call => {
                let leaf = self.random.usize(..self.leaves.len());
                let (number, signature) = self.leaves[leaf].clone();
                let result = self.call(number, &signature);
                self.assign(result, signature[0].0);
            }
            2 => {
                let any = self.read(Type::int(64));
                let index = self.emit(format_args!("and i64 {any}, 63"));
                self.access(&index);
            }
            3 => self.counted_loop(),
            _ => {
                let ((index, ty), depth) = (self.variable(), self.random.u32(1..4));
                let value = self.expression(ty, depth);
                self.line(format_args!("store {ty} {value}, ptr %v{index}"));
            }
        }
    }

    /// Goes on to any block while there is fuel.
    fn leave(&mut self, block: u32, blocks: u32) {
        let fuel = self.emit("load i32, ptr %fuel");
        let less = self.emit(format_args!("sub i32 {fuel}, 1"));
        let spent = self.emit(format_args!("icmp slt i32 {less}, 0"));
        self.line(format_args!(
            "store i32 {less}, ptr %fuel\nbr i1 {spent}, label %b{}, label %choose{block}\nchoose{block}:",
            block + 1
        ));
        let [a, b] = [(); 2].map(|()| self.random.u32(..=blocks));
        if self.random.u32(..4) > 0 {
            let test = self.condition(0, 1);
            return self.line(format_args!("br i1 {test}, label %b{a}, label %b{b}"));
        }
        let ty = Type::int(self.pick(&[8, 16, 24, 32, 64]));
        let (any, mut case, stride) = (self.read(ty), self.random.i32(-20..5), self.random.i32(1..5));
        let subject = self.emit(format_args!("srem {ty} {any}, 30"));
        self.line(format_args!("switch {ty} {subject}, label %b{a} ["));
        for _ in 0..self.random.u32(1..24) {
            let other = self.random.u32(..=blocks);
            let to = self.pick(&[b, other]);
            case += self.random.i32(1..=stride);
            self.line(format_args!("{ty} {case}, label %b{to}"));
        }
        self.line("]");
    }

    /// Mixes every bit of a value into the hash in `@state`.
    fn absorb(&mut self, value: &str, ty: Type) {
        for lane in 0..ty.lanes {
            let scalar = self.emit(format_args!("extractelement {ty} {value}, i32 {lane}"));
            self.absorb(&scalar, ty.scalar());
        }
        for low in (0..ty.bits).step_by(64).filter(|_| ty.lanes == 0) {
            let bits =
                if ty.float { self.bits_of(value, ty) } else { self.emit(format_args!("lshr {ty} {value}, {low}")) };
            let (word, old) =
                (self.convert(bits, Type::int(ty.bits), Type::int(64)), self.emit("load i64, ptr @state"));
            let spread = self.emit(format_args!("mul i64 {old}, 1099511628211"));
            let new = self.emit(format_args!("add i64 {spread}, {word}"));
            self.line(format_args!("store i64 {new}, ptr @state"));
        }
    }

    fn start_body(&mut self, types: Vec<Type>, parameters: usize) {
        self.line(format_args!("%fuel = alloca i32\nstore i32 20, ptr %fuel"));
        for (index, &ty) in types.iter().enumerate() {
            let value = if index < parameters { format!("%p{index}") } else { self.constant(ty) };
            self.line(format_args!("%v{index} = alloca {ty}\nstore {ty} {value}, ptr %v{index}"));
        }
        self.variables = types;
    }

    fn function(&mut self, number: usize) {
        let (most, blocks) = (self.pick(&[4, 4, 8, 24]), self.pick(&[0, 1, 1, 3, 7]));
        let with_attribute = |this: &mut Self| {
            let ty = this.any_type();
            (ty, if ty.lanes == 0 && !ty.float && ty.bits < 64 { this.pick(&["", "signext", "zeroext"]) } else { "" })
        };
        let signature: Signature = (0..=self.random.usize(1..most)).map(|_| with_attribute(self)).collect();
        let parameters: Vec<_> = signature[1..]
            .iter()
            .enumerate()
            .map(|(index, (ty, attribute))| format!("{ty} {attribute} %p{index}"))
            .collect();
        let (result, attribute) = signature[0];
        self.may_call = !self.leaves.is_empty() && self.random.bool();
        self.line(format_args!("define {attribute} {result} @f{number}({}) noinline {{", parameters.join(", ")));
        let mut types: Vec<_> = signature[1..].iter().map(|parameter| parameter.0).collect();
        types.extend((0..self.random.usize(..most)).map(|_| self.any_type()).collect::<Vec<_>>());
        self.start_body(types, parameters.len());
        self.line("br label %b0");
        for block in 0..blocks {
            self.line(format_args!("b{block}:"));
            (0..self.random.u32(1..5)).for_each(|_| self.statement());
            self.leave(block, blocks);
        }
        self.line(format_args!("b{blocks}:"));
        for (index, ty) in self.variables.clone().into_iter().enumerate().filter(|_| blocks > 0) {
            let value = self.emit(format_args!("load {ty}, ptr %v{index}"));
            self.absorb(&value, ty);
        }
        let value = self.expression(result, 3);
        self.line(format_args!("ret {result} {value}\n}}"));
        self.test(number, &signature);
        if !self.may_call {
            self.leaves.push((number, signature));
        }
    }

    /// Calls a function three times from a known state, and prints the hash.
    fn test(&mut self, number: usize, signature: &Signature) {
        self.line(format_args!("define void @test{number}() noinline {{\nstore i64 0, ptr @state"));
        self.line(format_args!(
            "call void @llvm.memset(ptr @memory, i8 {}, i64 {BUFFER_BYTES}, i1 false)",
            number as i8
        ));
        self.start_body(signature.iter().map(|parameter| parameter.0).collect(), 0);
        for _ in 0..3 {
            let result = self.call(number, signature);
            self.absorb(&result, signature[0].0);
        }
        let hash = self.emit("load i64, ptr @state");
        self.line(format_args!("call i32 (ptr, ...) @printf(ptr @format, i32 {number}, i64 {hash})\nret void\n}}"));
    }
}
