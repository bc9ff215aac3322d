; The program whose profile is fuzzed: a branch that can become a select, and selects that can become a branch.
target triple = "powerpc64le-unknown-linux-gnu"

@table = global [16 x i64] zeroinitializer

define i32 @main() {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %x = phi i64 [ 1, %entry ], [ %chosen, %join ]
  %low = icmp slt i64 %x, 0
  br i1 %low, label %flip, label %join

flip:
  %flipped = xor i64 %x, 27
  br label %join

join:
  %y = phi i64 [ %flipped, %flip ], [ %x, %loop ]
  %slot = and i64 %y, 15
  %address = getelementptr i64, ptr @table, i64 %slot
  %old = load i64, ptr %address
  %less = icmp ult i64 %old, %y
  %quotient = udiv i64 %old, 1000003
  %product = mul i64 %y, 6364136223846793005
  %chosen = select i1 %less, i64 %product, i64 %quotient
  %kept = select i1 %less, i64 %i, i64 %y
  store i64 %kept, ptr %address
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 1000
  br i1 %done, label %exit, label %loop

exit:
  ret i32 0
}
