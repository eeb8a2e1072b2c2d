# The flags that instrument a program, for the compiler wrappers and for stressmin_instrument.
#
# The compiler's ThreadSanitizer pass supplies the hooks, and libtsan is never linked. GCC gets
# -fsanitize=thread through gcc.specs, where its driver does not see it; passing it with -Wp, would
# silently lose the hooks under -flto and -save-temps. Places come from the real stack, so the
# function-entry hooks are off, and no call may become a jump. The same file keeps GCC from merging
# functions or branches with the same code, or a place could lie in the wrong one, and from keeping
# values in scratch registers across a call. It also passes the assembler a dump of the optimized
# code, since a compiler barrier leaves no trace in GCC's output. And it has GCC describe every
# class, or an object with virtual functions in another file would have no name. Flags that Clang
# rejects belong in that file, since clang-tidy and clangd read the commands of a build.

set(STRESSMIN_GCC_FLAGS
    -Wno-tsan # fences are fine here
    -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset # or small copies have no hook
    -fno-builtin-memcmp -fno-builtin-strcmp -fno-builtin-strncmp # or a proof would not notice these
    -fno-builtin-strcpy -fno-builtin-strncpy -fno-builtin-strcat
    --param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1
    -fno-optimize-sibling-calls -fasynchronous-unwind-tables)

set(STRESSMIN_CLANG_FLAGS
    -fno-integrated-as # so that the assembler in assembler/ can mark what has no hook
    -fsanitize=thread -fno-sanitize-link-runtime -Qunused-arguments
    "SHELL:-mllvm -tsan-instrument-read-before-write" # or the read in x++ has no hook
    "SHELL:-mllvm -tsan-distinguish-volatile" # which code with inline assembly uses as atomic
    # Branches with the same code are not merged, or their places would be lost.
    "SHELL:-mllvm -simplifycfg-hoist-common=false" "SHELL:-mllvm -simplifycfg-sink-common=false"
    "SHELL:-mllvm -enable-tail-merge=false"
    -fno-sanitize-thread-func-entry-exit
    -fstandalone-debug # or a variable of a library type has no size, and so no name in a report
    -fno-optimize-sibling-calls -fasynchronous-unwind-tables)

set(STRESSMIN_LINK_FLAGS
    -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset
    -Wl,--wrap=__memcpy_chk,--wrap=__memmove_chk,--wrap=__memset_chk
    -Wl,--wrap=_ZNSt13random_device9_M_getvalEv # which a static libstdc++ would ask the processor
    -Wl,--allow-shlib-undefined # a compiler with a sysroot does not see the runtime's own libraries
    -Wl,--build-id)

# Sends GoogleTest's failures through harness/api/main/expectations.cpp. Without GoogleTest they do nothing.
set(STRESSMIN_GTEST_FLAGS
    -Wl,--wrap=_ZN7testing8internal12AssertHelperC1ENS_14TestPartResult4TypeEPKciS5_
    -Wl,--wrap=_ZNK7testing8internal12AssertHelperaSERKNS_7MessageE
    -Wl,--wrap=_ZN7testing32ScopedFakeTestPartResultReporterC1EPNS_19TestPartResultArrayE
    -Wl,--wrap=_ZN7testing32ScopedFakeTestPartResultReporterC1ENS0_13InterceptModeEPNS_19TestPartResultArrayE
    -Wl,--wrap=_ZN7testing32ScopedFakeTestPartResultReporterD1Ev)
