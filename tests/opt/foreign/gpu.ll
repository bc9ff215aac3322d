; Address spaces for code, data and the stack, scopes of atomics, and convergence.
target datalayout = "e-m:e-p:64:64-p1:64:64-p3:32:32-p5:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-n32:64-S32-A5-G1-P2-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [64 x float] poison
@constant = addrspace(1) externally_initialized constant i32 1

declare void @flat() addrspace(0)

define amdgpu_kernel void @kernel(ptr addrspace(4) byref(i32) %in, ptr addrspace(7) %buffer, i1 %c) convergent {
entry:
  %start = call token @llvm.experimental.convergence.entry()
  %slot = alloca i32, addrspace("A")
  call addrspace(0) void @flat() convergent [ "convergencectrl"(token %start) ]
  %old = atomicrmw fadd ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @shared, i32 8), float 1.0 syncscope("workgroup") monotonic, !mmra !0
  fence syncscope("agent-one-as") release
  br i1 %c, label %write, label %done
write:
  store i32 1, ptr addrspace(5) %slot
  br label %done
done:
  ret void
}

define target("spirv.Image", float, 1, 0) @image(target("spirv.Image", float, 1, 0) %image) {
  ret target("spirv.Image", float, 1, 0) %image
}

!0 = !{!"amdgpu-as", !"local"}
