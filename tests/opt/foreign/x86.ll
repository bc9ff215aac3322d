; x86-64's types, conventions, address spaces and intrinsics, and attributes and metadata that brisel does not use.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".symver old, old@V1"

@wide = global [3 x x86_fp80] [x86_fp80 0xK3FFF8000000000000000, x86_fp80 0xK7FFFC000000000000001, x86_fp80 0xK80000000000000000001]
@small = global { half, bfloat, float } { half 0xH7C01, bfloat 0xRFF81, float 0x7FF4000000000000 }, !type !0, !vcall_visibility !1
@segment = addrspace(256) global i32 0, code_model "large" #1
@cast = global ptr addrspacecast (ptr addrspace(256) @segment to ptr)
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @tiles to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@address = global i64 ptrtoaddr (ptr @wide to i64)

declare x86_vectorcallcc <4 x float> @vector(<4 x float> inreg)
declare x86_regcallcc void @registers()
declare x86_intrcc void @interrupt(ptr byval(i64))
declare preserve_nonecc void @none()
declare cc 1000 void @numbered()
declare !callback !2 void @later(ptr, ptr)
declare void @llvm.not.yet.invented(i32 immarg, metadata) #0
declare noalias ptr @allocate(i64 allocalign, i64, ptr allocptr) allockind("realloc,aligned") allocsize(1) "alloc-family"="pool"
declare void @promises(ptr dead_on_unwind writable initializes((0, 4), (8, 16)) captures(address_is_null, ret: address, provenance), ptr dead_on_return, float nofpclass(nan ninf), i8 range(i8 -3, 9)) memory(read, argmem: readwrite, errnomem: write)

define x86_fp80 @long(x86_fp80 %x, ptr addrspace(257) %p, ptr addrspace(270) %short, i1 %c) nocf_check !kcfi_type !3 {
  %y = load volatile x86_fp80, ptr addrspace(257) %p, align 16, !nontemporal !3, !own.kind !0
  %z = call reassoc nsz x86_fp80 @llvm.fmuladd.f80(x86_fp80 %x, x86_fp80 %y, x86_fp80 0xK4000C90FDAA22168C235), !fpmath !4
  %far = addrspacecast ptr addrspace(270) %short to ptr
  %number = ptrtoaddr ptr %far to i64
  call void @llvm.not.yet.invented(i32 3, metadata !"text")
  call void %far() [ "kcfi"(i32 7), "own bundle"(ptr %far, x86_fp80 %z), "empty"() ]
  call void @llvm.assume(i1 true) [ "align"(ptr %far, i64 16), "nonnull"(ptr %far) ]
  %flag = call i8 asm sideeffect inteldialect "cmp $1, 0", "={@ccz},*m,~{dirflag}"(ptr elementtype(i32) %far)
  %old = atomicrmw volatile usub_sat ptr %far, i32 1 syncscope("singlethread") acquire, align 8
  %most = atomicrmw fmaximum ptr %far, float 1.0 monotonic
  %r = select nnan i1 %c, x86_fp80 %z, x86_fp80 %x
  ret x86_fp80 %r
}

define void @tiles(ptr %p, <16 x float> %v, <16 x i1> %mask) uwtable(sync) alignstack(64) {
  %tile = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 32, ptr %p, i64 64)
  call void @llvm.x86.tilestored64.internal(i16 8, i16 32, ptr %p, i64 64, x86_amx %tile)
  %sum = call <16 x float> @llvm.x86.avx512.add.ps.512(<16 x float> %v, <16 x float> splat (float 1.0), i32 8)
  call void @llvm.masked.store.v16f32.p0(<16 x float> %sum, ptr align 4 %p, <16 x i1> %mask)
  callbr void asm "jmp ${0:l}", "!i"() to label %done [label %other]
other:
  br label %done
done:
  ret void
}

define ptr addrspace(1) @collected(ptr addrspace(1) %object) gc "statepoint-example" prefix i32 1 prologue i8 -112 {
  %point = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @none, i32 0, i32 0, i32 0, i32 0) [ "gc-live"(ptr addrspace(1) %object), "deopt"(i32 1) ]
  %moved = call coldcc ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %point, i32 0, i32 0)
  ret ptr addrspace(1) %moved
}

define double @strict(double %x) strictfp {
  %y = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %y
}

attributes #0 = { nounwind "an attribute\0A" "with"="a \22value\22" }
attributes #1 = { "bss-section"="quiet" }

!0 = !{i64 0, !"type"}
!1 = !{i64 2}
!2 = !{!{i64 0, i64 1, i1 false}}
!3 = !{i32 1}
!4 = !{float 2.5}
