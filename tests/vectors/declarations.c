// Prints the declaration of each `llvm.ppc.*` intrinsic that has one signature, as the installed LLVM has it.
#include <stdio.h>
#include <string.h>

void *LLVMModuleCreateWithName(const char *name);
unsigned LLVMLookupIntrinsicID(const char *name, size_t length);
const char *LLVMIntrinsicGetName(unsigned id, size_t *length);
int LLVMIntrinsicIsOverloaded(unsigned id);
void *LLVMGetIntrinsicDeclaration(void *module, unsigned id, void **types, size_t count);
char *LLVMPrintModuleToString(void *module);

int main(void) {
  const char *first = "llvm.ppc.addex";
  void *module = LLVMModuleCreateWithName("");
  size_t length;
  for (unsigned id = LLVMLookupIntrinsicID(first, strlen(first));; id++) {
    const char *name = LLVMIntrinsicGetName(id, &length);
    if (strncmp(name, "llvm.ppc.", 9) != 0) break;
    if (!LLVMIntrinsicIsOverloaded(id)) LLVMGetIntrinsicDeclaration(module, id, NULL, 0);
  }
  puts(LLVMPrintModuleToString(module));
}
