; Hooks run once on entry and once on exit, and the stack protector's secret may be a global.
target triple = "powerpc64le-unknown-linux-gnu"

@count = global i32 0
@seen = global ptr null
@__stack_chk_guard = global i64 12345

define void @_mcount() {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  ret void
}

define void @__cyg_profile_func_exit(ptr %function, ptr %caller) {
  store ptr %function, ptr @seen
  ret void
}

define i32 @hooked(i32 %x) "instrument-function-entry-inlined"="_mcount" "instrument-function-exit-inlined"="__cyg_profile_func_exit" {
  %count = load i32, ptr @count
  %sum = add i32 %x, %count
  ret i32 %sum
}

declare void @exit(i32)

define void @__stack_chk_fail() {
  call void @exit(i32 0)
  unreachable
}

define void @changes_the_secret() sspreq {
  store i64 0, ptr @__stack_chk_guard
  ret void
}

define i32 @main() {
  %sum = call i32 @hooked(i32 41)
  %seen = load ptr, ptr @seen
  %entered = icmp eq i32 %sum, 42
  %left = icmp eq ptr %seen, @hooked
  %both = and i1 %entered, %left
  br i1 %both, label %smash, label %fail
smash:
  call void @changes_the_secret()
  br label %fail
fail:
  ret i32 1
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"stack-protector-guard", !"global"}
