; Code behind a branch that is never taken may call what is never defined, even at -O0.
target triple = "powerpc64le-unknown-linux-gnu"

declare void @never_defined()

define i32 @main(i32 %count) {
entry:
  br i1 false, label %dead, label %second
second:
  %known = call i1 @llvm.is.constant.i32(i32 %count)
  %wide = zext i1 %known to i64
  %test = icmp ne i64 %wide, 0
  br i1 %test, label %dead, label %third
third:
  switch i32 2, label %dead [ i32 1, label %dead  i32 2, label %done ]
dead:
  call void @never_defined()
  br label %done
done:
  %status = phi i32 [ 0, %third ], [ 1, %dead ]
  ret i32 %status
}
