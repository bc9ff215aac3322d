; refused: the directive `.subsection` is not supported
define i32 @main() {
  call void asm sideeffect ".subsection 1", ""()
  ret i32 0
}
