; refused: more than 16 MiB
define i32 @main() {
  call void asm sideeffect ".rept 99999;.rept 99999;.endr;.endr", ""()
  ret i32 0
}
