; Initializers that C rarely makes. `main` returns the number of the first check that fails.

$group = comdat any

@bits = global <10 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>
@odd = global <2 x i24> <i24 1, i24 2>, align 8
@padded = global { i8, i64, i24 } { i8 1, i64 2, i24 -1 }
@text = private unnamed_addr constant [6 x i8] c"hello\00"
@tail = global ptr getelementptr (i8, ptr @text, i64 4)
@past = global ptr getelementptr (i8, ptr @text, i64 6)
@relative = internal constant [2 x i32] [i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr @target to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
@target = internal global i64 77
@inside = alias i64, getelementptr (i8, ptr @padded, i64 8)
@"two words, \22quoted\22; #\5C\FF" = global i64 5, section "a section"
@"1st" = linkonce_odr global ptr @"two words, \22quoted\22; #\5C\FF", comdat($group)
@"\01plain" = global i64 6
@"per thread" = thread_local(initialexec) global i64 3
@"$a" = internal global i64 4
@a$b = internal global i64 5
@plain = external global i64
@.L1 = internal global i64 8
@0 = internal global i64 9, align 4096
@note = internal global i64 0, section "notes", !associated !0

define private i64 @read() prefix i64 123 {
  %value = load volatile i64, ptr @target
  ret i64 %value
}

define internal void @check(i32 %number, i64 %actual, i64 %expected) {
  %same = icmp eq i64 %actual, %expected
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %number)
  unreachable
}

define internal void @"check at"(i32 %number, ptr %address, i64 %mask, i64 %expected) {
  %word = load i64, ptr %address, align 1
  %actual = and i64 %word, %mask
  call void @check(i32 %number, i64 %actual, i64 %expected)
  ret void
}

declare void @exit(i32)

define i32 @main() {
  call void @"check at"(i32 1, ptr @bits, i64 65535, i64 517)
  call void @"check at"(i32 2, ptr @odd, i64 -1, i64 33554433)
  call void @"check at"(i32 3, ptr getelementptr (i8, ptr @padded, i64 16), i64 -1, i64 16777215)
  %tail = load ptr, ptr @tail
  call void @"check at"(i32 4, ptr %tail, i64 65535, i64 111)
  %past = load i64, ptr @past
  call void @check(i32 5, i64 %past, i64 ptrtoint (ptr getelementptr (i8, ptr @text, i64 6) to i64))
  %distance = load volatile i32, ptr getelementptr (i8, ptr @relative, i64 4)
  %target = getelementptr i8, ptr @relative, i32 %distance
  call void @"check at"(i32 6, ptr %target, i64 -1, i64 77)
  call void @"check at"(i32 7, ptr @inside, i64 -1, i64 2)
  %quoted = load ptr, ptr @"1st"
  call void @"check at"(i32 8, ptr %quoted, i64 -1, i64 5)
  call void @"check at"(i32 9, ptr @plain, i64 -1, i64 6)
  call void @"check at"(i32 10, ptr @.L1, i64 -1, i64 8)
  %address = ptrtoint ptr @0 to i64
  %low = and i64 %address, 4095
  call void @check(i32 11, i64 %low, i64 0)
  call void @"check at"(i32 12, ptr getelementptr (i8, ptr @read, i64 -8), i64 -1, i64 123)
  %read = call i64 @read()
  call void @check(i32 13, i64 %read, i64 77)
  %thread = call ptr @llvm.threadlocal.address.p0(ptr @"per thread")
  call void @"check at"(i32 14, ptr %thread, i64 -1, i64 3)
  call void @"check at"(i32 15, ptr @"$a", i64 -1, i64 4)
  call void @"check at"(i32 16, ptr @a$b, i64 -1, i64 5)
  ret i32 0
}

!0 = !{ptr @target}
