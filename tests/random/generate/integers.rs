//! Integer arithmetic and intrinsics, on scalars and vectors, with flags only where they hold or go unseen.

use super::Generator;
use super::constants::literal;
use super::types::Type;

const SHIFTS: [&str; 3] = ["shl", "lshr", "ashr"];

impl Generator<'_> {
    pub(super) fn integer_operation(&mut self, ty: Type, depth: u32) -> String {
        let a = self.expression(ty, depth);
        match self.random.u32(..20) {
            0..=3 => self.shift(ty, &a),
            4 if ty.bits > 2 => self.divide(ty, &a),
            5 | 6 if ty.bits > 1 => self.intrinsic(ty, &a),
            7 => self.checked(ty, &a),
            8 | 9 if ty.bits > 2 => self.within_range(ty, &a),
            10 => self.move_bits(ty, &a),
            // llc crashes on the high product of `i1`.
            11 if (2..=64).contains(&ty.bits) => self.widened(ty, &a),
            _ => {
                let (op, b) = (self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]), self.operand(ty, depth));
                if self.one_in(5) { emit!(self, "{op} {ty} {b}, {a}") } else { emit!(self, "{op} {ty} {a}, {b}") }
            }
        }
    }

    /// A shift amount that is less than the width.
    fn amount(&mut self, ty: Type) -> String {
        if self.one_in(3) {
            return emit!(self, "and {ty} {}, {}", self.read(ty), literal(ty, (1 << ty.bits.ilog2()) - 1));
        }
        self.by_lane(ty, |this| {
            let any = this.random.u32(..ty.bits);
            literal(ty.scalar(), this.pick(&[any, any, any, any / 8 * 8, ty.bits - 1]).into())
        })
    }

    fn shift(&mut self, ty: Type, a: &str) -> String {
        let op = self.pick(&SHIFTS);
        if ty.bits < 8 || !self.one_in(8) {
            return emit!(self, "{op} {ty} {a}, {}", self.amount(ty));
        }
        let amount = emit!(self, "and {ty} {}, {}", self.read(ty), literal(ty, (2 << ty.bits.ilog2()) - 1));
        let holds = emit!(self, "icmp ult {ty} {amount}, {}", literal(ty, ty.bits.into()));
        let shifted = emit!(self, "{op} {ty} {a}, {amount}");
        self.only_if(&holds, ty, shifted)
    }

    /// Divides by anything but 0 and -1.
    fn divide(&mut self, ty: Type, a: &str) -> String {
        let divisor = if self.one_in(3) {
            let even = emit!(self, "and {ty} {}, {}", self.read(ty), literal(ty, -2));
            emit!(self, "or {ty} {even}, {}", literal(ty, 2))
        } else {
            self.by_lane(ty, |this| {
                let number = literal(ty.scalar(), this.number(ty.bits.min(128)));
                if number == "0" || number == "-1" { "3".into() } else { number }
            })
        };
        let sign = self.pick(&["s", "u"]);
        if !self.one_in(4) {
            return emit!(self, "{sign}{} {ty} {a}, {divisor}", self.pick(&["div", "rem"]));
        }
        let remainder = emit!(self, "{sign}rem {ty} {a}, {divisor}");
        let multiple = emit!(self, "sub {ty} {a}, {remainder}");
        emit!(self, "{sign}div exact {ty} {multiple}, {divisor}")
    }

    fn intrinsic(&mut self, ty: Type, a: &str) -> String {
        let (b, sign) = (self.operand(ty, 0), self.pick(&["s", "u"]));
        let call = match self.random.u32(..10) {
            0..=2 => format!("{sign}{}({ty} {a}, {ty} {b})", self.pick(&["min", "max"])),
            3 => format!("{sign}{}.sat({ty} {a}, {ty} {b})", self.pick(&["add", "sub"])),
            4 => format!("{}({ty} {a}, i1 false)", self.pick(&["abs", "ctlz", "cttz"])),
            5 => {
                // Each is poison for one value, whose double is 0.
                let double = emit!(self, "add {ty} {a}, {a}");
                let holds = emit!(self, "icmp ne {ty} {double}, zeroinitializer");
                let value = emit!(self, "call {ty} @llvm.{}({ty} {a}, i1 true)", self.pick(&["abs", "ctlz", "cttz"]));
                return self.only_if(&holds, ty, value);
            }
            6 if ty.bits.is_multiple_of(16) && self.random.bool() => format!("bswap({ty} {a})"),
            6 => format!("{}({ty} {a})", self.pick(&["ctpop", "bitreverse"])),
            7 => {
                let low = if self.random.bool() { a.into() } else { self.operand(ty, 0) };
                format!("{}({ty} {a}, {ty} {low}, {ty} {b})", self.pick(&["fshl", "fshr"]))
            }
            8 if ty.lanes == 0 && self.one_in(3) => format!("{sign}shl.sat({ty} {a}, {ty} {})", self.amount(ty)),
            _ => format!("{sign}cmp({ty} {a}, {ty} {b})"),
        };
        emit!(self, "call {ty} @llvm.{call}")
    }

    /// Arithmetic whose overflow is tested.
    fn checked(&mut self, ty: Type, a: &str) -> String {
        let (b, sign, mask) = (self.operand(ty, 0), self.pick(&["s", "u"]), ty.mask());
        let op = self.pick(&["add", "sub", "mul"][..2 + usize::from(ty.total_bits() <= 128)]);
        let pair = emit!(self, "call {{{ty}, {mask}}} @llvm.{sign}{op}.with.overflow({ty} {a}, {ty} {b})");
        let overflows = emit!(self, "extractvalue {{{ty}, {mask}}} {pair}, 1");
        if self.random.bool() {
            self.body.known.push((overflows, mask));
            return emit!(self, "extractvalue {{{ty}, {mask}}} {pair}, 0");
        }
        let holds = emit!(self, "xor {mask} {overflows}, {}", literal(mask, 1));
        let value = emit!(self, "{op} n{sign}w {ty} {a}, {b}");
        self.only_if(&holds, ty, value)
    }

    /// Arithmetic on operands that leave room for the result.
    fn within_range(&mut self, ty: Type, a: &str) -> String {
        let (shrink, flag) = self.pick(&[("ashr", "nsw"), ("lshr", "nuw")]);
        let (op, room) = match self.random.u32(..5) {
            0 => ("mul", ty.bits.div_ceil(2)),
            1 => {
                let amount = self.amount(ty);
                let small = emit!(self, "{shrink} {ty} {a}, {amount}");
                let multiple = emit!(self, "shl {flag} {ty} {small}, {amount}");
                let (op, amount) = (self.pick(&["lshr", "ashr"]), amount);
                return if self.random.bool() { multiple } else { emit!(self, "{op} exact {ty} {multiple}, {amount}") };
            }
            2 if flag == "nsw" => ("sub", 1),
            _ => ("add", 1),
        };
        let b = self.operand(ty, 0);
        let [a, b] = [a, &b].map(|value| emit!(self, "{shrink} {ty} {value}, {}", literal(ty, room.into())));
        emit!(self, "{op} {flag} {ty} {a}, {b}")
    }

    /// Shifted fields, joined.
    fn move_bits(&mut self, ty: Type, a: &str) -> String {
        let mut joined = self.expression(ty, 1);
        for _ in 0..self.random.u32(1..4) {
            let source = if self.one_in(3) { self.read(ty) } else { a.into() };
            let moved = emit!(self, "{} {ty} {source}, {}", self.pick(&SHIFTS), self.amount(ty));
            let mask = self.number(ty.bits.min(128));
            let field = emit!(self, "and {ty} {moved}, {}", literal(ty, mask));
            let rest = emit!(self, "and {ty} {joined}, {}", literal(ty, !mask));
            joined = emit!(self, "{} {ty} {rest}, {field}", self.pick(&["or disjoint", "or", "xor", "add"]));
        }
        joined
    }

    /// High products, averages, carries and distances.
    fn widened(&mut self, ty: Type, a: &str) -> String {
        let (wide, b) = (ty.with_int(2 * ty.bits), self.operand(ty, 0));
        let (extension, op) = (self.pick(&["sext", "zext"]), self.pick(&["mul", "mul", "add", "sub"]));
        let [a, b] = [a, &b].map(|value| emit!(self, "{extension} {ty} {value} to {wide}"));
        let mut result = emit!(self, "{op} {wide} {a}, {b}");
        if op == "sub" && self.random.bool() {
            let distance = emit!(self, "call {wide} @llvm.abs({wide} {result}, i1 true)");
            return emit!(self, "trunc {wide} {distance} to {ty}");
        }
        if op == "add" && self.random.bool() {
            result = emit!(self, "add {wide} {result}, {}", literal(wide, 1));
        }
        let high = emit!(self, "lshr {wide} {result}, {}", literal(wide, self.pick(&[1, ty.bits, ty.bits]).into()));
        emit!(self, "trunc {wide} {high} to {ty}")
    }
}
