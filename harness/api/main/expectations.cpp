// Makes a failed EXPECT_* or ASSERT_* the failure of the run, in a GoogleTest suite whose source
// knows nothing of stressmin. Each of those macros builds an AssertHelper and assigns the user's
// message to it, and the linker's --wrap sends both steps here. This file is alone in its archive
// member, so a program without GoogleTest never links it.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stressmin/detail/bridge.hpp>
#include <string>

#define STRESSMIN_CONSTRUCTOR \
  "_ZN7testing8internal12AssertHelperC1ENS_14TestPartResult4TypeEPKciS5_"
#define STRESSMIN_ASSIGNMENT "_ZNK7testing8internal12AssertHelperaSERKNS_7MessageE"

#define STRESSMIN_INTERCEPTOR(member) "_ZN7testing32ScopedFakeTestPartResultReporter" member
#define STRESSMIN_INTERCEPT STRESSMIN_INTERCEPTOR("C1EPNS_19TestPartResultArrayE")
#define STRESSMIN_INTERCEPT_IN_MODE \
  STRESSMIN_INTERCEPTOR("C1ENS0_13InterceptModeEPNS_19TestPartResultArrayE")
#define STRESSMIN_END_INTERCEPTION STRESSMIN_INTERCEPTOR("D1Ev")

namespace stressmin::gtest {

/// testing::TestPartResult::Type
enum class Result : int { success, nonfatal_failure, fatal_failure, skip };

void construct(void* helper, Result result, const char* file, int line,
               const char* text) asm("__wrap_" STRESSMIN_CONSTRUCTOR);
void really_construct(void* helper, Result result, const char* file, int line,
                      const char* text) asm("__real_" STRESSMIN_CONSTRUCTOR);
void assign(const void* helper, const void* message) asm("__wrap_" STRESSMIN_ASSIGNMENT);
void really_assign(const void* helper, const void* message) asm("__real_" STRESSMIN_ASSIGNMENT);

// EXPECT_NONFATAL_FAILURE and its kin intercept the failures of a statement with this class.
void intercept(void* reporter, void* results) asm("__wrap_" STRESSMIN_INTERCEPT);
void really_intercept(void* reporter, void* results) asm("__real_" STRESSMIN_INTERCEPT);
void intercept_in_mode(void* reporter, int mode,
                       void* results) asm("__wrap_" STRESSMIN_INTERCEPT_IN_MODE);
void really_intercept_in_mode(void* reporter, int mode,
                              void* results) asm("__real_" STRESSMIN_INTERCEPT_IN_MODE);
void end_interception(void* reporter) asm("__wrap_" STRESSMIN_END_INTERCEPTION);
void really_end_interception(void* reporter) asm("__real_" STRESSMIN_END_INTERCEPTION);

/// testing::Message::GetString. A GoogleTest that is built on libc++ has none by this name.
[[gnu::visibility("default"), gnu::weak]] std::string text_of(const void* message) asm(
    "_ZNK7testing7Message9GetStringB5cxx11Ev");

namespace {

thread_local struct {
  const void* helper;
  const char* file;
  int line;
  const char* text;  // lives until the end of the macro's statement
} failing;

/// While there is one, GoogleTest alone judges the failures of every thread.
std::atomic<int> interceptors;

}  // namespace

void intercept(void* reporter, void* results) {
  ++interceptors;
  really_intercept(reporter, results);
}

void intercept_in_mode(void* reporter, int mode, void* results) {
  ++interceptors;
  really_intercept_in_mode(reporter, mode, results);
}

void end_interception(void* reporter) {
  really_end_interception(reporter);
  --interceptors;
}

void construct(void* helper, Result result, const char* file, int line, const char* text) {
  const bool fails = result == Result::nonfatal_failure || result == Result::fatal_failure;
  failing = {fails ? helper : nullptr, file, line, text};
  really_construct(helper, result, file, line, text);
}

void assign(const void* helper, const void* message) {
  if (helper == failing.helper && interceptors == 0) {
    // This file is linked into the test, and so may call no function of libstdc++.
    const std::string more = text_of == nullptr ? std::string() : text_of(message);
    char* text = nullptr;
    const bool has_more =
        !more.empty() && ::asprintf(&text, "%s\n%s", failing.text, more.c_str()) >= 0;
    detail::fail_expectation(failing.file, failing.line, has_more ? text : failing.text);
    if (has_more) std::free(text);
  }
  really_assign(helper, message);
}

}  // namespace stressmin::gtest
