; Both conversions start with the same `mtvsrd`, but one needs its result in an FPR and the other in a VR.

define internal i1 @convert_twice(i64 %n) noinline "target-cpu"="pwr9" {
  %double = sitofp i64 %n to double
  %quad = sitofp i64 %n to fp128
  %extended = fpext double %double to fp128
  %differ = fcmp une fp128 %quad, %extended
  ret i1 %differ
}

define signext i32 @main() {
  %wrong = call i1 @convert_twice(i64 -12345)
  %status = zext i1 %wrong to i32
  ret i32 %status
}
