//! Calls: direct and indirect, variadic, in tail position, and with landing pads.

use super::Generator;
use super::functions::{Parameter, Plan};
use super::types::{Shape, Type};

impl Generator<'_> {
    /// All of a call that follows `call` or `invoke`, with arguments from `make`.
    fn call_operands(&mut self, number: usize, make: fn(&mut Self, &Shape) -> String) -> String {
        let plan = self.plans[number].clone();
        self.called.insert(number);
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for parameter in &plan.parameters {
            let (ty, value) = match *parameter {
                Parameter::Value(ref shape, _) => (shape.to_string(), make(self, shape)),
                Parameter::ByValue(bytes, align) => ("ptr".into(), self.place(bytes, align).pointer),
            };
            types.push(ty);
            arguments.push(format!("{} {value}", parameter.prefix()));
        }
        arguments.extend(plan.variadic.iter().map(|&ty| format!("{ty} {}", make(self, &Shape::Simple(ty)))));
        let signature = if plan.variadic.is_empty() { String::new() } else { format!("({}, ...)", types.join(", ")) };
        let mut callee = format!("@f{number}");
        if self.one_in(6) {
            callee = self.opaque(&Shape::Simple(Type::POINTER), &callee);
        }
        let Plan { convention, result_attribute, result, .. } = plan;
        format!("{convention} {result_attribute} {result} {signature} {callee}({})", arguments.join(", "))
    }

    /// Calls a function, and lets no exception out unless this function may.
    pub(super) fn guarded_call(
        &mut self,
        number: usize,
        make: fn(&mut Self, &Shape) -> String,
        use_result: impl FnOnce(&mut Self, &str),
    ) {
        let (operands, id) = (self.call_operands(number, make), self.fresh());
        if !self.plans[number].may_unwind || self.body.may_unwind && self.one_in(3) {
            let result = emit!(self, "call {operands}");
            return use_result(self, &result);
        }
        let result = emit!(self, "invoke {operands} to label %returned{id} unwind label %pad{id}\nreturned{id}:");
        self.scoped(|this| use_result(this, &result));
        write_ir!(self, "br label %handled{id}\npad{id}:");
        let exception = emit!(self, "landingpad {{ptr, i32}} cleanup");
        self.scoped(|this| this.optional(Self::assignment));
        if self.body.may_unwind && self.random.bool() {
            self.scoped(|this| this.optional(Self::accesses));
            write_ir!(self, "resume {{ptr, i32}} {exception}");
        } else {
            write_ir!(self, "br label %handled{id}");
        }
        write_ir!(self, "handled{id}:");
    }

    pub(super) fn call_statement(&mut self) {
        if self.one_in(4) {
            return write_ir!(self, "call void @clobber()");
        }
        let callee = super::pick(&mut self.random, &self.body.callees);
        let shape = self.plans[callee].result.clone();
        self.guarded_call(callee, Self::whole, |this, result| this.assign_whole(result, &shape));
    }

    /// A call whose result `caller` can return as it is, if there is a function for that.
    pub(super) fn tail_call(&mut self, caller: &Plan) -> Option<String> {
        if let Some(twin) = caller.twin.filter(|_| !self.one_in(4)) {
            return Some(emit!(self, "musttail call {}", self.call_operands(twin, Self::whole)));
        }
        let fits = |callee: &Plan| callee.result == caller.result && (caller.may_unwind || !callee.may_unwind);
        let callees: Vec<_> = self.body.callees.iter().copied().filter(|&callee| fits(&self.plans[callee])).collect();
        let callee = self.random.choice(callees).filter(|_| self.random.bool())?;
        Some(emit!(self, "tail call {}", self.call_operands(callee, Self::whole)))
    }
}
