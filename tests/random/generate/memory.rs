//! Loads, stores and copies that may or may not alias, and local objects with lifetimes.

use super::constants::literal;
use super::types::{Kind, POINTER_REACH, Shape, Type};
use super::{Generator, INPUT_BYTES, MEMORY_BYTES, OTHER_BYTES};

/// Memory whose every byte is defined.
#[derive(Clone)]
pub struct Place {
    pub pointer: String,
    pub bytes: u32,
    pub align: u32,
}

impl Place {
    pub fn globals() -> Vec<Place> {
        let global = |name: &str, bytes| Place { pointer: name.into(), bytes, align: 16 };
        vec![global("@other", OTHER_BYTES), global("@memory", MEMORY_BYTES)]
    }
}

/// The alignment that is left after moving by a multiple of `bytes`.
pub fn align_after(align: u32, bytes: u32) -> u32 {
    1 << (align | bytes).trailing_zeros()
}

impl Generator<'_> {
    /// Some `bytes` of memory, at most `POINTER_REACH`, that are aligned to `align` or more.
    pub(super) fn place(&mut self, bytes: u32, align: u32) -> Place {
        let fitting: Vec<_> =
            self.body.places.iter().filter(|place| place.bytes >= bytes && place.align >= align).cloned().collect();
        // The latest are the pointers of loops, and local objects.
        let mut place = fitting[self.random.usize(..fitting.len()).max(self.random.usize(..fitting.len()))].clone();
        match self.random.u32(..12) {
            0 if align == 1 && self.body.palette.contains(&Type::POINTER) => {
                place = Place { pointer: self.read(Type::POINTER), bytes: POINTER_REACH, align: 1 };
            }
            1 => {
                let (other, test) = (self.pick(&fitting), self.read(Type::BOOL));
                let pointer = emit!(self, "select i1 {test}, ptr {}, ptr {}", place.pointer, other.pointer);
                place = Place { pointer, bytes: place.bytes.min(other.bytes), align: place.align.min(other.align) };
            }
            2 => {
                // A displacement at the edge of what an instruction holds.
                let far = self.pick(&[32_752, 32_768, -32_768, -32_784, 65_536, 1 << 31, -(1 << 33), 1i64 << 33]);
                let back = self.opaque(&Shape::Simple(Type::I64), &(-far).to_string());
                let outside = emit!(self, "getelementptr i8, ptr {}, i64 {back}", place.pointer);
                place.pointer = emit!(self, "getelementptr i8, ptr {outside}, i64 {far}");
            }
            _ => {}
        }
        let stride = self.pick(&[1u32, 2, 4, 8, 12, 16]).next_multiple_of(align);
        if place.bytes >= bytes + 3 * stride && self.one_in(3) {
            let ty = Type::int(self.pick(&[8, 32, 32, 64]));
            let index = emit!(self, "and {ty} {}, 3", self.read(ty));
            let pointer = emit!(self, "getelementptr inbounds [{stride} x i8], ptr {}, {ty} {index}", place.pointer);
            place = Place { pointer, bytes: place.bytes - 3 * stride, align: align_after(place.align, stride) };
        }
        // Small offsets make accesses overlap.
        let unit = self.pick(&[1, 4, bytes.next_power_of_two().min(16)]).max(align);
        let offset = self.random.u32(..=(place.bytes - bytes).min(32) / unit) * unit;
        if offset > 0 {
            let flags = self.pick(&["", "inbounds", "inbounds nuw"]);
            place.pointer = emit!(self, "getelementptr {flags} i8, ptr {}, i64 {offset}", place.pointer);
        }
        Place { bytes, align: align_after(place.align, offset), ..place }
    }

    /// The operands of an access to a value of this type.
    fn access(&mut self, ty: Type) -> String {
        let Place { pointer, align, .. } = self.place(ty.total_bits() / 8, 1);
        format!("ptr {pointer}, align {align}")
    }

    /// A type that memory can hold, and that is `ty` or extends to it.
    fn memory_type(&mut self, ty: Type) -> Type {
        if self.one_in(4) { ty.with_int(self.pick(&[8, 16, 32])) } else { ty.storable() }
    }

    fn reversed_sometimes(&mut self, value: String, ty: Type) -> String {
        let swaps = ty.kind == Kind::Int && ty.bits.is_multiple_of(16) && self.one_in(8);
        if swaps { emit!(self, "call {ty} @llvm.bswap({ty} {value})") } else { value }
    }

    pub(super) fn load_from_memory(&mut self, wanted: Type) -> String {
        let ty = self.memory_type(wanted);
        let value = emit!(self, "load {} {ty}, {}", self.sometimes(12, "volatile"), self.access(ty));
        let value = self.reversed_sometimes(value, ty);
        self.convert(value, ty, wanted)
    }

    /// A run of accesses, whose loads are used only after all the stores.
    pub(super) fn accesses(&mut self) {
        let mut loaded = Vec::new();
        for _ in 0..self.random.u32(1..5) {
            self.optional(|this| {
                let own = this.any_type();
                if this.random.bool() {
                    return loaded.push((this.load_from_memory(own), own));
                }
                let (ty, depth) = (this.memory_type(own), this.random.u32(..2));
                let value = this.operand(own, depth);
                let value = this.convert(value, own, ty);
                let value = this.without_nan(value, ty);
                let value = this.reversed_sometimes(value, ty);
                write_ir!(this, "store {} {ty} {value}, {}", this.sometimes(12, "volatile"), this.access(ty));
            });
        }
        for (value, ty) in loaded {
            if self.random.bool() { self.assign(value, ty) } else { self.observe(&value, &Shape::Simple(ty)) }
        }
    }

    pub(super) fn rare_access(&mut self) {
        match self.random.u32(..8) {
            0 => self.atomic(),
            1 => self.masked_access(),
            2 => self.access_unless_null(),
            _ => self.bulk(),
        }
    }

    fn atomic(&mut self) {
        let ty = Type::int(self.pick(&[8, 16, 32, 64]));
        let (pointer, value) = (self.place(ty.bits / 8, ty.bits / 8).pointer, self.operand(ty, 0));
        let order = self.pick(&["monotonic", "acquire", "seq_cst"]);
        let (old, shape) = if self.one_in(3) {
            let seen = emit!(self, "load atomic {ty}, ptr {pointer} {order}, align {}", ty.bits / 8);
            let expected = if self.random.bool() { seen } else { self.operand(ty, 0) };
            let pair = Shape::Aggregate(super::types::Form::Struct, vec![Shape::Simple(ty), Shape::Simple(Type::BOOL)]);
            (emit!(self, "cmpxchg ptr {pointer}, {ty} {expected}, {ty} {value} {order} monotonic"), pair)
        } else {
            let ops = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
            let op = self.pick(&ops.split(' ').collect::<Vec<_>>());
            (emit!(self, "atomicrmw {op} ptr {pointer}, {ty} {value} {order}"), Shape::Simple(ty))
        };
        self.observe(&old, &shape);
    }

    fn masked_access(&mut self) {
        let ty = Type::int(self.pick(&[8, 32, 64])).with_lanes(self.random.u32(1..5));
        let (mask, value) = (format!("{} {}", ty.mask(), self.read(ty.mask())), self.operand(ty, 0));
        let (names, address) = if self.random.bool() {
            (["load", "store"], format!("ptr align 1 {}", self.place(ty.total_bits() / 8, 1).pointer))
        } else {
            let pointers = Type::POINTER.with_lanes(ty.lanes);
            (["gather", "scatter"], format!("{pointers} align 1 {}", self.read(pointers)))
        };
        if self.random.bool() {
            return write_ir!(self, "call void @llvm.masked.{}({ty} {value}, {address}, {mask})", names[1]);
        }
        let loaded = emit!(self, "call {ty} @llvm.masked.{}({address}, {mask}, {ty} {value})", names[0]);
        self.observe(&loaded, &Shape::Simple(ty));
    }

    /// An access that faults if it moves above its branch.
    fn access_unless_null(&mut self) {
        let (place, test, id) = (self.place(8, 1), self.condition(0, 0), self.fresh());
        let pointer = emit!(self, "select i1 {test}, ptr {}, ptr null", place.pointer);
        write_ir!(self, "br i1 {test}, label %valid{id}, label %null{id}{}\nvalid{id}:", self.bias());
        let value = emit!(self, "load i32, ptr {pointer}, align 1");
        if self.random.bool() {
            write_ir!(self, "store i16 {}, ptr {pointer}, align 1", self.constant(Type::int(16)));
        }
        self.scoped(|this| this.assign(value, Type::I32));
        write_ir!(self, "br label %null{id}\nnull{id}:");
    }

    fn bulk(&mut self) {
        let most = self.pick(&[9, 17, 40, POINTER_REACH]);
        let bytes = self.random.u32(1..=most);
        let is_constant = !self.one_in(5);
        let length = match is_constant {
            true => bytes.to_string(),
            false => emit!(self, "urem i64 {}, {}", self.read(Type::I64), literal(Type::I64, i128::from(bytes) + 1)),
        };
        let inline = if is_constant { self.sometimes(6, ".inline") } else { "" };
        let (name, source) = match self.random.u32(..3) {
            0 => (format!("memset{inline}"), format!("i8 {}", self.operand(Type::int(8), 0))),
            1 => (format!("memcpy{inline}"), self.input_bytes(bytes)),
            _ => ("memmove".into(), self.pointer_argument(bytes)),
        };
        write_ir!(self, "call void @llvm.{name}({}, {source}, i64 {length}, i1 false)", self.pointer_argument(bytes));
    }

    fn pointer_argument(&mut self, bytes: u32) -> String {
        let Place { pointer, align, .. } = self.place(bytes, 1);
        format!("ptr align {align} {pointer}")
    }

    fn input_bytes(&mut self, bytes: u32) -> String {
        format!("ptr getelementptr (i8, ptr @input, i64 {})", self.random.u32(..=INPUT_BYTES - bytes))
    }

    fn initialized(&mut self, pointer: String, bytes: u32, align: u32) -> Place {
        write_ir!(self, "call void @llvm.memcpy(ptr {pointer}, {}, i64 {bytes}, i1 false)", self.input_bytes(bytes));
        Place { pointer, bytes, align }
    }

    /// Shows what a local object holds, by a call that lets its address escape or by a load that does not.
    fn observe_place(&mut self, Place { pointer, bytes, .. }: &Place) {
        if self.random.bool() {
            return write_ir!(self, "call void @absorb(ptr {pointer}, i64 {bytes})");
        }
        let address = emit!(self, "getelementptr i8, ptr {pointer}, i64 {}", self.random.u32(..=bytes - 4));
        let value = emit!(self, "load i32, ptr {address}, align 1");
        self.observe(&value, &Shape::Simple(Type::I32));
    }

    /// A new object, and the part of it that is used.
    fn start_lifetime(&mut self) -> (String, Place) {
        let (bytes, align) = (self.pick(&[4, 8, 8, 13, 16, 32, 48, 100]), self.pick(&[1, 4, 8, 8, 16, 16, 16, 64]));
        let unused = if self.one_in(16) { self.pick(&[320, 32_640, 70_016]) } else { 0 };
        let object = self.alloca(&format!("[{} x i8], align {align}", unused + bytes));
        write_ir!(self, "call void @llvm.lifetime.start(ptr {object})");
        let used = emit!(self, "getelementptr inbounds i8, ptr {object}, i64 {unused}");
        (object, self.initialized(used, bytes, align))
    }

    /// Objects whose lifetimes nest, overlap or follow one another.
    pub(super) fn lifetimes(&mut self, depth: u32) {
        let (mut live, mut unborn) = (Vec::new(), self.random.u32(1..4));
        while unborn > 0 || !live.is_empty() {
            if unborn > 0 && (live.is_empty() || self.random.bool()) {
                live.push(self.start_lifetime());
                unborn -= 1;
            } else {
                let (object, place) = live.swap_remove(self.random.usize(..live.len()));
                self.optional(|this| this.observe_place(&place));
                write_ir!(self, "call void @llvm.lifetime.end(ptr {object})");
            }
            self.scoped(|this| {
                this.body.places.extend(live.iter().map(|(_, place)| place.clone()));
                match this.random.u32(..4) {
                    0 => this.statement(depth),
                    1 => this.optional(Self::accesses),
                    _ => {}
                }
            });
        }
    }

    pub(super) fn dynamic_object(&mut self, depth: u32) {
        let (saved, align) = (emit!(self, "call ptr @llvm.stacksave()"), self.pick(&[1, 8, 16, 64]));
        let extra = emit!(self, "and i32 {}, 8191", self.read(Type::I32));
        let size = emit!(self, "add i32 {extra}, 24");
        let object = emit!(self, "alloca i8, i32 {size}, align {align}");
        let place = self.initialized(object, 24, align);
        self.scoped(|this| {
            this.body.places.push(place.clone());
            this.statements(depth);
        });
        self.observe_place(&place);
        write_ir!(self, "call void @llvm.stackrestore(ptr {saved})");
    }
}
