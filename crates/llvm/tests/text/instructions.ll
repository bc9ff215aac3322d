; Every instruction, with the flags and clauses that it can have.
target datalayout = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512"

declare i32 @personality(...)
declare i32 @printf(ptr, ...)
declare void @nothing()
declare void @llvm.assume(i1)
declare i64 @llvm.read_register.i64(metadata)

define i32 @arithmetic(i32 %a, i32, float %x, <4 x i32> %v) {
  %sum = add nuw nsw i32 %a, %0
  %5 = sdiv exact i32 %sum, -3
  or disjoint i32 %5, 1
  %"a b" = icmp samesign ult i32 %6, 7
  %f = fadd fast float %x, 1.0
  %g = fneg nnan nsz float %f
  %c = fcmp ninf une float %g, 0.0
  %s = select contract i1 %c, float %f, float %g
  %w = zext nneg i32 %a to i128
  %big = xor i128 %w, 18446744073709551616
  %t = trunc nuw i128 %big to i32
  %z = freeze i32 %t
  %e = extractelement <4 x i32> %v, i64 1
  %i = insertelement <4 x i32> poison, i32 %e, i32 0
  %m = shufflevector <4 x i32> %i, <4 x i32> %v, <2 x i32> <i32 0, i32 poison>
  %p = insertvalue { i8, [2 x i32] } undef, i32 %z, 1, 0, !custom !0
  %r = extractvalue { i8, [2 x i32] } %p, 1, 0
  %n = call i32 @llvm.smin(i32 %r, i32 %a)
  ret i32 %n
}

define void @memory(ptr %p, i64 %n, <2 x i64> %lanes) {
  %one = alloca i128
  %many = alloca i8, i64 %n, align 32
  %far = alloca i8, align 1, addrspace(5)
  %a = load i64, ptr %p
  %b = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4, !range !1
  store volatile i64 %a, ptr %one, align 2, !nontemporal !2
  store atomic i32 %b, ptr %p syncscope("agent") release, align 4
  %c = atomicrmw volatile umax ptr %p, i16 1 monotonic
  %d = cmpxchg weak ptr %p, ptr null, ptr %many acq_rel monotonic, align 8
  fence seq_cst
  %e = getelementptr nusw nuw { i8, i32 }, ptr %p, i64 %n, i32 1
  %f = getelementptr inbounds i8, ptr %p, <2 x i64> %lanes
  %g = va_arg ptr %p, double
  ret void
}

define i32 @control(i32 %x) {
entry:
  br label %test
body:
  %next = add i32 %i, 1
  switch i32 %next, label %test [ i32 1, label %"the end" i32 2, label %body ], !prof !3
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %x
  br i1 %more, label %body, label %"the end"
"the end":
  ret i32 %i
}

define void @calls(ptr %f) personality ptr @personality {
  %a = tail call noundef signext i32 (ptr, ...) @printf(ptr nonnull align 8 %f, double 1.0, i8 signext 2) nounwind "k"="v"
  %b = notail call fast coldcc float %f(i32 range(i32 0, 4) %a) [ "deopt"(i32 1, ptr %f), "empty"() ]
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i64 8) ]
  %sp = call i64 @llvm.read_register.i64(metadata !4)
  call void @llvm.ppc.sync()
  %c = call i32 asm sideeffect alignstack "mr $0, $1 # }", "=r,r"(i32 %a), !srcloc !2
  callbr void asm "", "!i"() to label %try [label %cleanup]
try:
  invoke void @nothing() to label %cleanup unwind label %pad
bare:
  %caught = landingpad { ptr, i32 } catch ptr null
  br label %cleanup
pad:
  %e = landingpad { ptr, i32 } cleanup catch ptr @nothing filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %e
cleanup:
  ret void
}

define i32 @forwards(ptr %p, ...) {
  %r = musttail call i32 (ptr, ...) @printf(ptr %p, ...)
  ret i32 %r
}

!0 = !{}
!1 = !{i32 0, i32 9}
!2 = !{i32 1}
!3 = !{!"branch_weights", i32 1, i32 2, i32 3}
!4 = !{!"r1"}
