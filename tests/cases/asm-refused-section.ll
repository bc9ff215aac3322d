; refused: the directive `.pushsection` is not supported
define i32 @main() {
  call void asm sideeffect ".pushsection .data", ""()
  ret i32 0
}
