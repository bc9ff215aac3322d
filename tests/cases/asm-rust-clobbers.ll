; rustc's `clobber_abi` names every volatile register as an output, and a VSR beside the FPR in it.
define internal double @kept(double %x) noinline {
  %all = call { i64, double, <4 x i32>, <4 x i32>, <4 x i32> } asm sideeffect alignstack
      "li 3,7; xxlxor 1,1,1; xxlxor 2,2,2", "={r3},={f1},={vs1},={vs2},={vs31},~{lr},~{cr},~{memory}"()
  %seven = extractvalue { i64, double, <4 x i32>, <4 x i32>, <4 x i32> } %all, 0
  %real = sitofp i64 %seven to double
  %sum = fadd double %x, %real
  ret double %sum
}

; Unless it says `nostack`, its assembly may use the stack below r1.
define internal i64 @local_survives() noinline {
  %local = alloca i64
  store volatile i64 1, ptr %local
  call void asm sideeffect alignstack ".irp at, -8, -16, -24, -32; std 1, \5Cat(1); .endr", "~{memory}"()
  %kept = load volatile i64, ptr %local
  ret i64 %kept
}

define i32 @main() {
  %sum = call double @kept(double 2.0)
  %kept = call i64 @local_survives()
  %clobbered = fcmp une double %sum, 9.0
  %lost = icmp ne i64 %kept, 1
  %wrong = or i1 %clobbered, %lost
  %status = zext i1 %wrong to i32
  ret i32 %status
}
