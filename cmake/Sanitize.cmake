# The runtime, which is C, goes into users' libraries through the system's cc.
# Its own tests build it with sanitizers.
set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
add_link_options(${flags})

# LLVM's inline allocators poison memory, which its own uninstrumented code then
# hands out without unpoisoning.
# A model's crash must stay a signal, which forsyde reports as such.
set(defaults ${PROJECT_BINARY_DIR}/SanitizerDefaults.c)
file(CONFIGURE OUTPUT ${defaults} CONTENT [[
const char *__asan_default_options(void) {
  return "allow_user_poisoning=0:handle_segv=0:handle_sigfpe=0";
}
]])
add_library(ForSyDeSanitizerDefaults OBJECT ${defaults})
link_libraries($<TARGET_OBJECTS:ForSyDeSanitizerDefaults>)
