; rustc's `clobber_abi` names every volatile register as an output, and a VSR beside the FPR in it.
define internal double @kept(double %x) noinline {
  %all = call { i64, double, <4 x i32>, <4 x i32>, <4 x i32> } asm sideeffect alignstack
      "li 3,7; xxlxor 1,1,1; xxlxor 2,2,2", "={r3},={f1},={vs1},={vs2},={vs31},~{lr},~{cr},~{memory}"()
  %seven = extractvalue { i64, double, <4 x i32>, <4 x i32>, <4 x i32> } %all, 0
  %real = sitofp i64 %seven to double
  %sum = fadd double %x, %real
  ret double %sum
}

define i32 @main() {
  %sum = call double @kept(double 2.0)
  %wrong = fcmp une double %sum, 9.0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
