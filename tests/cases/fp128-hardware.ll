; POWER9 computes on fp128 without a library.
; The exit status is the 1-based number of the first wrong result.

define internal void @quads(i64 %n, double %d) noinline "target-cpu"="pwr9" {
  %a = sitofp i64 %n to fp128
  %a.ok = fcmp oeq fp128 %a, 0xL0800000000000000C034000000000000
  call void @check(i1 %a.ok)
  %b = fpext double %d to fp128
  %b.ok = fcmp oeq fp128 %b, 0xL00000000000000004000400000000000
  call void @check(i1 %b.ok)
  %fsub = fsub fp128 %a, %b
  %fsub.ok = fcmp oeq fp128 %fsub, 0xL1C00000000000000C034000000000000
  call void @check(i1 %fsub.ok)
  %fmul = fmul fp128 %a, %b
  %fmul.ok = fcmp oeq fp128 %fmul, 0xL0A00000000000000C035400000000000
  call void @check(i1 %fmul.ok)
  %fdiv = fdiv fp128 %a, %b
  %fdiv.ok = fcmp oeq fp128 %fdiv, 0xLA666666666666666C032999999999999
  call void @check(i1 %fdiv.ok)
  %fneg = fneg fp128 %a
  %fneg.ok = fcmp oeq fp128 %fneg, 0xL08000000000000004034000000000000
  call void @check(i1 %fneg.ok)
  %less = fcmp olt fp128 %a, %b
  %less.ok = icmp eq i1 %less, true
  call void @check(i1 %less.ok)
  %single = fptrunc fp128 %fdiv to float
  %single.ok = fcmp oeq float %single, 0xC3299999A0000000
  call void @check(i1 %single.ok)
  %double = fptrunc fp128 %fdiv to double
  %double.ok = fcmp oeq double %double, 0xC32999999999999A
  call void @check(i1 %double.ok)
  %integer = fptosi fp128 %fdiv to i64
  %integer.ok = icmp eq i64 %integer, -3602879701896397
  call void @check(i1 %integer.ok)
  ret void
}

@checks = internal global i32 0

declare void @exit(i32 signext)

define internal void @check(i1 %ok) noinline {
  %before = load i32, ptr @checks
  %number = add i32 %before, 1
  store i32 %number, ptr @checks
  br i1 %ok, label %right, label %wrong
wrong:
  call void @exit(i32 signext %number)
  unreachable
right:
  ret void
}

define signext i32 @main() {
  call void @quads(i64 -9007199254740993, double 2.5)
  ret i32 0
}
