; The optimizer turns a count of a mask's trailing zeros into this intrinsic.
target triple = "powerpc64le-unknown-linux-gnu"

define i64 @first(<4 x i32> %lanes, <4 x i32> %wanted) noinline {
  %mask = icmp eq <4 x i32> %lanes, %wanted
  %index = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %mask, i1 false)
  ret i64 %index
}

define i32 @main() {
  %found = call i64 @first(<4 x i32> <i32 5, i32 7, i32 9, i32 7>, <4 x i32> splat (i32 7))
  %absent = call i64 @first(<4 x i32> <i32 5, i32 7, i32 9, i32 7>, <4 x i32> splat (i32 8))
  %a = icmp ne i64 %found, 1
  %b = icmp ne i64 %absent, 4
  %wrong = or i1 %a, %b
  %status = zext i1 %wrong to i32
  ret i32 %status
}
