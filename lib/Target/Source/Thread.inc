/*===- Thread.inc - The stack and the modes of a source file ------*- C -*-===*/

#if FORSYDE_STACK
/* The functions' variables may not fit the caller's stack, so an instance has
   one of its own. Only the pages that are touched take memory. */
static void forsyde_make_stack(forsyde_instance *m) {
  void *stack = mmap(NULL, FORSYDE_STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  m->stack = stack == MAP_FAILED ? NULL : (char *)stack;
  /* An overflow ends in the lowest part, rather than in other data. */
  if (!m->stack || mprotect(stack, 1 << 20, PROT_NONE) != 0)
    forsyde_fail(m, FORSYDE_OUT_OF_MEMORY, "local variables", "out of memory");
}

static __thread forsyde_instance *forsyde_running;
static __thread int64_t forsyde_running_ticks;

static void forsyde_start_block(void) {
  forsyde_run_block(forsyde_running, forsyde_running_ticks);
}

static void forsyde_run_on_stack(forsyde_instance *m, int64_t ticks) {
  ucontext_t caller, block;
  forsyde_running = m;
  forsyde_running_ticks = ticks;
  getcontext(&block);
  block.uc_stack.ss_sp = m->stack;
  block.uc_stack.ss_size = FORSYDE_STACK_BYTES;
  block.uc_link = &caller;
  makecontext(&block, forsyde_start_block, 0);
  swapcontext(&caller, &block);
}

#endif
/* Sets the processor's rounding and flushing to zero, and returns what they
   were. <fenv.h> would need the math library. */
#if defined __x86_64__
#define FORSYDE_PLAIN_MODE UINT64_C(0x037f00001f80)
static uint64_t forsyde_swap_mode(uint64_t mode) {
  uint32_t sse, new_sse = (uint32_t)mode;
  uint16_t x87, new_x87 = (uint16_t)(mode >> 32);
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
  __asm__ volatile("ldmxcsr %0; fldcw %1" :: "m"(new_sse), "m"(new_x87) : "memory");
  return (uint64_t)x87 << 32 | sse;
}
#elif defined __aarch64__
#define FORSYDE_PLAIN_MODE 0
static uint64_t forsyde_swap_mode(uint64_t mode) {
  uint64_t old;
  __asm__ volatile("mrs %0, fpcr; msr fpcr, %1" : "=&r"(old) : "r"(mode) : "memory");
  return old;
}
#else
#include <fenv.h>
#define FORSYDE_PLAIN_MODE FE_TONEAREST
static uint64_t forsyde_swap_mode(uint64_t mode) {
  int old = fegetround();
  fesetround((int)mode);
  return (uint64_t)old;
}
#endif
