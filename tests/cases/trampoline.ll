; A trampoline passes its static chain to a nested function.
target triple = "powerpc64le-unknown-linux-gnu"

declare ptr @mmap(ptr, i64, i32 signext, i32 signext, i32 signext, i64)

define internal i32 @nested(ptr nest %chain, i32 %x) {
  %outer = load i32, ptr %chain
  %difference = sub i32 %outer, %x
  ret i32 %difference
}

define i32 @main() {
  %local = alloca i32
  store i32 42, ptr %local
  %code = call ptr @mmap(ptr null, i64 4096, i32 7, i32 34, i32 -1, i64 0)
  call void @llvm.init.trampoline(ptr %code, ptr @nested, ptr %local)
  %entry = call ptr @llvm.adjust.trampoline(ptr %code)
  %result = call i32 %entry(i32 42)
  ret i32 %result
}
