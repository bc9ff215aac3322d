; A loop's exit test must not count in CTR if it can run twice in one trip, or if the way out needs a call.
target triple = "powerpc64le-unknown-linux-gnu"

@visits = global i64 0
@own = thread_local global i64 5

define i64 @irreducible(i64 %n, i1 %side) noinline {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %next = add i64 %i, 1
  br i1 %side, label %test, label %again
test:
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %count
count:
  %old = load volatile i64, ptr @visits
  %new = add i64 %old, 1
  store volatile i64 %new, ptr @visits
  %odd = trunc i64 %new to i1
  br i1 %odd, label %again, label %latch
again:
  br label %test
latch:
  br label %header
exit:
  %seen = load volatile i64, ptr @visits
  ret i64 %seen
}

define ptr @leaves_with_a_thread_local(i64 %n, ptr %other) noinline {
entry:
  %none = icmp eq i64 %n, 0
  br i1 %none, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i64 %i, ptr @visits
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %found = phi ptr [ %other, %entry ], [ @own, %loop ]
  ret ptr %found
}

define i32 @main() {
  %seen = call i64 @irreducible(i64 10, i1 true)
  %found = call ptr @leaves_with_a_thread_local(i64 7, ptr null)
  %value = load i64, ptr %found
  %last = load volatile i64, ptr @visits
  %a = xor i64 %seen, 18
  %b = xor i64 %value, 5
  %c = xor i64 %last, 6
  %ab = or i64 %a, %b
  %all = or i64 %ab, %c
  %wrong = icmp ne i64 %all, 0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
