; Rounding to and from 16 bits, and float intrinsics that are expanded in line.
; The exit status is the 1-based number of the first wrong result.

define internal void @half(half %a, half %b, double %tie, double %tiny) noinline {
  %fadd = fadd half %a, %b
  %fadd.ok = fcmp oeq half %fadd, 0xH3C01
  call void @check(i1 %fadd.ok)
  %fmul = fmul half %a, %b
  %fmul.ok = fcmp oeq half %fmul, 0xH0155
  call void @check(i1 %fmul.ok)
  %fdiv = fdiv half %a, %b
  %fdiv.ok = fcmp oeq half %fdiv, 0xH7A03
  call void @check(i1 %fdiv.ok)
  %even = fptrunc double %tie to half
  %even.ok = fcmp oeq half %even, 0xH3C00
  call void @check(i1 %even.ok)
  %subnormal = fptrunc double %tiny to half
  %subnormal.ok = fcmp oeq half %subnormal, 0xH0002
  call void @check(i1 %subnormal.ok)
  %exact = fpext half %b to double
  %exact.ok = fcmp oeq double %exact, 0x3EF5500000000000
  call void @check(i1 %exact.ok)
  ret void
}

define internal void @extremes(double %a, double %nan, double %big) noinline {
  %number = call double @llvm.maxnum.f64(double %nan, double %big)
  %number.ok = fcmp oeq double %number, 1.000000e+30
  call void @check(i1 %number.ok)
  %zero = call double @llvm.minimum.f64(double 0.0, double %a)
  %sign = bitcast double %zero to i64
  %sign.ok = icmp eq i64 %sign, -9223372036854775808
  call void @check(i1 %sign.ok)
  %is.zero = call i1 @llvm.is.fpclass.f64(double %a, i32 32)
  %is.zero.ok = icmp eq i1 %is.zero, true
  call void @check(i1 %is.zero.ok)
  %is.finite = call i1 @llvm.is.fpclass.f64(double %nan, i32 504)
  %is.finite.ok = icmp eq i1 %is.finite, false
  call void @check(i1 %is.finite.ok)
  %clamped = call i16 @llvm.fptosi.sat.i16.f64(double %big)
  %clamped.ok = icmp eq i16 %clamped, 32767
  call void @check(i1 %clamped.ok)
  %nothing = call i64 @llvm.fptoui.sat.i64.f64(double %nan)
  %nothing.ok = icmp eq i64 %nothing, 0
  call void @check(i1 %nothing.ok)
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
  call void @half(half 0xH3C01, half 0xH0155, double 0x3FF0020000000000, double 0x3E78000000000000)
  call void @extremes(double -0.0, double 0x7FF8000000000000, double 1.0e+30)
  ret i32 0
}
