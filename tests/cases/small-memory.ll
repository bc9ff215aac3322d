; Copies, fills and odd stores that are done in line must touch their own bytes and no others.
; The exit status is the 1-based number of the first wrong result.

define internal void @bytes(i256 %a, i8 %byte) noinline {
  %slot = alloca i256
  %third = getelementptr i8, ptr %slot, i64 3
  store i256 %a, ptr %slot
  call void @llvm.memmove.p0.p0.i64(ptr %third, ptr %slot, i64 21, i1 false)
  %moved = load i256, ptr %slot
  %moved.ok = icmp eq i256 %moved, 21847450052839212625395801047098815400960920953449651061539157825262480898177
  call void @check(i1 %moved.ok)
  call void @llvm.memset.p0.i64(ptr %third, i8 %byte, i64 11, i1 false)
  %filled = load i256, ptr %slot
  %filled.ok = icmp eq i256 %filled, 21847450052839212625395801047098815400960919906953446404738197810766695741569
  call void @check(i1 %filled.ok)
  store i56 -2, ptr %third, align 1
  %stored = load i256, ptr %slot
  %stored.ok = icmp eq i256 %stored, 21847450052839212625395801047098815400960919906953446807713471015643064940673
  call void @check(i1 %stored.ok)
  %odd = load i88, ptr %third, align 1
  %odd.ok = icmp eq i88 %odd, -103161669916429158228951042
  call void @check(i1 %odd.ok)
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
  call void @bytes(i256 21847450052839212624230656502990235142567050104912751880812823948662932355201, i8 -86)
  ret i32 0
}
